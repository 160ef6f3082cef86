"""Linear quantisation. The scale and the zero point broadcast, which serves one for a tensor, an axis or a block."""

from __future__ import annotations

import numpy as np

from stages.ir.dtypes import Array, DType, converted
from stages.ir.graph import TensorType
from stages.ir.operators.operator import Domain, common_dtype, float_dtype, require
from stages.ir.operators.pointwise import pointwise
from stages.ir.scalar.expr import Expr, Primitive, call


# The quotient is rounded to `precision` before it is rounded to a whole number, which decides the near ties.
def _quantized_dtype(x: TensorType, scale: TensorType, zero: TensorType, precision: str) -> DType:
    require(float_dtype(x, scale) == precision, f"its operands must be {precision}")
    require(zero.dtype.is_integer and zero.dtype.itemsize <= 2, "its zero point must be an integer of 8 or 16 bits")
    return zero.dtype


def _quantize_array(x: Array, scale: Array, zero: Array, precision: str) -> Array:
    quotient = converted(np.asarray(x / scale), DType(precision)).astype(np.float64)
    return converted(np.asarray(np.rint(quotient) + zero), DType.of(zero.dtype))


def _quantize(x: Expr, scale: Expr, zero: Expr, precision: str) -> Expr:
    quotient = (x / scale).cast(DType(precision)).cast(x.dtype)
    return (call(Primitive.ROUND, quotient) + zero.cast(x.dtype)).cast(zero.dtype)


def _dequantized_dtype(x: TensorType, scale: TensorType, zero: TensorType) -> DType:
    dtype = common_dtype(x, zero)
    require(dtype.is_integer and dtype.itemsize <= 4, "what it restores must be integers of up to 32 bits")
    return float_dtype(scale)


def _dequantize(x: Expr, scale: Expr, zero: Expr) -> Expr:
    wide = DType.INT32 if x.dtype.itemsize < 4 else DType.FLOAT64
    return (x.cast(wide) - zero.cast(wide)).cast(scale.dtype) * scale


_SCALE = {1: Domain.POSITIVE}

OPERATORS = (
    pointwise("quantize", _quantize_array, _quantize, _quantized_dtype, _SCALE),
    pointwise(
        "dequantize",
        lambda x, scale, zero: (x.astype(np.int64) - zero).astype(scale.dtype) * scale,
        _dequantize,
        _dequantized_dtype,
    ),
)
