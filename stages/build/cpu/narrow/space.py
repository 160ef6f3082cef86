"""The narrow template's space, and the analytical model that ranks it."""

from __future__ import annotations

from collections.abc import Iterator

from stages.build.cpu import costs
from stages.build.cpu.narrow.nest import heights
from stages.build.cpu.narrow.problem import WORD_BYTES, NarrowKnobs, Problem
from stages.build.kernel.strips import even_sizes
from stages.ir.scalar.index import ceil_div
from stages.ir.sizes import is_open
from stages.ir.target import Target
from stages.ir.task import Task

_MOST_ROWS = 12
_MOST_VECTORS = 4
_ROWS_KEPT = 3  # of the tallest tiles of each width
_AHEAD = {1024: 1.0, 4096: 1.05, 0: 1.1}  # each with the time that the weights then take to arrive
_SIMPLE_PORTS = 3  # for masks, shifts and additions
_READ = 0.4  # cycles that a load adds to the arithmetic
_STAGING = 0.6  # cycles for an activation


def space(task: Task, target: Target) -> Iterator[tuple[NarrowKnobs, float]]:
    if not (problem := Problem.of(task, target)):
        return
    typical = Problem.of(task.typical, target)
    assert typical
    m = max(typical.m, _MOST_ROWS**2) if is_open(problem.m) else problem.m
    for vectors in even_sizes(ceil_div(problem.form.n, problem.lanes), range(1, _MOST_VECTORS + 1)):
        for rows in even_sizes(m, range(1, _tallest(problem, vectors) + 1))[-_ROWS_KEPT:]:
            tile_bytes = rows * problem.form.k * problem.arithmetic.activation.itemsize
            sizes = {max(budget // tile_bytes, 1) for budget in (target.l1_bytes // 2, target.l2_bytes // 3)}
            for block in sorted(sizes) if is_open(problem.m) else even_sizes(ceil_div(m, rows), sizes):
                for ahead in _AHEAD:
                    knobs = NarrowKnobs(rows, vectors, block, ahead)
                    cycles = _cycles(problem, knobs, m)
                    if is_open(problem.m):  # such weights are for decoders, whose calls mostly have one row
                        cycles *= (_cycles(problem, knobs, 1) / _arrival(problem)) ** 0.5 * typical.m / m
                    yield knobs, cycles


def _tallest(problem: Problem, vectors: int) -> int:
    """Beside its sums, a tile needs a line of words and one of codes, a mask, the activations, and any product."""
    arithmetic = problem.arithmetic
    others = vectors * min(arithmetic.fields, 2) + 2 + bool(arithmetic.dot and arithmetic.dot.spare)
    return max(min((problem.target.instructions.registers - others) // vectors, _MOST_ROWS), 1)


def _tile_cycles(problem: Problem, height: int, vectors: int) -> float:
    """Through one panel that is in the cache."""
    arithmetic, sums = problem.arithmetic, height * vectors
    unpacking = 0 if arithmetic.fields == 1 else 1.5 if arithmetic.dot else 2.2
    adding = bool(arithmetic.dot and arithmetic.dot.spare)
    step = max(sums / costs.VECTOR_PORTS, (sums * (1 + adding) + unpacking * vectors) / _SIMPLE_PORTS)
    step += _READ * (height + vectors)
    scaling = sums * (2 + problem.form.rounds + 2 * arithmetic.sums_pairs + (not problem.is_symmetric))
    return problem.words * arithmetic.fields * step + problem.spans * scaling / costs.VECTOR_PORTS


def _arrival(problem: Problem) -> float:
    """Cycles for the weights to come from memory, if the threads have equal shares."""
    scales = problem.task.graph.types[problem.scales].nbytes
    return (problem.form.n * problem.words * WORD_BYTES + scales) / problem.target.threads / costs.USUAL.memory_rate


def _cycles(problem: Problem, knobs: NarrowKnobs, m: int) -> float:
    target, panels = problem.target, problem.panels(knobs.vectors)
    through_a_panel, rest = 0.0, m
    for height in heights(knobs.rows):
        count, rest = divmod(rest, height)
        through_a_panel += count * _tile_cycles(problem, height, knobs.vectors)
    blocks = ceil_div(ceil_div(m, knobs.rows), knobs.block)
    mine = ceil_div(blocks * panels.count, target.threads)
    compute = mine * through_a_panel / blocks
    weights = mine * _arrival(problem) * target.threads * panels.width / problem.form.n * _AHEAD[knobs.ahead]
    elements = m * problem.form.k
    staging = costs.simple_kernel(elements * _STAGING, 4 * elements, m * problem.blocks, target)
    return max(compute, weights) + min(compute, weights) / 4 + staging + costs.BARRIER
