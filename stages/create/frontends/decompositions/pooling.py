"""What front ends offer around pooling, as several nodes of a graph. Images are channels-first."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from stages.create.builder import GraphBuilder
from stages.create.limits import require_table
from stages.errors import PipelineError
from stages.ir.dtypes import DType
from stages.ir.operators.pooling import counted_range
from stages.ir.operators.sliding import Sliding
from stages.ir.scalar.index import ceil_div
from stages.ir.sizes import is_open, surely


def max_pool_positions(emit: GraphBuilder, x: str, maxima: str, geometry: Mapping[str, Any], order: str = "C") -> str:
    """Where each maximum lies in the flattened `x`, whose spatial axes are laid out in NumPy's `order`."""
    sliding = Sliding.of(emit.type(x).shape, **geometry)
    extents = [slide.extent for slide in sliding.slides]
    pitches = [math.prod(extents[axis + 1 :] if order == "C" else extents[:axis]) for axis in range(len(extents))]
    taps, rank = [slide.kernel for slide in sliding.slides], 2 + len(extents)
    require_table(math.prod(taps) * len(taps), emit.origin or "max_pool")
    planes = emit.reshape(emit.positions(sliding.batch * sliding.channels), emit.type(x).shape[:2] + (1,) * len(taps))
    origins = _affine(emit, planes, math.prod(extents), 0)
    offsets = emit.sizes([0], ())
    for axis, (slide, count, pitch) in enumerate(zip(sliding.slides, sliding.outputs, pitches, strict=True)):
        along = _affine(emit, emit.positions(count, 2 + axis, rank), slide.stride * pitch, -slide.before * pitch)
        origins = emit("add", origins, along)
        steps = emit.constant(np.append(np.indices(taps, np.int64)[axis], 0))
        offsets = emit("add", offsets, _affine(emit, steps, slide.dilation * pitch, 0))
    return emit("add", emit("gather", offsets, emit("max_pool_tap", x, maxima, **geometry), axis=0), origins)


def _affine(emit: GraphBuilder, x: str, factor: int, offset: int) -> str:
    return emit("add", emit("mul", x, emit.scalar(factor, x)), emit.scalar(offset, x))


def _between(emit: GraphBuilder, x: str, first: str, stop: str) -> str:
    return emit("bitwise_and", emit("greater_equal", x, first), emit("less", x, stop))


def _spread(emit: GraphBuilder, shape: Sequence[int], geometry: Mapping[str, Any], dy: str, *chosen: str) -> str:
    sliding = Sliding.of(tuple(shape), **geometry)
    expected = sliding.join(sliding.batch, sliding.channels, sliding.outputs)
    if not emit.agree(emit.type(dy).shape, expected):
        raise PipelineError(f"the pool's output has the shape {expected}, and its gradient has {emit.type(dy).shape}.")
    kept = {name: geometry[name] for name in ("kernel", "strides", "dilations", "channels_last")}
    return emit("pool_spread", dy, *chosen, extents=tuple(shape[2:]), before=geometry["pads"][: len(shape) - 2], **kept)


def max_pool_gradient(emit: GraphBuilder, x: str, dy: str, geometry: Mapping[str, Any]) -> str:
    chosen = emit("max_pool_tap", x, emit("max_pool", x, **geometry), **geometry)
    return _spread(emit, emit.type(x).shape, geometry, dy, chosen)


def tap_counts(emit: GraphBuilder, sliding: Sliding, count_pads: bool, dtype: DType) -> str:
    """What each window's sum is divided by, in an average."""
    rank, counts = len(sliding.slides), emit.sizes([1], ())
    for axis, (slide, outputs) in enumerate(zip(sliding.slides, sliding.outputs, strict=True)):
        origins = _affine(emit, emit.positions(outputs, 0, 2), slide.stride, -slide.before)
        seen = emit("add", origins, _affine(emit, emit.positions(slide.kernel), slide.dilation, 0))
        ends = (emit.scalar(each, seen) for each in counted_range(slide, count_pads))
        along = emit("reduce_sum", emit.cast(_between(emit, seen, *ends), DType.INT64), axes=(1,))
        counts = emit("mul", counts, emit.reshape(along, (outputs, *[1] * (rank - 1 - axis))))
    return emit.cast(emit("maximum", counts, emit.scalar(1, counts)), dtype)


def _counts(emit: GraphBuilder, shape: Sequence[int], geometry: Mapping[str, Any], count_pads: bool, like: str) -> str:
    return tap_counts(emit, Sliding.of(tuple(shape), **geometry), count_pads, emit.type(like).dtype)


def average_pool_gradient(
    emit: GraphBuilder, shape: Sequence[int], dy: str, geometry: Mapping[str, Any], count_pads: bool
) -> str:
    _spread(emit, shape, geometry, dy)  # checks the shape, which the division would broadcast
    wide = emit.widen(dy)
    shares = emit("div", wide, _counts(emit, shape, geometry, count_pads, wide))
    return emit.cast(_spread(emit, shape, geometry, shares), emit.type(dy).dtype)


def lp_pool(emit: GraphBuilder, x: str, p: float, geometry: Mapping[str, Any]) -> str:
    wide = emit.widen(x)
    mean = emit("average_pool", emit("pow", emit("abs", wide), emit.scalar(p, wide)), count_pads=False, **geometry)
    total = emit("mul", mean, _counts(emit, emit.type(x).shape, geometry, False, wide))
    return emit.cast(emit("pow", total, emit.scalar(1 / p, wide)), emit.type(x).dtype)


def adaptive_pool(emit: GraphBuilder, x: str, sizes: Sequence[int], average: bool) -> str:
    """Output `i` of `n` along an axis of extent `e` covers `floor(i * e / n)` to `ceil((i + 1) * e / n)`."""
    extents = emit.type(x).shape[2:]
    if not sizes or len(sizes) != len(extents) or any(surely(each < 1) for each in (*sizes, *extents)):
        raise PipelineError(f"an adaptive pool of {emit.type(x)} needs a size above 0 for each spatial axis.")
    for each in (*sizes, *extents):
        emit.require(each > 0, "needs sizes above 0")
    if set(sizes) == {1}:
        return emit("reduce_mean" if average else "reduce_max", x, axes=tuple(range(2, 2 + len(sizes))))
    # Where the windows are alike, an ordinary pool does it.
    are_uneven = [
        extent != size and (is_open((extent, size)) or extent % size > 0)
        for extent, size in zip(extents, sizes, strict=True)
    ]
    kernel = tuple(
        1 if uneven else extent // size for extent, size, uneven in zip(extents, sizes, are_uneven, strict=True)
    )
    if max(kernel) > 1:
        attrs: dict[str, Any] = {"count_pads": False} if average else {}
        attrs |= {"kernel": kernel, "strides": kernel, "dilations": (1,) * len(kernel), "pads": (0, 0) * len(kernel)}
        x = emit("average_pool" if average else "max_pool", x, channels_last=False, ceil_mode=False, **attrs)
    for axis, (size, uneven) in enumerate(zip(sizes, are_uneven, strict=True), 2):
        if uneven:
            x = _uneven_windows(emit, x, axis, size, average)
    return x


def _uneven_windows(emit: GraphBuilder, x: str, axis: int, size: int, average: bool) -> str:
    """Each window gathers as many elements as the longest can have, and leaves out those past its end."""
    type = emit.type(x)
    extent, outputs = type.shape[axis], emit.positions(size, 0, 2)
    starts, stops = (
        emit("div", _affine(emit, outputs, extent, offset), emit.scalar(size, outputs))
        for offset in (0, extent + size - 1)
    )
    longest = (extent + size - 1) // size + 1
    if not is_open((extent, size)):
        longest = ceil_div(extent + size - math.gcd(extent, size), size)
    members = emit("add", starts, emit.positions(longest))
    windows = emit("gather", x, emit("minimum", members, _affine(emit, stops, 1, -1)), axis=axis)
    if average:
        trailing = (1,) * (type.rank - axis - 1)
        counts = emit.reshape(emit("less", members, stops), (size, longest, *trailing))
        total = emit("reduce_sum", emit.widen(emit("select", counts, windows, emit.scalar(0, x))), axes=(axis + 1,))
        lengths = emit.reshape(emit.cast(emit("sub", stops, starts), type.dtype.compute), (size, 1, *trailing))
        result = emit.cast(emit("div", total, lengths), type.dtype)
    else:
        result = emit("reduce_max", windows, axes=(axis + 1,))
    return emit.reshape(result, (*type.shape[:axis], size, *type.shape[axis + 1 :]))
