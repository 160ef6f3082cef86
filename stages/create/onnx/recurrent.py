"""Converters for RNN, GRU and LSTM. Shapes are known, so the steps are unrolled, and they all share their tasks."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from stages.create import compound
from stages.create.builder import GraphBuilder
from stages.create.limits import require_table
from stages.create.onnx.call import Call, Converter

_MOST_STEPS = 4096
_ACTIVATIONS = ("relu", "tanh", "sigmoid")


@dataclass(frozen=True)
class _Cell:
    """One direction of a layer."""

    call: Call
    direction: int
    hidden: int
    activations: tuple[str, ...]
    recurrence: str  # (hidden, gates * hidden)

    def activate(self, which: int, x: str) -> str:
        emit = self.call.emit
        if (limit := self.call.attr("clip", None)) is not None:
            x = compound.clip(emit, x, emit.scalar(-limit, x), emit.scalar(limit, x))
        return emit(self.activations[which], x)

    def part(self, x: str, first: int, count: int = 1) -> str:
        """Some gates' stretch of the last axis."""
        leading = [slice(None)] * (self.call.emit.type(x).rank - 1)
        return compound.sliced(self.call.emit, x, [*leading, slice(first * self.hidden, (first + count) * self.hidden)])

    def own(self, number: int) -> str | None:
        """This direction's part of an optional input."""
        name = self.call.optional(number)
        return None if name is None else _at(self.call.emit, name, self.direction)


_Step = Callable[[_Cell, str, list[str]], list[str]]  # from the projected input and the states to the next states


def _at(emit: GraphBuilder, x: str, index: int) -> str:
    _, *shape = emit.type(x).shape
    return emit.reshape(compound.sliced(emit, x, [slice(index, index + 1), *(slice(None) for _ in shape)]), shape)


def _plus(emit: GraphBuilder, x: str, other: str | None) -> str:
    return x if other is None else emit("add", x, other)


def _recurrent(cell: _Cell, h: str, first: int, count: int, gates: int) -> str:
    emit, bias = cell.call.emit, cell.own(3)
    product = emit("matmul", h, cell.part(cell.recurrence, first, count))
    return _plus(emit, product, bias and cell.part(bias, gates + first, count))


def _rnn(cell: _Cell, x: str, states: list[str]) -> list[str]:
    return [cell.activate(0, cell.call.emit("add", _recurrent(cell, states[0], 0, 1, gates=1), x))]


def _gru(cell: _Cell, x: str, states: list[str]) -> list[str]:
    emit, (h,) = cell.call.emit, states
    gates = cell.activate(0, emit("add", _recurrent(cell, h, 0, 2, gates=3), cell.part(x, 0, 2)))
    update, reset = cell.part(gates, 0), cell.part(gates, 1)
    if cell.call.attr("linear_before_reset", 0):
        carried = emit("mul", reset, _recurrent(cell, h, 2, 1, gates=3))
    else:
        carried = _recurrent(cell, emit("mul", reset, h), 2, 1, gates=3)
    candidate = cell.activate(1, emit("add", carried, cell.part(x, 2)))
    return [emit("add", emit("mul", emit("sub", emit.scalar(1, h), update), candidate), emit("mul", update, h))]


def _lstm(cell: _Cell, x: str, states: list[str]) -> list[str]:
    emit, (h, c), peepholes = cell.call.emit, states, cell.own(7)
    sums = emit("add", _recurrent(cell, h, 0, 4, gates=4), x)

    def gate(number: int, state: str) -> str:
        peep = peepholes and emit("mul", cell.part(peepholes, number), state)
        return cell.activate(0, _plus(emit, cell.part(sums, number), peep))

    admit = gate(0, c)
    keep = emit("sub", emit.scalar(1, h), admit) if cell.call.attr("input_forget", 0) else gate(2, c)
    c = emit("add", emit("mul", keep, c), emit("mul", admit, cell.activate(1, cell.part(sums, 3))))
    return [emit("mul", gate(1, c), emit(cell.activations[2], c)), c]


def _sweep(cell: _Cell, step: _Step, x: str, states: list[str], backwards: bool) -> list[str]:
    """All steps' outputs as `(steps, 1, batch, hidden)`, then each final state as `(1, batch, hidden)`."""
    call, emit = cell.call, cell.call.emit
    steps, batch, _ = emit.type(x).shape
    weights, bias, lengths = _at(emit, call.input(1), cell.direction), cell.own(3), call.optional(4)
    projected = emit("matmul", x, emit.transpose(weights, (1, 0)))
    projected = _plus(emit, projected, bias and cell.part(bias, 0, emit.type(weights).shape[0] // cell.hidden))
    outputs = [""] * steps
    for time in range(steps)[:: -1 if backwards else 1]:
        # A gather and not a slice, whose start would make each step a task of its own.
        row = emit("gather", projected, emit.constant(np.array([time])), axis=0)
        following = step(cell, emit.reshape(row, emit.type(row).shape[1:]), states)
        output = following[0]
        if lengths is not None:
            now = emit.constant(np.array([time], emit.type(lengths).dtype.numpy))
            is_running = emit("less", now, emit.reshape(lengths, (batch, 1)))
            output = emit("select", is_running, output, emit.scalar(0, x))
            following = [emit("select", is_running, new, old) for new, old in zip(following, states, strict=True)]
        outputs[time], states = emit.reshape(output, (1, 1, batch, cell.hidden)), following
    return [emit("concat", *outputs, axis=0), *(emit.reshape(state, (1, batch, cell.hidden)) for state in states)]


def _layer(step: _Step, defaults: tuple[str, ...], state_inputs: tuple[int, ...]) -> Converter:
    def convert(call: Call) -> list[str]:
        emit, batch_first = call.emit, call.attr("layout", 0)
        directions = {"forward": [False], "reverse": [True], "bidirectional": [False, True]}.get(
            call.attr("direction", "forward")
        )
        hidden = call.shape(2)[-1]
        if not directions or call.shape(1)[0] != len(directions) or call.attr("hidden_size", hidden) != hidden:
            call.malformed("has a direction or a hidden_size that does not fit its weights")
        named = [name.decode(errors="replace").lower() for name in call.attr("activations", ())] or defaults * len(
            directions
        )
        if other := set(named) - set(_ACTIVATIONS):
            call.unsupported(f"the activation {min(other)!r}")
        call.attr("activation_alpha", ()), call.attr("activation_beta", ())  # none of these three has a parameter

        def time_first(name: str) -> str:
            return emit.transpose(name, (1, 0, 2)) if batch_first else name

        x = time_first(call.input(0))
        steps, batch, _ = emit.type(x).shape
        if not 0 < steps <= _MOST_STEPS:
            call.unsupported(f"a sequence of {steps} steps (it may have 1 to {_MOST_STEPS})")
        require_table(batch * hidden, call.label)
        zeros = emit.constant(np.zeros((batch, hidden), emit.type(x).dtype.numpy))
        sweeps = []
        for direction, backwards in enumerate(directions):
            activations = tuple(named[direction * len(defaults) :][: len(defaults)])
            cell = _Cell(
                call, direction, hidden, activations, emit.transpose(_at(emit, call.input(2), direction), (1, 0))
            )
            given = map(call.optional, state_inputs)
            states = [zeros if name is None else _at(emit, time_first(name), direction) for name in given]
            sweeps.append(_sweep(cell, step, x, states, backwards))
        y, *finals = (emit("concat", *parts, axis=emit.type(parts[0]).rank - 3) for parts in zip(*sweeps, strict=True))
        return [emit.transpose(y, (2, 0, 1, 3)) if batch_first else y, *map(time_first, finals)]

    return convert


CONVERTERS: Mapping[str, Converter] = {
    "RNN": _layer(_rnn, ("tanh",), (5,)),
    "GRU": _layer(_gru, ("sigmoid", "tanh"), (5,)),
    "LSTM": _layer(_lstm, ("sigmoid", "tanh", "tanh"), (5, 6)),
}
