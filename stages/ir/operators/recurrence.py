"""The loop of a recurrent layer over its states. The layer's inputs have been multiplied by their weights already.

| operand | shape                              |                                                  |
| x       | steps, batch, directions * columns | the columns are `gates * hidden`                 |
| weights | directions, hidden, columns        |                                                  |
| lengths | batch                              | optional                                         |
| vectors | directions, vectors * hidden       | optional: see `Cell.vectors`                     |
| states  | directions, batch, hidden          | optional; one operand for each of `Cell.states`  |

A scalar stands in the place of an operand that is absent, and an absent state starts as zeros. The result is
`(steps + states, directions, batch, hidden)`: the output of each step, and then the final states.

A `quantised_recurrence` has three operands for the weights, which are `(codes - zeros) * spans / CODES`. The codes are
int8, and the others `(directions, columns)`. Each row of a state is rounded to 16 bits or a little less for its
product, by its largest element, so that the sums are of integers.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from stages.ir.dtypes import Array, DType
from stages.ir.graph import TensorType
from stages.ir.operators import activations, logic, pointwise, transcendental
from stages.ir.operators.cells import DIRECTIONS, GATES, Cell, Recurrence, Terms
from stages.ir.operators.operator import Domain, Operator, float_dtype, require
from stages.ir.sizes import require_same

_MEANINGS = {
    each.name: each.evaluate for family in (activations, logic, pointwise, transcendental) for each in family.OPERATORS
}
CODES = 256
LEAST_STATE = 2.0**-100  # a row is rounded as if it had such an element, so that its factor is finite


def largest_step(hidden: int) -> int:
    """What the largest element of a state is rounded to. No sum then overflows int32."""
    return int(min(DType.INT16.limits[1], DType.INT32.limits[1] // (CODES * hidden)))


def _form(x: TensorType, weights: TensorType, *others: TensorType, direction: str, **cell: Any) -> Recurrence:
    return Recurrence(Cell(**cell), DIRECTIONS[direction], x.shape[0], x.shape[1], weights.shape[1])


def _type(
    x: TensorType, weights: TensorType, lengths: TensorType, vectors: TensorType, *states: TensorType, **attrs: Any
) -> TensorType:
    require(x.rank == weights.rank == 3, "its input and its weights must have three axes")
    form = _form(x, weights, **attrs)
    cell, directions, hidden = form.cell, len(form.backwards), form.length
    columns, state = GATES[cell.kind] * hidden, (directions, form.batch, hidden)
    require_same(weights.shape, (directions, hidden, columns), f"its weights do not fit {hidden} units")
    require_same(x.shape[2:], (directions * columns,), f"the weights of its input do not fit {hidden} units")
    require(lengths.dtype.is_integer, "the lengths of its sequences must be integers")
    require(len(states) == len(cell.states), f"it has {len(cell.states)} states")
    for operand, shape, problem in (
        (lengths, (form.batch,), "it needs one length for each sequence of the batch"),
        (vectors, (directions, cell.vectors * hidden), f"its peepholes or biases do not fit {hidden} units"),
        *((each, state, "an initial state must have a row for each direction and each sequence") for each in states),
    ):
        if operand.rank:
            require_same(operand.shape, shape, problem)
    return TensorType((form.steps + len(states), *state), float_dtype(x, weights, vectors, *states))


def _quantised_type(
    x: TensorType, codes: TensorType, spans: TensorType, zeros: TensorType, *others: TensorType, **attrs: Any
) -> TensorType:
    result = _type(x, TensorType(codes.shape, spans.dtype), *others, **attrs)
    require(codes.dtype is zeros.dtype is DType.INT8 and result.dtype is DType.FLOAT32, "it takes int8 and float32")
    require(spans.shape == zeros.shape == codes.shape[::2], "it needs a span and a zero point for each column")
    require(codes.shape[1] % 2 == 0, "its units must come in pairs")
    return result


def _quantised(x: Array, codes: Array, spans: Array, zeros: Array, *others: Array, **attrs: Any) -> Array:
    def rounded(state: Array) -> Array:
        step = np.abs(state).max(-1, keepdims=True, initial=LEAST_STATE) / largest_step(codes.shape[1])
        return np.asarray(np.rint(state / step) * step)

    weights = (codes.astype(x.dtype) - zeros[:, None]) * (spans[:, None] / CODES)
    return _evaluate(x, weights, *others, factor=rounded, **attrs)


def _apply(op: str, *operands: Any) -> Array:
    return np.asarray(_MEANINGS[op](*operands))


def _evaluate(
    x: Array,
    weights: Array,
    lengths: Array,
    vectors: Array,
    *states: Array,
    factor: Callable[[Array], Array] = np.asarray,
    **attrs: Any,
) -> Array:
    form = _form(TensorType.of(x), TensorType.of(weights), **attrs)
    cell, directions, hidden, gates = form.cell, len(form.backwards), form.length, GATES[form.cell.kind]
    x = x.reshape(form.steps, form.batch, directions, gates, hidden)
    result = np.zeros((form.steps + len(states), directions, form.batch, hidden), x.dtype)
    for direction, backwards in enumerate(form.backwards):
        matrices = np.ascontiguousarray(weights[direction].reshape(hidden, gates, hidden).swapaxes(0, 1))
        own = list(vectors[direction].reshape(cell.vectors, hidden)) if vectors.ndim else []
        zeros = np.zeros((form.batch, hidden), x.dtype)
        values = {name: each[direction] if each.ndim else zeros for name, each in zip(cell.states, states, strict=True)}
        for time in range(form.steps)[:: -1 if backwards else 1]:
            is_running = time < lengths[:, None] if lengths.ndim else None
            for phase in cell.phases:
                inputs = [x[time, :, direction, gate] for gate in phase.gates]
                products = [factor(values[phase.factor]) @ matrices[gate] for gate in phase.gates]
                values |= phase.compute(Terms(cell, _apply, inputs, products, own, values.__getitem__, is_running))
            result[time, direction] = values["output"]
        result[form.steps :, direction] = [values[name] for name in cell.states]
    return result


def _longest(x: TensorType, *others: TensorType, **attrs: Any) -> int:
    return x.shape[0] + 1


OPERATORS = (
    Operator(
        "recurrence",
        _type,
        _evaluate,
        serial=_form,
        # With small values each step shrinks the errors of the one before, even where no activation has a bound.
        domains=dict.fromkeys(range(6), Domain.UNIT) | {2: Domain.INDEX},
        index_limit=_longest,
    ),
    Operator(
        "quantised_recurrence",
        _quantised_type,
        _quantised,
        serial=_form,
        domains=dict.fromkeys((0, 2, 5, 6, 7), Domain.UNIT) | {4: Domain.INDEX},
        index_limit=_longest,
    ),
)
