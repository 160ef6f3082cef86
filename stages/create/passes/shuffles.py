"""Folding shuffles of channels into the weights of the convolutions that read them.

A shuffled image is never made. It is kept as a list that says where each of its channels lies, and a split or a
concatenation only edits that list. A convolution takes the channels in the order in which they lie, and has its weights
reordered to match. What works on each channel alone does likewise, and leaves its result in that order.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Container, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from stages.create.builder import GraphBuilder
from stages.create.passes.rewrite import rewrite, unchanged
from stages.ir.graph import MARKS, Graph, Node
from stages.ir.operators import OPERATORS
from stages.ir.reference import Constants
from stages.ir.sizes import is_open

_MOST_RUNS = 16  # of neighbouring channels in one operand. Each becomes a slice


class _Shuffle(NamedTuple):
    source: str
    order: list[int]
    between: tuple[str, ...]  # the tensors on the way


class _Channel(NamedTuple):
    source: str
    number: int


def fold_shuffles(graph: Graph) -> Graph:
    """For images whose channels are first, and so before the layout pass."""
    producers = {node.output: node for node in graph.nodes}
    shuffles = {node.output: found for node in graph.nodes if (found := _shuffle(graph, producers, node))}
    if not shuffles:
        return graph
    ordered = _needed_in_order(graph, shuffles)
    pending, images = dict[str, list[_Channel]](), dict[tuple[_Channel, ...], str | None]()

    def channels(*parts: str) -> list[_Channel]:
        own = ([_Channel(name, number) for number in range(graph.types[name].shape[1])] for name in parts)
        return [channel for name, each in zip(parts, own, strict=True) for channel in pending.get(name, each)]

    def rule(emit: GraphBuilder, node: Node) -> str:
        x = next((name for name in node.inputs if name in pending), None)
        if node.op in MARKS:  # what a region has made does not outlast it
            pending.clear()
            images.clear()
        elif (shuffle := shuffles.get(node.output)) and node.output not in ordered:
            maker = producers.get(shuffle.source)
            before = channels(*maker.inputs) if maker and _joins_channels(graph, maker) else channels(shuffle.source)
            pending[node.output] = [before[number] for number in shuffle.order]
        elif x and node.op == "concat":
            pending[node.output] = channels(*node.inputs)
        elif x and node.op == "slice":
            start, step, count = (node.attrs[key][1] for key in ("starts", "steps", "shape"))
            pending[node.output] = pending[x][start::step][:count]
        elif x and node.op != "reshape":
            order = _as_they_lie(pending[x])
            if (wanted := tuple(pending[x][number] for number in order)) not in images:
                images[wanted] = _image(emit, wanted)
            if image := images[wanted]:
                others = (image if name == x else _reordered(emit, node, name, order) for name in node.inputs)
                result = emit(node.op, *others, **node.attrs)
                if _mixes_channels(node):
                    return result
                pending[node.output] = [_Channel(result, number) for number in np.argsort(order).tolist()]
        return unchanged(emit, node)  # which nothing reads, if it is pending

    return rewrite(graph, rule)


def _shuffle(graph: Graph, producers: Mapping[str, Node], node: Node) -> _Shuffle | None:
    """If the node ends a reshape, a transposition and a reshape that together only reorder channels."""
    turn = producers.get(node.inputs[0]) if node.op == "reshape" else None
    split = producers.get(turn.inputs[0]) if turn and turn.op == "transpose" else None
    if not (turn and split and split.op == "reshape"):
        return None
    shape, apart, axes = node.attrs["shape"], split.attrs["shape"], turn.attrs["order"]
    stop = 1 + max((axis for axis, source in enumerate(axes) if axis != source), default=0)
    if len(shape) < 3 or graph.types[split.inputs[0]].shape != shape or is_open(shape[1]) or 0 in shape:
        return None
    if axes[0] != 0 or apart[0] != shape[0] or math.prod(apart[1:stop]) != shape[1]:
        return None
    order = np.arange(shape[1]).reshape(1, *apart[1:stop]).transpose(axes[:stop])
    return _Shuffle(split.inputs[0], order.ravel().tolist(), (split.output, turn.output))


def _needed_in_order(graph: Graph, shuffles: Mapping[str, _Shuffle]) -> set[str]:
    """The tensors from which some way leads to an output, and to no convolution that could undo another order.

    Constants are among them, for their second axis need not be the one that meets an image's channels.
    """
    constants, ordered = Constants(graph), set(graph.outputs)
    steps = {*shuffles, *(name for each in shuffles.values() for name in each.between)}
    for node in reversed(graph.nodes):
        is_free = node.output in steps or _takes_any_order(graph, constants, node)
        needs_order = not is_free or (node.output in ordered and not _mixes_channels(node))
        ordered.update(name for name in node.inputs if needs_order or name in constants)
    return ordered


def _mixes_channels(node: Node) -> bool:
    return node.op == "conv" and node.attrs["groups"] == 1


def _joins_channels(graph: Graph, node: Node) -> bool:
    return node.op == "concat" and node.attrs["axis"] == 1 and not is_open(graph.types[node.output].shape[1])


def _takes_any_order(graph: Graph, constants: Container[str], node: Node) -> bool:
    if node.op == "concat":
        return _joins_channels(graph, node)
    images = {name for name in node.inputs if name not in constants}
    if len(images) != 1 or OPERATORS[node.op].is_control:
        return False
    shape, result = graph.types[x := images.pop()].shape, graph.types[node.output].shape
    if len(shape) < 3 or len(result) != len(shape) or is_open(result[1]) or 0 in result:
        return False
    if node.op == "slice":
        starts, steps = node.attrs["starts"], node.attrs["steps"]
        others = (axis for axis in range(len(shape)) if axis != 1)
        return not is_open(starts[1]) and all((starts[at], steps[at], result[at]) == (0, 1, shape[at]) for at in others)
    if node.op in ("conv", "max_pool", "average_pool"):
        is_by_channel = node.attrs.get("groups", shape[1]) == shape[1] == result[1]
        return not node.attrs["channels_last"] and x not in node.inputs[1:] and (_mixes_channels(node) or is_by_channel)
    return OPERATORS[node.op].scalar is not None and result == shape


def _as_they_lie(channels: Sequence[_Channel]) -> list[int]:
    """An order of them in which those of each source are together, and rise."""
    sources = list(dict.fromkeys(each.source for each in channels))
    return sorted(range(len(channels)), key=lambda at: (sources.index(channels[at].source), channels[at].number))


def _image(emit: GraphBuilder, channels: Sequence[_Channel]) -> str | None:
    """A tensor of these channels, unless they lie too scattered."""
    neighbours = itertools.groupby(enumerate(channels), lambda each: (each[1].source, each[1].number - each[0]))
    runs = [[channel for _, channel in run] for _, run in neighbours]

    def sliced(source: str, start: int, count: int) -> str:
        batch, _, *spatial = emit.type(source).shape
        starts, steps = (0, start, *[0] * len(spatial)), (1,) * (2 + len(spatial))
        return emit("slice", source, starts=starts, steps=steps, shape=(batch, count, *spatial))

    return emit("concat", *(sliced(*run[0], len(run)) for run in runs), axis=1) if len(runs) <= _MOST_RUNS else None


def _reordered(emit: GraphBuilder, node: Node, constant: str, order: Sequence[int]) -> str:
    """Along the axis on which it meets the channels of the node's image, if it has one."""
    shape, rank = emit.type(constant).shape, max(emit.type(name).rank for name in node.inputs)
    axis = int(_mixes_channels(node)) if node.op == "conv" else len(shape) - rank + 1
    if axis < 0 or shape[axis] == 1:
        return constant
    return emit("gather", constant, emit.constant(np.array(order, np.int64)), axis=axis)
