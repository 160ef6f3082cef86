"""Writing one LLVM function as text: names, blocks, types and constants.

LLVM's middle end is not run, since it triples build time and templates leave it nothing to do. The one thing it
would give, computing a value once, is done here as instructions are written.
"""

from __future__ import annotations

import functools
import struct
from collections.abc import Hashable, Iterable
from contextlib import AbstractContextManager
from typing import NamedTuple

import numpy as np

from stages.build.kernel.nodes import forgetting
from stages.ir.dtypes import DType

_FLOATS = {DType.FLOAT32: "float", DType.FLOAT64: "double"}


class Type(NamedTuple):
    element: str
    lanes: int = 1

    @staticmethod
    @functools.cache
    def of(dtype: DType, lanes: int = 1) -> Type:
        """The type in a register."""
        return Type("i1", lanes) if dtype is DType.BOOL else Type.stored(dtype, lanes)

    @staticmethod
    @functools.cache
    def stored(dtype: DType, lanes: int = 1) -> Type:
        return Type(_FLOATS.get(dtype) or f"i{8 * dtype.itemsize}", lanes)

    @property
    def suffix(self) -> str:
        """How an intrinsic's name spells it."""
        element = {"float": "f32", "double": "f64", "ptr": "p0"}.get(self.element, self.element)
        return f"v{self.lanes}{element}" if self.lanes > 1 else element

    def __str__(self) -> str:
        return f"<{self.lanes} x {self.element}>" if self.lanes > 1 else self.element


class Value(NamedTuple):
    type: Type
    name: str

    def __str__(self) -> str:
        (element, lanes), name = self
        return f"<{lanes} x {element}> {name}" if lanes > 1 else f"{element} {name}"


VOID, I32, I64, POINTER = Type("void"), Type("i32"), Type("i64"), Type("ptr")


def constant(value: float, type: Type) -> Value:
    if type.element in _FLOATS.values():
        with np.errstate(over="ignore"):
            exact = float(np.float32(value)) if type.element == "float" else float(value)
        text = "0x" + struct.pack(">d", exact).hex().upper()
        return _splat(text, type)
    return _integer(int(value), type)


@functools.lru_cache(maxsize=1024)
def _integer(value: int, type: Type) -> Value:
    bits = int(type.element[1:])
    return _splat(str((value + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1) if bits > 1 else value), type)


def _splat(text: str, type: Type) -> Value:
    return Value(type, f"splat ({type.element} {text})" if type.lanes > 1 else text)


def vector_constant(values: Iterable[int], element: str) -> Value:
    items = [f"{element} {value}" for value in values]
    return Value(Type(element, len(items)), f"<{', '.join(items)}>")


class Writer:
    def __init__(self, prefix: str = "%v") -> None:
        self._prefix = prefix
        self.lines: list[str] = []
        self.declarations: dict[str, str] = {}
        self.block = "entry"
        self._count = 0
        self._available: dict[Hashable, Value] = {}

    def name(self, prefix: str = "") -> str:
        self._count += 1
        return f"{prefix or self._prefix}{self._count}"

    def do(self, instruction: str) -> None:
        self.lines.append(f"  {instruction}")

    def fresh(self, type: Type, instruction: str) -> Value:
        self.do(f"{(name := self.name())} = {instruction}")
        return Value(type, name)

    def pure(self, type: Type, instruction: str) -> Value:
        """The result of an instruction that always gives the same, reused if a dominating block has it."""
        value = self._available.get(instruction)
        if value is None:
            value = self._available[instruction] = self.fresh(type, instruction)
        return value

    def remember(self, key: Hashable, value: Value) -> None:
        """For as long as `pure` would reuse it, so that its instructions need not even be spelt again."""
        self._available[key] = value

    def recalled(self, key: Hashable) -> Value | None:
        return self._available.get(key)

    def start(self, block: str) -> None:
        self.lines.append(f"{block}:")
        self.block = block

    def nested(self) -> AbstractContextManager[None]:
        """For blocks that do not dominate what follows them."""
        return forgetting(self._available)

    def call(self, result: Type, name: str, *arguments: Value) -> str:
        """The text of a call, whose callee is declared on the way."""
        if name not in self.declarations:
            self.declarations[name] = f"declare {result} @{name}({', '.join(str(x.type) for x in arguments)})"
        return f"call {result} @{name}({', '.join(map(str, arguments))})"

    def binary(self, opcode: str, a: Value, b: Value) -> Value:
        return self.pure(a.type, f"{opcode} {a}, {b.name}")

    def compare(self, predicate: str, a: Value, b: Value) -> Value:
        return self.pure(Type("i1", a.type.lanes), f"{predicate} {a}, {b.name}")

    def select(self, condition: Value, then: Value, otherwise: Value) -> Value:
        return self.pure(then.type, f"select {condition}, {then}, {otherwise}")

    def convert(self, opcode: str, value: Value, element: str) -> Value:
        type = Type(element, value.type.lanes)
        return value if type == value.type else self.pure(type, f"{opcode} {value} to {type}")

    def intrinsic(self, name: str, *arguments: Value) -> Value:
        type = arguments[0].type
        return self.pure(type, self.call(type, f"llvm.{name}.{type.suffix}", *arguments))

    def any(self, mask: Value) -> Value:
        if mask.type.lanes == 1:
            return mask
        return self.pure(Type("i1"), self.call(Type("i1"), f"llvm.vector.reduce.or.{mask.type.suffix}", mask))

    def broadcast(self, value: Value, lanes: int) -> Value:
        if value.type.lanes == lanes:
            return value
        assert value.type.lanes == 1, "vectors of different lengths meet"
        type = Type(value.type.element, lanes)
        if not value.name.startswith("%"):
            return Value(type, f"splat ({value})")
        first = self.pure(type, f"insertelement {type} poison, {value}, i32 0")
        return self.pure(type, f"shufflevector {first}, {type} poison, <{lanes} x i32> zeroinitializer")

    def merge(self, arrivals: list[tuple[Value, str]]) -> Value:
        """The value that each of the preceding blocks left."""
        first = arrivals[0][0]
        if all(value == first for value, _ in arrivals):
            return first
        return self.fresh(first.type, phi(arrivals))


def phi(arrivals: list[tuple[Value, str]]) -> str:
    return f"phi {arrivals[0][0].type} " + ", ".join(f"[{value.name}, %{block}]" for value, block in arrivals)
