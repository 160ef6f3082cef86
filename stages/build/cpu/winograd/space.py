"""The Winograd template's space. It competes with the contractions, so its estimates are in the same terms."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator

from stages.build.cpu import costs
from stages.build.cpu.contraction.problem import Problem
from stages.build.cpu.contraction.space import UNHIDDEN_COLD, UNHIDDEN_NEAR, register_tiles, step_cycles
from stages.build.cpu.winograd.tiling import Tiling, WinogradKnobs, convolution_of
from stages.build.cpu.winograd.transforms import SIZES
from stages.build.kernel.strips import even_sizes
from stages.ir.operators.convolution import Convolution
from stages.ir.scalar.index import ceil_div
from stages.ir.target import Target
from stages.ir.task import Task

_TILES_KEPT = 3
INPUT_POINT = 9.0  # cycles to transform one vector for one point, with its trips to L2
_PRODUCT_POINT = 10.0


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
    target, tiling = problem.target, Tiling(problem, conv, knobs)
    itemsize, core = tiling.dtype.itemsize, costs.core_of(target)
    step = step_cycles(knobs.rows, knobs.vectors, core, problem.dot)
    units = ceil_div(knobs.groups * tiling.blocks.count, target.threads)
    pieces = units * tiling.group * tiling.points
    multiplying = pieces * tiling.rows.count * tiling.steps * (step + 0.3)
    transforming = units * tiling.points * knobs.block * ceil_div(conv.inputs, tiling.chunks.lanes) * INPUT_POINT
    transforming += pieces * knobs.block * knobs.vectors * (_PRODUCT_POINT + problem.epilogue_size / 6)

    weights = tiling.group * tiling.points * tiling.piece * itemsize
    inputs = tiling.points * tiling.input_pitch * itemsize
    products = tiling.points * tiling.product_pitch * problem.dtype.itemsize
    room = target.l2_bytes * core.l2_room
    cold = weights * ceil_div(units, tiling.blocks.count) / core.memory_rate
    again = weights * (units - 1) / core.l3_rate if weights + inputs + products > room else 0
    crowded = units * tiling.group * max(0, inputs + products - room * 0.85) / core.l3_rate
    near = pieces * tiling.piece * itemsize * tiling.rows.count / core.l2_rate
    edges = problem.task.nbytes - problem.task.graph.types[problem.rhs].nbytes
    total = max(multiplying, cold + again) + UNHIDDEN_COLD * (cold + again) / max(tiling.rows.count, 4)
    total += transforming + UNHIDDEN_NEAR * near + crowded + 0.5 * edges / target.threads / core.l3_rate
    if problem.rhs not in problem.task.parameters:
        total += 2 * weights * knobs.groups / target.threads / core.l3_rate + costs.BARRIER
    return total + costs.BARRIER
