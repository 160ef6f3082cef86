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
    if found := _as_transposition(emit, x):
        x, earlier = found
        order = [earlier[axis] for axis in order]
    shape = emit.type(x).shape
    moved = [axis for axis in order if shape[axis] != 1]
    return (
        _reshape(emit, x, tuple(shape[axis] for axis in order)) if moved == sorted(moved) else emit.transpose(x, order)
    )


def _as_transposition(emit: GraphBuilder, x: str) -> tuple[str, Sequence[int]] | None:
    """Its source and order. A reshape can go first, if it joins no axes that the transposition brought together."""
    reshape = _made_by(emit, x, "reshape")
    if not (turn := _made_by(emit, reshape.inputs[0] if reshape else x, "transpose")):
        return None
    (source,), order = turn.inputs, turn.attrs["order"]
    if not reshape:
        return source, order
    old, new = emit.type(source).shape, emit.type(x).shape
    long = [axis for axis, extent in enumerate(old) if extent != 1]
    places = [long.index(axis) for axis in order if axis in long]
    # The runs of axes that stay together. Each must begin where one of the new axes does.
    starts = [at for at, place in enumerate(places) if not at or place != places[at - 1] + 1]
    runs = {math.prod(old[long[place]] for place in places[:at]): places[at] for at in starts}
    sizes = [math.prod(new[:axis]) for axis in range(len(new))]
    if 0 in old or not runs or not runs.keys() <= set(sizes):
        return None
    homes = list(itertools.accumulate(sizes, lambda home, size: runs.get(size, home), initial=0))[1:]
    axes = sorted(range(len(new)), key=homes.__getitem__)
    return _reshape(emit, source, tuple(new[axis] for axis in axes)), np.argsort(axes).tolist()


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
