"""Converters for random operators and dropout.

A compiled model is a function of its inputs, so a random tensor is the same at every run. A node with a seed has asked
for repeatable values and gets that. One without expects new values each time, and is refused.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Mapping

import numpy as np

from stages.create.frontends.decompositions import distributions
from stages.create.frontends.onnx.op import Converter, OnnxOp
from stages.create.frontends.onnx.pointwise import dtype_attribute
from stages.errors import UnsupportedError
from stages.ir.dtypes import DType
from stages.ir.graph import Shape


def _seed(call: OnnxOp) -> int:
    """ONNX's seed is a float. A whole one means what it means to NetBuilder, and any other counts by its bits."""
    seed = call.attr("seed", None)
    if seed is None:
        raise UnsupportedError(
            f"{call.label} has no seed, and new random values at every run are not supported.\n"
            "Make the noise an input of the model, or give the node a seed to get the same values every time."
        )
    return int(seed) if float(seed).is_integer() else int.from_bytes(struct.pack(">d", seed))


def _uniform(call: OnnxOp, shape: Shape, dtype: DType) -> str:
    return distributions.uniform(call.emit, shape, dtype, call.attr("low", 0.0), call.attr("high", 1.0), _seed(call))


def _normal(call: OnnxOp, shape: Shape, dtype: DType) -> str:
    return distributions.normal(call.emit, shape, dtype, call.attr("mean", 0.0), call.attr("scale", 1.0), _seed(call))


def _shaped(draw: Callable[[OnnxOp, Shape, DType], str]) -> Converter:
    return lambda call: draw(call, call.attr("shape"), dtype_attribute(call, "dtype", DType.FLOAT32))


def _like(draw: Callable[[OnnxOp, Shape, DType], str]) -> Converter:
    return lambda call: draw(call, call.shape(), dtype_attribute(call, "dtype", call.emit.type(call.input()).dtype))


def _dropout(call: OnnxOp) -> list[str]:
    emit, x = call.emit, call.input()
    call.attr("ratio", 0), call.attr("seed", 0)
    if call.optional(2) is not None and call.value(2).any() and (call.optional(1) is None or call.value(1).any()):
        call.unsupported("training mode")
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
    "Dropout": _dropout,
}
