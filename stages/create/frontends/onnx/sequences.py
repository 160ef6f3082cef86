"""Converters for sequences inside a model. They are taken apart when compiling, or else are one tensor."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence

import numpy as np

from stages.create.frontends.blueprint import is_known
from stages.create.frontends.decompositions import arranging
from stages.create.frontends.onnx.op import Converter, OnnxOp, Stack, Value
from stages.create.frontends.onnx.packing import flattened, item_type, stacked_on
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
    """Of a sequence whose length is open, only the first item or the last."""
    end = call.value(1).item() if call.optional(1) else -1
    if end in (0, -1) and _has_stacks(call.sequence(takes_stacks=True)):
        count = call.emit.type(stack := _whole(call)).shape[0]
        call.emit.require(count > 0, "was given an empty sequence")
        return [(Stack(part(call, stack, 0, 1 + end, count + end)),)]
    items = call.sequence()
    at = _position(call, 1, len(items) - 1)
    return [items[:at] + items[at + 1 :]]


def _are_ones(call: OnnxOp, extent: int) -> bool:
    """Whether the sizes are a list of ones of an open length, as in PyTorch's `repeat_interleave`."""
    emit, node = call.emit, call.emit.producers.get(call.input(1))
    if not (node and node.op == "broadcast" and is_open(call.shape(1)) and emit.is_constant(node.inputs[0])):
        return False
    return bool((emit.value(node.inputs[0]) == 1).all()) and emit.agree(call.shape(1), [extent])


def _split(call: OnnxOp) -> Sequence[Value]:
    x, axis, keepdims = call.input(), call.axis(call.attr("axis", 0)), call.attr("keepdims", 1)
    emit, shape, given = call.emit, call.shape(), call.optional(1)
    extent, is_listed = shape[axis], bool(given and call.shape(1))
    is_single = not given or (not is_listed and call.value(1).item() == 1)
    # The specification ignores `keepdims` if there is a size. ONNX Runtime does not, and PyTorch's `unbind` needs that.
    kept = (1,) * bool(keepdims or is_listed)
    if is_open(extent) and (is_single or _are_ones(call, extent)):
        moved = emit.transpose(x, (axis, *range(axis), *range(axis + 1, len(shape))))
        return [(Stack(emit.reshape(moved, (extent, *shape[:axis], *kept, *shape[axis + 1 :]))),)]
    if is_single and not kept:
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
    return list(map(call.stack, call.sequence(takes_stacks=True)))


def _whole(call: OnnxOp) -> str:
    """All items, along a further first axis."""
    stacks = _stacks(call)
    return call.emit("concat", *stacks, axis=0) if stacks[1:] else stacks[0]


def _has_stacks(items: Sequence[str]) -> bool:
    return any(isinstance(each, Stack) for each in items)


def _at(call: OnnxOp) -> str:
    """A position from data picks among items of one shape."""
    emit, items = call.emit, call.sequence(takes_stacks=True)
    if not _has_stacks(items) and (is_known(emit, call.input(1)) or len(set(map(emit.type, items))) != 1):
        return items[_position(call, 1, len(items) - 1)]
    return emit("gather", _whole(call), emit.reshape(call.input(1), ()), axis=0)


def _concat(call: OnnxOp) -> str:
    emit, items, axis, is_new = call.emit, call.sequence(takes_stacks=True), call.attr("axis"), call.attr("new_axis", 0)
    rank = item_type(call, items[0]).rank
    if not is_new:
        at = call.axis(axis, rank)
        return emit("concat", *(flattened(call, x, at) for x in items), axis=at)
    if not _has_stacks(items):
        return stacked(call, items, axis)
    at = call.axis(axis, rank + 1)
    return emit("concat", *(stacked_on(call, each, at) for each in _stacks(call)), axis=at)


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
