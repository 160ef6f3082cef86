"""A group of reductions as rows, and the passes over each."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from stages.build.fused import Fused, Homes
from stages.build.nodes import Local, Pick, parts
from stages.build.strips import Lines, Strips, vector_lanes
from stages.ir.expr import Expr
from stages.ir.graph import Node
from stages.ir.index import ZERO, Position, variable
from stages.ir.operators import OPERATORS
from stages.ir.target import Target
from stages.ir.task import Task

_COSTLY = 12  # expressions. Fewer are computed again as quickly as they are stored and loaded


class Rows:
    def __init__(self, task: Task, anchor: Node, target: Target, homes: Homes | None = None) -> None:
        self.fused = Fused(task, homes)
        self.types = task.graph.types
        self.domain = self.types[anchor.inputs[0]].shape
        self.axes = anchor.attrs["axes"]
        self.row_shape = self.types[anchor.output].shape
        self.lanes = vector_lanes(task, target)
        self.per_row = self._per_row_nodes(task)
        self.placeholders = {node.output: Local(self.types[node.output].dtype.compute, 1) for node in self.per_row}
        # What each pass over the reduced axes computes.
        self.passes = [node.inputs[0] for node in self.per_row if OPERATORS[node.op].fold]
        self.passes += [self.fused.result] * (self.fused.shape != self.row_shape)

        kept = tuple(extent for axis, extent in enumerate(self.domain) if axis not in self.axes)
        self.extents = reduced = tuple(self.domain[axis] for axis in self.axes)
        self.along = max((axis for axis, extent in enumerate(self.domain) if extent > 1), default=-1) in self.axes
        self.kept, self.reduced = Lines(kept, ()), Lines(reduced, ())
        if self.along:
            row = tuple(map(variable, kept))
            self.reduced = Lines.longest(reduced, self.lanes, lambda at: self._reads(row, at))
        else:
            at = tuple(map(variable, reduced))
            self.kept = Lines.longest(kept, self.lanes, lambda row: self._reads(row, at))

    def _per_row_nodes(self, task: Task) -> list[Node]:
        """The reductions, and what is computed from them once a row."""
        found: dict[str, Node] = {}
        for node in task.graph.nodes:
            follows = OPERATORS[node.op].scalar and any(name in found for name in node.inputs)
            if OPERATORS[node.op].fold or (follows and self.types[node.output].shape == self.row_shape):
                found[node.output] = node
        return list(found.values())

    def _reads(self, row: Position, at: Position) -> Iterator[Expr]:
        for name in (*self.passes, self.fused.result):
            yield self.fused.value(name, self.position(row, at), self.placeholders)

    def size(self, name: str, kept: Iterable[str] = ()) -> int:
        """How many expressions one element of a tensor takes."""
        known = self.placeholders | {each: Local(self.types[each].dtype.compute, 1) for each in kept}
        return len(parts(self.fused.value(name, tuple(map(variable, self.domain)), known)))

    def worth_keeping(self) -> dict[str, int]:
        """The costly tensors that several passes need, each with the first of those."""
        first: dict[str, int] = {}
        kept: dict[str, int] = {}
        for number, root in enumerate(self.passes):
            pending, seen = [root], set(self.placeholders)
            while pending:
                name = pending.pop()
                if name in seen or name not in self.fused.producers or self.types[name].shape != self.domain:
                    continue
                seen.add(name)
                if first.setdefault(name, number) < number and (name in kept or self.size(name, kept) >= _COSTLY):
                    kept[name] = first[name]
                else:
                    pending += self.fused.producers[name].inputs
        return {name: kept[name] for name in self.fused.producers if name in kept}

    def position(self, row: Position, at: Position | None = None) -> Position:
        kept, reduced = iter(row), iter(at or (ZERO,) * len(self.axes))
        return tuple(next(reduced if axis in self.axes else kept) for axis in range(len(self.domain)))

    def strips(self, vectors: int) -> tuple[Strips, Strips]:
        """Of a line of the kept axes, and of a line of the reduced ones. One of the two is a single element."""
        return Strips.of(self.kept.length, self.lanes, vectors), Strips.of(self.reduced.length, self.lanes, vectors)


def fold_lanes(vector: Expr, combine: Callable[[Expr, Expr], Expr]) -> Expr:
    if vector.lanes == 1:
        return vector
    half = vector.lanes // 2
    result = fold_lanes(combine(Pick(vector, range(half)), Pick(vector, range(half, 2 * half))), combine)
    return combine(result, Pick(vector, [2 * half])) if vector.lanes % 2 else result
