"""A graph's NumPy meaning: the truth that trials are checked against, and the constant folder."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from stages.ir.dtypes import Array
from stages.ir.graph import Graph, Node
from stages.ir.operators import OPERATORS


def evaluate_node(node: Node, operands: Sequence[Array]) -> Array:
    with np.errstate(all="ignore"):
        return np.asarray(OPERATORS[node.op].evaluate(*operands, **node.attrs))


def reference(graph: Graph, inputs: Mapping[str, Array]) -> dict[str, Array]:
    """The graph's outputs, with all floating-point arithmetic done in float64."""
    values = {**graph.constants, **inputs}
    uses = Counter([*graph.outputs, *(name for node in graph.nodes for name in node.inputs)])
    for node in graph.nodes:
        values[node.output] = evaluate_node(node, [_widened(values[name]) for name in node.inputs])
        for name in node.inputs:
            uses[name] -= 1
            if not uses[name]:
                del values[name]
    return {name: _widened(values[name]) for name in graph.outputs}


def _widened(array: Array) -> Array:
    return array.astype(np.float64, copy=False) if array.dtype.kind == "f" else array
