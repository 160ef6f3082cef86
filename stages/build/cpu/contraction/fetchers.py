"""What a tile fetches while it multiplies: the next piece of the panel, the next rows, and its own ends."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from stages.build.cpu.contraction.problem import MANY_ROWS, ContractionKnobs, Problem, Tiling
from stages.build.cpu.fetching import Epilogue, line_of, prefetch_piece
from stages.build.kernel.builder import Kernel
from stages.build.kernel.nodes import Buffer, Load, Memory
from stages.ir.dtypes import DType
from stages.ir.scalar.expr import FALSE, Computed, Const, Expr, IndexValue, below, select
from stages.ir.scalar.index import ZERO, Index, Position, ceil_div, greatest, least, unflatten
from stages.ir.sizes import is_open, typical

_SHORT_ROW = 2  # cache lines. The processor follows shorter rows by itself, as one stream
_FEWEST_LINE_STEPS = 8  # beside which a fetch for each row is cheap
_FEW_TILES, _MANY_PANELS = 16, 8  # Such rows stay near from one panel to the next, so fetching them only costs time

#: The number of a stretch of a tap's turns, its start and its stop.
Turns: TypeAlias = tuple[Index, Index, Index]


@dataclass(frozen=True)
class Prefetch:
    """What a tile fetches of the next piece: `length` elements at each turn, which are `stride` apart."""

    start: Index
    stride: Index
    length: int


@dataclass(frozen=True)
class NextPiece:
    """Of the packed operand. The tiles of a block each fetch a part."""

    kernel: Kernel
    problem: Problem
    tiling: Tiling
    knobs: ContractionKnobs
    packed: Buffer
    low: int  # rows of the tiles that make up the last of an open number
    reads_in_order: bool

    def parts(self, count: Index, last_rows: Callable[[], Index]) -> Callable[[Index, int], Prefetch | None]:
        """For each of a block's `count` tiles, by its first row there and its height."""
        kernel, tiling, problem, knobs, low = self.kernel, self.tiling, self.problem, self.knobs, self.low
        steps, rows, unroll = tiling.taps * tiling.depth, knobs.rows, knobs.unroll
        if not knobs.prefetch:
            return lambda row, height: None
        if not is_open(problem.m) or typical(problem.m) >= MANY_ROWS:
            batch, panels, tiles = typical((problem.batch, tiling.panels.count, tiling.tiles.count))
            units = ceil_div(batch * ceil_div(panels, knobs.panels) * tiles, problem.target.threads)
            each = ceil_div(tiling.line, min(knobs.block, tiles, units))
            return lambda row, height: Prefetch(row // rows * steps * each, Index.of(each * unroll), each * unroll)

        # With few rows, the weights' arrival decides the time. So the parts follow the rows that the block really has.
        # A lone tile has no work to hide it behind, and fetching would only hinder the processor's own.
        rest = last_rows()
        total = kernel.bind(greatest((count - 1) * rows + (rest + low - 1) // low * low, 1))
        is_lone = below(count, 2) & (below(rest, low + 1) | below(rows - 1, rest)) if self.reads_in_order else FALSE
        share = select(is_lone, Const(0, DType.INT64), IndexValue(Index.of(tiling.piece) // total))
        for_a_row = kernel.bind(Index.of(Computed(share, 0, tiling.piece)))
        strides = {each: kernel.bind((for_a_row * (each * unroll) + steps - 1) // steps) for each in (rows, low)}
        return lambda row, height: Prefetch(
            kernel.bind(row * for_a_row), strides[height], ceil_div(tiling.line * unroll * height, height + low)
        )

    def for_one_row(self) -> Prefetch | None:
        """It reads its panel straight through, so the processor needs only a hint of where that goes."""
        turn = self.tiling.line * self.knobs.unroll
        return Prefetch(ZERO, Index.of(turn), 1 if self.reads_in_order else turn) if self.knobs.prefetch else None

    def fetch(self, piece: Index, part: Prefetch | None, turn: Index) -> None:
        """At one turn of a pass over `piece`."""
        if part:
            start = piece + self.tiling.piece + part.start + turn * part.stride
            prefetch_piece(self.kernel, self.packed, start, ZERO, 1, part.length)


@dataclass(frozen=True)
class NextRows:
    """Of the left operand, which the tile after this one will read."""

    kernel: Kernel
    problem: Problem
    tiling: Tiling
    unroll: int
    lhs: Callable[[Index, Position, Position], Load]  # by batch, row and step
    along: Callable[[Index, Index], Index]  # how far a tap's step lies from the first element of a row

    def _first(self, row: Position) -> Load:
        return self.lhs(ZERO, row, (ZERO,) * len(self.problem.form.k))

    def line_steps(self, height: int) -> int:
        """The steps in a cache line of the rows, if the next tile's are worth fetching line by line, and else 0."""
        if typical(self.problem.inner) < 2:  # where a second step would lie, there may be padding
            return 0
        problem, step = self.problem, self.along(ZERO, Index.of(1))
        buffer = self._first((ZERO,) * len(problem.form.m)).buffer
        line = line_of(buffer)
        steps = line // step.offset if step.is_constant and 0 < step.offset <= line // _FEWEST_LINE_STEPS else 0
        is_long = steps % self.unroll == 0 and typical(problem.inner) >= _SHORT_ROW * steps
        return steps if is_long and buffer.memory is not Memory.PRIVATE and typical(problem.m) > height else 0

    @contextlib.contextmanager
    def by_lines(self, rows: Sequence[Load], length: Index, tap: Index) -> Iterator[Turns]:
        """The turns of a tap's `length` steps, a cache line of the rows at a time. The next tile's is fetched first."""
        kernel, problem, turns = self.kernel, self.problem, length // self.unroll
        if not (steps := self.line_steps(len(rows))):
            yield ZERO, ZERO, turns
            return
        step = self.along(ZERO, Index.of(1))
        first, second = (self._first(unflatten(row, problem.form.m)).index for row in range(2))
        each, are_whole = steps // self.unroll, problem.inner % steps == 0 and self.tiling.depth % steps == 0
        height, panels = typical((problem.m, self.tiling.panels.count))
        are_near = height <= _FEW_TILES * len(rows) and panels >= _MANY_PANELS
        with kernel.loop(0, (turns + each - 1) // each) as part:
            along = (second - first) * len(rows) + self.along(tap, ZERO) + step * steps * part
            for row in () if are_near else rows:
                kernel.prefetch(row.buffer, row.index + along, level=1)
            yield part, part * each, (part + 1) * each if are_whole else least((part + 1) * each, turns)


@dataclass(frozen=True)
class Ends:
    """What one tile touches after its steps: the totals of its earlier passes, and in the last pass its output."""

    kernel: Kernel
    epilogue: Epilogue
    height: int
    stretches: int  # of its steps
    is_last: Expr
    waiting: Callable[[Index], Sequence[Load]]  # of a row
    output: Callable[[Index], Position]

    def before_steps(self) -> None:
        """The whole output, if there are no stretches to spread it over."""
        with self.kernel.when(self.is_last):
            for row in range(self.height) if self.stretches == 1 else ():
                self.epilogue.fetch(self.kernel, self.output(Index.of(row)))

    def before_stretch(self, stretch: Index) -> None:
        """A few rows at a time. Asking for all lines at once would hold up the multiplications until they came."""
        if self.stretches == 1:
            return
        kernel, share = self.kernel, ceil_div(self.height, self.stretches)
        with kernel.loop(stretch * share, least((stretch + 1) * share, self.height)) as row:
            for total in self.waiting(row):
                kernel.prefetch(total.buffer, total.index, level=1)
            with kernel.when(self.is_last):
                self.epilogue.fetch(kernel, self.output(row))
