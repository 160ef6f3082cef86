"""The converter for `rnn`, which is a stack of simple, GRU or LSTM layers."""

from __future__ import annotations

from stages.create.frontends.decompositions import arranging
from stages.create.frontends.decompositions.recurrent import Cell, at, sweep
from stages.create.frontends.paddle.op import Converter, PaddleOp

# The kind of cell, its activations, and where Paddle has each of its gates.
_MODES = {
    "LSTM": ("LSTM", ("sigmoid", "tanh", "tanh"), (0, 3, 1, 2)),
    "GRU": ("GRU", ("sigmoid", "tanh"), (1, 0, 2)),
    "RNN_TANH": ("RNN", ("tanh",), (0,)),
    "RNN_RELU": ("RNN", ("relu",), (0,)),
}


def _cells(call: PaddleOp, count: int) -> list[Cell]:
    """The weights are a pair of matrices for each cell, then a pair of biases for each."""
    emit, tensors = call.emit, call.inputs("WeightList")
    (kind, activations, order), hidden = call.choice("mode", _MODES, "RNN_TANH"), call.integer("hidden_size")
    if len(tensors) not in (2 * count, 4 * count):
        call.malformed(f"has {len(tensors)} weights for {count} cells")

    def reordered(x: str) -> str:
        gates = arranging.split(emit, x, [hidden] * len(order), 0)
        return emit("concat", *(gates[number] for number in order), axis=0)

    def cell(number: int) -> Cell:
        weights, recurrence = (emit.transpose(reordered(each), (1, 0)) for each in tensors[2 * number :][:2])
        biases = list(map(reordered, tensors[2 * (count + number) :][:2]))
        bias = emit("concat", *biases, axis=0) if biases else None
        return Cell(emit, kind, activations, weights, recurrence, bias, linear_before_reset=True)

    return list(map(cell, range(count)))


def _rnn(call: PaddleOp) -> list[str]:
    emit, x, directions = call.emit, call.input("Input"), 1 + call.flag("is_bidirec")
    if call.number("dropout_prob", 0) and not call.flag("is_test"):
        call.unsupported("training mode (call eval() before saving the model)")
    cells, finals = _cells(call, call.integer("num_layers", 1) * directions), []
    for first in range(0, len(cells), directions):
        outputs = []
        for number in range(first, first + directions):
            states = [at(emit, each, number) for each in call.inputs("PreState")]
            y, *final = sweep(cells[number], x, states, call.optional("SequenceLength"), backwards=number > first)
            outputs.append(emit.reshape(y, (*emit.type(x).shape[:2], cells[number].hidden)))
            finals.append(final)
        x = emit("concat", *outputs, axis=2)
    return [x, *(emit("concat", *parts, axis=0) for parts in zip(*finals, strict=True))]


CONVERTERS = (
    Converter(
        "rnn",
        "rnn",
        _rnn,
        "Input PreState WeightList SequenceLength DropoutState",
        "Out DropoutState State",
        harmless="DropoutState seed input_size",
    ),
)
