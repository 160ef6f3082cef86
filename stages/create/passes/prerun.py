"""Taking out of a graph what does not depend on its inputs."""

from __future__ import annotations

import dataclasses

import numpy as np

from stages.create.builder import GraphBuilder
from stages.create.limits import require_computable
from stages.create.passes.rewrite import rewrite, unchanged
from stages.ir.graph import MARKS, Graph, Node
from stages.ir.operators import OPERATORS, is_map
from stages.ir.reference import Constants
from stages.ir.sizes import SizeNeededError, is_open, typical

_LARGEST_FOLDED_BROADCAST = 1 << 18  # bytes


def fold_constants(graph: Graph) -> Graph:
    """The constant part becomes constants, whose values are computed when the weights are prepared."""
    graph = _without_open_empties(graph)
    folded, needed = set(Constants(graph)) - _spread(graph), {*graph.inputs, *graph.outputs}
    nodes = []
    for node in reversed(graph.nodes):
        if node.op in MARKS or (node.output in needed and node.output not in folded):
            needed.update(node.inputs, [node.output])
            nodes.append(node)
    _require_foldable(graph, folded & needed)
    types = {name: type for name, type in graph.types.items() if name in needed}
    return dataclasses.replace(
        graph, nodes=tuple(nodes[::-1]), types=types, constants=Constants(graph, folded & needed)
    )


def _require_foldable(graph: Graph, names: set[str]) -> None:
    weights, wanted = sum(graph.types[name].nbytes for name in graph.constants), set(names)
    for node in reversed(graph.nodes):
        if node.output in wanted and (type := graph.types[node.output]).size:
            require_computable(type.nbytes, node.origin or node.op, weights)
            wanted.update(node.inputs)


def _spread(graph: Graph) -> set[str]:
    """Large broadcasts, and what only moves them about. Readers that can compute them are spared the memory."""
    readers, spread = graph.readers(), set[str]()
    for node in graph.nodes:
        spreads = node.op == "broadcast" or (OPERATORS[node.op].element and spread.intersection(node.inputs))
        large = typical(graph.types[node.output].nbytes) > _LARGEST_FOLDED_BROADCAST
        if spreads and large and all(map(is_map, readers[node.output])):
            spread.add(node.output)
    return spread


def fold_empty(graph: Graph) -> Graph:
    """Fold only what is empty or made of what is, since no template has loops that never run."""

    def rule(emit: GraphBuilder, node: Node) -> str:
        result = unchanged(emit, node)
        has_empty = not all(emit.type(name).size for name in (result, *node.inputs))
        return emit.constant(emit.value(result)) if has_empty and emit.is_constant(result) else result

    return rewrite(_without_open_empties(graph), rule)


def _without_open_empties(graph: Graph) -> Graph:
    """A tensor that has an open size and is always empty becomes a view of an empty constant, which takes no code."""
    found = {name for name, type in graph.types.items() if 0 in type.shape and not type.is_known_empty}

    def rule(emit: GraphBuilder, node: Node) -> str:
        type = graph.types[node.output]
        if node.output in found:
            return emit.reshape(emit.constant(np.empty(0, type.dtype.numpy)), type.shape)
        if (
            type.size
            and not (is_map(node) or OPERATORS[node.op].is_control)
            and any(0 in (shape := emit.type(name).shape) and is_open(shape) for name in node.inputs)
        ):
            raise SizeNeededError(f"{node.origin or node.op} has an empty operand beside open sizes.")
        return unchanged(emit, node)

    return rewrite(graph, rule) if found else graph
