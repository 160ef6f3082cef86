"""The loop nest of scans.

    for strip in the thread's strips of rows:            for row in the thread's rows:
        for step in the axis:                                for vector in the row:
            total = combine(total, x[strip, step])               sums = combine(total, scan of the vector's lanes)
            output[strip, step] = total                          output[row, vector], total = sums, its last lane

The second is for contiguous rows. The two round differently, so the shape alone chooses between them.
"""

from __future__ import annotations

from collections.abc import Iterator

from stages.build.cpu import costs
from stages.build.cpu.serial.problem import GATHER, Option, Problem, Rows, SerialKnobs
from stages.build.kernel.builder import Kernel, Module
from stages.build.kernel.nodes import Local, Pick
from stages.build.kernel.strips import Strips, shared_grid
from stages.ir.operators.operator import Scan
from stages.ir.scalar.expr import Const, Expr, below, select
from stages.ir.scalar.index import Index, Position, ceil_div, lanes
from stages.ir.sizes import is_open, typical


class ScanNest:
    def __init__(self, problem: Problem, scan: Scan) -> None:
        self.problem, self.scan, self.rows = problem, scan, Rows(problem, scan.axis)
        self.across = scan.in_order or not self.rows.contiguous
        self.lines = self.rows.lines(self.across)
        self.start = Const(scan.fold.start(problem.dtype), problem.dtype)

    def options(self) -> Iterator[Option]:
        width = self.problem.lanes
        count, rows, length = typical((self.lines.count, self.lines.length, self.scan.length))
        if not self.across:
            steps = ceil_div(length, width)
            yield Option(count * steps * (costs.FMA_LATENCY + 2 * width.bit_length()), count, False)
            return
        for vectors in (1, 2, 4):
            strips = Strips.of(max(rows, 1), width, vectors)
            if strips.vectors < vectors:
                break
            access = 2 * GATHER * strips.lanes if self.rows.contiguous else 2
            units = count * strips.count
            yield Option(units * length * max(costs.FMA_LATENCY, vectors * access), units, True, vectors)

    def lower(self, module: Module, knobs: SerialKnobs) -> None:
        kernel, strips = module.kernel(), Strips.of(self.lines.length, self.problem.lanes, knobs.vectors)
        with shared_grid(kernel, self.lines.count, strips.count, knobs.parallel) as (line, start, stop):
            with kernel.loop(start, stop) as strip:
                for vectors in strips.cases(kernel, strip):
                    self._scan(kernel, [self.lines.position(line, vector) for vector in vectors], strips.lanes)

    def _scan(self, kernel: Kernel, tile: list[Position], rows: int) -> None:
        """Each of the tile is a vector of so many rows."""
        totals = {row: kernel.local(self.start, rows) for row in tile}
        width = 1 if self.across else self.problem.lanes
        whole, rest = divmod(self.scan.length, width)
        with kernel.loop(0, whole) as step:
            for row, total in totals.items():
                self._advance(kernel, row, total, step * width, width)
        if is_open(rest):
            with kernel.loop(0, rest) as step:
                self._advance(kernel, tile[0], totals[tile[0]], step + whole * width, 1)
        elif rest:
            self._advance(kernel, tile[0], totals[tile[0]], Index.of(whole * width), rest)

    def _advance(self, kernel: Kernel, row: Position, total: Local, done: Index, width: int) -> None:
        """Take `width` more steps."""
        scan, combine = self.scan, self.scan.fold.combine
        position = self.rows.position(row, (scan.length - width - done if scan.reverse else done) + lanes(width))
        sums = self.rows.x(position)
        for level in range((width - 1).bit_length()):
            sums = combine(self._shifted(sums, 1 << level, self.start, width), sums)
        sums = kernel.local(combine(total, sums), max(width, total.lanes))
        if scan.exclusive:
            self.problem.store(kernel, position, self._shifted(sums, 1, total, width) if width > 1 else total)
        else:
            self.problem.store(kernel, position, sums)
        kernel.assign(total, Pick(sums, [0 if scan.reverse else width - 1]) if width > 1 else sums)

    def _shifted(self, vector: Expr, distance: int, fill: Expr, width: int) -> Expr:
        """Each lane takes the value of an earlier step."""
        if self.scan.reverse:
            moved = Pick(vector, [min(lane + distance, width - 1) for lane in range(width)])
            return select(below(lanes(width), width - distance), moved, fill)
        return select(below(lanes(width), distance), fill, Pick(vector, [max(x - distance, 0) for x in range(width)]))
