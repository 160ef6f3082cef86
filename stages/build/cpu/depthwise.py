"""The depthwise template: a depthwise convolution of narrow integers, with a dot instruction for a column of taps.

for band of `rows` output rows, strip of channels in the thread's share:
    for column of the output:
        words[column] = the band's input rows, interleaved      # each lane has one channel of several rows
        for row in the band:
            output[row, column, strip] = epilogue(sum of dot(words[tap], weights[row, tap]))

Words stay in registers for as long as the window covers their column. All rows of a band read the same ones, each with
weights that are zero for the input rows that it does not see.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from stages.build.cpu import costs
from stages.build.kernel.builder import Kernel, Module
from stages.build.kernel.fused import Fused
from stages.build.kernel.nodes import Buffer, Dot, Load, Local, Pick, parts
from stages.build.template import Template
from stages.ir.dots import DOTS, DotInstruction, offered
from stages.ir.dtypes import DType
from stages.ir.operators.convolution import Convolution
from stages.ir.scalar.expr import TRUE, Const, Expr, below, every, guarded, inside
from stages.ir.scalar.index import ZERO, Index, ceil_div, greatest, lanes, least, unflatten, variable
from stages.ir.sizes import is_open
from stages.ir.target import Target
from stages.ir.task import Task

_BLOCK = 16  # bytes, within which a processor interleaves two vectors in one step
_FEWEST_LANES = 4
_LONGEST_STEP = 120  # dot instructions, so that builds stay quick


@dataclass(frozen=True)
class DepthwiseKnobs:
    rows: int
    lanes: int  # of a vector of totals. A strip has one such vector for each of the instruction's terms
    dot: str


class _Problem:
    def __init__(self, task: Task, conv: Convolution, knobs: DepthwiseKnobs) -> None:
        assert task.anchor
        self.anchor, self.fused, self.knobs, self.dot = task.anchor, Fused(task), knobs, DOTS[knobs.dot]
        self.sliding, (self.down, self.across) = conv.sliding, conv.sliding.slides
        self.image = task.graph.types[self.anchor.inputs[0]].dtype
        self.bands = ceil_div(self.sliding.outputs[0], knobs.rows)
        # If the instruction takes the other sign, the image is read as less by this, and the totals make it up.
        self.offset = 0 if _holds(self.dot.left, self.image) else self.image.limits[0] - self.dot.left.limits[0]

    @cached_property
    def words(self) -> list[list[int]]:
        """The input rows in each, counted from the band's first."""
        down, terms = self.down, self.dot.terms
        seen = sorted(
            {row * down.stride + tap * down.dilation for row in range(self.knobs.rows) for tap in range(down.kernel)}
        )
        return [seen[first : first + terms] for first in range(0, len(seen), terms)]

    def tap_of(self, row: int, source: int) -> int | None:
        tap, between = divmod(source - row * self.down.stride, self.down.dilation)
        return tap if 0 <= tap < self.down.kernel and not between else None

    @cached_property
    def uses(self) -> list[tuple[int, int]]:
        """Each row of a band, with each word that it sees a part of."""
        pairs = itertools.product(range(self.knobs.rows), range(len(self.words)))
        return [(row, word) for row, word in pairs if any(self.tap_of(row, at) is not None for at in self.words[word])]

    @cached_property
    def held(self) -> list[int]:
        """The columns of a window that it or a later one reads."""
        across = self.across
        return sorted(
            {at for tap in range(0, across.span, across.dilation) for at in range(tap, across.span, across.stride)}
        )

    @cached_property
    def runs(self) -> list[tuple[int, int, int]]:
        """Strips of one width, as their lanes, their first channel and their number. The last may overlap."""
        terms, width = self.dot.terms, self.knobs.lanes
        whole, rest = divmod(self.sliding.channels, terms * width)
        narrow = max(1 << (ceil_div(max(rest, 1), terms) - 1).bit_length(), _FEWEST_LANES)
        if not rest or narrow == width:
            return [(width, 0, whole + bool(rest))]
        return [(width, 0, whole), (narrow, whole * terms * width, 1)]

    def weights(self, use: int, tap: Index | int, channel: Index) -> Index:
        """The place of a word's first weight in the packed copy."""
        return ((use * self.across.kernel + tap) * self.sliding.channels + channel) * self.dot.terms


def _holds(wide: DType, narrow: DType) -> bool:
    return narrow.is_integer and wide.limits[0] <= narrow.limits[0] and narrow.limits[1] <= wide.limits[1]


def _convolution(task: Task) -> Convolution | None:
    anchor = task.anchor
    if not anchor or anchor.op != "conv" or anchor.attrs.get("into") != DType.INT32:
        return None
    x, w = (task.graph.types[name].shape for name in anchor.inputs)
    conv = Convolution.of(x, w, **anchor.attrs)
    fits = conv.sliding.channels_last and len(x) == 4 and not is_open((x[-1], *w))
    return conv if fits and conv.is_depthwise and conv.outputs == 1 else None


def _quickest_dot(task: Task, target: Target) -> DotInstruction | None:
    assert task.anchor
    x, w = (task.graph.types[name].dtype for name in task.anchor.inputs)
    exact = (dot for dot in offered(target) if not dot.saturates)
    return next((dot for dot in exact if x.itemsize <= dot.left.itemsize and _holds(dot.right, w)), None)


def _space(task: Task, target: Target) -> Iterator[tuple[DepthwiseKnobs, float]]:
    if not (_convolution(task) and (conv := _convolution(task := task.typical))):
        return
    if not (dot := _quickest_dot(task, target)):
        return
    widest = target.lanes(DType.INT32)
    for width, rows in itertools.product((widest, widest // 2, widest // 4), (1, 2, 3, 4)):
        problem = _Problem(task, conv, knobs := DepthwiseKnobs(rows, width, dot.name))
        fits = width >= _FEWEST_LANES and width * dot.terms <= conv.sliding.channels and rows <= conv.sliding.outputs[0]
        if fits and len(problem.uses) * problem.across.kernel * dot.terms <= _LONGEST_STEP:
            units = conv.sliding.batch * problem.bands * sum(count for *_, count in problem.runs)
            yield knobs, costs.simple_kernel(units * _cycles_of_a_strip(problem, target), task.nbytes, units, target)


def _cycles_of_a_strip(problem: _Problem, target: Target) -> float:
    fused, dot, across = problem.fused, problem.dot, problem.across
    known = {problem.anchor.output: Local(DType.INT32, 1)}
    epilogue = len(parts(fused.value(fused.result, tuple(map(variable, fused.shape)), known))) / 3
    fresh = sum(at + across.stride >= across.span for at in problem.held)
    column = len(problem.words) * dot.terms * (1 + math.log2(dot.terms))
    spilt = max(len(problem.held) * len(problem.words) * dot.terms + dot.terms - target.vector_registers, 0)
    sums = dot.terms * (len(problem.uses) * across.kernel * dot.cost + problem.knobs.rows * epilogue)
    steps = problem.sliding.outputs[1] * (fresh * column + sums + 2 * spilt + 4)
    return (steps + len(problem.held) * column) / costs.VECTOR_PORTS


def _pack(module: Module, problem: _Problem) -> Buffer:
    name, channels, dot = problem.anchor.inputs[1], problem.sliding.channels, problem.dot
    size = len(problem.uses) * problem.across.kernel * channels * dot.terms
    kernel, packed = module.rearrangement(name, dot.right, size)
    with kernel.loop(*kernel.share(channels)) as channel, kernel.loop(0, problem.across.kernel) as column:
        for (use, (row, word)), term in itertools.product(enumerate(problem.uses), range(dot.terms)):
            sources = problem.words[word]
            tap = problem.tap_of(row, sources[term]) if term < len(sources) else None
            weight = (
                Const(0, dot.right)
                if tap is None
                else problem.fused.value(name, (Index.of(tap), column, ZERO, channel))
            )
            kernel.store(packed, problem.weights(use, column, channel) + term, weight.cast(dot.right))
    return packed


def _interleaved(rows: Sequence[Expr]) -> list[Expr]:
    """As many vectors, in which each channel has its element of every row side by side.

    Interleaving works within blocks. So the channels are first dealt out among those, and come out in their order.
    """
    size, count = rows[0].lanes, len(rows)
    block = min(size, _BLOCK // rows[0].dtype.itemsize)
    run, firsts = block // count, range(0, size, block)
    dealt = [
        number * size // count + first // count + at for first in firsts for number in range(count) for at in range(run)
    ]

    def merged(vectors: Sequence[Expr]) -> list[Expr]:
        if not (unit := len(vectors) // 2):
            return list(vectors)
        halves = (
            [
                first + start + at + side
                for first in firsts
                for start in starts
                for side in (0, size)
                for at in range(unit)
            ]
            for starts in (range(0, block // 2, unit), range(block // 2, block, unit))
        )
        pairs = zip(merged(vectors[:unit]), merged(vectors[unit:]), strict=True)
        return [Pick(a, half, b) for (a, b), half in itertools.product(pairs, halves)]

    return merged([Pick(row, dealt) if size > block and count > 1 else row for row in rows])


class _Walk:
    """Writes the loop along one band, for the strip of channels from `first` on."""

    def __init__(
        self, kernel: Kernel, problem: _Problem, packed: Buffer, item: Index, top: Index, first: Index, width: int
    ) -> None:
        self.kernel, self.problem, self.packed, self.item, self.top = kernel, problem, packed, item, top
        self.first, self.width = first, width
        self.starts = [first + vector * width for vector in range(problem.dot.terms)]

    def write(self) -> None:
        kernel, problem, across = self.kernel, self.problem, self.problem.across
        kept = {at: self._column(ZERO, at) for at in problem.held if at + across.stride < across.span}
        firsts = [self._first_total(start) for start in self.starts]
        with kernel.loop(0, problem.sliding.outputs[1]) as column:
            window = {at: kept.get(at) or self._column(column, at) for at in problem.held}
            for row in range(problem.knobs.rows):
                with kernel.when(below(self.top + row, problem.sliding.outputs[0]) if row else TRUE):
                    self._store(row, column, firsts, window)
            for at, words in kept.items():
                for word, following in zip(words, window[at + across.stride], strict=True):
                    kernel.assign(word, following)

    def _column(self, column: Index, at: int) -> list[Local]:
        """The vectors of each word in turn, at a place in the window of an output column."""
        kernel, problem, dot = self.kernel, self.problem, self.problem.dot
        down, across, name = problem.down, problem.across, problem.anchor.inputs[0]
        x, channels = across.source(column, 0) + at, self.first + lanes(self.width * dot.terms)

        def line(source: int) -> Expr:
            y = down.source(self.top, 0) + source
            exists = every(inside(y, down.extent), inside(x, across.extent))
            value = guarded(exists, problem.fused.value(name, (self.item, y, x, channels)), 0)
            value = (value.cast(DType.INT32) - problem.offset).cast(dot.left) if problem.offset else value
            return kernel.local(value, channels.lanes)

        result = []
        for sources in problem.words:
            lines = list(map(line, sources))
            lines += lines[-1:] * (dot.terms - len(lines))
            result += kernel.together([each.cast(dot.left) for each in _interleaved(lines)])
        return result

    def _weights(self, use: int, tap: int, start: Index) -> Load:
        place = self.problem.weights(use, tap, start)
        return Load(self.packed, place + lanes(self.width * self.problem.dot.terms), ordered=True)

    def _first_total(self, start: Index) -> Local:
        """The weights times what was taken off the image."""
        kernel, problem, dot = self.kernel, self.problem, self.problem.dot
        total = kernel.local(Const(0, DType.INT32), self.width)
        if problem.offset:
            ones = kernel.local(Const(1, dot.left), self.width * dot.terms)
            uses = (use for use, (row, _) in enumerate(problem.uses) if not row)
            for use, tap in itertools.product(uses, range(problem.across.kernel)):
                kernel.assign(total, Dot(dot, total, ones, self._weights(use, tap, start)))
            kernel.assign(total, total * problem.offset)
        return total

    def _store(self, row: int, column: Index, firsts: Sequence[Local], window: dict[int, list[Local]]) -> None:
        kernel, problem, dot = self.kernel, self.problem, self.problem.dot
        totals = [kernel.local(each) for each in firsts]
        for (use, (user, word)), tap in itertools.product(enumerate(problem.uses), range(problem.across.kernel)):
            vectors = window[tap * problem.across.dilation][word * dot.terms :]
            for total, vector, start in zip(totals, vectors, self.starts, strict=False) if user == row else ():
                kernel.assign(total, Dot(dot, total, vector, self._weights(use, tap, start)))
        cells = [
            ((self.item, self.top + row, column, start + lanes(self.width)), {problem.anchor.output: total})
            for start, total in zip(self.starts, totals, strict=True)
        ]
        problem.fused.store_together(kernel, cells)


def _lower(task: Task, target: Target, knobs: DepthwiseKnobs) -> Module:
    module, conv = Module(task), _convolution(task)
    assert conv
    problem = _Problem(task, conv, knobs)
    packed, terms, channels = _pack(module, problem), problem.dot.terms, conv.sliding.channels
    kernel, shape = module.kernel(), (conv.sliding.batch, problem.bands, sum(count for *_, count in problem.runs))
    with kernel.loop(*kernel.share(math.prod(shape))) as unit:
        item, band, strip = map(kernel.bind, unflatten(unit, shape))
        for width, start, count in problem.runs:
            number = strip - start // (terms * knobs.lanes)
            with kernel.when(inside(number, count)):
                first = kernel.bind(greatest(least(start + number * terms * width, channels - terms * width), 0))
                _Walk(kernel, problem, packed, item, band * knobs.rows, first, width).write()
    return module


TEMPLATE = Template("depthwise", DepthwiseKnobs, _space, _lower, packing=("rows", "dot"), for_open_sizes=True)
