"""Each primitive of `stages.ir.scalar.expr` in LLVM's instructions."""

from __future__ import annotations

import math
from collections.abc import Sequence

from stages.build.cpu.llvm.writer import Type, Value, Writer, constant, phi
from stages.ir.dtypes import DType
from stages.ir.scalar.expr import Primitive as P

# For floating point, signed and unsigned operands.
_BINARY = {
    P.ADD: ("fadd", "add", "add"),
    P.SUB: ("fsub", "sub", "sub"),
    P.MUL: ("fmul", "mul", "mul"),
    P.AND: ("", "and", "and"),
    P.OR: ("", "or", "or"),
    P.XOR: ("", "xor", "xor"),
    P.SHL: ("", "shl", "shl"),
    P.SHR: ("", "ashr", "lshr"),
}
_COMPARISONS = {
    P.LT: ("fcmp olt", "icmp slt", "icmp ult"),
    P.LE: ("fcmp ole", "icmp sle", "icmp ule"),
    P.EQ: ("fcmp oeq", "icmp eq", "icmp eq"),
    P.NE: ("fcmp une", "icmp ne", "icmp ne"),
}
_FLOAT_INTRINSICS = {
    P.FMA: "fmuladd",
    P.ABS: "fabs",
    P.SQRT: "sqrt",
    P.ROUND: "roundeven",
    P.FLOOR: "floor",
    P.CEIL: "ceil",
    P.TRUNC: "trunc",
}


def primitive(out: Writer, which: P, arguments: Sequence[Value], source: DType, result: DType) -> Value:
    """`source` is the dtype of the last argument. All arguments have the same number of lanes."""
    kind = 0 if source.is_float else 1 if source.is_signed else 2
    x = arguments[0]
    if which in _BINARY:
        return out.binary(_BINARY[which][kind], *arguments)
    if which in _COMPARISONS:
        return out.compare(_COMPARISONS[which][kind], *arguments)
    if source.is_float and which in _FLOAT_INTRINSICS:
        return out.intrinsic(_FLOAT_INTRINSICS[which], *arguments)
    match which:
        case P.SELECT:
            return out.select(*arguments)
        case P.CAST:
            return _cast(out, x, source, result)
        case P.BITCAST:
            return out.convert("bitcast", x, Type.of(result).element)
        case P.DIV:
            return out.binary("fdiv", *arguments) if source.is_float else _divide(out, x, arguments[1], source)
        case P.REM:
            return (_float_remainder if source.is_float else _remainder)(out, x, arguments[1], source)
        case P.POPCOUNT:
            return out.intrinsic("ctpop", x)
        case P.LEADING_ZEROS:
            return out.intrinsic("ctlz", x, constant(False, Type("i1")))
        case P.NEG:
            return out.pure(x.type, f"fneg {x}") if source.is_float else out.binary("sub", constant(0, x.type), x)
        case P.ABS:
            return out.intrinsic("abs", x, constant(False, Type("i1"))) if source.is_signed else x
        case P.FMA:
            return out.binary("add", out.binary("mul", x, arguments[1]), arguments[2])
    raise AssertionError(f"{which.name} is not defined for {source}")


def _divide(out: Writer, a: Value, b: Value, dtype: DType) -> Value:
    """The processor traps on a zero divisor, and on the least integer over -1. Neither reaches it."""
    zero, one = constant(0, a.type), constant(1, a.type)
    by_zero = out.compare("icmp eq", b, zero)
    if not dtype.is_signed:
        return out.select(by_zero, zero, out.binary("udiv", a, out.select(by_zero, one, b)))
    negates = out.compare("icmp eq", b, constant(-1, a.type))
    quotient = out.binary("sdiv", a, out.select(out.binary("or", by_zero, negates), one, b))
    return out.select(by_zero, zero, out.select(negates, out.binary("sub", zero, a), quotient))


def _remainder(out: Writer, a: Value, b: Value, dtype: DType) -> Value:
    """The divisors that could trap are replaced by 1, which leaves 0."""
    traps = out.compare("icmp eq", b, constant(0, b.type))
    if dtype.is_signed:
        traps = out.binary("or", traps, out.compare("icmp eq", b, constant(-1, b.type)))
    return out.binary("srem" if dtype.is_signed else "urem", a, out.select(traps, constant(1, b.type), b))


def _float_remainder(out: Writer, a: Value, b: Value, dtype: DType) -> Value:
    """Long division in all lanes at once, since `frem` calls libm for each. Every subtraction is exact."""
    size, divisor = out.intrinsic("fabs", a), out.intrinsic("fabs", b)
    zero, infinity = constant(0, a.type), constant(math.inf, a.type)
    defined = out.binary("and", out.compare("fcmp olt", size, infinity), out.compare("fcmp ogt", divisor, zero))
    start = out.select(defined, size, constant(math.nan, a.type))

    def bits(value: Value) -> Value:
        return out.convert("bitcast", value, f"i{8 * dtype.itemsize}")

    entry, loop, after = out.block, out.name("remainder"), out.name("after")
    out.do(f"br label %{loop}")
    out.start(loop)
    header, rest = len(out.lines), Value(a.type, out.name())
    # The divisor times the greatest power of two that leaves it no greater than the rest.
    gap = out.binary("sub", bits(rest), bits(divisor))
    powers = out.binary("and", gap, constant(-1 / dtype.epsilon, gap.type))
    step = out.convert("bitcast", out.binary("add", bits(divisor), powers), a.type.element)
    less = out.select(out.compare("fcmp oge", rest, divisor), out.binary("fsub", rest, step), rest)
    out.do(f"br {out.any(out.compare('fcmp oge', less, divisor))}, label %{loop}, label %{after}")
    out.lines.insert(header, f"  {rest.name} = {phi([(start, entry), (less, loop)])}")
    out.start(after)
    return out.intrinsic("copysign", less, a)


def _saturated(out: Writer, x: Value, dtype: DType) -> Value:
    """Spelt out, because on x86 LLVM's saturating conversions go lane by lane."""
    to, (lo, hi) = Type.of(dtype, x.type.lanes), dtype.limits
    if dtype.itemsize < 4:
        whole = out.convert("trunc", out.convert("fptosi", x, "i32"), to.element)
    else:
        whole = out.convert("fptosi" if dtype.is_signed else "fptoui", x, to.element)
    for predicate, bound, value in (("ole", lo, lo), ("oge", hi + 1, hi), ("uno", 0, 0)):
        whole = out.select(out.compare(f"fcmp {predicate}", x, constant(bound, x.type)), constant(value, to), whole)
    return whole


def _cast(out: Writer, x: Value, source: DType, result: DType) -> Value:
    to = Type.of(result, x.type.lanes)
    widens = source is DType.BOOL or source.itemsize < result.itemsize
    if source is DType.FLOAT16:
        return out.convert("fpext", out.convert("bitcast", x, "half"), to.element)
    if result is DType.FLOAT16:
        return out.convert("bitcast", out.convert("fptrunc", x, "half"), to.element)
    if result is DType.BOOL:
        return out.compare("fcmp une" if source.is_float else "icmp ne", x, constant(0, x.type))
    if source.is_float and result.is_float:
        return out.convert("fpext" if widens else "fptrunc", x, to.element)
    if source.is_float:
        return _saturated(out, x, result)
    if result.is_float:
        return out.convert("sitofp" if source.is_signed else "uitofp", x, to.element)
    return out.convert(("sext" if source.is_signed else "zext") if widens else "trunc", x, to.element)
