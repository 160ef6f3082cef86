"""Linear quantisation. The scale and the zero point broadcast, which serves one for a tensor, an axis or a block."""

from __future__ import annotations

import numpy as np

from stages.ir.dtypes import Array, DType, converted
from stages.ir.graph import TensorType
from stages.ir.operators.operator import Domain, Operand, Operator, common_dtype, float_dtype, require
from stages.ir.operators.pointwise import pointwise
from stages.ir.scalar.expr import Const, Expr, LookedUp, Primitive, Saturated, call, select
from stages.ir.scalar.index import ZERO, Position

_ROUNDER = 1.5 * 2**23  # the float32 sum of this and a smaller number holds that number's nearest integer in its bits
_FAR_BELOW = -(2.0**17)  # what any zero point leaves within 16 bits


# The quotient is rounded to `precision` before it is rounded to a whole number, which decides the near ties.
def _quantized_dtype(x: TensorType, scale: TensorType, zero: TensorType, precision: str) -> DType:
    require(float_dtype(x, scale) == precision, f"its operands must be {precision}")
    require(zero.dtype.is_integer and zero.dtype.itemsize <= 2, "its zero point must be an integer of 8 or 16 bits")
    return zero.dtype


def _quantize_array(x: Array, scale: Array, zero: Array, precision: str) -> Array:
    quotient = converted(np.asarray(x / scale), DType(precision)).astype(np.float64)
    return converted(np.asarray(np.rint(quotient) + zero), DType.of(zero.dtype))


def _quantize(x: Expr, scale: Expr, zero: Expr, precision: str) -> Expr:
    quotient = (x if _is(scale, 1) else x / scale).cast(DType(precision)).cast(x.dtype)
    if x.dtype is not DType.FLOAT32:
        return (call(Primitive.ROUND, quotient) + zero.cast(x.dtype)).cast(zero.dtype)
    return _Rounded(quotient, zero)


class _Rounded(Saturated):
    """A float32's nearest integer plus a zero point, in the dtype of that."""

    def __init__(self, steps: Expr, zero: Expr) -> None:
        # NaN goes to the bottom, which is 0 without a sign. Far above, the bits no longer count, but they still rise.
        shifted = _at_least(steps, Const(_FAR_BELOW, steps.dtype)) + _ROUNDER
        whole = shifted.bitcast(DType.INT32) - (_ROUNDER - zero.cast(steps.dtype)).bitcast(DType.INT32)
        super().__init__(select(steps.differs(steps), 0, whole) if zero.dtype.is_signed else whole, zero.dtype)
        self.steps, self.zero = steps, zero

    def less(self, zero: Expr) -> Expr:
        """Without a sign, the difference from another zero point as a float, which needs no way through integers."""
        own, other = (each.cast(self.steps.dtype) for each in (self.zero, zero))
        moved, highest = (
            _at_least(call(Primitive.ROUND, self.steps) + (own - other), 0 - other),
            self.dtype.largest - other,
        )
        return select(moved < highest, moved, highest)


def _at_least(x: Expr, bound: Expr) -> Expr:
    """NaN becomes the bound."""
    return select(x > bound, x, bound)


def _is(x: Expr, value: float) -> bool:
    return isinstance(x, Const) and x.value == value


def _dequantized_dtype(x: TensorType, scale: TensorType, zero: TensorType) -> DType:
    dtype = common_dtype(x, zero)
    require(dtype.is_integer and dtype.itemsize <= 4, "what it restores must be integers of up to 32 bits")
    return float_dtype(scale)


def _dequantize(x: Expr, scale: Expr, zero: Expr) -> Expr:
    if isinstance(x, _Rounded) and not x.dtype.is_signed:
        return x.less(zero).cast(scale.dtype) * scale
    wide = DType.INT32 if x.dtype.itemsize < 4 else DType.FLOAT64
    return (x if _is(zero, 0) else x.cast(wide) - zero.cast(wide)).cast(scale.dtype) * scale


_OTHER_SIGN = {DType.INT8: DType.UINT8, DType.INT16: DType.UINT16}
_OTHER_SIGN |= {unsigned: signed for signed, unsigned in _OTHER_SIGN.items()}


def _flipped_dtype(x: TensorType) -> DType:
    require(x.dtype in _OTHER_SIGN, "it takes integers of 8 or 16 bits")
    return _OTHER_SIGN[x.dtype]


def _flip_array(x: Array) -> Array:
    other = _OTHER_SIGN[DType.of(x.dtype)]
    return np.asarray(x.view(other.numpy) ^ other.numpy.type(_sign_bit(other)))


def _flip(x: Expr) -> Expr:
    return (x ^ _sign_bit(x.dtype)).cast(_OTHER_SIGN[x.dtype])


def _sign_bit(dtype: DType) -> int:
    return (-1 if dtype.is_signed else 1) << 8 * dtype.itemsize - 1


def _looked_up_type(x: TensorType, table: TensorType) -> TensorType:
    are_bytes = all(each.dtype.is_integer and each.dtype.itemsize == 1 for each in (x, table))
    require(are_bytes and table.shape == (256,), "it takes bytes, and a table of 256 bytes")
    return TensorType(x.shape, table.dtype)


def _look_up(position: Position, x: Operand, table: Operand) -> Expr:
    return LookedUp(table((ZERO,)), x(position).cast(DType.UINT8))


def _span_type(x: TensorType) -> TensorType:
    require(x.dtype is DType.FLOAT32, "it takes float32")
    return TensorType((2,), x.dtype)


_SCALE = {1: Domain.POSITIVE}

OPERATORS = (
    pointwise("quantize", _quantize_array, _quantize, _quantized_dtype, _SCALE),
    pointwise(
        "dequantize",
        lambda x, scale, zero: (x.astype(np.int64) - zero).astype(scale.dtype) * scale,
        _dequantize,
        _dequantized_dtype,
    ),
    # Signed to unsigned or back, in the same order: the least value of one dtype becomes the least of the other.
    pointwise("flip_sign_bit", _flip_array, _flip, _flipped_dtype),
    # The least and the greatest of all elements and 0. Only a CPU has it, in a template of its own.
    Operator("span", _span_type, lambda x: np.array([x.min(initial=0), x.max(initial=0)])),
    # A byte's place in the table is its bits. `rereads` has the table lie in memory.
    Operator("look_up", _looked_up_type, lambda x, table: table[x.view(np.uint8)], element=_look_up, rereads=True),
)
