"""Recurrent layers whose weights are bytes, in a model that quantises its activations as it runs."""

from __future__ import annotations

from stages.create.builder import GraphBuilder
from stages.create.passes.integers.operands import flipped, is_moderate, made_by
from stages.ir.dtypes import DType
from stages.ir.graph import Node
from stages.ir.operators.recurrence import CODES

# Fewer units gain nothing by the rounding of their state, and more would leave it under 12 bits.
_UNITS = range(64, 2049, 2)


def quantised(emit: GraphBuilder, node: Node) -> str | None:
    """A `recurrence`, if its weights have a scale for each column at most."""
    x, weights, *others = node.inputs
    turn = made_by(emit, weights, "transpose")
    source = made_by(emit, turn.inputs[0] if turn else weights, "dequantize")
    if not source or not emit.is_constant(weights) or emit.type(weights).dtype is not DType.FLOAT32:
        return None
    directions, hidden, columns = shape = emit.type(weights).shape
    if (
        hidden not in _UNITS
        or emit.type(source.inputs[0]).dtype.itemsize > 1
        or emit.type(x).dtype is not DType.FLOAT32
    ):
        return None

    def turned(name: str) -> str:
        own = emit.type(name).shape
        name = emit.reshape(name, (*[1] * (3 - len(own)), *own))
        return emit("transpose", name, **turn.attrs) if turn else name

    def by_column(name: str) -> str:
        return emit.reshape(emit("broadcast", name, shape=(directions, 1, columns)), (directions, columns))

    codes, scales, zeros = map(turned, source.inputs)
    varies_along_the_sum = any(emit.type(each).shape[1] != 1 for each in (scales, zeros))
    if varies_along_the_sum or emit.type(codes).shape != shape or not is_moderate(emit, scales):
        return None
    if not emit.type(codes).dtype.is_signed:
        codes, zeros = flipped(emit, codes), flipped(emit, zeros)
    spans = emit("mul", scales, emit.scalar(CODES, scales))
    return emit("quantised_recurrence", x, codes, by_column(spans), by_column(zeros), *others, **node.attrs)
