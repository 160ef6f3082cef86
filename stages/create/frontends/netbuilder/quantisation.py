"""NetBuilder's linear quantisation."""

from __future__ import annotations

import numpy.typing as npt

from stages.create.frontends.decompositions import quantisation
from stages.create.frontends.netbuilder.tensors import Tensor, Tensors, Value, whole_numbers
from stages.errors import PipelineError
from stages.ir.dtypes import DType


class Quantisation(Tensors):
    """A scale or a zero point is one number, or one for each index along `axis`. With a `block_size` it has the
    tensor's own shape, but for one entry for each block along `axis`.
    """

    def quantize(
        self,
        x: Value,
        scale: Value,
        zero_point: Value = 0,
        dtype: npt.DTypeLike | None = None,
        *,
        axis: int = 1,
        block_size: int = 0,
    ) -> Tensor:
        """`round(x / scale) + zero_point`, with halves to even, saturating. NaN becomes 0.

        `dtype` is an integer type of 8 or 16 bits: by default that of the zero point, or uint8 if that is a number.
        """
        dtype = DType.of(getattr(zero_point, "dtype", "uint8") if dtype is None else dtype)
        _, zero = self._names(self._tensor(quantisation.no_offset(self._emit, dtype)), zero_point)
        if (given := self._emit.type(zero).dtype) is not dtype:
            raise PipelineError(f"to quantise to {dtype} the zero point must be {dtype} too, and it is {given}.")
        grouping = whole_numbers([axis, block_size], "axis and block_size")
        values, step = self._names(x, scale)
        return self._result(quantisation.quantize(self._emit, values, step, zero, *grouping))

    def dequantize(
        self, x: Value, scale: Value, zero_point: Value = 0, *, axis: int = 1, block_size: int = 0
    ) -> Tensor:
        """`(x - zero_point) * scale`, in the dtype of the scale, or in float32 if that is a number."""
        values, zero = self._names(self._operand(x), zero_point)
        step = self._operand(float(scale) if isinstance(scale, int) else scale).name
        grouping = whole_numbers([axis, block_size], "axis and block_size")
        return self._result(quantisation.dequantize(self._emit, values, step, zero, *grouping))

    def dynamic_quantize(self, x: Value) -> tuple[Tensor, Tensor, Tensor]:
        """`x` as uint8, with the scale and the zero point that span its values and 0. Half types are widened first."""
        values, scale, zero = quantisation.dynamic_quantize(self._emit, self._operand(x).name)
        return self._result(values), self._tensor(scale), self._tensor(zero)
