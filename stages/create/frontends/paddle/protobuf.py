"""Reading the protobuf programs of Paddle 1 and 2."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from stages.create.frontends.files import text_of
from stages.create.frontends.paddle.program import DamagedError, Operation, Program, Slots, Variable, dtype_name, unused
from stages.create.limits import require_nodes
from stages.errors import quoted

# The fields that are read: number, name and type, with a star for a repeated one.
_MESSAGES = {
    "Program": "1 blocks *Block",
    "Block": "3 vars *Var, 4 ops *Op",
    "Var": "1 name bytes, 2 type VarType, 3 persistable bool",
    "VarType": "1 type int32, 3 dense Dense",
    "Dense": "1 tensor Tensor",
    "Tensor": "1 dtype int32, 2 dims *int64",
    "Op": "1 inputs *Slot, 2 outputs *Slot, 3 type bytes, 4 attrs *Attr",
    "Slot": "1 name bytes, 2 tensors *bytes",
    "Attr": "1 name bytes, 2 type int32, 3 i int32, 4 f float, 5 s bytes, 6 ints *int32, 7 floats *float, "
    "8 strings *bytes, 10 b bool, 11 bools *bool, 13 l int64, 15 longs *int64, 16 doubles *double, 17 var bytes, "
    "18 vars *bytes, 19 double double, 20 scalar Scalar, 21 scalars *Scalar",
    "Scalar": "1 type int32, 2 b bool, 3 i int64, 4 r double",
}
# The field that holds the value, by the code of the type.
_ATTRIBUTE_FIELDS = {
    **dict(enumerate(("i", "f", "s", "ints", "floats", "strings", "b", "bools"))),
    9: "l",
    11: "longs",
    12: "doubles",
    13: "var",
    14: "vars",
    15: "double",
    16: "scalar",
    17: "scalars",
}
_SCALAR_FIELDS = {1: "b", 2: "i", 3: "r"}
_DENSE_TENSOR = 7


@functools.cache
def _classes() -> Mapping[str, Any]:
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory  # only these formats pay for it

    file = descriptor_pb2.FileDescriptorProto(name="paddle.proto", package="paddle", syntax="proto2")
    for message_name, fields in _MESSAGES.items():
        message = file.message_type.add(name=message_name)
        for number, name, spelt in map(str.split, fields.split(",")):
            field, type = message.field.add(name=name, number=int(number)), spelt.lstrip("*")
            field.label = field.LABEL_OPTIONAL if type == spelt else field.LABEL_REPEATED
            if type in _MESSAGES:
                field.type, field.type_name = field.TYPE_MESSAGE, f".paddle.{type}"
            else:
                field.type = getattr(field, f"TYPE_{type.upper()}")
    pool = descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(file.SerializeToString())
    return {name: message_factory.GetMessageClass(pool.FindMessageTypeByName(f"paddle.{name}")) for name in _MESSAGES}


def parsed(message: str, data: bytes) -> Any:
    from google.protobuf.message import DecodeError

    try:
        return _classes()[message].FromString(data)
    except DecodeError:
        raise DamagedError("it is cut off, or is not in Paddle's format") from None


def variable_of(tensor: Any) -> Variable:
    return Variable(tuple(tensor.dims), dtype_name(tensor.dtype))


def read_protobuf(data: bytes) -> Program:
    blocks = parsed("Program", data).blocks
    if not blocks:
        raise DamagedError("it holds no operators")
    require_nodes(len(blocks[0].ops))
    dense = [each for block in blocks[::-1] for each in block.vars if each.type.type == _DENSE_TENSOR]
    declared = {text_of(each.name): variable_of(each.type.dense.tensor) for each in dense}
    parameters = sorted({text_of(each.name) for each in dense if each.persistable})
    operations = list(map(_operation, blocks[0].ops))
    inputs = _ends(operations, "feed")
    parameters = [name for name in parameters if name not in inputs]
    operations, origins = _written_once([each for each in operations if each.kind != "feed"], [*inputs, *parameters])
    variables = declared | {name: declared[origin] for name, origin in origins.items() if origin in declared}
    outputs = {name: name for name in _ends(operations, "fetch")}
    operations = [each for each in operations if each.kind != "fetch"]
    return Program("protobuf", operations, variables, list(inputs), outputs, parameters)


def _slots(slots: Iterable[Any]) -> dict[str, tuple[str, ...]]:
    return {text_of(slot.name): tuple(map(text_of, slot.tensors)) for slot in slots if slot.tensors}


def _value(value: Any) -> object:
    if isinstance(value, int | float):
        return value
    if isinstance(value, bytes):
        return text_of(value)
    if hasattr(value, "DESCRIPTOR"):
        return getattr(value, _SCALAR_FIELDS[value.type]) if value.type in _SCALAR_FIELDS else None
    return tuple(map(_value, value))


def _operation(op: Any) -> Operation:
    operands, attributes = _slots(op.inputs), dict[str, object]()
    for attribute in op.attrs:
        name, field = text_of(attribute.name), _ATTRIBUTE_FIELDS.get(attribute.type)
        if field in ("var", "vars"):  # an attribute that arrives as tensors
            operands[name] = tuple(map(text_of, attribute.vars if field == "vars" else [attribute.var]))
        else:
            attributes[name] = field and _value(getattr(attribute, field))
    return Operation(text_of(op.type), operands, _slots(op.outputs), attributes)


def _ends(operations: Iterable[Operation], kind: str) -> dict[str, None]:
    """The tensors that are fed, or those that are fetched, in the order of their columns."""
    ends = []
    for each in operations:
        if each.kind == kind:
            names = each.results.get("Out", ()) if kind == "feed" else each.operands.get("X", ())
            if not isinstance(column := each.attributes.get("col"), int) or len(names) != 1:
                raise DamagedError(f"an operator {quoted(kind)} lacks its column or its tensor")
            ends.append((column, names[0]))
    return dict.fromkeys(name for _, name in sorted(ends))


def _written_once(operations: list[Operation], given: list[str]) -> tuple[list[Operation], dict[str, str]]:
    """Old programs reuse variables. The last value keeps the name, unless the first was `given`; others get `@N`.

    Also returns the variable behind each new name.
    """
    writes = Counter(name for each in operations for names in each.results.values() for name in names)
    taken, kept, seen = {*writes, *given}, set(given), Counter[str]()
    current: dict[str, str] = {}
    origins: dict[str, str] = {}

    def written(name: str) -> str:
        seen[name] += 1
        is_last = seen[name] == writes[name] and name not in kept
        current[name] = name if is_last else unused(f"{name}@{seen[name]}", taken)
        origins[current[name]] = name
        return current[name]

    def renamed(operation: Operation) -> Operation:
        operands: Slots = {
            slot: tuple(current.get(name, name) for name in names) for slot, names in operation.operands.items()
        }
        # A batch norm lists its statistics among its results, and at inference leaves them as they are.
        results = {
            slot: tuple(map(written, names))
            for slot, names in operation.results.items()
            if slot not in ("MeanOut", "VarianceOut")
        }
        return Operation(operation.kind, operands, results, operation.attributes)

    return list(map(renamed, operations)), origins
