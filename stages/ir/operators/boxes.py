"""Pooling over boxes. Each is cut into a grid of bins, and its size decides how many pixels a bin reads.

The operands are images with their channels last, the boxes as (left, top, right, bottom) in pixels, and the image of
each box. `dtype` is the boxes', in which the reference too finds its samples: one rounding can change their number.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from stages.ir.dtypes import Array, DType
from stages.ir.graph import Shape, TensorType
from stages.ir.operators.indexing import valid_indices
from stages.ir.operators.operator import Domain, Operator, float_dtype, require
from stages.ir.scalar.expr import TRUE, Const, Expr, Primitive, call, maximum, minimum, number, select
from stages.ir.sizes import require_each, require_same, smaller

_MARGIN = 2  # samples, for the rounding in finding which lie on the image
_MOST_SAMPLES = 1 << 16  # of a bin along one axis, if the model fixes their number


@dataclass(frozen=True)
class Sample:
    is_inside: Expr  # one that is not counts as 0
    pixels: Sequence[Expr]
    weights: Sequence[Expr]


@dataclass(frozen=True)
class Samples:
    """Of one bin along one axis."""

    total: Expr  # a float
    visited: Expr  # an int64. All others lie off the image, so no box is too large
    at: Callable[[Expr], Sample]  # each of those


@dataclass(frozen=True)
class Bins:
    """A bin is the greatest of its samples' weighted pixels, or their sum over the number of samples; 0 with none."""

    is_max: bool
    most: Callable[[int], int]  # (extent): samples that are visited
    samples: Callable[[Expr, Expr, Expr, int, int], Samples]  # (the box's low edge, its high one, bin, bins, extent)


def _type(x: TensorType, boxes: TensorType, images: TensorType, shape: Shape, dtype: str, **attrs: Any) -> TensorType:
    require(x.rank == 4, "the images need a batch, channels, rows and columns")
    require(boxes.dtype == dtype == float_dtype(x).compute, f"the boxes must be {x.dtype.compute}")
    require(images.rank == 1 and images.dtype.is_integer, "it needs an integer for each box, which says its image")
    require_same(boxes.shape, (images.size, 4), "each box needs 4 numbers and an image")
    require(len(shape) == 2 and min(shape) > 0, "it needs at least one row and one column of bins")
    require(attrs.get("ratio", 0) <= _MOST_SAMPLES, f"a bin can have at most {_MOST_SAMPLES} samples each way")
    require_each((extent >= smaller(images.size, 1) for extent in x.shape[:3]), "there is no pixel to pool")
    return TensorType((images.size, *shape, x.shape[3]), x.dtype)


def _clamped(x: Expr, most: Expr | float) -> Expr:
    """NaN is 0."""
    return select(x > 0, minimum(x, most), 0)


def _aligned_form(ratio: int, half_pixel: bool, is_max: bool, **_: Any) -> Bins:
    def most(extent: int) -> int:
        return ratio or 2 * (extent + 1) + 3 * _MARGIN  # two samples of a bin are over half a pixel apart

    def samples(low: Expr, high: Expr, bin: Expr, bins: int, extent: int) -> Samples:
        low, high = (low - 0.5, high - 0.5) if half_pixel else (low, high)
        size = (high - low if half_pixel else maximum(high - low, 1)) / bins
        start, total = low + bin * size, Const(ratio, low.dtype) if ratio else call(Primitive.CEIL, size)
        first, stop = number(0, low.dtype), total
        if not ratio:
            first, stop = (
                _clamped(call(Primitive.FLOOR, (number(edge, low.dtype) - start) / size * total) + margin, total)
                for edge, margin in ((-1, -_MARGIN), (extent, _MARGIN))
            )

        def at(sample: Expr) -> Sample:
            place = start + (first + sample + 0.5) * size / total
            nearest = _clamped(place, extent - 1)
            before, beyond = nearest.cast(DType.INT64), nearest - call(Primitive.FLOOR, nearest)
            pixels = minimum(before, extent - 1), minimum(before + 1, extent - 1)
            return Sample((place >= -1) & (place <= extent), pixels, (1 - beyond, beyond))

        return Samples(total, _clamped((stop - first).cast(DType.INT64), most(extent)), at)

    return Bins(is_max, most, samples)


def _pooled_form(**_: Any) -> Bins:
    def samples(low: Expr, high: Expr, bin: Expr, bins: int, extent: int) -> Samples:
        low, high = call(Primitive.FLOOR, low), call(Primitive.FLOOR, high)
        size = maximum(high - low + 1, 1) / bins
        first = _clamped(call(Primitive.FLOOR, bin * size) + low, extent)
        total = _clamped(call(Primitive.CEIL, (bin + 1) * size) + low, extent) - first

        def at(sample: Expr) -> Sample:
            return Sample(TRUE, [minimum((first + sample).cast(DType.INT64), extent - 1)], [Const(1, low.dtype)])

        return Samples(total, _clamped(total.cast(DType.INT64), extent), at)

    return Bins(True, lambda extent: extent, samples)


def _aligned_taps(
    low: Any, high: Any, bin: Any, bins: Any, extent: int, ratio: int, half_pixel: bool
) -> tuple[float, Array, Array]:
    """The number of samples, and for those on the image the two pixels around each, with their weights."""
    low, high = (low - 0.5, high - 0.5) if half_pixel else (low, high)
    size = (high - low if half_pixel else np.maximum(high - low, 1)) / bins
    start, total = low + bin * size, size.dtype.type(ratio) if ratio else np.ceil(size)
    first = 0 if ratio else np.clip(np.floor(np.nan_to_num((-1 - start) / size * total)) - _MARGIN, 0, 2.0**62)
    numbers = (first + np.arange(ratio or 2 * extent + 8 * _MARGIN)).astype(size.dtype)
    places = start + (numbers[numbers < total] + 0.5) * size / total
    places = np.clip(places[(places >= -1) & (places <= extent)], 0, extent - 1).astype(np.float64)
    before = places.astype(np.int64)
    pixels, beyond = np.stack([before, np.minimum(before + 1, extent - 1)], 1), places - before
    return float(total), pixels, np.stack([1 - beyond, beyond], 1)


def _pooled_taps(low: Any, high: Any, bin: Any, bins: Any, extent: int) -> tuple[float, Array, Array]:
    low, high = np.floor(low), np.floor(high)
    size = np.maximum(high - low + 1, 1) / bins
    ends = np.nan_to_num([np.floor(bin * size) + low, np.ceil((bin + 1) * size) + low])
    pixels = np.arange(*np.clip(ends, 0, extent).astype(np.int64))[:, None]
    return len(pixels), pixels, np.ones(pixels.shape)


def _evaluate(
    taps: Callable[..., Any],
    x: Array,
    boxes: Array,
    images: Array,
    shape: Shape,
    dtype: str,
    is_max: bool = True,
    **attrs: Any,
) -> Array:
    result = np.zeros((len(boxes), *shape, x.shape[3]), x.dtype)
    for own, box, image in zip(result, boxes.astype(dtype), valid_indices(images, len(x)), strict=True):
        rows, columns = (
            [
                taps(box[1 - axis], box[3 - axis], *np.array([bin, bins], dtype), x.shape[1 + axis], **attrs)
                for bin in range(bins)
            ]
            for axis, bins in enumerate(shape)
        )
        for row, column in np.ndindex(*shape):
            (high, ys, down), (wide, xs, across) = rows[row], columns[column]
            terms = x[image][np.ix_(ys.ravel(), xs.ravel())] * np.outer(down, across)[..., None]
            if terms.size and is_max:
                own[row, column] = terms.max((0, 1), initial=-np.inf if (len(ys), len(xs)) == (high, wide) else 0)
            elif terms.size:
                own[row, column] = terms.sum((0, 1)) / (high * wide)
    return result


_TAPS: Mapping[str, Callable[..., Any]] = {"roi_align": _aligned_taps, "roi_pool": _pooled_taps}
FORMS: Mapping[str, Callable[..., Bins]] = {"roi_align": _aligned_form, "roi_pool": _pooled_form}

OPERATORS = tuple(
    Operator(
        name,
        _type,
        functools.partial(_evaluate, taps),
        domains={1: Domain.BOXES, 2: Domain.INDEX},
        index_limit=lambda x, *types, **attrs: x.shape[0],
    )
    for name, taps in _TAPS.items()
)
