"""The map template: any elementwise, broadcast or index-remapping group.

for line in the thread's lines:            # a line is as many trailing axes as stay contiguous
    for strip in the thread's strips of the line:
        for vector in strip:               # unrolled
            output[line, vector] = group(line, vector)

A last axis that is concatenated or padded is a line of its own, and has one loop over strips for each of its pieces.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

from stages.build.cpu import costs
from stages.build.kernel.builder import Module
from stages.build.kernel.fused import Fused
from stages.build.kernel.nodes import loads, parts
from stages.build.kernel.pieces import seams, strips_of_pieces
from stages.build.kernel.strips import Lines, Strips, shared_grid, vector_lanes
from stages.build.template import Template
from stages.ir.scalar.index import Index, unflatten, variable
from stages.ir.sizes import typical
from stages.ir.target import Target
from stages.ir.task import Task

_LONGEST_BODY = 400  # expressions, so that builds stay quick
_LONGEST_PIECES = 1000  # likewise, of all together
_FEWEST_LINES = 16
_SHORTEST_LINE = 8


@dataclass(frozen=True)
class MapKnobs:
    vectors: int
    parallel: bool


def _lines(fused: Fused, lanes: int) -> Lines:
    if _edges(fused):
        return Lines(fused.shape[:-1], fused.shape[-1:])
    return Lines.longest(fused.shape, lanes, lambda position: [fused.value(fused.result, position)])


def _edges(fused: Fused) -> list[int]:
    """Of the pieces of the last axis, if it has several and the map goes piece by piece."""
    *outer, length = fused.shape or (1,)
    place = tuple(map(variable, outer))
    inner = seams(lambda at: fused.value(fused.result, (*place, at)), length)
    # Masks do better for few lines, which are all that threads share, or for short ones. But they load bytes singly.
    masks_well = fused.output.dtype.itemsize > 2
    if not inner or (masks_well and (typical(math.prod(outer)) < _FEWEST_LINES or length < _SHORTEST_LINE)):
        return []
    size = sum(len(parts(fused.value(fused.result, (*place, Index.of(start))))) for start in (0, *inner))
    return [0, *inner, length] if size <= _LONGEST_PIECES else []


def _space(task: Task, target: Target) -> Iterator[tuple[MapKnobs, float]]:
    if task.anchor:
        return
    fused, lanes = Fused(task), vector_lanes(task, target)
    lines = _lines(fused, lanes)
    size = len(parts(fused.value(fused.result, tuple(map(variable, fused.shape)))))
    first = Strips.of(lines.length, lanes, 1).indices(0)[0]
    reads = loads(fused.value(fused.result, lines.position(variable(lines.count), first)))
    gathered = sum(load.lanes for load in reads if load.index.lane_stride not in (0, 1))  # a cycle for each lane
    for vectors in (1, 2, 4):
        strips = Strips.of(typical(lines.length), lanes, vectors)
        if vectors > 1 and (strips.vectors < vectors or size * vectors > _LONGEST_BODY):
            break
        units = typical(lines.count) * strips.count
        compute = units * (1 + vectors * (gathered + size / costs.VECTOR_PORTS))
        for parallel in (False, True) if min(target.threads, units) > 1 else (False,):
            yield MapKnobs(vectors, parallel), costs.simple_kernel(compute, task.nbytes, units, target, parallel)


def _lower(task: Task, target: Target, knobs: MapKnobs) -> Module:
    module, fused, lanes = Module(task), Fused(task), vector_lanes(task, target)
    kernel = module.kernel()
    if edges := _edges(fused):
        with kernel.loop(*kernel.share(math.prod(fused.shape[:-1]), knobs.parallel)) as line:
            place = unflatten(line, fused.shape[:-1])
            for vectors in strips_of_pieces(kernel, edges, lanes, knobs.vectors):
                fused.store_together(kernel, [((*place, vector), {}) for vector in vectors])
        return module
    lines = _lines(fused, lanes)
    strips = Strips.of(lines.length, lanes, knobs.vectors)
    with shared_grid(kernel, lines.count, strips.count, knobs.parallel) as (line, start, stop):
        with kernel.loop(start, stop) as strip:
            for vectors in strips.cases(kernel, strip):
                fused.store_together(kernel, [(lines.position(line, vector), {}) for vector in vectors])
    return module


TEMPLATE = Template("map", MapKnobs, _space, _lower, for_open_sizes=True)
