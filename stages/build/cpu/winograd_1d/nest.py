"""The loops of the one-dimensional Winograd template.

    for group of panels, image, band of the thread's tiles in it:
        inputs[point, tile, filter, channel] = the rows that the band sees, transformed
        for block in band, panel in group:
            for point, `rows` tiles at a time, row of the window, filter, channel:
                products[point, tile] += broadcast(inputs[point, tile below, filter, channel]) * weights[panel, point]
            output[tile, panel] = epilogue(products[:, tile], transformed)

An image's last strip may reach past its tiles. What it multiplies there is dropped.
"""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

from stages.build.cpu.contraction.problem import Problem
from stages.build.cpu.fetching import Epilogue, is_far, prefetch_piece
from stages.build.cpu.tile import multiply_add, zeros
from stages.build.cpu.winograd.transforms import Rounded
from stages.build.cpu.winograd_1d.tiling import Tiling, Winograd1dKnobs, convolution_of
from stages.build.kernel.builder import Kernel, Module
from stages.build.kernel.nodes import Buffer, Load, Memory
from stages.build.kernel.strips import Strips, grid_rows, shared_grid
from stages.ir.operators.convolution import Convolution
from stages.ir.scalar.expr import TRUE, Const, Expr, below, guarded, inside, select
from stages.ir.scalar.index import Index, IndexLike, Position, ceil_div, flatten, lanes, least, unflatten
from stages.ir.target import Target
from stages.ir.task import Task

_UNROLLED_STEPS = 8

_Pixel: TypeAlias = Callable[[Index, Index], Expr]  # of a row, by column and channel


@dataclass(frozen=True)
class Stretch:
    """Some of an image's, and the tiles in them."""

    first: Index
    count: Index
    first_tile: Index
    tiles: Index


def lower(task: Task, target: Target, knobs: Winograd1dKnobs) -> Module:
    served = convolution_of(task, target)
    assert served
    nest = Nest(Module(task), *served, Tiling(*served, knobs), Rounded(knobs.size, knobs.taps))
    kernel, tiling, images = nest.module.kernel(), nest.tiling, nest.conv.sliding.batch

    @contextlib.contextmanager
    def pieces(start: Index, stop: Index, size: int) -> Iterator[Stretch]:
        with kernel.loop(0, (stop - start + size - 1) // size) as number:
            first = kernel.bind(start + number * size)
            count = kernel.bind(least(size, stop - first))
            tiles = kernel.bind(least(count * knobs.rows, tiling.tiles - first * knobs.rows))
            yield Stretch(first, count, first * knobs.rows, tiles)

    with shared_grid(kernel, knobs.groups * images, tiling.strips) as (row, start, stop):
        group, image = map(kernel.bind, unflatten(row, (knobs.groups, images)))
        panels = group * tiling.group, least((group + 1) * tiling.group, tiling.panels.count)
        with pieces(start, stop, tiling.band_strips) as band:
            nest.transform_band(kernel, image, band)
            with pieces(band.first, band.first + band.count, knobs.block) as block, kernel.loop(*panels) as panel:
                for begin, end, steps in nest.stretches():
                    with kernel.loop(begin, end) as point, kernel.loop(0, block.count) as strip:
                        nest.fetch_output(kernel, image, block, panel, point * block.count + strip)
                        nest.multiply(kernel, block.first - band.first, panel, point, strip, steps, tiling.beneath)
                with kernel.loop(0, block.tiles) as tile:
                    nest.finish(kernel, image, block.first_tile, tile, panel)
    return nest.module


class Nest:
    def __init__(self, module: Module, problem: Problem, conv: Convolution, tiling: Tiling, transform: Rounded) -> None:
        self.problem, self.conv, self.tiling, self.transform = problem, conv, tiling, transform
        self.knobs, self.module, dtype = tiling.knobs, module, problem.dtype
        self.weights = self._pack()
        self.inputs = self.module.scratch(Memory.PRIVATE, dtype, tiling.points * tiling.point_pitch)
        self.products = self.module.scratch(Memory.PRIVATE, dtype, tiling.points * tiling.product_pitch)

    def _spatial(self, row: Index, column: Index) -> Position:
        return (row, column)[-len(self.conv.sliding.slides) :]

    def stretches(self) -> list[tuple[int, int, int]]:
        """Of the points, each with its steps for a row of the window."""
        points, steps, last_steps = self.tiling.points, self.tiling.steps, self.tiling.last_steps
        return (
            [(0, points, steps)] if steps == last_steps else [(0, points - 1, steps), (points - 1, points, last_steps)]
        )

    def _pack(self) -> Buffer:
        """As `[panel, point, row of the window, filter, channel, line]`."""
        problem, conv, tiling, across = self.problem, self.conv, self.tiling, self.tiling.across
        shape = (tiling.panels.count, tiling.down.kernel, tiling.filters, conv.inputs)
        size = tiling.panels.count * tiling.points * tiling.piece
        kernel, packed = self.module.rearrangement(problem.rhs, problem.dtype, size)
        with kernel.loop(*kernel.share(math.prod(shape))) as unit, kernel.loop(0, tiling.panels.vectors) as vector:
            panel, row, filter_, channel = unflatten(unit, shape)
            n = tiling.panels.vector_start(panel, vector) + lanes(problem.lanes)

            def weight(tap: Index) -> Expr:
                position = conv.weight(n, channel, self._spatial(row, least(tap, across.kernel - 1)))
                return kernel.local(select(below(tap, across.kernel), problem.operand(problem.rhs, position), 0))

            taps = [weight(tiling.first_tap(filter_) + tap * across.stride) for tap in range(self.knobs.taps)]
            step = flatten((row, filter_, channel), shape[1:])
            start = panel * tiling.points * tiling.piece + step * tiling.line + vector * problem.lanes
            for point, value in enumerate(self.transform.weights(taps)):
                kernel.store(packed, start + point * tiling.piece + lanes(problem.lanes), value)
        return packed

    def transform_band(self, kernel: Kernel, image: Index, band: Stretch) -> None:
        tiling, down = self.tiling, self.tiling.down
        rows, end = tiling.height + down.span - 1, band.first_tile + band.tiles
        with kernel.loop(0, tiling.phases) as phase:
            cells = band.first_tile, end + tiling.overlap(phase)
            with grid_rows(kernel, rows, tiling.row_tiles, *cells) as (row, start, stop):
                y = kernel.bind(row * down.stride + phase - down.before)
                place = phase * tiling.phase_tiles + row * tiling.row_tiles - band.first_tile
                self.transform_row(kernel, image, y, (start, stop), place)

    def transform_row(
        self, kernel: Kernel, image: Index, y: Index, tiles: tuple[IndexLike, IndexLike], place: Index
    ) -> None:
        """Some tiles of the input's row `y`. `place` is where its first one belongs."""
        problem, tiling, down, across = self.problem, self.tiling, self.tiling.down, self.tiling.across
        inputs, gap = self.conv.inputs, across.stride * across.dilation

        def plain(x: Index, channel: Index) -> Expr:
            return problem.operand(problem.lhs, (image, *self._spatial(y, x), channel))

        def padded(x: Index, channel: Index) -> Expr:
            exists = inside(y, down.extent) & inside(x, across.extent)
            return guarded(exists, plain(x, channel), Const(0, problem.dtype))

        def write(tile: Index, filter_: Index, run: int, pixel: _Pixel) -> None:
            channels, left = Strips.of(run, problem.lanes, 1), tiling.first_source(tile, filter_)
            with kernel.loop(0, channels.count) as strip:
                (channel,) = channels.indices(strip)
                patch = [kernel.local(pixel(left + at * gap, channel)) for at in range(tiling.points)]
                first = (place + tile) * tiling.tile_pitch + filter_ * inputs + channel
                for point, value in enumerate(self.transform.inputs(patch)):
                    kernel.store(self.inputs, point * tiling.point_pitch + first, value)

        if tiling.copies_rows:
            # A filter for each phase of the stride then reads one run of neighbouring pixels.
            copied = self._copy_row(kernel, y, plain)
            with kernel.loop(*tiles) as tile:
                for first in range(0, tiling.filters, across.stride):
                    write(tile, Index.of(first), min(across.stride, tiling.filters - first) * inputs, copied)
            return
        with kernel.loop(*tiles) as tile, kernel.loop(0, tiling.filters) as filter_:
            room = across.extent - (tiling.points - 1) * gap
            with kernel.when(inside(y, down.extent) & inside(tiling.first_source(tile, filter_), room)):
                write(tile, filter_, inputs, plain)
            with kernel.otherwise():
                write(tile, filter_, inputs, padded)

    def _copy_row(self, kernel: Kernel, y: Index, pixel: _Pixel) -> _Pixel:
        """With its padding, and its channels side by side. Gathering so few from their planes would cost far more."""
        tiling, across, inputs, width = self.tiling, self.tiling.across, self.conv.inputs, self.problem.lanes
        beyond = across.after + 2 * tiling.points * across.stride * across.dilation  # what the last tile may read
        vectors = ceil_div((across.before + across.extent + beyond) * inputs, width)
        copy = self.module.scratch(Memory.PRIVATE, self.problem.dtype, vectors * width)
        with kernel.loop(0, vectors) as vector:
            kernel.store(copy, vector * width + lanes(width), Const(0, copy.dtype))
        with kernel.when(inside(y, tiling.down.extent)), kernel.loop(0, across.extent) as x:
            for channel in range(inputs):
                kernel.store(copy, (x + across.before) * inputs + channel, pixel(x, Index.of(channel)))
        return lambda x, channel: Load(copy, (x + across.before) * inputs + channel)

    def multiply(
        self,
        kernel: Kernel,
        first: Index,
        panel: Index,
        point: Index,
        strip: Index,
        steps: int,
        further: Callable[[Index], Index],
    ) -> None:
        """`first` is the block's first strip in the band. A row of the window reads so many tiles `further` on."""
        tiling, knobs, down, width = self.tiling, self.knobs, self.tiling.down, self.problem.lanes
        piece = kernel.bind((panel * tiling.points + point) * tiling.piece)
        tile = kernel.bind((first + strip) * knobs.rows)
        totals = zeros(kernel, knobs.rows, knobs.vectors, self.problem.dtype, width)
        unroll = steps if steps <= _UNROLLED_STEPS else next(each for each in (4, 3, 2, 1) if steps % each == 0)
        with kernel.loop(0, down.kernel) as tap:
            left = kernel.bind(point * tiling.point_pitch + (tile + further(tap * down.dilation)) * tiling.tile_pitch)
            with kernel.loop(0, steps // unroll) as turn:
                if is_far(self.weights, self.problem.target):
                    done = (strip * down.kernel + tap) * tiling.steps + turn * unroll
                    each = ceil_div(tiling.line, knobs.block)
                    prefetch_piece(kernel, self.weights, piece + tiling.piece, done, unroll, each)
                for step in (turn * unroll + offset for offset in range(unroll)):
                    right = piece + (tap * tiling.steps + step) * tiling.line + lanes(width)
                    lefts = [Load(self.inputs, left + row * tiling.tile_pitch + step) for row in range(knobs.rows)]
                    rights = [Load(self.weights, right + vector * width) for vector in range(knobs.vectors)]
                    multiply_add(kernel, totals, lefts, rights)
        for number, sums in enumerate(totals):
            for vector, total in enumerate(sums):
                kernel.store(self.products, self._product(point, strip * knobs.rows + number, vector), total)

    def _product(self, point: Index | int, tile: Index, vector: Index | int) -> Index:
        tiling, width = self.tiling, self.problem.lanes
        return tile * tiling.line + point * tiling.product_pitch + vector * width + lanes(width)

    def _outputs(self, kernel: Kernel, image: Index, tile: Index) -> list[Position]:
        """The pixels of an image's tile. Those of a row's last may lie past its end."""
        tiling = self.tiling
        row, number = unflatten(tile, (tiling.height, tiling.row_tiles))
        y, left = kernel.bind(row), kernel.bind(tiling.first_column(number))
        return [(image, *self._spatial(y, left + at * tiling.across.dilation)) for at in range(self.knobs.size)]

    def fetch_output(self, kernel: Kernel, image: Index, block: Stretch, panel: Index, turn: Index) -> None:
        """A block's tiles are spread over the turns of its points and strips."""
        problem, panels, each = self.problem, self.tiling.panels, ceil_div(self.knobs.rows, self.tiling.points)
        epilogue = Epilogue(problem.fused, problem.anchor.output, problem.target)
        with kernel.loop(turn * each, least((turn + 1) * each, block.tiles)) as tile:
            for pixel in self._outputs(kernel, image, block.first_tile + tile):
                epilogue.fetch(kernel, (*pixel, panels.start(panel) + lanes(panels.width)))

    def finish(self, kernel: Kernel, image: Index, first: Index, tile: Index, panel: Index) -> None:
        tiling, fused, name = self.tiling, self.problem.fused, self.problem.anchor.output
        pixels = self._outputs(kernel, image, first + tile)
        with kernel.loop(0, self.knobs.vectors) as vector:
            n = tiling.panels.vector_start(panel, vector) + lanes(self.problem.lanes)
            products = [
                kernel.local(Load(self.products, self._product(at, tile, vector))) for at in range(tiling.points)
            ]
            totals = map(kernel.local, self.transform.products(products))
            cells = [((*pixel, n), {name: total}) for pixel, total in zip(pixels, totals, strict=True)]
            is_whole = tiling.width % (self.knobs.size * tiling.across.dilation) == 0
            with kernel.when(TRUE if is_whole else below(pixels[-1][-1], tiling.width)):
                fused.store_together(kernel, cells)
            with kernel.otherwise():
                for position, known in cells[:-1]:
                    with kernel.when(below(position[-2], tiling.width)):
                        fused.store(kernel, position, known)
