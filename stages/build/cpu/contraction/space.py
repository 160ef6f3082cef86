"""The contraction template's space, and the analytical model that ranks it."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

from stages.build.cpu import costs
from stages.build.cpu.contraction.operands import ALIASING_BYTES
from stages.build.cpu.contraction.problem import MANY_ROWS, ContractionKnobs, Problem, Tiling
from stages.build.cpu.contraction.words import integer_dots
from stages.build.kernel.strips import even_sizes
from stages.ir.dots import DotInstruction
from stages.ir.scalar.index import ceil_div, round_up
from stages.ir.sizes import is_open
from stages.ir.target import Target
from stages.ir.task import Task

_TILES_KEPT = 10
_MOST_ROWS = 16
_FEWEST_OPEN_ROWS = 48  # for which a tile is chosen. Fewer rows than it has are served by a smaller one anyway
_MOST_VECTORS = 8
_L1_WAYS_FREE = 6  # of 8, beside the panel and the output

# What each thing adds to the time of the multiplications, in cycles, and the part of each transfer's time that they
# do not hide. A least-squares fit to 1,200 paired timings of 34 convolutions and matmuls, on a Skylake Xeon.
# Those that were found to differ on other cores are in `costs.Core`.
_TOTAL = 5.0  # to start and finish one accumulator
_ROW_RESTART = 2.0  # when a pass jumps to the next tap
_STAGED = 2.0  # a vector that a tile stages for itself, beside its prologue
UNHIDDEN_NEAR = 0.28
_UNHIDDEN_FAR = 0.2
UNHIDDEN_COLD = 0.8
_UNHIDDEN_CROSSING = 0.85  # this, _REFETCHED and _STAGED are of timings inside models, on an Ice Lake
_REFETCHED = 3.0  # times the output, at most
_JOINED = 0.92  # of the time, if about half of the steps can be joined
_MIRRORING = 0.7  # three instructions, in about half of the steps


def space(task: Task, target: Target) -> Iterator[tuple[ContractionKnobs, float]]:
    if (problem := Problem.of(task.typical, target)) and not integer_dots(task, target):
        yield from settings(problem, task)


def settings(problem: Problem, task: Task) -> Iterator[tuple[ContractionKnobs, float]]:
    """`problem` is the task at its typical sizes."""
    in_tiles, may_be_few = problem.stages_in_tiles, False
    if task.is_open and (general := Problem.of(task, problem.target)):
        problem.m = max(problem.m, _FEWEST_OPEN_ROWS) if is_open(general.m) else problem.m
        problem.may_narrow = False
        in_tiles, may_be_few = in_tiles and general.stages_in_tiles, is_open(general.m) and problem.m < MANY_ROWS
    for rows, vectors in register_tiles(problem, problem.m)[:_TILES_KEPT]:
        for depth in depths(problem, vectors):
            tiling = Tiling.of(problem, rows, vectors, depth)
            turns = (1,) if problem.dot and problem.dot.saturates else unrolls(depth, rows * vectors)
            for panels, stage in itertools.product(_group_sizes(problem, tiling), _stagings(problem, in_tiles)):
                for block in _blocks(problem, tiling, panels):
                    traffic = _traffic(problem, tiling, panels, block, stage)
                    # A short call loses far more if threads divide its rows than a typical one gains.
                    traffic = replace(traffic, crossing=0) if may_be_few else traffic
                    for unroll, prefetch in itertools.product(turns, (True, False)):
                        knobs = ContractionKnobs(rows, vectors, depth, block, panels, unroll, prefetch, stage)
                        yield knobs, _cycles(problem, tiling, knobs, traffic)


def register_tiles(problem: Problem, m: int) -> list[tuple[int, int]]:
    """The tiles that fit the registers beside one broadcast value and a line of the panel, best for m rows first."""
    registers, needed = problem.target.instructions.registers, ceil_div(problem.form.n, problem.lanes)

    def most_rows(vectors: int) -> int:
        if problem.dot and problem.dot.saturates:  # its mirrored form holds each vector of the line twice
            return min((registers - 1 - problem.dot.spare) // vectors - 1, (registers - 2) // vectors - 2)
        return (registers - 1 - (problem.dot.spare if problem.dot else 0)) // vectors - 1

    tiles = [
        (rows, vectors)
        for vectors in even_sizes(needed, range(1, _MOST_VECTORS + 1))
        for rows in even_sizes(m, range(1, min(_MOST_ROWS, most_rows(vectors)) + 1))
    ]

    def cycles(tile: tuple[int, int]) -> float:
        rows, vectors = tile
        return ceil_div(m, rows) * ceil_div(needed, vectors) * _step(problem, rows, vectors, costs.USUAL)

    return sorted(tiles, key=cycles)


def depths(problem: Problem, vectors: int) -> list[int]:
    """Pieces of a panel sized for L1 and for L2, in whole cache lines of the left operand."""
    target, itemsize = problem.target, problem.dtype.itemsize
    step_bytes = Tiling.of(problem, 1, vectors, 1).piece * itemsize
    budgets = (target.l1_bytes * 5 // 8, target.l1_bytes * 2, target.l2_bytes * 5 // 16)
    sizes = even_sizes(problem.inner, (budget // step_bytes for budget in budgets))
    return sorted({min(round_up(size, costs.CACHE_LINE // itemsize), problem.inner) for size in sizes})


def _group_sizes(problem: Problem, tiling: Tiling) -> list[int]:
    count, threads = tiling.panels.count, problem.target.threads
    return even_sizes(count, (1, ceil_div(count, threads), ceil_div(count, round(threads**0.5)), count))


def _aliases(problem: Problem) -> bool:
    """Whether the rows of the left operand, read where they are, fall into one or two sets of L1."""
    step_bytes = problem.dot.terms * problem.dot.left.itemsize if problem.dot else problem.dtype.itemsize
    return problem.m > 1 and problem.inner * step_bytes % (4 * ALIASING_BYTES) == 0


def _stagings(problem: Problem, in_tiles: bool) -> tuple[bool, ...]:
    if problem.must_stage:
        return (False, True) if in_tiles else (True,)
    return (False, True) if _aliases(problem) else (False,)


def _blocks(problem: Problem, tiling: Tiling, panels: int) -> list[int]:
    count = tiling.tiles.count
    if panels == 1 and tiling.passes == 1:
        return [count]
    # Totals that wait between passes must not crowd L2.
    most = problem.target.l2_bytes // 4 // (tiling.tiles.width * tiling.line * problem.dtype.itemsize)
    share = ceil_div(count, problem.target.threads)
    sizes = {*even_sizes(share, (1, 4, 16, 64)), count}
    return sorted(size for size in sizes if tiling.passes == 1 or size <= max(most, 1))


def unrolls(depth: int, registers: int) -> tuple[int, ...]:
    return (depth,) if depth <= 4 else (2, 4) if registers <= 16 else (2,)


def step_cycles(rows: int, vectors: int, core: costs.Core, dot: DotInstruction | None = None) -> float:
    """Of one reduction step with everything in L1."""
    cost, latency = (core.dots.get(dot.name, dot.cost), dot.latency) if dot else (1, costs.FMA_LATENCY)
    return max(rows * vectors * cost / costs.VECTOR_PORTS, latency) + core.read * (rows + vectors)


def tile_cycles(problem: Problem, tiling: Tiling) -> float:
    """Of one tile's rows through all panels and passes, with everything in L1."""
    rows, vectors = tiling.tiles.width, tiling.panels.vectors
    step = step_cycles(rows, vectors, costs.core_of(problem.target))
    return tiling.panels.count * (problem.k * step + tiling.passes * rows * vectors * _TOTAL)


def _step(problem: Problem, rows: int, vectors: int, core: costs.Core) -> float:
    spilled = max(0, rows - problem.target.instructions.pointers) if problem.has_ragged(rows) else 0
    return step_cycles(rows, vectors, core, problem.dot) + core.read * spilled + vectors * _preparing(problem)


def _preparing(problem: Problem) -> float:
    """Cycles for each vector of a panel, between loading it and multiplying by it."""
    if not (dot := problem.dot):
        return 0.0
    is_widened = problem.word.itemsize < dot.terms * dot.right.itemsize
    return _MIRRORING * dot.saturates + is_widened / costs.VECTOR_PORTS


@dataclass(frozen=True)
class _Traffic:
    """Of the busiest thread."""

    calls: float  # of the innermost tile
    sharers: int  # tiles that use a piece of a panel in a row
    cold: float  # bytes of the right operand, which come from memory
    far: float  # other bytes from beyond L2
    near: float  # bytes from L2
    crossing: float  # bytes that pass between cores, beyond those of threads that divide only the rows


def _traffic(problem: Problem, tiling: Tiling, panels: int, block: int, stage: bool) -> _Traffic:
    target, itemsize, types = problem.target, problem.dtype.itemsize, problem.task.graph.types
    tiles, groups = tiling.tiles.count, problem.batch * ceil_div(tiling.panels.count, panels)
    units = ceil_div(groups * tiles, target.threads)
    my_tiles, my_groups = min(units, tiles), max(units / tiles, 1)
    block = min(block, my_tiles)
    blocks = ceil_div(my_tiles, block)
    calls = units * panels * tiling.passes

    piece = tiling.piece * problem.word.itemsize
    group_bytes = panels * tiling.passes * piece
    tile_bytes = types[problem.lhs].nbytes / problem.batch / tiles
    if not stage:
        tile_bytes = min(tile_bytes, tiling.tiles.width * problem.k * itemsize)
    totals = tiling.tiles.width * tiling.line * itemsize
    room = target.l2_bytes * costs.core_of(target).l2_room

    # Whatever is used again stays in L2 if all that is touched in between fits there.
    far = my_tiles * tile_bytes * (1 if my_tiles * (tile_bytes + panels * totals) + group_bytes < room else my_groups)
    if block * (tile_bytes + totals) + tiling.passes * piece > room:
        far += units * tile_bytes * (panels - 1)
    if group_bytes + block * (tile_bytes + panels * totals) > room:
        far += my_groups * group_bytes * (blocks - 1)
    # The output goes out in runs of one panel's width unless a block finishes whole rows while they are near.
    scattered = tiling.panels.count > 1 and (panels == 1 or block > 4)
    far += units * panels * totals * (1.3 if scattered else 1)
    # A residual is read in such runs too. What the processor fetches beyond one must last until the next panel.
    if problem.has_residual and tiling.panels.count > 1:
        lost = min(2 * totals * (block * panels if panels > 1 else units) / room, 1)
        far += units * panels * totals * lost * _REFETCHED

    in_l1 = piece + tile_bytes / tiling.passes < target.l1_bytes * 0.8
    near = calls * piece / (block if in_l1 else 1) + units * panels * tile_bytes + 2 * (calls - units * panels) * totals

    # In a model, the tasks before and after divide the rows. Threads that share some must exchange their parts.
    together = max(min(groups, target.threads) / problem.batch, 1)
    crossing = (1 - 1 / together) * (my_tiles * tile_bytes + 2 * units * panels * totals)
    return _Traffic(calls, block, my_groups * group_bytes, far, near, crossing)


def _cycles(problem: Problem, tiling: Tiling, knobs: ContractionKnobs, traffic: _Traffic) -> float:
    core, rows = costs.core_of(problem.target), knobs.rows
    step = _step(problem, rows, knobs.vectors, core) + (0.1 + core.prefetch * knobs.prefetch) / knobs.unroll
    step *= _JOINED if problem.joins_steps(rows, knobs.vectors, knobs.depth) else 1
    if not knobs.stage and problem.must_stage:
        step += rows * (_STAGED + problem.prologue_size / costs.VECTOR_PORTS) / problem.lanes
    elif not knobs.stage and _aliases(problem):
        step += core.read * max(0, rows - _L1_WAYS_FREE)
    call = step * tiling.taps * problem.inner / tiling.chunks + rows * knobs.vectors * _TOTAL
    call += rows * (core.row_address * problem.has_ragged(rows) + _ROW_RESTART * tiling.taps * (tiling.chunks > 1))
    if tiling.skipped and not traffic.crossing:  # or the threads with whole panels decide the time
        narrow = _step(problem, rows, knobs.vectors - tiling.skipped, core) / _step(problem, rows, knobs.vectors, core)
        call *= 1 - (1 - narrow) / tiling.panels.count
    cold = traffic.cold / core.memory_rate
    total = max(traffic.calls * call, cold) + UNHIDDEN_COLD * cold / (traffic.sharers if knobs.prefetch else 1)
    total += UNHIDDEN_NEAR * traffic.near / core.l2_rate + _UNHIDDEN_FAR * traffic.far / core.l3_rate + costs.BARRIER
    total += _UNHIDDEN_CROSSING * traffic.crossing / core.l3_rate
    total += core.first_piece * knobs.prefetch * tiling.piece * problem.word.itemsize / core.memory_rate
    return total + (_copying(problem) if knobs.stage else 0)


def _copying(problem: Problem) -> float:
    """Of the left operand. Beside tiles that stage their own rows, it counts that much of it crosses between cores."""
    target, nbytes = problem.target, 2 * problem.task.graph.types[problem.lhs].nbytes
    if problem.stages_in_tiles:
        return costs.simple_kernel(nbytes / costs.core_of(target).l3_rate, 0, target.threads, target)
    return costs.simple_kernel(0, nbytes, target.threads, target)
