"""The copies of a contraction's operands that its inner loop reads."""

from __future__ import annotations

import contextlib
import functools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from stages.build.cpu import costs
from stages.build.cpu.contraction.problem import Problem, Tiling, affine_load, stepping
from stages.build.cpu.tile import transposed
from stages.build.kernel.builder import Kernel, Module
from stages.build.kernel.nodes import Buffer, Load, Memory, loads
from stages.build.kernel.pieces import seams, strips_of_pieces
from stages.build.kernel.strips import Strips, shared_grid
from stages.ir.graph import Shape
from stages.ir.scalar.expr import Const, Expr, every, inside
from stages.ir.scalar.index import (
    ZERO,
    Index,
    Position,
    Product,
    ceil_div,
    flatten,
    lanes,
    least,
    monomial,
    unflatten,
    variable,
)
from stages.ir.sizes import is_open, larger, size_of, smaller, surely, typical

# Rows that lie a multiple of this apart compete for a few sets of the L1 cache.
ALIASING_BYTES = 512


def pack_rhs(module: Module, problem: Problem, tiling: Tiling) -> Buffer:
    """The right operand as `[batch, panel, pass, tap, step, line]`."""
    kernel, packed = module.rearrangement(problem.rhs, problem.word, count_pieces(problem, tiling) * tiling.piece)
    if _lies_along_k(problem):
        _pack_transposed(kernel, packed, problem, tiling)
        return packed
    width = tiling.panels.lanes
    with kernel.loop(*kernel.share(count_pieces(problem, tiling))) as piece:
        with steps_of_piece(kernel, problem, tiling, piece) as (step, positions):
            for vector, position in enumerate(positions):
                place = piece * tiling.piece + step * tiling.line + vector * width + lanes(width)
                kernel.store(packed, place, problem.packed_word(position))
    return packed


def count_pieces(problem: Problem, tiling: Tiling) -> int:
    return problem.batch // problem.sharers * tiling.panels.count * tiling.passes


@contextlib.contextmanager
def steps_of_piece(
    kernel: Kernel, problem: Problem, tiling: Tiling, piece: Index
) -> Iterator[tuple[Index, list[Position]]]:
    """Loops over them. Gives each one's number in the piece, and where its vectors lie in the right operand."""
    form, panels = problem.form, tiling.panels
    batch, panel, pass_ = unflatten(piece, (problem.batch // problem.sharers, panels.count, tiling.passes))
    leading, chunk = divmod(pass_, tiling.chunks) if problem.leading else (ZERO, pass_)
    with kernel.loop(0, tiling.taps) as tap:
        with kernel.loop(0, least(tiling.depth, problem.inner - chunk * tiling.depth)) as step:
            along = least(chunk * tiling.depth + step, problem.inner - 1)  # tells the bounds what the loop knows
            k = (*unflatten(leading, problem.leading), *unflatten(tap, problem.taps), along)
            at = unflatten(batch * problem.sharers, form.batch)
            yield tap * tiling.depth + step, [form.rhs(at, k, n) for n in panels.indices(panel)]


def _lies_along_k(problem: Problem) -> bool:
    """Whether the right operand is a transposed matrix, of which whole squares can be read."""
    form, width = problem.form, problem.target.lanes(problem.dtype)
    if problem.dot or problem.anchor.op != "matmul" or typical(form.n) < width or not surely(problem.inner >= width):
        return False

    def is_contiguous(k: Index, n: Index) -> bool:
        value = problem.fused.value(problem.rhs, form.rhs(tuple(map(variable, form.batch)), (k,), n))
        return all(load.index.lane_stride in (0, 1) for load in loads(value))

    k, n = variable(problem.inner - width + 1), variable(form.n - width + 1)
    return is_contiguous(k + lanes(width), n) and not is_contiguous(k, n + lanes(width))


def _pack_transposed(kernel: Kernel, packed: Buffer, problem: Problem, tiling: Tiling) -> None:
    form, panels, width = problem.form, tiling.panels, problem.lanes
    steps = Strips.of(problem.inner, width, 1)
    shape = (problem.batch // problem.sharers, panels.count)
    with kernel.loop(*kernel.share(math.prod(shape))) as unit:
        group, panel = unflatten(unit, shape)
        batch = group * problem.sharers
        needed = (
            panels.vectors
            if panels.overlaps
            else least(panels.vectors, ceil_div(form.n, width) - panel * panels.vectors)
        )
        with kernel.loop(0, needed) as vector, kernel.loop(0, steps.count) as strip:
            first, k = panels.vector_start(panel, vector), steps.indices(strip)
            columns = [first + n if panels.overlaps else least(first + n, form.n - 1) for n in range(width)]
            positions = [form.rhs(unflatten(batch, form.batch), tuple(k), n) for n in columns]
            square = [kernel.local(problem.operand(problem.rhs, position)) for position in positions]
            start = tiling.piece_offset(batch, panel, ZERO) + vector * width + lanes(width)
            for step, line in enumerate(transposed(kernel, square)):
                kernel.store(packed, start + (steps.start(strip) + step) * tiling.line, line.cast(packed.dtype))


@dataclass(frozen=True)
class Staging:
    """A copy of the part of a tensor that is read, with its prologue and its padding."""

    shape: Shape
    reach: Sequence[tuple[int, int]]  # along each axis, the first and the last place
    order: Sequence[int]  # of the axes in the copy
    value: Callable[[Position], Expr]
    padding: Expr
    lanes: int

    @staticmethod
    def of_lhs(problem: Problem) -> Staging:
        shape, value = problem.task.graph.types[problem.lhs].shape, functools.partial(problem.operand, problem.lhs)
        order = memory_order(shape, lambda position: affine_load(problem.fused.value(problem.lhs, position)))
        padding, width = Const(0, problem.dtype), problem.target.lanes(problem.dtype)
        return Staging(shape, problem.lhs_reach, order, value, padding, width)

    def write(self, module: Module) -> Callable[[Position], Load]:
        """Adds the kernel that makes the copy, and says how to read it."""
        shape, reach, dtype = self.shape, self.reach, self.padding.dtype
        *outer, last = order = self.order
        extents = [reach[axis][1] - reach[axis][0] + 1 for axis in order]
        length = extents[-1]
        if length * dtype.itemsize % ALIASING_BYTES == 0:
            extents[-1] += costs.CACHE_LINE // dtype.itemsize
        copy = module.scratch(Memory.SHARED, dtype, math.prod(extents))
        kernel = module.kernel()

        def fill(line: Index, start: int, stop: int, value: Callable[[Index], Expr] = lambda at: self.padding) -> None:
            if not surely(start >= stop):
                strips = Strips.of(stop - start, self.lanes, 1)
                with kernel.loop(0, strips.count) as strip:
                    for (at,) in strips.cases(kernel, strip):
                        kernel.store(copy, line + start + at, value(start + at))

        with _shared_lines(kernel, extents[:-1]) as place:
            source = {axis: at + reach[axis][0] for axis, at in zip(outer, place, strict=True)}

            def original(at: Index) -> Expr:
                position = source | {last: at + reach[last][0]}
                return self.value(tuple(position[axis] for axis in range(len(shape))))

            line = flatten(place, extents[:-1]) * extents[-1]
            start, stop = (smaller(larger(edge - reach[last][0], 0), length) for edge in (0, shape[last]))
            with kernel.when(every(*(inside(source[axis], shape[axis]) for axis in outer))):
                fill(line, 0, start)
                if inner := [] if is_open((start, stop)) else seams(lambda at: original(start + at), stop - start):
                    for (at,) in strips_of_pieces(kernel, [0, *inner, stop - start], self.lanes):
                        kernel.store(copy, line + start + at, original(start + at))
                else:
                    fill(line, start, stop, original)
                fill(line, stop, length)
            with kernel.otherwise():
                fill(line, 0, length)

        return lambda position: Load(copy, flatten([position[axis] - reach[axis][0] for axis in order], extents))


@contextlib.contextmanager
def _shared_lines(kernel: Kernel, shape: Sequence[int]) -> Iterator[Position]:
    """This thread's positions. Dividing by an open size is too slow to be done for each."""
    if is_open(tuple(shape[1:])):
        with shared_grid(kernel, math.prod(shape[:-1]), shape[-1]) as (row, start, stop):
            outer = tuple(map(kernel.bind, unflatten(row, shape[:-1])))
            with kernel.loop(start, stop) as at:
                yield (*outer, at)
    else:
        with kernel.loop(*kernel.share(math.prod(shape))) as unit:
            yield unflatten(unit, shape)


def memory_order(shape: Shape, source: Callable[[Position], Load | None]) -> list[int]:
    """A tensor's axes as its source holds them, so that a transposition costs nothing: only strides change."""
    position = tuple(map(variable, shape))
    load = source(position)

    def stride(axis: int) -> float:
        if shape[axis] == 1:
            return math.inf
        (atom,) = position[axis].terms
        if not load:
            return -axis
        for term, weight in load.index.terms.items():
            if stepping(term) is atom:
                sizes = [each for each in term.factors if each is not atom] if isinstance(term, Product) else []
                return abs(typical(size_of(monomial(weight, sizes))))
        return math.inf

    return sorted(range(len(shape)), key=stride, reverse=True)
