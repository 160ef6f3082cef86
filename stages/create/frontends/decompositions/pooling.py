"""What front ends offer around pooling, as several nodes of a graph. Images are channels-first."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from stages.create.builder import GraphBuilder
from stages.create.limits import require_table
from stages.errors import PipelineError
from stages.ir.operators.pooling import counted_taps
from stages.ir.operators.sliding import Sliding


def max_pool_positions(emit: GraphBuilder, x: str, maxima: str, geometry: Mapping[str, Any], order: str = "C") -> str:
    """Where each maximum lies in the flattened `x`, whose spatial axes are laid out in NumPy's `order`."""
    sliding = Sliding.of(emit.type(x).shape, **geometry)
    extents = [slide.extent for slide in sliding.slides]
    pitches = [math.prod(extents[axis + 1 :] if order == "C" else extents[:axis]) for axis in range(len(extents))]
    require_table(emit.type(maxima).size + math.prod(each.kernel for each in sliding.slides), emit.origin or "max_pool")
    origins = np.arange(sliding.batch * sliding.channels).reshape(sliding.batch, sliding.channels) * math.prod(extents)
    offsets = np.zeros((), np.int64)
    for slide, count, pitch in zip(sliding.slides, sliding.outputs, pitches, strict=True):
        origins = np.add.outer(origins, (np.arange(count) * slide.stride - slide.before) * pitch)
        offsets = np.add.outer(offsets, np.arange(slide.kernel) * slide.dilation * pitch)
    chosen = emit("max_pool_tap", x, maxima, **geometry)
    return emit("add", emit("gather", emit.constant(np.append(offsets, 0)), chosen, axis=0), emit.constant(origins))


def _spread(emit: GraphBuilder, shape: Sequence[int], geometry: Mapping[str, Any], dy: str, *chosen: str) -> str:
    sliding = Sliding.of(tuple(shape), **geometry)
    expected = sliding.join(sliding.batch, sliding.channels, sliding.outputs)
    if emit.type(dy).shape != expected:
        raise PipelineError(f"the pool's output has the shape {expected}, and its gradient has {emit.type(dy).shape}.")
    kept = {name: geometry[name] for name in ("kernel", "strides", "dilations", "channels_last")}
    return emit("pool_spread", dy, *chosen, extents=tuple(shape[2:]), before=geometry["pads"][: len(shape) - 2], **kept)


def max_pool_gradient(emit: GraphBuilder, x: str, dy: str, geometry: Mapping[str, Any]) -> str:
    chosen = emit("max_pool_tap", x, emit("max_pool", x, **geometry), **geometry)
    return _spread(emit, emit.type(x).shape, geometry, dy, chosen)


def _counts(emit: GraphBuilder, shape: Sequence[int], geometry: Mapping[str, Any], count_pads: bool, like: str) -> str:
    counts = counted_taps(Sliding.of(tuple(shape), **geometry), count_pads)
    return emit.constant(counts.astype(emit.type(like).dtype.numpy))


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
    if len(sizes) != len(extents) or min((*sizes, *extents), default=0) < 1:
        raise PipelineError(f"an adaptive pool of {emit.type(x)} needs a size above 0 for each spatial axis.")
    if set(sizes) == {1}:
        return emit("reduce_mean" if average else "reduce_max", x, axes=tuple(range(2, 2 + len(sizes))))
    # Where the windows are alike, an ordinary pool does it.
    kernel = tuple(1 if extent % size else extent // size for extent, size in zip(extents, sizes, strict=True))
    if max(kernel) > 1:
        attrs: dict[str, Any] = {"count_pads": False} if average else {}
        attrs |= {"kernel": kernel, "strides": kernel, "dilations": (1,) * len(kernel), "pads": (0, 0) * len(kernel)}
        x = emit("average_pool" if average else "max_pool", x, channels_last=False, ceil_mode=False, **attrs)
    for axis, (extent, size) in enumerate(zip(extents, sizes, strict=True), 2):
        if extent % size:
            x = _uneven_windows(emit, x, axis, size, average)
    return x


def _uneven_windows(emit: GraphBuilder, x: str, axis: int, size: int, average: bool) -> str:
    type = emit.type(x)
    require_table(type.shape[axis] + 2 * size, emit.origin or "an adaptive pool")
    edges = np.arange(size + 1) * type.shape[axis]
    starts, stops = edges[:-1, None] // size, -(-edges[1:, None] // size)
    members = starts + np.arange((stops - starts).max())
    # A short window repeats its last element, which a maximum does not mind.
    windows = emit("gather", x, emit.constant(np.minimum(members, stops - 1)), axis=axis)
    if average:
        trailing = (..., *(None,) * (type.rank - axis - 1))
        counted = emit("select", emit.constant((members < stops)[trailing]), windows, emit.scalar(0, x))
        total = emit("reduce_sum", emit.widen(counted), axes=(axis + 1,))
        lengths = emit.cast(emit.constant((stops - starts)[trailing]), type.dtype.compute)
        result = emit.cast(emit("div", total, lengths), type.dtype)
    else:
        result = emit("reduce_max", windows, axes=(axis + 1,))
    return emit.reshape(result, (*type.shape[:axis], size, *type.shape[axis + 1 :]))
