"""Activations, the products and convolutions that they are fused into, and forerunners of ONNX's own operators."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence

from stages.create.frontends.decompositions import arranging, compound
from stages.create.frontends.onnx import indexing, layers, movement, pointwise, resampling
from stages.create.frontends.onnx.microsoft.operands import biased, channels_first, shaped, taking
from stages.create.frontends.onnx.op import Converter, OnnxOp, Value
from stages.errors import quoted

# The parameters of each, in the order in which FusedConv lists them.
_PARAMETERS = {
    **dict.fromkeys(("Relu", "Tanh", "Sigmoid", "Softplus", "Softsign", "HardSwish"), ()),
    **dict.fromkeys(("LeakyRelu", "ThresholdedRelu", "Elu", "Celu"), ("alpha",)),
    **dict.fromkeys(("HardSigmoid", "ScaledTanh", "ParametricSoftplus", "Clip"), ("alpha", "beta")),
    "Selu": ("alpha", "gamma"),
}


def _activated(call: OnnxOp, x: str, values: Callable[[tuple[str, ...]], tuple[float, ...]]) -> str:
    emit, name = call.emit, call.attr("activation", "")
    if name and name not in _PARAMETERS:
        call.unsupported(f"the activation {quoted(str(name))}")
    match name, *values(_PARAMETERS.get(name, ())):
        case "", *_:
            return x
        case "Relu" | "Tanh" | "Sigmoid" | "Softplus" | "Softsign", *_:
            return emit(name.lower(), x)
        case "HardSwish", *_:
            return emit("hard_swish", x)
        case "LeakyRelu" | "ThresholdedRelu", alpha:
            return emit(name.lower().replace("relu", "_relu"), x, alpha=alpha)
        case "Elu" | "Celu", alpha:
            return emit("elu", x, alpha=alpha, gamma=1.0, rate=1.0 if name == "Elu" else 1 / alpha)
        case "Selu", alpha, gamma:
            return emit("elu", x, alpha=alpha, gamma=gamma, rate=1.0)
        case "HardSigmoid", alpha, beta:
            return emit("hard_sigmoid", x, alpha=alpha, beta=beta)
        case "Clip", low, high:
            return compound.clip(emit, x, emit.scalar(low, x), emit.scalar(high, x))
        case "ScaledTanh" | "ParametricSoftplus", alpha, beta:
            y = emit("tanh" if name == "ScaledTanh" else "softplus", emit("mul", x, emit.scalar(beta, x)))
            return emit("mul", y, emit.scalar(alpha, x))
    return call.malformed(f"needs {len(_PARAMETERS[name])} activation_params for {name}")


def _fused_gemm(call: OnnxOp) -> str:
    return _activated(call, layers.gemm(call), lambda names: tuple(call.attr(f"activation_{name}") for name in names))


def _fused_conv(call: OnnxOp) -> str:
    y = layers.convolution(call, call.input(0), call.input(1), call.optional(2))
    if shortcut := call.optional(3):
        shaped(call, shortcut, "input Z", *call.emit.type(y).shape)
        y = call.emit("add", y, shortcut)
    return _activated(call, y, lambda _: call.attr("activation_params", ()))


def _nhwc_conv(call: OnnxOp) -> str:
    """The channels of its weights come last too."""
    rank = len(call.shape())
    weights = call.emit.transpose(call.input(1), (0, rank - 1, *range(1, rank - 1)))
    call.operands = call.input(), weights, call.optional(2)
    return layers.convolution(call, call.input(), weights, call.optional(2))


def _fused_matmul(call: OnnxOp) -> str:
    emit = call.emit

    def operand(number: int, letter: str) -> str:
        x, rank = call.input(number), len(call.shape(number))
        if call.attr(f"transBatch{letter}", 0):
            if rank < 3 or len(call.shape(1 - number)) != rank:
                call.malformed(f"needs operands of one rank, and of at least 3, for transBatch{letter}")
            x = emit.transpose(x, (*range(1, rank - 1), 0, rank - 1))
        return compound.flipped(emit, x) if call.attr(f"trans{letter}", 0) else x

    product = compound.matmul(emit, operand(0, "A"), operand(1, "B"))
    return compound.scaled_sum(emit, product, call.attr("alpha", 1), None, 0)


def _gelu(op: str) -> Converter:
    return lambda call: call.emit(op, biased(call, call.input(), call.optional(1)))


def _gemm_fast_gelu(call: OnnxOp) -> str:
    product = compound.matmul(call.emit, call.input(0), call.input(1))
    return call.emit("gelu_tanh", biased(call, product, call.optional(2)))


def _quick_gelu(call: OnnxOp) -> str:
    return pointwise.swish(call, call.attr("alpha", 1.702))


def _bias_split_gelu(call: OnnxOp) -> str:
    emit, x, shape = call.emit, biased(call, call.input(), call.input(1)), call.shape()
    value, gate = arranging.split(emit, x, [shape[-1] // 2] * 2, len(shape) - 1)
    return emit("mul", value, emit("erf_gelu", gate))


def _bias_add(call: OnnxOp) -> str:
    shaped(call, call.input(2), "skip", *call.shape())
    return call.emit("add", biased(call, call.input(), call.input(1)), call.input(2))


def _bias_softmax(call: OnnxOp) -> str:
    """Each row of the bias serves neighbouring rows of the scores, or else all of its rows are repeated."""
    emit, shape, axis = call.emit, call.shape(), call.axis(call.attr("axis", 1))
    length, own = math.prod(shape[axis:]), math.prod(call.shape(1)[: axis - len(shape)])
    copies = math.prod(shape[:axis]) // own
    rows, kept = ((own, copies), (own, 1)) if call.attr("is_inner_broadcast") else ((copies, own), (1, own))
    scores = emit("add", emit.reshape(call.input(), (*rows, length)), emit.reshape(call.input(1), (*kept, length)))
    return emit.reshape(emit("softmax", scores, axes=(2,)), shape)


def _range(call: OnnxOp) -> str | Sequence[Value]:
    call.operands = call.input(0), call.input(1), call.optional(2) or call.emit.scalar(1, call.input())
    return movement.CONVERTERS["Range"](call)


def _expand_dims(call: OnnxOp) -> str:
    shape = call.shape()
    axis = call.axis(call.value(1).item(), len(shape) + 1)
    return call.emit.reshape(call.input(), (*shape[:axis], 1, *shape[axis:]))


CONVERTERS: Mapping[str, Converter] = {
    "Gelu": taking(1, _gelu("erf_gelu")),
    "BiasGelu": taking(2, _gelu("erf_gelu")),
    "FastGelu": taking(2, _gelu("gelu_tanh")),
    "QuickGelu": taking(1, _quick_gelu),
    "BiasSplitGelu": taking(2, _bias_split_gelu),
    "BiasAdd": taking(3, _bias_add),
    "BiasSoftmax": taking(2, _bias_softmax),
    "FusedMatMul": taking(2, _fused_matmul),
    "TransposeMatMul": taking(2, _fused_matmul),
    "GemmFastGelu": taking(3, _gemm_fast_gelu),
    "FusedGemm": taking(3, _fused_gemm),
    "FusedConv": taking(4, _fused_conv),
    "NhwcConv": taking(3, channels_first(_nhwc_conv)),
    "ExpandDims": taking(2, _expand_dims),
    "GatherND": taking(2, indexing.CONVERTERS["GatherND"]),
    "GridSample": taking(2, resampling.CONVERTERS["GridSample"]),
    "Pad": taking(3, movement.CONVERTERS["Pad"]),
    "Range": taking(3, _range),
    "Trilu": taking(2, indexing.CONVERTERS["Trilu"]),
}
