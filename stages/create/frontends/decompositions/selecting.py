"""Keeping as many elements as a mask says: they are counted, the count becomes a size, and their places are listed."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stages.create.builder import GraphBuilder
from stages.create.frontends.decompositions import compound
from stages.create.reading import USUAL, read_sizes, require_control
from stages.create.regions import Turn, loop
from stages.create.size_arithmetic import LARGEST_SHAPE
from stages.ir.dtypes import DType
from stages.ir.graph import Shape
from stages.ir.operators import OPERATORS
from stages.ir.scalar.index import LARGEST_SYMBOL
from stages.ir.sizes import is_open, surely, typical

_DEEPEST = 16  # nodes, through which two masks are compared
_LITTLE_ROOM = 1024  # for the boxes of a class. Filling more costs as much as counting the scores that pass


@dataclass(frozen=True)
class _Listed:
    mask: str
    places: str


def true_places(emit: GraphBuilder, mask: str, usual: int | None = None) -> str:
    """Of a vector of bool. Equal masks share them, so what they select has one size. `usual` is a guess at that."""
    if emit.is_constant(mask):
        return emit.constant(np.flatnonzero(emit.value(mask)).astype(np.int64))
    for each in emit.inner_sizes:
        if isinstance(each, _Listed) and each.places in emit.types and _are_equal(emit, each.mask, mask):
            return each.places
    total = compound.reduce(emit, "reduce_sum", emit.cast(mask, DType.INT64), None, keepdims=True)
    (count,) = read_sizes(emit, total, typical=max(usual or typical(emit.type(mask).size) // 2, 1))
    places = emit("true_places", mask, count=count)
    emit.inner_sizes[_Listed(mask, places)] = count
    return places


def coordinates(emit: GraphBuilder, places: str, shape: Shape) -> list[str]:
    """Of row-major places, for each axis."""
    result = []
    for axis, extent in enumerate(shape):
        stride = math.prod(shape[axis + 1 :])
        steps = places if stride == 1 else emit("div", places, emit.scalar(stride, places))
        result.append(steps if math.prod(shape[:axis]) == 1 else emit("rem", steps, emit.scalar(extent, places)))
    return result


def suppressed(emit: GraphBuilder, boxes: str, scores: str, most: str, thresholds: Sequence[str], centred: bool) -> str:
    """A row of batch, class and number for each box that is kept, of which `most` says how many a class may have."""
    require_control(emit, "keeps as many boxes as the data decides")
    emit("suppress", boxes, scores, *thresholds, count=0, centred=centred)  # for its shape rule
    chosen = emit("suppress", boxes, scores, *thresholds, count=_room(emit, scores, most, thresholds), centred=centred)
    flat = emit.reshape(chosen, (emit.type(chosen).size,))
    places = true_places(
        emit, emit("greater_equal", flat, emit.scalar(0, flat)), min(typical(emit.type(flat).size), USUAL)
    )
    columns = *coordinates(emit, places, emit.type(chosen).shape)[:2], emit("gather", flat, places, axis=0)
    return emit("concat", *(emit.reshape(each, (emit.type(places).size, 1)) for each in columns), axis=1)


def _room(emit: GraphBuilder, scores: str, most: str, thresholds: Sequence[str]) -> int:
    """For the boxes of one class. Models write a huge number for no limit, and then the scores give a better one."""
    length = emit.type(scores).shape[2]
    most = emit("maximum", most, emit.scalar(0, most))
    if emit.is_constant(most):
        limit = emit.smaller(min(int(emit.value(most)), LARGEST_SYMBOL), length)
        if len(thresholds) == 1 or surely(limit <= _LITTLE_ROOM):
            return limit
    if len(thresholds) > 1:
        passing = emit("reduce_sum", emit.cast(emit("greater", scores, thresholds[1]), DType.INT32), axes=(2,))
        fullest = emit.cast(compound.reduce(emit, "reduce_max", passing, None, keepdims=False), DType.INT64)
        most = emit("minimum", most, emit("maximum", fullest, emit.scalar(0, most)))
    (room,) = read_sizes(emit, emit("minimum", most, emit.scalar(length, most)), typical=min(typical(length), USUAL))
    return room


def unique(emit: GraphBuilder, x: str, axis: int, is_sorted: bool) -> tuple[str, str, str, str]:
    """The different slices along an axis, where each first is, which of them each slice is, and how often each comes.

    All NaNs are one value, and the greatest.
    """
    if not emit.is_constant(x):
        require_control(emit, "keeps as many elements as the data decides")
    length, others = emit.type(x).shape[axis], [each for each in range(emit.type(x).rank) if each != axis]
    width = math.prod(emit.type(x).shape[each] for each in others)
    rows, places = emit.reshape(emit.transpose(x, (axis, *others)), (length, width)), emit.positions(length)

    def apply(op: str, a: str, b: str | int) -> str:
        return emit(op, a, b if isinstance(b, str) else emit.scalar(b, a))

    def picked(table: str, at: str) -> str:
        return emit("gather", table, at, axis=0)

    def put(values: str, at: str) -> str:
        return emit("scatter_elements", values, at, values, axis=0, combine="assign")

    order = _row_order(emit, rows)
    ranked = picked(rows, order)
    before = picked(ranked, apply("maximum", apply("sub", places, 1), 0))
    are_numbers = apply("bitwise_or", apply("equal", ranked, ranked), apply("equal", before, before))
    differs = apply("bitwise_and", apply("not_equal", ranked, before), are_numbers)
    differs = emit.reshape(differs if width == 1 else emit("reduce_any", differs, axes=(1,)), (length,))
    is_first = apply("bitwise_or", differs, apply("equal", places, 0))
    starts = true_places(emit, is_first)
    (count,) = emit.type(starts).shape
    stops = emit("slice", emit("concat", starts, emit.sizes([length]), axis=0), starts=(1,), steps=(1,), shape=(count,))
    firsts, counts = picked(order, starts), apply("sub", stops, starts)
    groups = apply("sub", emit("cumsum", emit.cast(is_first, DType.INT64), axis=0, exclusive=False, reverse=False), 1)
    if not is_sorted:
        seen = _order(emit, firsts)
        firsts, counts = picked(firsts, seen), picked(counts, seen)
        groups = picked(put(emit.positions(count), seen), groups)
    return emit("gather", x, firsts, axis=axis), firsts, put(groups, order), counts


def _order(emit: GraphBuilder, keys: str) -> str:
    (length,) = emit.type(keys).shape
    return emit("argsort", keys, axis=0, count=length, descending=False)


def _row_order(emit: GraphBuilder, rows: str) -> str:
    """As in a dictionary: a stable sort by each column, from the last to the first."""
    length, width = emit.type(rows).shape
    if width == 1:
        return _order(emit, emit.reshape(rows, (length,)))
    if not emit.type(rows).size:
        return emit.positions(length)
    require_control(emit, "sorts slices")

    def is_left(columns: str) -> str:
        return emit("greater", columns, emit.scalar(0, columns))

    def turn(carried: Sequence[str]) -> Turn:
        order, left = carried[0], emit("sub", carried[1], emit.scalar(1, carried[1]))
        keys = emit("gather", emit("gather", rows, left, axis=1), order, axis=0)
        return Turn(is_left(left), (emit("gather", order, _order(emit, keys), axis=0), left))

    columns = emit.sizes([width], ())
    return loop(emit, is_left(columns), (emit.positions(length), columns), turn)[0]


def _are_equal(emit: GraphBuilder, first: str, second: str) -> bool:
    """Whether the same nodes make both of the same tensors."""

    @functools.cache
    def equal(a: str, b: str, depth: int) -> bool:
        if a == b or a not in emit.types or (type := emit.type(a)) != emit.type(b):
            return a == b
        if emit.is_constant(a) and emit.is_constant(b) and not is_open(type.shape) and type.size <= LARGEST_SHAPE:
            return emit.value(a).tobytes() == emit.value(b).tobytes()
        if not (depth and emit.assumptions and a in emit.producers and b in emit.producers):
            return False
        x, y = (emit.producers[each].given(emit.assumptions.value) for each in (a, b))
        if (x.op, len(x.inputs), x.attrs) != (y.op, len(y.inputs), y.attrs) or OPERATORS[x.op].is_control:
            return False
        return all(equal(*pair, depth - 1) for pair in zip(x.inputs, y.inputs, strict=True))

    return equal(first, second, _DEEPEST)
