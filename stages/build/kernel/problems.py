"""Reductions as rows, and pools and depthwise convolutions as windows: what the CPU's and the GPU's templates share."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator

from stages.build.kernel.builder import Kernel
from stages.build.kernel.fused import Cell, Fused, Homes
from stages.build.kernel.nodes import Local, Pick, parts
from stages.build.kernel.strips import Lines, Strips, vector_lanes
from stages.ir.graph import Node
from stages.ir.operators import OPERATORS
from stages.ir.operators.operator import Window
from stages.ir.scalar.expr import TRUE, Const, Expr, every, guarded, inside
from stages.ir.scalar.index import ZERO, Index, Position, unflatten, variable
from stages.ir.sizes import is_open
from stages.ir.target import Target
from stages.ir.task import Task

_COSTLY = 12  # expressions. Fewer are computed again as quickly as they are stored and loaded
_UNROLLED_TAPS = 9


class Rows:
    def __init__(self, task: Task, anchor: Node, target: Target, homes: Homes | None = None) -> None:
        self.fused = Fused(task, homes)
        self.types = task.graph.types
        self.domain = self.types[anchor.inputs[0]].shape
        self.axes = anchor.attrs["axes"]
        self.row_shape = self.types[anchor.output].shape
        self.lanes = vector_lanes(task, target)
        self.per_row = self._per_row_nodes(task)
        self.placeholders = {node.output: Local(self.types[node.output].dtype.compute, 1) for node in self.per_row}
        # What each pass over the reduced axes computes.
        self.passes = [node.inputs[0] for node in self.per_row if OPERATORS[node.op].fold]
        self.is_reduced = self.fused.shape == self.row_shape  # the result has one element for each row
        self.passes += [self.fused.result] * (not self.is_reduced)

        kept = tuple(extent for axis, extent in enumerate(self.domain) if axis not in self.axes)
        self.extents = reduced = tuple(self.domain[axis] for axis in self.axes)
        self.along = max((axis for axis, extent in enumerate(self.domain) if extent != 1), default=-1) in self.axes
        self.slabs = math.prod(self.domain[: min(self.axes, default=0)])  # stretches of memory that no reduction leaves
        self.kept, self.reduced = Lines(kept, ()), Lines(reduced, ())
        if self.along:
            row = tuple(map(variable, kept))
            self.reduced = Lines.longest(reduced, self.lanes, lambda at: self._reads(row, at))
        else:
            at = tuple(map(variable, reduced))
            self.kept = Lines.longest(kept, self.lanes, lambda row: self._reads(row, at))

    def _per_row_nodes(self, task: Task) -> list[Node]:
        """The reductions, and what is computed from them once a row."""
        found: dict[str, Node] = {}
        for node in task.graph.nodes:
            follows = OPERATORS[node.op].scalar and any(name in found for name in node.inputs)
            if OPERATORS[node.op].fold or (follows and self.types[node.output].shape == self.row_shape):
                found[node.output] = node
        return list(found.values())

    def _reads(self, row: Position, at: Position) -> Iterator[Expr]:
        for name in (*self.passes, self.fused.result):
            yield self.fused.value(name, self.position(row, at), self.placeholders)

    def size(self, name: str, kept: Iterable[str] = ()) -> int:
        """How many expressions one element of a tensor takes."""
        known = self.placeholders | {each: Local(self.types[each].dtype.compute, 1) for each in kept}
        return len(parts(self.fused.value(name, tuple(map(variable, self.domain)), known)))

    def worth_keeping(self) -> dict[str, int]:
        """The costly tensors that several passes need, each with the first of those."""
        first: dict[str, int] = {}
        kept: dict[str, int] = {}
        for number, root in enumerate(self.passes):
            pending, seen = [root], set(self.placeholders)
            while pending:
                name = pending.pop()
                if name in seen or name not in self.fused.producers or self.types[name].shape != self.domain:
                    continue
                seen.add(name)
                if first.setdefault(name, number) < number and (name in kept or self.size(name, kept) >= _COSTLY):
                    kept[name] = first[name]
                else:
                    pending += self.fused.producers[name].inputs
        return {name: kept[name] for name in self.fused.producers if name in kept}

    def position(self, row: Position, at: Position | None = None) -> Position:
        kept, reduced = iter(row), iter(at or (ZERO,) * len(self.axes))
        return tuple(next(reduced if axis in self.axes else kept) for axis in range(len(self.domain)))

    def strips(self, vectors: int) -> tuple[Strips, Strips]:
        """Of a line of the kept axes, and of a line of the reduced ones. One of the two is a single element."""
        return Strips.of(self.kept.length, self.lanes, vectors), Strips.of(self.reduced.length, self.lanes, vectors)


def fold_lanes(vector: Expr, combine: Callable[[Expr, Expr], Expr]) -> Expr:
    if vector.lanes == 1:
        return vector
    half = vector.lanes // 2
    result = fold_lanes(combine(Pick(vector, range(half)), Pick(vector, range(half, 2 * half))), combine)
    return combine(result, Pick(vector, [2 * half])) if vector.lanes % 2 else result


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

    def row(self, kernel: Kernel, number: Index) -> Position:
        """A row's place on the `row_axes`. Dividing by open sizes is done here, once."""
        place = unflatten(number, self.row_shape)
        return tuple(map(kernel.bind, place)) if is_open(tuple(self.row_shape)) else place

    def position(self, row: Position, column: Index, channel: Index) -> Position:
        at = dict(zip(self.row_axes, row, strict=True))
        at |= {self.column_axis: column, self.channel_axis: channel}
        return tuple(at[axis] for axis in range(len(at)))


def fold_taps(
    kernel: Kernel, nest: Windows, positions: list[Position], lanes: int, is_inside: bool = False
) -> list[Cell]:
    """Returns what is to be stored. The caller may know that the columns touch no padding."""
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
            for position, total, offset in _by_pixel(nest, positions, totals, unrolled):
                tap = first_tap + offset
                counts = TRUE if is_inside else inside(slide.source(position[nest.column_axis], tap), slide.extent)
                kernel.assign(total, guarded(counts, window.step(total, position, (*taps, tap), operands), total))
    return [(at, {nest.anchor.output: window.finish(total, at)}) for at, total in zip(positions, totals, strict=True)]


def _by_pixel(
    nest: Windows, positions: list[Position], totals: list[Local], taps: int
) -> list[tuple[Position, Local, int]]:
    """Each total's taps. Those that see one pixel come together, so that it takes a register only briefly."""
    channels = list(dict.fromkeys(position[nest.channel_axis] for position in positions))

    def order(step: tuple[Position, Local, int]) -> tuple[int, int]:
        position, _, tap = step
        return channels.index(position[nest.channel_axis]), nest.slide.source(position[nest.column_axis], tap).offset

    return sorted(((*each, tap) for each in zip(positions, totals, strict=True) for tap in range(taps)), key=order)
