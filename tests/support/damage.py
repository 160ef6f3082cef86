"""Seeded damage to files: blind to their format, and to the fields of a protobuf message."""

import onnx
from google.protobuf.message import Message

NUMBERS = [0, 1, 2, 3, 4, 7, 16, -1, -2, -5, 65, 100_000, 2**31 - 1, -(2**31), 2**32, 2**40, 2**62, 2**63 - 1, -(2**63)]
FLOATS = [0.0, -1.0, 1e-30, 1e9, 1e30, float("inf"), float("nan")]


def damaged_bytes(data, dice):
    """Cut off, or with a few bytes changed, dropped or repeated."""
    if dice.random() < 0.15:
        return data[: dice.randrange(len(data))]
    data = bytearray(data)
    for _ in range(dice.randint(1, 3)):
        at, span = dice.randrange(len(data)), dice.randint(1, 8)
        match dice.randrange(8):
            case 0:
                del data[at + 1 : at + 1 + span]
            case 1:
                data[at:at] = data[at : at + span]
            case 2 | 3:
                data[at] = dice.choice(b"\0\x7f\x80\xff-9(,")
            case _:
                data[at] ^= 1 << dice.randrange(8)
    return bytes(data)


def _fields(message):
    for descriptor, value in message.ListFields():
        yield message, descriptor
        if descriptor.type == descriptor.TYPE_MESSAGE:
            for inner in [value] if isinstance(value, Message) else value:
                yield from _fields(inner)


def damaged_model(data, dice):
    """It still parses, but has other numbers, names or parts, which blind damage seldom achieves."""
    model = onnx.ModelProto.FromString(data)
    for _ in range(dice.randint(1, 2)):
        fields = list(_fields(model))
        words = [value for owner, each in fields if isinstance(value := getattr(owner, each.name), str)]
        numeric = [each for each in fields if each[1].type not in (each[1].TYPE_MESSAGE, each[1].TYPE_STRING)]
        owner, descriptor = dice.choice(numeric if numeric and dice.random() < 0.6 else fields)
        _damage(owner, descriptor.name, dice, [*words, ""])
    return model.SerializeToString()


def _damage(owner, name, dice, words):
    def other(value):
        if isinstance(value, bytes):
            at = 8 * dice.randrange(len(value) // 8 or 1)
            word = dice.choice(NUMBERS).to_bytes(8, "little", signed=True)
            return (value[:at] + word + value[at + 8 :])[: len(value)]
        return dice.choice({int: NUMBERS, float: FLOATS, str: words}[type(value)])

    value = getattr(owner, name)
    try:
        if isinstance(value, Message) or dice.random() < 0.05:
            owner.ClearField(name)
        elif isinstance(value, int | float | str | bytes):
            setattr(owner, name, other(value))
        elif isinstance(item := value[at := dice.randrange(len(value))], Message) or dice.random() < 0.3:
            dice.choice((lambda: value.pop(at), lambda: value.append(item)))()
        else:
            value[at] = other(item)
    except ValueError:  # the number does not fit the field
        owner.ClearField(name)


def flipped(data, dice):
    """With one to three bits flipped, in bytes that are in use."""
    data = bytearray(data)
    for at in dice.sample([at for at in dice.sample(range(len(data)), 200) if data[at]], dice.randint(1, 3)):
        data[at] ^= 1 << dice.randrange(8)
    return bytes(data)
