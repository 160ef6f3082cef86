"""Layers that count or compare, such as a box filter over a mask or an edge filter, and must not round differently."""

from __future__ import annotations

import numpy as np

from stages.create.builder import GraphBuilder
from stages.create.passes.rewrite import rewrite, unchanged
from stages.ir.dtypes import Array, DType, converted
from stages.ir.graph import Graph, Node
from stages.ir.operators.convolution import Convolution
from stages.ir.reference import Constants

_MOST_SIZES = 8  # of a designed filter's weights. Those of a trained one are nearly all different
_GLANCE = 32  # weights of each filter, which are enough to tell that of most


def filters_of(layer: Node, weights: Array) -> Array:
    """The magnitudes of a convolution's or a matmul's weights, with a row for each output channel."""
    return np.abs(_by_channel(layer, weights))


def _by_channel(layer: Node, weights: Array) -> Array:
    weights = converted(weights, DType.of(weights.dtype).compute)
    is_last = layer.attrs.get("channels_last", True)
    return weights.reshape(-1, weights.shape[-1]).T if is_last else weights.reshape(len(weights), -1)


def counts(layer: Node, weights: Array) -> bool:
    """Whether any of its filters has only whole numbers, or weights of only a few sizes."""
    if not weights.size:
        return False
    filters = _by_channel(layer, weights)
    glance = np.abs(filters[:, :_GLANCE])
    filters = np.abs(filters[_are_whole(glance) | (_sizes(glance) <= _MOST_SIZES)])
    taps = np.count_nonzero(filters, axis=1)
    return bool(((_are_whole(filters) | (_sizes(filters) <= np.clip(taps // 2, 1, _MOST_SIZES))) & (taps > 0)).any())


def _are_whole(filters: Array) -> Array:
    return np.asarray((filters == np.floor(filters)).all(axis=1))


def _sizes(filters: Array) -> Array:
    """How many different magnitudes above 0 each has."""
    ranked = np.sort(filters, axis=1)
    return np.asarray((ranked[:, 1:] != ranked[:, :-1]).sum(axis=1) + (ranked[:, 0] > 0))


def mark_direct(graph: Graph, every: bool) -> Graph:
    """Have convolutions summed term by term: `every` one, or those whose weights count or are not known.

    The mark is in the task's key, so no log can bring Winograd's algorithm back. Tasks that it could not serve anyway
    get none, and keep their keys.
    """
    convolutions = [(node, conv) for node in graph.nodes if (conv := _of_floats(graph, node))]
    constants = Constants(graph) if convolutions else {}

    def needs_mark(node: Node, conv: Convolution) -> bool:
        if node.inputs[1] not in constants:
            return conv.suits_winograd  # the algorithm for one axis takes only constant weights
        return (conv.suits_winograd or conv.suits_winograd_1d) and (every or counts(node, constants[node.inputs[1]]))

    marked = {node.output for node, conv in convolutions if needs_mark(node, conv)}

    def rule(emit: GraphBuilder, node: Node) -> str:
        return emit("conv", *node.inputs, **node.attrs, direct=True) if node.output in marked else unchanged(emit, node)

    return rewrite(graph, rule) if marked else graph


def _of_floats(graph: Graph, node: Node) -> Convolution | None:
    if node.op != "conv" or "into" in node.attrs:
        return None
    x, w = (graph.types[name] for name in node.inputs)
    return Convolution.of(x.shape, w.shape, **node.attrs) if x.dtype.is_float else None
