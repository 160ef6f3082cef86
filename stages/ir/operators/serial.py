"""Operators that carry a value from step to step: scans, sorting, scatters and triangular systems."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from stages.ir.dtypes import Array, DType
from stages.ir.graph import TensorType
from stages.ir.operators.indexing import checked_index, valid_indices
from stages.ir.operators.operator import (
    Domain,
    Fold,
    Operand,
    Operator,
    Scan,
    Scatter,
    Sort,
    Substitution,
    broadcast_position,
    broadcast_shape,
    common_dtype,
    float_dtype,
    require,
)
from stages.ir.operators.reduction import PRODUCT, SUM, number_dtype
from stages.ir.scalar import maths
from stages.ir.scalar.expr import Const, Expr, maximum, minimum, select
from stages.ir.scalar.index import Index, Position
from stages.ir.sizes import is_open, require_each, require_same, same, smaller


def _moved_axis(order: Sequence[int], axis: int, **attrs: Any) -> dict[str, Any]:
    return {"axis": order.index(axis), **attrs}


def _scan(name: str, meaning: np.ufunc, fold: Fold, result: Callable[..., DType], **rest: Any) -> Operator:
    def evaluate(x: Array, axis: int, exclusive: bool, reverse: bool) -> Array:
        step = -1 if reverse else 1
        totals = meaning.accumulate(np.moveaxis(x, axis, 0)[::step], dtype=x.dtype)
        if exclusive:
            totals = np.concatenate([np.full_like(totals[:1], meaning.identity), totals[:-1]])
        return np.moveaxis(totals[::step], 0, axis)

    def form(x: TensorType, axis: int, exclusive: bool, reverse: bool) -> Scan:
        return Scan(axis, x.shape[axis], fold, exclusive, reverse, in_order=fold is PRODUCT and x.dtype.is_float)

    return Operator(
        name, lambda x, **attrs: TensorType(x.shape, result(x)), evaluate, serial=form, permuted=_moved_axis, **rest
    )


def _log_add_exp(a: Expr, b: Expr) -> Expr:
    gap = select(a.equals(b), 0, -abs(a - b))  # equal infinities have no difference
    return maximum(a, b) + maths.log1p(maths.exp(gap))


def _argsort_type(x: TensorType, axis: int, count: int, descending: bool) -> TensorType:
    picked = (
        "more elements than there are" if is_open((count, x.shape[axis])) else f"{count} of {x.shape[axis]} elements"
    )
    require_each((count >= 0, count <= x.shape[axis]), f"it cannot pick {picked}")
    return TensorType((*x.shape[:axis], count, *x.shape[axis + 1 :]), DType.INT64)


def _argsort(x: Array, axis: int, count: int, descending: bool) -> Array:
    # Reversing before and after a stable sort turns the order round, and leaves equal elements as they were.
    order = np.argsort(np.flip(x, axis) if descending else x, axis, kind="stable").astype(np.int64)
    return (x.shape[axis] - 1 - np.flip(order, axis) if descending else order).take(np.arange(count), axis)


def sort_key(x: Expr) -> Expr:
    """A signed integer in the same order as `x`. Both zeros are one key, and every NaN is the greatest."""
    dtype = DType.INT64 if x.dtype.itemsize == 8 else DType.INT32
    lo, hi = dtype.limits
    if not x.dtype.is_float:
        return x.cast(dtype) ^ lo if x.dtype in (DType.UINT32, DType.UINT64) else x.cast(dtype)
    bits = x.bitcast(dtype)
    size = bits & hi
    return select(size > Const(math.inf, x.dtype).bitcast(dtype), hi, select(bits < 0, -size, size))


def _argsort_form(x: TensorType, axis: int, count: int, descending: bool) -> Sort:
    return Sort(axis, x.shape[axis], count, (lambda element: ~sort_key(element)) if descending else sort_key)


# For each way to combine an update: its meaning, and its expressions for numbers and for bool.
_COMBINATIONS: Mapping[str, tuple[np.ufunc | None, Callable[..., Expr], Callable[..., Expr]]] = {
    "assign": (None, lambda old, update: update, lambda old, update: update),
    "add": (np.add, operator.add, operator.or_),
    "mul": (np.multiply, operator.mul, operator.and_),
    "max": (np.maximum, maximum, operator.or_),
    "min": (np.minimum, minimum, operator.and_),
}


def _scatter_type(x: TensorType, indices: TensorType, updates: TensorType, combine: str, *extents: int) -> TensorType:
    require(
        str(combine) in _COMBINATIONS, f"updates are combined by one of {', '.join(_COMBINATIONS)}, not by {combine}"
    )
    require(indices.dtype.is_integer, "the indices must be integers")
    require_each((extent >= smaller(indices.size, 1) for extent in extents), "there is nothing to scatter into")
    return TensorType(x.shape, common_dtype(x, updates))


def _scattered(x: Array, places: Sequence[Array], updates: Array, combine: str) -> Array:
    """`places` holds the coordinates of each update, one array for each axis of `x`."""
    offsets: Array = np.zeros(updates.shape, np.int64)
    for place, extent in zip(places, x.shape, strict=True):
        offsets = offsets * extent + place % max(extent, 1)
    result, offsets, updates = x.flatten(), offsets.ravel(), updates.ravel()
    if meaning := _COMBINATIONS[combine][0]:
        meaning.at(result, offsets, updates)
    else:
        distinct, from_the_end = np.unique(offsets[::-1], return_index=True)
        result[distinct] = updates[::-1][from_the_end]
    return result.reshape(x.shape)


def _combination(combine: str, x: TensorType) -> Callable[[Expr, Expr], Expr]:
    _, of_numbers, of_bools = _COMBINATIONS[combine]
    return of_bools if x.dtype is DType.BOOL else of_numbers


def _elements_type(x: TensorType, indices: TensorType, updates: TensorType, axis: int, combine: str) -> TensorType:
    require_same(indices.shape, updates.shape, "the indices and the updates must have one shape")
    require(indices.rank == x.rank, "the indices must have the rank of the data")
    fits = (each == axis or indices.shape[each] <= x.shape[each] for each in range(x.rank))
    require_each(fits, f"the indices may be longer than the data only along axis {axis}")
    return _scatter_type(x, indices, updates, combine, x.shape[axis])


def _elements(x: Array, indices: Array, updates: Array, axis: int, combine: str) -> Array:
    grid = np.indices(indices.shape, sparse=True)
    return _scattered(x, (*grid[:axis], valid_indices(indices, x.shape[axis]), *grid[axis + 1 :]), updates, combine)


def _elements_form(x: TensorType, indices: TensorType, updates: TensorType, axis: int, combine: str) -> Scatter:
    return Scatter(
        free={each: each for each in range(x.rank) if each != axis},
        chosen=lambda position, operands: {axis: checked_index(operands[1], position, x.shape[axis])},
        combine=_combination(combine, x),
        length=updates.shape[axis],
    )


def _nd_type(x: TensorType, indices: TensorType, updates: TensorType, axis: int, combine: str) -> TensorType:
    """The last axis of the indices holds coordinates, for the axes of `x` from `axis` on."""
    fits = indices.rank and axis + operator.index(indices.shape[-1]) <= x.rank
    require(fits, f"the indices' last axis must hold at most {x.rank - axis} coordinates")
    stop = axis + indices.shape[-1]
    shape = (*x.shape[:axis], *indices.shape[:-1], *x.shape[stop:])
    wanted = "the shape that the indices pick out" if is_open(shape) else f"the shape {shape}"
    require_same(updates.shape, shape, f"the updates must have {wanted}")
    return _scatter_type(x, indices, updates, combine, *x.shape[axis:stop])


def _nd(x: Array, indices: Array, updates: Array, axis: int, combine: str) -> Array:
    grid, after = np.indices(updates.shape, sparse=True), axis + indices.ndim - 1
    chosen = (
        valid_indices(indices[..., each], x.shape[axis + each])[grid[axis:after]] for each in range(indices.shape[-1])
    )
    return _scattered(x, (*grid[:axis], *chosen, *grid[after:]), updates, combine)


def _nd_form(x: TensorType, indices: TensorType, updates: TensorType, axis: int, combine: str) -> Scatter:
    stop, after = axis + indices.shape[-1], axis + indices.rank - 1

    def chosen(position: Position, operands: Sequence[Operand]) -> dict[int, Index]:
        return {
            each: checked_index(operands[1], (*position[axis:after], Index.of(each - axis)), x.shape[each])
            for each in range(axis, stop)
        }

    free = {each: each for each in range(axis)} | dict(enumerate(range(stop, x.rank), after))
    return Scatter(free, chosen, _combination(combine, x), math.prod(indices.shape[:-1]))


def _require_square(a: TensorType) -> None:
    require(a.rank >= 2 and same(a.shape[-1], a.shape[-2]), "it needs square matrices in the last two axes")


def _cholesky_type(a: TensorType, upper: bool) -> TensorType:
    _require_square(a)
    return TensorType(a.shape, float_dtype(a))


def _cholesky(a: Array, upper: bool) -> Array:
    # NumPy's own raises for a whole batch where this leaves NaN in one matrix.
    a, factor = a if upper else a.mT, np.zeros(a.shape, a.dtype)
    for i in range(a.shape[-1]):
        row = a[..., i, i:] - (factor[..., None, :i, i] @ factor[..., :i, i:])[..., 0, :]
        factor[..., i, i:] = row / np.sqrt(row[..., :1])
    return factor if upper else factor.mT


def _cholesky_form(a: TensorType, upper: bool) -> Substitution:
    def place(batch: Position, i: Index, j: Index) -> Position:
        return (*batch, i, j) if upper else (*batch, j, i)

    size = a.shape[-1]
    return Substitution(a.shape[:-2], size, size, lambda operands, *at: operands[0](place(*at)), None, place)


def _solve_type(a: TensorType, b: TensorType, upper: bool, unit_diagonal: bool) -> TensorType:
    _require_square(a)
    fits = b.rank >= 2 and same(b.shape[-2], a.shape[-1])
    require(fits, "the right-hand sides must have as many rows as the matrices")
    return TensorType((*broadcast_shape(a.shape[:-2], b.shape[:-2]), *b.shape[-2:]), float_dtype(a, b))


def _solve(a: Array, b: Array, upper: bool, unit_diagonal: bool) -> Array:
    size = a.shape[-1]
    x = np.zeros(np.broadcast_shapes(a.shape[:-2], b.shape[:-2]) + b.shape[-2:], b.dtype)
    for i in reversed(range(size)) if upper else range(size):
        solved = slice(i + 1, size) if upper else slice(i)
        row = b[..., i, :] - (a[..., i, None, solved] @ x[..., solved, :])[..., 0, :]
        x[..., i, :] = row if unit_diagonal else row / a[..., i, i, None]
    return x


def _solve_form(a: TensorType, b: TensorType, upper: bool, unit_diagonal: bool) -> Substitution:
    def row(step: Index) -> Index:
        return a.shape[-1] - 1 - step if upper else step

    return Substitution(
        broadcast_shape(a.shape[:-2], b.shape[:-2]),
        length=b.shape[-2],
        columns=b.shape[-1],
        rhs=lambda operands, batch, i, j: operands[1](broadcast_position((*batch, row(i), j), b.shape)),
        factor=lambda operands, batch, i, k: operands[0](broadcast_position((*batch, row(i), row(k)), a.shape)),
        out=lambda batch, i, j: (*batch, row(i), j),
        unit_diagonal=unit_diagonal,
    )


OPERATORS = (
    _scan("cumsum", np.add, SUM, number_dtype),
    _scan("cumprod", np.multiply, PRODUCT, number_dtype, domains={0: Domain.FACTOR}),
    _scan("cumulative_log_sum_exp", np.logaddexp, Fold(lambda dtype: -math.inf, _log_add_exp), float_dtype),
    Operator("argsort", _argsort_type, _argsort, serial=_argsort_form),
    Operator("scatter_elements", _elements_type, _elements, serial=_elements_form, domains={1: Domain.INDEX}),
    Operator(
        "scatter_nd",
        _nd_type,
        _nd,
        serial=_nd_form,
        domains={1: Domain.INDEX},
        index_limit=lambda x, indices, updates, axis, combine: min(x.shape[axis:][: indices.shape[-1]], default=1),
    ),
    Operator("cholesky", _cholesky_type, _cholesky, serial=_cholesky_form, domains={0: Domain.DEFINITE}),
    Operator("triangular_solve", _solve_type, _solve, serial=_solve_form, domains={0: Domain.DEFINITE}),
)
