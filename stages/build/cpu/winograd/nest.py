"""The loop nest of Winograd's convolution.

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

from collections.abc import Callable, Sequence

from stages.build.cpu.contraction.nest import prefetch_piece
from stages.build.cpu.tile import multiply_add, zeros
from stages.build.cpu.winograd.problem import Tiling, WinogradKnobs, convolution_of
from stages.build.cpu.winograd.transforms import transform_inputs, transform_products, transform_weights
from stages.build.kernel import Module
from stages.build.nodes import Buffer, Load, Memory
from stages.build.strips import Strips
from stages.ir.expr import Expr, below, every, inside, select
from stages.ir.index import Index, ceil_div, greatest, lanes, least, unflatten
from stages.ir.target import Target
from stages.ir.task import Task

_CHUNK = 4  # vectors of channels that are transformed together, which keeps the small buffer in L1


def lower(task: Task, target: Target, knobs: WinogradKnobs) -> Module:
    nest = _Nest(task, target, knobs)
    kernel, tiling = nest.kernel, nest.tiling
    with kernel.loop(*kernel.share(knobs.groups * tiling.blocks.count)) as unit:
        group, block = unflatten(unit, (knobs.groups, tiling.blocks.count))
        first = kernel.bind(tiling.blocks.start(block))
        with kernel.loop(0, knobs.block) as tile:
            nest.transform_patch(first, tile)
        with kernel.loop(group * tiling.group, least((group + 1) * tiling.group, tiling.panels.count)) as panel:
            with kernel.loop(0, tiling.points) as point, kernel.loop(0, tiling.rows.count) as rows:
                nest.multiply(panel, point, rows)
            with kernel.loop(0, knobs.block) as tile:
                nest.finish(first, tile, panel)
    return nest.module


class _Nest:
    def __init__(self, task: Task, target: Target, knobs: WinogradKnobs) -> None:
        served = convolution_of(task, target)
        assert served
        (self.problem, self.conv), self.knobs, self.module = served, knobs, Module(task)
        self.tiling = tiling = Tiling(*served, knobs)
        self.lanes = self.problem.lanes
        self.weights = self._pack()
        self.slots = max(_CHUNK, knobs.vectors)
        self.inputs, self.products, self.between = (
            self.module.scratch(Memory.PRIVATE, self.problem.dtype, tiling.points * pitch)
            for pitch in (tiling.input_pitch, tiling.product_pitch, self.slots * self.lanes)
        )
        self.kernel = self.module.kernel()

    def _pack(self) -> Buffer:
        """As `[panel, point, channel, line]`."""
        problem, conv, tiling, size = self.problem, self.conv, self.tiling, self.knobs.size
        kernel, packed = self.module.rearrangement(
            problem.rhs, problem.dtype, tiling.panels.count * tiling.points * tiling.piece
        )
        shape = (tiling.panels.count, conv.inputs, tiling.panels.vectors)
        with kernel.loop(*kernel.share(shape[0] * shape[1] * shape[2])) as unit:
            panel, channel, vector = unflatten(unit, shape)
            n, steps = _vector(tiling.panels, panel, vector), [Index.of(step) for step in range(3)]
            taps = [[problem.fused.value(problem.rhs, conv.weight(n, channel, (i, j))) for i in steps] for j in steps]
            columns = [[kernel.local(each) for each in transform_weights(column, size)] for column in taps]
            start = (
                panel * tiling.points * tiling.piece + channel * tiling.line + vector * self.lanes + lanes(self.lanes)
            )
            for i, row in enumerate(zip(*columns, strict=True)):
                for j, value in enumerate(transform_weights(row, size)):
                    kernel.store(packed, start + (i * tiling.span + j) * tiling.piece, value)
        return packed

    def _between(self, i: Index | int, j: Index | int, vector: Index) -> Index:
        return ((i * self.tiling.span + j) * self.slots + vector) * self.lanes + lanes(self.lanes)

    def _down_columns(
        self,
        vectors: int,
        transform: Callable[[Sequence[Expr]], list[Expr]],
        value: Callable[[int, Index, Index], Expr],
    ) -> None:
        kernel, span = self.kernel, self.tiling.span
        with kernel.loop(0, span) as j, kernel.loop(0, vectors) as vector:
            for i, result in enumerate(transform([kernel.local(value(i, j, vector)) for i in range(span)])):
                kernel.store(self.between, self._between(i, j, vector), result)

    def _row(self, i: Index, vector: Index) -> list[Expr]:
        return [self.kernel.local(Load(self.between, self._between(i, j, vector))) for j in range(self.tiling.span)]

    def _origin(self, tile: Index) -> tuple[Index, Index, Index]:
        batch, down, across = map(self.kernel.bind, unflatten(tile, self.tiling.grid))
        return batch, down * self.knobs.size, across * self.knobs.size

    def transform_patch(self, first: Index, tile: Index) -> None:
        kernel, tiling, problem, (height, width) = self.kernel, self.tiling, self.problem, self.conv.sliding.slides
        (batch, top, left), chunks = self._origin(first + tile), Strips.of(self.conv.inputs, self.lanes, _CHUNK)
        with kernel.loop(0, chunks.count) as chunk:

            def pixel(i: int, j: Index, vector: Index) -> Expr:
                y, x = height.source(top, i), width.source(left, j)
                clamped = least(greatest(y, 0), height.extent - 1), least(greatest(x, 0), width.extent - 1)
                value = problem.fused.value(problem.lhs, (batch, *clamped, _vector(chunks, chunk, vector)))
                return select(every(inside(y, height.extent), inside(x, width.extent)), value, 0)

            self._down_columns(chunks.vectors, transform_inputs, pixel)
            with kernel.loop(0, tiling.span) as i, kernel.loop(0, chunks.vectors) as vector:
                start = i * tiling.span * tiling.input_pitch + tile * tiling.tile_pitch + _vector(chunks, chunk, vector)
                for j, value in enumerate(transform_inputs(self._row(i, vector))):
                    kernel.store(self.inputs, start + j * tiling.input_pitch, value)

    def multiply(self, panel: Index, point: Index, rows: Index) -> None:
        kernel, tiling, channels = self.kernel, self.tiling, self.conv.inputs
        first, piece = kernel.bind(tiling.rows.start(rows)), kernel.bind((panel * tiling.points + point) * tiling.piece)
        vectors = [vector * self.lanes + lanes(self.lanes) for vector in range(self.knobs.vectors)]
        totals = zeros(kernel, self.knobs.rows, self.knobs.vectors, self.problem.dtype, self.lanes)
        unroll = 1 if channels % 2 else 2
        with kernel.loop(0, channels // unroll) as turn:
            step = rows * channels + turn * unroll
            prefetch_piece(
                kernel, self.weights, piece + tiling.piece, step, unroll, ceil_div(tiling.line, tiling.rows.count)
            )
            for channel in (turn * unroll + offset for offset in range(unroll)):
                left, right = point * tiling.input_pitch + channel, piece + channel * tiling.line
                lefts = [Load(self.inputs, left + (first + row) * tiling.tile_pitch) for row in range(len(totals))]
                multiply_add(kernel, totals, lefts, [Load(self.weights, right + vector) for vector in vectors])
        for row, line in enumerate(totals):
            for total, vector in zip(line, vectors, strict=True):
                kernel.store(self.products, point * tiling.product_pitch + (first + row) * tiling.line + vector, total)

    def finish(self, first: Index, tile: Index, panel: Index) -> None:
        kernel, tiling, problem, (height, width) = self.kernel, self.tiling, self.problem, self.conv.sliding.outputs
        batch, top, left = self._origin(first + tile)

        def product(i: int, j: Index, vector: Index) -> Expr:
            start = (i * tiling.span + j) * tiling.product_pitch + tile * tiling.line
            return Load(self.products, start + vector * self.lanes + lanes(self.lanes))

        self._down_columns(self.knobs.vectors, transform_products, product)
        rows = self.knobs.size if height % self.knobs.size == 0 else least(self.knobs.size, height - top)
        with kernel.loop(0, rows) as i, kernel.loop(0, self.knobs.vectors) as vector:
            n = _vector(tiling.panels, panel, vector)
            for j, total in enumerate(list(map(kernel.local, transform_products(self._row(i, vector))))):
                with kernel.when(below(left + j, width)):
                    problem.fused.store(kernel, (batch, top + i, left + j, n), {problem.anchor.output: total})


def _vector(strips: Strips, strip: Index, number: Index) -> Index:
    return strips.vector_start(strip, number) + lanes(strips.lanes)
