"""Converters for branches and loops, which are resolved and unrolled: a graph has no control flow."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence

import numpy as np

from stages.create.frontends.decompositions import compound
from stages.create.frontends.onnx.op import Converter, OnnxOp, Value
from stages.create.limits import require_nodes

_MOST_TRIPS = 1024


def _if(call: OnnxOp) -> Sequence[Value]:
    emit, condition = call.emit, call.emit.reshape(call.input(), ())
    call.attr("then_branch"), call.attr("else_branch")
    if (known := emit.open_value(condition, branches=True)) is not None:
        return call.run("then_branch" if emit.choose(known.item()) else "else_branch")
    # A flag is worth a graph for each of its values. A condition computed from data would need one every run.
    is_flag = all(emit.type(name).size == 1 for name in emit.sources(condition))
    if not is_flag or _depends_on_floats(call, condition):
        pairs = list(zip(call.tensors(call.run("then_branch")), call.tensors(call.run("else_branch")), strict=True))
        if all(emit.type(a) == emit.type(b) for a, b in pairs):
            return [emit("select", condition, a, b) for a, b in pairs]
    return call.run("then_branch" if _holds(call, condition, "to choose between shapes") else "else_branch")


def _depends_on_floats(call: OnnxOp, x: str) -> bool:
    return any(call.emit.type(name).dtype.is_float for name in call.emit.sources(x))


def _holds(call: OnnxOp, condition: str, purpose: str) -> bool:
    if _depends_on_floats(call, condition):
        call.unsupported(f"a condition that is computed from floating-point inputs {purpose}")
    return bool(call.known(condition, "its condition").item())


def _require_modest(call: OnnxOp, trips: int, marks: list[int]) -> None:
    """Before each of at least `trips` iterations. `marks` collects how many operators there were before each.

    What is to come is foreseen from the cheapest so far, so that loops within loops are refused in their first trips.
    """
    if trips > _MOST_TRIPS:
        call.unsupported(f"more than {_MOST_TRIPS} iterations")
    marks.append(call.emit.operators)
    if len(marks) == 3:
        require_nodes(marks[2] + (trips - 2) * min(marks[1] - marks[0], marks[2] - marks[1]), call.label)


def _loop(call: OnnxOp) -> Sequence[Value]:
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
        if (limit is not None and trip >= limit) or (condition and not _holds(call, going, "to end a loop")):
            break
        _require_modest(call, limit if limit and is_counted else trip + 1, marks)
        results = step(trip)
        is_counted = not condition or results[0] == going
        going, state = call.tensors(results[:1])[0], results[1 : 1 + len(state)]
        steps.append(call.tensors(results[1 + len(state) :]))
    call.attr("body")
    if not steps and call.output_count > len(state):
        return [*filter(None, state), *(_no_steps(call, x) for x in call.tensors(step(0)[1 + len(state) :]))]
    return [*filter(None, state), *(stacked(call, column, 0) for column in zip(*steps, strict=True))]


def _scan(call: OnnxOp) -> Sequence[str]:
    emit, count = call.emit, call.attr("num_scan_inputs")
    if not 0 < count <= len(call.operands):
        call.malformed(f"has {len(call.operands)} inputs, and cannot scan {count} of them")
    state, scanned = call.inputs[:-count], call.inputs[-count:]
    axes = call.attr("scan_input_axes", [0] * count)
    axes = [call.axis(axis, emit.type(x).rank) for x, axis in zip(scanned, axes, strict=True)]
    backwards = call.attr("scan_input_directions", [0] * count)
    (length,) = {emit.type(x).shape[axis] for x, axis in zip(scanned, axes, strict=True)}
    if not length:
        call.unsupported("an empty axis to scan")
    steps, marks = [], list[int]()
    for trip in range(length):
        _require_modest(call, length, marks)
        rows = [
            picked(call, x, axis, length - 1 - trip if back else trip)
            for x, axis, back in zip(scanned, axes, backwards, strict=True)
        ]
        results = call.tensors(call.run("body", [*state, *rows]))
        state = results[: len(state)]
        steps.append(results[len(state) :])
    zeros = [0] * len(steps[0])
    placing = call.attr("scan_output_axes", zeros), call.attr("scan_output_directions", zeros)
    columns = zip(zip(*steps, strict=True), *placing, strict=True)
    return [*state, *(stacked(call, column[::-1] if back else column, axis) for column, axis, back in columns)]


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


CONVERTERS: Mapping[str, Converter] = {"If": _if, "Loop": _loop, "Scan": _scan}
