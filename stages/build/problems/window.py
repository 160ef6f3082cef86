"""The outputs of a pool or a depthwise convolution as rows, columns and channels, and the taps of a tile of them."""

from __future__ import annotations

import math

from stages.build.fused import Cell, Fused, Homes
from stages.build.kernel import Kernel
from stages.build.strips import vector_lanes
from stages.ir.expr import Const, every, guarded, inside
from stages.ir.graph import Node
from stages.ir.index import Index, Position, unflatten
from stages.ir.operators.operator import Window
from stages.ir.target import Target
from stages.ir.task import Task

_UNROLLED_TAPS = 9


class Windows:
    def __init__(self, task: Task, anchor: Node, window: Window, target: Target, homes: Homes | None = None) -> None:
        self.fused, self.anchor, self.window = Fused(task, homes), anchor, window
        self.type = task.graph.types[anchor.output]
        shape = self.type.shape
        *self.outer_axes, self.column_axis = window.slides
        self.channel_axis = max(set(range(len(shape))) - set(window.slides))
        self.row_axes = [0, *self.outer_axes]
        self.row_shape = [shape[axis] for axis in self.row_axes]
        self.width, self.channels = shape[self.column_axis], shape[self.channel_axis]
        self.slide = window.slides[self.column_axis]
        self.lanes = vector_lanes(task, target)

    def position(self, row: Index, column: Index, channel: Index) -> Position:
        at = dict(zip(self.row_axes, unflatten(row, self.row_shape), strict=True))
        at |= {self.column_axis: column, self.channel_axis: channel}
        return tuple(at[axis] for axis in range(len(at)))


def fold_taps(kernel: Kernel, nest: Windows, positions: list[Position], lanes: int) -> list[Cell]:
    """Returns what is to be stored."""
    window, slide, operands = nest.window, nest.slide, nest.fused.operands(nest.anchor)
    totals = [kernel.local(Const(window.start, nest.type.dtype.compute), lanes) for _ in positions]
    outer = {axis: window.slides[axis] for axis in nest.outer_axes}
    outer_kernel = [each.kernel for each in outer.values()]
    unrolled = slide.kernel if slide.kernel <= _UNROLLED_TAPS else 1
    with kernel.loop(0, math.prod(outer_kernel)) as outer_tap:
        taps = unflatten(outer_tap, outer_kernel)
        within = (
            inside(each.source(positions[0][axis], tap), each.extent)
            for (axis, each), tap in zip(outer.items(), taps, strict=True)
        )
        with kernel.when(every(*within)), kernel.loop(0, slide.kernel // unrolled) as first_tap:
            for position, total in zip(positions, totals, strict=True):
                for tap in (first_tap + offset for offset in range(unrolled)):
                    counts = inside(slide.source(position[nest.column_axis], tap), slide.extent)
                    kernel.assign(total, guarded(counts, window.step(total, position, (*taps, tap), operands), total))
    return [(at, {nest.anchor.output: window.finish(total, at)}) for at, total in zip(positions, totals, strict=True)]
