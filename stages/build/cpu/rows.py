"""The rows template: reductions over one set of axes, with the arithmetic between and after them.

    for row in the thread's rows:              # positions of the axes that are kept
        for reduction in the group:            # softmax has two
            total = fold(operand(row, r) for r in the reduced axes)
        for r in the reduced axes, if the output has them:
            output[row, r] = group(row, r, totals)

Vectors lie along whichever of the two sets holds the innermost axis. A costly value that two passes need, such as
softmax's exponential, can be kept in the thread's scratch by the first.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from stages.build.cpu import costs
from stages.build.cpu.strips import Lines, Strips, shared_grid, vector_lanes
from stages.build.fused import Fused
from stages.build.kernel import Buffer, Load, Local, Memory, Module, Pick, parts
from stages.build.template import Template
from stages.ir.expr import Const, Expr, below, select
from stages.ir.graph import Node
from stages.ir.index import ZERO, Index, Position, flatten, lanes, variable
from stages.ir.operators import OPERATORS
from stages.ir.operators.operator import Fold
from stages.ir.target import Target
from stages.ir.task import Task

_LONGEST_BODY = 320  # expressions, so that builds stay quick
_COSTLY = 12  # expressions. Fewer are computed again as quickly as they are stored and loaded


@dataclass(frozen=True)
class RowsKnobs:
    vectors: int  # independent accumulators
    keep: bool  # costly values from one pass to the next
    parallel: bool


class _Rows:
    def __init__(self, task: Task, anchor: Node, target: Target) -> None:
        self.fused = Fused(task)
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


def _space(task: Task, target: Target) -> Iterator[tuple[RowsKnobs, float]]:
    if not task.anchor or not OPERATORS[task.anchor.op].fold:
        return
    rows = _Rows(task, task.anchor, target)
    costly = rows.worth_keeping()
    for kept in ({}, costly) if costly else ({},):
        sizes = [
            rows.size(root, [name for name, first in kept.items() if first < number])
            for number, root in enumerate(rows.passes)
        ]
        for vectors in (1, 2, 4, 8):
            across, along = rows.strips(vectors)
            if vectors > max(across.vectors, along.vectors) or (vectors > 2 and sum(sizes) * vectors > _LONGEST_BODY):
                break
            scratch = math.prod(rows.extents) * across.width * sum(rows.types[x].dtype.compute.itemsize for x in kept)
            if scratch > target.l2_bytes:
                break
            units = rows.kept.count * across.count
            step = sum(max(costs.FMA_LATENCY, vectors * size / costs.VECTOR_PORTS) for size in sizes)
            compute = units * (rows.reduced.count * along.count * step + 4 * vectors + costs.streaming(scratch, target))
            for parallel in (False, True) if min(target.threads, units) > 1 else (False,):
                cycles = costs.simple_kernel(compute, task.nbytes, units, target, parallel)
                yield RowsKnobs(vectors, bool(kept), parallel), cycles


@dataclass(frozen=True)
class _Row:
    """One of the rows, or of the vectors of rows, that are worked on together."""

    position: Position
    column: Index  # within the strip
    known: dict[str, Expr]  # its values so far


class _Passes:
    """Writes the passes over the reduced axes, in their order."""

    def __init__(self, module: Module, rows: _Rows, knobs: RowsKnobs) -> None:
        self.kernel, self.rows, self.number = module.kernel(), rows, 0
        self.across, self.along = rows.strips(knobs.vectors)
        size = math.prod(rows.extents) * self.across.width
        self.kept: dict[str, tuple[int, Buffer]] = {
            name: (first, module.scratch(Memory.PRIVATE, rows.types[name].dtype.compute, size))
            for name, first in (rows.worth_keeping() if knobs.keep else {}).items()
        }

    def _known(self, row: _Row, at: Position) -> dict[str, Expr]:
        """The row's values and the kept ones. Those that this pass is the first to need are stored on the way."""
        known, cell = dict(row.known), flatten(at, self.rows.extents) * self.across.width + row.column
        for name, (first, buffer) in self.kept.items():
            if first == self.number:
                known[name] = self.kernel.local(
                    self.rows.fused.value(name, self.rows.position(row.position, at), known)
                )
                self.kernel.store(buffer, cell, known[name])
            elif first < self.number:
                known[name] = Load(buffer, cell)
        return known

    def reduce(self, tile: list[_Row], node: Node, fold: Fold) -> list[Expr]:
        kernel, rows, along = self.kernel, self.rows, self.along
        dtype = rows.types[node.output].dtype.compute
        start = Const(fold.start(dtype), dtype)
        width = max(along.lanes, self.across.lanes)
        totals = [[kernel.local(start, width) for _ in range(along.vectors)] for _ in tile]

        def add(outer: Index, vector: Index, slot: int, repeated: int = 0) -> None:
            """`repeated` leading lanes have been counted already."""
            at = rows.reduced.position(outer, vector)
            for row, total in zip(tile, totals, strict=True):
                element = rows.fused.value(node.inputs[0], rows.position(row.position, at), self._known(row, at))
                term = select(below(lanes(along.lanes), repeated), start, fold.term(element, flatten(at, rows.extents)))
                kernel.assign(total[slot], fold.combine(term, total[slot]))

        stride = along.lanes * along.vectors
        whole = along.extent // stride
        with kernel.loop(0, rows.reduced.count) as outer:
            with kernel.loop(0, whole) as inner:
                for slot in range(along.vectors):
                    add(outer, inner * stride + slot * along.lanes + lanes(along.lanes), slot)
            for slot, offset in enumerate(range(whole * stride, along.extent, along.lanes)):
                moved = min(offset, along.extent - along.lanes)
                add(outer, moved + lanes(along.lanes), slot, offset - moved)
        self.number += 1

        merged = [functools.reduce(fold.combine, list[Expr](total)) for total in totals]
        count = math.prod(rows.extents)
        return [fold.finish(fold_lanes(total, fold.combine) if along.lanes > 1 else total, count) for total in merged]

    def store(self, tile: list[_Row]) -> None:
        kernel, rows = self.kernel, self.rows
        if rows.fused.shape == rows.row_shape:
            for row in tile:
                rows.fused.store(kernel, rows.position(row.position), row.known)
            return
        with kernel.loop(0, rows.reduced.count) as outer, kernel.loop(0, self.along.count) as inner:
            for row in tile:
                for vector in self.along.indices(inner):
                    at = rows.reduced.position(outer, vector)
                    rows.fused.store(kernel, rows.position(row.position, at), self._known(row, at))


def _lower(task: Task, target: Target, knobs: RowsKnobs) -> Module:
    assert task.anchor
    module, rows = Module(task), _Rows(task, task.anchor, target)
    passes = _Passes(module, rows, knobs)
    kernel, across = passes.kernel, passes.across
    with shared_grid(kernel, rows.kept.count, across.count, knobs.parallel) as (line, start, stop):
        with kernel.loop(start, stop) as strip:
            vectors = zip(across.indices(strip), across.indices(0), strict=True)
            tile = [_Row(rows.kept.position(line, vector), column, {}) for vector, column in vectors]
            for node in rows.per_row:
                if fold := OPERATORS[node.op].fold:
                    values = passes.reduce(tile, node, fold)
                else:
                    values = [rows.fused.value(node.output, rows.position(row.position), row.known) for row in tile]
                for row, value in zip(tile, values, strict=True):
                    row.known[node.output] = kernel.local(value)
            passes.store(tile)
    return module


def fold_lanes(vector: Expr, combine: Callable[[Expr, Expr], Expr]) -> Expr:
    if vector.lanes == 1:
        return vector
    half = vector.lanes // 2
    result = fold_lanes(combine(Pick(vector, range(half)), Pick(vector, range(half, 2 * half))), combine)
    return combine(result, Pick(vector, [2 * half])) if vector.lanes % 2 else result


TEMPLATE = Template("rows", RowsKnobs, _space, _lower)
