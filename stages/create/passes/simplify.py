"""Local rewrites: expanding composite operators, and removing needless movement."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence

import numpy as np

from stages.create.builder import GraphBuilder
from stages.create.passes.rewrite import Rule, rewrite, unchanged
from stages.ir.graph import Graph, Node, Shape
from stages.ir.operators import OPERATORS
from stages.ir.operators.operator import broadcast_shape, per_axis
from stages.ir.sizes import surely


def decompose(graph: Graph) -> Graph:
    def rule(emit: GraphBuilder, node: Node) -> str:
        expand = OPERATORS[node.op].expand
        return expand(emit, *node.inputs, **node.attrs) if expand else unchanged(emit, node)

    return rewrite(graph, rule)


def simplify(graph: Graph) -> Graph:
    rules: dict[str, Rule] = {
        "identity": lambda emit, node: node.inputs[0],
        "reshape": lambda emit, node: _reshape(emit, node.inputs[0], node.attrs["shape"]),
        "transpose": lambda emit, node: _transpose(emit, node.inputs[0], node.attrs["order"]),
        "broadcast": lambda emit, node: _broadcast(emit, node.inputs[0], node.attrs["shape"]),
        "slice": lambda emit, node: _slice(emit, node.inputs[0], **node.attrs),
        "concat": lambda emit, node: node.inputs[0] if len(node.inputs) == 1 else unchanged(emit, node),
        "gather": _gather,
        "pad": _pad,
        "extend": _pad,
        "stretch": _stretch,
        "conv": _conv_after_pad,
    }
    rules = {name: _before_broadcast for name, operator in OPERATORS.items() if operator.scalar} | rules
    return rewrite(graph, lambda emit, node: rules.get(node.op, unchanged)(emit, node))


def _made_by(emit: GraphBuilder, name: str, op: str) -> Node | None:
    node = emit.producers.get(name)
    return node if node and node.op == op else None


def _reshape(emit: GraphBuilder, x: str, shape: tuple[int, ...]) -> str:
    earlier = _made_by(emit, x, "reshape")
    return emit.reshape(earlier.inputs[0] if earlier else x, shape)


def _unspread(emit: GraphBuilder, x: str) -> str:
    earlier = _made_by(emit, x, "broadcast")
    return earlier.inputs[0] if earlier else x


def _broadcast(emit: GraphBuilder, x: str, shape: tuple[int, ...]) -> str:
    x = _unspread(emit, x)
    return _reshape(emit, x, shape) if emit.type(x).size == math.prod(shape) else emit("broadcast", x, shape=shape)


def _before_broadcast(emit: GraphBuilder, node: Node) -> str:
    """A pointwise operator broadcasts by itself, and has less to compute if it goes first."""
    if not any(_made_by(emit, name, "broadcast") for name in node.inputs):
        return unchanged(emit, node)
    shape = broadcast_shape(*(emit.type(name).shape for name in node.inputs))
    result = emit(node.op, *(_unspread(emit, name) for name in node.inputs), **node.attrs)
    return result if emit.type(result).shape == shape else _broadcast(emit, result, shape)


def _stretch(emit: GraphBuilder, node: Node) -> str:
    """Later operators may have settled its sizes."""
    (x,), shape = node.inputs, node.attrs["shape"]
    is_plain = all(old in (1, new) for old, new in zip(emit.type(x).shape, shape, strict=True))
    return _broadcast(emit, x, shape) if is_plain else unchanged(emit, node)


def _pad(emit: GraphBuilder, node: Node) -> str:
    return unchanged(emit, node) if any((*node.attrs["before"], *node.attrs["after"])) else node.inputs[0]


def _slice(emit: GraphBuilder, x: str, starts: Shape, steps: Shape, shape: Shape) -> str:
    """It goes before a transposition that keeps vectors whole, which each reader can then do for nothing."""
    if shape == emit.type(x).shape and set(steps) <= {1}:
        return x
    if (turn := _made_by(emit, x, "transpose")) and (order := turn.attrs["order"])[-1] == len(order) - 1:
        back = per_axis(tuple(np.argsort(order)), starts=starts, steps=steps, shape=shape)
        return _transpose(emit, _slice(emit, turn.inputs[0], **back), order)
    if earlier := _made_by(emit, x, "slice"):
        x, firsts, strides = earlier.inputs[0], earlier.attrs["starts"], earlier.attrs["steps"]
        starts = tuple(first + start * stride for first, start, stride in zip(firsts, starts, strides, strict=True))
        steps = tuple(step * stride for step, stride in zip(steps, strides, strict=True))
    return emit("slice", x, starts=starts, steps=steps, shape=shape)


def _gather(emit: GraphBuilder, node: Node) -> str:
    """One fixed index that is surely inside makes a slice, which has nothing to check as it runs."""
    (x, indices), axis = node.inputs, node.attrs["axis"]
    shape, sizes = emit.type(x).shape, _made_by(emit, indices, "sizes")
    if emit.type(indices).size != 1 or not (sizes or emit.is_constant(indices)):
        return unchanged(emit, node)
    (index,) = sizes.attrs["values"] if sizes else emit.value(indices).ravel().tolist()
    start = index + shape[axis] if surely(index < 0) else index
    # The gather's guard has seen to it that there is a first and a last.
    if not (start in (0, shape[axis] - 1) or (surely(start >= 0) and surely(start < shape[axis]))):
        return unchanged(emit, node)
    before, after = shape[:axis], shape[axis + 1 :]
    starts = (*[0] * axis, start, *[0] * len(after))
    part = _slice(emit, x, starts, (1,) * len(shape), (*before, 1, *after))
    return _reshape(emit, part, (*before, *emit.type(indices).shape, *after))


def _transpose(emit: GraphBuilder, x: str, order: Sequence[int]) -> str:
    if earlier := _made_by(emit, x, "transpose"):
        x, order = earlier.inputs[0], [earlier.attrs["order"][axis] for axis in order]
    shape = emit.type(x).shape
    result, runs = tuple(shape[axis] for axis in order), _runs(shape, order)
    if len(runs) <= 1:
        return _reshape(emit, x, result)
    reshape = _made_by(emit, x, "reshape")
    if reshape and (earlier := _made_by(emit, reshape.inputs[0], "transpose")):
        made = _runs(emit.type(earlier.inputs[0]).shape, earlier.attrs["order"])
        if _undoes(runs, made):
            return _reshape(emit, earlier.inputs[0], result)
    return emit.transpose(x, order)


def _runs(shape: Shape, order: Sequence[int]) -> list[tuple[int, int]]:
    """A transposition with the axes that stay together joined. Each axis of its result has its source and its size."""
    long = [axis for axis, extent in enumerate(shape) if extent != 1]
    places = enumerate(long.index(axis) for axis in order if axis in long)
    runs = [[long[place] for _, place in run] for _, run in itertools.groupby(places, lambda each: each[1] - each[0])]
    return [(sorted(runs).index(run), math.prod(shape[axis] for axis in run)) for run in runs]


def _undoes(second: Sequence[tuple[int, int]], first: Sequence[tuple[int, int]]) -> bool:
    return len(second) == len(first) and all(
        first[source] == (axis, size) for axis, (source, size) in enumerate(second)
    )


def _conv_after_pad(emit: GraphBuilder, node: Node) -> str:
    """Padding with zeros is something that the convolution can do itself."""
    pad = _made_by(emit, node.inputs[0], "pad")
    if not pad or node.attrs["channels_last"] or not emit.is_constant(pad.inputs[1]) or emit.value(pad.inputs[1]) != 0:
        return unchanged(emit, node)
    if pad.is_open or node.is_open:
        return unchanged(emit, node)
    amounts = np.array([pad.attrs["before"], pad.attrs["after"]])
    if amounts[:, :2].any() or amounts.min() < 0:
        return unchanged(emit, node)
    if emit.is_constant(node.inputs[1]) and not np.isfinite(emit.value(node.inputs[1])).all():
        return unchanged(emit, node)  # a convolution may skip its own padding, and 0 times these is not 0
    pads = tuple((amounts[:, 2:].ravel() + node.attrs["pads"]).tolist())
    return emit("conv", pad.inputs[0], node.inputs[1], **{**node.attrs, "pads": pads})
