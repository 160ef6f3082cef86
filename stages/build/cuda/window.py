"""The window template: pooling and depthwise convolution.

thread = `columns` outputs of one row, for `lanes` channels      # neighbours have the next channels
for tap in the window, if inside the input:                      # unrolled along the row
    totals[columns] = step(totals, tap)
output[row, columns, channels] = epilogue(totals)
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

from stages.build.cuda import costs
from stages.build.cuda.grid import BLOCK_SIZES, access_widths, cells
from stages.build.kernel.builder import Module
from stages.build.kernel.problems import Windows, fold_taps
from stages.build.kernel.strips import Strips, even_sizes
from stages.build.template import Template
from stages.ir.operators import window_of
from stages.ir.scalar.index import ceil_div, unflatten
from stages.ir.target import Target
from stages.ir.task import Task

_MOST_TOTALS = 16


@dataclass(frozen=True)
class WindowKnobs:
    columns: int
    lanes: int
    threads: int


def _windows(task: Task, target: Target) -> Windows | None:
    window = task.anchor and window_of(task.graph, task.anchor)
    return Windows(task, task.anchor, window, target) if task.anchor and window else None


def _space(task: Task, target: Target) -> Iterator[tuple[WindowKnobs, float]]:
    if not (windows := _windows(task, target)):
        return
    slide, lines = windows.slide, math.prod(windows.window.slides[axis].kernel for axis in windows.outer_axes)
    widths = dict.fromkeys(min(lanes, windows.channels) for lanes in access_widths(task, target))
    for columns, lanes, threads in itertools.product(even_sizes(windows.width, (1, 2, 4)), widths, BLOCK_SIZES):
        if columns * lanes <= _MOST_TOTALS:
            count = math.prod(windows.row_shape) * ceil_div(windows.width, columns) * ceil_div(windows.channels, lanes)
            reads = min(columns * slide.kernel, (columns - 1) * slide.stride + slide.span) + slide.kernel
            instructions = lines * (columns * lanes * slide.kernel + 6 * reads) + 30
            cycles = costs.streaming_kernel(
                target, ceil_div(count, threads), threads, task.nbytes, instructions, lines + 1
            )
            yield WindowKnobs(columns, lanes, threads), cycles


def _lower(task: Task, target: Target, knobs: WindowKnobs) -> Module:
    module, windows = Module(task), _windows(task, target)
    assert windows
    tiles, strips = Strips.of(windows.width, 1, knobs.columns), Strips.of(windows.channels, knobs.lanes, 1)
    kernel, shape = module.kernel(), (math.prod(windows.row_shape), tiles.count, strips.count)
    row, tile, strip = map(kernel.bind, unflatten(cells(kernel, math.prod(shape), knobs.threads)[0], shape))
    positions = [
        windows.position(unflatten(row, windows.row_shape), column, strips.indices(strip)[0])
        for column in tiles.indices(tile)
    ]
    for cell in fold_taps(kernel, windows, positions, strips.lanes):
        windows.fused.store(kernel, *cell)
    return module


TEMPLATE = Template("window", WindowKnobs, _space, _lower)
