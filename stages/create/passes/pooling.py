"""Averaging before a linear layer rather than after it, so that the layer has fewer positions to compute.

A layer that treats each position alike commutes with an average over positions, and so do its bias and a residual.
That reorders sums, as Winograd's algorithm does, and so is not done to a layer that counts.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping

from stages.create.builder import GraphBuilder
from stages.create.passes.counting import counts
from stages.create.passes.rewrite import rewrite, unchanged
from stages.ir.dtypes import DType
from stages.ir.graph import MARKS, Graph, Node
from stages.ir.sizes import typical

_FEWEST_COLUMNS = 16  # a layer with fewer costs little more than averaging its input
_LEAST_SHRINKING = 2
_DEEPEST = 4  # sums between the layer and the average


def pool_first(graph: Graph) -> Graph:
    """For images whose channels are last, and so after the layout pass."""
    pools = {node.output for node in graph.nodes if _averages_positions(graph, node)}
    if not pools:
        return graph
    uses = Counter([*graph.outputs, *(name for node in graph.nodes for name in node.inputs)])
    private: dict[str, Node] = {}  # what makes each tensor that has one reader

    def rule(emit: GraphBuilder, node: Node) -> str:
        if node.op in MARKS:
            private.clear()  # a layer must not move into a loop
        if node.output in pools and (steps := _back_to_layers(emit, private, node.inputs[0])):
            return _pooled(emit, node, steps, node.inputs[0])
        if uses[node.output] == 1:
            private[node.output] = node
        return unchanged(emit, node)

    return rewrite(graph, rule)


def _back_to_layers(emit: GraphBuilder, private: Mapping[str, Node], name: str, depth: int = 0) -> dict[str, Node]:
    """The layers of which a tensor is a sum, and the additions on the way."""
    if not (node := private.get(name)) or depth > _DEEPEST:
        return {}
    if node.op != "add":
        return {name: node} if _is_layer(emit, node) else {}
    terms = [each for each in node.inputs if not _is_uniform(emit, each)]
    if any(emit.type(each).shape != emit.type(name).shape for each in terms):
        return {}
    steps = {key: step for each in terms for key, step in _back_to_layers(emit, private, each, depth + 1).items()}
    return steps and {name: node, **steps}


def _pooled(emit: GraphBuilder, pool: Node, steps: Mapping[str, Node], name: str) -> str:
    def again(node: Node, *inputs: str) -> str:
        emit.origin = node.origin
        return emit(node.op, *inputs, **node.attrs)

    if not (node := steps.get(name)):
        return name if _is_uniform(emit, name) else again(pool, name)
    if node.op == "add":
        return again(node, *(_pooled(emit, pool, steps, each) for each in node.inputs))
    return again(node, again(pool, node.inputs[0]), node.inputs[1])


def _is_uniform(emit: GraphBuilder, name: str) -> bool:
    """Whether it is the same at every position, as a bias is."""
    return set(emit.type(name).shape[:-1]) <= {1}


def _averages_positions(graph: Graph, node: Node) -> bool:
    """With weights that add up to 1, which they do not where padding counts or fills a window."""
    if node.op not in ("average_pool", "reduce_mean"):
        return False
    x, result = graph.types[node.inputs[0]], graph.types[node.output]
    if x.dtype is not DType.FLOAT32 or not 0 < typical(result.size) * _LEAST_SHRINKING <= typical(x.size):
        return False
    if node.op == "reduce_mean":
        return x.rank - 1 not in node.attrs["axes"]
    return node.attrs["channels_last"] and not any(node.attrs["pads"])


def _is_layer(emit: GraphBuilder, node: Node) -> bool:
    """A matmul with one matrix of weights, or a 1x1 convolution that amounts to it."""
    if node.op not in ("matmul", "conv") or not emit.is_constant(node.inputs[1]) or emit.is_constant(node.inputs[0]):
        return False
    x, weights = map(emit.type, node.inputs)
    if x.dtype is not DType.FLOAT32 or set(weights.shape[:-2]) - {1} or weights.shape[-1] < _FEWEST_COLUMNS:
        return False
    if node.op == "conv":
        attrs = node.attrs
        if not attrs["channels_last"] or {attrs["groups"], *attrs["strides"]} != {1} or any(attrs["pads"]):
            return False
    return x.rank >= weights.rank and not counts(node, emit.value(node.inputs[1]))
