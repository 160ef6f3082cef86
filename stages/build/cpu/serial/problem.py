"""What the serial template's loop nests have in common."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

from stages.build.kernel.builder import Kernel, Module
from stages.build.kernel.fused import Fused
from stages.build.kernel.strips import Lines, vector_lanes
from stages.ir.graph import Node
from stages.ir.scalar.expr import Expr
from stages.ir.scalar.index import Index, Position, variable
from stages.ir.target import Target
from stages.ir.task import Task

GATHER = 3  # cycles for each lane of a load or a store whose lanes are not contiguous


@dataclass(frozen=True)
class SerialKnobs:
    across: bool  # each lane holds a row or a matrix of its own; otherwise vectors lie along one
    vectors: int  # side by side
    block: int  # steps that are taken together: the keys of a network or a tournament, or a substitution's rows
    parallel: bool


@dataclass(frozen=True)
class Option:
    """A setting of the knobs but `parallel`, with its cycles on one thread and the units that threads can share.

    Those are for typical sizes.
    """

    cycles: float
    units: int
    across: bool
    vectors: int = 1
    block: int = 1


class Nest(Protocol):
    def options(self) -> Iterator[Option]: ...

    def lower(self, module: Module, knobs: SerialKnobs) -> None: ...


class Problem:
    def __init__(self, task: Task, anchor: Node, target: Target) -> None:
        self.fused, self.anchor, self.target = Fused(task), anchor, target
        self.operands = self.fused.operands(anchor)
        self.dtype = task.graph.types[anchor.output].dtype.compute
        self.lanes = vector_lanes(task, target)

    def store(self, kernel: Kernel, position: Position, value: Expr) -> None:
        """One element of the anchor's result, through the epilogue."""
        self.fused.store(kernel, position, {self.anchor.output: value})


class Rows:
    """The first operand as rows that run along one axis."""

    def __init__(self, problem: Problem, axis: int) -> None:
        self.axis, self.x = axis, problem.operands[0]
        shape = self.x.type.shape
        self.shape = (*shape[:axis], *shape[axis + 1 :])
        self.contiguous = all(extent == 1 for extent in shape[axis + 1 :])
        step = variable(shape[axis])
        self._lines = Lines.longest(self.shape, problem.lanes, lambda row: [self.x(self.position(row, step))])

    def lines(self, across: bool) -> Lines:
        """Of rows. Vectors that lie across rows follow these lines."""
        if not across:
            return Lines(self.shape, ())
        return Lines((), self.shape) if self.contiguous else self._lines

    def position(self, row: Position, step: Index) -> Position:
        return (*row[: self.axis], step, *row[self.axis :])
