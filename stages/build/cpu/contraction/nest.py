"""The contraction template: matmul and convolution as one implicit matrix product.

for group of panels, and the thread's tiles in it:     # a panel is `vectors` vectors of columns
    for block of those tiles:                          # a tile is `rows` rows
        for panel in group, pass over the reduction:   # this piece of the packed panel stays in cache
            for tile in block:
                for k in pass: totals[rows, vectors] += broadcast(lhs[row, k]) * panel[k]
                after the last pass: output[tile, panel] = epilogue(totals)

An open number of rows may be less than a tile has, so its last tile is made of lower ones, whose last repeats its last
row, and a single row has a tile of its own. Open columns are padded in the panels, and masked in the epilogue.

The last panel is moved back to end with the columns. If it would repeat much, it has narrower tiles of its own.

In a large task, threads steal one panel of a block at a time from each other.
"""

from __future__ import annotations

import contextlib
import copy
import functools
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

from stages.build.cpu import stealing
from stages.build.cpu.contraction.fetchers import Ends, NextPiece, NextRows, Prefetch, Turns
from stages.build.cpu.contraction.operands import Staging, pack_rhs
from stages.build.cpu.contraction.problem import MANY_ROWS, ContractionKnobs, Problem, Tiling, affine_load
from stages.build.cpu.fetching import Epilogue
from stages.build.cpu.tile import Totals, multiply_add, zeros
from stages.build.kernel.builder import Kernel, Module
from stages.build.kernel.nodes import Load, Memory, loads
from stages.build.kernel.strips import Strips, grid_rows
from stages.ir.dtypes import DType
from stages.ir.graph import Shape
from stages.ir.scalar.expr import TRUE, Computed, Const, Expr, below, every, inside, select
from stages.ir.scalar.index import (
    ZERO,
    Index,
    IndexLike,
    Position,
    ceil_div,
    greatest,
    lanes,
    least,
    round_up,
    unflatten,
    variable,
)
from stages.ir.sizes import is_open, same, surely, typical

_FEW_TILES = 4  # for each thread. With fewer, threads divide the panels whatever the schedule says
_MOST_LOW_ROWS = 4
_MOST_STOLEN = 64  # tiles at a time


@dataclass(frozen=True)
class Tile:
    """Neighbouring rows. They are numbered through the last `axes` of `m`, and stand at `outer` on the others."""

    first: Index
    axes: Shape
    outer: Position = ()
    end: IndexLike | None = None  # of the rows, if the tile may reach past it

    def row(self, number: IndexLike) -> Position:
        at = self.first + number
        return (*self.outer, *unflatten(at if self.end is None else least(at, self.end - 1), self.axes))

    def height(self, most: int) -> Index:
        return Index.of(most) if self.end is None else least(most, self.end - self.first)


@dataclass(frozen=True)
class Pass:
    """Where a tile finds its operands for one pass."""

    rows: list[Load]  # the first element of each
    number: Index  # of the piece
    piece: Index
    length: Index  # steps for each tap
    fetch: Prefetch | None
    batch: Index
    places: list[Position]  # of the rows
    start: Index  # of the steps, on the last reduction axis
    meanwhile: Callable[[Index], None] = lambda stretch: None  # before each stretch of the steps


def whole_product(module: Module, nest: Nest) -> Module:
    """Shares all tiles and panels among the threads."""
    kernel, problem, knobs, task, target = nest.kernel, nest.problem, nest.knobs, module.task, nest.problem.target
    split, panels = len(problem.form.m) - 1 if nest.goes_by_lines else 0, nest.tiling.panels.count
    lines, axes = problem.form.m[:split], problem.form.m[split:]
    strips = Strips.of(math.prod(axes), 1, knobs.rows)
    tiles, width = math.prod(lines) * strips.count, Index.of(knobs.panels)
    if is_open(tiles) and knobs.panels > 1:
        are_few = below(problem.batch * tiles, _FEW_TILES * target.threads)
        width = kernel.bind(Index.of(Computed(select(are_few, Const(1, DType.INT64), knobs.panels), 1, knobs.panels)))
    groups = (width + panels - 1) // width
    groups = groups if groups.is_constant else kernel.bind(groups)

    def tile_at(number: Index) -> Tile:
        line, strip = divmod(number, strips.count) if lines else (ZERO, number)
        outer = tuple(map(kernel.bind, unflatten(line, lines)))
        first = kernel.bind(strips.start(strip)) if lines else strips.start(strip)
        return Tile(first, axes, outer, strips.extent if strips.has_tail else None)

    def sweep_blocks(
        row: Index, start: Index, stop: Index, size: int, unit: Callable[[], AbstractContextManager[None]]
    ) -> None:
        batch, group = (ZERO, row) if problem.batch == 1 else divmod(row, groups)
        with kernel.loop(0, 1 if surely(size >= tiles) else (stop - start + size - 1) // size) as block:
            first = kernel.bind(start + block * size)
            with kernel.loop(group * width, least((group + 1) * width, panels)) as panel, unit():
                for each in nest.widths(panel):
                    each.sweep(batch, panel, first, least(first + size, stop), tile_at)

    count = groups * problem.batch
    rows = count.offset if count.is_constant else count
    with stealing.shares(module, kernel, count * tiles, target) as (start, stop, unit):
        with grid_rows(kernel, rows, tiles, start, stop) as mine:
            sweep_blocks(*mine, min(knobs.block, _MOST_STOLEN) if stealing.pays(task, target) else knobs.block, unit)
    module.kernels.append(kernel)
    return module


class Nest:
    """Writes tiles into `kernel`. The kernels that prepare the operands are added to the module, to run before it."""

    longest_epilogue = 330  # expressions in one tile; a longer one is a loop over the tile's rows
    reads_in_order = True  # the steps of a piece, which the processor then fetches by itself

    def __init__(self, module: Module, kernel: Kernel, problem: Problem, knobs: ContractionKnobs) -> None:
        self.kernel, self.problem, self.knobs = kernel, problem, knobs
        self.tiling = tiling = Tiling.of(problem, knobs.rows, knobs.vectors, knobs.depth)
        self.vectors = range(knobs.vectors)  # of a panel, those that a tile computes
        self.packed = pack_rhs(module, problem, tiling)
        is_staged = knobs.stage or problem.must_stage
        self.lhs = self._staged(module) if is_staged else functools.partial(problem.stored, problem.lhs)
        self.epilogue = Epilogue(problem.fused, problem.anchor.output, problem.target)
        # Totals wait here between passes, and on their way to a looped epilogue.
        slots = knobs.block if tiling.passes != 1 else 1
        is_many = typical(problem.form.m[-1] if self.goes_by_lines else problem.m) >= MANY_ROWS
        self.low = 1 if is_many or not is_open(problem.m) else min(ceil_div(knobs.rows, 2), _MOST_LOW_ROWS)
        self.pitch = round_up(knobs.rows, self.low)  # rows from one slot to the next
        self.partial = module.scratch(Memory.PRIVATE, problem.dtype, slots * self.pitch * tiling.line, is_padded=True)
        self.next_piece = NextPiece(kernel, problem, tiling, knobs, self.packed, self.low, self.reads_in_order)
        self.next_rows = NextRows(kernel, problem, tiling, knobs.unroll, self._lhs, self._along)

    def _staged(self, module: Module) -> Callable[[Position], Expr]:
        return Staging.of_lhs(self.problem).write(module)

    @functools.cached_property
    def goes_by_lines(self) -> bool:
        """Whether tiles keep within the lines of an image, which saves dividing by its open width for each row."""
        width = self.problem.form.m[-1]
        return is_open(width) and typical(width) >= 2 * self.knobs.rows and self._rows_are_apart

    @functools.cached_property
    def _rows_are_apart(self) -> bool:
        """Whether a row's address does not follow from its number by a plain stride."""
        form = self.problem.form
        row = unflatten(variable(self.problem.m), form.m)
        first = self.lhs(form.lhs((ZERO,) * len(form.batch), row, (ZERO,) * len(form.k)))
        return not all(map(affine_load, loads(first)))

    def widths(self, panel: Index) -> Iterator[Nest]:
        """The nest for a panel, once for each copy of the code that it takes. The caller writes that in between."""
        if not self.tiling.skipped:
            yield self
            return
        with self.kernel.when(below(panel, self.tiling.panels.count - 1)):
            yield self
        with self.kernel.otherwise():
            narrow = copy.copy(self)
            narrow.vectors = self.vectors[self.tiling.skipped :]
            yield narrow

    def sweep(
        self, batch: Index, panel: Index, first: IndexLike, stop: IndexLike, tile_at: Callable[[Index], Tile]
    ) -> None:
        """One panel of the output for a block of tiles."""
        kernel, rows, low, m = self.kernel, self.knobs.rows, self.low, self.problem.m
        fetch = self.next_piece.parts(Index.of(stop) - first, lambda: tile_at(Index.of(stop) - 1).height(rows))
        with kernel.loop(0, self.tiling.passes) as pass_, kernel.loop(first, stop) as number:
            tile, slot = tile_at(number), number - first
            write, place = functools.partial(self._tile, batch, panel, pass_), slot * self.pitch
            with kernel.when(TRUE if tile.end is None else below(tile.first + rows - 1, tile.end)):
                write(replace(tile, end=None), rows, place, fetch(slot * rows, rows))
            if tile.end is None:
                return
            with kernel.otherwise(), contextlib.ExitStack() as branches:
                if low > 1 and same(m, 1) is not False:
                    with kernel.when(below(m, 2)):
                        write(replace(tile, end=None), 1, place, self.next_piece.for_one_row())
                    branches.enter_context(kernel.otherwise())
                with kernel.loop(0, (tile.end - tile.first + low - 1) // low) as part:
                    lower = replace(tile, first=kernel.bind(tile.first + part * low))
                    write(lower, low, place + part * low, fetch(slot * rows + part * low, low))

    def _tile(
        self, batch: Index, panel: Index, pass_: Index, tile: Tile, height: int, place: Index, fetch: Prefetch | None
    ) -> None:
        """One pass over a tile, whose totals wait at row `place`."""
        kernel, problem, tiling = self.kernel, self.problem, self.tiling
        width, rows = tiling.panels.lanes, list(map(tile.row, range(height)))
        totals = zeros(kernel, len(rows), len(self.vectors), problem.dtype, width)

        def waiting(row: Index | int, vector: int) -> Index:
            first = place if tiling.passes != 1 else ZERO
            return (first + row) * tiling.line + vector * width + lanes(width)

        cells = [(total, waiting(row, vector)) for row, line in enumerate(totals) for vector, total in enumerate(line)]

        def put_aside() -> None:
            for total, index in cells:
                kernel.store(self.partial, index, total)

        is_last, at = below(tiling.passes - 2, pass_), unflatten(batch, problem.form.batch)
        columns = tiling.panels.start(panel) + lanes(tiling.panels.width)

        def earlier(row: Index) -> list[Load]:
            vectors = range(len(self.vectors) if tiling.passes != 1 else 0)
            return [Load(self.partial, (place + row) * tiling.line + vector * width) for vector in vectors]

        def output(row: Index) -> Position:
            return problem.form.out(at, tile.row(row), columns)

        ends = Ends(kernel, self.epilogue, height, self._stretches(height), is_last, earlier, output)
        ends.before_steps()
        self._accumulate(replace(self._pass(batch, panel, pass_, rows, fetch), meanwhile=ends.before_stretch), totals)
        # Each pass sums from zero, which keeps the rounding error of a very long sum small.
        with kernel.when(below(0, pass_)):
            for total, index in cells:
                kernel.assign(total, total + Load(self.partial, index))
        if len(cells) * problem.epilogue_size <= self.longest_epilogue:
            with kernel.when(is_last):
                for m, line in zip(rows, totals, strict=True):
                    self._finish(batch, panel, [m], [line])
            with kernel.otherwise():
                put_aside()
        else:
            put_aside()
            vectors, most = range(len(self.vectors)), problem.fused.side_by_side // len(self.vectors)
            each = max((count for count in range(2, most + 1) if height % count == 0), default=1)
            with kernel.when(is_last), kernel.loop(0, height // each) as turn:
                numbers = [turn * each + row for row in range(each)]
                waited = [[Load(self.partial, waiting(row, vector)) for vector in vectors] for row in numbers]
                self._finish(batch, panel, list(map(tile.row, numbers)), waited)

    def _pass(self, batch: Index, panel: Index, pass_: Index, rows: list[Position], fetch: Prefetch | None) -> Pass:
        kernel, problem, tiling = self.kernel, self.problem, self.tiling
        leading, chunk = divmod(pass_, tiling.chunks) if problem.leading else (ZERO, pass_)
        first_k = (*unflatten(leading, problem.leading), *(ZERO for _ in problem.taps), chunk * tiling.depth)
        firsts = self._rows(batch, rows, first_k)
        piece = kernel.bind(tiling.piece_offset(batch, panel, pass_))
        length = least(tiling.depth, problem.inner - chunk * tiling.depth)
        if is_open(problem.inner):
            length = kernel.bind(greatest(length, 0))
        elif problem.inner % tiling.depth == 0:
            length = Index.of(tiling.depth)
        return Pass(firsts, tiling.piece_number(batch, panel, pass_), piece, length, fetch, batch, rows, first_k[-1])

    def _rows(self, batch: Index, rows: list[Position], k: Position) -> list[Load]:
        """Where each begins, for a pass from `k` on."""
        origins = [self._lhs(batch, m, k) for m in rows]
        return [Load(origins[0].buffer, base) for base in self._bases([origin.index for origin in origins])]

    def _accumulate(self, pass_: Pass, totals: Totals) -> None:
        kernel, tiling, unroll, length = self.kernel, self.tiling, self.knobs.unroll, pass_.length

        def steps(tap: Index, first: Index, count: int) -> None:
            for step in (first + offset for offset in range(count)):
                self._step(totals, *self._operands(pass_, self._along(tap, step), tap * tiling.depth + step))

        with kernel.loop(0, tiling.taps) as tap:
            with self._fetching_rows(pass_, tap) as (part, *turns):
                pass_.meanwhile(tap * (self._stretches(len(totals)) // tiling.taps) + part)
                with kernel.loop(turns[0], turns[1]) as turn:
                    self.next_piece.fetch(pass_.piece, pass_.fetch, tap * ceil_div(tiling.depth, unroll) + turn)
                    steps(tap, turn * unroll, unroll)
            if self.problem.inner % unroll or tiling.depth % unroll:
                with kernel.loop(length // unroll * unroll, length) as step:
                    steps(tap, step, 1)

    def _line_steps(self, height: int) -> int:
        return self.next_rows.line_steps(height)

    def _stretches(self, height: int) -> int:
        """The taps of the last pass, times its whole lines if it goes by those. It is 1 if rows are slow to find."""
        problem, tiling = self.problem, self.tiling
        divides = is_open(problem.form.m[1:]) and self._rows_are_apart and not self.goes_by_lines
        if not self.reads_in_order or is_open(problem.inner) or divides:
            return 1
        steps = self._line_steps(height)
        return tiling.taps * (max((problem.inner - (tiling.chunks - 1) * tiling.depth) // steps, 1) if steps else 1)

    def _fetching_rows(self, pass_: Pass, tap: Index) -> AbstractContextManager[Turns]:
        return self.next_rows.by_lines(pass_.rows, pass_.length, tap)

    def _along(self, tap: Index, step: Index) -> Index:
        """How far a step lies from the first element of a row."""
        problem, corner = self.problem, (ZERO,) * len(self.problem.form.m)
        k = (*(ZERO for _ in problem.leading), *unflatten(tap, problem.taps), step)
        return self._lhs(ZERO, corner, k).index - self._lhs(ZERO, corner, (ZERO,) * len(k)).index

    def _operands(self, pass_: Pass, along: Index, step: Index) -> tuple[list[Load], list[Index]]:
        """Of a step: an element of each row, and where the vectors of its line start."""
        line, width = pass_.piece + step * self.tiling.line, self.tiling.panels.lanes
        lefts = [Load(first.buffer, first.index + along) for first in pass_.rows]
        return lefts, [line + vector * width for vector in self.vectors]

    def _step(self, totals: Totals, lefts: list[Load], starts: list[Index]) -> None:
        rights = [Load(self.packed, start + lanes(self.tiling.panels.lanes)) for start in starts]
        multiply_add(self.kernel, totals, lefts, rights)

    def _lhs(self, batch: Index, m: Position, k: Position) -> Load:
        form = self.problem.form
        load = self.lhs(form.lhs(unflatten(batch, form.batch), m, k))
        assert isinstance(load, Load)
        return load

    def _bases(self, offsets: list[Index]) -> list[Index]:
        """Where each row starts. Rows a constant distance apart share one register."""
        bound: dict[Index, Index] = {}
        for offset in offsets:
            if (varying := offset - offset.offset) not in bound:
                bound[varying] = self.kernel.bind(varying)
        return [bound[offset - offset.offset] + offset.offset for offset in offsets]

    def _finish(self, batch: Index, panel: Index, rows: Sequence[Position], totals: Sequence[Sequence[Expr]]) -> None:
        problem, form, panels = self.problem, self.problem.form, self.tiling.panels
        at, name, columns = (
            unflatten(batch, form.batch),
            problem.anchor.output,
            panels.indices(panel)[self.vectors.start :],
        )
        lines = [
            [(form.out(at, m, n), {name: total}) for n, total in zip(columns, line, strict=True)]
            for m, line in zip(rows, totals, strict=True)
        ]
        if not (problem.overhangs or panels.has_tail):
            problem.fused.store_together(self.kernel, [cell for cells in lines for cell in cells])
            return
        for m, cells in zip(rows, lines, strict=True):
            exists = every(*map(inside, form.out(at, m, ZERO), problem.fused.shape)) if problem.overhangs else TRUE
            with self.kernel.when(exists):
                if not panels.has_tail:
                    problem.fused.store_together(self.kernel, cells)
                    continue
                for vector, cell in enumerate(cells):
                    with self.kernel.masked(panels.valid(panels.start(panel) + vector * panels.lanes)):
                        problem.fused.store(self.kernel, *cell)
