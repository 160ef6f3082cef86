"""Converters for matrix products and convolutions of quantised tensors. The sums are exact, in int32."""

from __future__ import annotations

from collections.abc import Mapping

from stages.create.frontends.decompositions import compound, quantisation
from stages.create.frontends.onnx.layers import convolution
from stages.create.frontends.onnx.op import Converter, OnnxOp
from stages.ir.dtypes import DType


def _parameter(call: OnnxOp, number: int, trailing: int) -> str | None:
    """A scale or a zero point. If it is a vector, so many axes follow the one that it runs along."""
    if (name := call.optional(number)) is None:
        return None
    type = call.emit.type(name)
    return call.emit.reshape(name, () if type.size == 1 else type.shape + (1,) * trailing * (type.rank == 1))


def _centred(call: OnnxOp, number: int, zero: int, trailing: int) -> str:
    if not call.emit.type(call.input(number)).dtype.is_integer:
        call.unsupported("operands that are not integers")
    return compound.centred(call.emit, call.input(number), _parameter(call, zero, trailing))


def _requantised(call: OnnxOp, total: str, left_trailing: int, right_trailing: int) -> str:
    """Both QLinear operators have the operands' scales as inputs 1 and 4, then the result's scale and zero point."""
    emit = call.emit
    *scales, zero = (
        _parameter(call, number, trailing) or call.input(number)
        for number, trailing in ((1, left_trailing), (4, right_trailing), (6, left_trailing), (7, left_trailing))
    )
    left, right, scale = (emit.cast(each, DType.FLOAT32) for each in scales)
    factor = emit("div", emit("mul", left, right), scale)
    steps = emit("dequantize", total, factor, quantisation.no_offset(emit, DType.INT32))
    return emit("quantize", steps, emit.scalar(1, steps), zero, precision=DType.FLOAT32.value)


def _matmul_integer(call: OnnxOp) -> str:
    return compound.matmul(call.emit, _centred(call, 0, 2, trailing=1), _centred(call, 1, 3, trailing=0))


def _conv_integer(call: OnnxOp) -> str:
    return convolution(call, _centred(call, 0, 2, 0), _centred(call, 1, 3, len(call.shape()) - 1), None)


def _qlinear_matmul(call: OnnxOp) -> str:
    total = compound.matmul(call.emit, _centred(call, 0, 2, trailing=1), _centred(call, 3, 5, trailing=0))
    return _requantised(call, total, 1, 0)


def _qlinear_conv(call: OnnxOp) -> str:
    rank = len(call.shape())
    total = convolution(call, _centred(call, 0, 2, 0), _centred(call, 3, 5, rank - 1), call.optional(8), 3)
    return _requantised(call, total, rank - 2, rank - 2)


CONVERTERS: Mapping[str, Converter] = {
    "MatMulInteger": _matmul_integer,
    "ConvInteger": _conv_integer,
    "QLinearMatMul": _qlinear_matmul,
    "QLinearConv": _qlinear_conv,
}
