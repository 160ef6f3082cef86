"""Keeping the activations of a float16 network in float32, on a CPU.

It computes in float32 anyway. Rounding between tasks would only lose accuracy, and rule out chains and Winograd's
algorithm. Weights, inputs and outputs keep their dtype, as does whatever is only moved, such as a decoder's cache.
"""

from __future__ import annotations

from stages.create.builder import GraphBuilder
from stages.create.passes.rewrite import rewrite, unchanged
from stages.ir.dtypes import DType
from stages.ir.graph import Graph, Node
from stages.ir.operators import OPERATORS

_HALF = DType.FLOAT16  # bfloat16 may have a dot instruction
_PRODUCTS = ("matmul", "conv", "conv_backward_data", "block_matmul", "attention")
_WINDOWS = ("max_pool", "average_pool", "interpolate")
_VIEWS = ("identity", "reshape", "transpose", "broadcast", "stretch")
_MOVES = (*_VIEWS, "concat", "pad", "extend", "slice", "gather", "resize_nearest")
_BY_DTYPE = ("bitcast", "quantize", "dequantize")  # whose meaning depends on it


def wide_activations(graph: Graph) -> Graph:
    """A lone product has nothing to gain."""
    if sum(node.op in _PRODUCTS and graph.types[node.output].dtype is _HALF for node in graph.nodes) < 2:
        return graph
    unrounded: set[str] = set()  # casts to float16 that this pass has added, and that a reader may skip

    def wide(emit: GraphBuilder, name: str) -> str:
        return emit.producers[name].inputs[0] if name in unrounded else emit.widen(name)

    def rule(emit: GraphBuilder, node: Node) -> str:
        operands = node.inputs[:1] if node.op == "block_matmul" else node.inputs  # its scales stay narrow
        halves = {name for name in operands if emit.type(name).dtype is _HALF}
        activations = {name for name in halves if not emit.is_constant(name)}
        if not activations or not (activations <= unrounded if node.op in _MOVES else _computes(node)):
            return unchanged(emit, node)
        result = emit(node.op, *(wide(emit, name) if name in halves else name for name in node.inputs), **node.attrs)
        if emit.type(result).dtype is graph.types[node.output].dtype:
            return result
        unrounded.add(node.output)
        return emit.cast(result, _HALF)

    return rewrite(graph, rule)


def _computes(node: Node) -> bool:
    operator = OPERATORS[node.op]
    is_listed = bool(operator.scalar or operator.fold or operator.expand) or node.op in (*_PRODUCTS, *_WINDOWS)
    return is_listed and node.op not in _BY_DTYPE and "into" not in node.attrs
