"""The loops of the Winograd template.

    for group of panels, block of tiles in the thread's share:
        inputs[point, tile, channel] = the block's patches, transformed
        for panel in group:
            for point, and `rows` tiles at a time:
                products[point, tile] = sum(broadcast(inputs[point, tile, c]) * weights[panel, point, c])
            output[tile, panel] = epilogue(products[:, tile], transformed)

Each transform goes down the columns into a small buffer, and then along the rows, so its values fit the registers.
An infinity or a NaN in a patch spreads over the patch's whole tile.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Sequence

from stages.build.cpu import stealing
from stages.build.cpu.contraction.operands import Staging
from stages.build.cpu.contraction.words import WordProblem, seen_as, word_of
from stages.build.cpu.fetching import Epilogue, fetch_runs, prefetch_piece
from stages.build.cpu.tile import multiply_add, zeros
from stages.build.cpu.winograd.tiling import CHUNK, Tiling, WinogradKnobs, convolution_of
from stages.build.cpu.winograd.transforms import Exact, Rounded
from stages.build.kernel.builder import Kernel, Module
from stages.build.kernel.nodes import Buffer, Load, Memory
from stages.build.kernel.strips import Strips
from stages.ir.dtypes import DType
from stages.ir.scalar.expr import FALSE, TRUE, Expr, below, every, inside, select
from stages.ir.scalar.index import Index, ceil_div, greatest, lanes, least, unflatten
from stages.ir.target import Target
from stages.ir.task import Task


def lower(task: Task, target: Target, knobs: WinogradKnobs) -> Module:
    nest = _Nest(task, target, knobs)
    kernel, tiling = nest.kernel, nest.tiling
    units = knobs.groups * tiling.blocks.count
    with stealing.shares(nest.module, kernel, units, target) as (start, stop, turn), kernel.loop(start, stop) as unit:
        group, block = unflatten(unit, (knobs.groups, tiling.blocks.count))
        first, is_due = kernel.bind(tiling.blocks.start(block)), kernel.local(TRUE)
        # The last block of an open number of tiles may have fewer. What it multiplies for the others is dropped.
        count = knobs.block if tiling.blocks.overlaps else kernel.bind(least(knobs.block, tiling.blocks.extent - first))
        strips = tiling.rows.count if tiling.blocks.overlaps else (count + knobs.rows - 1) // knobs.rows
        with kernel.loop(group * tiling.group, least((group + 1) * tiling.group, tiling.panels.count)) as panel, turn():
            with kernel.when(is_due):  # a thread that steals a panel transforms the block for itself
                kernel.assign(is_due, FALSE)
                with kernel.loop(0, count) as tile:
                    nest.transform_patch(first, tile)
            with kernel.loop(0, tiling.points) as point, kernel.loop(0, strips) as rows:
                nest.fetch(first, panel, panel - group * tiling.group, point, rows)
                nest.multiply(panel, point, rows)
            with kernel.loop(0, count) as tile:
                nest.finish(first, tile, panel)
    nest.module.kernels.append(kernel)
    return nest.module


class _Nest:
    def __init__(self, task: Task, target: Target, knobs: WinogradKnobs) -> None:
        served = convolution_of(task, target)
        assert served
        (self.problem, self.conv), self.knobs, self.module = served, knobs, Module(task)
        self.tiling = tiling = Tiling(*served, knobs)
        self.lanes = self.problem.lanes
        self.transform = (Exact if self.problem.dot else Rounded)(knobs.size)
        self.weights = self._pack()
        self.slots = max(CHUNK, knobs.vectors)
        self.inputs = self.module.scratch(Memory.PRIVATE, tiling.dtype, tiling.points * tiling.input_pitch)
        self.products, self.between = (
            self.module.scratch(Memory.PRIVATE, self.problem.dtype, tiling.points * pitch)
            for pitch in (tiling.product_pitch, self.slots * self.lanes)
        )
        self.kernel = Kernel()

    def _pack(self) -> Buffer:
        """As `[panel, point, step, line]`, where a line has the terms of each column side by side."""
        problem, conv, tiling, terms = self.problem, self.conv, self.tiling, self.tiling.terms
        kernel, packed = self.module.rearrangement(
            problem.rhs, tiling.dtype, tiling.panels.count * tiling.points * tiling.piece
        )

        def transformed(n: Index, channel: Index) -> Iterator[Expr]:
            steps = [Index.of(step) for step in range(3)]
            taps = [[problem.fused.value(problem.rhs, conv.weight(n, channel, (i, j))) for i in steps] for j in steps]
            halves = (self.transform.weights([tap.cast(tiling.dtype) for tap in column]) for column in taps)
            columns = [list(map(kernel.local, half)) for half in halves]
            return itertools.chain(*map(self.transform.weights, zip(*columns, strict=True)))

        shape = (tiling.panels.count, tiling.steps, tiling.panels.vectors)
        with kernel.loop(*kernel.share(math.prod(shape))) as unit:
            panel, step, vector = unflatten(unit, shape)
            n, piece = _vector(tiling.panels, panel, vector), tiling.steps * tiling.line
            start = panel * tiling.points * piece + step * tiling.line + vector * self.lanes + lanes(self.lanes)
            for point, values in enumerate(zip(*(transformed(n, step * terms + t) for t in range(terms)), strict=True)):
                word = word_of(values) if problem.dot else values[0]
                kernel.store(seen_as(packed, word.dtype), start + point * piece, word)
        return packed

    def _between(self, dtype: DType, i: Index | int, j: Index | int, vector: Index) -> tuple[Buffer, Index]:
        width = self.tiling.chunks.lanes if dtype is self.tiling.dtype else self.lanes
        place = ((i * self.tiling.span + j) * self.slots + vector) * width + lanes(width)
        return seen_as(self.between, dtype), place

    def _down_columns(
        self,
        vectors: int,
        transform: Callable[[Sequence[Expr]], list[Expr]],
        value: Callable[[int, Index, Index], Expr],
    ) -> None:
        kernel, span = self.kernel, self.tiling.span
        with kernel.loop(0, span) as j, kernel.loop(0, vectors) as vector:
            for i, result in enumerate(transform([kernel.local(value(i, j, vector)) for i in range(span)])):
                kernel.store(*self._between(result.dtype, i, j, vector), result)

    def _row(self, dtype: DType, i: Index, vector: Index) -> list[Expr]:
        return [self.kernel.local(Load(*self._between(dtype, i, j, vector))) for j in range(self.tiling.span)]

    def _origin(self, tile: Index) -> tuple[Index, Index, Index]:
        batch, down, across = map(self.kernel.bind, unflatten(tile, self.tiling.grid))
        return batch, down * self.knobs.size, across * self.knobs.size

    def transform_patch(self, first: Index, tile: Index) -> None:
        kernel, tiling, problem, (height, width) = self.kernel, self.tiling, self.problem, self.conv.sliding.slides
        (batch, top, left), chunks = self._origin(first + tile), tiling.chunks
        image, before = problem.unpadded() if isinstance(problem, WordProblem) else (Staging.of_lhs(problem), (0,) * 4)
        _, rows, columns, _ = image.shape
        with kernel.loop(0, chunks.count) as chunk:

            def pixel(i: int, j: Index, vector: Index) -> Expr:
                y, x = height.source(top, i) - before[1], width.source(left, j) - before[2]
                clamped = least(greatest(y, 0), rows - 1), least(greatest(x, 0), columns - 1)
                value = image.value((batch, *clamped, _vector(chunks, chunk, vector)))
                return select(every(inside(y, rows), inside(x, columns)), value, image.padding)

            self._down_columns(chunks.vectors, self.transform.inputs, pixel)
            with kernel.loop(0, tiling.span) as i, kernel.loop(0, chunks.vectors) as vector:
                start = i * tiling.span * tiling.input_pitch + tile * tiling.tile_pitch + _vector(chunks, chunk, vector)
                for j, value in enumerate(self.transform.inputs(self._row(tiling.dtype, i, vector))):
                    kernel.store(self.inputs, start + j * tiling.input_pitch, value)

    def fetch(self, first: Index, panel: Index, turn: Index, point: Index, rows: Index) -> None:
        """A point stands for a pixel of each tile: of this panel's output, and in the next block of the `turn`th part
        of the input's channels."""
        kernel, tiling, problem, size = self.kernel, self.tiling, self.problem, self.knobs.size
        (height, width), panels = self.conv.sliding.slides, tiling.panels
        epilogue = Epilogue(problem.fused, problem.anchor.output, problem.target)
        with kernel.when(below(point, size * size)), kernel.loop(0, self.knobs.rows) as row:
            (i, j), tile = divmod(point, size), first + tiling.rows.start(rows) + row
            batch, top, left = self._origin(tile)
            epilogue.fetch(kernel, (batch, top + i, left + j, panels.start(panel) + lanes(panels.width)))
            if tiling.blocks.count != 1:
                (batch, top, left), part = (
                    self._origin(tile + self.knobs.block),
                    ceil_div(self.conv.inputs, tiling.group),
                )
                pixel = batch, height.source(top, i + 2), width.source(left, j + 2), turn * part + lanes(part)
                fetch_runs(kernel, [problem.fused.value(problem.lhs, pixel)], problem.target)

    def multiply(self, panel: Index, point: Index, rows: Index) -> None:
        kernel, tiling, dot, steps, terms = (
            self.kernel,
            self.tiling,
            self.problem.dot,
            self.tiling.steps,
            self.tiling.terms,
        )
        first, piece = kernel.bind(tiling.rows.start(rows)), kernel.bind((panel * tiling.points + point) * tiling.piece)
        line, width = tiling.line * terms, self.lanes * terms
        totals = zeros(kernel, self.knobs.rows, self.knobs.vectors, self.problem.dtype, self.lanes)
        unroll = 1 if steps % 2 else 2
        with kernel.loop(0, steps // unroll) as turn:
            done = rows * steps + turn * unroll
            prefetch_piece(kernel, self.weights, piece + tiling.piece, done, unroll, ceil_div(line, tiling.rows.count))
            for step in (turn * unroll + offset for offset in range(unroll)):
                left, right = (
                    point * tiling.input_pitch + step * terms + lanes(terms),
                    piece + step * line + lanes(width),
                )
                lefts = [Load(self.inputs, left + (first + row) * tiling.tile_pitch) for row in range(len(totals))]
                rights = [Load(self.weights, right + vector * width) for vector in range(self.knobs.vectors)]
                multiply_add(kernel, totals, lefts, rights, dot)
        for row, sums in enumerate(totals):
            for vector, total in enumerate(sums):
                place = point * tiling.product_pitch + (first + row) * tiling.line + vector * self.lanes
                kernel.store(self.products, place + lanes(self.lanes), self.transform.scaled(total, point))

    def finish(self, first: Index, tile: Index, panel: Index) -> None:
        kernel, tiling, problem, (height, width) = self.kernel, self.tiling, self.problem, self.conv.sliding.outputs
        batch, top, left = self._origin(first + tile)

        def product(i: int, j: Index, vector: Index) -> Expr:
            start = (i * tiling.span + j) * tiling.product_pitch + tile * tiling.line
            return Load(self.products, start + vector * self.lanes + lanes(self.lanes))

        self._down_columns(self.knobs.vectors, self.transform.products, product)
        rows = self.knobs.size if height % self.knobs.size == 0 else least(self.knobs.size, height - top)
        with kernel.loop(0, rows) as i, kernel.loop(0, self.knobs.vectors) as vector:
            n = _vector(tiling.panels, panel, vector)
            totals = map(self.transform.total, self.transform.products(self._row(problem.dtype, i, vector)))
            for j, total in enumerate(list(map(kernel.local, totals))):
                with kernel.when(below(left + j, width)):
                    problem.fused.store(kernel, (batch, top + i, left + j, n), {problem.anchor.output: total})


def _vector(strips: Strips, strip: Index, number: Index) -> Index:
    return strips.vector_start(strip, number) + lanes(strips.lanes)
