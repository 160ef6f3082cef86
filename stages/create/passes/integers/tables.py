"""A byte that follows from one other byte is looked up, if computing it takes long.

Such is any activation between a `dequantize` and a `quantize`, in however many steps a quantiser has spelt it. The
table is those same steps on all 256 values, as a constant.
"""

from __future__ import annotations

import numpy as np

from stages.create.builder import GraphBuilder
from stages.create.passes.rewrite import rewrite, unchanged
from stages.ir.graph import Graph, Node
from stages.ir.operators import OPERATORS
from stages.ir.reference import Constants, ancestry

# In instructions for one vector of floats.
_QUICK = ("dequantize", "flip_sign_bit", "cast", "identity", "add", "sub", "mul", "neg", "abs", "relu")
_COSTS = dict.fromkeys((*_QUICK, "maximum", "minimum", "leaky_relu", "prelu"), 1) | {"quantize": 4}
_SLOW = _LOOKUP = 12


def tables(graph: Graph) -> Graph:
    types, constants, producers = graph.types, Constants(graph), {node.output: node for node in graph.nodes}
    roots: dict[str, str] = {}  # the byte from which each element of a tensor follows

    def is_byte(name: str) -> bool:
        return types[name].dtype.is_integer and types[name].dtype.itemsize == 1

    for node in graph.nodes:
        varying = [name for name in node.inputs if not (name in constants and types[name].size == 1)]
        found = {roots.get(name, name) for name in varying}
        if not OPERATORS[node.op].scalar or len(found) != 1 or (root := found.pop()) in constants:
            continue
        if is_byte(root) and types[root].shape == types[node.output].shape != ():
            roots[node.output] = root

    def rule(emit: GraphBuilder, node: Node) -> str:
        if node.op != "quantize" or node.output not in roots or not is_byte(node.output):
            return unchanged(emit, node)
        leaves, steps = ancestry(node.output, lambda name: producers[name] if name in roots else None)
        if sum(_COSTS.get(step.op, _SLOW) for step in steps) <= _LOOKUP:
            return unchanged(emit, node)
        root = roots[node.output]
        values = {name: emit.reshape(name, ()) for name in sorted(leaves - {root})}
        values[root] = emit.constant(np.arange(256, dtype=np.uint8).view(types[root].dtype.numpy))
        for step in steps:
            values[step.output] = emit(step.op, *(values[name] for name in step.inputs), **step.attrs)
        return emit("look_up", root, values[node.output])

    return rewrite(graph, rule) if roots else graph
