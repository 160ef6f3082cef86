"""Loops as one copy of their body for each turn: on a GPU, and where a turn changes a rank or a sequence."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np

from stages.create.frontends.decompositions import compound
from stages.create.frontends.onnx.op import OnnxOp, Value
from stages.create.limits import require_nodes

_MOST_TRIPS = 1024


def holds(call: OnnxOp, condition: str) -> bool:
    emit = call.emit
    if any(
        emit.type(name).dtype.is_float for name in emit.sources(condition)
    ):  # a graph for each value would be absurd
        call.unsupported(
            f"a condition from floating-point inputs {'to choose a rank' if emit.assumptions else 'on a GPU'}"
        )
    return bool(call.known(condition, "its condition").item())


def _require_modest(call: OnnxOp, trips: int, marks: list[int], most_operators: int | None) -> None:
    """Before each of at least `trips` iterations. `marks` collects how many operators there were before each.

    What is to come is foreseen from the cheapest so far, so that loops within loops are refused in their first trips.
    """
    marks.append(call.emit.operators)
    if trips > _MOST_TRIPS or (most_operators and marks[-1] - marks[0] > most_operators):
        call.unsupported(f"more than {_MOST_TRIPS} iterations that have to be unrolled")
    if len(marks) == 3:
        require_nodes(marks[2] + (trips - 2) * min(marks[1] - marks[0], marks[2] - marks[1]), call.label)


def loop(call: OnnxOp, most_operators: int | None = None) -> Sequence[Value]:
    emit, condition = call.emit, call.optional(1)
    limit = None if call.optional(0) is None else call.value(0).item()
    state = call.operands[2:]
    going = emit.constant(np.array(True)) if condition is None else condition
    steps: list[Sequence[str]] = []
    marks: list[int] = []
    is_counted = False  # whether only the limit can end it

    def step(trip: int) -> Sequence[Value]:
        return call.run("body", [emit.constant(np.array(trip, np.int64)), going, *state])

    for trip in itertools.count():
        if (limit is not None and trip >= limit) or (condition and not holds(call, going)):
            break
        _require_modest(call, limit if limit and is_counted else trip + 1, marks, most_operators)
        results = step(trip)
        is_counted = not condition or results[0] == going
        going, state = call.tensors(results[:1])[0], results[1 : 1 + len(state)]
        steps.append(call.tensors(results[1 + len(state) :]))
    call.attr("body")
    if not steps and call.output_count > len(state):
        return [*filter(None, state), *(_no_steps(call, x) for x in call.tensors(step(0)[1 + len(state) :]))]
    return [*filter(None, state), *(stacked(call, column, 0) for column in zip(*steps, strict=True))]


def scan(call: OnnxOp, state: Sequence[str], scanned: Sequence[tuple[str, int, bool]], length: int) -> list[str]:
    """Each of `scanned` comes with its axis, and whether that runs backwards. Rows are stacked on a first axis."""
    if not length:
        call.unsupported("an empty axis to scan")
    steps, marks = [], list[int]()
    for trip in range(length):
        _require_modest(call, length, marks, None)
        rows = [picked(call, x, axis, length - 1 - trip if back else trip) for x, axis, back in scanned]
        results = call.tensors(call.run("body", [*state, *rows]))
        state = results[: len(state)]
        steps.append(results[len(state) :])
    return [*state, *(stacked(call, column, 0) for column in zip(*steps, strict=True))]


def part(call: OnnxOp, x: str, axis: int, start: int, stop: int) -> str:
    rank = call.emit.type(x).rank
    return compound.sliced(call.emit, x, [slice(start, stop) if each == axis else slice(None) for each in range(rank)])


def picked(call: OnnxOp, x: str, axis: int, at: int) -> str:
    shape = call.emit.type(x).shape
    return call.emit.reshape(part(call, x, axis, at, at + 1), shape[:axis] + shape[axis + 1 :])


def stacked(call: OnnxOp, parts: Sequence[str], axis: int) -> str:
    """Along a new axis."""
    shapes = [call.emit.type(x).shape for x in parts]
    axis = call.axis(axis, len(shapes[0]) + 1)
    rows = [call.emit.reshape(x, (*shape[:axis], 1, *shape[axis:])) for x, shape in zip(parts, shapes, strict=True)]
    return call.emit("concat", *rows, axis=axis)


def _no_steps(call: OnnxOp, like: str) -> str:
    type = call.emit.type(like)
    return call.emit.constant(np.empty((0, *type.shape), type.dtype.numpy))
