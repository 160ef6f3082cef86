"""Keeping activations channels-last from one convolution or pool to the next.

Each converted node is followed by a transposition back to the model's layout. Nodes that can work channels-last
read the value from before it, so it survives only where something needs the model's layout.
"""

from __future__ import annotations

import math

from stages.create.builder import GraphBuilder
from stages.create.passes.rewrite import rewrite, unchanged
from stages.ir.graph import Graph, Node
from stages.ir.operators import OPERATORS
from stages.ir.operators.resampling import only_along
from stages.ir.sizes import typical


def channels_last(graph: Graph) -> Graph:
    if not any(node.attrs.get("channels_last") is False or node.op == "interpolate" for node in graph.nodes):
        return graph
    converted: dict[str, str] = {}  # tensors that are computed channels-last, with that value
    transposed: dict[tuple[str, int], str] = {}
    # What a convolution or a pool reads, and what is added or joined to that.
    images = {node.inputs[0] for node in graph.nodes if node.attrs.get("channels_last") is False}
    for node in reversed(graph.nodes):
        if node.output in images and (OPERATORS[node.op].scalar or node.op == "concat"):
            images.update(node.inputs)

    def operand(emit: GraphBuilder, name: str, rank: int) -> str:
        shape = emit.type(name).shape
        if not shape:
            return name
        if name in converted and len(shape) == rank:
            return converted[name]
        if (name, rank) not in transposed:
            transposed[name, rank] = emit.transpose(
                emit.reshape(name, (1,) * (rank - len(shape)) + shape), _order(rank)
            )
        return transposed[name, rank]

    def rule(emit: GraphBuilder, node: Node) -> str:
        operator, rank = OPERATORS[node.op], graph.types[node.output].rank
        follows = any(name in converted and emit.type(name).rank == rank for name in node.inputs)
        if node.op in ("else", "end_if", "end_loop"):
            transposed.clear()  # what a region has made does not outlast it
        if node.op == "transpose" and node.output in images and node.attrs["order"] == _back(rank):
            converted[node.output] = node.inputs[0]  # the model itself has it channels-last
            return unchanged(emit, node)
        if node.attrs.get("channels_last") is False:
            filters = (*range(2, rank), 1, 0)
            inputs = [
                emit.transpose(name, filters) if number == operator.weights else operand(emit, name, rank)
                for number, name in enumerate(node.inputs)
            ]
            attrs = {**node.attrs, "channels_last": True}
            if operator.weights == len(inputs):
                return emit.transpose(emit(node.op, *inputs, **attrs), (rank - 1, rank - 2, *range(rank - 2)))
        elif follows and (operator.scalar or operator.permuted):
            inputs = [operand(emit, name, rank) for name in node.inputs]
            attrs = operator.permuted(_order(rank), **node.attrs) if operator.permuted else dict(node.attrs)
        else:
            return _last_axis_apart(emit, node) if node.op == "interpolate" else unchanged(emit, node)
        converted[node.output] = emit(node.op, *inputs, **attrs)
        return emit.transpose(converted[node.output], _back(rank))

    return rewrite(graph, rule)


def _last_axis_apart(emit: GraphBuilder, node: Node) -> str:
    """Blending along the last axis loads lane by lane, so it goes alone, where the tensor is smallest."""
    (x,), attrs = node.inputs, node.attrs
    *others, last = range(len(attrs["shape"]))
    if attrs["divisors"][last] == 1 or all(attrs["divisors"][axis] == 1 for axis in others):
        return unchanged(emit, node)
    grows = typical(math.prod(attrs["shape"][:last]) - math.prod(emit.type(x).shape[:last])) > 0
    for axes in ([last], others) if grows else (others, [last]):
        x = emit("interpolate", x, **only_along(axes, emit.type(x).shape, **attrs))
    return x


def _order(rank: int) -> tuple[int, ...]:
    return (0, *range(2, rank), 1)


def _back(rank: int) -> tuple[int, ...]:
    return (0, rank - 1, *range(1, rank - 1))
