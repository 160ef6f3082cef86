"""A recurrent layer: one product for the inputs of all steps, and then a loop over the states alone."""

from __future__ import annotations

import dataclasses
import operator
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stages.create.builder import GraphBuilder
from stages.create.frontends.decompositions import compound, integer_products
from stages.ir.operators.cells import GATES, Cell
from stages.ir.sizes import same


@dataclass(frozen=True)
class Layer:
    """Its operands, in ONNX's order and shapes. All but the lengths have an axis of directions first."""

    weights: str
    recurrence: str
    bias: str | None  # all of the weights', then all of the recurrence's
    lengths: str | None
    states: Sequence[str | None]
    peepholes: str | None = None
    quantisation: Sequence[str] = ()  # a scale and a zero point for each row of the weights, if those are integers

    def only(self, emit: GraphBuilder, direction: int) -> Layer:
        def own(x: str) -> str:
            return stretch(emit, x, 0, direction, 1)

        bias, peepholes, *states = (each and own(each) for each in (self.bias, self.peepholes, *self.states))
        quantisation = [*map(own, self.quantisation)]
        return Layer(own(self.weights), own(self.recurrence), bias, self.lengths, states, peepholes, quantisation)


def stretch(emit: GraphBuilder, x: str, axis: int, start: int, count: int) -> str:
    """Of one axis."""
    shape = emit.type(x).shape
    starts = tuple(start if each == axis else 0 for each in range(len(shape)))
    return emit("slice", x, starts=starts, steps=(1,) * len(shape), shape=(*shape[:axis], count, *shape[axis + 1 :]))


def _biases(emit: GraphBuilder, cell: Cell, bias: str, hidden: int) -> tuple[str, str | None]:
    """What can be added to the inputs beforehand, and what cannot since a gate scales it."""
    shape, columns = emit.type(bias).shape, GATES[cell.kind] * hidden
    emit.require(len(shape) == 2 and same(shape[1], 2 * columns), f"has biases that do not fit {hidden} units")
    free = columns - hidden * cell.linear_before_reset
    total = emit("add", stretch(emit, bias, 1, 0, free), stretch(emit, bias, 1, columns, free))
    if free == columns:
        return total, None
    total = emit("concat", total, stretch(emit, bias, 1, free, hidden), axis=1)
    return total, stretch(emit, bias, 1, columns + free, hidden)


def _input_products(emit: GraphBuilder, x: str, layer: Layer) -> str:
    """For all steps and directions at once."""
    directions, columns, features = emit.type(layer.weights).shape
    weights = emit.transpose(emit.reshape(emit.widen(layer.weights), (directions * columns, features)), (1, 0))
    if not layer.quantisation:
        return emit("matmul", emit.widen(x), weights)
    scale, zero = (emit.reshape(each, (directions * columns,)) for each in layer.quantisation)
    return integer_products.dynamic(emit, x, weights, scale, zero)


def sweep(emit: GraphBuilder, cell: Cell, direction: str, x: str, layer: Layer) -> list[str]:
    """Over `x` of `(steps, batch, features)`.

    Returns all steps' outputs as `(steps, directions, batch, hidden)`, then each final state without the first axis.
    """
    operands = x, layer.weights, layer.recurrence
    if any(emit.type(each).rank != 3 for each in operands):
        raise emit.refusal(cell.kind, "its input and its weights must have three axes", *operands)
    if any(emit.type(each).rank == 0 for each in (layer.lengths, layer.peepholes, *layer.states) if each):
        raise emit.refusal(cell.kind, "its lengths, states and peepholes cannot be scalars", *operands)
    (steps, _, _), dtype = emit.type(x).shape, emit.type(x).dtype
    (directions, columns, _), hidden = emit.type(layer.weights).shape, emit.type(layer.recurrence).shape[2]
    emit.require(operator.index(hidden) > 0, "has no units")
    x, vectors = _input_products(emit, x, layer), layer.peepholes
    if layer.bias:
        bias, scaled = _biases(emit, cell, emit.widen(layer.bias), hidden)
        x, vectors = emit("add", x, compound.reshape(emit, bias, (directions * columns,))), vectors or scaled
    result = emit(
        "recurrence",
        x,
        emit.transpose(emit.widen(layer.recurrence), (0, 2, 1)),
        layer.lengths or emit.constant(np.array(0, np.int32)),
        *(emit.widen(each) if each else emit.scalar(0, x) for each in (vectors, *layer.states)),
        direction=direction,
        **{name: value for name, value in dataclasses.asdict(cell).items() if value is not None},
    )
    finals = (stretch(emit, result, 0, steps + number, 1) for number in range(len(layer.states)))
    results = stretch(emit, result, 0, 0, steps), *(compound.without_axes(emit, each, [0]) for each in finals)
    return [emit.cast(each, dtype) for each in results]
