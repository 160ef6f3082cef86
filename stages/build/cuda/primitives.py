"""Types, constants and each scalar primitive in CUDA C, for one lane, with no undefined behaviour."""

from __future__ import annotations

import math

import numpy as np

from stages.ir.dtypes import DType
from stages.ir.scalar.expr import Primitive as P

_SIGNS = {P.ADD: "+", P.SUB: "-", P.MUL: "*", P.DIV: "/"}
_PLAIN = {P.LT: "<", P.LE: "<=", P.EQ: "==", P.NE: "!=", P.AND: "&", P.OR: "|", P.XOR: "^", P.SHR: ">>"}
_FUNCTIONS = {
    P.FMA: "fma",
    P.ABS: "fabs",
    P.SQRT: "sqrt",
    P.ROUND: "rint",
    P.FLOOR: "floor",
    P.CEIL: "ceil",
    P.TRUNC: "trunc",
    P.REM: "fmod",
}


def stored_type(dtype: DType) -> str:
    """The half types are their bits."""
    if dtype in (DType.FLOAT32, DType.FLOAT64):
        return "float" if dtype is DType.FLOAT32 else "double"
    return f"{'i' if dtype.is_signed else 'u'}{8 * dtype.itemsize}"


def register_type(dtype: DType) -> str:
    return "bool" if dtype is DType.BOOL else stored_type(dtype)


def literal(value: float, dtype: DType) -> str:
    bits = 8 * dtype.itemsize
    if dtype is DType.BOOL:
        return "true" if value else "false"
    if dtype.is_integer:
        wrapped = int(value) % (1 << bits)
        small = dtype is DType.INT32 and wrapped < 1 << 31
        return str(wrapped) if small else f"{stored_type(dtype)}({wrapped}{'ull' if bits == 64 else 'u'})"
    with np.errstate(over="ignore"):
        exact = dtype.numpy.type(value)
    if not math.isfinite(exact):
        return f"bits_as<{stored_type(dtype)}>({exact.view(f'u{dtype.itemsize}'):#x}{'ull' if bits == 64 else 'u'})"
    text = f"{float(exact)!r}{'f' * (bits == 32)}"
    return f"({text})" if text[0] == "-" else text


def primitive(which: P, arguments: list[str], source: DType, result: DType) -> str:
    """`source` is the dtype of the last argument. The text is assigned to a variable of the result's type."""
    x, y = arguments[0], arguments[-1]
    if which in _PLAIN:
        return f"{x} {_PLAIN[which]} {y}"
    if which is P.SELECT:
        return f"{x} ? {arguments[1]} : {y}"
    if which is P.CAST:
        return _cast(x, source, result)
    if which is P.BITCAST:
        return f"bits_as<{stored_type(result)}>({stored_type(source)}({x}))"
    if not source.is_float:
        return _integer(which, arguments, source)
    if which in _FUNCTIONS:
        return f"{_FUNCTIONS[which]}{'f' * (source is DType.FLOAT32)}({', '.join(arguments)})"
    return f"-{x}" if which is P.NEG else f"{x} {_SIGNS[which]} {y}"


def _integer(which: P, arguments: list[str], dtype: DType) -> str:
    """Arithmetic is unsigned and at least 32 bits wide, which is where C lets it wrap."""
    bits = 8 * dtype.itemsize
    wide, (x, *_), y = "u64" if bits == 64 else "u32", arguments, arguments[-1]
    a, b, *rest = (f"{wide}({each})" for each in (*arguments, y))
    match which:
        case P.ADD | P.SUB | P.MUL:
            return f"{a} {_SIGNS[which]} {b}"
        case P.FMA:
            return f"{a} * {b} + {rest[0]}"
        case P.SHL:
            return f"{a} << ({b} & {max(bits, 32) - 1})"
        case P.NEG:
            return f"0 - {a}"
        case P.ABS:
            return f"{x} < 0 ? 0 - {a} : {a}" if dtype.is_signed else x
        case P.DIV:
            return f"{y} == 0 ? 0 : " + f"{y} == -1 ? 0 - {a} : " * dtype.is_signed + f"{wide}({x} / {y})"
        case P.REM:
            return f"{y} == 0{f' || {y} == -1' * dtype.is_signed} ? 0 : {x} % {y}"
        case P.POPCOUNT:
            return f"__popcll({a})" if bits == 64 else f"__popc(u{bits}({x}))"
        case P.LEADING_ZEROS:
            return f"__clzll({a})" if bits == 64 else f"__clz(u{bits}({x})) - {32 - bits}"
    raise AssertionError(f"{which.name} is not defined for {dtype}")


def _cast(x: str, source: DType, result: DType) -> str:
    if DType.FLOAT16 in (source, result):
        return f"{'from' if source is DType.FLOAT16 else 'to'}_float16({x})"
    if result is DType.BOOL:
        return f"{x} != 0"
    plain = f"{register_type(result)}({x})"
    if not (source.is_float and result.is_integer):
        return plain
    lo, hi = result.limits
    above, below = f"{x} >= {literal(hi + 1, source)}", f"{x} <= {literal(lo, source)}"
    return f"{x} != {x} ? 0 : {above} ? {literal(hi, result)} : {below} ? {literal(lo, result)} : {plain}"
