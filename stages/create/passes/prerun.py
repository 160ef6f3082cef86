"""Taking out of a graph what does not depend on its inputs."""

from __future__ import annotations

import dataclasses

from stages.create.builder import GraphBuilder
from stages.create.passes.rewrite import rewrite, unchanged
from stages.ir.constants import Constants
from stages.ir.graph import Graph, Node


def fold_constants(graph: Graph) -> Graph:
    """The constant part becomes constants, whose values are computed when the weights are prepared."""
    constants, needed = Constants(graph), {*graph.inputs, *graph.outputs}
    nodes = []
    for node in reversed(graph.nodes):
        if node.output in needed and node.output not in constants:
            needed.update(node.inputs)
            nodes.append(node)
    types = {name: type for name, type in graph.types.items() if name in needed}
    return dataclasses.replace(graph, nodes=tuple(reversed(nodes)), types=types, constants=Constants(graph, needed))


def fold_empty(graph: Graph) -> Graph:
    """Fold only what is empty or made of what is, since no template has loops that never run."""

    def rule(emit: GraphBuilder, node: Node) -> str:
        result = unchanged(emit, node)
        has_empty = not all(emit.type(name).size for name in (result, *node.inputs))
        return emit.constant(emit.value(result)) if has_empty and emit.is_constant(result) else result

    return rewrite(graph, rule)
