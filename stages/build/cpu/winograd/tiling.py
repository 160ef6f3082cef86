"""Which convolutions Winograd's method serves, and how a setting of the knobs cuts them up."""

from __future__ import annotations

import math
from dataclasses import dataclass

from stages.build.cpu import costs
from stages.build.cpu.contraction.problem import Problem
from stages.build.cpu.contraction.words import WordProblem
from stages.build.cpu.winograd.transforms import EXACT_SUMS
from stages.build.kernel.strips import Strips
from stages.ir.dots import offered
from stages.ir.dtypes import DType
from stages.ir.operators.convolution import Convolution
from stages.ir.scalar.index import ceil_div
from stages.ir.sizes import is_open
from stages.ir.target import Target
from stages.ir.task import Task

CHUNK = 4  # vectors of channels that are transformed together, which keeps the small buffer in L1


@dataclass(frozen=True)
class WinogradKnobs:
    size: int  # of a tile of outputs, each way
    rows: int  # accumulators: `rows` tiles x `vectors` registers
    vectors: int
    block: int  # tiles that are transformed together, and then meet all of a group's weights
    groups: int  # of panels. Threads that divide the weights this way each transform the input for themselves


def convolution_of(task: Task, target: Target) -> tuple[Problem, Convolution] | None:
    problem = Problem.of(task, target)
    if not problem or problem.anchor.op != "conv":
        return None
    x, w = (task.graph.types[name] for name in problem.anchor.inputs)
    conv, into = Convolution.of(x.shape, w.shape, **problem.anchor.attrs), problem.anchor.attrs.get("into")
    if not (conv.suits_winograd and conv.sliding.channels_last):
        return None
    if into is None:
        return (problem, conv) if x.dtype is DType.FLOAT32 else None
    if into != DType.INT32 or x.dtype.itemsize + w.dtype.itemsize > 2 or is_open(conv.inputs):
        return None
    dot = next(each for each in offered(target) if each.left is DType.INT16)
    largest = 9 * conv.inputs * math.prod(max(map(abs, each.dtype.limits)) for each in (x, w))
    return (WordProblem(task, target, dot), conv) if largest < EXACT_SUMS and conv.inputs % dot.terms == 0 else None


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
        # The dtype of the transformed operands, and how many channels of them one step takes.
        self.dtype, self.terms = (problem.dot.left, problem.dot.terms) if problem.dot else (problem.dtype, 1)
        self.chunks = Strips.of(conv.inputs, problem.lanes * problem.dtype.itemsize // self.dtype.itemsize, CHUNK)
        self.steps = conv.inputs // self.terms
        self.piece = conv.inputs * self.line  # of the weights, for one panel and one point
        self.tile_pitch = costs.skewed(conv.inputs, self.dtype.itemsize)
        # From point to point.
        self.input_pitch = costs.skewed(knobs.block * self.tile_pitch, self.dtype.itemsize)
        self.product_pitch = costs.skewed(knobs.block * self.line, problem.dtype.itemsize)
