"""Max and average pooling."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from stages.ir.dtypes import Array, DType
from stages.ir.graph import TensorType
from stages.ir.operators.operator import Operand, Operator, Slide, Window, float_dtype
from stages.ir.operators.sliding import Sliding
from stages.ir.scalar.expr import Const, Expr, IndexValue, maximum
from stages.ir.scalar.index import Index, Position, greatest, least


def _pool_type(x: TensorType, **geometry: Any) -> TensorType:
    sliding = Sliding.of(x.shape, **geometry)
    return TensorType(sliding.join(sliding.batch, sliding.channels, sliding.outputs), x.dtype)


def _max_pool(x: Array, **geometry: Any) -> Array:
    sliding = Sliding.of(x.shape, **geometry)
    views = (view for _, view in sliding.taps(x, DType.of(x.dtype).limits[0]))
    return sliding.restore(functools.reduce(np.maximum, views))


def _max_pool_window(x: TensorType, **geometry: Any) -> Window:
    sliding = Sliding.of(x.shape, **geometry)

    def step(total: Expr, position: Position, taps: Position, operands: Sequence[Operand]) -> Expr:
        return maximum(operands[0](sliding.seen(position, taps)), total)

    return Window(sliding.axes, x.dtype.limits[0], step)


def _average_pool_type(x: TensorType, count_pads: bool, **geometry: Any) -> TensorType:
    float_dtype(x)
    return _pool_type(x, **geometry)


def counted_range(slide: Slide, count_pads: bool) -> tuple[int, int]:
    return (-slide.before, slide.extent + slide.after) if count_pads else (0, slide.extent)


def counted_taps(sliding: Sliding, count_pads: bool) -> Array:
    """What each window's sum is divided by."""
    counts = np.ones((), np.int64)
    for slide, outputs in zip(sliding.slides, sliding.outputs, strict=True):
        first, stop = counted_range(slide, count_pads)
        seen = np.add.outer(np.arange(outputs) * slide.stride, np.arange(slide.kernel) * slide.dilation) - slide.before
        counts = np.multiply.outer(counts, ((seen >= first) & (seen < stop)).sum(1))
    return np.asarray(np.maximum(counts, 1))


def _average_pool(x: Array, count_pads: bool, **geometry: Any) -> Array:
    sliding = Sliding.of(x.shape, **geometry)
    total = functools.reduce(np.add, (view for _, view in sliding.taps(x, 0)))
    return sliding.restore(total / counted_taps(sliding, count_pads).astype(x.dtype)[..., None])


def _counted_along(slide: Slide, output: Index, count_pads: bool) -> Index:
    first, stop = counted_range(slide, count_pads)
    origin = slide.source(output, 0)
    lowest = greatest(0, (first - origin + slide.dilation - 1) // slide.dilation)
    highest = least(slide.kernel, (stop - origin + slide.dilation - 1) // slide.dilation)
    return greatest(highest - lowest, 1)


def _average_pool_window(x: TensorType, count_pads: bool, **geometry: Any) -> Window:
    sliding = Sliding.of(x.shape, **geometry)

    def step(total: Expr, position: Position, taps: Position, operands: Sequence[Operand]) -> Expr:
        return total + operands[0](sliding.seen(position, taps))

    def finish(total: Expr, position: Position) -> Expr:
        count: Expr = Const(1, DType.INT64)
        for axis, slide in sliding.axes.items():
            count *= IndexValue(_counted_along(slide, position[axis], count_pads))
        return total * (1 / count.cast(total.dtype))

    return Window(sliding.axes, 0, step, finish)


OPERATORS = (
    Operator("max_pool", _pool_type, _max_pool, window=_max_pool_window),
    Operator("average_pool", _average_pool_type, _average_pool, window=_average_pool_window),
)
