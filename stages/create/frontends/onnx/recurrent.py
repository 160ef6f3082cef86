"""Converters for RNN, GRU and LSTM."""

from __future__ import annotations

import math
import operator
from collections.abc import Mapping

from stages.create.frontends.decompositions.recurrent import Layer, sweep
from stages.create.frontends.onnx.op import Converter, OnnxOp
from stages.ir.operators.cells import DIRECTIONS, Cell

_ACTIVATIONS = ("relu", "tanh", "sigmoid")
_SWITCHES = {"RNN": (), "GRU": ("linear_before_reset",), "LSTM": ("input_forget",)}


def _cells(call: OnnxOp, kind: str, defaults: tuple[str, ...], directions: int) -> list[Cell]:
    """One for each direction."""
    named = tuple(name.decode(errors="replace").lower() for name in call.attr("activations", ()))
    if other := set(named) - set(_ACTIVATIONS):
        call.unsupported(f"the activation {min(other)!r}")
    if 0 < len(named) < directions * len(defaults):
        call.malformed(f"has {len(named)} activations, and needs {directions * len(defaults)}")
    call.attr("activation_alpha", ()), call.attr("activation_beta", ())  # none of these three has a parameter
    clip, switches = call.attr("clip", math.inf), {name: bool(call.attr(name, 0)) for name in _SWITCHES[kind]}
    own = (named[direction * len(defaults) :][: len(defaults)] or defaults for direction in range(directions))
    return [Cell(kind, each, float(clip) if clip < math.inf else None, **switches) for each in own]


def _layer(kind: str, defaults: tuple[str, ...], state_inputs: tuple[int, ...]) -> Converter:
    def convert(call: OnnxOp) -> list[str]:
        emit, batch_first, direction = call.emit, call.attr("layout", 0), call.attr("direction", "forward")
        directions, hidden = operator.index(call.shape(1)[0]), operator.index(call.shape(2)[-1])
        if directions != len(DIRECTIONS.get(direction, ())) or call.attr("hidden_size", hidden) != hidden:
            call.malformed("has a direction or a hidden_size that does not fit its weights")

        def time_first(name: str) -> str:
            return emit.transpose(name, (1, 0, 2)) if batch_first else name

        x, cells = time_first(call.input(0)), _cells(call, kind, defaults, directions)
        states = [name and time_first(name) for name in map(call.optional, state_inputs)]
        layer = Layer(call.input(1), call.input(2), call.optional(3), call.optional(4), states, call.optional(7))
        if len(set(cells)) == 1:
            y, *finals = sweep(emit, cells[0], direction, x, layer)
        else:
            ways = enumerate(("forward", "reverse"))
            sweeps = [sweep(emit, cells[number], way, x, layer.only(emit, number)) for number, way in ways]
            y, *finals = (emit("concat", *each, axis=emit.type(each[0]).rank - 3) for each in zip(*sweeps, strict=True))
        return [emit.transpose(y, (2, 0, 1, 3)) if batch_first else y, *map(time_first, finals)]

    return convert


CONVERTERS: Mapping[str, Converter] = {
    "RNN": _layer("RNN", ("tanh",), (5,)),
    "GRU": _layer("GRU", ("sigmoid", "tanh"), (5,)),
    "LSTM": _layer("LSTM", ("sigmoid", "tanh", "tanh"), (5, 6)),
}
