"""Quantising by tensor, by axis or by block, for every front end."""

from __future__ import annotations

import numpy as np

from stages.create.builder import GraphBuilder
from stages.create.frontends.decompositions import compound
from stages.errors import PipelineError
from stages.ir.dtypes import DType
from stages.ir.graph import Shape
from stages.ir.operators.operator import normal_axis
from stages.ir.scalar.index import ceil_div
from stages.ir.sizes import is_open


def quantize(emit: GraphBuilder, x: str, scale: str, zero: str, axis: int = 1, block: int = 0) -> str:
    """To the dtype of `zero`. The division is in the dtype of `scale`."""
    precision = emit.type(scale).dtype
    parameters = (spread(emit, each, emit.type(x).shape, axis, block) for each in (scale, zero))
    return emit("quantize", emit.cast(x, precision), *parameters, precision=precision.value)


def dequantize(emit: GraphBuilder, x: str, scale: str, zero: str, axis: int = 1, block: int = 0) -> str:
    """To the dtype of `scale`."""
    return emit("dequantize", x, *(spread(emit, each, emit.type(x).shape, axis, block) for each in (scale, zero)))


def dynamic_quantize(emit: GraphBuilder, x: str) -> tuple[str, str, str]:
    """As uint8, with the scale and the zero point that span the values of `x` and 0."""
    if not emit.type(x).dtype.is_float:
        raise emit.refusal("dynamic_quantize", "it must be floating point", x)
    x = emit.widen(x)
    low = emit("minimum", compound.reduce(emit, "reduce_min", x, None, False), emit.scalar(0, x))
    high = emit("maximum", compound.reduce(emit, "reduce_max", x, None, False), emit.scalar(0, x))
    step = emit("div", emit("sub", high, low), emit.scalar(255, x))
    scale = emit("select", emit("equal", high, low), emit.scalar(1, x), step)
    zero = quantize(emit, emit("neg", low), scale, no_offset(emit, DType.UINT8))
    return quantize(emit, x, scale, zero), scale, zero


def no_offset(emit: GraphBuilder, dtype: DType) -> str:
    return emit.constant(np.zeros((), dtype.numpy))


def spread(emit: GraphBuilder, parameter: str, shape: Shape, axis: int, block: int) -> str:
    """A scale or a zero point, in a shape that broadcasts to `shape`."""
    type = emit.type(parameter)
    if type.size == 1:
        return emit.reshape(parameter, ())
    axis = normal_axis(axis, len(shape))
    before, extent, after = shape[:axis], shape[axis], shape[axis + 1 :]
    blocks = ceil_div(extent, max(block, 1))
    if not emit.agree(type.shape, expected := (*before, blocks, *after) if block > 0 else (extent,)):
        raise PipelineError(
            f"{emit.origin or 'quantisation'} has a scale or zero point of {type}. "
            f"For a tensor of the shape {shape} it must have one element, or the shape {expected}."
        )
    if block <= 0:
        return emit.reshape(parameter, (extent, *(1 for _ in after)))
    block = block if is_open(extent) else min(block, extent)
    apart = emit.reshape(parameter, (*before, blocks, 1, *after))
    repeated = emit("broadcast", apart, shape=(*before, blocks, block, *after))
    whole = emit.reshape(repeated, (*before, blocks * block, *after))
    return whole if blocks * block == extent else compound.sliced(emit, whole, [slice(each) for each in shape])
