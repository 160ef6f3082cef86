"""Cutting a range into vectors, tiles and shares for threads.

The last strip is moved back until it ends where the range ends, so it repeats a little of its neighbour's work
and stores the same values again. That needs no mask, no scalar loop and no second copy of the code.

An open range may be shorter than a strip. So its last strip stays where it is, and goes vector by vector under a mask.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from stages.build.kernel.builder import Kernel
from stages.build.kernel.nodes import Load, parts
from stages.ir.dtypes import DType
from stages.ir.graph import Shape
from stages.ir.scalar.expr import Expr, IndexValue, below
from stages.ir.scalar.index import (
    Atom,
    Index,
    IndexLike,
    Position,
    Ratio,
    ceil_div,
    children,
    greatest,
    lanes,
    least,
    unflatten,
    variable,
)
from stages.ir.sizes import is_open
from stages.ir.target import Target
from stages.ir.task import Task


@dataclass(frozen=True)
class Strips:
    extent: int
    lanes: int
    width: int
    overlaps: bool = True  # the last one is moved back

    @staticmethod
    def of(extent: int, lanes: int, vectors: int) -> Strips:
        """Strips of `vectors` vectors each, or narrower if the range is."""
        if is_open(extent):
            return Strips(extent, lanes, lanes * vectors, overlaps=False)
        return Strips(extent, min(lanes, extent), min(lanes * vectors, extent))

    @property
    def count(self) -> int:
        return ceil_div(self.extent, self.width)

    @property
    def vectors(self) -> int:
        return ceil_div(self.width, self.lanes)

    def start(self, strip: IndexLike) -> Index:
        start = Index.of(strip) * self.width
        return least(start, self.extent - self.width) if self.overlaps else start

    def vector_start(self, strip: IndexLike, vector: Index) -> Index:
        """The first lane of one of `indices`, for a vector whose number is known only at run time."""
        return self.start(strip) + least(vector * self.lanes, self.width - self.lanes)

    def indices(self, strip: IndexLike) -> list[Index]:
        """The vectors of one strip. Unless it `overlaps`, those of the last may go past the end."""
        start = self.start(strip) + lanes(self.lanes)
        return [start + min(vector * self.lanes, self.width - self.lanes) for vector in range(self.vectors)]

    @property
    def has_tail(self) -> bool:
        return not self.overlaps and self.extent % self.width != 0

    def valid(self, first: Index) -> Expr:
        """The lanes of the vector from `first` on that lie in the range."""
        left = IndexValue(least(greatest(self.extent - first, 0), self.lanes))
        return IndexValue(lanes(self.lanes)).cast(DType.INT32) < left.cast(DType.INT32)

    def tail(self, kernel: Kernel, start: IndexLike) -> Iterator[Index]:
        """Opens a loop over the vectors from `start` to the end, under masks. Yields each one's first lane."""
        with kernel.loop(0, (self.extent - Index.of(start) + self.lanes - 1) // self.lanes) as vector:
            with kernel.masked(self.valid(first := start + vector * self.lanes)):
                yield first

    def cases(self, kernel: Kernel, strip: Index) -> Iterator[list[Index]]:
        """The vectors of one strip, once for each copy of the code that it takes. The caller writes that in between."""
        if not self.has_tail:
            yield self.indices(strip)
            return
        with kernel.when(below(self.start(strip) + self.width - 1, self.extent)):
            yield self.indices(strip)
        with kernel.otherwise():
            yield from ([first + lanes(self.lanes)] for first in self.tail(kernel, self.start(strip)))


def even_sizes(extent: int, limits: Iterable[int]) -> list[int]:
    """For each limit, the smallest size that covers `extent` in as few pieces as the limit does."""
    return sorted({ceil_div(extent, ceil_div(extent, max(limit, 1))) for limit in limits})


@dataclass(frozen=True)
class Lines:
    """A shape as `count` lines of `length` elements, where a line runs through the last axes."""

    outer: Shape
    inner: Shape

    @staticmethod
    def longest(shape: Shape, width: int, reads: Callable[[Position], Iterable[Expr]]) -> Lines:
        """The longest lines along which every vector that `reads` loads is contiguous or a broadcast."""
        last = max((axis for axis, extent in enumerate(shape) if extent != 1), default=0)
        for split in range(last):
            lines = Lines(shape[:split], shape[split:])
            strips = Strips.of(lines.length, width, 1)
            position = lines.position(variable(lines.count), strips.indices(variable(strips.count))[0])
            if all(_suits_vectors(part) for value in reads(position) for part in parts(value)):
                return lines
        return Lines(shape[:last], shape[last:])

    @property
    def count(self) -> int:
        return math.prod(self.outer)

    @property
    def length(self) -> int:
        return math.prod(self.inner)

    def position(self, line: IndexLike, along: IndexLike) -> Position:
        return (*unflatten(line, self.outer), *unflatten(along, self.inner))


def _suits_vectors(part: Expr) -> bool:
    """A test of a position, as in a concatenation, must not divide each lane by an open size."""
    if isinstance(part, IndexValue):
        return not any(map(_divides_lanes, part.index.terms))
    return not isinstance(part, Load) or part.index.lane_stride in (0, 1)


def _divides_lanes(atom: Atom) -> bool:
    return atom.lanes > 1 and (isinstance(atom, Ratio) or any(map(_divides_lanes, children(atom))))


@contextmanager
def shared_grid(
    kernel: Kernel, outer: IndexLike, inner: IndexLike, parallel: bool = True
) -> Iterator[tuple[Index, Index, Index]]:
    """Share a grid evenly, cell by cell. Loops over this thread's rows, giving each with its start and stop in it."""
    start, stop = kernel.share(Index.of(outer) * inner if isinstance(inner, Index) else outer * inner, parallel)
    with grid_rows(kernel, outer, inner, start, stop) as row:
        yield row


@contextmanager
def grid_rows(
    kernel: Kernel, outer: IndexLike, inner: IndexLike, start: Index, stop: Index
) -> Iterator[tuple[Index, Index, Index]]:
    """As `shared_grid`, for the cells from `start` to `stop`."""
    if outer == 1:
        yield Index.of(0), start, stop
        return
    with kernel.loop(start // inner, (stop + inner - 1) // inner) as row:
        if inner == 1:
            yield row, Index.of(0), Index.of(1)
        else:
            yield row, kernel.bind(greatest(start - row * inner, 0)), kernel.bind(least(stop - row * inner, inner))


def vector_lanes(task: Task, target: Target) -> int:
    """Lanes that fill a register with the task's result, or with its widest floating-point value."""
    dtypes = [each.dtype.compute for each in task.graph.types.values() if each.dtype.is_float]
    return min(map(target.lanes, [task.graph.types[task.output].dtype.compute, *dtypes]))
