"""The span template: the least and the greatest of a tensor and 0, in one pass, for dynamic quantisation.

for piece in the thread's share:
    for strip in the piece:
        above, below = max(above, bits as signed), max(below, bits as unsigned)
    partial[piece] = above, below
then, on one thread: output = the greatest of the pieces', as floats

As signed integers the floats above 0 are in order, and as unsigned ones those below it, each up to their NaNs. So one
instruction serves for each end, where a float's maximum takes three to keep a NaN.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator
from dataclasses import dataclass

from stages.build.cpu import costs
from stages.build.kernel.builder import Kernel, Module
from stages.build.kernel.fused import Fused
from stages.build.kernel.nodes import Load, Local, Memory
from stages.build.kernel.problems import fold_lanes
from stages.build.kernel.strips import Strips
from stages.build.template import Template
from stages.ir.dtypes import DType
from stages.ir.scalar.expr import TRUE, Const, Expr, IndexValue, maximum, select
from stages.ir.scalar.index import Index, lanes
from stages.ir.sizes import typical
from stages.ir.target import Target
from stages.ir.task import Task

_ORDERS = DType.UINT32, DType.INT32  # of the low end and of the high one
_SIGN = 1 << 31
_PITCH = costs.CACHE_LINE // DType.INT32.itemsize  # between the results of pieces


@dataclass(frozen=True)
class SpanKnobs:
    vectors: int
    pieces: int


def _space(task: Task, target: Target) -> Iterator[tuple[SpanKnobs, float]]:
    if not task.anchor or task.anchor.op != "span":
        return
    size = typical(task.graph.types[task.anchor.inputs[0]].size)
    for vectors in (1, 2, 4):
        steps = Strips.of(max(size, 1), target.lanes(DType.FLOAT32), vectors).count
        for pieces in sorted({1, target.threads}):
            cycles = costs.simple_kernel(steps * (vectors + 0.5), task.nbytes, pieces, target)
            yield SpanKnobs(vectors, pieces), cycles + costs.BARRIER * (pieces > 1)


def _lower(task: Task, target: Target, knobs: SpanKnobs) -> Module:
    assert task.anchor
    module, fused = Module(task), Fused(task)
    x = fused.homes[task.anchor.inputs[0]].buffer
    strips, kernel = Strips.of(x.size, target.lanes(DType.FLOAT32), knobs.vectors), module.kernel()
    partial = module.scratch(Memory.SHARED, DType.INT32, knobs.pieces * _PITCH)
    with kernel.loop(*kernel.share(knobs.pieces)) as piece:
        ends = [[kernel.local(Const(0, dtype), strips.lanes) for _ in range(strips.vectors)] for dtype in _ORDERS]

        def take(number: int, place: Index, is_valid: Expr = TRUE) -> None:
            value = kernel.local(select(is_valid, Load(x, place), 0))
            for totals in ends:
                kernel.assign(totals[number], maximum(value.bitcast(totals[0].dtype), totals[number]))

        whole = x.size // strips.width if strips.has_tail else strips.count
        start, stop = (kernel.bind(each * whole // knobs.pieces) for each in (piece, piece + 1))
        with kernel.loop(start, stop) as strip:
            for number, place in enumerate(strips.indices(strip)):
                take(number, place)
        with kernel.when(IndexValue(piece).equals(0)):
            for first in strips.tail(kernel, whole * strips.width) if strips.has_tail else ():
                take(0, first + lanes(strips.lanes), strips.valid(first))
        for end, totals in enumerate(ends):
            greatest = fold_lanes(functools.reduce(maximum, list[Expr](totals)), maximum)
            kernel.store(partial, piece * _PITCH + end, greatest.bitcast(DType.INT32))

    kernel = module.kernel() if knobs.pieces > 1 else kernel
    with kernel.loop(*kernel.share(1)):
        found = [kernel.local(Const(0, dtype)) for dtype in _ORDERS]
        with kernel.loop(0, knobs.pieces) as piece:
            for end, total in enumerate(found):
                kernel.assign(total, maximum(Load(partial, piece * _PITCH + end).bitcast(total.dtype), total))
        _finish(kernel, fused, task.anchor.output, *found)
    return module


def _finish(kernel: Kernel, fused: Fused, name: str, below: Local, above: Local) -> None:
    low, high = (each.bitcast(DType.FLOAT32) for each in (select(below > _SIGN, below, 0), above))
    for place, (own, other) in enumerate(((low, high), (high, low))):
        fused.store(kernel, (Index.of(place),), {name: select(other.differs(other), other, own)})


TEMPLATE = Template("span", SpanKnobs, _space, _lower, for_open_sizes=True)
