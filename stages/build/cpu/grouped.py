"""The grouped template: convolution whose groups are so narrow that one vector holds several.

    for row in the thread's share, tile of `columns` outputs in it, vector of channels:
        for tap in the window, if inside the input:
            totals[column, d] += input[column, tap] * weights[tap, d]      # lane by lane, for each diagonal d
        output[column] = epilogue(sum over d of totals[column, d], with its lanes exchanged)

Diagonal `d` holds the weights from each lane to the lane whose number differs from it by an exclusive or with `d`.
So every lane multiplies, and lanes move only once for each output.
"""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Iterator
from dataclasses import dataclass

from stages.build.cpu import costs
from stages.build.cpu.contraction.space import UNHIDDEN_COLD, UNHIDDEN_NEAR
from stages.build.cpu.groups import Groups, convolution_of
from stages.build.cpu.tile import zeros
from stages.build.cpu.window import tiles_of
from stages.build.kernel.builder import Kernel, Module
from stages.build.kernel.nodes import Buffer, Load, Pick
from stages.build.kernel.strips import Strips, even_sizes
from stages.build.template import Template
from stages.ir.operators.convolution import Convolution
from stages.ir.scalar.expr import FALSE, TRUE, Expr, IndexValue, fma, inside, select
from stages.ir.scalar.index import Index, Position, ceil_div, lanes, unflatten
from stages.ir.target import Target
from stages.ir.task import Task

_UNROLLED_TAPS = 3
_MOST_COLUMNS = 12
_READ = 0.5  # cycles that a load adds to the multiplications


@dataclass(frozen=True)
class GroupedKnobs:
    columns: int


class _Problem(Groups):
    def __init__(self, task: Task, conv: Convolution, target: Target) -> None:
        super().__init__(task, conv)
        self.width = target.lanes(self.dtype)
        self.channels = Strips.of(conv.sliding.channels, self.width, 1)

    @staticmethod
    def of(task: Task, target: Target) -> _Problem | None:
        if not (task.anchor and (conv := convolution_of(task))):
            return None
        width, group = target.lanes(task.graph.types[task.anchor.output].dtype.compute), conv.inputs
        fits = 1 < group < width <= conv.sliding.channels and width % group == 0 and conv.outputs == group
        return _Problem(task, conv, target) if fits else None

    def diagonal(self, strip: Index, tap: Index, number: Index | int) -> Index:
        """Its place in the packed weights."""
        return ((strip * math.prod(self.kernel) + tap) * self.conv.inputs + number) * self.width + lanes(self.width)


def _space(task: Task, target: Target) -> Iterator[tuple[GroupedKnobs, float]]:
    if not (problem := _Problem.of(task.typical, target)):
        return
    group, length, rows = problem.conv.inputs, problem.conv.sliding.outputs[-1], math.prod(problem.rows)
    most = min(target.instructions.registers // group - 2, _MOST_COLUMNS)
    weights = task.graph.types[problem.anchor.inputs[1]].nbytes  # every tile reads them all
    core = costs.core_of(target)
    for columns in even_sizes(length, range(1, most + 1)):
        step = max(columns * group / costs.VECTOR_PORTS, costs.FMA_LATENCY) + _READ * (columns + group)
        tile = math.prod(problem.kernel) * step + 2 * columns * group
        compute = rows * ceil_div(length, columns) * problem.channels.count * tile
        again = ceil_div(rows, target.threads) * ceil_div(length, columns) * weights * (weights > target.l1_bytes / 2)
        moving = UNHIDDEN_NEAR * again / core.l2_rate + UNHIDDEN_COLD * weights / core.memory_rate / 2
        yield GroupedKnobs(columns), costs.simple_kernel(compute, task.nbytes, rows, target) + moving


def _pack(module: Module, problem: _Problem) -> Buffer:
    conv, width, name = problem.conv, problem.width, problem.anchor.inputs[1]
    shape = (problem.channels.count, math.prod(problem.kernel))
    kernel, packed = module.rearrangement(name, problem.dtype, math.prod(shape) * conv.inputs * width)
    with kernel.loop(*kernel.share(math.prod(shape))) as unit:
        strip, tap = unflatten(unit, shape)
        (outputs,), taps = problem.channels.indices(strip), unflatten(tap, problem.kernel)
        # For each input of a group, its weights to all outputs.
        lines = [problem.fused.value(name, conv.weight(outputs, Index.of(at), taps)) for at in range(conv.inputs)]
        own = kernel.local(IndexValue(lanes(width) % conv.inputs))
        for number in range(conv.inputs):
            diagonal, *others = (_exchanged(line, number) for line in lines)
            for at, other in enumerate(others, 1):
                diagonal = select(own.equals(at), other, diagonal)
            kernel.store(packed, problem.diagonal(strip, tap, number), diagonal)
    return packed


def _exchanged(vector: Expr, number: int) -> Expr:
    """A scalar is a weight that is the same in every lane."""
    return Pick(vector, [lane ^ number for lane in range(vector.lanes)]) if number and vector.lanes > 1 else vector


def _lower(task: Task, target: Target, knobs: GroupedKnobs) -> Module:
    module, problem = Module(task), _Problem.of(task, target)
    assert problem
    packed, sliding = _pack(module, problem), problem.conv.sliding
    kernel = module.kernel()
    with kernel.loop(*kernel.share(math.prod(problem.rows))) as row:
        for columns, is_inside in tiles_of(kernel, sliding.outputs[-1], knobs.columns, sliding.slides[-1]):
            with kernel.loop(0, problem.channels.count) as strip:
                _tile(kernel, problem, packed, unflatten(row, problem.rows), columns, strip, is_inside)
    return module


def _tile(
    kernel: Kernel,
    problem: _Problem,
    packed: Buffer,
    row: Position,
    columns: list[Index],
    strip: Index,
    is_inside: bool,
) -> None:
    slide, (channels,), group = problem.conv.sliding.slides[-1], problem.channels.indices(strip), problem.conv.inputs
    totals = zeros(kernel, len(columns), group, problem.dtype, problem.width)
    unrolled = slide.kernel if slide.kernel <= _UNROLLED_TAPS else 1
    with kernel.loop(0, math.prod(problem.kernel[:-1])) as outer_tap:
        seen_line, within = problem.line(row, outer_tap)
        with kernel.when(within), kernel.loop(0, slide.kernel // unrolled) as first:
            for tap in (first + offset for offset in range(unrolled)):
                places_of_weights = (problem.diagonal(strip, outer_tap * slide.kernel + tap, d) for d in range(group))
                diagonals = [kernel.local(Load(packed, place).in_order()) for place in places_of_weights]
                for column, line in zip(columns, totals, strict=True):
                    source = slide.source(column, tap)
                    if (counts := TRUE if is_inside else inside(source, slide.extent)) is FALSE:
                        continue
                    with kernel.when(counts):
                        seen = problem.fused.value(problem.anchor.inputs[0], (*seen_line, source, channels))
                        seen = kernel.local(seen.in_order() if isinstance(seen, Load) else seen)
                        for total, diagonal in zip(line, diagonals, strict=True):
                            kernel.assign(total, fma(seen, diagonal, total))
                    kernel.settle(line)
    sums = [functools.reduce(operator.add, map(_exchanged, line, range(group))) for line in totals]
    cells = [((*row, at, channels), {problem.anchor.output: total}) for at, total in zip(columns, sums, strict=True)]
    problem.fused.store_together(kernel, cells)


TEMPLATE = Template("grouped", GroupedKnobs, _space, _lower, for_open_sizes=True)
