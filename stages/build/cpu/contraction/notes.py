"""What packing notes about each piece of an integer product's weights: where its totals start, and a list of its steps.

`pmaddubsw` adds pairs of products in 16 bits, and saturates if a pair of weights is large. Which are is known only from
the weights in use. So the list has three parts:

- Joined steps, two by two, whose weights are so small that both steps fit in 16 bits. It saves an instruction in six.
- Other steps that are safe.
- The rest. They take a mirrored form, one instruction longer, in which no pair can leave 16 bits:

      w * a = |w| * (a - 128) + 128 w    if w >= 0, and a - 128 is a ^ 0x80 as a signed byte
      w * a = |w| * (127 - a) + 127 w    if w < 0,  and 127 - a is a ^ 0x7f

The totals start from those last terms, and from what makes up for the offset of the left operand.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Iterable, Sequence

from stages.build.cpu import costs
from stages.build.cpu.contraction.operands import count_pieces, steps_of_piece
from stages.build.cpu.contraction.problem import Tiling
from stages.build.cpu.contraction.words import WordProblem, seen_as
from stages.build.cpu.tile import Totals
from stages.build.kernel.builder import Kernel, Module
from stages.build.kernel.nodes import Load, Local
from stages.ir.dtypes import DType
from stages.ir.scalar.expr import AnyLane, Const, Expr, IndexValue, maximum
from stages.ir.scalar.index import Index, lanes, round_up

_SAFE = 128  # 255 times this fits in 16 bits
_COUNTS = 2


def _sum(values: Sequence[Expr]) -> Expr:
    return functools.reduce(operator.add, values)


def _reaches(weights: Sequence[Expr]) -> list[Expr]:
    """For each pair among the terms of a word, the sum of its positive weights, and the size of its negative ones."""
    pairs = zip(weights[::2], weights[1::2], strict=True)
    return [maximum(a * sign, 0) + maximum(b * sign, 0) for a, b in pairs for sign in (1, -1)]


def _could_saturate(reaches: Sequence[Expr]) -> Expr:
    return AnyLane(functools.reduce(maximum, reaches) > _SAFE)


class Notes:
    """For each piece: a line of first totals, the counts of joined and of safe steps, and the list as uint16."""

    def __init__(self, module: Module, problem: WordProblem, tiling: Tiling) -> None:
        self.problem, self.tiling, self.steps = problem, tiling, tiling.taps * tiling.depth
        listed = _COUNTS + (self.steps + 1) // 2 if problem.dot.saturates else 0
        self.size = round_up(tiling.line + listed, costs.CACHE_LINE // DType.INT32.itemsize)
        count = count_pieces(problem, tiling)
        kernel, self.buffer = module.rearrangement(problem.rhs, DType.INT32, count * self.size, problem.dot.saturates)
        self.list = seen_as(self.buffer, DType.UINT16)
        with kernel.loop(*kernel.share(count)) as piece:
            self._write(kernel, piece)

    def start(self, kernel: Kernel, piece: Index, totals: Totals) -> None:
        for row in totals:
            for vector, total in enumerate(row):
                kernel.assign(total, Load(self.buffer, self._first(piece, vector)))

    def counts(self, kernel: Kernel, piece: Index) -> list[Index]:
        places = (piece * self.size + self.tiling.line + number for number in range(_COUNTS))
        return [kernel.index(Load(self.buffer, place).cast(DType.INT64), self.steps) for place in places]

    def step(self, kernel: Kernel, piece: Index, turn: Index) -> Index:
        return kernel.index(Load(self.list, self._entry(piece, turn)).cast(DType.INT64), self.steps - 1)

    def _first(self, piece: Index, vector: int) -> Index:
        width = self.tiling.panels.lanes
        return piece * self.size + vector * width + lanes(width)

    def _entry(self, piece: Index, turn: Index) -> Index:
        return (piece * self.size + self.tiling.line + _COUNTS) * 2 + turn

    def _write(self, kernel: Kernel, piece: Index) -> None:
        problem, panels = self.problem, self.tiling.panels
        firsts = [kernel.local(Const(0, DType.INT32), panels.lanes) for _ in range(panels.vectors)]
        joined, safe, mirrored = (kernel.local(Const(0, DType.INT64)) for _ in range(3))
        # The reaches of the last safe step, which are too large for another to join it if one has already.
        nobody = Const(_SAFE + 1, DType.INT32)
        waiting = [kernel.local(nobody, panels.lanes) for _ in range(problem.dot.terms * panels.vectors)]

        def entry(turn: Expr) -> Index:
            return self._entry(piece, kernel.index(turn, self.steps - 1))

        def assign(locals: Sequence[Local], values: Iterable[Expr]) -> None:
            for local, value in zip(locals, values, strict=True):
                kernel.assign(local, value)

        def join_last_two() -> None:
            for number in range(2):
                places = entry(joined + number), entry(safe - 2 + number)
                for place, value in zip(
                    places, [kernel.local(Load(self.list, each)) for each in places[::-1]], strict=True
                ):
                    kernel.store(self.list, place, value)
            kernel.assign(joined, joined + 2)

        with steps_of_piece(kernel, problem, self.tiling, piece) as (step, positions):
            line = [[kernel.local(each.cast(DType.INT32)) for each in problem.weights_of(at)] for at in positions]
            if problem.offset:
                assign(firsts, (first + _sum(each) * problem.offset for first, each in zip(firsts, line, strict=True)))
            if problem.dot.saturates:
                number = IndexValue(step).cast(DType.UINT16)
                reaches = [kernel.local(each) for weights in line for each in _reaches(weights)]
                with kernel.when(_could_saturate(reaches)):
                    rests = (_sum([each * 127 + maximum(each, 0) for each in weights]) for weights in line)
                    assign(firsts, map(operator.add, firsts, rests))
                    kernel.store(self.list, entry(self.steps - 1 - mirrored), number)
                    kernel.assign(mirrored, mirrored + 1)
                with kernel.otherwise():
                    kernel.store(self.list, entry(safe), number)
                    kernel.assign(safe, safe + 1)
                    with kernel.when(_could_saturate(list(map(operator.add, waiting, reaches)))):
                        assign(waiting, reaches)
                    with kernel.otherwise():
                        join_last_two()
                        assign(waiting, [nobody] * len(waiting))
        for vector, first in enumerate(firsts):
            kernel.store(self.buffer, self._first(piece, vector), first)
        for place, count in enumerate((joined, safe) if problem.dot.saturates else ()):
            kernel.store(self.buffer, piece * self.size + self.tiling.line + place, count.cast(DType.INT32))
