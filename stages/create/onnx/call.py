"""One ONNX node, as its converter sees it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NoReturn, TypeAlias

import onnx

from stages.create.builder import GraphBuilder
from stages.create.onnx.files import Source
from stages.ir.dtypes import Array
from stages.ir.graph import Shape, quoted
from stages.ir.operators.operator import normal_axis
from store.errors import PipelineError, UnsupportedError

_REQUIRED: Any = object()


def label(node: onnx.NodeProto) -> str:
    return f"{node.op_type} {quoted(node.name or next(iter(node.output), ''))}"


class Call:
    """Remembers which attributes were read, so that one that nobody honours can be refused."""

    def __init__(
        self, node: onnx.NodeProto, inputs: Sequence[str | None], opset: int, emit: GraphBuilder, source: Source
    ) -> None:
        self.label, self.opset, self.emit = label(node), opset, emit
        self.output_count = len(node.output)
        self._inputs, self._source = inputs, source
        self._attributes = {attribute.name: attribute for attribute in node.attribute}
        self.unread = set(self._attributes)

    def malformed(self, problem: str) -> NoReturn:
        raise PipelineError(f"{self.label} {problem}. The model is not valid ONNX; export it again.")

    def unsupported(self, feature: str) -> NoReturn:
        raise UnsupportedError(f"{self.label} uses {feature}, which is not supported.")

    @property
    def inputs(self) -> list[str]:
        return [self.input(number) for number in range(max(len(self._inputs), 1))]

    def optional(self, number: int) -> str | None:
        return self._inputs[number] if number < len(self._inputs) else None

    def input(self, number: int = 0) -> str:
        name = self.optional(number)
        return self.malformed(f"lacks input {number}") if name is None else name

    def shape(self, number: int = 0) -> Shape:
        return self.emit.type(self.input(number)).shape

    def axis(self, axis: int, rank: int | None = None) -> int:
        """Counted from the front, by default among the axes of the first input."""
        try:
            return normal_axis(axis, len(self.shape()) if rank is None else rank)
        except PipelineError as error:
            self.malformed(f"is wrong: {error}")

    def value(self, number: int) -> Array:
        """An input that must be known at compile time."""
        name = self.input(number)
        if not self.emit.is_constant(name):
            self.unsupported(f"a value that is known only at run time as input {number}")
        return self.emit.value(name)

    def attr(self, name: str, default: Any = _REQUIRED) -> Any:
        self.unread.discard(name)
        if name not in self._attributes:
            return self.malformed(f"lacks the attribute {name}") if default is _REQUIRED else default
        value = onnx.helper.get_attribute_value(self._attributes[name])
        if isinstance(value, onnx.TensorProto):
            return self._source.array(value)
        if isinstance(value, bytes):
            return value.decode(errors="replace")
        return tuple(value) if isinstance(value, list) else value

    def ints(self, name: str, number: int, default: Any = _REQUIRED) -> Any:
        """What old opsets give as the attribute `name`, and new ones as an input."""
        if self.optional(number) is None:
            return self.attr(name, default)
        return tuple(int(each) for each in self.value(number).ravel())

    def scalar(self, name: str) -> str:
        """A constant of one element as a true scalar, which the code embeds."""
        return self.emit.reshape(name, ()) if self.emit.is_constant(name) and self.emit.type(name).size == 1 else name


# Returns the tensor of each output that it can give.
Converter: TypeAlias = Callable[[Call], str | Sequence[str]]
