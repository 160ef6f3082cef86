"""A graph's NumPy meaning: the truth that trials are checked against, and the constant folder."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from stages.ir.dtypes import Array, DType, converted, holds_floats
from stages.ir.graph import Graph, Node, TensorType
from stages.ir.operators import OPERATORS

_COPIES = ("identity", "reshape", "transpose", "slice", "bitcast")  # which must not pay for, or suffer, a conversion


def evaluate_node(node: Node, operands: Sequence[Array]) -> Array:
    """The node's result as generated code gives it: computed in `DType.compute`, and stored in its own dtype."""
    types = [TensorType.of(each) for each in operands]
    if node.op not in _COPIES:
        operands = [converted(each, type.dtype.compute) for each, type in zip(operands, types, strict=True)]
    result = meaning(node, _flushed(node, operands, types))
    return converted(result, OPERATORS[node.op].infer(*types, **node.attrs).dtype)


def _flushed(node: Node, operands: Sequence[Array], types: Sequence[TensorType]) -> Sequence[Array]:
    """Generated code takes denormals for zero. That matters by more than a denormal only to an abrupt operator."""
    keeps = node.op == "bitcast" or (node.op == "cast" and DType(node.attrs["dtype"]).is_float)
    if keeps or not OPERATORS[node.op].abrupt:
        return operands
    return [
        np.where(np.abs(x) < np.finfo(type.dtype.compute.numpy).tiny, np.copysign(0, x), x)
        if type.dtype.is_float
        else x
        for x, type in zip(operands, types, strict=True)
    ]


def meaning(node: Node, operands: Sequence[Array]) -> Array:
    with np.errstate(all="ignore"):
        return np.asarray(OPERATORS[node.op].evaluate(*operands, **node.attrs))


def reference(graph: Graph, inputs: Mapping[str, Array]) -> dict[str, Array]:
    """The graph's outputs, with all floating-point arithmetic done in float64."""
    values = {**graph.constants, **inputs}
    uses = Counter([*graph.outputs, *(name for node in graph.nodes for name in node.inputs)])
    for node in graph.nodes:
        operands, types = [widened(values[name]) for name in node.inputs], [graph.types[name] for name in node.inputs]
        values[node.output] = meaning(node, _flushed(node, operands, types))
        for name in node.inputs:
            uses[name] -= 1
            if not uses[name]:
                del values[name]
    return {name: widened(values[name]) for name in graph.outputs}


def widened(array: Array) -> Array:
    return array.astype(np.float64, copy=False) if holds_floats(array) else array
