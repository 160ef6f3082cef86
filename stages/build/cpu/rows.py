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

import contextlib
import functools
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from stages.build.cpu import costs
from stages.build.kernel.builder import Kernel, Module
from stages.build.kernel.fused import Cell
from stages.build.kernel.nodes import Buffer, Load, Memory
from stages.build.kernel.problems import Rows, fold_lanes
from stages.build.kernel.strips import shared_grid
from stages.build.template import Template
from stages.ir.dtypes import DType
from stages.ir.graph import Node
from stages.ir.operators import OPERATORS
from stages.ir.operators.operator import LONGEST_SUM, Fold
from stages.ir.scalar.expr import FALSE, Const, Expr, below, select
from stages.ir.scalar.index import ZERO, Index, IndexLike, Position, flatten, lanes, least
from stages.ir.sizes import is_open, surely
from stages.ir.target import Target
from stages.ir.task import Task

_LONGEST_BODY = 320  # expressions, so that builds stay quick

#: Gives the start and the stop of some part of `range(count)`.
Share: TypeAlias = Callable[[int], tuple[Index, Index]]


def _all(count: int) -> tuple[Index, Index]:
    return ZERO, Index.of(count)


@dataclass(frozen=True)
class RowsKnobs:
    vectors: int  # independent accumulators
    keep: bool  # costly values from one pass to the next
    parallel: bool


def _space(task: Task, target: Target) -> Iterator[tuple[RowsKnobs, float]]:
    if not task.anchor or not OPERATORS[task.anchor.op].fold:
        return
    task = task.typical
    assert task.anchor
    rows = Rows(task, task.anchor, target)
    costly, crossing = rows.worth_keeping(), (1 - 1 / target.threads) / costs.USUAL.l3_rate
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
                if rows.slabs < target.threads:  # then it reads lines that the other threads have written
                    cycles += task.nbytes / (min(units, target.threads) if parallel else 1) * crossing
                yield RowsKnobs(vectors, bool(kept), parallel), cycles


@dataclass(frozen=True)
class _Row:
    """One of the rows, or of the vectors of rows, that are worked on together."""

    position: Position
    column: Index  # within the tile
    known: dict[str, Expr]  # its values so far


class Passes:
    """Writes the passes over the reduced axes, in their order, for a tile of up to `width` rows."""

    def __init__(self, module: Module, kernel: Kernel, rows: Rows, vectors: int, keep: bool, width: int) -> None:
        self.kernel, self.rows, self.number = kernel, rows, 0
        self.across, self.along = rows.strips(vectors)
        self.length = math.prod(rows.extents)
        self.pitch = self.length + self.along.lanes * self.along.has_tail  # of the values that are kept for a row
        self.kept: dict[str, tuple[int, Buffer]] = {
            name: (
                first,
                module.scratch(Memory.PRIVATE, rows.types[name].dtype.compute, self.pitch * width, is_padded=True),
            )
            for name, first in (rows.worth_keeping() if keep else {}).items()
        }

    def write(self, positions: Sequence[Position], columns: Sequence[Index]) -> None:
        """`columns` number the rows at these positions within the tile."""
        self.number = 0
        tile = [_Row(*each, {}) for each in zip(positions, columns, strict=True)]
        self._finish(tile, lambda node, fold: self._reduce(tile, node, fold))

    def part(self, positions: Sequence[Position], node: Node, fold: Fold, share: Share) -> list[Expr]:
        """A reduction's totals over a share of its lines, or of its steps if it has one line."""
        return self._reduce([_Row(each, ZERO, {}) for each in positions], node, fold, share)

    def complete(self, positions: Sequence[Position], totals: list[Expr]) -> None:
        """All that follows from the totals of the only reduction."""
        self._finish([_Row(each, ZERO, {}) for each in positions], lambda node, fold: totals)

    def _finish(self, tile: list[_Row], totals_of: Callable[[Node, Fold], list[Expr]]) -> None:
        fused = self.rows.fused
        for node in self.rows.per_row:
            if fold := OPERATORS[node.op].fold:
                values = [fold.finish(total, self.length) for total in totals_of(node, fold)]
            else:
                values = [fused.value(node.output, self.rows.position(row.position), row.known) for row in tile]
            for row, value in zip(tile, self.kernel.together(values), strict=True):
                row.known[node.output] = value
        self._store(tile)

    def _cells(self, tile: list[_Row], places: Sequence[Position]) -> list[Cell]:
        """For each place and each row, with the row's values and the kept ones. New ones are stored on the way."""
        rows, pairs = self.rows, list(itertools.product(places, tile))
        cells = [(rows.position(row.position, at), dict(row.known)) for at, row in pairs]
        offsets = [(flatten(at, rows.extents), row.column) for at, row in pairs]
        indices = [at + row * self.pitch if rows.along else at * self.across.width + row for at, row in offsets]
        for name, (first, buffer) in self.kept.items():
            if first == self.number:
                values = self.kernel.together([rows.fused.value(name, *cell) for cell in cells])
                for (_, known), index, value in zip(cells, indices, values, strict=True):
                    known[name] = value
                    self.kernel.store(buffer, index, value)
            elif first < self.number:
                for (_, known), index in zip(cells, indices, strict=True):
                    known[name] = Load(buffer, index)
        return list(cells)

    def _reduce(self, tile: list[_Row], node: Node, fold: Fold, share: Share = _all) -> list[Expr]:
        kernel, rows, along = self.kernel, self.rows, self.along
        dtype = rows.types[node.output].dtype.compute
        start = Const(fold.start(dtype), dtype)
        width = max(along.lanes, self.across.lanes)
        totals = [kernel.local(start, width) for _ in range(along.vectors * len(tile))]

        def add(outer: Index, offsets: Sequence[IndexLike], is_left_out: Expr = FALSE) -> None:
            """Some lanes of the last vector may have been counted already, or lie past the end."""
            places = [rows.reduced.position(outer, offset + lanes(along.lanes)) for offset in offsets]
            elements = kernel.together([rows.fused.value(node.inputs[0], *cell) for cell in self._cells(tile, places)])
            for number, (element, total) in enumerate(zip(elements, totals, strict=False)):
                at = places[number // len(tile)]
                term = select(
                    is_left_out if at is places[-1] else FALSE, start, fold.term(element, flatten(at, rows.extents))
                )
                kernel.assign(total, fold.combine(term, total))

        stride = along.lanes * along.vectors
        whole = along.extent // stride
        rest = range(whole * stride, along.extent, along.lanes) if along.overlaps else range(0)
        steps = whole + bool(rest)  # of one line
        is_long = fold.drifts(dtype, rows.reduced.count * steps)
        carried = [kernel.local(Const(0, DType.FLOAT64), width) for _ in totals] if is_long else []

        def carry() -> None:
            for wide, total in zip(carried, totals, strict=False):
                kernel.assign(wide, wide + total.cast(DType.FLOAT64))
                kernel.assign(total, start)

        # A long sum is carried into float64 after each block of lines, or of a line's steps.
        lines = (1 if is_open(steps) else max(LONGEST_SUM // steps, 1)) if is_long else rows.reduced.count
        block = LONGEST_SUM if is_long else whole
        of_lines, of_steps = (_all, share) if surely(rows.reduced.count == 1) else (share, _all)
        after_steps = (lambda: None) if surely(whole <= block) else carry
        with _in_blocks(kernel, rows.reduced.count, of_lines, lines, carry) as outer:
            with _in_blocks(kernel, whole, of_steps, block, after_steps) as inner:
                add(outer, [inner * stride + offset for offset in range(0, stride, along.lanes)])
            with kernel.when(below(*of_steps(1))):  # the rest is one step, which falls to one share
                if rest:
                    moved = [min(offset, along.extent - along.lanes) for offset in rest]
                    add(outer, moved, below(lanes(along.lanes), rest[-1] - moved[-1]))
                for first in along.tail(kernel, whole * stride) if along.has_tail else ():
                    add(outer, [first], ~along.valid(first))
        for wide, total in zip(carried, totals, strict=False):
            kernel.assign(total, wide.cast(dtype))
        self.number += 1

        merged = [functools.reduce(fold.combine, list[Expr](totals[row :: len(tile)])) for row in range(len(tile))]
        return [fold_lanes(total, fold.combine) if along.lanes > 1 else total for total in merged]

    def _store(self, tile: list[_Row]) -> None:
        kernel, rows = self.kernel, self.rows
        if rows.is_reduced:
            rows.fused.store_together(kernel, [(rows.position(row.position), row.known) for row in tile])
            return
        with kernel.loop(0, rows.reduced.count) as outer, kernel.loop(0, self.along.count) as inner:
            for vectors in self.along.cases(kernel, inner):
                places = [rows.reduced.position(outer, vector) for vector in vectors]
                rows.fused.store_together(kernel, self._cells(tile, places))


@contextlib.contextmanager
def _in_blocks(kernel: Kernel, count: int, share: Share, size: int, after: Callable[[], None]) -> Iterator[Index]:
    """A loop over a share of `range(count)`, with `after` written at the end of each `size` steps."""
    start, stop = share(count)
    if surely(count <= size):
        with kernel.loop(start, stop) as step:
            yield step
        after()
        return
    with kernel.loop(0, (stop - start + size - 1) // size) as block:
        with kernel.loop(start + block * size, least(start + (block + 1) * size, stop)) as step:
            yield step
        after()


def _lower(task: Task, target: Target, knobs: RowsKnobs) -> Module:
    assert task.anchor
    module, rows = Module(task), Rows(task, task.anchor, target)
    kernel, (across, _) = module.kernel(), rows.strips(knobs.vectors)
    passes = Passes(module, kernel, rows, knobs.vectors, knobs.keep, across.width)
    with shared_grid(kernel, rows.kept.count, across.count, knobs.parallel) as (line, start, stop):
        with kernel.loop(start, stop) as strip:
            for vectors in across.cases(kernel, strip):
                passes.write(
                    [rows.kept.position(line, vector) for vector in vectors], across.indices(0)[: len(vectors)]
                )
    return module


TEMPLATE = Template("rows", RowsKnobs, _space, _lower, for_open_sizes=True)
