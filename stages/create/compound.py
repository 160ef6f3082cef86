"""Operations that front ends offer as one, and that are several nodes of a graph."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from stages.create.builder import GraphBuilder
from stages.ir.operators.operator import normal_axis
from store.errors import PipelineError


def conv(emit: GraphBuilder, x: str, weights: str, bias: str | None, **attrs: Any) -> str:
    y = emit("conv", x, weights, channels_last=False, **attrs)
    if bias is None:
        return y
    _, channels, *spatial = emit.type(y).shape
    return emit("add", y, emit.reshape(bias, (channels, *(1 for _ in spatial))))


def matmul(emit: GraphBuilder, a: str, b: str) -> str:
    """NumPy's `matmul`, which takes vectors too."""
    left, right = emit.type(a).shape, emit.type(b).shape
    a = emit.reshape(a, (1, *left)) if len(left) == 1 else a
    b = emit.reshape(b, (*right, 1)) if len(right) == 1 else b
    product = emit("matmul", a, b)
    *batch, rows, columns = emit.type(product).shape
    return emit.reshape(product, (*batch, *[rows] * (len(left) > 1), *[columns] * (len(right) > 1)))


def clip(emit: GraphBuilder, x: str, low: str | None, high: str | None) -> str:
    x = x if low is None else emit("maximum", x, low)
    return x if high is None else emit("minimum", x, high)


def reduce(emit: GraphBuilder, op: str, x: str, axes: Sequence[int] | None, keepdims: bool) -> str:
    """Over all axes if `axes` is None."""
    shape = emit.type(x).shape
    axes = range(len(shape)) if axes is None else sorted({normal_axis(axis, len(shape)) for axis in axes})
    y = emit(op, x, axes=tuple(axes))
    return y if keepdims else emit.reshape(y, [extent for axis, extent in enumerate(shape) if axis not in axes])


def reshape(emit: GraphBuilder, x: str, shape: Sequence[int]) -> str:
    """One size may be -1, for whatever is left."""
    size, known = emit.type(x).size, math.prod(extent for extent in shape if extent != -1)
    if list(shape).count(-1) > 1 or (-1 in shape and (known <= 0 or size % known)):
        raise PipelineError(f"{emit.origin or 'reshape'} cannot make the shape {tuple(shape)} of {emit.type(x)}.")
    return emit.reshape(x, [size // known if extent == -1 else extent for extent in shape])


def flatten(emit: GraphBuilder, x: str, axis: int) -> str:
    """A matrix, with the axes before `axis` as its rows."""
    shape = emit.type(x).shape
    if abs(axis) > len(shape):
        raise PipelineError(f"{emit.origin or 'flatten'} cannot take {emit.type(x)}: axis {axis} is out of range.")
    return emit.reshape(x, (math.prod(shape[:axis]), math.prod(shape[axis:])))


def sliced(emit: GraphBuilder, x: str, slices: Sequence[slice]) -> str:
    """Python's slicing, with one slice for each axis."""
    ranges = [range(extent)[each] for extent, each in zip(emit.type(x).shape, slices, strict=True)]
    starts, steps = tuple(each.start for each in ranges), tuple(each.step if len(each) > 1 else 1 for each in ranges)
    return emit("slice", x, starts=starts, steps=steps, shape=tuple(map(len, ranges)))
