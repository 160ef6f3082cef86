"""The loop nest that lists where a mask is true.

    found = the true elements before the thread's first word
    for word in the thread's words:                # of 64 elements, each a bit
        for bit in the word's true bits:
            output[found++] = place of the bit
    output[found:] = 0

Counting is many times quicker than listing, so each thread counts for itself, and none waits for another.
"""

from __future__ import annotations

from collections.abc import Iterator

from stages.build.cpu.serial.problem import Option, Problem, SerialKnobs
from stages.build.kernel.builder import Kernel, Module
from stages.build.kernel.nodes import Bits
from stages.ir.dtypes import DType
from stages.ir.operators.operator import Compaction
from stages.ir.scalar.expr import Computed, Const, Expr, IndexValue, Primitive, below, call, minimum
from stages.ir.scalar.index import Index, ceil_div, lanes
from stages.ir.sizes import larger, typical

_WORD = 64
_NONE = Const(0, DType.INT64)


def true_bits(kernel: Kernel, bits: Expr, most: Expr | int = _WORD) -> Iterator[Expr]:
    """Opens a loop over the numbers of the first `most` bits that are set in an int64."""
    left = kernel.local(bits)
    with kernel.loop(0, kernel.bind(Index.of(Computed(minimum(_ones(left), most), 0, _WORD)))):
        yield _ones(~left & (left - 1))
        kernel.assign(left, left & (left - 1))


def _ones(bits: Expr) -> Expr:
    return call(Primitive.POPCOUNT, bits)


class CompactionNest:
    def __init__(self, problem: Problem, form: Compaction) -> None:
        self.problem, self.form, self.mask = problem, form, problem.operands[0]
        self.words = larger(ceil_div(form.length, _WORD), 1)

    def options(self) -> Iterator[Option]:
        words, count = typical((self.words, self.form.count))
        yield Option(8 * words + 2 * count, words, False)

    def lower(self, module: Module, knobs: SerialKnobs) -> None:
        kernel, count = module.kernel(), Index.of(self.form.count)
        start, stop = kernel.share(self.words, knobs.parallel)
        with kernel.when(below(start, stop)):
            found = kernel.local(_NONE)
            with kernel.loop(0, start if knobs.parallel else 0) as word:
                kernel.assign(found, found + _ones(self._bits(kernel, word)))
            kernel.assign(found, minimum(found, IndexValue(count)))
            with kernel.loop(start, stop) as word:
                for bit in true_bits(kernel, self._bits(kernel, word), IndexValue(count) - found):
                    at = kernel.bind(Index.of(Computed(found, 0, count.hi - 1)))
                    self.problem.store(kernel, (at,), IndexValue(word * _WORD) + bit)
                    kernel.assign(found, found + 1)
            with kernel.when(below(self.words - 1, stop)):
                with kernel.loop(kernel.bind(Index.of(Computed(found, 0, count.hi))), count) as at:
                    self.problem.store(kernel, (at,), _NONE)

    def _bits(self, kernel: Kernel, word: Index) -> Expr:
        bits, first = kernel.local(_NONE), word * _WORD
        with kernel.when(below(first + _WORD - 1, self.form.length)):
            kernel.assign(bits, Bits(self.mask((first + lanes(_WORD),))))
        with kernel.otherwise(), kernel.loop(first, self.form.length) as place:
            kernel.assign(bits, bits | self.mask((place,)).cast(DType.INT64) << IndexValue(place - first))
        return bits
