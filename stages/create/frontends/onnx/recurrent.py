"""Converters for RNN, GRU and LSTM."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from stages.create.frontends.decompositions.recurrent import Cell, at, sweep
from stages.create.frontends.onnx.op import Converter, OnnxOp
from stages.create.limits import require_table

_ACTIVATIONS = ("relu", "tanh", "sigmoid")
_SWITCHES = {"RNN": (), "GRU": ("linear_before_reset",), "LSTM": ("input_forget",)}


def _cell(call: OnnxOp, kind: str, activations: tuple[str, ...], direction: int) -> Cell:
    emit = call.emit
    weights, recurrence = (emit.transpose(at(emit, call.input(number), direction), (1, 0)) for number in (1, 2))
    bias, peepholes = (name and at(emit, name, direction) for name in map(call.optional, (3, 7)))
    switches = {name: bool(call.attr(name, 0)) for name in _SWITCHES[kind]}
    return Cell(emit, kind, activations, weights, recurrence, bias, peepholes, call.attr("clip", None), **switches)


def _layer(kind: str, defaults: tuple[str, ...], state_inputs: tuple[int, ...]) -> Converter:
    def convert(call: OnnxOp) -> list[str]:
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
        _, batch, _ = emit.type(x).shape
        require_table(batch * hidden, call.label)
        zeros = emit.constant(np.zeros((batch, hidden), emit.type(x).dtype.numpy))
        sweeps = []
        for direction, backwards in enumerate(directions):
            activations = tuple(named[direction * len(defaults) :][: len(defaults)])
            given = map(call.optional, state_inputs)
            states = [zeros if name is None else at(emit, time_first(name), direction) for name in given]
            sweeps.append(sweep(_cell(call, kind, activations, direction), x, states, call.optional(4), backwards))
        y, *finals = (emit("concat", *parts, axis=emit.type(parts[0]).rank - 3) for parts in zip(*sweeps, strict=True))
        return [emit.transpose(y, (2, 0, 1, 3)) if batch_first else y, *map(time_first, finals)]

    return convert


CONVERTERS: Mapping[str, Converter] = {
    "RNN": _layer("RNN", ("tanh",), (5,)),
    "GRU": _layer("GRU", ("sigmoid", "tanh"), (5,)),
    "LSTM": _layer("LSTM", ("sigmoid", "tanh", "tanh"), (5, 6)),
}
