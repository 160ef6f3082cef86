"""The two ends of a tensor that dynamic quantisation asks for, found together."""

from __future__ import annotations

from stages.create.builder import GraphBuilder
from stages.create.passes.integers.operands import is_all, made_by
from stages.ir.dtypes import DType
from stages.ir.graph import Node

ENDS = {"minimum": "reduce_min", "maximum": "reduce_max"}  # in the order of a span's


def end_of_span(emit: GraphBuilder, node: Node, spans: dict[str, str]) -> str | None:
    """If the node is the least or the greatest of 0 and a whole tensor. `spans` has those that this region can read."""
    found, zero = node.inputs
    view = made_by(emit, found, "reshape")
    reduction = made_by(emit, view.inputs[0] if view else found, ENDS[node.op])
    if not reduction or emit.is_constant(found) or emit.type(zero).rank or not is_all(emit, zero, 0):
        return None
    (x,), result = reduction.inputs, emit.type(found)
    if result.dtype is not DType.FLOAT32 or len(reduction.attrs["axes"]) != emit.type(x).rank:
        return None
    if x not in spans:
        spans[x] = emit("span", x)
    end = emit("slice", spans[x], starts=(list(ENDS).index(node.op),), steps=(1,), shape=(1,))
    return emit.reshape(end, result.shape)
