"""The gradients of pooling, and which tap a max pool chose."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from stages.ir.dtypes import Array, DType
from stages.ir.graph import Shape, TensorType
from stages.ir.operators.operator import Domain, Operand, Operator, Window, common_dtype, float_dtype, require
from stages.ir.operators.sliding import Sliding, Spreading
from stages.ir.scalar.expr import Expr, IndexValue, guarded, minimum, select
from stages.ir.scalar.index import Position, flatten


def _tap_type(x: TensorType, maxima: TensorType, **geometry: Any) -> TensorType:
    """The result is the number of the first tap that holds the window's maximum, or with none the number of taps."""
    common_dtype(x, maxima)
    sliding = Sliding.of(x.shape, **geometry)
    require(maxima.shape == sliding.join(sliding.batch, sliding.channels, sliding.outputs), "the shapes do not fit")
    return TensorType(maxima.shape, DType.INT32)


def _tap(x: Array, maxima: Array, **geometry: Any) -> Array:
    sliding = Sliding.of(x.shape, **geometry)
    views = zip(sliding.taps(x, 0), sliding.taps(np.ones(x.shape, bool), False), strict=True)
    holds = [within & ((view == sliding.last(maxima)) | (view != view)) for (_, view), (_, within) in views]
    return sliding.restore(np.argmax([*holds, np.ones_like(holds[0])], axis=0).astype(np.int32))


def _tap_window(x: TensorType, maxima: TensorType, **geometry: Any) -> Window:
    sliding, kernel = Sliding.of(x.shape, **geometry), geometry["kernel"]

    def step(first: Expr, position: Position, taps: Position, operands: Sequence[Operand]) -> Expr:
        seen = operands[0](sliding.seen(position, taps))
        number = IndexValue(flatten(taps, kernel)).cast(DType.INT32)
        return select(seen.equals(operands[1](position)) | seen.differs(seen), minimum(first, number), first)

    return Window(sliding.axes, math.prod(kernel), step)


def _spreading(dy: Shape, channels_last: bool, **geometry: Any) -> Spreading:
    require(len(dy) >= 3, "its input needs a batch axis, a channel axis and at least one spatial axis")
    return Spreading.of(dy, dy[-1 if channels_last else 1], channels_last=channels_last, **geometry)


def _spread_type(dy: TensorType, *chosen: TensorType, **geometry: Any) -> TensorType:
    """Each window hands its value to all its taps, or to the one that a second operand chooses."""
    require(all(each == TensorType(dy.shape, DType.INT32) for each in chosen), "the gradient has the wrong shape")
    return TensorType(_spreading(dy.shape, **geometry).shape, float_dtype(dy))


def _spread(dy: Array, *chosen: Array, **geometry: Any) -> Array:
    spreading = _spreading(dy.shape, **geometry)

    def share(tap: Shape) -> Array:
        number = np.ravel_multi_index(tap, geometry["kernel"])
        return spreading.forward.last(np.where(chosen[0] == number, dy, 0) if chosen else dy)

    return spreading.total(dy.dtype, share)


def _spread_window(dy: TensorType, *chosen: TensorType, **geometry: Any) -> Window:
    spreading = _spreading(dy.shape, **geometry)

    def step(total: Expr, position: Position, taps: Position, operands: Sequence[Operand]) -> Expr:
        batch, channel, spatial = spreading.forward.split(position)
        hits, windows, taps = spreading.source(spatial, taps)
        at = spreading.forward.join(batch, channel, windows)
        value = operands[0](at)
        if chosen:
            number = IndexValue(flatten(taps, geometry["kernel"])).cast(DType.INT32)
            value = select(operands[1](at).equals(number), value, 0)
        return guarded(hits, total + value, total)

    return Window(spreading.axes, 0, step)


OPERATORS = (
    Operator("max_pool_tap", _tap_type, _tap, window=_tap_window, domains={0: Domain.FEW, 1: Domain.FEW}),
    Operator("pool_spread", _spread_type, _spread, window=_spread_window, domains={1: Domain.FEW}),
)
