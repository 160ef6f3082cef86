"""ONNX models of one recurrent layer."""

import random

from stages.ir.operators.cells import DIRECTIONS, GATES
from tests.support.onnx_models import OnnxBuilder

KINDS = [
    ("RNN", {}),
    ("GRU", {}),
    ("GRU", {"linear_before_reset": 1}),
    ("LSTM", {}),
    ("LSTM", {"clip": 0.5, "input_forget": 1}),
]


def layer(op, hidden, steps, batch, direction="forward", given="", dtype="float32", **attributes):
    """`given` has a letter for each optional input: bias, lengths, h, c and peepholes."""
    b, directions, columns = OnnxBuilder(), len(DIRECTIONS[direction]), GATES[op] * hidden
    x, state = b.input("x", (steps, batch, 5), dtype), (directions, batch, hidden)
    if attributes.get("layout"):
        x, state = b("Transpose", x, perm=[1, 0, 2]), (batch, directions, hidden)

    def weights(*shape):
        return b.normal(directions, *shape, spread=0.7 * shape[-1] ** -0.5).astype(dtype)

    optional = {
        "b": lambda: weights(2 * columns),
        "l": lambda: b.input("lengths", (batch,), "int32"),
        "h": lambda: b.input("h", state, dtype),
        "c": lambda: b.input("c", state, dtype),
        "p": lambda: weights(3 * hidden),
    }
    rest = [make() if name in given else None for name, make in optional.items()][: 5 if op == "LSTM" else 3]
    y = b(
        op,
        x,
        weights(columns, 5),
        weights(columns, hidden),
        *rest,
        hidden_size=hidden,
        direction=direction,
        **attributes,
    )
    b.nodes[-1].output.extend(finals := ["last_h", "last_c"][: 1 + (op == "LSTM")])
    return b.model(y, *finals)


def drawn_layer(seed, steps, batch, **keywords):
    dice, (op, attributes) = random.Random(f"layer {seed}"), KINDS[seed % len(KINDS)]
    hidden, given = dice.choice([1, 3, 8, 16, 21, 40, 67]), dice.sample("blhcp", dice.randint(0, 5))
    return layer(op, hidden, steps, batch, dice.choice(list(DIRECTIONS)), given, **attributes, **keywords)
