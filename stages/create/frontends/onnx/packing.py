"""A sequence as one tensor, so that a branch can hand it on or a loop carry it, however long it turns out."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NoReturn, TypeVar

import numpy as np

from stages.create.frontends.decompositions import arranging
from stages.create.frontends.onnx.op import Joined, OnnxOp, Stack, Value
from stages.ir.graph import TensorType
from stages.ir.sizes import symbols_of

T = TypeVar("T")


class _Revised(Exception):
    def __init__(self, packer: Packer) -> None:
        self.packer = packer


def stacked_on(call: OnnxOp, stack: str, axis: int) -> str:
    """With its first axis moved there."""
    return call.emit.transpose(stack, (*range(1, axis + 1), 0, *range(axis + 1, call.emit.type(stack).rank)))


def flattened(call: OnnxOp, item: str, axis: int) -> str:
    """All the items that this stands for, joined along an axis."""
    if not isinstance(item, Stack) or (isinstance(item, Joined) and item.axis == axis):
        return str(item)
    count, *shape = call.emit.type(call.stack(item)).shape
    moved = stacked_on(call, str(item), axis)
    return call.emit.reshape(moved, (*shape[:axis], count * shape[axis], *shape[axis + 1 :]))


def item_type(call: OnnxOp, item: str) -> TensorType:
    if isinstance(item, Joined) or not isinstance(item, Stack):
        return call.emit.type(item)
    type = call.emit.type(call.stack(item))
    return TensorType(type.shape[1:], type.dtype)


class Packer:
    """Items of one shape are stacked, and those that differ along one axis are joined along it.

    Which it is shows only as they are made. So the branch or loop is added again whenever there is news.
    """

    def __init__(self, call: OnnxOp) -> None:
        assert call.emit.assumptions
        self._call, self._first_own = call, call.emit.assumptions.first_inner + len(call.emit.assumptions.inner)
        self._forms: dict[int, tuple[TensorType, int | None]] = {}  # by each sequence's number: an item, and the axis

    def settled(self, add: Callable[[], T]) -> T:
        undo = self._call.emit.checkpoint()
        while True:
            try:
                return add()
            except _Revised as revised:
                if revised.packer is not self:
                    raise
                undo()

    def again(self) -> NoReturn:
        raise _Revised(self)

    def pack(self, number: int, items: Value) -> str:
        call, emit = self._call, self._call.emit
        if isinstance(items, str):
            call.malformed("gives a tensor in place of a sequence")
        if not items and number not in self._forms:
            return emit.constant(np.empty(0, np.float32))
        if (form := self._form(number, items)) != self._forms.get(number):
            self._forms[number] = form
            self.again()
        type, axis = form
        if not items:
            nothing = emit.constant(np.zeros((), type.dtype.numpy))
            return arranging.broadcast(emit, nothing, (0, *type.shape) if axis is None else type.shape)
        parts = [call.stack(x) if axis is None else flattened(call, x, axis) for x in items]
        return parts[0] if len(parts) == 1 else emit("concat", *parts, axis=axis or 0)

    def unpack(self, number: int, tensor: str) -> Value:
        if number not in self._forms:
            return ()
        axis = self._forms[number][1]
        return (Stack(tensor) if axis is None else Joined(tensor, axis),)

    def _form(self, number: int, items: Sequence[str]) -> tuple[TensorType, int | None]:
        call, types = self._call, [item_type(self._call, x) for x in items]
        assert call.emit.assumptions
        first, axis = self._forms.get(number) or (types[0], None)
        types.append(first.given(call.emit.assumptions.value))
        if len({(each.rank, each.dtype) for each in types}) > 1:
            call.unsupported("a sequence whose items differ in rank")
        uneven = {axis, *(x.axis for x in items if isinstance(x, Joined))} - {None} | {
            at
            for at, sizes in enumerate(zip(*(each.shape for each in types), strict=True))
            if len(set(sizes)) > 1 or any(each.number >= self._first_own for each in symbols_of(sizes))
        }
        if len(uneven) > 1:
            call.unsupported("a sequence whose items differ in size along several axes")
        shape = tuple(0 if at in uneven else size for at, size in enumerate(first.shape))
        return TensorType(shape, first.dtype), next(iter(uneven), None)
