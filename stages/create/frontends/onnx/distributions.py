"""Converters for random operators and dropout.

A node with a seed has asked for repeatable values, and gives the same at every run.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Mapping

import numpy as np

from stages.create.frontends.decompositions import arranging, compound, distributions
from stages.create.frontends.onnx.op import Converter, OnnxOp
from stages.create.frontends.onnx.pointwise import dtype_attribute
from stages.ir.dtypes import DType
from stages.ir.graph import Shape


def _seed(call: OnnxOp) -> int | None:
    """ONNX's seed is a float. A whole one means what it means to NetBuilder, and any other counts by its bits."""
    seed = call.attr("seed", None)
    if seed is None:
        return None
    return int(seed) if float(seed).is_integer() else int.from_bytes(struct.pack(">d", seed))


def _uniform(call: OnnxOp, shape: Shape, dtype: DType) -> str:
    return distributions.uniform(call.emit, shape, dtype, call.attr("low", 0.0), call.attr("high", 1.0), _seed(call))


def _normal(call: OnnxOp, shape: Shape, dtype: DType) -> str:
    return distributions.normal(call.emit, shape, dtype, call.attr("mean", 0.0), call.attr("scale", 1.0), _seed(call))


def _shaped(draw: Callable[[OnnxOp, Shape, DType], str]) -> Converter:
    return lambda call: draw(call, call.attr("shape"), dtype_attribute(call, "dtype", DType.FLOAT32))


def _like(draw: Callable[[OnnxOp, Shape, DType], str]) -> Converter:
    return lambda call: draw(call, call.shape(), dtype_attribute(call, "dtype", call.emit.type(call.input()).dtype))


def _multinomial(call: OnnxOp) -> str:
    """Each sample is the number of classes whose running total of chances a uniform draw has passed."""
    emit, (batch, classes), count = call.emit, call.shape(), call.attr("sample_size", 1)
    chances = emit("softmax", emit.cast(call.input(), DType.FLOAT64), axes=(1,))
    totals = emit.reshape(emit("cumsum", chances, axis=1, exclusive=False, reverse=False), (batch, 1, classes))
    draws = distributions.uniform(emit, (batch, count, 1), DType.FLOAT64, 0, 1, _seed(call))
    passed = emit("less_equal", totals, emit("mul", draws, arranging.along(emit, totals, 2, slice(-1, None))))
    samples = compound.reduce(emit, "reduce_sum", emit.cast(passed, DType.INT32), [2], keepdims=False)
    return emit.cast(
        emit("minimum", samples, emit.scalar(classes - 1, samples)), dtype_attribute(call, "dtype", DType.INT32)
    )


def _dropout(call: OnnxOp) -> list[str]:
    emit, x = call.emit, call.input()
    call.attr("ratio", 0), call.attr("seed", 0)
    training, ratio = call.optional(2), call.optional(1) or emit.constant(np.array(0.5, np.float32))
    if training and all(not emit.is_constant(each) or emit.value(each).any() for each in (training, ratio)):
        wide = emit.widen(x)
        ratio = emit.cast(emit.reshape(ratio, ()), emit.type(wide).dtype)
        chance = emit(
            "sub", emit.scalar(1, wide), emit("select", emit.reshape(training, ()), ratio, emit.scalar(0, wide))
        )
        mask = distributions.bernoulli(emit, arranging.broadcast(emit, chance, call.shape()), DType.BOOL, _seed(call))
        return [
            emit.cast(emit("select", mask, emit("div", wide, chance), emit.scalar(0, wide)), emit.type(x).dtype),
            mask,
        ]
    if call.output_count == 1:
        return [x]
    kept = emit.constant(np.array(True)) if call.opset >= 10 else emit.scalar(1, x)
    return [x, emit("broadcast", kept, shape=call.shape())]


CONVERTERS: Mapping[str, Converter] = {
    "RandomUniform": _shaped(_uniform),
    "RandomNormal": _shaped(_normal),
    "RandomUniformLike": _like(_uniform),
    "RandomNormalLike": _like(_normal),
    "Bernoulli": _like(lambda call, shape, dtype: distributions.bernoulli(call.emit, call.input(), dtype, _seed(call))),
    "Multinomial": _multinomial,
    "Dropout": _dropout,
}
