"""The contraction's loops with a dot instruction for a step: one template for integers, and one for bfloat16.

Sums of integers are exact. The plain template serves bfloat16 too, since some cores gain nothing by its instruction.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from stages.build.cpu.contraction.nest import Nest, Pass, whole_product
from stages.build.cpu.contraction.notes import Notes
from stages.build.cpu.contraction.problem import ContractionKnobs
from stages.build.cpu.contraction.space import settings
from stages.build.cpu.contraction.words import WordProblem, float_dots, integer_dots, seen_as
from stages.build.cpu.tile import Totals, multiply_add
from stages.build.kernel.builder import Kernel, Module
from stages.build.kernel.nodes import Dot, Load, Memory, Repeated
from stages.build.template import Template
from stages.ir.dots import DOTS, PAIRS, DotInstruction
from stages.ir.dtypes import DType
from stages.ir.scalar.expr import Computed, Const, Expr, IndexValue, select
from stages.ir.scalar.index import ZERO, Index, Position, lanes
from stages.ir.target import Target
from stages.ir.task import Task


@dataclass(frozen=True)
class DotKnobs(ContractionKnobs):
    """`depth` and `unroll` count words."""

    dot: str


def _space(
    dots_for: Callable[[Task, Target], list[DotInstruction]], task: Task, target: Target
) -> Iterator[tuple[DotKnobs, float]]:
    for dot in dots_for(task, target):
        problem = WordProblem(task.typical, target, dot)
        is_large = math.prod(problem.form.k) * problem.form.n > target.l1_bytes
        for knobs, cycles in settings(problem, task):
            # Listed steps come out of order. A processor cannot fetch ahead of them, and a lone tile waits for each.
            waits = not knobs.prefetch and problem.m <= knobs.rows and is_large
            can_list = math.prod(problem.taps) * knobs.depth <= DType.UINT16.limits[1]
            if not dot.saturates or (can_list and not waits):
                yield DotKnobs(**vars(knobs), dot=dot.name), cycles
        if not dot.saturates:  # the slower ones have no case in which they win
            break


def _lower(task: Task, target: Target, knobs: DotKnobs) -> Module:
    module, problem = Module(task), WordProblem(task, target, DOTS[knobs.dot])
    return whole_product(module, (_ListedNest if problem.dot.saturates else _Nest)(module, Kernel(), problem, knobs))


class _Nest(Nest):
    problem: WordProblem
    longest_epilogue = 1400  # beside sums this quick, a way through memory to a looped one costs up to a third

    def __init__(self, module: Module, kernel: Kernel, problem: WordProblem, knobs: DotKnobs) -> None:
        super().__init__(module, kernel, problem, knobs)
        self.dot = problem.dot
        self.notes = Notes(module, problem, self.tiling) if self.dot.saturates or problem.offset else None

    def _staged(self, module: Module) -> Callable[[Position], Load]:
        return self.problem.stage(module)

    def _accumulate(self, pass_: Pass, totals: Totals) -> None:
        if self.notes:
            self.notes.start(self.kernel, pass_.number, totals)
        super()._accumulate(pass_, totals)

    def _left(self, first: Load) -> Load:
        return Load(first.buffer, first.index + lanes(self.dot.terms), ordered=True)

    def _right(self, start: Index) -> Load:
        terms, weights = self.dot.terms, seen_as(self.packed, self.problem.weights)
        return Load(weights, start * terms + lanes(self.tiling.panels.lanes * terms), ordered=True)

    def _step(self, totals: Totals, lefts: list[Load], starts: list[Index]) -> None:
        multiply_add(self.kernel, totals, list(map(self._left, lefts)), list(map(self._right, starts)), self.dot)


class _ListedNest(_Nest):
    """For `pmaddubsw`. It takes a piece's steps as its notes list them, each in a form that cannot saturate."""

    notes: Notes
    reads_in_order = False

    def __init__(self, module: Module, kernel: Kernel, problem: WordProblem, knobs: DotKnobs) -> None:
        super().__init__(module, kernel, problem, knobs)
        tiling = self.tiling
        # `_along` for each step of a piece. It follows from the sizes, which packing does not know.
        self.distances = module.scratch(Memory.PRIVATE, DType.INT64, self.notes.steps) if tiling.taps > 1 else None
        if self.distances:
            with kernel.loop(0, tiling.taps) as tap, kernel.loop(0, tiling.depth) as step:
                kernel.store(self.distances, tap * tiling.depth + step, IndexValue(self._along(tap, step)))

    def _accumulate(self, pass_: Pass, totals: Totals) -> None:
        kernel, notes, piece = self.kernel, self.notes, self.kernel.bind(pass_.number)
        notes.start(kernel, piece, totals)
        joined, safe = notes.counts(kernel, piece)

        def operands(turn: Index) -> tuple[list[Load], list[Index]]:
            step, furthest = notes.step(kernel, piece, turn), Index.of(pass_.rows[0].buffer.size).hi
            along = self._along(ZERO, step)
            if self.distances:
                along = kernel.bind(Index.of(Computed(Load(self.distances, step), -furthest, furthest)))
            self.next_piece.fetch(pass_.piece, pass_.fetch, turn)
            return self._operands(pass_, along, step)

        if joins := self.problem.joins_steps(self.knobs.rows, self.knobs.vectors, self.knobs.depth):
            with kernel.loop(0, joined // 2) as turn:
                self._joined_steps(totals, operands(2 * turn), operands(2 * turn + 1))
        with kernel.loop(joined if joins else 0, safe) as turn:
            self._step(totals, *operands(turn))
        # A short piece leaves a gap in its list.
        with kernel.loop(safe + notes.steps - pass_.length * self.tiling.taps, notes.steps) as turn:
            self._mirrored_step(totals, *operands(turn))

    def _broadcast(self, first: Load) -> Expr:
        return self.kernel.local(Repeated(self._left(first), self.tiling.panels.lanes))

    def _joined_steps(self, totals: Totals, *steps: tuple[list[Load], list[Index]]) -> None:
        kernel, width = self.kernel, 2 * self.tiling.panels.lanes
        lines = [[kernel.local(self._right(start)) for start in starts] for _, starts in steps]
        ones = Repeated(Const(1, DType.INT16), width)
        for number, row in enumerate(totals):
            pairs: list[Expr] = [Repeated(Const(0, DType.INT16), width)] * len(row)
            for (lefts, _), line in zip(steps, lines, strict=True):
                left = self._broadcast(lefts[number])
                pairs = [kernel.local(Dot(PAIRS, each, left, right)) for each, right in zip(pairs, line, strict=True)]
            for total, each in zip(row, pairs, strict=True):
                kernel.assign(total, Dot(DOTS["pmaddwd"], total, each, ones))
            kernel.settle(row)

    def _mirrored_step(self, totals: Totals, lefts: list[Load], starts: list[Index]) -> None:
        kernel = self.kernel
        line = [kernel.local(self._right(start)) for start in starts]
        sizes = [kernel.local(abs(right).bitcast(DType.UINT8)) for right in line]
        flips = [kernel.local(select(right < 0, Const(-1, DType.INT8), 0) ^ -0x80) for right in line]
        kernel.settle([*sizes, *flips])
        for first, row in zip(lefts, totals, strict=True):
            left = self._broadcast(first).bitcast(DType.INT8)
            for total, size, flip in zip(row, sizes, flips, strict=True):
                kernel.assign(total, Dot(self.dot, total, size, left ^ flip))
                kernel.settle([total])


INTEGERS, BFLOAT16 = (
    Template(name, DotKnobs, functools.partial(_space, dots), _lower, ("vectors", "depth", "dot"), for_open_sizes=True)
    for name, dots in (("integer_contraction", integer_dots), ("bfloat16_contraction", float_dots))
)
