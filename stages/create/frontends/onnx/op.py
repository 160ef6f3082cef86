"""One ONNX node, as its converter sees it."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn, Protocol, TypeAlias

import onnx

from stages.create.builder import GraphBuilder
from stages.create.frontends.blueprint import computed_sizes, known_sizes, known_value
from stages.create.frontends.onnx.bodies import Body
from stages.create.frontends.onnx.files import not_packed
from stages.create.reading import USUAL
from stages.errors import PipelineError, UnsupportedError, quoted
from stages.ir.dtypes import Array, DType
from stages.ir.graph import Shape
from stages.ir.operators.operator import normal_axis
from stages.ir.sizes import Condition, SizeNeededError, Truth

_REQUIRED: Any = object()
_AS_FLOATS = {onnx.AttributeProto.INT: onnx.AttributeProto.FLOAT, onnx.AttributeProto.INTS: onnx.AttributeProto.FLOATS}

Value: TypeAlias = str | tuple[str, ...]  # a tensor of the graph, or a sequence of them


class Stack(str):
    """Stands in a sequence for any number of items, which this tensor stacks.

    Within a loop that only appends it is empty, and stands for all the items so far.
    """


class Joined(Stack):
    """Its items differ in size along one axis, and the tensor joins them along that. They cannot be told apart."""

    axis: int

    def __new__(cls, tensor: str, axis: int) -> Joined:
        made = super().__new__(cls, tensor)
        made.axis = axis
        return made


class RankInDoubt(Exception):
    """The rank of a node's result depends on a size from data. The walk settles `truth`, and converts it again."""

    def __init__(self, truth: Condition) -> None:
        self.truth = truth


class Scope(Protocol):
    """Where a node stands."""

    body: Body
    emit: GraphBuilder

    def enter(self, graph: onnx.GraphProto, arguments: Sequence[Value | None]) -> list[Value]:
        """Add the nodes of a subgraph, which sees the tensors around it. Returns its outputs."""


@functools.lru_cache(1024)
def _attribute_kinds(operator: str, opset: int, domain: str) -> Mapping[str, int]:
    try:
        schema = onnx.defs.get_schema(operator, opset, "" if domain == "ai.onnx" else domain)
        attributes: Mapping[str, Any] = schema.attributes
        return {name: each.type.value for name, each in attributes.items()}
    except (onnx.defs.SchemaError, TypeError):
        return {}


class OnnxOp:
    """Remembers which attributes were read, so that one that nobody honours can be refused."""

    def __init__(self, node: onnx.NodeProto, operands: Sequence[Value | None], scope: Scope) -> None:
        self.label, self.opset, self.emit = scope.body.label(node), scope.body.opset(node), scope.emit
        self.operands, self.output_count = operands, len(node.output)
        self._scope, self._attributes = scope, scope.body.attributes(node)
        self.unread = set(self._attributes)
        self.emit.count_operator()
        for name, attribute in self._attributes.items():
            kind = _attribute_kinds(node.op_type, self.opset, node.domain).get(name, attribute.type)
            if not attribute.type or kind not in (attribute.type, _AS_FLOATS.get(attribute.type)):
                self.malformed(f"has an attribute {quoted(name)} of the wrong type")

    def malformed(self, problem: str) -> NoReturn:
        raise PipelineError(f"{self.label} {problem}. The model is not valid ONNX; export it again.")

    def unsupported(self, feature: str) -> NoReturn:
        raise UnsupportedError(f"{self.label} uses {feature}, which is not supported.")

    @property
    def inputs(self) -> list[str]:
        return [self.input(number) for number in range(max(len(self.operands), 1))]

    def optional(self, number: int) -> str | None:
        value = self.operands[number] if number < len(self.operands) else None
        return None if value is None else self.tensors([value])[0]

    def tensors(self, values: Sequence[Value]) -> list[str]:
        return [
            each if isinstance(each, str) else self.unsupported("a sequence in place of a tensor") for each in values
        ]

    def sequence(self, takes_stacks: bool = False) -> tuple[str, ...]:
        """The first input."""
        items = value if isinstance(value := self.operands[0], tuple) else self.malformed("lacks a sequence")
        if not takes_stacks and any(isinstance(each, Stack) for each in items):
            raise SizeNeededError(f"{self.label} needs the length of a sequence, which is open.")
        return items

    def stack(self, item: str) -> str:
        """What an element of a sequence stands for, along a further first axis."""
        if item == "":
            self.unsupported("a sequence that a loop is still making")
        if isinstance(item, Joined):
            raise SizeNeededError(f"{self.label} needs the sizes of a sequence's items, which differ.")
        return str(item) if isinstance(item, Stack) else self.emit.reshape(item, (1, *self.emit.type(item).shape))

    def input(self, number: int = 0) -> str:
        name = self.optional(number)
        return self.malformed(f"lacks input {number}") if name is None else name

    def shape(self, number: int = 0) -> Shape:
        return self.emit.type(self.input(number)).shape

    def axis(self, axis: int, rank: int | None = None) -> int:
        """Counted from the front, by default among the axes of the first input."""
        try:
            return normal_axis(axis, len(self.shape()) if rank is None else rank)
        except SizeNeededError:
            raise
        except PipelineError as error:
            self.malformed(f"is wrong: {error}")

    def chooses_rank(self, truth: Truth) -> bool:
        """Whether it holds. The converter must not have added anything that matters yet."""
        judge = self.emit.assumptions
        if judge and isinstance(truth := judge.settled(truth), Condition) and judge.is_inner(truth):
            raise RankInDoubt(truth)
        return self.emit.choose(truth)

    def value(self, number: int) -> Array:
        """An input that must be known at compile time."""
        return self.known(self.input(number), f"input {number}")

    def known(self, tensor: str, role: str) -> Array:
        return known_value(self.emit, tensor, self.label, role)

    def run(self, attribute: str, arguments: Sequence[Value | None] = ()) -> list[Value]:
        """The outputs of the subgraph in `attribute`."""
        graph = self.attr(attribute)
        if not isinstance(graph, onnx.GraphProto) or len(graph.input) != len(arguments):
            self.malformed(f"needs a graph of {len(arguments)} inputs as its {attribute}")
        results = self._scope.enter(graph, arguments)
        self.emit.origin = self.label
        return results

    def attr(self, name: str, default: Any = _REQUIRED) -> Any:
        self.unread.discard(name)
        if name not in self._attributes:
            return self.malformed(f"lacks the attribute {name}") if default is _REQUIRED else default
        value = onnx.helper.get_attribute_value(self._attributes[name])
        if isinstance(value, onnx.TensorProto):
            return self._scope.body.source.array(not_packed(value))
        if isinstance(value, bytes):
            return value.decode(errors="replace")
        return tuple(value) if isinstance(value, list) else value

    def ints(
        self, name: str, number: int, default: Any = _REQUIRED, is_signed: bool = False, typical: int = USUAL
    ) -> Any:
        """What old opsets give as the attribute `name`, and new ones as an input. Axes cannot come from data."""
        if self.optional(number) is None:
            return self.attr(name, default)
        if name == "axes":
            return known_sizes(self.emit, self.input(number), self.label, f"input {number}")
        return computed_sizes(self.emit, self.input(number), self.label, f"input {number}", is_signed, typical)

    def whole(self, number: int) -> int:
        """An input of one element, truncated. It may be an open size."""
        x = self.emit.cast(self.input(number), DType.INT64)
        (size,) = computed_sizes(self.emit, x, self.label, f"input {number}")
        return size

    def sizes(self, number: int) -> Shape:
        """An input of whole numbers, of which any may be open. One that comes from data must not be below 0."""
        return computed_sizes(self.emit, self.input(number), self.label, f"input {number}")

    def scalar(self, name: str) -> str:
        """A constant of one element as a true scalar, which the code embeds."""
        return self.emit.reshape(name, ()) if self.emit.is_constant(name) and self.emit.type(name).size == 1 else name


# Returns the tensor of each output that it can give.
Converter: TypeAlias = Callable[[OnnxOp], str | Sequence[Value]]
