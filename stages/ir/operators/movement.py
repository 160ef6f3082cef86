"""Operators that move elements about and compute nothing."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from stages.ir.dtypes import Array
from stages.ir.graph import Shape, TensorType
from stages.ir.operators.operator import (
    Operand,
    Operator,
    broadcast_position,
    broadcasts_to,
    common_dtype,
    per_axis,
    require,
)
from stages.ir.scalar.expr import Const, Expr, below, every, guarded, inside
from stages.ir.scalar.index import ZERO, Index, Position, clamped, least, reshaped
from stages.ir.sizes import agreed, is_open, larger, require_each, same

_FEW_PARTS = 2
_FAR = 1 << 31


def _reshape_type(x: TensorType, shape: Shape) -> TensorType:
    conditions = *(extent >= 0 for extent in shape), same(math.prod(shape), x.size)
    require_each(
        conditions, "its elements do not fill " + ("the new shape" if is_open(shape) else f"the shape {shape}")
    )
    return TensorType(shape, x.dtype)


def _reshape_element(position: Position, x: Operand, shape: Shape) -> Expr:
    return x(reshaped(position, shape, x.type.shape))


def _transpose_type(x: TensorType, order: Shape) -> TensorType:
    require(sorted(order) == list(range(x.rank)), f"{order} is not an order of its {x.rank} axes")
    return TensorType(tuple(x.shape[axis] for axis in order), x.dtype)


def _transpose_element(position: Position, x: Operand, order: Shape) -> Expr:
    return x(tuple(position[order.index(axis)] for axis in range(len(order))))


def _broadcast_type(x: TensorType, shape: Shape) -> TensorType:
    problem = "it does not broadcast to " + ("the new shape" if is_open(shape) else f"the shape {shape}")
    require_each((extent >= 0 for extent in shape), problem)
    broadcasts_to(x.shape, shape, problem)
    return TensorType(shape, x.dtype)


def _broadcast_element(position: Position, x: Operand, shape: Shape) -> Expr:
    return x(broadcast_position(position, x.type.shape))


def _stretch_type(x: TensorType, shape: Shape) -> TensorType:
    pairs = zip(x.shape, shape, strict=True)
    require_each((same((old - 1) * (new - old), 0) for old, new in pairs), "these shapes do not broadcast")
    return TensorType(shape, x.dtype)


def _stretch_element(position: Position, x: Operand, shape: Shape) -> Expr:
    axes = zip(position, x.type.shape, shape, strict=True)
    *outer, last = (at if old == new else least(at, old - 1) for at, old, new in axes)
    if x.type.shape[-1] == shape[-1] or not is_open(x.type.shape[-1]):
        return x((*outer, last))
    # A minimum would make each vector load lane by lane.
    return guarded(below(x.type.shape[-1], 2), x((*outer, ZERO)), x((*outer, position[-1])))


def _concat_type(*parts: TensorType, axis: int) -> TensorType:
    problem = f"the shapes must agree on every axis but {axis}"
    require(len({part.rank for part in parts}) == 1, problem)
    axes = enumerate(zip(*(part.shape for part in parts), strict=True))
    return TensorType(
        tuple(sum(each) if at == axis else agreed(each, problem) for at, each in axes), common_dtype(*parts)
    )


def _concat_element(position: Position, *parts: Operand, axis: int) -> Expr:
    parts = tuple(part for part in parts if part.type.size)
    starts = [0, *itertools.accumulate(part.type.shape[axis] for part in parts)]

    def among(first: int, stop: int) -> Expr:
        if stop - first == 1:
            return parts[first]((*position[:axis], position[axis] - starts[first], *position[axis + 1 :]))
        middle = (first + stop) // 2
        if isinstance(is_left := below(position[axis], starts[middle]), Const):
            return among(first, middle) if is_left.value else among(middle, stop)
        left, right = among(first, middle), among(middle, stop)
        if is_left.lanes > 1 and len(parts) > _FEW_PARTS and (ends := position[axis].lane_ends):
            # A vector that straddles parts would otherwise load from every part, under a mask.
            left = guarded(below(ends[0], starts[middle]), left, 0)
            right = guarded(below(starts[middle] - 1, ends[1]), right, 0)
        return guarded(is_left, left, right)

    return among(0, len(parts))


def _pad_type(x: TensorType, fill: TensorType, before: Shape, after: Shape) -> TensorType:
    require(len(before) == len(after) == x.rank, f"it needs two amounts for each of the {x.rank} axes")
    require(fill.size == 1, "the fill value must be a scalar")
    shape = tuple(map(sum, zip(x.shape, before, after, strict=True)))
    require_each((extent >= 0 for extent in shape), "the negative padding removes more than there is")
    return TensorType(shape, common_dtype(x, fill))


def _pad(x: Array, fill: Array, before: Shape, after: Shape) -> Array:
    if x.ndim == 0:
        return x
    amounts = list(zip(before, after, strict=True))
    grown = np.pad(x, [(max(lead, 0), max(trail, 0)) for lead, trail in amounts], constant_values=fill.reshape(()))
    kept = zip(amounts, grown.shape, strict=True)
    return grown[tuple(slice(max(-lead, 0), max(extent + min(trail, 0), 0)) for (lead, trail), extent in kept)]


def _pad_element(position: Position, x: Operand, fill: Operand, before: Shape, after: Shape) -> Expr:
    value = fill((ZERO,) * fill.type.rank)
    if not x.type.size:
        return value
    source = tuple(index - lead for index, lead in zip(position, before, strict=True))
    axes = zip(source, x.type.shape, before, after, strict=True)
    return guarded(every(*(inside(at, extent) for at, extent, *amounts in axes if any(amounts))), x(source), value)


def _slice_type(x: TensorType, starts: Shape, steps: Shape, shape: Shape) -> TensorType:
    for extent, start, step, count in zip(x.shape, starts, steps, shape, strict=True):
        if count and (start, step, count) != (0, 1, extent):
            # An open count may be 0, and then there are no ends.
            ends, has_none = (start, start + (count - 1) * step), larger(1 - count, 0) * _FAR
            conditions = (each for end in ends for each in (end + has_none >= 0, end < extent + has_none))
            require_each([count >= 0, *conditions], "it leaves the tensor")
    return TensorType(shape, x.dtype)


def _slice(x: Array, starts: Shape, steps: Shape, shape: Shape) -> Array:
    strided = x[tuple(slice(start, None, step) for start, step in zip(starts, steps, strict=True))]
    return strided[tuple(slice(count) for count in shape)]


def _slice_element(position: Position, x: Operand, starts: Shape, steps: Shape, shape: Shape) -> Expr:
    return x(tuple(index * step + start for index, start, step in zip(position, starts, steps, strict=True)))


def _assign_type(x: TensorType, update: TensorType, starts: Shape, steps: Shape) -> TensorType:
    _slice_type(x, starts, steps, update.shape)
    return TensorType(x.shape, common_dtype(x, update))


def _assign(x: Array, update: Array, starts: Shape, steps: Shape) -> Array:
    result = x.copy()
    axes = zip(starts, steps, update.shape, strict=True)
    result[tuple(slice(start, start + count * step, step) for start, step, count in axes)] = update
    return result


def _assign_element(position: Position, x: Operand, update: Operand, starts: Shape, steps: Shape) -> Expr:
    if not update.type.size:
        return x(position)
    places = [divmod(index - start, step) for index, start, step in zip(position, starts, steps, strict=True)]
    source = tuple(place for place, _ in places)
    is_new = every(*map(inside, source, update.type.shape), *(below(between, 1) for _, between in places))
    return guarded(is_new, update(source), x(position))


def _mirrored(index: Index, period: int, turn: int) -> Index:
    return least(_wrapped(index, period), turn - _wrapped(index, period))


def _wrapped(index: Index, period: int) -> Index:
    return (index + period * -index.lo if is_open(period) and index.lo < 0 else index) % period


# NumPy's modes of padding, as where each finds an index that lies outside its extent.
_EXTENSIONS: Mapping[str, Callable[[Index, int], Index]] = {
    "edge": clamped,
    "wrap": _wrapped,
    "reflect": lambda index, extent: _mirrored(index, larger(2 * extent - 2, 1), 2 * extent - 2),
    "symmetric": lambda index, extent: _mirrored(index, 2 * extent, 2 * extent - 1),
}


def _extend_type(x: TensorType, before: Shape, after: Shape, mode: str) -> TensorType:
    require(str(mode) in _EXTENSIONS, f"the mode must be one of constant, {', '.join(_EXTENSIONS)}, not {mode!r}")
    shape = tuple(map(sum, zip(x.shape, before, after, strict=True)))
    if math.prod(shape):
        require_each(
            (x.shape[axis] > 0 for axis in range(x.rank) if before[axis] or after[axis]), "there is nothing to pad with"
        )
    return TensorType(shape, x.dtype)


def _extend(x: Array, before: Shape, after: Shape, mode: Any) -> Array:
    return np.pad(x, list(zip(before, after, strict=True)), mode) if x.ndim else x


def _extend_element(position: Position, x: Operand, before: Shape, after: Shape, mode: str) -> Expr:
    axes = zip(position, before, after, x.type.shape, strict=True)
    return x(tuple(_EXTENSIONS[mode](at - lead, extent) if lead or trail else at for at, lead, trail, extent in axes))


OPERATORS = (
    Operator("reshape", _reshape_type, lambda x, shape: x.reshape(shape), element=_reshape_element),
    Operator("transpose", _transpose_type, lambda x, order: x.transpose(order), element=_transpose_element),
    Operator("broadcast", _broadcast_type, np.broadcast_to, element=_broadcast_element, permuted=per_axis),
    # A broadcast of which only a call can tell the axes: an open size in its operand may be 1.
    Operator("stretch", _stretch_type, np.broadcast_to, element=_stretch_element, permuted=per_axis),
    Operator(
        "concat",
        _concat_type,
        lambda *parts, axis: np.concatenate(parts, axis),
        element=_concat_element,
        permuted=lambda order, axis: {"axis": order.index(axis)},
    ),
    Operator("pad", _pad_type, _pad, element=_pad_element, permuted=per_axis),
    Operator("slice", _slice_type, _slice, element=_slice_element, permuted=per_axis),
    Operator("slice_assign", _assign_type, _assign, element=_assign_element, permuted=per_axis),
    Operator(
        "extend",
        _extend_type,
        _extend,
        element=_extend_element,
        permuted=lambda order, mode, **amounts: {"mode": mode, **per_axis(order, **amounts)},
    ),
)
