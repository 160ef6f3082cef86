"""The transpose template: a map whose inputs lie contiguously along other axes than its output does.

for block of strips along the output's lines, in the thread's share:
    for strip across them, strip along them in the block:
        square = group(strip across, each place of the strip along)      # one whole vector for each place
        output[strip across, strip along] = square, transposed in registers
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

from stages.build.cpu import costs
from stages.build.cpu.tile import transposed
from stages.build.kernel.builder import Module
from stages.build.kernel.fused import Fused
from stages.build.kernel.nodes import loads, parts
from stages.build.kernel.strips import Strips, even_sizes, vector_lanes
from stages.build.template import Template
from stages.ir.dtypes import DType
from stages.ir.graph import Shape
from stages.ir.scalar.expr import TRUE, Expr, below, every
from stages.ir.scalar.index import Index, ceil_div, lanes, least, unflatten, variable
from stages.ir.sizes import typical
from stages.ir.target import Target
from stages.ir.task import Task

_LONGEST_BODY = 40  # expressions for one vector, of which a square has many
_WIDEST = 16  # lanes. A larger square of bytes takes seconds to build, and runs no quicker


@dataclass(frozen=True)
class TransposeKnobs:
    block: int  # strips along a line of the output that are written in a row


@dataclass(frozen=True)
class _Squares:
    """The output as matrices, each of whose three sizes is a run of its axes."""

    fused: Fused
    width: int
    runs: tuple[Shape, Shape, Shape]

    @property
    def sizes(self) -> list[int]:
        return [math.prod(run) for run in self.runs]

    def column(self, matrix: Index, first: Index, place: Index) -> Expr:
        """The vector of rows from `first` on, at one place along them."""
        at = map(unflatten, (matrix, first + lanes(self.width), place), self.runs)
        return self.fused.value(self.fused.result, tuple(itertools.chain(*at)))

    def sample(self) -> Expr:
        matrices, rows, length = self.sizes
        return self.column(variable(matrices), variable(rows - self.width + 1), variable(length))


def _squares(task: Task, target: Target) -> _Squares | None:
    if task.anchor or all(node.op != "transpose" for node in task.graph.nodes):
        return None
    fused, width = Fused(task), min(vector_lanes(task, target), _WIDEST)
    ends = itertools.combinations(range(len(fused.shape)), 2)
    splits = (_Squares(fused, width, (fused.shape[:i], fused.shape[i:j], fused.shape[j:])) for i, j in ends)
    for each in sorted(splits, key=lambda each: -typical(each.sizes[1])):
        if min(map(typical, each.sizes[1:])) >= width and fused.output.dtype is not DType.BOOL:
            value = each.sample()
            strides = {load.index.lane_stride for load in loads(value)}
            if strides - {0} == {1} and len(parts(value)) <= _LONGEST_BODY:
                return each
    return None


def _space(task: Task, target: Target) -> Iterator[tuple[TransposeKnobs, float]]:
    if not (squares := _squares(task, target)):
        return
    matrices, rows, length = map(typical, squares.sizes)
    width, strips = squares.width, ceil_div(length, squares.width)
    vector = width.bit_length() + len(parts(squares.sample())) / costs.VECTOR_PORTS
    compute = matrices * ceil_div(rows, width) * strips * width * vector
    for block in even_sizes(strips, (4, 1, 16, 64)):
        # Short runs of stores are followed less well by the hardware's prefetcher, and long ones crowd the cache.
        traffic = int(task.nbytes * (1 + abs(math.log2(block / 16)) / 20))
        yield TransposeKnobs(block), costs.simple_kernel(compute, traffic, matrices * ceil_div(strips, block), target)


def _lower(task: Task, target: Target, knobs: TransposeKnobs) -> Module:
    module, squares = Module(task), _squares(task, target)
    assert squares
    (matrices, rows, length), width, output = squares.sizes, squares.width, squares.fused.output
    across, along = Strips(rows, width, width), Strips(length, width, width)
    kernel, blocks = module.kernel(), ceil_div(along.count, knobs.block)
    with kernel.when(fit := every(below(width - 1, rows), below(width - 1, length))):
        with kernel.loop(*kernel.share(matrices * blocks)) as unit:
            matrix, block = unflatten(unit, (matrices, blocks))
            with kernel.loop(0, across.count) as down:
                with kernel.loop(block * knobs.block, least((block + 1) * knobs.block, along.count)) as strip:
                    top, left = kernel.bind(across.start(down)), kernel.bind(along.start(strip))
                    columns = (squares.column(matrix, top, left + place).cast(output.dtype) for place in range(width))
                    for row, line in enumerate(transposed(kernel, [kernel.local(each, width) for each in columns])):
                        kernel.store(output, (matrix * rows + top + row) * length + left + lanes(width), line)
    if fit is not TRUE:  # an open size may be less than a square's
        with kernel.otherwise(), kernel.loop(*kernel.share(matrices * rows)) as unit, kernel.loop(0, length) as place:
            at = map(unflatten, (*divmod(unit, rows), place), squares.runs)
            squares.fused.store(kernel, tuple(itertools.chain(*at)))
    return module


TEMPLATE = Template("transpose", TransposeKnobs, _space, _lower, for_open_sizes=True)
