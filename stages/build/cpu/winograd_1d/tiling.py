"""How a setting of the knobs cuts up a convolution.

A row of the window is a sum of *filters* of at most `taps` taps, each of which moves by the distance between its own
taps. With a stride of 2, the even taps make one and the odd taps another. All have the same output transform, so
filters, input channels and the window's rows are just the terms of one sum.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeVar

from stages.build.cpu import costs
from stages.build.cpu.contraction.problem import Problem
from stages.build.kernel.strips import Strips
from stages.ir.dtypes import DType
from stages.ir.operators.convolution import Convolution
from stages.ir.operators.operator import Slide
from stages.ir.scalar.index import Index, ceil_div
from stages.ir.target import Target
from stages.ir.task import Task

Along = TypeVar("Along", int, Index)

_FEW_CHANNELS = 4
_ONE_ROW = Slide(extent=1, kernel=1, stride=1, dilation=1, before=0, after=0)


@dataclass(frozen=True)
class Winograd1dKnobs:
    size: int  # outputs of a tile
    taps: int  # of a filter
    rows: int  # accumulators: `rows` tiles x `vectors` registers
    vectors: int
    block: int  # strips of `rows` tiles that use a point's weights before the next are fetched
    band: int  # blocks that are transformed together. The rows that two bands share are transformed twice
    groups: int  # of panels. Threads that divide the weights this way each transform the input for themselves


def convolution_of(task: Task, target: Target, squares: bool = False) -> tuple[Problem, Convolution] | None:
    """With `squares`, also one that the algorithm for two axes serves."""
    anchor = task.anchor
    if not anchor or anchor.op != "conv" or "into" in anchor.attrs or anchor.inputs[1] not in task.parameters:
        return None
    x, w = (task.graph.types[name] for name in anchor.inputs)
    conv = Convolution.of(x.shape, w.shape, **anchor.attrs)
    suits = conv.suits_winograd_1d or (squares and conv.suits_winograd)
    if not (suits and conv.sliding.channels_last and x.dtype is DType.FLOAT32):
        return None
    return (problem, conv) if (problem := Problem.of(task, target)) else None


class Tiling:
    """A convolution of one axis has an image of one row."""

    def __init__(self, problem: Problem, conv: Convolution, knobs: Winograd1dKnobs) -> None:
        self.knobs, self.points = knobs, knobs.size + knobs.taps - 1
        self.down, self.across = down, across = (_ONE_ROW, *conv.sliding.slides)[-2:]
        self.height, self.width = (1, *conv.sliding.outputs)[-2:]
        firsts = [tap for tap in range(across.kernel) if tap // across.stride % knobs.taps == 0]
        self.filters = len(firsts)
        # The last point is the product with a filter's last tap, which the shorter ones lack. They come last.
        whole = sum(first + (knobs.taps - 1) * across.stride < across.kernel for first in firsts)
        self.steps, self.last_steps = self.filters * conv.inputs, whole * conv.inputs  # for a row of the window
        self.copies_rows = conv.inputs <= _FEW_CHANNELS

        # A dilated tile's outputs lie as far apart as its taps, with those of other tiles between them.
        self.row_tiles = ceil_div(self.width, knobs.size * across.dilation) * across.dilation
        self.tiles = self.height * self.row_tiles  # of an image
        self.strips = ceil_div(self.tiles, knobs.rows)
        self.panels = Strips.of(conv.outputs, problem.lanes, knobs.vectors)
        self.group = ceil_div(self.panels.count, knobs.groups)
        self.line = self.panels.vectors * self.panels.lanes
        self.piece = down.kernel * self.steps * self.line  # of the weights, for one panel and one point

        # Transformed rows are sorted into phases by their remainder by the stride, so that tiles are evenly spaced.
        self.phases = min(down.stride, down.span)
        self.band_strips = knobs.band * knobs.block
        self.phase_tiles = self.band_strips * knobs.rows + self.overlap(0)
        itemsize = problem.dtype.itemsize
        is_long = self.steps * itemsize >= 4 * costs.CACHE_LINE
        self.tile_pitch = costs.skewed(self.steps, itemsize) if is_long else self.steps
        self.point_pitch = costs.skewed(self.phases * self.phase_tiles * self.tile_pitch, itemsize)
        self.product_pitch = costs.skewed(knobs.block * knobs.rows * self.line, itemsize)

    def overlap(self, phase: Along) -> Along:
        """How many tiles of a phase the window's lower rows read beyond a band."""
        return (-phase + self.down.span - 1) // self.down.stride * self.row_tiles

    def beneath(self, rows: Along) -> Along:
        """How many tiles further on a band has those that lie so many rows of the input lower."""
        row, phase = divmod(rows, self.down.stride)
        return phase * self.phase_tiles + row * self.row_tiles

    def first_tap(self, filter_: Index) -> Index:
        chunk, phase = divmod(filter_, self.across.stride)
        return chunk * self.knobs.taps * self.across.stride + phase

    def first_source(self, tile: Index, filter_: Index) -> Index:
        """The column of the input where a filter's patch begins."""
        return self.across.source(self.first_column(tile), self.first_tap(filter_))

    def first_column(self, tile: Index) -> Index:
        """Of a row's tile."""
        stretch, offset = divmod(tile, self.across.dilation)
        return stretch * self.knobs.size * self.across.dilation + offset
