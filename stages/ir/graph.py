"""Graphs: operators over tensors of known shape and dtype.

A Place follows one of the model's tensors through the passes, which rename it, reshape it and reorder its axes.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Collection, Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeAlias

from stages.errors import PipelineError, quoted
from stages.ir.dtypes import Array, DType
from stages.ir.sizes import Guard, Substitution, is_open, substituted, symbols_of

Shape: TypeAlias = tuple[int, ...]
# A size, a name, or None where the model leaves it blank. The whole shape is None if even the rank is unknown.
Declared: TypeAlias = Sequence[int | str | None] | None
#: The operators of `operators/control.py` that have an effect. No pass drops one, or moves a node before one.
MARKS = frozenset(("read_size", "set_sizes", "draw", "if", "else", "end_if", "loop", "end_loop"))
_MOVES = ("identity", "reshape", "transpose")


def tensor_name(name: object) -> str:
    """A name as a user gave it."""
    if not isinstance(name, str):
        advice = " Pass its `.name`." if hasattr(name, "name") else ""
        raise PipelineError(f"a tensor's name must be a string, not {type(name).__name__}.{advice}")
    return name


def shape_of(values: Sequence[int], owner: str) -> Shape:
    """Sizes as a user gave them."""
    try:
        sizes = tuple(map(operator.index, values))
    except TypeError:
        sizes = (-1,)
    if min(sizes, default=0) < 0:
        raise PipelineError(f"the sizes for {owner} must be whole numbers, none below 0, not {values!r}.")
    return sizes


@dataclass(frozen=True)
class TensorType:
    """Every tensor is dense and row-major. A layout is therefore nothing but an order of axes."""

    shape: Shape
    dtype: DType

    @staticmethod
    def of(array: Array) -> TensorType:
        return TensorType(array.shape, DType.of(array.dtype))

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    @property
    def is_known_empty(self) -> bool:
        """Then it is a constant. With an open size beside its 0, no one array could stand for it."""
        return 0 in self.shape and not is_open(self.shape)

    def given(self, values: Substitution) -> TensorType:
        return TensorType(substituted(self.shape, values), self.dtype) if is_open(self.shape) else self

    def view(self, memory: Array) -> Array:
        """The first of these bytes as a tensor of this type."""
        return memory[: self.nbytes].view(self.dtype.numpy).reshape(self.shape)

    def __str__(self) -> str:
        return f"{self.dtype}[{'x'.join(map(str, self.shape))}]"


@dataclass(frozen=True)
class Signature:
    """An input or output as the model declares it."""

    shape: Declared
    dtype: DType

    @property
    def is_open(self) -> bool:
        return self.shape is None or not all(isinstance(size, int) for size in self.shape)


@dataclass(frozen=True)
class Node:
    """One use of an operator. Attributes are numbers, strings or tuples of them."""

    op: str
    inputs: tuple[str, ...]
    output: str
    attrs: Mapping[str, Any] = field(default_factory=dict)
    origin: str = ""  # what the user's model calls it, for messages

    @property
    def is_open(self) -> bool:
        """Whether an attribute holds an open size."""
        return any(map(is_open, self.attrs.values()))

    def given(self, values: Substitution) -> Node:
        return replace(self, attrs=substituted(dict(self.attrs), values)) if self.is_open else self


@dataclass(frozen=True)
class Place:
    """Where one of a model's tensors is in a graph: it is `tensor` after these reshapes and transpositions."""

    tensor: str
    moves: tuple[Node, ...] = ()


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """Nodes are in an order in which they can run. Each tensor is an input, a constant or one node's output."""

    name: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    nodes: tuple[Node, ...]
    types: Mapping[str, TensorType]
    constants: Mapping[str, Array]
    # By the model's own names, with None for what a pass removed. If there are none, the tensors' names are its own.
    places: Mapping[str, Place | None] = field(default_factory=dict)
    # Of a graph with open sizes: what they must satisfy, the inputs whose values are among them, and by its number,
    # why a size follows from others.
    guards: tuple[Guard, ...] = ()
    scalars: Mapping[str, int] = field(default_factory=dict)
    reasons: Mapping[int, str] = field(default_factory=dict)
    dimensions: Mapping[int, str] = field(default_factory=dict)  # the names that NetBuilder was given, by number
    inner: int = 0  # how many sizes the model computes as it runs. Their numbers follow those of `sizes`
    decided: tuple[str, ...] = ()  # the inputs for one value of which it was made
    deciding: tuple[str, ...] = ()  # small ones, for any value of which it works out sizes and branches as it runs

    @property
    def has_control(self) -> bool:
        """Whether it branches, loops, draws random numbers, or computes a size."""
        return any(node.op in MARKS for node in self.nodes)

    def is_inner(self, value: object) -> bool:
        """Whether a size or a shape is known only as the model runs."""
        return bool(self.inner) and any(each.number >= self._first_inner for each in symbols_of(value))

    @cached_property
    def _first_inner(self) -> int:
        return len(self.sizes)

    @property
    def first_guards(self) -> list[Guard]:
        """Those that are checked before a call begins."""
        return [each for each in self.guards if not each.point]

    @property
    def has_open_inputs(self) -> bool:
        return is_open(self.sizes)

    @property
    def is_open(self) -> bool:
        return (
            bool(self.scalars)
            or any(is_open(each.shape) for each in self.types.values())
            or any(node.is_open for node in self.nodes)
        )

    @property
    def sizes(self) -> Shape:
        """What a call's sizes must be. Those are all dimensions of all inputs, and then the scalars' values."""
        return (*(extent for name in self.inputs for extent in self.types[name].shape), *self.scalars.values())

    def given(self, values: Substitution) -> Graph:
        """With other sizes in place of its symbols. Guards that this settles are dropped."""
        return replace(
            self,
            nodes=tuple(node.given(values) for node in self.nodes),
            types={name: type.given(values) for name, type in self.types.items()},
            places={
                name: place and Place(place.tensor, tuple(node.given(values) for node in place.moves))
                for name, place in self.places.items()
            },
            guards=tuple(filter(None, (each.given(values) for each in self.guards))),
            scalars=substituted(dict(self.scalars), values),
        )

    def readers(self) -> dict[str, list[Node]]:
        """For each tensor the nodes that read it, once for each operand."""
        readers: dict[str, list[Node]] = {name: [] for name in self.types}
        for node in self.nodes:
            for name in node.inputs:
                readers[name].append(node)
        return readers

    def between(self, given: Collection[str], output: str) -> Graph:
        """What computes `output` from the tensors `given`. Those of them that it reads are its inputs."""
        needed, nodes = {output}, list[Node]()
        for node in reversed(self.nodes):
            if node.output in needed and node.output not in given:
                needed.update(node.inputs)
                nodes.append(node)
        types = {name: type for name, type in self.types.items() if name in needed}
        constants = {name: array for name, array in self.constants.items() if name in needed}
        inputs = tuple(name for name in given if name in needed)
        return Graph(self.name, inputs, (output,), tuple(reversed(nodes)), types, constants)

    def __repr__(self) -> str:
        return f"<Graph {quoted(self.name)}: {len(self.nodes)} nodes>"

    def __str__(self) -> str:
        lines = [f"input {name}: {self.types[name]}" for name in self.inputs]
        for name, array in self.constants.items():
            lines.append(f"const {name}: {self.types[name]}" + (f" = {array}" if array.ndim == 0 else ""))
        for node in self.nodes:
            arguments = [*node.inputs, *(f"{key}={value}" for key, value in node.attrs.items())]
            lines.append(f"{node.output}: {self.types[node.output]} = {node.op}({', '.join(arguments)})")
        return "\n".join([*lines, f"return {', '.join(self.outputs)}"])


def places_of(graph: Graph) -> Mapping[str, Place | None]:
    """For each of the model's own names, where its value is in this graph, if it still is."""
    return graph.places or {name: Place(name) for name in graph.types}


def tracer(producers: Mapping[str, Node], kept: Container[str]) -> Callable[[Place], Place | None]:
    """A function that gives the same value as a view of a tensor that is kept, if it is one. It walks no move twice."""
    walked: dict[str, Place | None] = {}

    def traced(place: Place) -> Place | None:
        name, path = place.tensor, []
        while name not in kept and name not in walked and (node := producers.get(name)) and node.op in _MOVES:
            path.append(node)
            name = node.inputs[0]
        found = Place(name) if name in kept else walked.get(name)
        for node in reversed(path):
            walked[node.output] = found = found and _moved(found, node)
        return found and Place(found.tensor, (*found.moves, *place.moves))

    return traced


def _moved(place: Place, node: Node) -> Place:
    if node.op == "identity":
        return place
    supersedes = node.op == "reshape" and place.moves and place.moves[-1].op == "reshape"
    return Place(place.tensor, (*(place.moves[:-1] if supersedes else place.moves), node))


def followed(
    places: Mapping[str, Place | None], renamed: Mapping[str, str], producers: Mapping[str, Node], graph: Graph
) -> dict[str, Place | None]:
    """`places` in the graph that a builder has finished. `renamed` gives the builder's tensor for each old one."""
    kept = {renamed[name]: name for name in graph.outputs} | {name: name for name in graph.types}
    traced = tracer(producers, kept)

    def follow(place: Place | None) -> Place | None:
        if place is None or place.tensor not in renamed:
            return None
        if kept.get(renamed[place.tensor]) == place.tensor:
            return place
        found = traced(Place(renamed[place.tensor], place.moves))
        return found and Place(kept[found.tensor], found.moves)

    return {name: follow(place) for name, place in places.items()}


def viewed(array: Array, place: Place) -> Array:
    """The model's tensor, given the data of `place.tensor`. It is a copy only where no strides can describe it."""
    for node in place.moves:
        array = array.reshape(node.attrs["shape"]) if node.op == "reshape" else array.transpose(node.attrs["order"])
    return array
