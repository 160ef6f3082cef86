"""The contraction template: matmul and convolution as one implicit matrix product.

for group of panels, and the thread's tiles in it:     # a panel is `vectors` vectors of columns
    for block of those tiles:                          # a tile is `rows` rows
        for panel in group, pass over the reduction:   # this piece of the packed panel stays in cache
            for tile in block:
                for k in pass: totals[rows, vectors] += broadcast(lhs[row, k]) * panel[k]
                after the last pass: output[tile, panel] = epilogue(totals)
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

from stages.build.cpu import costs
from stages.build.cpu.contraction.operands import pack_rhs, stage_lhs
from stages.build.cpu.contraction.problem import ContractionKnobs, Problem, Tiling
from stages.build.cpu.tile import multiply_add, zeros
from stages.build.kernel.builder import Kernel, Module
from stages.build.kernel.nodes import ROWS, Buffer, Load, Local, Memory
from stages.build.kernel.strips import shared_grid
from stages.ir.scalar.expr import TRUE, Computed, Expr, below, every, inside
from stages.ir.scalar.index import ZERO, Index, IndexLike, Position, ceil_div, lanes, least, unflatten
from stages.ir.target import Target
from stages.ir.task import Task

_LONGEST_EPILOGUE = 330  # expressions in one tile; a longer one is a loop over the tile's rows


def lower(task: Task, target: Target, knobs: ContractionKnobs) -> Module:
    module, problem = Module(task), Problem.of(task, target)
    assert problem
    kernel = Kernel()
    nest = Nest(module, kernel, problem, knobs)
    tiles, panels = nest.tiling.tiles.count, nest.tiling.panels.count
    groups = ceil_div(panels, knobs.panels)
    m = kernel.bind(Index.of(Computed(ROWS, problem.m // 2 + 1, problem.m))) if task.is_stretchable else problem.m

    def rows_of(tile: Index) -> list[Index]:
        first = least(tile * knobs.rows, m - knobs.rows)
        return [first + row for row in range(knobs.rows)]

    with shared_grid(kernel, problem.batch * groups, (m + knobs.rows - 1) // knobs.rows) as (row, start, stop):
        batch, group = unflatten(row, (problem.batch, groups))
        with kernel.loop(0, 1 if knobs.block >= tiles else (stop - start + knobs.block - 1) // knobs.block) as block:
            first = kernel.bind(start + block * knobs.block)
            with kernel.loop(group * knobs.panels, least((group + 1) * knobs.panels, panels)) as panel:
                nest.sweep(batch, panel, first, least(first + knobs.block, stop), rows_of)
    module.kernels.append(kernel)
    return module


def prefetch_piece(kernel: Kernel, packed: Buffer, piece: Index, step: Index, steps: int, per_step: int) -> None:
    """Fetch into L2 the part of a piece that falls to `steps` steps from `step` on."""
    for offset in range(0, per_step * steps, costs.CACHE_LINE // packed.dtype.itemsize):
        kernel.prefetch(packed, piece + step * per_step + offset, level=2)


class Nest:
    """Writes tiles into `kernel`. The kernels that prepare the operands are added to the module, to run before it."""

    def __init__(self, module: Module, kernel: Kernel, problem: Problem, knobs: ContractionKnobs) -> None:
        self.kernel, self.problem, self.knobs = kernel, problem, knobs
        self.tiling = tiling = Tiling.of(problem, knobs.rows, knobs.vectors, knobs.depth)
        self.packed = pack_rhs(module, problem, tiling)
        self.lhs = stage_lhs(module, problem) if knobs.stage else functools.partial(problem.fused.value, problem.lhs)
        # Totals wait here between passes, and on their way to a looped epilogue.
        slots = knobs.block if tiling.passes > 1 else 1
        self.partial = module.scratch(Memory.PRIVATE, problem.dtype, slots * knobs.rows * tiling.line)

    def sweep(
        self, batch: Index, panel: Index, first: IndexLike, stop: IndexLike, rows_of: Callable[[Index], list[Index]]
    ) -> None:
        """One panel of the output for a block of tiles, each of neighbouring rows."""
        with self.kernel.loop(0, self.tiling.passes) as pass_, self.kernel.loop(first, stop) as tile:
            self._tile(batch, panel, pass_, rows_of(tile), tile - first)

    def _tile(self, batch: Index, panel: Index, pass_: Index, rows: list[Index], slot: Index) -> None:
        """One pass over one tile, which is number `slot` in its block."""
        kernel, problem, tiling = self.kernel, self.problem, self.tiling
        width = tiling.panels.lanes
        totals = zeros(kernel, len(rows), self.knobs.vectors, problem.dtype, width)

        def waiting(row: Index | int, vector: int) -> Index:
            first = slot * len(rows) if tiling.passes > 1 else ZERO
            return (first + row) * tiling.line + vector * width + lanes(width)

        cells = [(total, waiting(row, vector)) for row, line in enumerate(totals) for vector, total in enumerate(line)]

        def put_aside() -> None:
            for total, index in cells:
                kernel.store(self.partial, index, total)

        self._accumulate(batch, panel, pass_, rows, slot, totals)
        # Each pass sums from zero, which keeps the rounding error of a very long sum small.
        with kernel.when(below(0, pass_)):
            for total, index in cells:
                kernel.assign(total, total + Load(self.partial, index))
        is_last = below(tiling.passes - 2, pass_)
        if len(cells) * problem.epilogue_size <= _LONGEST_EPILOGUE:
            with kernel.when(is_last):
                for m, line in zip(rows, totals, strict=True):
                    self._finish(batch, panel, m, line)
            with kernel.otherwise():
                put_aside()
        else:
            put_aside()
            with kernel.when(is_last), kernel.loop(0, len(rows)) as row:
                waited = [Load(self.partial, waiting(row, vector)) for vector in range(self.knobs.vectors)]
                self._finish(batch, panel, rows[0] + row, waited)

    def _accumulate(
        self, batch: Index, panel: Index, pass_: Index, rows: list[Index], slot: Index, totals: list[list[Local]]
    ) -> None:
        kernel, problem, tiling, unroll = self.kernel, self.problem, self.tiling, self.knobs.unroll
        leading, chunk = divmod(pass_, tiling.chunks)
        first_k = (*unflatten(leading, problem.leading), *(ZERO for _ in problem.taps), chunk * tiling.depth)
        origins = [self._lhs(batch, m, first_k) for m in rows]
        buffer, bases = origins[0].buffer, self._bases([origin.index for origin in origins])
        piece = kernel.bind(tiling.piece_offset(batch, panel, pass_))
        width = tiling.panels.lanes

        def steps(tap: Index, first: Index, count: int) -> None:
            for step in (first + offset for offset in range(count)):
                k = (*(ZERO for _ in problem.leading), *unflatten(tap, problem.taps), step)
                along = self._lhs(ZERO, ZERO, k).index - self._lhs(ZERO, ZERO, (ZERO,) * len(k)).index
                line = piece + (tap * tiling.depth + step) * tiling.line + lanes(width)
                right = [Load(self.packed, line + vector * width) for vector in range(self.knobs.vectors)]
                multiply_add(kernel, totals, [Load(buffer, base + along) for base in bases], right)

        length = least(tiling.depth, problem.inner - chunk * tiling.depth)
        if problem.inner % tiling.depth == 0:
            length = Index.of(tiling.depth)
        with kernel.loop(0, tiling.taps) as tap:
            with kernel.loop(0, length // unroll) as turn:
                if self.knobs.prefetch:
                    self._prefetch(piece + tiling.piece, slot, tap * tiling.depth + turn * unroll)
                steps(tap, turn * unroll, unroll)
            if problem.inner % unroll or tiling.depth % unroll:
                with kernel.loop(length // unroll * unroll, length) as step:
                    steps(tap, step, 1)

    def _lhs(self, batch: Index, m: Index, k: Position) -> Load:
        form = self.problem.form
        load = self.lhs(form.lhs(unflatten(batch, form.batch), unflatten(m, form.m), k))
        assert isinstance(load, Load)
        return load

    def _bases(self, offsets: list[Index]) -> list[Index]:
        """Where each row starts. Rows a constant distance apart share one register."""
        bound: dict[Index, Index] = {}
        for offset in offsets:
            if (varying := offset - offset.offset) not in bound:
                bound[varying] = self.kernel.bind(varying)
        return [bound[offset - offset.offset] + offset.offset for offset in offsets]

    def _prefetch(self, next_piece: Index, slot: Index, step: Index) -> None:
        """Each tile of a block fetches its part of the next piece, a little at every step."""
        tiling, problem, knobs = self.tiling, self.problem, self.knobs
        units = problem.batch * ceil_div(tiling.panels.count, knobs.panels) * tiling.tiles.count
        sharers = min(knobs.block, tiling.tiles.count, ceil_div(units, problem.target.threads))
        if problem.task.is_stretchable:
            sharers = min(sharers, ceil_div(2 * tiling.tiles.count, 3))
        step += slot * tiling.taps * tiling.depth
        prefetch_piece(self.kernel, self.packed, next_piece, step, knobs.unroll, ceil_div(tiling.line, sharers))

    def _finish(self, batch: Index, panel: Index, m: Index, totals: Sequence[Expr]) -> None:
        problem, form = self.problem, self.problem.form
        batch_at, m_at = unflatten(batch, form.batch), unflatten(m, form.m)
        exists = every(*map(inside, form.out(batch_at, m_at, ZERO), problem.fused.shape)) if problem.overhangs else TRUE
        columns = zip(self.tiling.panels.indices(panel), totals, strict=True)
        with self.kernel.when(exists):
            cells = [(form.out(batch_at, m_at, n), {problem.anchor.output: total}) for n, total in columns]
            problem.fused.store_together(self.kernel, cells)
