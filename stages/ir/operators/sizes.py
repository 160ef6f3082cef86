"""Open sizes as data. They have no operands, and exist only where a size is open: otherwise these are constants."""

from __future__ import annotations

import math

import numpy as np

from stages.ir.dtypes import Array, DType
from stages.ir.graph import Shape, TensorType
from stages.ir.operators.operator import Operator, require
from stages.ir.scalar.expr import Expr, IndexValue, below, select
from stages.ir.scalar.index import Index, Position, flatten


def _sizes_type(values: Shape, shape: Shape) -> TensorType:
    require(len(values) == math.prod(shape), f"{len(values)} values do not fill the shape {shape}")
    return TensorType(shape, DType.INT64)


def _sizes(values: Shape, shape: Shape) -> Array:
    return np.array(values, np.int64).reshape(shape)


def _sizes_element(position: Position, values: Shape, shape: Shape) -> Expr:
    result: Expr = IndexValue(Index.of(values[-1]))
    for number in reversed(range(len(values) - 1)):
        result = select(below(flatten(position, shape), number + 1), IndexValue(Index.of(values[number])), result)
    return result


def _range_type(start: int, step: int, count: int) -> TensorType:
    require(count >= 0, "the count cannot be negative")
    return TensorType((count,), DType.INT64)


OPERATORS = (
    Operator("sizes", _sizes_type, _sizes, element=_sizes_element),
    Operator(
        "range",
        _range_type,
        lambda start, step, count: start + step * np.arange(count, dtype=np.int64),
        element=lambda position, start, step, count: IndexValue(position[0] * step + start),
    ),
)
