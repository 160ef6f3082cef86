"""Recurrent layers. Shapes are known, so the steps are unrolled, and they all share their tasks."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from stages.create.builder import GraphBuilder
from stages.create.frontends.decompositions import compound
from stages.errors import UnsupportedError

_MOST_STEPS = 4096


@dataclass(frozen=True)
class Cell:
    """One direction of a layer. Gates are in ONNX's order: input, output, forget, cell; or update, reset, candidate."""

    emit: GraphBuilder
    kind: str  # RNN, GRU or LSTM
    activations: Sequence[str]
    weights: str  # (features, gates * hidden)
    recurrence: str  # (hidden, gates * hidden)
    bias: str | None = None  # all of the weights', then all of the recurrence's
    peepholes: str | None = None
    clip: float | None = None
    linear_before_reset: bool = False
    input_forget: bool = False

    @property
    def hidden(self) -> int:
        return self.emit.type(self.recurrence).shape[0]

    def activate(self, which: int, x: str) -> str:
        if self.clip is not None:
            x = compound.clip(self.emit, x, self.emit.scalar(-self.clip, x), self.emit.scalar(self.clip, x))
        return self.emit(self.activations[which], x)

    def part(self, x: str, first: int, count: int = 1) -> str:
        """Some gates' stretch of the last axis."""
        leading = [slice(None)] * (self.emit.type(x).rank - 1)
        return compound.sliced(self.emit, x, [*leading, slice(first * self.hidden, (first + count) * self.hidden)])


def at(emit: GraphBuilder, x: str, index: int) -> str:
    _, *shape = emit.type(x).shape
    return emit.reshape(compound.sliced(emit, x, [slice(index, index + 1), *(slice(None) for _ in shape)]), shape)


def _plus(emit: GraphBuilder, x: str, other: str | None) -> str:
    return x if other is None else emit("add", x, other)


def _recurrent(cell: Cell, h: str, first: int, count: int, gates: int) -> str:
    product = cell.emit("matmul", h, cell.part(cell.recurrence, first, count))
    return _plus(cell.emit, product, cell.bias and cell.part(cell.bias, gates + first, count))


def _rnn(cell: Cell, x: str, states: list[str]) -> list[str]:
    return [cell.activate(0, cell.emit("add", _recurrent(cell, states[0], 0, 1, gates=1), x))]


def _gru(cell: Cell, x: str, states: list[str]) -> list[str]:
    emit, (h,) = cell.emit, states
    gates = cell.activate(0, emit("add", _recurrent(cell, h, 0, 2, gates=3), cell.part(x, 0, 2)))
    update, reset = cell.part(gates, 0), cell.part(gates, 1)
    if cell.linear_before_reset:
        carried = emit("mul", reset, _recurrent(cell, h, 2, 1, gates=3))
    else:
        carried = _recurrent(cell, emit("mul", reset, h), 2, 1, gates=3)
    candidate = cell.activate(1, emit("add", carried, cell.part(x, 2)))
    return [emit("add", emit("mul", emit("sub", emit.scalar(1, h), update), candidate), emit("mul", update, h))]


def _lstm(cell: Cell, x: str, states: list[str]) -> list[str]:
    emit, (h, c) = cell.emit, states
    sums = emit("add", _recurrent(cell, h, 0, 4, gates=4), x)

    def gate(number: int, state: str) -> str:
        peep = cell.peepholes and emit("mul", cell.part(cell.peepholes, number), state)
        return cell.activate(0, _plus(emit, cell.part(sums, number), peep))

    admit = gate(0, c)
    keep = emit("sub", emit.scalar(1, h), admit) if cell.input_forget else gate(2, c)
    c = emit("add", emit("mul", keep, c), emit("mul", admit, cell.activate(1, cell.part(sums, 3))))
    return [emit("mul", gate(1, c), emit(cell.activations[2], c)), c]


# From the projected input and the states to the next states.
_STEPS: Mapping[str, Callable[[Cell, str, list[str]], list[str]]] = {"RNN": _rnn, "GRU": _gru, "LSTM": _lstm}


def sweep(cell: Cell, x: str, states: list[str], lengths: str | None, backwards: bool) -> list[str]:
    """Over `x` of `(steps, batch, features)`, from states of `(batch, hidden)`.

    Returns all steps' outputs as `(steps, 1, batch, hidden)`, then each final state as `(1, batch, hidden)`.
    """
    emit = cell.emit
    steps, batch, _ = emit.type(x).shape
    if not 0 < steps <= _MOST_STEPS:
        raise UnsupportedError(
            f"{emit.origin} uses a sequence of {steps} steps (it may have 1 to {_MOST_STEPS}), which is not supported."
        )
    gates = emit.type(cell.weights).shape[1] // cell.hidden
    projected = _plus(emit, emit("matmul", x, cell.weights), cell.bias and cell.part(cell.bias, 0, gates))
    outputs = [""] * steps
    for time in range(steps)[:: -1 if backwards else 1]:
        # A gather and not a slice, whose start would make each step a task of its own.
        row = emit("gather", projected, emit.constant(np.array([time])), axis=0)
        following = _STEPS[cell.kind](cell, emit.reshape(row, emit.type(row).shape[1:]), states)
        output = following[0]
        if lengths is not None:
            now = emit.constant(np.array([time], emit.type(lengths).dtype.numpy))
            is_running = emit("less", now, emit.reshape(lengths, (batch, 1)))
            output = emit("select", is_running, output, emit.scalar(0, x))
            following = [emit("select", is_running, new, old) for new, old in zip(following, states, strict=True)]
        outputs[time], states = emit.reshape(output, (1, 1, batch, cell.hidden)), following
    return [emit("concat", *outputs, axis=0), *(emit.reshape(state, (1, batch, cell.hidden)) for state in states)]
