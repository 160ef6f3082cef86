"""The split template: one long reduction with few results, whose terms the threads divide.

    for part in the thread's parts, row:
        totals[part, row] = fold(operand(row, r) for r in that part of the reduced axes)
    for row:                                    # in one thread
        output[row] = group(row, fold(totals[:, row]))

A mean over an image's pixels then reads in each thread the lines that this thread has just written. The parts are the
schedule's, so no result depends on how many threads take part.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

from stages.build.cpu import costs
from stages.build.cpu.rows import Passes
from stages.build.kernel.builder import Module
from stages.build.kernel.nodes import Load, Memory
from stages.build.kernel.problems import Rows
from stages.build.kernel.strips import even_sizes, shared_grid
from stages.build.template import Template
from stages.ir.operators import OPERATORS
from stages.ir.scalar.expr import Expr
from stages.ir.scalar.index import Index
from stages.ir.sizes import surely
from stages.ir.target import Target
from stages.ir.task import Task

_FEWEST_STEPS = 16  # of a part
_MOST_VECTORS = 8
_LONGEST_BODY = 320  # expressions


@dataclass(frozen=True)
class SplitKnobs:
    vectors: int
    parts: int


def _space(task: Task, target: Target) -> Iterator[tuple[SplitKnobs, float]]:
    if not task.anchor or not OPERATORS[task.anchor.op].fold or target.threads == 1:
        return
    is_one_line = surely(Rows(task, task.anchor, target).reduced.count == 1)
    task = task.typical
    assert task.anchor
    rows, parts = Rows(task, task.anchor, target), target.threads
    if len(rows.passes) > 1 or rows.slabs >= parts or not math.prod(rows.row_shape):
        return
    size, needed = rows.size(rows.passes[0]), rows.strips(1)[0].count
    for vectors in (1, 2, 4, 8) if rows.along else even_sizes(needed, (2, 4, _MOST_VECTORS)):
        across, along = rows.strips(vectors)
        steps = along.count if is_one_line else rows.reduced.count
        if steps >= parts * _FEWEST_STEPS and (vectors <= 2 or size * vectors <= _LONGEST_BODY):
            step = max(costs.FMA_LATENCY, vectors * size / costs.VECTOR_PORTS)
            compute = rows.kept.count * across.count * rows.reduced.count * along.count * step
            gathering = costs.BARRIER + rows.kept.count * needed * parts * costs.CACHE_LINE / costs.USUAL.l3_rate
            yield SplitKnobs(vectors, parts), costs.simple_kernel(compute, task.nbytes, parts, target) + gathering


def _lower(task: Task, target: Target, knobs: SplitKnobs) -> Module:
    node, module = task.anchor, Module(task)
    assert node
    rows, fold, dtype = Rows(task, node, target), OPERATORS[node.op].fold, task.graph.types[node.output].dtype.compute
    assert fold
    (across, _), pitch = rows.strips(knobs.vectors), costs.skewed(math.prod(rows.row_shape), dtype.itemsize)
    totals = module.scratch(Memory.SHARED, dtype, knobs.parts * pitch)

    def place(part: Index | int, line: Index, vector: Index) -> Index:
        return part * pitch + line * rows.kept.length + vector

    kernel = module.kernel()
    passes = Passes(module, kernel, rows, knobs.vectors, False, across.width)
    with kernel.loop(*kernel.share(knobs.parts)) as part:

        def share(count: int) -> tuple[Index, Index]:
            start, stop = (kernel.bind(each * count // knobs.parts) for each in (part, part + 1))
            return start, stop

        with kernel.loop(0, rows.kept.count) as line, kernel.loop(0, across.count) as strip:
            for vectors in across.cases(kernel, strip):
                positions = [rows.kept.position(line, vector) for vector in vectors]
                for vector, total in zip(vectors, passes.part(positions, node, fold, share), strict=True):
                    kernel.store(totals, place(part, line, vector), total)

    kernel = module.kernel()
    passes = Passes(module, kernel, rows, knobs.vectors, False, across.width)
    with shared_grid(kernel, rows.kept.count, across.count, False) as (line, start, stop):
        with kernel.loop(start, stop) as strip:
            for vectors in across.cases(kernel, strip):
                sums = [kernel.local(Load(totals, place(0, line, vector))) for vector in vectors]
                with kernel.loop(1, knobs.parts) as part:
                    for vector, total in zip(vectors, sums, strict=True):
                        kernel.assign(total, fold.combine(Load(totals, place(part, line, vector)), total))
                passes.complete([rows.kept.position(line, vector) for vector in vectors], list[Expr](sums))
    return module


TEMPLATE = Template("split", SplitKnobs, _space, _lower, for_open_sizes=True)
