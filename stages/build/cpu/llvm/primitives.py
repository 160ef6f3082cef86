"""Each primitive of `stages.ir.expr` in LLVM's instructions."""

from __future__ import annotations

from collections.abc import Sequence

from stages.build.cpu.llvm.writer import Type, Value, Writer, constant
from stages.ir.dtypes import DType
from stages.ir.expr import Primitive as P

# For floating point, signed and unsigned operands.
_BINARY = {
    P.ADD: ("fadd", "add", "add"),
    P.SUB: ("fsub", "sub", "sub"),
    P.MUL: ("fmul", "mul", "mul"),
    P.AND: ("", "and", "and"),
    P.OR: ("", "or", "or"),
    P.SHL: ("", "shl", "shl"),
    P.SHR: ("", "ashr", "lshr"),
}
_COMPARISONS = {
    P.LT: ("fcmp olt", "icmp slt", "icmp ult"),
    P.LE: ("fcmp ole", "icmp sle", "icmp ule"),
    P.EQ: ("fcmp oeq", "icmp eq", "icmp eq"),
    P.NE: ("fcmp une", "icmp ne", "icmp ne"),
}
_FLOAT_INTRINSICS = {P.FMA: "fmuladd", P.ABS: "fabs", P.SQRT: "sqrt", P.ROUND: "roundeven"}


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


def _cast(out: Writer, x: Value, source: DType, result: DType) -> Value:
    to = Type.of(result, x.type.lanes)
    widens = source is DType.BOOL or source.itemsize < result.itemsize
    if result is DType.BOOL:
        return out.compare("fcmp une" if source.is_float else "icmp ne", x, constant(0, x.type))
    if source.is_float and result.is_float:
        return out.convert("fpext" if widens else "fptrunc", x, to.element)
    if source.is_float:
        name = f"llvm.{'fptosi' if result.is_signed else 'fptoui'}.sat.{to.suffix}.{x.type.suffix}"
        return out.pure(to, out.call(to, name, x))
    if result.is_float:
        return out.convert("sitofp" if source.is_signed else "uitofp", x, to.element)
    return out.convert(("sext" if source.is_signed else "zext") if widens else "trunc", x, to.element)
