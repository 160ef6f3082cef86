"""The integer contraction template: the same loops, with a dot instruction for a step. Its sums are exact.

`pmaddubsw` saturates if a pair of weights is large. Which are is known only from the weights in use, so packing lists
the steps of each piece, the safe ones first. The others take a mirrored form, one instruction longer, in which the
weight's size is the unsigned operand and no pair can leave 16 bits:

    w * a = |w| * (a - 128) + 128 w    if w >= 0, and a - 128 is a ^ 0x80 as a signed byte
    w * a = |w| * (127 - a) + 127 w    if w < 0,  and 127 - a is a ^ 0x7f

The totals start from the sum of the last terms.
"""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from stages.build.cpu import costs
from stages.build.cpu.contraction.nest import Nest, Pass, whole_product
from stages.build.cpu.contraction.operands import count_pieces, steps_of_piece
from stages.build.cpu.contraction.problem import ContractionKnobs
from stages.build.cpu.contraction.space import settings
from stages.build.cpu.contraction.words import WordProblem, dots_for, seen_as
from stages.build.cpu.tile import Totals, multiply_add
from stages.build.kernel.builder import Kernel, Module
from stages.build.kernel.nodes import Buffer, Dot, Load, Memory, Repeated
from stages.build.template import Template
from stages.ir.dots import DOTS
from stages.ir.dtypes import DType
from stages.ir.scalar.expr import AnyLane, Computed, Const, Expr, IndexValue, maximum, minimum, select
from stages.ir.scalar.index import ZERO, Index, Position, lanes, round_up
from stages.ir.target import Target
from stages.ir.task import Task

_SAFE = 128  # 255 times this fits in 16 bits
_WORD_BYTES = 4


@dataclass(frozen=True)
class IntegerKnobs(ContractionKnobs):
    """`depth` and `unroll` count words."""

    dot: str


def space(task: Task, target: Target) -> Iterator[tuple[IntegerKnobs, float]]:
    for dot in dots_for(task, target):
        problem = WordProblem(task.typical, target, dot)
        for knobs, cycles in settings(problem, task):
            if not dot.saturates or math.prod(problem.taps) * knobs.depth <= DType.UINT16.limits[1]:
                yield IntegerKnobs(**vars(knobs), dot=dot.name), cycles
        if not dot.saturates:  # the slower ones have no case in which they win
            break


def lower(task: Task, target: Target, knobs: IntegerKnobs) -> Module:
    module, problem = Module(task), WordProblem(task, target, DOTS[knobs.dot])
    return whole_product(module, _Nest(module, Kernel(), problem, knobs))


def _sum(values: Sequence[Expr]) -> Expr:
    return functools.reduce(operator.add, values)


def _could_saturate(weights: Sequence[Expr]) -> Expr:
    """Of the terms of a vector of words."""
    pairs = zip(weights[::2], weights[1::2], strict=True)
    sizes = [maximum(maximum(a, 0) + maximum(b, 0), -minimum(a, 0) - minimum(b, 0)) for a, b in pairs]
    return AnyLane(functools.reduce(maximum, sizes) > _SAFE)


class _Nest(Nest):
    problem: WordProblem

    def __init__(self, module: Module, kernel: Kernel, problem: WordProblem, knobs: IntegerKnobs) -> None:
        super().__init__(module, kernel, problem, knobs)
        self.dot, tiling = problem.dot, self.tiling
        self.steps = tiling.taps * tiling.depth
        # A piece's notes: the line that its totals start from, the number of its safe steps, and the list of steps.
        listed = 1 + (self.steps + 1) // 2 if self.dot.saturates else 0
        self.note_size = round_up(tiling.line + listed, costs.CACHE_LINE // _WORD_BYTES)
        self.notes = self._pack_notes(module) if self.dot.saturates or problem.offset else None
        self.distances = self._list_distances(module) if self.dot.saturates and tiling.taps > 1 else None

    def _staged(self, module: Module) -> Callable[[Position], Load]:
        return self.problem.stage(module)

    def _entry(self, piece: Index, number: Index) -> Index:
        """In the list of steps, for the notes seen as uint16."""
        return (piece * self.note_size + self.tiling.line + 1) * 2 + number

    def _pack_notes(self, module: Module) -> Buffer:
        problem, tiling, width = self.problem, self.tiling, self.tiling.panels.lanes
        count = count_pieces(problem, tiling)
        kernel, notes = module.rearrangement(
            problem.rhs, DType.INT32, count * self.note_size, steers=self.dot.saturates
        )
        with kernel.loop(*kernel.share(count)) as piece:
            firsts = [kernel.local(Const(0, DType.INT32), width) for _ in range(self.knobs.vectors)]
            safe, unsafe = (kernel.local(Const(0, DType.INT64)) for _ in range(2))

            def append(step: Index, place: Expr) -> None:
                entry = self._entry(piece, kernel.index(place, self.steps - 1))
                kernel.store(seen_as(notes, DType.UINT16), entry, IndexValue(step).cast(DType.UINT16))

            with steps_of_piece(kernel, problem, tiling, piece) as (step, positions):
                line = [[kernel.local(each.cast(DType.INT32)) for each in problem.weights_of(at)] for at in positions]
                for first, weights in zip(firsts, line, strict=True) if problem.offset else ():
                    kernel.assign(first, first + _sum(weights) * problem.offset)
                if self.dot.saturates:
                    with kernel.when(functools.reduce(operator.or_, map(_could_saturate, line))):
                        for first, weights in zip(firsts, line, strict=True):
                            kernel.assign(first, first + _sum([each * 127 + maximum(each, 0) for each in weights]))
                        append(step, self.steps - 1 - unsafe)
                        kernel.assign(unsafe, unsafe + 1)
                    with kernel.otherwise():
                        append(step, safe)
                        kernel.assign(safe, safe + 1)
            for vector, first in enumerate(firsts):
                kernel.store(notes, piece * self.note_size + vector * width + lanes(width), first)
            if self.dot.saturates:
                kernel.store(notes, piece * self.note_size + tiling.line, safe.cast(DType.INT32))
        return notes

    def _list_distances(self, module: Module) -> Buffer:
        """`_along` for each step of a piece. It follows from the sizes, which packing does not know."""
        kernel, tiling = self.kernel, self.tiling
        distances = module.scratch(Memory.PRIVATE, DType.INT64, self.steps)
        with kernel.loop(0, tiling.taps) as tap, kernel.loop(0, tiling.depth) as step:
            kernel.store(distances, tap * tiling.depth + step, IndexValue(self._along(tap, step)))
        return distances

    def _accumulate(self, pass_: Pass, totals: Totals) -> None:
        kernel, tiling, width = self.kernel, self.tiling, self.tiling.panels.lanes
        if not (notes := self.notes):
            return super()._accumulate(pass_, totals)
        piece = kernel.bind(pass_.number)
        for row in totals:
            for vector, total in enumerate(row):
                kernel.assign(total, Load(notes, piece * self.note_size + vector * width + lanes(width)))
        if not self.dot.saturates:
            return super()._accumulate(pass_, totals)

        safe = kernel.index(Load(notes, piece * self.note_size + tiling.line).cast(DType.INT64), self.steps)
        resumed = safe + self.steps - pass_.length * tiling.taps  # a short piece leaves a gap in its list
        for start, stop, write in ((ZERO, safe, self._step), (resumed, Index.of(self.steps), self._mirrored_step)):
            with kernel.loop(start, stop) as turn:
                entry = Load(seen_as(notes, DType.UINT16), self._entry(piece, turn))
                step = kernel.index(entry.cast(DType.INT64), self.steps - 1)
                along = self._along(ZERO, step)
                if self.distances:
                    furthest = Index.of(pass_.rows[0].buffer.size).hi
                    along = kernel.bind(Index.of(Computed(Load(self.distances, step), -furthest, furthest)))
                self._fetch(pass_, turn)
                write(totals, *self._operands(pass_, along, step))
        return None

    def _left(self, first: Load) -> Load:
        return Load(first.buffer, first.index + lanes(self.dot.terms))

    def _right(self, start: Index) -> Load:
        terms, weights = self.dot.terms, seen_as(self.packed, self.problem.weights)
        return Load(weights, start * terms + lanes(self.tiling.panels.lanes * terms))

    def _step(self, totals: Totals, lefts: list[Load], starts: list[Index]) -> None:
        multiply_add(self.kernel, totals, list(map(self._left, lefts)), list(map(self._right, starts)), self.dot)

    def _mirrored_step(self, totals: Totals, lefts: list[Load], starts: list[Index]) -> None:
        kernel = self.kernel
        line = [kernel.local(self._right(start).in_order()) for start in starts]
        sizes = [kernel.local(abs(right).bitcast(DType.UINT8)) for right in line]
        flips = [kernel.local(select(right < 0, Const(-1, DType.INT8), 0) ^ -0x80) for right in line]
        kernel.settle([*sizes, *flips])
        for first, row in zip(lefts, totals, strict=True):
            left = kernel.local(Repeated(self._left(first).in_order(), row[0].lanes).bitcast(DType.INT8))
            for total, size, flip in zip(row, sizes, flips, strict=True):
                kernel.assign(total, Dot(self.dot, total, size, left ^ flip))
                kernel.settle([total])


TEMPLATE = Template(
    "integer_contraction", IntegerKnobs, space, lower, packing=("vectors", "depth", "dot"), for_open_sizes=True
)
