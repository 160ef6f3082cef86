"""The small decompositions that the others and the front ends build on: products, clipping, reducing and slicing."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any

from stages.create.builder import GraphBuilder
from stages.create.reading import tidied
from stages.errors import PipelineError, UnsupportedError
from stages.ir.dtypes import DType
from stages.ir.operators.operator import normal_axis
from stages.ir.scalar.index import LARGEST_SYMBOL, ceil_div
from stages.ir.sizes import differs, indicator, is_open, larger, surely

SELU_ALPHA, SELU_GAMMA = 1.6732632423543772, 1.0507009873554805
GELUS = {"none": "gelu", "tanh": "gelu_tanh"}  # by approximation


def conv(emit: GraphBuilder, x: str, weights: str, bias: str | None, op: str = "conv", **attrs: Any) -> str:
    y = emit(op, x, weights, channels_last=False, **attrs)
    return y if bias is None else emit("add", y, per_channel(emit, bias, emit.type(y).rank))


def per_channel(emit: GraphBuilder, values: str, rank: int) -> str:
    """A vector in the shape in which it broadcasts along axis 1 of a tensor of this rank."""
    return emit.reshape(values, (emit.type(values).size, *(1,) * (rank - 2)))


def spread_extents(
    extents: Sequence[int], kernel: Sequence[int], strides: Sequence[int], dilations: Sequence[int]
) -> list[int]:
    """How far the windows of a transposed convolution reach, before padding is taken off."""
    sizes = zip(extents, kernel, strides, dilations, strict=False)
    return [(extent - 1) * stride + (size - 1) * dilation + 1 for extent, size, stride, dilation in sizes]


def matmul(emit: GraphBuilder, a: str, b: str) -> str:
    """NumPy's `matmul`, which takes vectors too."""
    left, right = emit.type(a).shape, emit.type(b).shape
    a = emit.reshape(a, (1, *left)) if len(left) == 1 else a
    b = emit.reshape(b, (*right, 1)) if len(right) == 1 else b
    product = emit("matmul", a, b)
    if emit.type(b).shape[-1] == 1 and emit.type(a).shape[-1] not in (0, 1):
        # A single column gives a contraction's vectors nothing to hold. As a reduction they lie along the sum.
        *batch, length, _ = emit.type(b).shape
        terms = emit("mul", emit.widen(a), emit.widen(emit.reshape(b, (*batch, 1, length))))
        product = emit.cast(emit("reduce_sum", terms, axes=(emit.type(terms).rank - 1,)), emit.type(a).dtype)
    *batch, rows, columns = emit.type(product).shape
    return emit.reshape(product, (*batch, *[rows] * (len(left) > 1), *[columns] * (len(right) > 1)))


def flipped(emit: GraphBuilder, x: str) -> str:
    """With the last two axes swapped. A vector stays as it is."""
    rank = emit.type(x).rank
    return emit.transpose(x, (*range(rank - 2), rank - 1, rank - 2)) if rank > 1 else x


def scaled_sum(emit: GraphBuilder, a: str, alpha: float, b: str | None, beta: float) -> str:
    """`alpha * a + beta * b`. As in BLAS, `b` is not read if `beta` is 0."""

    def scaled(x: str, factor: float) -> str:
        if not emit.type(x).dtype.is_float and not float(factor).is_integer():
            raise UnsupportedError(f"{emit.origin or 'gemm'} scales integers by {factor}. Cast them to floats first.")
        return x if factor == 1 else emit("mul", x, emit.scalar(factor, x))

    return scaled(a, alpha) if b is None or beta == 0 else emit("add", scaled(a, alpha), scaled(b, beta))


def centred(emit: GraphBuilder, x: str, zero: str | None) -> str:
    """Quantised integers less their zero point, in int32."""
    if not all(emit.type(each).dtype.is_integer for each in (x, zero or x)):
        raise PipelineError(f"{emit.origin or 'an integer product'} takes only integers. Quantise its operands first.")
    x = emit.cast(x, DType.INT32)
    return x if zero is None else emit("sub", x, emit.cast(zero, DType.INT32))


def clip(emit: GraphBuilder, x: str, low: str | None, high: str | None) -> str:
    x = x if low is None else emit("maximum", x, low)
    return x if high is None else emit("minimum", x, high)


def reduce(emit: GraphBuilder, op: str, x: str, axes: Sequence[int] | None, keepdims: bool) -> str:
    """Over all axes if `axes` is None."""
    shape = emit.type(x).shape
    axes = range(len(shape)) if axes is None else sorted({normal_axis(axis, len(shape)) for axis in axes})
    y = emit(op, x, axes=tuple(axes))
    return y if keepdims else without_axes(emit, y, axes)


def without_axes(emit: GraphBuilder, x: str, axes: Sequence[int]) -> str:
    """They have size 1."""
    shape = emit.type(x).shape
    dropped = {int(axis) % len(shape) for axis in axes}
    return emit.reshape(x, [extent for axis, extent in enumerate(shape) if axis not in dropped])


def reshape(emit: GraphBuilder, x: str, shape: Sequence[int]) -> str:
    """One size may be -1, for whatever is left."""
    size, known = emit.type(x).size, math.prod(extent for extent in shape if extent != -1)
    is_closed = not (is_open(size) or is_open(known))
    if list(shape).count(-1) > 1 or (-1 in shape and (surely(known <= 0) or (is_closed and size % known))):
        raise PipelineError(f"{emit.origin or 'reshape'} cannot make the shape {tuple(shape)} of {emit.type(x)}.")
    return emit.reshape(x, [size // known if extent == -1 else extent for extent in shape])


def flatten(emit: GraphBuilder, x: str, axis: int) -> str:
    """A matrix, with the axes before `axis` as its rows."""
    shape = emit.type(x).shape
    if abs(axis) > len(shape):
        raise emit.refusal("flatten", f"axis {axis} is out of range", x)
    return emit.reshape(x, (math.prod(shape[:axis]), math.prod(shape[axis:])))


def sliced(emit: GraphBuilder, x: str, slices: Sequence[slice]) -> str:
    """Python's slicing, with one slice for each axis."""
    ranges = [slice_range(emit, extent, each) for extent, each in zip(emit.type(x).shape, slices, strict=True)]
    starts, steps, shape = (tuple(each[field] for each in ranges) for field in range(3))
    return emit("slice", x, starts=starts, steps=steps, shape=shape)


def slice_range(emit: GraphBuilder, extent: int, part: slice) -> tuple[int, int, int]:
    """The start, the step and the count."""
    if emit.is_inner((extent, part.start, part.stop, part.step)):
        return _inner_range(emit, extent, part)
    if not is_open((extent, part.start, part.stop)):
        found = range(extent)[part]
        return found.start, found.step if len(found) > 1 else 1, len(found)
    step = 1 if part.step is None else operator.index(part.step)
    first, last = (0, extent) if step > 0 else (-1, extent - 1)

    def place(bound: int | None, default: int) -> int:
        if bound is None:
            return default
        if surely(bound >= LARGEST_SYMBOL) or surely(bound <= -LARGEST_SYMBOL):
            return last if surely(bound > 0) else first
        return bound + extent if emit.counts_from_end(bound) else bound

    start, stop = place(part.start, first if step > 0 else last), place(part.stop, last if step > 0 else first)
    # What follows may broadcast one element or drop its axis, so it must plainly be one.
    if (stop - start) * step == 1 and emit.assume(start >= 0) and emit.assume(start < extent):
        return start, 1, 1
    start, stop = (emit.smaller(-emit.smaller(-each, -first), last) for each in (start, stop))
    return start, step, -emit.smaller(-ceil_div(stop - start, step), 0)


def from_front(place: int, extent: int) -> int:
    """A place below 0 counts from the end. One that is beyond any size is brought nearer, so that nothing overflows."""
    place = place if is_open(place) else min(max(place, -LARGEST_SYMBOL - 1), LARGEST_SYMBOL)
    return place + extent * indicator(place < 0)


def _inner_range(emit: GraphBuilder, extent: int, part: slice) -> tuple[int, int, int]:
    """It takes nothing for granted, since no other code can serve a call that differs."""
    step = 1 if part.step is None else part.step
    step = step if is_open(step) else min(max(step, -LARGEST_SYMBOL), LARGEST_SYMBOL)
    emit.require(differs(step, 0), "has a step of 0")
    first = -indicator(step < 0)
    last = extent + first

    def place(bound: int | None, default: int) -> int:
        if bound is None or surely(bound >= LARGEST_SYMBOL):
            return default if bound is None else last
        return emit.smaller(larger(from_front(bound, extent), first), last)

    start, stop = place(part.start, -first * last), place(part.stop, last + first * (last + 1))
    span, stride = (
        larger((stop - start) * (1 + 2 * first), 0),
        tidied(emit, emit.smaller(abs(step), LARGEST_SYMBOL - 1)),
    )
    count = (tidied(emit, span) + stride - 1) // stride
    return tidied(emit, larger(start, 0)), step, emit.named(count) if is_open(step) else count
