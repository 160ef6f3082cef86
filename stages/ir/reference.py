"""A graph's NumPy meaning: the truth that trials are checked against, and the constant folder."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from stages.ir.dtypes import Array, converted, holds_floats
from stages.ir.graph import Graph, Node, TensorType
from stages.ir.operators import OPERATORS

_COPIES = ("identity", "reshape", "transpose", "slice", "bitcast")  # which must not pay for, or suffer, a conversion


def evaluate_node(node: Node, operands: Sequence[Array]) -> Array:
    """The node's result as generated code gives it: computed in `DType.compute`, and stored in its own dtype."""
    types = [TensorType.of(each) for each in operands]
    if node.op not in _COPIES:
        operands = [converted(each, type.dtype.compute) for each, type in zip(operands, types, strict=True)]
    return converted(meaning(node, operands), OPERATORS[node.op].infer(*types, **node.attrs).dtype)


def meaning(node: Node, operands: Sequence[Array]) -> Array:
    with np.errstate(all="ignore"):
        return np.asarray(OPERATORS[node.op].evaluate(*operands, **node.attrs))


def reference(graph: Graph, inputs: Mapping[str, Array]) -> dict[str, Array]:
    """The graph's outputs, with all floating-point arithmetic done in float64."""
    values = {**graph.constants, **inputs}
    uses = Counter([*graph.outputs, *(name for node in graph.nodes for name in node.inputs)])
    for node in graph.nodes:
        values[node.output] = meaning(node, [widened(values[name]) for name in node.inputs])
        for name in node.inputs:
            uses[name] -= 1
            if not uses[name]:
                del values[name]
    return {name: widened(values[name]) for name in graph.outputs}


def widened(array: Array) -> Array:
    return array.astype(np.float64, copy=False) if holds_floats(array) else array
