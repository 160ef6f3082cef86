"""Folding per-channel scales and shifts, which is what a batch norm decomposes into, into weights and biases."""

from __future__ import annotations

from collections import Counter

from stages.create.builder import GraphBuilder
from stages.create.passes.rewrite import rewrite, unchanged
from stages.ir.graph import Graph, Node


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
            return emit("add", layer.output, emit("add", bias, constant)) if bias else unchanged(emit, node)
        weights = emit("mul", layer.inputs[1], emit.reshape(constant, shape))
        emit.origin = layer.origin
        scaled = emit(layer.op, layer.inputs[0], weights, **layer.attrs)
        emit.origin = node.origin
        return emit("add", scaled, emit("mul", bias, constant)) if bias else scaled

    return rewrite(graph, rule)


def _with_constant(emit: GraphBuilder, node: Node) -> tuple[str, str] | None:
    """The operands of a commutative node with the constant one last, if exactly one is."""
    variable, constant = sorted(node.inputs, key=emit.is_constant)
    return (variable, constant) if emit.is_constant(constant) and not emit.is_constant(variable) else None


def _scale_for_weights(emit: GraphBuilder, layer: Node, scale: str) -> tuple[int, ...] | None:
    """The shape in which `scale` applies to the layer's weights, if it varies only by output channel."""
    if layer.op not in ("conv", "matmul") or not emit.is_constant(layer.inputs[1]):
        return None
    output, weights, type = emit.type(layer.output), emit.type(layer.inputs[1]), emit.type(scale)
    if weights.dtype.is_half:  # scaled weights could leave its range, where the sum in float32 does not
        return None
    channels_first = layer.op == "conv" and not layer.attrs["channels_last"]
    shape = (1,) * (output.rank - type.rank) + type.shape
    channel = 1 if channels_first else -1
    if len(shape) != output.rank or shape[channel] != type.size or type.size not in (1, output.shape[channel]):
        return None
    return (type.size, *(1,) * (weights.rank - 1)) if channels_first else (type.size,)
