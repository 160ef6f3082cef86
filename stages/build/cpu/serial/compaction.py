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
from stages.build.kernel.nodes import Bits, Local
from stages.ir.dtypes import DType
from stages.ir.operators.operator import Compaction
from stages.ir.scalar.expr import Const, Expr, IndexValue, Primitive, below, call, minimum
from stages.ir.scalar.index import Index, ceil_div, lanes
from stages.ir.sizes import larger, typical

_WORD = 64
_NONE = Const(0, DType.INT64)


def lowest_bit(bits: Expr) -> Expr:
    """The number of the first that is set."""
    return _ones(~bits & (bits - 1))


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
                bits, first = self._bits(kernel, word), kernel.index(found, count)
                kernel.assign(found, minimum(found + _ones(bits), IndexValue(count)))
                with kernel.loop(first, kernel.index(found, count)) as at:
                    self.problem.store(kernel, (at,), IndexValue(word * _WORD) + lowest_bit(bits))
                    kernel.assign(bits, bits & (bits - 1))
            with kernel.when(below(self.words - 1, stop)):
                with kernel.loop(kernel.index(found, count), count) as at:
                    self.problem.store(kernel, (at,), _NONE)

    def _bits(self, kernel: Kernel, word: Index) -> Local:
        bits, first = kernel.local(_NONE), word * _WORD
        with kernel.when(below(first + _WORD - 1, self.form.length)):
            kernel.assign(bits, Bits(self.mask((first + lanes(_WORD),))))
        with kernel.otherwise(), kernel.loop(first, self.form.length) as place:
            kernel.assign(bits, bits | self.mask((place,)).cast(DType.INT64) << IndexValue(place - first))
        return bits
