"""Converters for RNN, GRU and LSTM."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Mapping, Sequence

from stages.create.frontends.decompositions.recurrent import Layer, sweep
from stages.create.frontends.onnx.op import Converter, OnnxOp
from stages.ir.operators.cells import ACTIVATIONS, DIRECTIONS, Cell

# The defaults of those that take an alpha, or an alpha and a beta. Where it has none, ONNX Runtime takes 0.
_PARAMETERS = {
    "affine": (0.0, 0.0),
    "elu": (1.0,),
    "hardsigmoid": (0.2, 0.5),
    "leakyrelu": (0.01,),
    "scaledtanh": (0.0, 0.0),
    "thresholdedrelu": (0.0,),
}
_SWITCHES = {"RNN": (), "GRU": ("linear_before_reset",), "LSTM": ("input_forget",)}


def _cells(call: OnnxOp, kind: str, defaults: tuple[str, ...], directions: int) -> list[Cell]:
    """One for each direction."""
    named = tuple(name.decode(errors="replace").lower() for name in call.attr("activations", ()))
    if other := set(named) - ACTIVATIONS:
        call.unsupported(f"the activation {min(other)!r}")
    if 0 < len(named) < directions * len(defaults):
        call.malformed(f"has {len(named)} activations, and needs {directions * len(defaults)}")
    lists = [iter(call.attr(name, ())) for name in ("activation_alpha", "activation_beta")]
    clip, switches = call.attr("clip", math.inf), {name: bool(call.attr(name, 0)) for name in _SWITCHES[kind]}
    cells = []
    for direction in range(directions):
        own = named[direction * len(defaults) :][: len(defaults)] or defaults
        # Each activation takes the next value of the lists that it has a use for.
        taken = tuple(tuple(map(float, map(next, lists, _PARAMETERS.get(name, ())))) for name in own)
        if not all(math.isfinite(value) for values in taken for value in values):
            call.malformed("has an activation_alpha or an activation_beta that is not finite")
        limit = float(clip) if clip < math.inf else None
        cells.append(Cell(kind, own, limit, parameters=taken if any(taken) else None, **switches))
    return cells


def _layer(kind: str, defaults: tuple[str, ...], state_inputs: tuple[int, ...]) -> Callable[..., list[str]]:
    def convert(call: OnnxOp, quantisation: Sequence[str] = ()) -> list[str]:
        emit, batch_first, direction = call.emit, call.attr("layout", 0), call.attr("direction", "forward")
        directions, hidden = operator.index(call.shape(1)[0]), operator.index(call.shape(2)[-1])
        if directions != len(DIRECTIONS.get(direction, ())) or call.attr("hidden_size", hidden) != hidden:
            call.malformed("has a direction or a hidden_size that does not fit its weights")

        def time_first(name: str) -> str:
            return emit.transpose(name, (1, 0, 2)) if batch_first else name

        x, cells = time_first(call.input(0)), _cells(call, kind, defaults, directions)
        states = [name and time_first(name) for name in map(call.optional, state_inputs)]
        bias, lengths, peepholes = map(call.optional, (3, 4, 7))
        layer = Layer(call.input(1), call.input(2), bias, lengths, states, peepholes, quantisation)
        if len(set(cells)) == 1:
            y, *finals = sweep(emit, cells[0], direction, x, layer)
        else:
            ways = enumerate(("forward", "reverse"))
            sweeps = [sweep(emit, cells[number], way, x, layer.only(emit, number)) for number, way in ways]
            y, *finals = (emit("concat", *each, axis=emit.type(each[0]).rank - 3) for each in zip(*sweeps, strict=True))
        return [emit.transpose(y, (2, 0, 1, 3)) if batch_first else y, *map(time_first, finals)]

    return convert


lstm = _layer("LSTM", ("sigmoid", "tanh", "tanh"), (5, 6))

CONVERTERS: Mapping[str, Converter] = {
    "RNN": _layer("RNN", ("tanh",), (5,)),
    "GRU": _layer("GRU", ("sigmoid", "tanh"), (5,)),
    "LSTM": lstm,
}
