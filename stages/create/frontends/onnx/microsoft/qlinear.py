"""Operators between quantised tensors. Each dequantises, applies its namesake to floats, and quantises the result."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from stages.create.frontends.decompositions import statistics
from stages.create.frontends.onnx import integer_layers, layers
from stages.create.frontends.onnx import quantisation as standard
from stages.create.frontends.onnx.microsoft.operands import channels_first, dequantised, quantised, taking
from stages.create.frontends.onnx.op import Converter, OnnxOp


def _unary(apply: Callable[[OnnxOp, str], str]) -> Converter:
    def convert(call: OnnxOp) -> str:
        return quantised(call, apply(call, dequantised(call, 0, 1, 2)), 3, 4, like=call.input())

    return taking(5, convert)


def _binary(op: str) -> Converter:
    def convert(call: OnnxOp) -> str:
        y = call.emit(op, dequantised(call, 0, 1, 2), dequantised(call, 3, 4, 5))
        return quantised(call, y, 6, 7, like=call.input())

    return taking(8, convert)


def _softmax(call: OnnxOp, x: str) -> str:
    """`opset` is that of the Softmax which it replaced."""
    flattens = call.attr("opset") < 13
    axis = call.axis(call.attr("axis", -1))
    return call.emit("softmax", x, axes=tuple(range(axis, len(call.shape()))) if flattens else (axis,))


def _reduce_mean(call: OnnxOp, x: str) -> str:
    axes = [call.axis(axis) for axis in call.attr("axes", ())]
    return statistics.reduce(call.emit, "reduce_mean", x, axes or None, bool(call.attr("keepdims", 1)))


def _pool(name: str) -> Callable[[OnnxOp, str], str]:
    def apply(call: OnnxOp, x: str) -> str:
        call.operands = x, *call.operands[1:]
        y = layers.CONVERTERS[name](call)
        return y if isinstance(y, str) else call.tensors(y)[0]

    return apply


def _in_either_layout(convert: Converter) -> Converter:
    return lambda call: (channels_first(convert) if call.attr("channels_last", 0) else convert)(call)


def _where(call: OnnxOp) -> str:
    y = call.emit("select", call.input(), dequantised(call, 1, 2, 3), dequantised(call, 4, 5, 6))
    return quantised(call, y, 7, 8, like=call.input(1))


def _concat(call: OnnxOp) -> str:
    if len(call.operands) < 5 or len(call.operands) % 3 != 2:
        call.malformed("needs a scale and a zero point for its result, and for each tensor")
    parts = [dequantised(call, first, first + 1, first + 2) for first in range(2, len(call.operands), 3)]
    y = call.emit("concat", *parts, axis=call.axis(call.attr("axis"), len(call.shape(2))))
    return quantised(call, y, 0, 1, like=call.input(2))


CONVERTERS: Mapping[str, Converter] = {
    "QuantizeLinear": taking(3, standard.CONVERTERS["QuantizeLinear"]),
    "DequantizeLinear": taking(3, standard.CONVERTERS["DequantizeLinear"]),
    "QLinearAdd": _binary("add"),
    "QLinearMul": _binary("mul"),
    "QLinearSigmoid": _unary(lambda call, x: call.emit("sigmoid", x)),
    "QLinearLeakyRelu": _unary(lambda call, x: call.emit("leaky_relu", x, alpha=call.attr("alpha", 0.01))),
    "QLinearSoftmax": _unary(_softmax),
    "QLinearReduceMean": _unary(_reduce_mean),
    "QLinearAveragePool": _in_either_layout(_unary(_pool("AveragePool"))),
    "QLinearGlobalAveragePool": _in_either_layout(_unary(_pool("GlobalAveragePool"))),
    "QLinearConv": taking(9, _in_either_layout(integer_layers.CONVERTERS["QLinearConv"])),
    "NhwcMaxPool": taking(1, channels_first(layers.CONVERTERS["MaxPool"])),
    "QLinearWhere": taking(9, _where),
    "QLinearConcat": _concat,
}
