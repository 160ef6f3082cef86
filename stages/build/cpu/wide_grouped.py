"""The wide grouped template: convolution whose groups fill half a vector to a few. It reads its input where that lies.

    for block of vectors of channels, row in the thread's share:
        for tile of `columns` outputs in the row, vector in the block:
            for row of the window, if inside the input, and input channel of the vector's group:
                for pixel under the tile:
                    totals[column] += broadcast(input[pixel, channel]) * weights[tap, channel]  # each tap that sees it
            output[column] = epilogue(totals[column])

The contraction would copy the image to pad it, and then pass over it once for each group, using a part of each cache
line. Its tiles would be so narrow that each product needs a load.

A group of half a vector takes two input channels in each step, in the even and the odd lanes, which are added last.
"""

from __future__ import annotations

import functools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from stages.build.cpu import costs
from stages.build.cpu.contraction.problem import affine_load
from stages.build.cpu.contraction.space import UNHIDDEN_COLD, UNHIDDEN_NEAR
from stages.build.cpu.fetching import Epilogue, is_far, line_of
from stages.build.cpu.groups import Groups, convolution_of
from stages.build.cpu.tile import zeros
from stages.build.cpu.window import tiles_of
from stages.build.kernel.builder import Kernel, Module
from stages.build.kernel.nodes import Buffer, Load, Local, Pick, Repeated
from stages.build.kernel.strips import Strips, even_sizes
from stages.build.template import Template
from stages.ir.operators.convolution import Convolution
from stages.ir.scalar.expr import FALSE, TRUE, Expr, fma, inside
from stages.ir.scalar.index import Index, Position, ceil_div, clamped, lanes, least, unflatten, variable
from stages.ir.sizes import is_open
from stages.ir.target import Target
from stages.ir.task import Task

_MOST_VECTORS = 4  # in a group. With more, the contraction's tiles are as good
_LEAST_HALF = 8  # outputs. Fewer have too few products for what it costs to add the pairs
_MOST_TAPS = 7  # along a row, whose weights each take a register
_MOST_COLUMNS = 14
_TOTAL = 5.0  # to start and finish one accumulator
_L1_WAY = 4096  # bytes
_L1_WAYS = 8


@dataclass(frozen=True)
class WideGroupedKnobs:
    columns: int
    block: int  # vectors of channels that are swept through the image together


class _Problem(Groups):
    def __init__(self, task: Task, conv: Convolution, target: Target) -> None:
        super().__init__(task, conv)
        self.target = target
        self.outputs = Strips.of(conv.outputs, target.lanes(self.dtype), 1)  # of one group
        self.terms = 2 if conv.outputs < target.lanes(self.dtype) else 1
        self.width = self.outputs.lanes * self.terms
        self.vectors = conv.groups * self.outputs.count
        self.weights = (self.vectors, math.prod(self.kernel[:-1]), conv.inputs // self.terms, self.kernel[-1])

    @staticmethod
    def of(task: Task, target: Target) -> _Problem | None:
        anchor, types = task.anchor, task.graph.types
        if not (anchor and (conv := convolution_of(task))):
            return None
        x, w = (types[name].shape for name in anchor.inputs)
        width = target.lanes(types[anchor.output].dtype.compute)
        if is_open(w) or conv.groups == 1 or conv.is_depthwise:
            return None
        is_half = width // 2 == conv.outputs >= _LEAST_HALF and conv.inputs % 2 == 0
        fills = is_half or width <= conv.outputs <= _MOST_VECTORS * width
        if not (fills and 1 < conv.sliding.slides[-1].kernel <= _MOST_TAPS):
            return None
        problem = _Problem(task, conv, target)
        # A prologue would be computed for one element at a time, and again for each row of the window.
        position = tuple(map(variable, x))
        if not affine_load(problem.fused.value(anchor.inputs[0], position)):
            return None
        return problem if not is_half or problem.seen((*position[:-1], lanes(2))).index.lane_stride == 1 else None

    def first_channel(self, vector: Index) -> Index:
        group, strip = divmod(vector, self.outputs.count)
        return group * self.conv.outputs + self.outputs.start(strip)

    def seen(self, position: Position) -> Load:
        """Of an input that is cut out of a concatenation, a place in the padding could lie in another piece."""
        name = self.anchor.inputs[0]
        if not isinstance(load := self.fused.value(name, position), Load):
            load = self.fused.value(name, tuple(map(clamped, position, self.fused.graph.types[name].shape)))
        assert isinstance(load, Load)
        return load

    def place(self, vector: Index, outer_tap: Index, channel: Index, tap: Index | int) -> Index:
        """In the packed weights."""
        _, outer_taps, channels, taps = self.weights
        return (((vector * outer_taps + outer_tap) * channels + channel) * taps + tap) * self.width + lanes(self.width)


def _space(task: Task, target: Target) -> Iterator[tuple[WideGroupedKnobs, float]]:
    if not (problem := _Problem.of(task, target) and _Problem.of(task.typical, target)):
        return
    conv, slide, rows = problem.conv, problem.conv.sliding.slides[-1], math.prod(problem.rows)
    _, outer_taps, channels, taps = problem.weights
    length, itemsize, core = conv.sliding.outputs[-1], problem.dtype.itemsize, costs.core_of(target)
    vector_bytes = outer_taps * channels * taps * problem.width * itemsize
    # Pixels that lie a large power of two apart share a few sets of L1.
    held = _L1_WAYS * _L1_WAY // max(math.gcd(conv.sliding.channels * itemsize, _L1_WAY), costs.CACHE_LINE)
    edges = (task.nbytes - vector_bytes * problem.vectors) / core.l3_rate
    # The narrowest block is a cache line of each pixel. It suits a small image, whose weights are much of the traffic.
    narrow = [] if task.is_open else [costs.CACHE_LINE // itemsize // problem.outputs.lanes]
    foreign = edges * (1 - 1 / target.threads) / target.threads  # the tasks round it have most likely divided the rows
    for columns in even_sizes(length, range(1, min(target.instructions.registers - taps - 1, _MOST_COLUMNS) + 1)):
        pixels = min(columns * taps, (columns - 1) * slide.stride + slide.span)
        step = taps * max(columns / costs.VECTOR_PORTS, costs.FMA_LATENCY) + core.read * (pixels + taps)
        step += pixels * costs.CACHE_LINE / core.l2_rate * (pixels >= held)
        tile = outer_taps * channels * step + columns * _TOTAL
        for block in even_sizes(problem.vectors, (problem.vectors, target.l2_bytes // 8 // vector_bytes, *narrow)):
            blocks = ceil_div(problem.vectors, block)
            units = ceil_div(rows * blocks, target.threads)
            rate = core.l2_rate if block * vector_bytes < target.l2_bytes / 2 else core.l3_rate
            tiles, share = units * ceil_div(length, columns) * block, units / (rows * blocks)
            cold = (1 if block in narrow else ceil_div(units, rows)) * block * vector_bytes / core.memory_rate
            moving = UNHIDDEN_NEAR * (tiles * vector_bytes / rate + share * edges) + UNHIDDEN_COLD * cold / 2
            moving += foreign * (blocks > 1)
            yield WideGroupedKnobs(columns, block), tiles * tile + moving + costs.BARRIER


def _pack(module: Module, problem: _Problem) -> Buffer:
    name, width, count = problem.anchor.inputs[1], problem.width, math.prod(problem.weights)
    kernel, packed = module.rearrangement(name, problem.dtype, count * width)
    with kernel.loop(*kernel.share(count)) as unit:
        vector, outer_tap, channel, tap = unflatten(unit, problem.weights)
        taps = (*unflatten(outer_tap, problem.kernel[:-1]), tap)
        outputs = lanes(problem.outputs.lanes)
        for term in range(problem.terms):
            weight = problem.conv.weight(problem.first_channel(vector) + outputs, channel * problem.terms + term, taps)
            kernel.store(packed, unit * width + outputs * problem.terms + term, problem.fused.value(name, weight))
    return packed


def _lower(task: Task, target: Target, knobs: WideGroupedKnobs) -> Module:
    module, problem = Module(task), _Problem.of(task, target)
    assert problem
    packed, sliding = _pack(module, problem), problem.conv.sliding
    kernel, grid = module.kernel(), (ceil_div(problem.vectors, knobs.block), *problem.rows)
    with kernel.loop(*kernel.share(math.prod(grid))) as unit:
        block, *row = map(kernel.bind, unflatten(unit, grid))
        if grid[0] > 1:
            _fetch_next_block(kernel, problem, packed, knobs.block, unit)
        for columns, is_inside in tiles_of(kernel, sliding.outputs[-1], knobs.columns, sliding.slides[-1]):
            with kernel.loop(block * knobs.block, least((block + 1) * knobs.block, problem.vectors)) as vector:
                _tile(kernel, problem, packed, tuple(row), columns, vector, is_inside)
    return module


def _fetch_next_block(kernel: Kernel, problem: _Problem, packed: Buffer, block: int, unit: Index) -> None:
    """Each row of a block fetches a part of the next block's weights."""
    size, rows = block * math.prod(problem.weights[1:]) * problem.width, math.prod(problem.rows)
    if not is_open(rows):
        (number, row), lines = divmod(unit, rows), ceil_div(size, rows * line_of(packed))
        with kernel.loop(row * lines, (row + 1) * lines) as line:
            kernel.prefetch(packed, (number + 1) * size + line * line_of(packed), level=2)


def _tile(
    kernel: Kernel,
    problem: _Problem,
    packed: Buffer,
    row: Position,
    columns: list[Index],
    vector: Index,
    is_inside: bool,
) -> None:
    (*outer, slide), width = problem.conv.sliding.slides, problem.outputs.lanes
    first_input = kernel.bind(vector // problem.outputs.count * problem.conv.inputs)
    first_output = kernel.bind(problem.first_channel(vector))
    epilogue = Epilogue(problem.fused, problem.anchor.output, problem.target)
    fetches = problem.terms == 1  # pairs are so few steps that fetching would take the turns of their loads
    for column in columns if fetches else ():
        epilogue.fetch(kernel, (*row, column, first_output + lanes(width)))
    totals = [total for (total,) in zeros(kernel, len(columns), 1, problem.dtype, problem.width)]
    readers: defaultdict[Index, list[tuple[Local, int]]] = defaultdict(list)  # of each pixel
    for column, total in zip(columns, totals, strict=True):
        for tap in range(slide.kernel):
            readers[slide.source(column, tap)].append((total, tap))
    with kernel.loop(0, problem.weights[1]) as outer_tap:
        line, within = problem.line(row, outer_tap)
        if outer and fetches:
            _fetch_next_row(kernel, problem, line, outer_tap, list(readers), first_input)
        with kernel.when(within), kernel.loop(0, problem.weights[2]) as channel:
            place = functools.partial(problem.place, vector, outer_tap, channel)
            weights = [kernel.local(Load(packed, place(tap)).in_order()) for tap in range(slide.kernel)]
            # Neighbouring pixels add to the same totals, so they are taken far apart.
            pixels = list(readers)
            for pixel in (each for start in range(slide.kernel) for each in pixels[start :: slide.kernel]):
                if (counts := TRUE if is_inside else inside(pixel, slide.extent)) is FALSE:
                    continue
                with kernel.when(counts):
                    inputs = first_input + channel * problem.terms + lanes(problem.terms)
                    load = problem.seen((*line, pixel, inputs)).in_order()
                    seen = kernel.local(Repeated(load, width) if problem.terms > 1 else load)
                    for total, tap in readers[pixel]:
                        kernel.assign(total, fma(seen, weights[tap], total))
                kernel.settle([total for total, _ in readers[pixel]])
    channels, name = first_output + lanes(width), problem.anchor.output
    sums = totals if problem.terms == 1 else _pairs_added(kernel, totals)
    cells = [((*row, at, channels), {name: total}) for at, total in zip(columns, sums, strict=True)]
    problem.fused.store_together(kernel, cells)


def _pairs_added(kernel: Kernel, totals: Sequence[Local]) -> Sequence[Expr]:
    """Each total's even lanes and its odd ones. Two totals at a time fill a vector."""
    width, sums = totals[0].lanes, list[Expr]()
    for a, b in zip(totals[::2], (*totals[1::2], totals[-1]), strict=False):
        both = kernel.local(Pick(a, range(0, 2 * width, 2), b) + Pick(a, range(1, 2 * width, 2), b))
        kernel.settle([both])  # or LLVM would add each half apart
        sums += Pick(both, range(width // 2)), Pick(both, range(width // 2, width))
    return sums[: len(totals)]


def _fetch_next_row(
    kernel: Kernel, problem: _Problem, line: Position, outer_tap: Index, pixels: list[Index], channel: Index
) -> None:
    """The pixels that this tap will see for the next row of outputs, if no tap sees them for this one."""
    slide, tap = problem.conv.sliding.slides[-2], unflatten(outer_tap, problem.kernel[:-1])[-1]
    ahead = [problem.seen((*line[:-1], line[-1] + slide.stride, pixel, channel)) for pixel in pixels]
    if is_far(ahead[0].buffer, problem.target):
        with kernel.when(inside(slide.kernel - 1 - tap, slide.stride)):
            for load in ahead:
                kernel.prefetch(load.buffer, load.index, level=2)


TEMPLATE = Template("wide_grouped", WideGroupedKnobs, _space, _lower, for_open_sizes=True)
