"""A contraction as a batch of plain matrix products, whose operands are functions."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

from stages.build.kernel.builder import Kernel
from stages.build.kernel.fused import Fused
from stages.build.kernel.nodes import loads
from stages.ir.graph import Node
from stages.ir.operators import contraction_of
from stages.ir.operators.operator import Contraction
from stages.ir.scalar.expr import Expr, below, every, inside
from stages.ir.scalar.index import ZERO, Index, Position, lanes, least, unflatten, variable
from stages.ir.target import Target
from stages.ir.task import Task


@dataclass(frozen=True)
class Side:
    """One operand as `extent` lines of the reduction's length: rows on the left, columns on the right."""

    extent: int
    element: Callable[[Index, Index, Index], tuple[Expr, Expr]]  # (batch, line, k): whether it exists, and its value
    along_k: bool  # the direction in which its memory is contiguous
    width: int  # of one access in that direction


class Product:
    def __init__(self, task: Task, anchor: Node, form: Contraction, target: Target) -> None:
        self.task, self.anchor, self.form, self.fused = task, anchor, form, Fused(task)
        self.dtype = task.graph.types[anchor.output].dtype
        self.batch, self.m, self.n, self.k = math.prod(form.batch), math.prod(form.m), form.n, math.prod(form.k)
        widest = min(target.lanes(self.dtype), 8)
        self.left = self._side(0, self.m, lambda b, m, k: form.lhs(b, unflatten(m, form.m), k), widest)
        self.right = self._side(1, self.n, lambda b, n, k: form.rhs(b, k, n), widest)

    @staticmethod
    def of(task: Task, target: Target) -> Product | None:
        form = task.anchor and contraction_of(task.graph, task.anchor)
        return Product(task, task.anchor, form, target) if task.anchor and form else None

    def _side(
        self, number: int, extent: int, place: Callable[[Position, Index, Position], Position], widest: int
    ) -> Side:
        name = self.anchor.inputs[number]

        def element(batch: Index, line: Index, k: Index) -> tuple[Expr, Expr]:
            position = place(unflatten(batch, self.form.batch), line, unflatten(k, self.form.k))
            return every(*map(inside, position, self.task.graph.types[name].shape)), self.fused.value(name, position)

        def is_contiguous(along_k: bool, width: int) -> bool:
            length = self.k if along_k else extent
            if length % width:
                return False
            vector = variable(length // width) * width + lanes(width)
            exists, value = element(
                variable(self.batch), *((variable(extent), vector) if along_k else (vector, variable(self.k)))
            )
            return exists.lanes == 1 and all(load.index.lane_stride in (0, 1) for load in loads(value))

        for width in (8, 4, 2):
            for along_k in (True, False):
                if width <= widest and is_contiguous(along_k, width):
                    return Side(extent, element, along_k, width)

        def distance(line: int, k: int) -> float:
            """In memory, from the first element."""
            first, other = (loads(element(ZERO, Index.of(a), Index.of(b))[1]) for a, b in ((0, 0), (line, k)))
            return (
                abs((other[0].index - first[0].index).offset)
                if first and other and line < extent and k < self.k
                else math.inf
            )

        return Side(extent, element, distance(0, 1) <= distance(1, 0), 1)

    def finish(self, kernel: Kernel, batch: Index, m: Index, n: Index, total: Expr) -> None:
        """Store through the epilogue. The caller has made sure that `m` and `n` are in range."""
        position = self.form.out(unflatten(batch, self.form.batch), unflatten(m, self.form.m), n)
        scalars = (
            inside(index, extent) for index, extent in zip(position, self.fused.shape, strict=True) if index.lanes == 1
        )
        with kernel.when(every(*scalars)):
            self.fused.store(kernel, position, {self.anchor.output: total})


def within(index: Index, extent: int, width: int = 1) -> tuple[Expr, Index]:
    """Whether the vector from `index` on is in range, and that vector clamped. `width` divides the other two."""
    whole = index // width
    return below(whole, extent // width), least(whole, extent // width - 1) * width + lanes(width)
