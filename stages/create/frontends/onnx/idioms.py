"""Operators that a model spells out in steps, where the steps lose digits that the operator keeps."""

from __future__ import annotations

from stages.create.builder import GraphBuilder
from stages.ir.graph import Node


def recognised(emit: GraphBuilder, result: str) -> str:
    """`shifted - log(sum(exp(shifted)))`, with `shifted = x - max(x)`, is a log-softmax. Anything else stays."""
    if not (chain := _chain(emit, result, "sub", "log", "reduce_sum", "exp", "sub", "reduce_max")):
        return result
    last, _, total, _, shift, greatest = chain
    x, axes = greatest.inputs[0], total.attrs["axes"]
    if (last.inputs[0], shift.inputs[0], greatest.attrs["axes"]) != (shift.output, x, axes):
        return result
    return emit("log_softmax", x, axes=axes)


def _chain(emit: GraphBuilder, name: str, *ops: str) -> list[Node]:
    """The node that makes `name`, the one that makes its last operand, and so on, if these are their operators."""
    nodes = []
    for op in ops:
        if (node := emit.producers.get(name)) is None or node.op != op:
            return []
        nodes.append(node)
        name = node.inputs[-1]
    return nodes
