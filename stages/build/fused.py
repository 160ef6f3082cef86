"""A task's operators as the loads and the store of a template.

Asking for a tensor at a position gives an expression of everything fused before it. That is all there is to
prologues and epilogues: a template asks for its anchor's operands, and then for the output given the anchor.
Half types are widened as they are loaded and narrowed as they are stored, so templates see only `DType.compute`.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from stages.build.kernel import Buffer, Kernel, Load, Memory
from stages.ir.expr import Checked, Computed, Const, Expr
from stages.ir.graph import Node, TensorType
from stages.ir.index import Index, Position, flatten
from stages.ir.operators import OPERATORS
from stages.ir.operators.operator import Operand, broadcast_position
from stages.ir.task import Task


class Fused:
    def __init__(self, task: Task) -> None:
        self.graph = graph = task.graph
        self.producers = {node.output: node for node in graph.nodes}
        buffers = [
            Buffer(Memory.ARGUMENT, place, graph.types[name].dtype, graph.types[name].size)
            for place, name in enumerate((*graph.inputs, task.output))
        ]
        self.inputs = dict(zip(graph.inputs, buffers, strict=False))
        self.output = buffers[-1]
        # A final reshape moves nothing, and positions are simpler in the shape before it.
        self.result = task.output
        while self.result in self.producers and self.producers[self.result].op == "reshape":
            self.result = self.producers[self.result].inputs[0]
        self.shape = graph.types[self.result].shape

    def value(self, name: str, position: Position, known: Mapping[str, Expr] | None = None) -> Expr:
        """One element of a tensor. `known` holds the tensors that the template has computed for this position."""
        return _Evaluation(self, known or {}, {}).value(name, position)

    def operands(self, node: Node) -> list[Operand]:
        return _Evaluation(self, {}, {}).operands(node)

    def store(self, kernel: Kernel, position: Position, known: Mapping[str, Expr] | None = None) -> None:
        value = self.value(self.result, position, known)
        kernel.store(self.output, flatten(position, self.shape), value.cast(self.output.dtype))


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
        if name in self.fused.inputs:
            return Load(self.fused.inputs[name], flatten(position, graph.types[name].shape)).cast(dtype)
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
        return Index.of(Computed(Checked(index, (index >= 0) & (index < extent), status), 0, extent - 1))
