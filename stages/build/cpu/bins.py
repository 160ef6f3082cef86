"""The bins template: pooling over boxes, with vectors across the channels.

for box in the thread's share:
    for axis, bin along it: list the pixels and weights of its samples that lie on the image
    for row, column of bins; for strip of `vectors` vectors of channels:
        for sample in the row's list; for sample in the column's:
            totals[vectors] = combine(totals, weight * pixel, for each pixel around the sample)
        output[box, row, column, strip] = epilogue(totals)
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from stages.build.cpu import costs
from stages.build.kernel.builder import Kernel, Module
from stages.build.kernel.fused import Fused
from stages.build.kernel.nodes import Load, Memory
from stages.build.kernel.strips import Strips, shared_grid, vector_lanes
from stages.build.template import Template
from stages.ir.dtypes import DType
from stages.ir.operators.boxes import FORMS, Bins
from stages.ir.operators.indexing import checked_index
from stages.ir.operators.operator import Operand
from stages.ir.scalar.expr import Const, Expr, IndexValue, fma, maximum, select
from stages.ir.scalar.index import Index, Position
from stages.ir.target import Target
from stages.ir.task import Task

_USUAL_PIXELS = 16  # of a bin


@dataclass(frozen=True)
class BinsKnobs:
    vectors: int


def _space(task: Task, target: Target) -> Iterator[tuple[BinsKnobs, float]]:
    if not (task.anchor and task.anchor.op in FORMS):
        return
    boxes, rows, columns, channels = task.typical.graph.types[task.anchor.output].shape
    for vectors in (1, 2, 4, 8):
        strips = Strips.of(channels, vector_lanes(task, target), vectors)
        if strips.vectors == vectors:
            cycles = boxes * rows * columns * strips.count * _USUAL_PIXELS * max(costs.FMA_LATENCY, 2 + vectors)
            yield BinsKnobs(vectors), costs.simple_kernel(cycles, task.nbytes, boxes * rows, target)


class _Lists:
    """For each bin of a box along one axis, its samples that lie on the image."""

    def __init__(self, module: Module, kernel: Kernel, form: Bins, bins: int, extent: int, dtype: DType) -> None:
        self.kernel, self.form, self.bins, self.extent, self.most = kernel, form, bins, extent, form.most(extent)
        zero = Const(0, dtype)
        taps, size = form.samples(zero, zero, zero, bins, extent).at(zero).pixels, bins * self.most
        self.taps = [[module.scratch(Memory.PRIVATE, each, size) for each in (DType.INT64, dtype)] for _ in taps]
        self.counts, self.totals = (module.scratch(Memory.PRIVATE, each, bins) for each in (DType.INT64, dtype))

    def fill(self, low: Expr, high: Expr) -> None:
        kernel = self.kernel
        with kernel.loop(0, self.bins) as bin:
            samples = self.form.samples(low, high, IndexValue(bin).cast(low.dtype), self.bins, self.extent)
            count = kernel.local(Const(0, DType.INT64))
            with kernel.loop(0, kernel.index(samples.visited, self.most)) as number:
                sample = samples.at(IndexValue(number).cast(low.dtype))
                at = bin * self.most + kernel.index(count, self.most - 1)
                for (pixels, weights), pixel, weight in zip(self.taps, sample.pixels, sample.weights, strict=True):
                    kernel.store(pixels, at, pixel)
                    kernel.store(weights, at, weight)
                kernel.assign(count, count + sample.is_inside.cast(DType.INT64))
            kernel.store(self.counts, bin, count)
            kernel.store(self.totals, bin, samples.total)

    def samples(self, bin: Index) -> Iterator[list[tuple[Index, Expr]]]:
        """Opens a loop over them. Yields one's pixels, with their weights."""
        kernel = self.kernel
        with kernel.loop(0, kernel.index(Load(self.counts, bin), self.most)) as number:
            at = bin * self.most + number
            yield [(kernel.index(Load(x, at), self.extent - 1), kernel.local(Load(w, at))) for x, w in self.taps]


def _lower(task: Task, target: Target, knobs: BinsKnobs) -> Module:
    module, fused, anchor = Module(task), Fused(task), task.anchor
    assert anchor
    kernel, form, (x, boxes, images) = module.kernel(), FORMS[anchor.op](**anchor.attrs), fused.operands(anchor)
    count, height, width, channels = task.graph.types[anchor.output].shape
    sides = zip((height, width), x.type.shape[1:3], strict=True)
    lists = [_Lists(module, kernel, form, bins, extent, boxes.type.dtype) for bins, extent in sides]
    strips = Strips.of(channels, vector_lanes(task, target), knobs.vectors)
    with shared_grid(kernel, count, height) as (box, start, stop):
        image = kernel.bind(checked_index(images, (box,), x.type.shape[0]))
        for axis, each in enumerate(lists):
            each.fill(*(kernel.local(boxes((box, Index.of(edge - axis)))) for edge in (1, 3)))
        with kernel.loop(start, stop) as row, kernel.loop(0, width) as column, kernel.loop(0, strips.count) as strip:
            for vectors in strips.cases(kernel, strip):
                values = _pooled(kernel, x, image, lists, (row, column), vectors)
                cells = zip(vectors, values, strict=True)
                fused.store_together(kernel, [((box, row, column, at), {anchor.output: value}) for at, value in cells])
    return module


def _pooled(
    kernel: Kernel, x: Operand, image: Index, lists: Sequence[_Lists], bin: Position, vectors: Sequence[Index]
) -> Sequence[Expr]:
    dtype, is_max = x.type.dtype.compute, lists[0].form.is_max
    down, across = (Load(each.counts, at).cast(dtype) for each, at in zip(lists, bin, strict=True))
    high, wide = (Load(each.totals, at) for each, at in zip(lists, bin, strict=True))
    has_samples, zero = down * across > 0, Const(0, dtype)
    start = select(has_samples & down.equals(high) & across.equals(wide), -math.inf, zero) if is_max else zero
    start = kernel.local(start)
    totals = [kernel.local(start, vector.lanes) for vector in vectors]
    for rows in lists[0].samples(bin[0]):
        for columns in lists[1].samples(bin[1]):
            for (row, first), (column, second) in itertools.product(rows, columns):
                weight = kernel.local(first * second)
                for vector, total in zip(vectors, totals, strict=True):
                    pixel = x((image, row, column, vector))
                    kernel.assign(total, maximum(weight * pixel, total) if is_max else fma(weight, pixel, total))
    if is_max:
        return totals
    share = kernel.local(select(has_samples, 1 / (high * wide), 0))
    return [total * share for total in totals]


TEMPLATE = Template("bins", BinsKnobs, _space, _lower, for_open_sizes=True)
