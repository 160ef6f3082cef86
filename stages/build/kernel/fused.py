"""A task's operators as the loads and the store of a template.

Asking for a tensor at a position gives an expression of everything fused before it. That is all there is to
prologues and epilogues: a template asks for its anchor's operands, and then for the output given the anchor.
Half types are widened as they are loaded and narrowed as they are stored, so templates see only `DType.compute`.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from stages.build.kernel.builder import Kernel
from stages.build.kernel.nodes import Buffer, Load, Memory, Packed, Pick
from stages.ir.graph import Node, TensorType
from stages.ir.operators import OPERATORS
from stages.ir.operators.operator import Operand, broadcast_position
from stages.ir.scalar.expr import Checked, Computed, Const, Expr, Saturated
from stages.ir.scalar.index import Index, Position, ceil_div, flatten, lanes, reshaped
from stages.ir.task import Task

_SIDE_BY_SIDE = 6  # enough to hide the latency of arithmetic; more crowd the constants out of the registers
_PACKED_TOGETHER = 4  # vectors whose bytes fill one


@dataclass(frozen=True)
class Home:
    """Where a tensor lies."""

    buffer: Buffer
    index: Callable[[Position], Index]


Homes: TypeAlias = Mapping[str, Home]
Cell: TypeAlias = tuple[Position, Mapping[str, Expr]]  # of the output, with what the template has computed for it


def arguments_of(task: Task) -> dict[str, Home]:
    """The inputs and the output, each dense in a buffer of its own."""
    types = task.graph.types
    return {
        name: Home(
            Buffer(Memory.ARGUMENT, place, types[name].dtype, types[name].size),
            functools.partial(flatten, shape=types[name].shape),
        )
        for place, name in enumerate((*task.graph.inputs, task.output))
    }


class Fused:
    """`homes` are for a part of a chain, whose inputs and output lie where the chain has them."""

    def __init__(self, task: Task, homes: Homes | None = None) -> None:
        self.graph = graph = task.graph
        self.producers = {node.output: node for node in graph.nodes}
        self.homes = homes or arguments_of(task)
        self.output = self.homes[task.output].buffer
        self.side_by_side = _PACKED_TOGETHER if self.output.dtype.itemsize == 1 else _SIDE_BY_SIDE
        # Positions are simpler before a final reshape. After a template's own loop, a transposition only moves stores.
        self.result, self._moves = task.output, list[Node]()
        moves = ("reshape", "transpose") if task.anchor else ("reshape",)
        while self.result in self.producers and self.producers[self.result].op in moves:
            self._moves.insert(0, self.producers[self.result])
            self.result = self._moves[0].inputs[0]
        self.shape = graph.types[self.result].shape
        self._is_dense = homes is None and all(node.op == "reshape" for node in self._moves)

    def value(self, name: str, position: Position, known: Mapping[str, Expr] | None = None) -> Expr:
        """One element of a tensor. `known` holds the tensors that the template has computed for this position."""
        return _Evaluation(self, known or {}, {}).value(name, position)

    def operands(self, node: Node) -> list[Operand]:
        return _Evaluation(self, {}, {}).operands(node)

    def place(self, position: Position) -> Load:
        """Where `store` puts an element."""
        return Load(self.output, self._index(position))

    def store(self, kernel: Kernel, position: Position, known: Mapping[str, Expr] | None = None) -> None:
        kernel.store(self.output, self._index(position), self._stored(position, known))

    def store_together(self, kernel: Kernel, cells: Sequence[Cell]) -> None:
        """`store` for many positions, of which a few at a time are computed side by side."""
        size = ceil_div(len(cells), ceil_div(len(cells), self.side_by_side))
        for group in (cells[first : first + size] for first in range(0, len(cells), size)):
            values = [self._stored(*cell) for cell in group]
            indices = [self._index(position) for position, _ in group]
            sources = [each.source for each in values if isinstance(each, Saturated) and each.lanes == indices[0].lanes]
            if self.output.dtype.itemsize == 1 and len(sources) == len(group) > 1 and indices[0].lane_stride == 1:
                self._store_packed(kernel, indices, kernel.together(sources))
                continue
            for index, value in zip(indices, kernel.together(values), strict=True):
                kernel.store(self.output, index, value)

    def _store_packed(self, kernel: Kernel, indices: Sequence[Index], sources: Sequence[Expr]) -> None:
        """Vectors become bytes more cheaply together. Those that lie side by side are also stored as one."""
        packed, width = kernel.local(Packed(sources, self.output.dtype)), indices[0].lanes
        starts = [at for at, index in enumerate(indices) if not at or index != indices[at - 1] + width]
        for start, stop in itertools.pairwise([*starts, len(indices)]):
            run = indices[start] - lanes(width) + lanes((stop - start) * width)
            kernel.store(self.output, run, Pick(packed, range(start * width, stop * width)))

    def _stored(self, position: Position, known: Mapping[str, Expr] | None) -> Expr:
        return self.value(self.result, position, known).cast(self.output.dtype)

    def _index(self, position: Position) -> Index:
        if self._is_dense:
            return flatten(position, self.shape)
        for node in self._moves:
            if node.op == "transpose":
                position = tuple(position[axis] for axis in node.attrs["order"])
            else:
                position = reshaped(position, self.graph.types[node.inputs[0]].shape, node.attrs["shape"])
        return self.homes[self.graph.outputs[0]].index(position)


@dataclass(frozen=True)
class _Evaluation:
    fused: Fused
    known: Mapping[str, Expr]
    values: dict[tuple[str, Position], Expr]

    def value(self, name: str, position: Position) -> Expr:
        if name in self.known:
            return self.known[name]
        if (name, position) not in self.values:
            self.values[name, position] = self._compute(name, position)
        return self.values[name, position]

    def operands(self, node: Node) -> list[Operand]:
        return [_Operand(self, name, node) for name in node.inputs]

    def _compute(self, name: str, position: Position) -> Expr:
        graph = self.fused.graph
        dtype = graph.types[name].dtype.compute
        if name in graph.constants:
            return Const(graph.constants[name].item(), dtype)
        if name not in self.fused.producers:
            home = self.fused.homes[name]
            return Load(home.buffer, home.index(position)).cast(dtype)
        node = self.fused.producers[name]
        operator = OPERATORS[node.op]
        if operator.element:
            return operator.element(position, *self.operands(node), **node.attrs)
        assert operator.scalar, f"the template must compute {node.op} itself"
        elements = [self.value(each, broadcast_position(position, graph.types[each].shape)) for each in node.inputs]
        return operator.scalar(*elements, **node.attrs).cast(dtype)


@dataclass(frozen=True)
class _Operand:
    evaluation: _Evaluation
    name: str
    reader: Node

    @property
    def type(self) -> TensorType:
        return self.evaluation.fused.graph.types[self.name]

    def __call__(self, position: Position) -> Expr:
        return self.evaluation.value(self.name, position)

    def checked(self, index: Expr, extent: int) -> Index:
        status = self.evaluation.fused.graph.nodes.index(self.reader) + 1
        return Index.of(Computed(Checked(index, (index >= 0) & (index < extent), status), 0, Index.of(extent).hi - 1))
