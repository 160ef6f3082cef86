"""The map template: any elementwise, broadcast or index-remapping group.

thread = one of each `threads` neighbouring vectors, in `vectors` such runs
for vector in the thread's vectors:        # unrolled
    output[vector] = group(vector)
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from stages.build.cuda import costs
from stages.build.cuda.grid import BLOCK_SIZES, access_widths, cells
from stages.build.kernel.builder import Module
from stages.build.kernel.fused import Fused
from stages.build.kernel.nodes import parts
from stages.build.kernel.strips import Lines, Strips
from stages.build.template import Template
from stages.ir.scalar.index import ceil_div, unflatten, variable
from stages.ir.target import Target
from stages.ir.task import Task

_LONGEST_BODY = 1000  # expressions, over all lanes


@dataclass(frozen=True)
class MapKnobs:
    lanes: int
    vectors: int
    threads: int


def _cut(fused: Fused, lanes: int) -> tuple[Lines, Strips]:
    lines = Lines.longest(fused.shape, lanes, lambda position: [fused.value(fused.result, position)])
    return lines, Strips.of(lines.length, lanes, 1)


def _space(task: Task, target: Target) -> Iterator[tuple[MapKnobs, float]]:
    if task.anchor:
        return
    fused = Fused(task)
    size = len(parts(fused.value(fused.result, tuple(map(variable, fused.shape)))))
    for lanes in access_widths(task, target):
        lines, strips = _cut(fused, lanes)
        count = lines.count * strips.count
        for vectors, threads in itertools.product((1, 2, 4), BLOCK_SIZES):
            if lanes * vectors == 1 or (
                size * lanes * vectors <= _LONGEST_BODY and (vectors == 1 or count > threads * vectors)
            ):
                blocks, instructions = ceil_div(count, threads * vectors), vectors * (size * strips.lanes + 12)
                yield (
                    MapKnobs(lanes, vectors, threads),
                    costs.streaming_kernel(target, blocks, threads, task.nbytes, instructions, 2),
                )


def _lower(task: Task, target: Target, knobs: MapKnobs) -> Module:
    module, fused = Module(task), Fused(task)
    kernel, (lines, strips) = module.kernel(), _cut(fused, knobs.lanes)
    for cell in cells(kernel, lines.count * strips.count, knobs.threads, knobs.vectors):
        line, strip = unflatten(cell, (lines.count, strips.count))
        fused.store(kernel, lines.position(line, strips.indices(strip)[0]))
    return module


TEMPLATE = Template("map", MapKnobs, _space, _lower)
