"""Winograd's F(n, 3), which gives n outputs of a 3-tap filter from n + 2 products, for 3x3 convolutions of stride 1.

    for group of panels, block of tiles in the thread's share:
        inputs[point, tile, channel] = the block's patches, transformed
        for panel in group:
            for point, and `rows` tiles at a time:
                products[point, tile] = sum(broadcast(inputs[point, tile, c]) * weights[panel, point, c])
            output[tile, panel] = epilogue(products[:, tile], transformed)

Each transform goes down the columns into a small buffer, and then along the rows, so its values fit the registers.
An infinity or a NaN in a patch spreads over the patch's whole tile. The template competes with the contraction, so
its estimates are in the same terms.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from stages.build.cpu import costs
from stages.build.cpu.contraction.nest import prefetch_piece
from stages.build.cpu.contraction.problem import Problem
from stages.build.cpu.contraction.space import UNHIDDEN_COLD, UNHIDDEN_NEAR, register_tiles, step_cycles
from stages.build.cpu.tile import multiply_add, zeros
from stages.build.kernel.builder import Module
from stages.build.kernel.nodes import Buffer, Load, Memory
from stages.build.kernel.strips import Strips, even_sizes
from stages.build.template import Template
from stages.ir.dtypes import DType
from stages.ir.operators.convolution import Convolution
from stages.ir.scalar.expr import Expr, below, every, fma, inside, select
from stages.ir.scalar.index import Index, ceil_div, greatest, lanes, least, unflatten
from stages.ir.target import Target
from stages.ir.task import Task

_CHUNK = 4  # vectors of channels that are transformed together, which keeps the small buffer in L1
# Exact in binary, and with powers near 1. That rounds several times less than the customary 1 and 2.
_ROOTS = {2: (1.0,), 4: (0.625, 1.5)}
SIZES = tuple(_ROOTS)
_TILES_KEPT = 3
_INPUT_POINT = 9.0  # cycles to transform one vector for one point, with its trips to L2
_PRODUCT_POINT = 10.0


@dataclass(frozen=True)
class WinogradKnobs:
    size: int  # of a tile of outputs, each way
    rows: int  # accumulators: `rows` tiles x `vectors` registers
    vectors: int
    block: int  # tiles that are transformed together, and then meet all of a group's weights
    groups: int  # of panels. Threads that divide the weights this way each transform the input for themselves


def convolution_of(task: Task, target: Target) -> tuple[Problem, Convolution] | None:
    problem = Problem.of(task, target)
    if not problem or problem.anchor.op != "conv" or task.graph.types[problem.lhs].dtype is not DType.FLOAT32:
        return None
    if "into" in problem.anchor.attrs:
        return None
    x, w = (task.graph.types[name].shape for name in problem.anchor.inputs)
    conv = Convolution.of(x, w, **problem.anchor.attrs)
    return (problem, conv) if conv.suits_winograd and conv.sliding.channels_last else None


class Tiling:
    def __init__(self, problem: Problem, conv: Convolution, knobs: WinogradKnobs) -> None:
        self.span = knobs.size + 2
        self.points = self.span**2
        self.grid = (conv.sliding.batch, *(ceil_div(extent, knobs.size) for extent in conv.sliding.outputs))
        self.blocks = Strips.of(math.prod(self.grid), 1, knobs.block)
        self.rows = Strips.of(knobs.block, 1, knobs.rows)
        self.panels = Strips.of(conv.outputs, problem.lanes, knobs.vectors)
        self.group = ceil_div(self.panels.count, knobs.groups)
        self.line = self.panels.vectors * self.panels.lanes
        self.piece = conv.inputs * self.line  # of the weights, for one panel and one point
        skewed = functools.partial(costs.skewed, itemsize=problem.dtype.itemsize)
        self.tile_pitch = skewed(conv.inputs)
        self.input_pitch = skewed(knobs.block * self.tile_pitch)  # from point to point, like the next
        self.product_pitch = skewed(knobs.block * self.line)


def _combination(weights: Sequence[float], values: Sequence[Expr]) -> Expr:
    """A weight of 1 goes first, where it costs nothing."""
    (weight, value), *others = sorted(zip(weights, values, strict=True), key=lambda term: term[0] != 1)
    first = value if weight == 1 else value * weight
    return functools.reduce(lambda total, term: fma(term[1], term[0], total), others, first)


def _vanishing(roots: Sequence[float]) -> list[float]:
    """The coefficients, lowest first, of the product of `y - root**2`."""
    return [float(each) for each in np.polynomial.polynomial.polyfromroots(np.square(roots))]


def transform_inputs(values: Sequence[Expr]) -> list[Expr]:
    """Along one axis. The results stand for the points 0, each root with both signs, and infinity, in that order."""
    roots = _ROOTS[len(values) - 2]
    result = [_combination(_vanishing(roots), values[::2])]
    for root in roots:
        others = _vanishing([each for each in roots if each != root])
        even, odd = _combination(others, values[2::2]), _combination(others, values[1:-1:2])
        result += fma(odd, root, even), fma(odd, -root, even)
    return [*result, _combination(_vanishing(roots), values[1::2])]


def transform_weights(taps: Sequence[Expr], size: int) -> list[Expr]:
    points = [0.0, *(sign * root for root in _ROOTS[size] for sign in (1, -1))]
    scales = [math.prod(point - other for other in points if other != point) for point in points]
    finite = (
        _combination([point**power / scale for power in range(3)], taps)
        for point, scale in zip(points, scales, strict=True)
    )
    return [*finite, taps[2]]


def transform_products(products: Sequence[Expr]) -> list[Expr]:
    size = len(products) - 2
    pairs = list(zip(products[1:-1:2], products[2:-1:2], strict=True))
    sums, differences = [a + b for a, b in pairs], [a - b for a, b in pairs]
    result = []
    for power in range(size):
        ends = [products[0]] if power == 0 else [products[-1]] if power == size - 1 else []
        weights = [*(1.0 for _ in ends), *(root**power for root in _ROOTS[size])]
        result.append(_combination(weights, [*ends, *(differences if power % 2 else sums)]))
    return result


def space(task: Task, target: Target) -> Iterator[tuple[WinogradKnobs, float]]:
    if not (served := convolution_of(task, target) and convolution_of(task.typical, target)):
        return
    (problem, conv), threads = served, target.threads
    for size in SIZES:
        tiles = conv.sliding.batch * math.prod(ceil_div(extent, size) for extent in conv.sliding.outputs)
        counts = {ceil_div(ceil_div(tiles, limit), threads) * threads for limit in (6, 12, 18, 30, 60, 120)} | {1}
        for block in sorted({ceil_div(tiles, count) for count in counts}):
            if block > 6 and block * (size + 2) ** 2 * conv.inputs * problem.dtype.itemsize > 2 * target.l2_bytes:
                break
            for rows, vectors in register_tiles(problem, block)[:_TILES_KEPT]:
                panels = ceil_div(conv.outputs, problem.lanes * vectors)
                sizes = even_sizes(panels, (panels, ceil_div(panels, 2), ceil_div(panels, threads)))
                for groups in itertools.takewhile(
                    lambda count: count <= threads, sorted(ceil_div(panels, each) for each in sizes)
                ):
                    knobs = WinogradKnobs(size, rows, vectors, block, groups)
                    yield knobs, _cycles(problem, conv, knobs)


def _cycles(problem: Problem, conv: Convolution, knobs: WinogradKnobs) -> float:
    """Of the busiest thread."""
    target, tiling, itemsize = problem.target, Tiling(problem, conv, knobs), problem.dtype.itemsize
    units = ceil_div(knobs.groups * tiling.blocks.count, target.threads)
    pieces = units * tiling.group * tiling.points
    multiplying = pieces * tiling.rows.count * conv.inputs * (step_cycles(knobs.rows, knobs.vectors) + 0.3)
    transforming = units * tiling.points * knobs.block * ceil_div(conv.inputs, problem.lanes) * _INPUT_POINT
    transforming += pieces * knobs.block * knobs.vectors * (_PRODUCT_POINT + problem.epilogue_size / 6)

    weights = tiling.group * tiling.points * tiling.piece * itemsize
    inputs, products = (tiling.points * pitch * itemsize for pitch in (tiling.input_pitch, tiling.product_pitch))
    room = target.l2_bytes * 0.6  # the rest goes to the input and the output as they stream through
    cold = weights * ceil_div(units, tiling.blocks.count) / costs.MEMORY_RATE
    again = weights * (units - 1) / costs.L3_RATE if weights + inputs + products > room else 0
    crowded = units * tiling.group * max(0, inputs + products - room * 0.85) / costs.L3_RATE
    near = pieces * tiling.piece * itemsize * tiling.rows.count / costs.L2_RATE
    edges = problem.task.nbytes - problem.task.graph.types[problem.rhs].nbytes
    total = max(multiplying, cold + again) + UNHIDDEN_COLD * (cold + again) / max(tiling.rows.count, 4)
    total += transforming + UNHIDDEN_NEAR * near + crowded + 0.5 * edges / target.threads / costs.L3_RATE
    if problem.rhs not in problem.task.parameters:
        total += 2 * weights * knobs.groups / target.threads / costs.L3_RATE + costs.BARRIER
    return total + costs.BARRIER


def lower(task: Task, target: Target, knobs: WinogradKnobs) -> Module:
    nest = _Nest(task, target, knobs)
    kernel, tiling = nest.kernel, nest.tiling
    with kernel.loop(*kernel.share(knobs.groups * tiling.blocks.count)) as unit:
        group, block = unflatten(unit, (knobs.groups, tiling.blocks.count))
        first = kernel.bind(tiling.blocks.start(block))
        # The last block of an open number of tiles may have fewer. What it multiplies for the others is dropped.
        count = knobs.block if tiling.blocks.overlaps else kernel.bind(least(knobs.block, tiling.blocks.extent - first))
        strips = tiling.rows.count if tiling.blocks.overlaps else (count + knobs.rows - 1) // knobs.rows
        with kernel.loop(0, count) as tile:
            nest.transform_patch(first, tile)
        with kernel.loop(group * tiling.group, least((group + 1) * tiling.group, tiling.panels.count)) as panel:
            with kernel.loop(0, tiling.points) as point, kernel.loop(0, strips) as rows:
                nest.multiply(panel, point, rows)
            with kernel.loop(0, count) as tile:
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


TEMPLATE = Template("winograd", WinogradKnobs, space, lower, packing=("size", "vectors"), for_open_sizes=True)
