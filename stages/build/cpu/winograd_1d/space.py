"""The one-dimensional Winograd template's space. Its estimates are in the contraction's terms."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator

from stages.build.cpu import contraction, costs
from stages.build.cpu.contraction.problem import Problem
from stages.build.cpu.contraction.space import UNHIDDEN_COLD, UNHIDDEN_NEAR, register_tiles, step_cycles
from stages.build.cpu.winograd.transforms import POINTS
from stages.build.cpu.winograd_1d.tiling import Tiling, Winograd1dKnobs, convolution_of
from stages.build.kernel.strips import even_sizes
from stages.ir.operators.convolution import Convolution
from stages.ir.scalar.index import ceil_div
from stages.ir.sizes import is_open, substituted
from stages.ir.target import Target
from stages.ir.task import Task

_MOST_TAPS = 5
_LARGEST = 6  # outputs of a tile. More would round more than the algorithm for two axes does
_TILES_KEPT = 3
_SMALL_SIZE = 32  # that any open size may well have
_FEW_PIXELS = 64  # which fill no register tile, and wait for the larger weights
_RUNNER_UP = 1.01
INPUT_POINT = 5.0  # cycles to transform one vector for one point
PRODUCT_POINT = 6.0  # to put one aside and transform it


def space(task: Task, target: Target) -> Iterator[tuple[Winograd1dKnobs, float]]:
    if not ((general := convolution_of(task, target)) and (served := convolution_of(task.typical, target))):
        return
    points, factor = list(_settings(*served)), 1.0
    pixels = math.prod(general[1].sliding.outputs)
    if is_open(pixels) and substituted(pixels, lambda _: _SMALL_SIZE) < _FEW_PIXELS:
        # A stream's few frames would take twice as long. Only trials on a user's sizes may choose it for those.
        rival = min(cycles for _, cycles in contraction.TEMPLATE.space(task, target))
        factor = max(factor, _RUNNER_UP * rival / min(cycles for _, cycles in points))
    yield from ((knobs, factor * cycles) for knobs, cycles in points)


def algorithms(conv: Convolution) -> Iterator[tuple[int, int]]:
    """The outputs of a tile, and the taps of a filter."""
    longest = ceil_div(conv.sliding.slides[-1].kernel, conv.sliding.slides[-1].stride)
    for taps, points in itertools.product(even_sizes(longest, range(3, _MOST_TAPS + 1)), POINTS):
        if 2 <= (size := points + 1 - taps) <= _LARGEST:
            yield size, taps


def _settings(problem: Problem, conv: Convolution) -> Iterator[tuple[Winograd1dKnobs, float]]:
    threads = problem.target.threads
    for size, taps in algorithms(conv):
        plain = Tiling(problem, conv, Winograd1dKnobs(size, taps, 1, 1, 1, 1, 1))
        tiles, overlap = plain.tiles, plain.overlap(0)
        for rows, vectors in register_tiles(problem, max(tiles, 1))[:_TILES_KEPT]:
            strips, panels = max(ceil_div(tiles, rows), 1), ceil_div(conv.outputs, problem.lanes * vectors)
            for groups in sorted({1, ceil_div(panels, ceil_div(panels, threads))}):
                share = min(ceil_div(strips * groups * max(conv.sliding.batch, 1), threads), strips)
                for block in even_sizes(share, (4, 8, 16, 32)):
                    wanted = (ceil_div(overlap * times, block * rows) for times in (2, 6))
                    for band in even_sizes(ceil_div(share, block), wanted):
                        knobs = Winograd1dKnobs(size, taps, rows, vectors, block, band, groups)
                        yield knobs, _cycles(problem, conv, knobs)


def strip_cycles(problem: Problem, tiling: Tiling) -> tuple[float, float]:
    """To multiply a strip by a panel, and to finish its products."""
    knobs, steps = tiling.knobs, tiling.down.kernel * ((tiling.points - 1) * tiling.steps + tiling.last_steps)
    step = step_cycles(knobs.rows, knobs.vectors, costs.core_of(problem.target)) + 0.3
    outputs = tiling.points * PRODUCT_POINT + knobs.size * problem.epilogue_size / 6
    return steps * step, knobs.rows * knobs.vectors * outputs


def _cycles(problem: Problem, conv: Convolution, knobs: Winograd1dKnobs) -> float:
    """Of the busiest thread."""
    target, tiling, itemsize = problem.target, Tiling(problem, conv, knobs), problem.dtype.itemsize
    strips = ceil_div(knobs.groups * conv.sliding.batch * tiling.strips, target.threads)
    blocks, core = strips / knobs.block, costs.core_of(target)
    multiplying, finishing = (strips * tiling.group * each for each in strip_cycles(problem, tiling))

    bands = ceil_div(strips, min(tiling.band_strips, max(tiling.strips, 1)))
    patches = strips * knobs.rows * tiling.phases + bands * sum(map(tiling.overlap, range(tiling.phases)))
    vectors = patches * tiling.points * tiling.filters * ceil_div(conv.inputs, problem.lanes)
    staged = patches * tiling.points * tiling.tile_pitch * itemsize
    image = problem.task.graph.types[problem.lhs].nbytes * knobs.groups / target.threads
    transforming = (
        vectors * INPUT_POINT + image / core.l3_rate + costs.streaming(staged / max(bands, 1), target) * bands
    )

    weights = tiling.group * tiling.points * tiling.piece * itemsize
    tile_bytes = tiling.points * tiling.tile_pitch * tiling.phases * itemsize
    inputs, products = knobs.block * knobs.rows * tile_bytes, tiling.points * tiling.product_pitch * itemsize
    room = target.l2_bytes * core.l2_room
    cold = weights / core.memory_rate
    again = weights * max(blocks - 1, 0) / core.l3_rate if weights + inputs + products > room else 0
    crowded = blocks * tiling.group * max(0, inputs + products - room * 0.85) / core.l3_rate
    is_in_l1 = tiling.piece * itemsize < target.l1_bytes / 2
    near = weights * (blocks if is_in_l1 else strips) + blocks * tiling.group * inputs
    near += 2 * blocks * tiling.group * products * (products > target.l1_bytes * 0.75) * (1 + 2 * products / room)
    far = strips * knobs.rows * tiling.group * tiling.line * knobs.size * itemsize
    total = max(multiplying, cold + again) + UNHIDDEN_COLD * (cold + again) / max(knobs.block, 4) + crowded
    total += UNHIDDEN_NEAR * (near / core.l2_rate + far / core.l3_rate)
    return total + transforming + finishing + costs.BARRIER
