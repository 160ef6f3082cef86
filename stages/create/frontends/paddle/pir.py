"""Reading the JSON programs of Paddle 3, whose intermediate representation is called PIR."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgspec

from stages.create.frontends.paddle.program import DamagedError, Operation, Program, Variable, unused
from stages.create.limits import require_nodes
from stages.errors import quoted

_DTYPES = {
    "0.t_bool": "bool",
    "0.t_bf16": "bfloat16",
    "0.t_ui8": "uint8",
    **{f"0.t_f{bits}": f"float{bits}" for bits in (16, 32, 64)},
    **{f"0.t_i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
}
# The operand that an operator overwrites, if its name ends in "_" and that is not the first. None is no operand.
_OVERWRITTEN: Mapping[str, int | None] = {
    "1.assign_out_": 1,
    **dict.fromkeys(("1.batch_norm_", "1.sync_batch_norm_", "1.rnn_")),
}


class _Tagged(msgspec.Struct, rename={"tag": "#", "data": "D", "special": "VD"}):
    tag: str
    data: Any = None
    special: str | None = None  # a float that JSON has no number for


class _Attribute(msgspec.Struct, rename={"name": "N", "value": "AT"}):
    name: str
    value: _Tagged


class _Value(msgspec.Struct, rename={"id": "%", "type": "TT"}):
    id: int  # 0 for an operand that is left out
    type: _Tagged | None = None


class _Op(msgspec.Struct, rename={"name": "#", "attributes": "A", "operands": "I", "results": "O", "traits": "OA"}):
    name: str
    attributes: list[Any] = []
    operands: list[_Value] = []
    results: list[_Value] | _Value = []
    traits: list[Any] = []  # of the results, in the form of attributes
    regions: list[_Region] = []


class _Block(msgspec.Struct):
    ops: list[_Op] = []


class _Region(msgspec.Struct):
    blocks: list[_Block] = []


def read_json(data: bytes) -> Program:
    try:
        match json.loads(data):
            case {"base_code": {"magic": "pir"}, "program": {"regions": [{"blocks": [{"ops": list(ops)}]}]}}:
                require_nodes(len(ops))
                return _Reader(msgspec.convert(ops, list[_Op])).program()
        raise DamagedError("it is JSON, but not the program that paddle.jit.save writes")
    except RecursionError:
        raise DamagedError("it is nested too deeply") from None
    except (ValueError, OverflowError, msgspec.ValidationError) as error:
        raise DamagedError(f"it is cut off, or is not Paddle's JSON ({error})") from None


def _value(tagged: _Tagged) -> object:
    """The tag says what a number is, since an editor may write 1.0 as 1."""
    match tagged.tag, tagged.data:
        case "0.a_array", items:
            return tuple(map(_value, msgspec.convert(items, list[_Tagged])))
        case "1.a_intarray", items:
            return msgspec.convert(items, tuple[int, ...])
        case "0.a_f32" | "0.a_f64", number:
            return float(tagged.special or msgspec.convert(number, float))
        case "1.a_scalar", [str(), int() | float() as number]:
            return number
        case _, int() | float() | str() as plain:
            return plain
    return None


def _attributes(listed: list[Any]) -> dict[str, object]:
    return {each.name: _value(each.value) for each in msgspec.convert(listed, list[_Attribute])}


def _is_saved(op: _Op) -> bool:
    """Whether the parameter file has its result. A recurrent layer's random state is a parameter that it lacks."""
    return op.traits[:1] != [0] if op.name == "p" else _attributes(op.traits).get("persistable") == (True,)


def _variable(type: _Tagged | None) -> Variable | None:
    match type:
        case _Tagged(tag="0.t_dtensor", data=[{"#": str(element)}, dims, *_]):
            return Variable(msgspec.convert(dims, tuple[int, ...]), _DTYPES.get(element, element))
    return None


def _results(op: _Op) -> list[_Value]:
    return op.results if isinstance(op.results, list) else [op.results]


def _name(op: _Op) -> str | None:
    """Of a parameter, an input or an output. Other tensors have only numbers."""
    if op.name == "p":
        name = op.attributes[3] if len(op.attributes) > 3 else None
    elif op.name in ("1.data", "1.feed", "1.fetch"):
        name = _attributes(op.attributes).get("name")
    else:
        return None
    if not isinstance(name, str) or len(op.operands if op.name == "1.fetch" else _results(op)) != 1:
        raise DamagedError(f"an operator {quoted(op.name)} lacks its name or its tensor")
    return name.encode(errors="backslashreplace").decode()


def _overwritten(op: _Op) -> Iterator[int]:
    """The values that an operator changes in place, itself or in its branches."""
    if op.name.endswith("_") and (place := _OVERWRITTEN.get(op.name, 0)) is not None:
        yield from (each.id for each in op.operands[place : place + 1])
    for inner in (each for region in op.regions for block in region.blocks for each in block.ops):
        yield from _overwritten(inner)


class _Reader:
    """A value is a tensor or a list of them. Lists are taken apart here, so that operations see only tensors."""

    def __init__(self, ops: Sequence[_Op]) -> None:
        self._ops, self._names = ops, list(map(_name, ops))
        self._taken = {name for name in self._names if name is not None}
        self._values: dict[int, tuple[str, ...]] = {0: ()}
        self._variables: dict[str, Variable] = {}
        self._operations: list[Operation] = []
        self._listed = 0

    def program(self) -> Program:
        inputs, parameters, fetched = [], [], []
        for op, name in zip(self._ops, self._names, strict=True):
            if name is None:
                self._add(op)
            elif op.name == "1.fetch":
                column, tensors = _attributes(op.attributes).get("col"), self._find(op.operands[0])
                if not isinstance(column, int) or len(tensors) != 1:
                    raise DamagedError(f"the output {quoted(name)} lacks its column or its tensor")
                fetched.append((column, name, tensors[0]))
            else:
                if _is_saved(op):
                    parameters.append(name)
                elif op.name != "p":
                    inputs.append(name)
                self._values[_results(op)[0].id] = (self._declare(name, _results(op)[0].type),)
        outputs = {name: tensor for _, name, tensor in sorted(fetched)}
        if len(outputs) < len(fetched):
            raise DamagedError("two of its outputs have one name")
        return Program("json", self._operations, self._variables, inputs, outputs, sorted(set(parameters)))

    def _find(self, operand: _Value) -> tuple[str, ...]:
        if operand.id not in self._values:
            raise DamagedError(f"the value {operand.id} is used before anything makes it")
        # Lists of lists could double at every operator.
        self._listed += len(self._values[operand.id])
        require_nodes(self._listed // 16)
        return self._values[operand.id]

    def _declare(self, name: str, type: _Tagged | None) -> str:
        if variable := _variable(type):
            self._variables[name] = variable
        return name

    def _made(self, kind: str, result: _Value) -> tuple[str, ...]:
        types = {f"{kind}.{result.id}": result.type}
        if result.type and result.type.tag == "0.t_vec":
            parts = msgspec.convert(result.type.data, list[_Tagged])
            types = {f"{kind}.{result.id}.{number}": each for number, each in enumerate(parts)}
        return tuple(self._declare(unused(name, self._taken), type) for name, type in types.items())

    def _add(self, op: _Op) -> None:
        operands, results = list(map(self._find, op.operands)), _results(op)
        tensors = tuple(name for names in operands for name in names)
        made: list[tuple[str, ...]]
        if op.name == "0.combine":
            made = [tensors]
        elif op.name == "0.split":
            made = [(name,) for name in tensors]
        elif op.name == "0.slice" and isinstance(index := _attributes(op.attributes).get("index"), int):
            made = [tensors[index : index + 1]]
        else:
            kind = op.name.removeprefix("1.").removesuffix("_").encode(errors="backslashreplace").decode()
            made = [self._made(kind, each) for each in results]
            # Whoever reads an overwritten value from here on depends on this operator.
            changed = [id for id in _overwritten(op) if id and id in self._values]
            outcomes = made if made and not op.regions else [*made, self._made(kind, _Value(0))]
            self._values |= dict.fromkeys(changed, outcomes[-1 if op.regions else 0])
            self._operations.append(
                Operation(kind, _numbered(operands), _numbered(outcomes), _attributes(op.attributes))
            )
        self._values.update((result.id, names) for result, names in zip(results, made, strict=False) if result.id)


def _numbered(slots: Sequence[tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
    return {str(number): names for number, names in enumerate(slots) if names}
