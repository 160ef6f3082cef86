"""A convolution that Winograd's algorithm can serve, and how a setting of the knobs cuts it up."""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass

from stages.build.cpu import costs
from stages.build.cpu.contraction.problem import Problem
from stages.build.strips import Strips
from stages.ir.dtypes import DType
from stages.ir.index import ceil_div
from stages.ir.operators.convolution import Convolution
from stages.ir.target import Target
from stages.ir.task import Task

_FEWEST_CHANNELS = 16  # with fewer, the transforms cost more than the products save


@dataclass(frozen=True)
class WinogradKnobs:
    size: int  # of a tile of outputs, each way
    rows: int  # accumulators: `rows` tiles x `vectors` registers
    vectors: int
    block: int  # tiles that are transformed together, and then meet all of a group's weights
    groups: int  # of panels. Threads that divide the weights this way each transform the input for themselves


def convolution_of(task: Task, target: Target) -> tuple[Problem, Convolution] | None:
    problem = Problem.of(task, target)
    if not problem or problem.anchor.op != "conv" or task.graph.types[problem.lhs].dtype is not DType.FLOAT32:
        return None
    x, w = (task.graph.types[name].shape for name in problem.anchor.inputs)
    conv = Convolution.of(x, w, **problem.anchor.attrs)
    geometry = [(slide.kernel, slide.stride, slide.dilation) for slide in conv.sliding.slides]
    fits = geometry == [(3, 1, 1)] * 2 and conv.groups == 1 and conv.sliding.channels_last
    return (problem, conv) if fits and min(conv.inputs, conv.outputs) >= _FEWEST_CHANNELS else None


class Tiling:
    def __init__(self, problem: Problem, conv: Convolution, knobs: WinogradKnobs) -> None:
        self.span = knobs.size + 2
        self.points = self.span**2
        self.grid = (conv.sliding.batch, *(ceil_div(extent, knobs.size) for extent in conv.sliding.outputs))
        self.blocks = Strips.of(math.prod(self.grid), 1, knobs.block)
        self.rows = Strips.of(knobs.block, 1, knobs.rows)
        self.panels = Strips.of(conv.outputs, problem.lanes, knobs.vectors)
        self.group = ceil_div(self.panels.count, knobs.groups)
        self.line = self.panels.vectors * self.panels.lanes
        self.piece = conv.inputs * self.line  # of the weights, for one panel and one point
        skewed = functools.partial(costs.skewed, itemsize=problem.dtype.itemsize)
        self.tile_pitch = skewed(conv.inputs)
        self.input_pitch = skewed(knobs.block * self.tile_pitch)  # from point to point, like the next
        self.product_pitch = skewed(knobs.block * self.line)
