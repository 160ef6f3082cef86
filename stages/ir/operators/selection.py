"""Operators that keep some elements. Their results have room for a given number, so that data decides no shape."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from stages.ir.dtypes import Array, DType
from stages.ir.graph import TensorType
from stages.ir.operators.operator import Compaction, Domain, Operand, Operator, Suppression, require
from stages.ir.operators.serial import sort_key
from stages.ir.scalar.expr import TRUE, Expr, maximum, minimum, select
from stages.ir.scalar.index import Index
from stages.ir.sizes import require_same


def _places_type(mask: TensorType, count: int) -> TensorType:
    require(mask.rank == 1 and mask.dtype is DType.BOOL, "it needs a vector of bool")
    return TensorType((count,), DType.INT64)


def _places(mask: Array, count: int) -> Array:
    found = np.flatnonzero(mask)[:count].astype(np.int64)
    return np.pad(found, (0, count - len(found)))


def _suppressed_type(
    boxes: TensorType, scores: TensorType, *limits: TensorType, count: int, centred: bool
) -> TensorType:
    """The limits are the greatest intersection over union that is let pass, and perhaps a score that must be beaten."""
    require({each.dtype for each in (boxes, scores, *limits)} == {DType.FLOAT32}, "its operands must be float32")
    require(len(limits) in (1, 2) and not any(each.rank for each in limits), "it needs one or two scalar thresholds")
    require(scores.rank == 3, "the scores need an axis each for the batch, the classes and the boxes")
    require_same(boxes.shape, (scores.shape[0], scores.shape[2], 4), "each box that has a score needs 4 numbers")
    require(count <= scores.shape[2], "it cannot keep more boxes than there are")
    return TensorType((*scores.shape[:2], count), DType.INT64)


def _measured(
    numbers: Sequence[Any], centred: bool, lesser: Callable[..., Any], greater: Callable[..., Any]
) -> list[Any]:
    """The low corner, the high one and the area, of arrays or expressions."""
    a, b, c, d = numbers
    if centred:
        corners = [a - c * 0.5, b - d * 0.5, a + c * 0.5, b + d * 0.5]
    else:
        corners = [lesser(a, c), lesser(b, d), greater(a, c), greater(b, d)]
    return [*corners, (corners[2] - corners[0]) * (corners[3] - corners[1])]


def _overlap(a: Any, b: Any, most: Any, lesser: Callable[..., Any], greater: Callable[..., Any]) -> Any:
    """A NaN in a corner is one in the area too, so `lesser` and `greater` may drop it."""
    width, height = (lesser(a[axis + 2], b[axis + 2]) - greater(a[axis], b[axis]) for axis in (0, 1))
    common = width * height
    return (width > 0) & (height > 0) & (common / (a[4] + b[4] - common) > most)


def _suppressed(boxes: Array, scores: Array, most: Array, *least: Array, count: int, centred: bool) -> Array:
    """In float32 whatever it is given, since one rounding can decide about a box and so about all that follow."""
    measures = np.stack(
        _measured(list(np.moveaxis(boxes, 2, 0).astype(np.float32)), centred, np.minimum, np.maximum), 1
    )
    result = np.full((*scores.shape[:2], count), -1, np.int64)
    for at in np.ndindex(*scores.shape[:2]):
        left = len(scores[at]) - 1 - np.argsort(scores[at][::-1], kind="stable")[::-1]
        left, own = left[scores[at][left] > least[0]] if least else left, measures[at[0]]
        for rank in range(count):
            if not left.size:
                break
            result[at][rank], others = left[0], left[1:]
            left = others[~_overlap(own[:, left[0]], own[:, others], np.float32(most), np.minimum, np.maximum)]
    return result


def _suppression(boxes: TensorType, scores: TensorType, *limits: TensorType, count: int, centred: bool) -> Suppression:
    def passes(operands: Sequence[Operand], score: Expr) -> Expr:
        return score > operands[3](()) if len(limits) > 1 else TRUE

    def key(score: Expr) -> Expr:
        return sort_key(score + 0)  # which takes a denormal for zero, as a comparison does

    def box(operands: Sequence[Operand], batch: Index, number: Index) -> list[Expr]:
        return _measured([operands[0]((batch, number, Index.of(each))) for each in range(4)], centred, minimum, maximum)

    def overlap(operands: Sequence[Operand], a: Sequence[Expr], b: Sequence[Expr]) -> Any:
        return _overlap(a, b, operands[2](()), lambda x, y: select(x < y, x, y), lambda x, y: select(x > y, x, y))

    return Suppression(scores.shape[2], count, passes, key, box, overlap)


OPERATORS = (
    Operator("true_places", _places_type, _places, serial=lambda mask, count: Compaction(mask.size, count)),
    Operator("suppress", _suppressed_type, _suppressed, serial=_suppression, domains={2: Domain.UNIT}, abrupt=True),
)
