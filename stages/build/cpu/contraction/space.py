"""The contraction template's space, and the analytical model that ranks it."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from stages.build.cpu import costs
from stages.build.cpu.contraction.operands import ALIASING_BYTES
from stages.build.cpu.contraction.problem import ContractionKnobs, Problem, Tiling
from stages.build.cpu.strips import even_sizes
from stages.ir.index import ceil_div, round_up
from stages.ir.target import Target
from stages.ir.task import Task

_TILES_KEPT = 10
_MOST_ROWS = 16
_MOST_VECTORS = 8


def space(task: Task, target: Target) -> Iterator[tuple[ContractionKnobs, float]]:
    if not (problem := Problem.of(task, target)):
        return
    for rows, vectors in _register_tiles(problem):
        for depth in _depths(problem, vectors):
            tiling = Tiling.of(problem, rows, vectors, depth)
            for panels, stage in itertools.product(_group_sizes(problem, tiling), _stagings(problem)):
                for block in _blocks(problem, tiling, panels):
                    traffic = _traffic(problem, tiling, panels, block, stage)
                    for unroll, prefetch in itertools.product(_unrolls(depth), (True, False)):
                        knobs = ContractionKnobs(rows, vectors, depth, block, panels, unroll, prefetch, stage)
                        yield knobs, _cycles(problem, tiling, knobs, traffic)


def _register_tiles(problem: Problem) -> list[tuple[int, int]]:
    """The tiles that fit the registers and waste least, beside one broadcast value and a line of the panel."""
    registers, needed = problem.target.instructions.registers, ceil_div(problem.form.n, problem.lanes)
    tiles = [
        (rows, vectors)
        for vectors in even_sizes(needed, range(1, _MOST_VECTORS + 1))
        for rows in even_sizes(problem.m, range(1, min(_MOST_ROWS, (registers - 1) // vectors - 1) + 1))
    ]

    def cycles(tile: tuple[int, int]) -> float:
        rows, vectors = tile
        return ceil_div(problem.m, rows) * ceil_div(needed, vectors) * (_step(problem, rows, vectors) + 0.5)

    return sorted(tiles, key=cycles)[:_TILES_KEPT]


def _depths(problem: Problem, vectors: int) -> list[int]:
    """Pieces of a panel sized for L1 and for L2, in whole cache lines of the left operand."""
    target, itemsize = problem.target, problem.dtype.itemsize
    step_bytes = Tiling.of(problem, 1, vectors, 1).piece * itemsize
    budgets = (target.l1_bytes * 5 // 8, target.l1_bytes * 2, target.l2_bytes * 5 // 16)
    sizes = even_sizes(problem.inner, (budget // step_bytes for budget in budgets))
    return sorted({min(round_up(size, costs.CACHE_LINE // itemsize), problem.inner) for size in sizes})


def _group_sizes(problem: Problem, tiling: Tiling) -> list[int]:
    count, threads = tiling.panels.count, problem.target.threads
    return even_sizes(count, (1, ceil_div(count, threads), ceil_div(count, round(threads**0.5)), count))


def _stagings(problem: Problem) -> tuple[bool, ...]:
    if problem.must_stage:
        return (True,)
    return (
        (False, True)
        if problem.m > 1 and problem.inner * problem.dtype.itemsize % (4 * ALIASING_BYTES) == 0
        else (False,)
    )


def _blocks(problem: Problem, tiling: Tiling, panels: int) -> list[int]:
    count = tiling.tiles.count
    if panels == 1 and tiling.passes == 1:
        return [count]
    # Totals that wait between passes must not crowd L2.
    most = problem.target.l2_bytes // 4 // (tiling.tiles.width * tiling.line * problem.dtype.itemsize)
    share = ceil_div(count, problem.target.threads)
    sizes = {*even_sizes(share, (1, 4, 16, 64)), count}
    return sorted(size for size in sizes if tiling.passes == 1 or size <= max(most, 1))


def _unrolls(depth: int) -> tuple[int, ...]:
    return (depth,) if depth <= 4 else (2, 4)


def _step(problem: Problem, rows: int, vectors: int) -> float:
    """Cycles of one reduction step with everything in L1."""
    reads = rows + vectors
    if rows > problem.target.instructions.pointers and problem.must_stage and problem.form.m[-1] % rows:
        reads += rows - problem.target.instructions.pointers
    busiest = max(rows * vectors / costs.VECTOR_PORTS, (rows * vectors + reads) / costs.ISSUE_WIDTH, costs.FMA_LATENCY)
    return max(busiest, reads / costs.LOAD_PORTS) + 0.1 * reads


@dataclass(frozen=True)
class _Traffic:
    """Of the busiest thread."""

    calls: float  # of the innermost tile
    cold: float  # bytes of the right operand, which come from memory
    far: float  # other bytes from beyond L2
    near: float  # bytes from L2


def _traffic(problem: Problem, tiling: Tiling, panels: int, block: int, stage: bool) -> _Traffic:
    target, itemsize, types = problem.target, problem.dtype.itemsize, problem.task.graph.types
    tiles, groups = tiling.tiles.count, problem.batch * ceil_div(tiling.panels.count, panels)
    units = ceil_div(groups * tiles, target.threads)
    my_tiles, my_groups = min(units, tiles), max(units / tiles, 1)
    block = min(block, my_tiles)
    blocks = ceil_div(my_tiles, block)
    calls = units * panels * tiling.passes

    piece = tiling.piece * itemsize
    group_bytes = panels * tiling.passes * piece
    tile_bytes = types[problem.lhs].nbytes / problem.batch / tiles
    if not stage:
        tile_bytes = min(tile_bytes, tiling.tiles.width * problem.k * itemsize)
    totals = tiling.tiles.width * tiling.line * itemsize
    room = target.l2_bytes * 0.6

    # Whatever is used again stays in L2 if all that is touched in between fits there.
    far = my_tiles * tile_bytes * (1 if my_tiles * (tile_bytes + panels * totals) + group_bytes < room else my_groups)
    if block * (tile_bytes + totals) + tiling.passes * piece > room:
        far += units * tile_bytes * (panels - 1)
    if group_bytes + block * (tile_bytes + panels * totals) > room:
        far += my_groups * group_bytes * (blocks - 1)
    # The output goes out in runs of one panel's width unless a block finishes whole rows while they are near.
    scattered = tiling.panels.count > 1 and (panels == 1 or block > 4)
    far += units * panels * totals * (1.3 if scattered else 1)

    in_l1 = piece + tile_bytes / tiling.passes < target.l1_bytes * 0.8
    near = calls * piece / (block if in_l1 else 1) + units * panels * tile_bytes + 2 * (calls - units * panels) * totals
    return _Traffic(calls, my_groups * group_bytes, far, near)


def _cycles(problem: Problem, tiling: Tiling, knobs: ContractionKnobs, traffic: _Traffic) -> float:
    target, registers = problem.target, knobs.rows * knobs.vectors
    steps = tiling.taps * problem.inner / tiling.chunks
    step = _step(problem, knobs.rows, knobs.vectors) + (0.4 + 0.2 * knobs.prefetch) / knobs.unroll
    call = steps * step + 4 * tiling.taps + 20 + registers * (1 + problem.epilogue_size / 4 / tiling.passes)
    compute = traffic.calls * call + 0.3 * traffic.near / costs.L2_RATE
    cold = traffic.cold / costs.MEMORY_RATE
    total = max(compute, cold) + min(compute, cold) * (0.2 if knobs.prefetch else 0.7)
    total += 0.5 * traffic.far / costs.L3_RATE + costs.BARRIER
    if knobs.stage:
        total += costs.simple_kernel(0, 2 * problem.task.graph.types[problem.lhs].nbytes, target.threads, target)
    return total
