"""Tiles that compute their own prologue, where the plain nest reads a whole copy that an earlier kernel has made.

    for line in the pass:                  # a cache line of the reduction axis
        for row in tile:
            staged[row, line + 1] = prologue(lhs[row, line + 1]), and fetch the same of the next tile
        for k in line: totals += broadcast(staged[row, k]) * panel[k]

What is staged never leaves L1, and the multiplications hide the wait for its source. But each panel computes it again,
so this suits a light prologue before few columns.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator

from stages.build.cpu import costs
from stages.build.cpu.contraction.fetchers import Turns
from stages.build.cpu.contraction.nest import Nest, Pass
from stages.build.kernel.builder import Module
from stages.build.kernel.nodes import Load, Memory, loads
from stages.build.kernel.pieces import by_cases
from stages.ir.scalar.expr import Expr, below
from stages.ir.scalar.index import Index, Position, ceil_div, lanes, least


class PrologueNest(Nest):
    def _staged(self, module: Module) -> Callable[[Position], Expr]:
        problem = self.problem
        # The last line is moved back until it ends with the axis, and so may begin before its pass.
        self.row_pitch = costs.skewed(problem.line + self.tiling.depth, problem.dtype.itemsize)
        self.staged = module.scratch(Memory.PRIVATE, problem.dtype, self.knobs.rows * self.row_pitch)
        return functools.partial(problem.operand, problem.lhs)

    def _rows(self, batch: Index, rows: list[Position], k: Position) -> list[Load]:
        for at in (at for m in rows for at in m):
            self.kernel.bind(at)  # so that its divisions are made here, and not for each line
        return [Load(self.staged, Index.of(number * self.row_pitch + self.problem.line)) for number in range(len(rows))]

    def _along(self, tap: Index, step: Index) -> Index:
        return step

    def _line_steps(self, height: int) -> int:
        return self.problem.line

    @contextlib.contextmanager
    def _fetching_rows(self, pass_: Pass, tap: Index) -> Iterator[Turns]:
        kernel, line, unroll = self.kernel, self.problem.line, self.knobs.unroll
        count, each = (pass_.length + line - 1) // line, line // unroll
        with kernel.loop(0, count + 1) as part:
            with kernel.when(below(part, count)):
                for number in by_cases(kernel, pass_.start // line + part, self._edges):
                    self._stage(pass_, least(number * line, self.problem.inner - line))
            with kernel.when(below(0, part)):
                stop = part * each if self.problem.inner % line == 0 else least(part * each, pass_.length // unroll)
                yield part - 1, (part - 1) * each, stop

    @functools.cached_property
    def _edges(self) -> list[int]:
        """Between the runs of lines that lie in one piece. A line across a seam is a run of its own."""
        problem, line = self.problem, self.problem.line
        return sorted({end for at in (0, *problem.seams, problem.inner) for end in (at // line, ceil_div(at, line))})

    def _stage(self, pass_: Pass, k: Index) -> None:
        """The line of each row that begins at step `k`."""
        kernel, problem, height = self.kernel, self.problem, len(pass_.rows)
        element, width = functools.partial(problem.lhs_element, pass_.batch), problem.target.lanes(problem.dtype)
        *outer, first = pass_.places[0]
        here, there = (
            {each.buffer: each.index for each in loads(element((*outer, first + row), k))} for row in (0, height)
        )
        # Past the last row may lie another piece, or padding.
        ahead = {buffer: there[buffer] - index for buffer, index in here.items() if there.get(buffer, index) != index}
        for row, m in zip(pass_.rows, pass_.places, strict=True):
            for steps in (k + vector + lanes(width) for vector in range(0, problem.line, width)):
                kernel.store(self.staged, row.index + steps - pass_.start, value := element(m, steps))
            for load in loads(value):
                if load.buffer in ahead and (ends := load.index.lane_ends):
                    kernel.prefetch(load.buffer, ends[1] + ahead[load.buffer], level=1)
