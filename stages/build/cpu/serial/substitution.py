"""The loop nest of forward substitution, which solves triangular systems and factors matrices.

    for panel in the thread's panels:              # some columns of one system, or a whole matrix to factor
        work = rhs[panel]
        for tile in work, a block of rows at a time:
            for k in the rows above the tile:
                tile -= factor[tile's rows, k] * work[k, tile's columns]
            finish the tile's rows in order
        output[panel] = work

`work` is padded to whole tiles. What is computed in the padding is never read for a real element.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

from stages.build.cpu import costs
from stages.build.cpu.serial.problem import GATHER, Option, Problem, SerialKnobs
from stages.build.kernel.builder import Kernel, Module
from stages.build.kernel.nodes import Buffer, Load, Local, Memory
from stages.build.kernel.strips import Strips, shared_grid
from stages.ir.operators.operator import Substitution
from stages.ir.scalar import maths
from stages.ir.scalar.expr import Const, Expr, below, fma, select
from stages.ir.scalar.index import Index, Position, lanes, least, round_up, unflatten
from stages.ir.sizes import is_open, typical

_DIVISION = 12  # cycles


@dataclass(frozen=True)
class _Tiling:
    matrices: Strips  # of the batch, one vector at a time
    panels: Strips  # of the columns
    rows: int  # of a tile
    vectors: int
    height: int  # of `work`

    @property
    def width(self) -> int:
        return self.vectors * self.panels.lanes

    @property
    def pitch(self) -> int:
        return round_up(self.panels.width, self.width)

    @property
    def size(self) -> int:
        return self.height * self.pitch * self.matrices.lanes

    def cell(self, row: Index, column: Index) -> Index:
        return (row * self.pitch + column) * self.matrices.lanes + lanes(self.matrices.lanes)


class SubstitutionNest:
    def __init__(self, problem: Problem, system: Substitution) -> None:
        self.problem, self.system = problem, system

    def _tiling(self, across: bool, vectors: int, rows: int) -> _Tiling:
        system, width = self.system, self.problem.lanes
        along = 1 if across else min(width, 1 << system.columns.bit_length() - 1)
        return _Tiling(
            matrices=Strips.of(math.prod(system.batch), width if across else 1, 1),
            panels=Strips.of(system.columns, along, vectors if system.factor else system.columns),
            rows=rows,
            vectors=vectors,
            height=round_up(system.length, rows),
        )

    def options(self) -> Iterator[Option]:
        system, target = self.system, self.problem.target
        if is_open((system.length, system.columns)):
            return
        for across in (False, True) if not is_open(system.batch) and math.prod(system.batch) > 1 else (False,):
            for vectors, rows in ((vectors, rows) for vectors in (1, 2, 4) for rows in (1, 2, 4, 8)):
                tiling = self._tiling(across, vectors, rows)
                nbytes = tiling.size * self.problem.dtype.itemsize
                if (
                    vectors > tiling.panels.vectors
                    or rows > system.length
                    or (rows + 1) * vectors + 2 > target.vector_registers
                    or (across and nbytes > target.l2_bytes)
                    or (not system.factor and tiling.width % rows)  # a block's pivots must lie in one tile
                ):
                    continue
                gather = GATHER * tiling.matrices.lanes if across else 1
                loads = vectors + rows * (gather if system.factor else 1)
                step = max(costs.FMA_LATENCY, max(rows * vectors, loads) / costs.VECTOR_PORTS + 1)
                step += costs.streaming(nbytes, target) / tiling.size * tiling.width * tiling.matrices.lanes
                tiles = tiling.height * tiling.pitch / (rows * tiling.width)
                finish = rows * vectors * (_DIVISION + rows / 4 + 2 * gather)
                cycles = tiles * (system.length / (2 if system.factor else 6) * step + finish)
                units = typical(tiling.matrices.count) * tiling.panels.count
                yield Option(units * cycles, units, across, vectors, rows)

    def lower(self, module: Module, knobs: SerialKnobs) -> None:
        system, operands, kernel = self.system, self.problem.operands, module.kernel()
        tiling = self._tiling(knobs.across, knobs.vectors, knobs.block)
        work = module.scratch(Memory.PRIVATE, self.problem.dtype, tiling.size)
        columns = Strips.of(tiling.panels.width, tiling.panels.lanes, 1)
        with shared_grid(kernel, tiling.matrices.count, tiling.panels.count, knobs.parallel) as (matrix, start, stop):
            with kernel.loop(start, stop) as panel:
                batch = unflatten(tiling.matrices.indices(matrix)[0], system.batch)
                left = kernel.bind(tiling.panels.start(panel))
                with kernel.loop(0, system.length) as i, kernel.loop(0, columns.count) as strip:
                    (j,) = columns.indices(strip)
                    kernel.store(work, tiling.cell(i, j), system.rhs(operands, batch, i, left + j))
                _Panel(self.problem, system, kernel, tiling, work, batch).solve()
                with kernel.loop(0, system.length) as i, kernel.loop(0, columns.count) as strip:
                    (j,) = columns.indices(strip)
                    x = Load(work, tiling.cell(i, j))
                    value = x if system.factor else select(below(j, i), Const(0, x.dtype), x)
                    self.problem.store(kernel, system.out(batch, i, left + j), value)


@dataclass(frozen=True)
class _Panel:
    problem: Problem
    system: Substitution
    kernel: Kernel
    tiling: _Tiling
    work: Buffer
    batch: Position

    def _factor(self, i: Index, k: Index) -> Expr:
        if not self.system.factor:
            return Load(self.work, self.tiling.cell(k, i))
        last = self.system.length - 1
        return self.system.factor(self.problem.operands, self.batch, least(i, last), least(k, last))

    def solve(self) -> None:
        kernel, tiling = self.kernel, self.tiling
        with kernel.loop(0, tiling.height // tiling.rows) as block:
            top = block * tiling.rows
            one = Const(1, self.problem.dtype)
            pivots = [kernel.local(one, tiling.matrices.lanes) for _ in range(tiling.rows)]
            first = Index.of(0) if self.system.factor else kernel.bind(top // tiling.width)
            with kernel.loop(first, tiling.pitch // tiling.width) as tile:
                self._tile(top, tile * tiling.width, pivots, on_diagonal=below(tile, first + 1))

    def _tile(self, top: Index, left: Index, pivots: list[Local], on_diagonal: Expr) -> None:
        kernel, tiling, work = self.kernel, self.tiling, self.work
        columns = [left + vector * tiling.panels.lanes + lanes(tiling.panels.lanes) for vector in range(tiling.vectors)]
        tile = [[kernel.local(Load(work, tiling.cell(top + row, j))) for j in columns] for row in range(tiling.rows)]

        def subtract(k: Index, solved: list[Local], rows: range) -> None:
            for row in rows:
                factor = kernel.local(self._factor(top + row, k))
                for total, x in zip(tile[row], solved, strict=True):
                    kernel.assign(total, fma(-factor, x, total))

        def store(row: int) -> None:
            for j, total in zip(columns, tile[row], strict=True):
                kernel.store(work, tiling.cell(top + row, j), total)

        with kernel.loop(0, top) as k:
            subtract(k, [kernel.local(Load(work, tiling.cell(k, j))) for j in columns], range(tiling.rows))
        for row, pivot in enumerate(pivots):
            if not self.system.factor:
                with kernel.when(on_diagonal):
                    store(row)
                    kernel.assign(pivot, maths.sqrt(self._factor(top + row, top + row)))
            elif not self.system.unit_diagonal:
                kernel.assign(pivot, self._factor(top + row, top + row))
            for total in tile[row]:
                kernel.assign(total, total / pivot)
            store(row)
            subtract(top + row, tile[row], range(row + 1, tiling.rows))
