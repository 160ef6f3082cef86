"""Keeping as many elements as a mask says: they are counted, the count becomes a size, and their places are listed."""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass

import numpy as np

from stages.create.builder import GraphBuilder
from stages.create.frontends.decompositions import compound
from stages.create.reading import read_sizes
from stages.create.size_arithmetic import LARGEST_SHAPE
from stages.ir.dtypes import DType
from stages.ir.graph import Shape
from stages.ir.operators import OPERATORS
from stages.ir.sizes import is_open, typical

_DEEPEST = 16  # nodes, through which two masks are compared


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
