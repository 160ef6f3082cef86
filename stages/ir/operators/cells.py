"""The arithmetic of one step of an RNN, a GRU or an LSTM.

It is written over `apply`, which applies a pointwise operator by name. So the same lines serve for NumPy's arrays, a
kernel's expressions and a graph's tensors. Gates are in ONNX's order: input, output, forget, cell; or update, reset,
candidate.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
DIRECTIONS = {"forward": (False,), "reverse": (True,), "bidirectional": (False, True)}  # whether each goes backwards

Value: TypeAlias = Any  # with an element for each unit
Values: TypeAlias = Mapping[str, Value]

# The activations that have parameters, as functions of `apply`, a value, an alpha and perhaps a beta.
_PARAMETRIC: Mapping[str, Callable[..., Value]] = {
    "affine": lambda apply, x, alpha, beta: apply("add", apply("mul", x, alpha), beta),
    "elu": lambda apply, x, alpha: apply("select", apply("less", x, 0.0), apply("mul", apply("expm1", x), alpha), x),
    "hardsigmoid": lambda apply, *operands: _clipped(apply, _PARAMETRIC["affine"](apply, *operands), 0.0, 1.0),
    "leakyrelu": lambda apply, x, alpha: apply("prelu", x, alpha),
    "scaledtanh": lambda apply, x, alpha, beta: apply("mul", apply("tanh", apply("mul", x, beta)), alpha),
    "thresholdedrelu": lambda apply, x, alpha: apply("select", apply("greater", x, alpha), x, 0.0),
}
ACTIVATIONS = frozenset(("relu", "sigmoid", "softplus", "softsign", "tanh", *_PARAMETRIC))


@dataclass(frozen=True)
class Cell:
    kind: str
    activations: tuple[str, ...]
    clip: float | None = None
    linear_before_reset: bool = False
    input_forget: bool = False
    parameters: tuple[tuple[float, ...], ...] | None = None  # of each activation, if any has some

    @property
    def states(self) -> tuple[str, ...]:
        """The first is also a step's output."""
        return ("h", "c") if self.kind == "LSTM" else ("h",)

    @property
    def vectors(self) -> int:
        """How many vectors of weights it may have: an LSTM's peepholes, or the bias that a GRU's reset gate scales."""
        return 3 if self.kind == "LSTM" else int(self.linear_before_reset)

    @property
    def phases(self) -> tuple[Phase, ...]:
        if self.kind == "GRU" and not self.linear_before_reset:
            return Phase(range(2), "h", _gru_gates), Phase(range(2, 3), "reset", _gru_candidate)
        return (Phase(range(GATES[self.kind]), "h", {"RNN": _rnn, "GRU": _linear_gru, "LSTM": _lstm}[self.kind]),)


@dataclass(frozen=True)
class Phase:
    """A part of a step: one value is multiplied by the weights of some gates, and new values follow unit by unit."""

    gates: range
    factor: str
    compute: Callable[[Terms], Values]


@dataclass(frozen=True)
class Terms:
    """What a phase computes from."""

    cell: Cell
    apply: Callable[..., Value]  # (operator, *operands), of which any but one may be a number
    inputs: Sequence[Value]  # for each of its gates
    products: Sequence[Value]  # likewise
    vectors: Sequence[Value]  # all of the cell's, or none
    value: Callable[[str], Value]  # a state before the step, or what an earlier phase gave
    is_running: Value | None  # whether the sequence is long enough to have this step

    def sum(self, gate: int) -> Value:
        return self.apply("add", self.products[gate], self.inputs[gate])

    def activated(self, which: int, x: Value) -> Value:
        clip = self.cell.clip
        return self.unclipped(which, x if clip is None else _clipped(self.apply, x, -clip, clip))

    def unclipped(self, which: int, x: Value) -> Value:
        name, parameters = self.cell.activations[which], self.cell.parameters and self.cell.parameters[which]
        return _PARAMETRIC[name](self.apply, x, *parameters) if parameters else self.apply(name, x)

    def ending(self, **states: Value) -> Values:
        """The states after the step, and its "output". A sequence that has ended keeps its states and gives zeros."""
        if self.is_running is None:
            return {**states, "output": states["h"]}
        kept = {name: self.apply("select", self.is_running, new, self.value(name)) for name, new in states.items()}
        return {**kept, "output": self.apply("select", self.is_running, states["h"], 0.0)}


@dataclass(frozen=True)
class Recurrence:
    """The form of the operator `recurrence`. Its rows, one for each direction and each of the batch, never meet."""

    cell: Cell
    backwards: tuple[bool, ...]
    steps: int
    batch: int
    length: int  # of a state, and so of each sum of products

    @property
    def flops(self) -> int:
        return 2 * self.steps * len(self.backwards) * self.batch * GATES[self.cell.kind] * self.length * self.length


def _clipped(apply: Callable[..., Value], x: Value, low: float, high: float) -> Value:
    return apply("minimum", apply("maximum", x, low), high)


def _rnn(terms: Terms) -> Values:
    return terms.ending(h=terms.activated(0, terms.sum(0)))


def _gru_gates(terms: Terms) -> Values:
    update, reset = (terms.activated(0, terms.sum(gate)) for gate in (0, 1))
    return {"update": update, "reset": terms.apply("mul", reset, terms.value("h"))}


def _gru_candidate(terms: Terms) -> Values:
    return _blended(terms, terms.value("update"), terms.sum(0))


def _linear_gru(terms: Terms) -> Values:
    apply, (update, reset) = terms.apply, (terms.activated(0, terms.sum(gate)) for gate in (0, 1))
    carried = apply("add", terms.products[2], *terms.vectors) if terms.vectors else terms.products[2]
    return _blended(terms, update, apply("add", apply("mul", reset, carried), terms.inputs[2]))


def _blended(terms: Terms, update: Value, candidate: Value) -> Values:
    apply = terms.apply
    fresh = apply("mul", apply("sub", 1.0, update), terms.activated(1, candidate))
    return terms.ending(h=apply("add", fresh, apply("mul", update, terms.value("h"))))


def _lstm(terms: Terms) -> Values:
    apply, c = terms.apply, terms.value("c")

    def gate(number: int, state: Value) -> Value:
        x = terms.sum(number)
        return terms.activated(0, apply("add", x, apply("mul", terms.vectors[number], state)) if terms.vectors else x)

    admit = gate(0, c)
    keep = apply("sub", 1.0, admit) if terms.cell.input_forget else gate(2, c)
    c = apply("add", apply("mul", keep, c), apply("mul", admit, terms.activated(1, terms.sum(3))))
    return terms.ending(h=apply("mul", gate(1, c), terms.unclipped(2, c)), c=c)
