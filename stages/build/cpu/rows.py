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
from collections.abc import Iterator
from dataclasses import dataclass

from stages.build.cpu import costs
from stages.build.kernel import Buffer, Load, Memory, Module
from stages.build.problems.rows import Rows, fold_lanes
from stages.build.strips import shared_grid
from stages.build.template import Template
from stages.ir.expr import Const, Expr, below, select
from stages.ir.graph import Node
from stages.ir.index import Index, Position, flatten, lanes
from stages.ir.operators import OPERATORS
from stages.ir.operators.operator import Fold
from stages.ir.target import Target
from stages.ir.task import Task

_LONGEST_BODY = 320  # expressions, so that builds stay quick


@dataclass(frozen=True)
class RowsKnobs:
    vectors: int  # independent accumulators
    keep: bool  # costly values from one pass to the next
    parallel: bool


def _space(task: Task, target: Target) -> Iterator[tuple[RowsKnobs, float]]:
    if not task.anchor or not OPERATORS[task.anchor.op].fold:
        return
    rows = Rows(task, task.anchor, target)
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

    def __init__(self, module: Module, rows: Rows, knobs: RowsKnobs) -> None:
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
    module, rows = Module(task), Rows(task, task.anchor, target)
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


TEMPLATE = Template("rows", RowsKnobs, _space, _lower)
