"""The loop nest of non-maximum suppression.

    for batch, class in the thread's share:
        tournament = the keys of the scores that pass, and above them the greatest of each block, level by level
        while a box is left, and there is room:
            box = the winner, which leaves the tournament
            if no vector of the kept boxes overlaps it: keep it

A tournament is set up in one pass, and orders only the boxes that are asked for. Of equal keys the first wins.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from stages.build.cpu.serial.compaction import lowest_bit
from stages.build.cpu.serial.problem import Option, Problem, SerialKnobs
from stages.build.kernel.builder import Kernel, Module
from stages.build.kernel.nodes import Bits, Buffer, Load, Memory
from stages.build.kernel.problems import fold_lanes
from stages.ir.dtypes import DType
from stages.ir.operators.operator import Suppression
from stages.ir.scalar.expr import TRUE, AnyLane, Const, Expr, IndexValue, below, every, guarded, maximum, select
from stages.ir.scalar.index import ZERO, Index, Position, ceil_div, lanes, unflatten
from stages.ir.sizes import surely, typical

_OUT = Const(DType.INT32.limits[0], DType.INT32)
_MOST_LEVELS = 3  # the highest is searched from end to end


def _lane_numbers(count: int) -> Expr:
    return IndexValue(lanes(count)).cast(DType.INT32)


class SuppressionNest:
    def __init__(self, problem: Problem, form: Suppression) -> None:
        self.problem, self.form, self.lanes = problem, form, problem.target.lanes(DType.FLOAT32)
        self.rows = problem.operands[1].type.shape[:2]

    def options(self) -> Iterator[Option]:
        rows, length, count = typical((self.rows[0] * self.rows[1], self.form.length, self.form.count))
        for block in (16, 32, 64):
            for vectors in (1, 2, 4):
                turn = 60 + 8 * block / self.lanes + (1 + count / 2 / vectors / self.lanes) * (2 + 6 * vectors)
                yield Option(rows * (length * (4 / self.lanes + 8 / block) + count * turn), rows, False, vectors, block)

    def lower(self, module: Module, knobs: SerialKnobs) -> None:
        kernel, form, operands, width = module.kernel(), self.form, self.problem.operands, self.lanes * knobs.vectors
        tournament = _Tournament(module, kernel, form.length, knobs.block)
        measures = form.box(operands, ZERO, ZERO)
        kept = [module.scratch(Memory.PRIVATE, each.dtype, form.count + width, True) for each in measures]
        with kernel.loop(*kernel.share(self.rows[0] * self.rows[1], knobs.parallel)) as number:
            row = tuple(map(kernel.bind, unflatten(number, self.rows)))
            self._enter(kernel, tournament, row)
            tournament.play()
            found, goes_on = kernel.local(Const(0, DType.INT64)), kernel.local(TRUE)
            with kernel.loop(0, form.length, goes_on=goes_on):
                best, block = tournament.best()
                with kernel.when(best > _OUT):
                    winner, rank = tournament.take(best, block), kernel.index(found, form.count - 1)
                    box = list(map(kernel.local, form.box(operands, row[0], winner)))
                    with kernel.when(self._is_clear(kernel, box, kept, rank, width)):
                        for buffer, measure in zip(kept, box, strict=True):
                            kernel.store(buffer, rank, measure)
                        self.problem.store(kernel, (*row, rank), IndexValue(winner))
                        kernel.assign(found, found + 1)
                kernel.assign(goes_on, (best > _OUT) & (found < form.count))
            with kernel.loop(kernel.index(found, form.count), form.count) as rank:
                self.problem.store(kernel, (*row, rank), Const(-1, DType.INT64))

    def _enter(self, kernel: Kernel, tournament: _Tournament, row: Position) -> None:
        form, operands, size = self.form, self.problem.operands, tournament.block
        whole, blocks = form.length // size, ceil_div(form.length, size)
        for start, stop, is_whole in ((0, whole, True), (whole, blocks, False)):
            with kernel.loop(start, stop) as block:
                places = block * size + lanes(size)
                exists = TRUE if is_whole else below(places, form.length)
                scores = kernel.local(guarded(exists, operands[1]((*row, places)), 0), size)
                passes = kernel.local(every(exists, form.passes(operands, scores)), size)
                with kernel.when(AnyLane(passes)):
                    tournament.enter(block, select(passes, form.key(scores), _OUT))
                with kernel.otherwise():
                    tournament.leave_out(block)

    def _is_clear(self, kernel: Kernel, box: Sequence[Expr], kept: Sequence[Buffer], count: Index, width: int) -> Expr:
        is_clear = kernel.local(TRUE)
        with kernel.loop(0, (count + width - 1) // width, goes_on=is_clear) as strip:
            others = [Load(buffer, strip * width + lanes(width)) for buffer in kept]
            is_kept = _lane_numbers(width) < IndexValue(count - strip * width).cast(DType.INT32)
            kernel.assign(is_clear, ~AnyLane(is_kept & self.form.overlap(self.problem.operands, box, others)))
        return is_clear


class _Tournament:
    """Each entry of a level is the greatest of a block of the one below."""

    def __init__(self, module: Module, kernel: Kernel, length: int, block: int) -> None:
        self.kernel, self.block, self.lengths = kernel, block, [length, ceil_div(length, block)]
        while len(self.lengths) < _MOST_LEVELS and not surely(self.lengths[-1] <= block):
            self.lengths.append(ceil_div(self.lengths[-1], block))
        self.levels = [module.scratch(Memory.PRIVATE, DType.INT32, each + block, True) for each in self.lengths]

    def _entries(self, level: Buffer, block: Index) -> Expr:
        return Load(level, block * self.block + lanes(self.block))

    def enter(self, block: Index, keys: Expr) -> None:
        keys = self.kernel.local(keys)
        self.kernel.store(self.levels[0], block * self.block + lanes(self.block), keys)
        self.kernel.store(self.levels[1], block, fold_lanes(keys, maximum))

    def leave_out(self, block: Index) -> None:
        """It never wins, so its keys are never read."""
        self.kernel.store(self.levels[1], block, _OUT)

    def play(self) -> None:
        """Once each block has entered or is left out."""
        self.kernel.store(self.levels[1], self.lengths[1] + lanes(self.block), _OUT)
        for lower, level, length in zip(self.levels[1:], self.levels[2:], self.lengths[2:], strict=False):
            with self.kernel.loop(0, length) as block:
                self.kernel.store(level, block, fold_lanes(self._entries(lower, block), maximum))
            self.kernel.store(level, length + lanes(self.block), _OUT)

    def best(self) -> tuple[Expr, Index]:
        """The greatest key, and the first block of the highest level that has it."""
        kernel, blocks = self.kernel, ceil_div(self.lengths[-1], self.block)
        best, where = kernel.local(_OUT), kernel.local(Const(0, DType.INT64))
        with kernel.loop(0, blocks) as block:
            greatest = kernel.local(fold_lanes(self._entries(self.levels[-1], block), maximum))
            kernel.assign(where, select(greatest > best, IndexValue(block), where))
            kernel.assign(best, maximum(greatest, best))
        return best, kernel.index(where, blocks - 1)

    def take(self, key: Expr, at: Index) -> Index:
        """The first place that has the `best` key. It is out from then on."""
        kernel, path = self.kernel, []
        for level, length in zip(self.levels[::-1], self.lengths[::-1], strict=True):
            entries = kernel.local(self._entries(level, at))
            lane = kernel.local(lowest_bit(Bits(entries.equals(key))))
            path.append((level, at, entries, lane))
            at = kernel.index(IndexValue(at * self.block) + lane, length - 1)
        heir: Expr = _OUT
        for level, block, entries, lane in reversed(path):
            kernel.assign(entries, select(_lane_numbers(self.block).equals(lane.cast(DType.INT32)), heir, entries))
            kernel.store(level, block * self.block + lanes(self.block), entries)
            heir = fold_lanes(entries, maximum)
        return at
