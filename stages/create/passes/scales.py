"""Folding per-channel scales and shifts, which is what a batch norm decomposes into, into weights and biases.

That reorders arithmetic, and so is done only to numbers of ordinary size, for which it changes nothing but the last
bits. What is not folded is still fused.
"""

from __future__ import annotations

from collections import Counter

import numpy as np

from stages.create.builder import GraphBuilder
from stages.create.passes.counting import counts, filters_of
from stages.create.passes.rewrite import rewrite, unchanged
from stages.ir.graph import Graph, Node

_LARGEST_FACTOR = 2.0**24  # a weight or a scale. Their products with an input leave it most of float32's range
_LARGEST_SHIFT = 256  # adding a larger one rounds a value of size 1 visibly, and may be meant to


def fold_scales(graph: Graph) -> Graph:
    uses = Counter([*graph.outputs, *(name for node in graph.nodes for name in node.inputs)])

    def private(emit: GraphBuilder, name: str) -> Node | None:
        """The node that makes a tensor, if nothing else needs it."""
        return emit.producers.get(name) if uses[name] <= 1 else None

    def rule(emit: GraphBuilder, node: Node) -> str:
        if node.op not in ("mul", "add") or not (operands := _with_constant(emit, node)):
            return unchanged(emit, node)
        x, constant = operands
        layer, bias = private(emit, x), None
        if layer and layer.op == "add" and (biased := _with_constant(emit, layer)):
            layer, bias = private(emit, biased[0]), biased[1]
        if not layer or not (shape := _scale_for_weights(emit, layer, constant)):
            return unchanged(emit, node)
        if node.op == "add":
            if bias and _shifts_merge(emit, bias, constant):
                return emit("add", layer.output, emit("add", bias, constant))
            return unchanged(emit, node)
        if not _scale_folds(emit, layer, constant) or (bias and not _largest(emit, bias) <= _LARGEST_SHIFT):
            return unchanged(emit, node)
        weights = emit("mul", layer.inputs[1], emit.reshape(constant, shape))
        emit.origin = layer.origin
        scaled = emit(layer.op, layer.inputs[0], weights, **layer.attrs)
        emit.origin = node.origin
        return emit("add", scaled, emit("mul", bias, constant)) if bias else scaled

    return rewrite(graph, rule)


def _largest(emit: GraphBuilder, name: str) -> float:
    """NaN if there is one, and that passes no test."""
    return float(np.abs(emit.value(name)).max(initial=0))


def _shifts_merge(emit: GraphBuilder, first: str, second: str) -> bool:
    """Not if one takes the other back, for then the rounding in between is all that they do."""
    are_small = all(_largest(emit, name) <= _LARGEST_SHIFT for name in (first, second))
    return are_small and bool((emit.value(first) != -emit.value(second)).any() or not _largest(emit, first))


def _scale_folds(emit: GraphBuilder, layer: Node, scale: str) -> bool:
    """Whether no weight would overflow, vanish or stop counting exactly."""
    weights, dtype = emit.value(layer.inputs[1]), emit.type(scale).dtype
    if not dtype.is_float:
        return True
    if not (weights.size and _largest(emit, scale) <= _LARGEST_FACTOR) or counts(layer, weights):
        return False
    filters, scales, tiny = filters_of(layer, weights), np.abs(emit.value(scale)).ravel(), np.finfo(dtype.numpy).tiny
    least = filters.min(axis=1, initial=1, where=filters >= tiny)
    return bool(filters.max() <= _LARGEST_FACTOR and ((least * scales >= tiny) | (scales == 0)).all())


def _with_constant(emit: GraphBuilder, node: Node) -> tuple[str, str] | None:
    """The operands of a commutative node with the constant one last, if exactly one is."""
    variable, constant = sorted(node.inputs, key=emit.is_constant)
    return (variable, constant) if emit.is_constant(constant) and not emit.is_constant(variable) else None


def _scale_for_weights(emit: GraphBuilder, layer: Node, scale: str) -> tuple[int, ...] | None:
    """The shape in which `scale` applies to the layer's weights, if it varies only by output channel."""
    if layer.op not in ("conv", "matmul") or "into" in layer.attrs or not emit.is_constant(layer.inputs[1]):
        return None
    output, weights, type = emit.type(layer.output), emit.type(layer.inputs[1]), emit.type(scale)
    if weights.dtype.is_half or weights.rank < 2:  # scaled halves could leave their range, where the sum does not
        return None
    channels_first = layer.op == "conv" and not layer.attrs["channels_last"]
    shape = (1,) * (output.rank - type.rank) + type.shape
    channel = 1 if channels_first else -1
    if len(shape) != output.rank or shape[channel] != type.size or type.size not in (1, output.shape[channel]):
        return None
    return (type.size, *(1,) * (weights.rank - 1)) if channels_first else (type.size,)
