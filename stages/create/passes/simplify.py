"""Local rewrites: expanding composite operators, and removing needless movement."""

from __future__ import annotations

import math

import numpy as np

from stages.create.builder import GraphBuilder
from stages.create.passes.rewrite import Rule, rewrite, unchanged
from stages.ir.graph import Graph, Node
from stages.ir.operators import OPERATORS
from stages.ir.operators.operator import broadcast_shape


def decompose(graph: Graph) -> Graph:
    def rule(emit: GraphBuilder, node: Node) -> str:
        expand = OPERATORS[node.op].expand
        return expand(emit, *node.inputs, **node.attrs) if expand else unchanged(emit, node)

    return rewrite(graph, rule)


def simplify(graph: Graph) -> Graph:
    rules: dict[str, Rule] = {
        "identity": lambda emit, node: node.inputs[0],
        "reshape": lambda emit, node: _reshape(emit, node.inputs[0], node.attrs["shape"]),
        "transpose": _transpose,
        "broadcast": lambda emit, node: _broadcast(emit, node.inputs[0], node.attrs["shape"]),
        "slice": _slice,
        "concat": lambda emit, node: node.inputs[0] if len(node.inputs) == 1 else unchanged(emit, node),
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


def _slice(emit: GraphBuilder, node: Node) -> str:
    is_whole = node.attrs["shape"] == emit.type(node.inputs[0]).shape and set(node.attrs["steps"]) <= {1}
    return node.inputs[0] if is_whole else unchanged(emit, node)


def _transpose(emit: GraphBuilder, node: Node) -> str:
    (x,), order = node.inputs, node.attrs["order"]
    if earlier := _made_by(emit, x, "transpose"):
        x, order = earlier.inputs[0], [earlier.attrs["order"][axis] for axis in order]
    shape = emit.type(x).shape
    moved = [axis for axis in order if shape[axis] != 1]
    return (
        _reshape(emit, x, tuple(shape[axis] for axis in order)) if moved == sorted(moved) else emit.transpose(x, order)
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
