"""The rows template: reductions over one set of axes, with the arithmetic between and after them.

    for row in the thread's rows:              # positions of the axes that are kept
        for reduction in the group:            # softmax has two
            total = fold(operand(row, r) for r in the reduced axes)
        for r in the reduced axes, if the output has them:
            output[row, r] = group(row, r, totals)

Vectors lie along whichever of the two sets holds the innermost axis.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass

from stages.build.cpu import costs
from stages.build.cpu.strips import Lines, Strips, shared_grid, vector_lanes
from stages.build.fused import Fused
from stages.build.kernel import Kernel, Local, Module, Pick
from stages.build.template import Template
from stages.ir.expr import Const, Expr, below, select
from stages.ir.graph import Node
from stages.ir.index import ZERO, Index, Position, lanes, variable
from stages.ir.operators import OPERATORS
from stages.ir.operators.operator import Fold
from stages.ir.target import Target
from stages.ir.task import Task


@dataclass(frozen=True)
class RowsKnobs:
    vectors: int  # independent accumulators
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

        kept = tuple(extent for axis, extent in enumerate(self.domain) if axis not in self.axes)
        reduced = tuple(self.domain[axis] for axis in self.axes)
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
        known = {node.output: Local(self.types[node.output].dtype, 1) for node in self.per_row}
        for node in self.per_row:
            if OPERATORS[node.op].fold:
                yield self.fused.value(node.inputs[0], self.position(row, at), known)
        yield self.fused.value(self.fused.result, self.position(row, at), known)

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
    for vectors in (1, 2, 4, 8):
        across, along = rows.strips(vectors)
        if vectors > max(across.vectors, along.vectors) or (vectors > 2 and len(task.graph.nodes) * vectors > 32):
            break
        units = rows.kept.count * across.count
        step = max(costs.FMA_LATENCY, vectors * len(task.graph.nodes) / costs.VECTOR_PORTS)
        compute = units * (rows.reduced.count * along.count * step + 4 * vectors)
        for parallel in (False, True) if min(target.threads, units) > 1 else (False,):
            yield RowsKnobs(vectors, parallel), costs.simple_kernel(compute, task.nbytes, units, target, parallel)


def _lower(task: Task, target: Target, knobs: RowsKnobs) -> Module:
    assert task.anchor
    module, rows = Module(task), _Rows(task, task.anchor, target)
    fused, (across, along) = rows.fused, rows.strips(knobs.vectors)
    kernel = module.kernel()
    with shared_grid(kernel, rows.kept.count, across.count, knobs.parallel) as (line, start, stop):
        with kernel.loop(start, stop) as strip:
            tile: _Tile = [(rows.kept.position(line, vector), {}) for vector in across.indices(strip)]
            for node in rows.per_row:
                if fold := OPERATORS[node.op].fold:
                    values = _reduce(kernel, rows, along, tile, node, fold)
                else:
                    values = [fused.value(node.output, rows.position(row), known) for row, known in tile]
                for (_, known), value in zip(tile, values, strict=True):
                    known[node.output] = kernel.local(value)
            if fused.shape == rows.row_shape:
                for row, known in tile:
                    fused.store(kernel, rows.position(row), known)
            else:
                with kernel.loop(0, rows.reduced.count) as outer, kernel.loop(0, along.count) as inner:
                    for row, known in tile:
                        for vector in along.indices(inner):
                            fused.store(kernel, rows.position(row, rows.reduced.position(outer, vector)), known)
    return module


_Tile = list[tuple[Position, dict[str, Expr]]]  # rows that are worked on together, each with its values so far


def _reduce(kernel: Kernel, rows: _Rows, along: Strips, tile: _Tile, node: Node, fold: Fold) -> list[Expr]:
    dtype = rows.types[node.output].dtype
    start = Const(fold.start(dtype), dtype)
    width = max(along.lanes, *(index.lanes for index in tile[0][0]), 1)
    totals = [[kernel.local(start, width) for _ in range(along.vectors)] for _ in tile]

    def add(outer: Index, vector: Index, slot: int, repeated: int = 0) -> None:
        """`repeated` leading lanes have been counted already."""
        for (row, known), total in zip(tile, totals, strict=True):
            value = rows.fused.value(node.inputs[0], rows.position(row, rows.reduced.position(outer, vector)), known)
            value = select(below(lanes(along.lanes), repeated), start, value)
            kernel.assign(total[slot], fold.combine(value, total[slot]))

    stride = along.lanes * along.vectors
    whole = along.extent // stride
    with kernel.loop(0, rows.reduced.count) as outer:
        with kernel.loop(0, whole) as inner:
            for slot in range(along.vectors):
                add(outer, inner * stride + slot * along.lanes + lanes(along.lanes), slot)
        for slot, offset in enumerate(range(whole * stride, along.extent, along.lanes)):
            moved = min(offset, along.extent - along.lanes)
            add(outer, moved + lanes(along.lanes), slot, offset - moved)

    count = math.prod(rows.domain[axis] for axis in rows.axes)
    merged = [functools.reduce(fold.combine, list[Expr](total)) for total in totals]
    return [fold.finish(_fold_lanes(total, fold) if along.lanes > 1 else total, count) for total in merged]


def _fold_lanes(vector: Expr, fold: Fold) -> Expr:
    if vector.lanes == 1:
        return vector
    half = vector.lanes // 2
    result = _fold_lanes(fold.combine(Pick(vector, range(half)), Pick(vector, range(half, 2 * half))), fold)
    return fold.combine(result, Pick(vector, [2 * half])) if vector.lanes % 2 else result


TEMPLATE = Template("rows", RowsKnobs, _space, _lower)
