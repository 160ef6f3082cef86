"""Graphs: operators over tensors of known shape and dtype."""

from __future__ import annotations

import json
import math
import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from stages.ir.dtypes import Array, DType
from store.errors import PipelineError

Shape: TypeAlias = tuple[int, ...]
# A size, a name, or None where the model leaves it blank. The whole shape is None if even the rank is unknown.
Declared: TypeAlias = Sequence[int | str | None] | None

_QUOTING = json.JSONEncoder(ensure_ascii=False)


def quoted(name: str) -> str:
    """A user's name as it appears in a message: in quotes and on one line."""
    return _QUOTING.encode(name)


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


@dataclass(frozen=True)
class Node:
    """One use of an operator. Attributes are numbers, strings or tuples of them."""

    op: str
    inputs: tuple[str, ...]
    output: str
    attrs: Mapping[str, Any] = field(default_factory=dict)
    origin: str = ""  # what the user's model calls it, for messages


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

    def readers(self) -> dict[str, list[Node]]:
        """For each tensor the nodes that read it, once for each operand."""
        readers: dict[str, list[Node]] = {name: [] for name in self.types}
        for node in self.nodes:
            for name in node.inputs:
                readers[name].append(node)
        return readers

    def between(self, given: Sequence[str], output: str) -> Graph:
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
