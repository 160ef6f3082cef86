"""The same convolution a line of its output at a time, for a chain. The latest transformed rows are kept in a ring.

for row of the input that the line needs, and no earlier one did:
    inputs[point, row % ring, tile, filter, channel] = the row, transformed
for panel, strip of `rows` tiles in the line:
    multiply and finish, as the template does
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

from stages.build.cpu import costs
from stages.build.cpu.contraction.problem import Problem
from stages.build.cpu.contraction.space import register_tiles
from stages.build.cpu.winograd.transforms import Rounded
from stages.build.cpu.winograd_1d.nest import Nest
from stages.build.cpu.winograd_1d.space import INPUT_POINT, algorithms, strip_cycles
from stages.build.cpu.winograd_1d.tiling import Tiling, Winograd1dKnobs, convolution_of
from stages.build.kernel.builder import Kernel, Module
from stages.ir.dtypes import DType
from stages.ir.operators.convolution import Convolution
from stages.ir.scalar.expr import Const, IndexValue
from stages.ir.scalar.index import ZERO, Index, ceil_div, greatest, least
from stages.ir.target import Target
from stages.ir.task import Task

_TILES_KEPT = 2

Setting: TypeAlias = tuple[int, int, int, int]  # the knobs `rows`, `vectors`, `size` and `taps`


class _Tiling(Tiling):
    def __init__(self, problem: Problem, conv: Convolution, setting: Setting) -> None:
        rows, vectors, size, taps = setting
        super().__init__(problem, conv, Winograd1dKnobs(size, taps, rows, vectors, 1, 1, 1))
        self.row_strips, self.ring = ceil_div(self.row_tiles, rows), 1 << (self.down.span - 1).bit_length()
        self.point_pitch = costs.skewed(self.ring * self.row_strips * rows * self.tile_pitch, problem.dtype.itemsize)

    def slot(self, row: Index) -> Index:
        """The first tile of a row of the padded input."""
        return row % self.ring * (self.row_strips * self.knobs.rows)


def settings(task: Task, target: Target) -> dict[Setting, float]:
    """Each with the cycles that a line takes."""
    if not (served := convolution_of(task, target) and convolution_of(task.typical, target)):
        return {}
    (problem, conv), found = served, {}
    for size, taps in algorithms(conv):
        for rows, vectors in register_tiles(problem, ceil_div(conv.sliding.outputs[-1], size))[:_TILES_KEPT]:
            tiling = _Tiling(problem, conv, setting := (rows, vectors, size, taps))
            patches = tiling.phases * tiling.row_tiles * tiling.filters * ceil_div(conv.inputs, problem.lanes)
            multiplying = tiling.row_strips * tiling.panels.count * sum(strip_cycles(problem, tiling))
            found[setting] = patches * tiling.points * INPUT_POINT + multiplying
    return found


def lines_of(
    module: Module, kernel: Kernel, problem: Problem, image: Index, setting: Setting
) -> Callable[[Index], None]:
    """What writes a line of one image. They must come from the top down."""
    served = convolution_of(problem.task, problem.target)
    assert served
    tiling = _Tiling(problem, served[1], setting)
    knobs, down = tiling.knobs, tiling.down
    nest = Nest(module, problem, served[1], tiling, Rounded(knobs.size, knobs.taps))
    done = kernel.local(Const(0, DType.INT64))  # rows of the padded input

    def write(line: Index) -> None:
        top = kernel.bind(line * down.stride)
        with kernel.loop(greatest(top, kernel.index(done, top + down.span)), top + down.span) as row:
            nest.transform_row(kernel, image, row - down.before, (0, tiling.row_tiles), kernel.bind(tiling.slot(row)))
        kernel.assign(done, IndexValue(top + down.span))
        with kernel.loop(0, tiling.panels.count) as panel, kernel.loop(0, tiling.row_strips) as strip:
            for begin, end, steps in nest.stretches():
                with kernel.loop(begin, end) as point:
                    nest.multiply(kernel, strip, panel, point, ZERO, steps, lambda lower: tiling.slot(top + lower))
            with kernel.loop(0, least(knobs.rows, tiling.row_tiles - strip * knobs.rows)) as tile:
                nest.finish(kernel, image, line * tiling.row_tiles + strip * knobs.rows, tile, panel)

    return write
