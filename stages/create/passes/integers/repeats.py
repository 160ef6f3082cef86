"""Quantising a tensor once, where a model does it again for each of its readers."""

from __future__ import annotations

from collections.abc import Hashable

from stages.create.builder import GraphBuilder
from stages.create.passes.rewrite import rewrite, unchanged
from stages.ir.graph import MARKS, Graph, Node
from stages.ir.operators import OPERATORS


def without_repeats(graph: Graph) -> Graph:
    """Also the arithmetic on single numbers by which a scale and a zero point follow from a tensor's range."""
    made: dict[Hashable, str] = {}

    def operand(emit: GraphBuilder, name: str) -> Hashable:
        is_number = emit.is_constant(name) and emit.type(name).size == 1
        return (emit.type(name), emit.value(name).tobytes()) if is_number else name

    def rule(emit: GraphBuilder, node: Node) -> str:
        if node.op in MARKS:
            made.clear()
        is_part = node.op == "quantize" or graph.types[node.output].size == 1
        if not is_part or OPERATORS[node.op].is_control or all(map(emit.is_constant, node.inputs)):
            return unchanged(emit, node)
        key = node.op, *(operand(emit, name) for name in node.inputs), *sorted(node.attrs.items())
        if key not in made:
            made[key] = unchanged(emit, node)
        return made[key]

    return rewrite(graph, rule) if any(node.op == "quantize" for node in graph.nodes) else graph
