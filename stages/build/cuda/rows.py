"""The rows template: reductions over one set of axes, with the arithmetic between and after them.

team of threads = one row                  # neighbouring threads lie along the innermost axis
for reduction in the group:
    total = fold(operand(row, r) for every `team`th r)
    total = fold of the team's totals      # by shuffles within a warp, through shared memory between warps
for every `team`th r, if the output has them: output[row, r] = group(row, r, totals)
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

from stages.build.cuda import costs
from stages.build.cuda.grid import access_widths
from stages.build.kernel.builder import Kernel, Module
from stages.build.kernel.nodes import Exchange, Load
from stages.build.kernel.problems import Rows, fold_lanes
from stages.build.template import Template
from stages.ir.dtypes import DType
from stages.ir.operators import OPERATORS
from stages.ir.operators.operator import Fold
from stages.ir.scalar.expr import Const, Expr, below, select
from stages.ir.scalar.index import Index, Position, ceil_div, flatten, lanes, least, unflatten
from stages.ir.target import Target
from stages.ir.task import Task

_UNROLLED_TURNS = 4


@dataclass(frozen=True)
class RowsKnobs:
    team: int  # threads that share a row
    lanes: int
    threads: int


def _space(task: Task, target: Target) -> Iterator[tuple[RowsKnobs, float]]:
    if not task.anchor or not OPERATORS[task.anchor.op].fold:
        return
    rows = Rows(task, task.anchor, target)
    count, length, size = math.prod(rows.row_shape), math.prod(rows.extents), sum(map(rows.size, rows.passes))
    widths = [
        each for each in access_widths(task, target) if each == 1 or (rows.along and rows.reduced.length % each == 0)
    ]
    for width, team, threads in itertools.product(widths, (1, 4, 8, 32, 128, 256, 512), (128, 256, 512)):
        if team > threads or (team > 1 and team * width >= 4 * length) or (threads > 256 and team < 32):
            continue
        turns = ceil_div(length, team * width)
        # Memory moves in sectors of 32 bytes, whatever part of one a warp's neighbours use.
        neighbours = team * width if rows.along else threads // team
        nbytes = task.nbytes * (1 + 0.2 * len(rows.passes)) * max(1, 8 / neighbours) ** 0.5
        instructions = turns * (size * width + 8) + len(rows.passes) * (4 * team.bit_length() + team // 8) + 20
        trips = len(rows.passes) * ceil_div(turns, _UNROLLED_TURNS)
        blocks = ceil_div(count * team, threads)
        yield (
            RowsKnobs(team, width, threads),
            costs.streaming_kernel(target, blocks, threads, nbytes, instructions, trips),
        )


class _Team:
    def __init__(self, kernel: Kernel, rows: Rows, knobs: RowsKnobs) -> None:
        self.kernel, self.rows, self.knobs = kernel, rows, knobs
        count, self._per_block = math.prod(rows.row_shape), knobs.threads // knobs.team
        block, self._thread = kernel.launch(ceil_div(count, self._per_block), knobs.threads)
        if rows.along:
            self._slot, self.member = divmod(self._thread, knobs.team)
        else:
            self.member, self._slot = divmod(self._thread, self._per_block)
        # A team past the end repeats the last row, since it must still come to the barriers.
        number = kernel.bind(least(block * self._per_block + self._slot, count - 1))
        self.row = tuple(map(kernel.bind, unflatten(number, (*rows.kept.outer, *rows.kept.inner))))
        self._shape = rows.reduced.count, rows.reduced.length // knobs.lanes
        self.turns = ceil_div(math.prod(self._shape), knobs.team)

    def cell(self, turn: Index) -> tuple[Position, Expr]:
        """This member's position on the reduced axes, and whether it is its own rather than a repeat of the last."""
        cell, count = turn * self.knobs.team + self.member, math.prod(self._shape)
        line, vector = unflatten(least(cell, count - 1), self._shape)
        return self.rows.reduced.position(line, vector * self.knobs.lanes + lanes(self.knobs.lanes)), below(cell, count)

    def combine(self, total: Expr, fold: Fold) -> Expr:
        """Every member gets the result."""
        kernel, team = self.kernel, self.knobs.team
        distance = stride = 1 if self.rows.along else self._per_block
        while distance < min(costs.WARP, stride * team):
            total = kernel.local(total)
            total, distance = fold.combine(total, Exchange(total, distance)), 2 * distance
        if distance == stride * team:
            return total
        totals = kernel.block_memory(total.dtype, self.knobs.threads)
        kernel.store(totals, self._thread, total)
        kernel.barrier()
        first = self._slot * team if self.rows.along else self._slot
        return functools.reduce(
            fold.combine, list[Expr](Load(totals, first + at) for at in range(0, stride * team, distance))
        )


def _lower(task: Task, target: Target, knobs: RowsKnobs) -> Module:
    assert task.anchor
    module, rows = Module(task), Rows(task, task.anchor, target)
    kernel, fused = module.kernel(), rows.fused
    team, known = _Team(kernel, rows, knobs), dict[str, Expr]()
    unroll = team.turns <= _UNROLLED_TURNS
    for node in rows.per_row:
        if fold := OPERATORS[node.op].fold:
            dtype = rows.types[node.output].dtype.compute
            start = Const(fold.start(dtype), dtype)
            wide = DType.FLOAT64 if fold.drifts(dtype, team.turns) else dtype
            total = kernel.local(Const(fold.start(dtype), wide), knobs.lanes)
            with kernel.loop(0, team.turns, unroll) as turn:
                at, counts = team.cell(turn)
                element = fused.value(node.inputs[0], rows.position(team.row, at), known)
                term = select(counts, fold.term(element, flatten(at, rows.extents)), start)
                kernel.assign(total, fold.combine(term.cast(wide), total))
            value = fold.finish(
                team.combine(fold_lanes(total.cast(dtype), fold.combine), fold), math.prod(rows.extents)
            )
        else:
            value = fused.value(node.output, rows.position(team.row), known)
        known[node.output] = kernel.local(value)
    if fused.shape == rows.row_shape:
        with kernel.when(below(team.member, 1)):
            fused.store(kernel, rows.position(team.row), known)
    else:
        with kernel.loop(0, team.turns, unroll) as turn:
            at, counts = team.cell(turn)
            with kernel.when(counts):
                fused.store(kernel, rows.position(team.row, at), known)
    return module


TEMPLATE = Template("rows", RowsKnobs, _space, _lower)
