"""Converters for sequences inside a model. They are taken apart when compiling, so they leave no trace."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence

import numpy as np

from stages.create.frontends.blueprint import is_known
from stages.create.frontends.decompositions import arranging
from stages.create.frontends.onnx.op import Converter, OnnxOp, Stack, Value
from stages.create.frontends.onnx.unrolling import part, picked, stacked
from stages.create.limits import require_nodes
from stages.ir.sizes import is_open


def _position(call: OnnxOp, number: int, end: int) -> int:
    """By default `end`, which is also the greatest that is allowed."""
    length = len(call.sequence())
    position = end if call.optional(number) is None else int(call.value(number).item())
    if not -length <= position <= end or end < 0:
        call.malformed(f"has the position {position} in a sequence of {length}")
    return position + length if position < 0 else position


def _empty(call: OnnxOp) -> Sequence[Value]:
    call.attr("dtype", 0)
    return [()]


def _insert(call: OnnxOp) -> Sequence[Value]:
    items = call.sequence(takes_stacks=True)
    at = _position(call, 2, len(items)) if call.optional(2) else len(items)
    return [(*items[:at], call.input(1), *items[at:])]


def _erase(call: OnnxOp) -> Sequence[Value]:
    items = call.sequence()
    at = _position(call, 1, len(items) - 1)
    return [items[:at] + items[at + 1 :]]


def _split(call: OnnxOp) -> Sequence[Value]:
    x, axis, keepdims = call.input(), call.axis(call.attr("axis", 0)), call.attr("keepdims", 1)
    extent = call.shape()[axis]
    if call.optional(1) is None and not keepdims:
        require_nodes(extent, call.label)
        return [tuple(picked(call, x, axis, at) for at in range(extent))]
    if call.optional(1) and call.shape(1) and (is_open(extent) or call.emit.follows_from_sizes(call.input(1))):
        return [tuple(arranging.split(call.emit, x, call.sizes(1), axis))]
    sizes = np.array(1) if call.optional(1) is None else call.value(1)
    require_nodes(sizes.size if sizes.ndim else extent // sizes.item(), call.label)
    edges = [0, *itertools.accumulate(sizes.tolist())] if sizes.ndim else [*range(0, extent, sizes.item()), extent]
    if edges[-1] != extent or (sizes < 0).any():
        call.malformed(f"cannot split an axis of {extent} into {sizes.tolist()}")
    return [tuple(part(call, x, axis, start, stop) for start, stop in itertools.pairwise(edges))]


def _stacks(call: OnnxOp) -> list[str]:
    """The items, each with a further first axis."""
    items, emit = call.sequence(takes_stacks=True), call.emit
    if "" in items:
        call.unsupported("a sequence that a loop is still making")
    return [str(x) if isinstance(x, Stack) else emit.reshape(x, (1, *emit.type(x).shape)) for x in items]


def _at(call: OnnxOp) -> str:
    """A position from data picks among items of one shape."""
    emit, items = call.emit, call.sequence(takes_stacks=True)
    if Stack not in map(type, items) and (is_known(emit, call.input(1)) or len(set(map(emit.type, items))) != 1):
        return items[_position(call, 1, len(items) - 1)]
    return emit("gather", emit("concat", *_stacks(call), axis=0), emit.reshape(call.input(1), ()), axis=0)


def _concat(call: OnnxOp) -> str:
    emit, items, axis, is_new = call.emit, call.sequence(takes_stacks=True), call.attr("axis"), call.attr("new_axis", 0)
    if Stack not in map(type, items):
        return (
            stacked(call, items, axis)
            if is_new
            else emit("concat", *items, axis=call.axis(axis, emit.type(items[0]).rank))
        )
    parts = []
    for stack in _stacks(call):
        count, *shape = emit.type(stack).shape
        at = call.axis(axis, len(shape) + is_new)
        moved = emit.transpose(stack, (*range(1, at + 1), 0, *range(at + 1, len(shape) + 1)))
        parts.append(moved if is_new else emit.reshape(moved, (*shape[:at], count * shape[at], *shape[at + 1 :])))
    return emit("concat", *parts, axis=at)


def _identity(call: OnnxOp) -> Sequence[Value]:
    return [call.input() if (value := call.operands[0]) is None else value]


CONVERTERS: Mapping[str, Converter] = {
    "Identity": _identity,
    "SequenceEmpty": _empty,
    "SequenceConstruct": lambda call: [tuple(call.inputs)],
    "SequenceInsert": _insert,
    "SequenceErase": _erase,
    "SequenceAt": _at,
    "SequenceLength": lambda call: call.emit.sizes([sum(call.emit.type(x).shape[0] for x in _stacks(call))], ()),
    "SplitToSequence": _split,
    "ConcatFromSequence": _concat,
}
