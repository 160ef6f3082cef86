"""The converter for `rnn`, which is a stack of simple, GRU or LSTM layers."""

from __future__ import annotations

from collections.abc import Sequence

from stages.create.frontends.decompositions import arranging
from stages.create.frontends.decompositions.recurrent import Layer, stretch, sweep
from stages.create.frontends.paddle.op import Converter, PaddleOp
from stages.ir.operators.cells import Cell

# The cell, and where Paddle has each of its gates.
_MODES = {
    "LSTM": (Cell("LSTM", ("sigmoid", "tanh", "tanh")), (0, 3, 1, 2)),
    "GRU": (Cell("GRU", ("sigmoid", "tanh"), linear_before_reset=True), (1, 0, 2)),
    "RNN_TANH": (Cell("RNN", ("tanh",)), (0,)),
    "RNN_RELU": (Cell("RNN", ("relu",)), (0,)),
}


def _layers(call: PaddleOp, order: Sequence[int], directions: int) -> list[Layer]:
    """The weights are a pair of matrices for each direction of each layer, then a pair of biases for each."""
    emit, tensors, hidden = call.emit, call.inputs("WeightList"), call.integer("hidden_size")
    count = call.integer("num_layers", 1) * directions
    if len(tensors) not in (2 * count, 4 * count):
        call.malformed(f"has {len(tensors)} weights for {count} cells")

    def reordered(x: str) -> str:
        gates = arranging.split(emit, x, [hidden] * len(order), 0)
        return emit.reshape(emit("concat", *(gates[number] for number in order), axis=0), (1, *emit.type(x).shape))

    def stacked(first: int) -> list[str]:
        """Each of a pair, for all directions."""
        pairs = tensors[2 * first :][: 2 * directions]
        return [emit("concat", *map(reordered, pairs[each::2]), axis=0) for each in (0, 1)]

    def layer(first: int) -> Layer:
        weights, recurrence = stacked(first)
        bias = emit("concat", *stacked(count + first), axis=1) if len(tensors) > 2 * count else None
        states = [stretch(emit, each, 0, first, directions) for each in call.inputs("PreState")]
        return Layer(weights, recurrence, bias, call.optional("SequenceLength"), states)

    return list(map(layer, range(0, count, directions)))


def _rnn(call: PaddleOp) -> list[str]:
    emit, x, is_both = call.emit, call.input("Input"), call.flag("is_bidirec")
    if call.number("dropout_prob", 0) and not call.flag("is_test"):
        call.unsupported("training mode (call eval() before saving the model)")
    (cell, order), finals = call.choice("mode", _MODES, "RNN_TANH"), []
    for layer in _layers(call, order, 1 + is_both):
        y, *final = sweep(emit, cell, "bidirectional" if is_both else "forward", x, layer)
        steps, directions, batch, hidden = emit.type(y).shape
        x = emit.reshape(emit.transpose(y, (0, 2, 1, 3)), (steps, batch, directions * hidden))
        finals.append(final)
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
