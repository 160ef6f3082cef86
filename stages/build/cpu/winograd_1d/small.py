"""Winograd's algorithm along the rows of an image so small that transformed weights would not arrive in time.

    for group of panels, image:
        inputs[point, tile, filter, channel] = the image, transformed
        for panel in group, chunk of channels, point, `columns` tiles of every row, channel in the chunk, filter:
            weights[row of the window] = the filter's value at the point         # from its plain taps, in registers
            products[point, tile] += broadcast(inputs[point, tile above or below, filter, channel]) * weights[row]
        output[tile, panel] = epilogue(products[:, tile], transformed)

The registers hold the image's whole height. So one load serves all rows of the window, and padding takes no products.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from stages.build.cpu import costs, stealing
from stages.build.cpu.contraction.problem import Problem
from stages.build.cpu.fetching import prefetch_piece
from stages.build.cpu.tile import Totals, zeros
from stages.build.cpu.winograd.space import INPUT_POINT
from stages.build.cpu.winograd.transforms import POINTS, Unscaled, polynomial
from stages.build.cpu.winograd_1d.nest import Nest, Stretch
from stages.build.cpu.winograd_1d.space import PRODUCT_POINT
from stages.build.cpu.winograd_1d.tiling import Tiling, Winograd1dKnobs, convolution_of
from stages.build.kernel.builder import Kernel, Module
from stages.build.kernel.nodes import Buffer, Load
from stages.build.kernel.strips import even_sizes
from stages.build.template import Template
from stages.ir.operators.convolution import Convolution
from stages.ir.scalar.expr import FALSE, TRUE, Const, Expr, IndexValue, below, fma, select
from stages.ir.scalar.index import ZERO, Index, ceil_div, flatten, lanes, least, unflatten
from stages.ir.sizes import is_open
from stages.ir.target import Target
from stages.ir.task import Task

_MOST_VECTORS = 3
_MOST_ROW_TILES = 4  # with more, weights that are transformed once are used often enough to pay
_TOTAL = 5.0  # cycles to start one accumulator, and to add it to the earlier chunks'
_FOREIGN = 3  # times as long as from L3, to read an image that other cores have just written
_UNHIDDEN = 0.3  # of the shorter of multiplying and fetching, which are about as long as each other


@dataclass(frozen=True)
class SmallKnobs:
    size: int  # outputs of a tile
    columns: int  # accumulators: the image's rows x `columns` tiles x `vectors` registers
    vectors: int
    groups: int  # of panels. Threads that divide the weights this way each transform the input for themselves


class _Tiling(Tiling):
    """All tiles of an image are one strip, and each phase of the stride is one filter."""

    def __init__(self, problem: Problem, conv: Convolution, knobs: SmallKnobs) -> None:
        (down, across), (height, width) = conv.sliding.slides, conv.sliding.outputs
        taps, tiles = ceil_div(across.kernel, across.stride), height * ceil_div(width, knobs.size)
        super().__init__(problem, conv, Winograd1dKnobs(knobs.size, taps, tiles, knobs.vectors, 1, 1, knobs.groups))
        self.columns, self.sweeps = knobs.columns, self.row_tiles // knobs.columns
        self.weights = (self.panels.count, conv.inputs, down.kernel, across.kernel, knobs.vectors)  # as packed
        self.channel = down.kernel * across.kernel * self.line  # its weights in a panel
        # A chunk's weights stay in L1 for all points.
        (self.depth,) = even_sizes(
            conv.inputs, [problem.target.l1_bytes // 2 // problem.dtype.itemsize // self.channel]
        )
        self.chunks = ceil_div(conv.inputs, self.depth)
        self.readers: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)  # of a row: the output's, and the tap
        for row, tap in itertools.product(range(height), range(down.kernel)):
            if 0 <= (source := down.source(Index.of(row), tap).offset) < down.extent:
                self.readers[source].append((row, tap))

    def filters_at(self, is_last: bool) -> list[range]:
        """The taps of those that count at a point. The last point is the product with a tap that shorter ones lack."""
        filters = (range(first, self.across.kernel, self.across.stride) for first in range(self.filters))
        return [taps for taps in filters if not is_last or len(taps) == self.knobs.taps]

    def columns_at(self, is_last: bool) -> range:
        """Of a sweep. The last point goes only into a tile's last output, which may lie past the row's end."""
        return range(min(self.columns, self.width // self.knobs.size) if is_last else self.columns)


def _space(task: Task, target: Target) -> Iterator[tuple[SmallKnobs, float]]:
    general, served = (convolution_of(each, target, squares=True) for each in (task, task.typical))
    if not (general and served) or len(served[1].sliding.slides) != 2:
        return
    (problem, conv), sliding = served, general[1].sliding
    (down, across), (height, width) = sliding.slides, sliding.outputs
    if is_open((height, width, down.extent, down.before)) or across.dilation > 1 or not height * width:
        return
    needed, sizes = (
        ceil_div(conv.outputs, problem.lanes),
        (n + 1 - ceil_div(across.kernel, across.stride) for n in POINTS),
    )
    for size, vectors in itertools.product(sizes, even_sizes(needed, range(1, _MOST_VECTORS + 1))):
        if size < 2 or (tiles := ceil_div(width, size)) > _MOST_ROW_TILES:
            continue
        panels = ceil_div(needed, vectors)
        for columns in range(1, tiles + 1):
            if tiles % columns == 0 and (height * columns + down.kernel) * vectors + 2 <= target.instructions.registers:
                for groups in sorted({1, ceil_div(panels, ceil_div(panels, target.threads))}):
                    knobs = SmallKnobs(size, columns, vectors, groups)
                    yield knobs, _cycles(problem, conv, knobs)


def _cycles(problem: Problem, conv: Convolution, knobs: SmallKnobs) -> float:
    """Of the busiest thread, in the contraction's terms."""
    target, tiling, core = problem.target, _Tiling(problem, conv, knobs), costs.core_of(problem.target)

    def step(is_last: bool, is_evaluated: bool) -> float:
        filters, columns, line = tiling.filters_at(is_last), len(tiling.columns_at(is_last)), knobs.vectors
        taps = tiling.down.kernel * (sum(map(len, filters)) if is_evaluated else len(filters))
        products = len(filters) * (columns * sum(map(len, tiling.readers.values())) - tiling.down.kernel)
        arithmetic = max((taps + products) * line / costs.VECTOR_PORTS, taps * costs.FMA_LATENCY / 2)
        return arithmetic + core.read * (taps * line + len(filters) * columns * len(tiling.readers) + 1)

    images, itemsize = ceil_div(knobs.groups * conv.sliding.batch, target.threads), problem.dtype.itemsize
    steps = step(False, False) + (tiling.points - 2) * step(False, True) + step(True, False)
    totals = images * tiling.group * tiling.tiles * knobs.vectors
    multiplying = (
        images * tiling.group * tiling.sweeps * conv.inputs * steps + totals * tiling.points * tiling.chunks * _TOTAL
    )
    staged = tiling.points * tiling.phases * tiling.phase_tiles * tiling.filters
    transforming = images * staged * ceil_div(conv.inputs, problem.lanes) * INPUT_POINT
    transforming += totals * (tiling.points * PRODUCT_POINT + knobs.size * problem.epilogue_size / 6)

    weights, inputs = tiling.group * conv.inputs * tiling.channel * itemsize, staged * conv.inputs * itemsize
    fetching = weights / core.memory_rate
    fetching += weights * (images - 1) / core.l3_rate if weights + inputs > target.l2_bytes * core.l2_room else 0
    far = images * tiling.down.extent * tiling.across.extent * conv.inputs * itemsize
    total = max(multiplying, fetching) + _UNHIDDEN * min(multiplying, fetching)
    return total + transforming + _FOREIGN * far / core.l3_rate + costs.BARRIER


def _lower(task: Task, target: Target, knobs: SmallKnobs) -> Module:
    served = convolution_of(task, target, squares=True)
    assert served
    kernel, tiling, grid = Kernel(), _Tiling(*served, knobs), (knobs.groups, served[1].sliding.batch)
    nest = _Nest(Module(task), *served, tiling, Unscaled(knobs.size, tiling.knobs.taps))
    with (
        stealing.shares(nest.module, kernel, math.prod(grid), target) as (start, stop, turn),
        kernel.loop(start, stop) as unit,
    ):
        (group, image), is_due = map(kernel.bind, unflatten(unit, grid)), kernel.local(TRUE)
        with kernel.loop(group * tiling.group, least((group + 1) * tiling.group, tiling.panels.count)) as panel, turn():
            with kernel.when(is_due):  # a thread that steals a panel transforms the image for itself
                kernel.assign(is_due, FALSE)
                nest.transform_band(kernel, image, Stretch(ZERO, Index.of(1), ZERO, Index.of(tiling.tiles)))
            with kernel.loop(0, tiling.chunks) as chunk:
                nest.multiply_chunk(kernel, panel, chunk)
            with kernel.loop(0, tiling.tiles) as tile:
                nest.finish(kernel, image, ZERO, tile, panel)
    nest.module.kernels.append(kernel)
    return nest.module


class _Nest(Nest):
    tiling: _Tiling

    def _pack(self) -> Buffer:
        """As `[panel, channel, row of the window, tap, line]`."""
        problem, tiling, width, count = self.problem, self.tiling, self.problem.lanes, math.prod(self.tiling.weights)
        kernel, packed = self.module.rearrangement(problem.rhs, problem.dtype, count * width)
        with kernel.loop(*kernel.share(count)) as unit:
            panel, channel, row, tap, vector = unflatten(unit, tiling.weights)
            position = self.conv.weight(tiling.panels.vector_start(panel, vector) + lanes(width), channel, (row, tap))
            kernel.store(packed, unit * width + lanes(width), problem.operand(problem.rhs, position))
        return packed

    def multiply_chunk(self, kernel: Kernel, panel: Index, chunk: Index) -> None:
        """At 0 and at infinity, a filter's value is just one of its taps."""
        multiply, (_, *others, last) = functools.partial(self._multiply, kernel, panel, chunk), self.transform.finite
        multiply(ZERO, lambda taps: taps[0])
        with kernel.loop(1, self.tiling.points - 1) as point:
            x: Expr = Const(last, self.problem.dtype)
            for number, other in enumerate(others, 1):
                x = select(IndexValue(point).equals(number), other, x)
            multiply(point, functools.partial(polynomial, x=kernel.local(x, self.problem.lanes)))
        multiply(Index.of(self.tiling.points - 1), lambda taps: taps[-1])

    def _multiply(
        self, kernel: Kernel, panel: Index, chunk: Index, point: Index, value: Callable[[Sequence[Expr]], Expr]
    ) -> None:
        tiling, inputs, vectors, width = self.tiling, self.conv.inputs, self.knobs.vectors, self.problem.lanes
        is_last, first = point.lo == tiling.points - 1, chunk * tiling.depth
        with kernel.loop(0, tiling.sweeps) as sweep:
            piece = kernel.bind((panel * inputs + first) * tiling.channel)
            left = kernel.bind(point * tiling.point_pitch + sweep * tiling.columns * tiling.tile_pitch + first)
            totals = [zeros(kernel, tiling.height, vectors, self.problem.dtype, width) for _ in range(tiling.columns)]

            def weight(*position: Index | int) -> Expr:
                place = flatten(tuple(map(Index.of, position)), tiling.weights[1:]) * width
                return Load(self.weights, piece + place + lanes(width)).in_order()

            with kernel.loop(0, least(tiling.depth, inputs - first) if inputs % tiling.depth else tiling.depth) as step:
                if not is_last:  # whose steps are short
                    done = (point * tiling.sweeps + sweep) * tiling.depth + step
                    each = ceil_div(tiling.channel, (tiling.points - 1) * tiling.sweeps)
                    prefetch_piece(kernel, self.weights, piece + tiling.depth * tiling.channel, done, 1, each)
                for taps in tiling.filters_at(is_last):
                    lines: list[list[Expr]] = [
                        [kernel.local(value([weight(step, row, tap, at) for tap in taps])) for at in range(vectors)]
                        for row in range(tiling.down.kernel)
                    ]
                    for column in tiling.columns_at(is_last):
                        top = left + column * tiling.tile_pitch + taps.start * inputs + step
                        self._down_column(kernel, totals[column], top, lines)
            cells = [
                (total, self._product(point, sweep * tiling.columns + column + row * tiling.row_tiles, vector))
                for column, rows in enumerate(totals)
                for row, sums in enumerate(rows)
                for vector, total in enumerate(sums)
            ]
            with kernel.when(below(0, chunk)):
                for total, place in cells:
                    kernel.assign(total, total + Load(self.products, place))
            for total, place in cells:
                kernel.store(self.products, place, total)

    def _down_column(self, kernel: Kernel, totals: Totals, top: Index, lines: Sequence[Sequence[Expr]]) -> None:
        """`lines` has the weights for each row of the window."""
        tiling = self.tiling
        for source, readers in sorted(tiling.readers.items()):
            place = top + tiling.beneath(source + tiling.down.before) * tiling.tile_pitch
            seen = kernel.local(Load(self.inputs, place).in_order())
            for row, tap in readers:
                for total, weights in zip(totals[row], lines[tap], strict=True):
                    kernel.assign(total, fma(seen, weights, total))
                kernel.settle(totals[row])


TEMPLATE = Template("winograd_small", SmallKnobs, _space, _lower, packing=("vectors",), for_open_sizes=True)
