"""Local rewrites: expanding composite operators, folding constants, and removing needless movement."""

from __future__ import annotations

import numpy as np

from stages.create.builder import GraphBuilder
from stages.create.passes.rewrite import rewrite, unchanged
from stages.ir.graph import Graph, Node
from stages.ir.operators import OPERATORS


def decompose(graph: Graph) -> Graph:
    def rule(emit: GraphBuilder, node: Node) -> str:
        expand = OPERATORS[node.op].expand
        return expand(emit, *node.inputs, **node.attrs) if expand else unchanged(emit, node)

    return rewrite(graph, rule)


def fold_constants(graph: Graph) -> Graph:
    """Compute now whatever does not depend on the inputs. That includes all that is empty."""

    def rule(emit: GraphBuilder, node: Node) -> str:
        result = unchanged(emit, node)
        return emit.constant(emit.value(result)) if emit.is_constant(result) else result

    return rewrite(graph, rule)


def simplify(graph: Graph) -> Graph:
    rules = {
        "identity": lambda emit, node: node.inputs[0],
        "reshape": lambda emit, node: _reshape(emit, node.inputs[0], node.attrs["shape"]),
        "transpose": _transpose,
        "conv": _conv_after_pad,
    }
    return rewrite(graph, lambda emit, node: rules.get(node.op, unchanged)(emit, node))


def _made_by(emit: GraphBuilder, name: str, op: str) -> Node | None:
    node = emit.producers.get(name)
    return node if node and node.op == op else None


def _reshape(emit: GraphBuilder, x: str, shape: tuple[int, ...]) -> str:
    earlier = _made_by(emit, x, "reshape")
    return emit.reshape(earlier.inputs[0] if earlier else x, shape)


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
    amounts = np.array([pad.attrs["before"], pad.attrs["after"]])
    if amounts[:, :2].any() or amounts.min() < 0:
        return unchanged(emit, node)
    pads = tuple((amounts[:, 2:].ravel() + node.attrs["pads"]).tolist())
    return emit("conv", pad.inputs[0], node.inputs[1], **{**node.attrs, "pads": pads})
