"""Operators whose positions come from data. An index out of range fails the run, and nothing is read for it."""

from __future__ import annotations

import numpy as np

from stages.ir.dtypes import Array, DType
from stages.ir.graph import TensorType
from stages.ir.operators.operator import Domain, Operand, Operator, common_dtype, require
from stages.ir.scalar.expr import Computed, Const, Expr, IndexValue, guarded, inside, select
from stages.ir.scalar.index import Index, Position
from stages.ir.sizes import is_open, require_each, require_same, smaller


def checked_index(indices: Operand, position: Position, extent: int) -> Index:
    """Negative indices count from the end."""
    index = indices(position)
    if isinstance(index, Const) and not is_open(extent) and -extent <= index.value < extent:
        return Index.of(int(index.value) % extent)
    index = index.cast(DType.INT64)
    if indices.type.dtype.is_signed:
        index = select(index < 0, index + extent, index)
    return indices.checked(index, extent)


def valid_indices(indices: Array, extent: int) -> Array:
    within = not indices.size or -extent <= int(indices.min()) <= int(indices.max()) < extent
    require(within, f"an index is out of range for size {extent}")
    return indices.astype(np.int64)


def _require_indices(indices: TensorType, *extents: int) -> None:
    require(indices.dtype.is_integer, "the indices must be integers")
    # With open sizes, there may be no index wherever there is nothing to gather from.
    for extent in extents if indices.size else ():
        require(extent >= smaller(indices.size, 1), "there is nothing to gather from")


def _gather_type(x: TensorType, indices: TensorType, axis: int) -> TensorType:
    _require_indices(indices, x.shape[axis])
    return TensorType((*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :]), x.dtype)


def _gather(x: Array, indices: Array, axis: int) -> Array:
    return np.take(x, valid_indices(indices, x.shape[axis]), axis)


def _gather_element(position: Position, x: Operand, indices: Operand, axis: int) -> Expr:
    stop = axis + indices.type.rank
    return x((*position[:axis], checked_index(indices, position[axis:stop], x.type.shape[axis]), *position[stop:]))


def _elements_type(x: TensorType, indices: TensorType, axis: int) -> TensorType:
    _require_indices(indices, x.shape[axis])
    require(indices.rank == x.rank, "the indices must have the rank of the data")
    fits = (each == axis or indices.shape[each] <= x.shape[each] for each in range(x.rank))
    require_each(fits, f"the indices may be longer than the data only along axis {axis}")
    return TensorType(indices.shape, x.dtype)


def _elements(x: Array, indices: Array, axis: int) -> Array:
    grid = np.indices(indices.shape, sparse=True)
    return x[(*grid[:axis], valid_indices(indices, x.shape[axis]), *grid[axis + 1 :])]


def _elements_element(position: Position, x: Operand, indices: Operand, axis: int) -> Expr:
    return x((*position[:axis], checked_index(indices, position, x.type.shape[axis]), *position[axis + 1 :]))


def _nd_type(x: TensorType, indices: TensorType, batch: int) -> TensorType:
    problem = f"both must begin with the same {batch} batch axes, and the indices need one more axis"
    require(0 <= batch < indices.rank, problem)
    require_same(x.shape[:batch], indices.shape[:batch], problem)
    stop = batch + indices.shape[-1]
    require(batch < stop <= x.rank, f"the indices' last axis must hold from 1 to {x.rank - batch} coordinates")
    _require_indices(indices, *x.shape[batch:stop])
    return TensorType((*indices.shape[:-1], *x.shape[stop:]), x.dtype)


def _nd(x: Array, indices: Array, batch: int) -> Array:
    coordinates = (valid_indices(indices[..., each], x.shape[batch + each]) for each in range(indices.shape[-1]))
    return x[(*np.indices(indices.shape[:-1], sparse=True)[:batch], *coordinates)]


def _nd_element(position: Position, x: Operand, indices: Operand, batch: int) -> Expr:
    *outer, count = indices.type.shape
    which, within = position[: len(outer)], position[len(outer) :]
    coordinates = (
        checked_index(indices, (*which, Index.of(each)), x.type.shape[batch + each]) for each in range(count)
    )
    return x((*position[:batch], *coordinates, *within))


def _write_type(x: TensorType, update: TensorType, starts: TensorType, axis: int, circular: bool) -> TensorType:
    problem = f"the update must have the tensor's shape, but for being shorter along axis {axis}"
    require(x.rank == update.rank, problem)
    require_same((*x.shape[:axis], *x.shape[axis + 1 :]), (*update.shape[:axis], *update.shape[axis + 1 :]), problem)
    require(update.shape[axis] <= x.shape[axis], problem)
    require(axis > 0, "the first axis is the batch, and cannot be written along")
    require(starts.dtype.is_integer, problem := "it needs an integer for each item of the batch")
    require_same(starts.shape, x.shape[:1], problem)
    return TensorType(x.shape, common_dtype(x, update))


def _start_count(x: TensorType, update: TensorType, starts: TensorType, axis: int, circular: bool) -> int:
    return x.shape[axis] - (0 if circular else update.shape[axis] - 1)


def _write(x: Array, update: Array, starts: Array, axis: int, circular: bool) -> Array:
    result, extent, count = x.copy(), x.shape[axis], update.shape[axis]
    for item, start in enumerate(starts.tolist() if count else ()):
        require(circular or 0 <= start <= extent - count, f"an index is out of range for size {extent}")
        np.moveaxis(result, axis, 1)[item, (start + np.arange(count)) % extent] = np.moveaxis(update, axis, 1)[item]
    return result


def _write_element(position: Position, x: Operand, update: Operand, starts: Operand, axis: int, circular: bool) -> Expr:
    extent, count = x.type.shape[axis], update.type.shape[axis]
    if not count:
        return x(position)
    start = starts(position[:1]).cast(DType.INT64)
    if circular:
        behind = (IndexValue(position[axis]) + extent - start % extent) % extent
        offset = Index.of(Computed(behind, 0, Index.of(extent).hi - 1))
    else:
        offset = position[axis] - starts.checked(start, extent - count + 1)
    return guarded(inside(offset, count), update((*position[:axis], offset, *position[axis + 1 :])), x(position))


OPERATORS = (
    Operator("gather", _gather_type, _gather, element=_gather_element, domains={1: Domain.INDEX}),
    Operator("gather_elements", _elements_type, _elements, element=_elements_element, domains={1: Domain.INDEX}),
    Operator(
        "gather_nd",
        _nd_type,
        _nd,
        element=_nd_element,
        domains={1: Domain.INDEX},
        index_limit=lambda x, indices, batch: min(x.shape[batch : batch + indices.shape[-1]]),
    ),
    # Overwrites a stretch of `axis`, which starts elsewhere for each item of the batch.
    Operator(
        "write_at", _write_type, _write, element=_write_element, domains={2: Domain.INDEX}, index_limit=_start_count
    ),
)
