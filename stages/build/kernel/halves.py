"""Conversions to and from float16 and bfloat16, whose values are held as 16-bit integers.

For most of these LLVM would call a helper that the JIT lacks, and CUDA would need a header. They are integer code
instead, which also keeps them exact while the processor flushes denormals.
"""

from __future__ import annotations

import math

from stages.ir.dtypes import DType
from stages.ir.scalar.expr import Const, Expr, minimum, select

_REBIAS = (127 - 15) << 23  # from float16's exponent to float32's
_INFINITY = 0x7F800000
_LEAST_NORMAL = 2.0**-14  # of float16


def lowered_cast(x: Expr, dtype: DType, native: bool) -> Expr | None:
    """The cast in simpler steps, or None if it is one instruction. `native` processors convert float16 themselves."""
    if not (x.dtype.is_half or dtype.is_half):
        return None
    if DType.FLOAT32 not in (x.dtype, dtype):
        return (x.cast(DType.FLOAT32) if x.dtype.is_half else _rounded_to_odd(x)).cast(dtype)
    if native and DType.FLOAT16 in (x.dtype, dtype):
        return None
    if x.dtype.is_half:
        widen = _from_float16 if x.dtype is DType.FLOAT16 else lambda bits: bits << 16
        return widen(x.bitcast(DType.UINT16).cast(DType.UINT32)).bitcast(dtype)
    narrow = _to_float16 if dtype is DType.FLOAT16 else _to_bfloat16
    return narrow(x).cast(DType.UINT16).bitcast(dtype)


def _rounded_to_odd(x: Expr) -> Expr:
    """As a float32 whose last bit is set if anything was cut off, so that rounding it again is rounding once."""
    if x.dtype.itemsize < 4:
        return x.cast(DType.FLOAT32)
    if x.dtype.is_integer and x.dtype.itemsize == 8:
        x = select(abs(x.cast(DType.FLOAT64)) < 2.0**53, x, _sticky(x, 11))
    return _sticky(x.cast(DType.FLOAT64).bitcast(DType.UINT64), 52 - 23).bitcast(DType.FLOAT64).cast(DType.FLOAT32)


def _sticky(bits: Expr, dropped: int) -> Expr:
    low = (1 << dropped) - 1
    return (bits | ((bits & low) + low)) & ~low


def _nearest(bits: Expr, dropped: int) -> Expr:
    """Shifted right, with ties to even."""
    return (bits + ((bits >> dropped) & 1) + ((1 << dropped - 1) - 1)) >> dropped


def _to_bfloat16(x: Expr) -> Expr:
    bits = x.bitcast(DType.UINT32)
    return select(x.differs(x), (bits >> 16) | 0x40, _nearest(bits, 16))


def _to_float16(x: Expr) -> Expr:
    bits = abs(x).bitcast(DType.UINT32)
    normal = minimum(_nearest(bits - _REBIAS, 13), 0x7C00)
    # The last bit of 0.5 is worth the least denormal, so the addition does the rounding.
    denormal = (abs(x) + 0.5).bitcast(DType.UINT32) - Const(0.5, x.dtype).bitcast(DType.UINT32)
    size = select(abs(x) < _LEAST_NORMAL, denormal, select(abs(x) <= math.inf, normal, 0x7E00))
    return size | ((x.bitcast(DType.UINT32) >> 16) & 0x8000)


def _from_float16(bits: Expr) -> Expr:
    size = (bits & 0x7FFF).cast(DType.INT32)
    denormal = (size.cast(DType.FLOAT32) * 2.0**-24).bitcast(DType.INT32)
    wide = select(size < 0x400, denormal, select(size < 0x7C00, (size << 13) + _REBIAS, (size << 13) | _INFINITY))
    return wide.cast(DType.UINT32) | ((bits & 0x8000) << 16)
