"""The narrow template: a product whose weights stay a few bits wide until they are in a register.

stage the activations, and round them if the product does
for block of tiles, and the thread's panels for it:    # a panel is `vectors` vectors of columns, for all of k
    for tile in block:                                 # a tile is `rows` rows
        for span of k:
            for step in span: sums[rows, vectors] += dot(unpack(panel[step]), broadcast(activations[row, step]))
            totals[rows, vectors] += scales[span] * (sums - zeros[span] * the sum of activations[row, span])
        output[tile, panel] = epilogue(totals)

The sums take the registers, so the totals lie in L1. The last tile is made of lower ones. A single row is one of those,
which reads its thread's panels straight through.
"""

from __future__ import annotations

import functools
import math
import operator
from dataclasses import dataclass

from stages.build.cpu import costs
from stages.build.cpu.narrow.operands import pack_by_block, pack_codes, stage_activations, viewed
from stages.build.cpu.narrow.problem import NarrowKnobs, Problem
from stages.build.cpu.tile import Totals
from stages.build.kernel.builder import Kernel, Module
from stages.build.kernel.nodes import Buffer, Load, Memory, Repeated
from stages.build.kernel.strips import shared_grid
from stages.ir.dtypes import DType
from stages.ir.scalar.expr import Const, Expr, fma
from stages.ir.scalar.index import ZERO, Index, ceil_div, greatest, lanes, least, unflatten
from stages.ir.target import Target
from stages.ir.task import Task

_UNROLLED_STEPS = 8
_MOST_LOW_ROWS = 3


def heights(rows: int) -> list[int]:
    """Of the tiles that there is code for."""
    return sorted({rows, max(min(rows // 2, _MOST_LOW_ROWS), 1), 1}, reverse=True)


def lower(task: Task, target: Target, knobs: NarrowKnobs) -> Module:
    module, problem = Module(task), Problem.of(task, target)
    assert problem
    nest = _Nest(module, problem, knobs)
    kernel, tiles = nest.kernel, Index.of(ceil_div(problem.m, knobs.rows))
    blocks = kernel.bind((tiles + knobs.block - 1) // knobs.block)
    count = blocks.offset if blocks.is_constant else blocks
    with shared_grid(kernel, count, nest.panels.count) as (block, start, stop):
        # The blocks are as even as can be, since threads share them by number.
        first, last = (kernel.bind(least(each * tiles // blocks, tiles)) for each in (block, block + 1))
        rows = kernel.bind(greatest(least(last * knobs.rows, problem.m) - first * knobs.rows, 1))
        with kernel.loop(start, stop) as panel, kernel.loop(first, last) as tile:
            nest.tile(panel, tile * knobs.rows, (tile - first) * knobs.rows, rows)
    return module


@dataclass(frozen=True)
class _Fetch:
    """Where in the codes a tile prefetches, and how far that moves for each word that it reads."""

    start: Index
    stride: Index


class _Nest:
    def __init__(self, module: Module, problem: Problem, knobs: NarrowKnobs) -> None:
        self.problem, self.knobs, self.arithmetic = problem, knobs, problem.arithmetic
        self.panels, self.line = problem.panels(knobs.vectors), knobs.vectors * problem.lanes
        self.codes = pack_codes(module, problem, knobs.vectors)
        self.by_block: dict[str, Buffer] = {
            name: pack_by_block(module, problem, knobs.vectors, name)
            for name in (problem.scales, problem.zeros)
            if problem.task.graph.types[name].rank
        }
        self.staged = stage_activations(module, problem)
        self.totals = module.scratch(Memory.PRIVATE, DType.FLOAT32, knobs.rows * self.line)
        self.kernel: Kernel = module.kernel()

    def tile(self, panel: Index, first: Index, before: Index, rows: Index) -> None:
        """From row `first` on, with so many rows `before` it among the `rows` of its block."""
        kernel, problem, done = self.kernel, self.problem, ZERO
        count = kernel.bind(greatest(least(self.knobs.rows, problem.m - first), 0))
        for height in heights(self.knobs.rows):
            parts = kernel.bind(greatest(count - done, 0) // height)
            with kernel.loop(0, parts) as part:
                place = kernel.bind(done + part * height)
                self._multiply(panel, first + place, height, place, self._fetch(panel, before + place, height, rows))
            done += parts * height
            if problem.m % height == 0 and self.knobs.rows % height == 0:
                break
        with kernel.loop(0, count) as row:
            m, start = unflatten(least(first + row, problem.m - 1), problem.form.m), self.panels.start(panel)
            cells = [
                ((*m, n), {problem.anchor.output: Load(self.totals, row * self.line + n - start)})
                for n in self.panels.indices(panel)
            ]
            problem.fused.store_together(kernel, cells)

    def _fetch(self, panel: Index, before: Index, height: int, rows: Index) -> _Fetch | None:
        """The tiles of a block fetch the next panel between them. A lone one looks a little ahead in its own."""
        if not self.knobs.ahead:
            return None
        size, others = self.problem.words * self.line, least(greatest(rows - height, 0), 1)
        near = min(self.knobs.ahead // self.codes.dtype.itemsize, size)
        start = panel * size + near + others * (size - near) + greatest(before, 0) * size // rows
        stride = (rows + height * self.line - 1) // rows
        return _Fetch(self.kernel.bind(start, opaque=True), self.kernel.bind(stride, opaque=True))

    def _multiply(self, panel: Index, first: Index, height: int, place: Index, fetch: _Fetch | None) -> None:
        """Leaves the totals of `height` rows from row `place` of their buffer on."""
        kernel, problem, staged = self.kernel, self.problem, self.staged
        vectors = [vector * problem.lanes + lanes(problem.lanes) for vector in range(self.knobs.vectors)]
        with kernel.loop(place * len(vectors), (place + height) * len(vectors)) as total:
            kernel.store(self.totals, total * problem.lanes + vectors[0], Const(0, DType.FLOAT32))
        first, spans = kernel.bind(first, opaque=True), problem.form.block // problem.span
        with kernel.loop(0, problem.blocks) as block, kernel.loop(0, spans) as within:
            span, line = block * spans + within, (panel * problem.blocks + block) * self.line
            offsets = [Load(staged.offsets, (first + row) * problem.spans + span) for row in range(height)]
            sums = self._sums(panel, first, span, offsets, fetch)
            scales, zeros = (
                [kernel.local(self._of_block(name, line + vector)) for vector in vectors]
                for name in (problem.scales, problem.zeros)
            )
            for row, offset in enumerate(offsets):
                step = Load(staged.steps, (first + row) * problem.blocks + block).in_order()
                for vector, sum_, scale, zero in zip(vectors, sums[row], scales, zeros, strict=True):
                    value, at = sum_.cast(DType.FLOAT32), (place + row) * self.line + vector
                    if not problem.is_symmetric:
                        value = fma(zero - self.arithmetic.lowered, offset, value)
                    factor = scale * step if problem.form.rounds else scale
                    kernel.store(self.totals, at, fma(value, factor, Load(self.totals, at)))

    def _of_block(self, name: str, at: Index) -> Expr:
        value = (
            Load(self.by_block[name], at).in_order() if name in self.by_block else self.problem.fused.value(name, ())
        )
        return value.cast(DType.FLOAT32)

    def _sums(
        self, panel: Index, first: Index, span: Index, offsets: list[Load], fetch: _Fetch | None
    ) -> list[list[Expr]]:
        """Of one span, by row and vector. If the product is symmetric, they include the `offsets`."""
        kernel, problem, arithmetic, vectors = self.kernel, self.problem, self.arithmetic, self.knobs.vectors
        starts = [each.in_order() if problem.is_symmetric else Const(0, arithmetic.total) for each in offsets]
        if arithmetic.sums_pairs:
            pairs = [[kernel.local(Const(0, DType.INT16), 2 * problem.lanes) for _ in range(vectors)] for _ in starts]
            self._steps(panel, first, span, [pairs], fetch)
            return [
                [arithmetic.joined(kernel.local(start, problem.lanes), each) for each in row]
                for start, row in zip(starts, pairs, strict=True)
            ]
        # A small tile would wait on its own results, so its steps take turns between several sets of sums.
        sets = [starts] + [[Const(0, arithmetic.total)] * len(starts)] * (
            (costs.FMA_LATENCY - 1) // (len(starts) * vectors)
        )
        chains = [[[kernel.local(start, problem.lanes) for _ in range(vectors)] for start in each] for each in sets]
        self._steps(panel, first, span, chains, fetch)
        return [
            [functools.reduce(operator.add, each) for each in zip(*rows, strict=True)]
            for rows in zip(*chains, strict=True)
        ]

    def _steps(self, panel: Index, first: Index, span: Index, chains: list[Totals], fetch: _Fetch | None) -> None:
        kernel, problem, arithmetic, staged = self.kernel, self.problem, self.arithmetic, self.staged
        elements, terms = viewed(self.codes, arithmetic.element), arithmetic.terms
        words, width = problem.span // problem.per_word, problem.lanes * terms
        unroll = math.gcd(words, ceil_div(_UNROLLED_STEPS, arithmetic.fields))
        if problem.target.instructions.architecture == "aarch64" and len(chains[0]) > _MOST_LOW_ROWS:
            unroll = 1  # `settle` does nothing there, and early loads would crowd a tall tile out of the registers
        with kernel.loop(0, words // unroll) as turn:
            if fetch:
                self._prefetch(fetch, span * words + turn * unroll, unroll)
            for step in range(unroll * arithmetic.fields):
                word, field = span * words + turn * unroll + step // arithmetic.fields, step % arithmetic.fields
                line = (panel * problem.words + word) * self.line * terms + lanes(width)
                loads = [Load(elements, line + vector * width).in_order() for vector in range(self.knobs.vectors)]
                codes = [kernel.local(arithmetic.codes(each, field)) for each in loads]
                for row, sums in enumerate(chains[step % len(chains)]):
                    at = (first + row) * staged.pitch + word * problem.per_word + field * terms + lanes(terms)
                    value = kernel.local(Repeated(Load(staged.values, at).in_order(), problem.lanes))
                    for sum_, vector in zip(sums, codes, strict=True):
                        kernel.assign(sum_, arithmetic.step(sum_, vector, value))
                    kernel.settle(sums)

    def _prefetch(self, fetch: _Fetch, first: Index, words: int) -> None:
        """The share of so many words from the `first` on, with its scales. Into L1, such a burst would stall loads."""
        at, scales = self.kernel.bind(fetch.start + first * fetch.stride), self.by_block[self.problem.scales]
        for offset in range(0, words * self.line, costs.CACHE_LINE // self.codes.dtype.itemsize):
            self.kernel.prefetch(self.codes, at + offset, level=2)
        per_block = self.problem.words // self.problem.blocks
        for offset in range(0, ceil_div(words * self.line, per_block), costs.CACHE_LINE // scales.dtype.itemsize):
            self.kernel.prefetch(scales, at // per_block + offset, level=2)
