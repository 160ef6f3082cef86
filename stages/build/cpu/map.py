"""The map template: any elementwise, broadcast or index-remapping group.

for line in the thread's lines:            # a line is as many trailing axes as stay contiguous
    for strip in the thread's strips of the line:
        for vector in strip:               # unrolled
            output[line, vector] = group(line, vector)
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from stages.build.cpu import costs
from stages.build.kernel.builder import Module
from stages.build.kernel.fused import Fused
from stages.build.kernel.nodes import loads, parts
from stages.build.kernel.strips import Lines, Strips, shared_grid, vector_lanes
from stages.build.template import Template
from stages.ir.scalar.index import unflatten, variable
from stages.ir.sizes import is_open, typical
from stages.ir.target import Target
from stages.ir.task import Task

_LONGEST_BODY = 400  # expressions, so that builds stay quick


@dataclass(frozen=True)
class MapKnobs:
    vectors: int
    parallel: bool


def _lines(fused: Fused, lanes: int) -> Lines:
    if _edges(fused, lanes):
        return Lines(fused.shape[:-1], fused.shape[-1:])
    return Lines.longest(fused.shape, lanes, lambda position: [fused.value(fused.result, position)])


def _edges(fused: Fused, lanes: int) -> list[int]:
    """Of the parts of a line, if it concatenates bytes. A vector across two would load under a mask, byte by byte."""
    node = fused.producers.get(fused.result)
    if not node or node.op != "concat" or fused.output.dtype.itemsize > 2 or not fused.output.dtype.is_integer:
        return []
    lengths = tuple(fused.graph.types[name].shape[-1] for name in node.inputs)
    if node.attrs["axis"] != len(fused.shape) - 1 or is_open(lengths) or all(each % lanes == 0 for each in lengths):
        return []
    return [0, *itertools.accumulate(filter(None, lengths))]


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
    lines = _lines(fused, lanes)
    strips = Strips.of(lines.length, lanes, knobs.vectors)
    kernel = module.kernel()
    if edges := _edges(fused, lanes):
        with kernel.loop(*kernel.share(lines.count, knobs.parallel)) as line:
            place = tuple(map(kernel.bind, unflatten(line, lines.outer)))
            for first, end in itertools.pairwise(edges):
                part = Strips.of(end - first, min(lanes, 1 << (end - first).bit_length() - 1), 1)
                with kernel.loop(0, part.count) as strip:
                    fused.store(kernel, (*place, first + part.indices(strip)[0]))
        return module
    with shared_grid(kernel, lines.count, strips.count, knobs.parallel) as (line, start, stop):
        with kernel.loop(start, stop) as strip:
            for vectors in strips.cases(kernel, strip):
                fused.store_together(kernel, [(lines.position(line, vector), {}) for vector in vectors])
    return module


TEMPLATE = Template("map", MapKnobs, _space, _lower, for_open_sizes=True)
