"""The loop nest of scatters.

    work = the first operand                           # the output itself, if nothing more is to be done to it
    for line in the thread's lines of the free axes:
        for step in the other axes:                    # in order, since updates may meet
            for vector in the thread's part of the line:
                work[place] = combine(work[place], update)
    output = epilogue(work)

An update must be made exactly once, so a line ends in a narrower or a masked vector, and never overlaps.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping

from stages.build.cpu.serial.problem import GATHER, Option, Problem, SerialKnobs
from stages.build.kernel.builder import Kernel, Module
from stages.build.kernel.nodes import Buffer, Load, Memory
from stages.build.kernel.strips import Lines, Strips, shared_grid
from stages.ir.operators.operator import Scatter
from stages.ir.scalar.expr import Expr, below
from stages.ir.scalar.index import ZERO, Index, Position, ceil_div, flatten, lanes, least, unflatten, variable
from stages.ir.sizes import is_open, typical


class ScatterNest:
    def __init__(self, problem: Problem, scatter: Scatter) -> None:
        self.problem, self.scatter = problem, scatter
        self.x, self.updates = problem.operands[0], problem.operands[-1]
        shape = self.updates.type.shape
        self.steps = tuple(extent for axis, extent in enumerate(shape) if axis not in scatter.free)
        free = tuple(shape[axis] for axis in scatter.free)
        self.across = (
            max((axis for axis, extent in enumerate(shape) if extent not in (0, 1)), default=-1) in scatter.free
        )
        self.lines, self.uniform = Lines(free, ()), True
        if self.across and self.updates.type.size:
            self.lines = Lines.longest(free, problem.lanes, self._reads)
            vector = self.lines.position(ZERO, lanes(Strips.of(self.lines.length, problem.lanes, 1).lanes))
            # Whether all of a line goes to the same place on the chosen axes.
            self.uniform = all(index.lanes == 1 for index in self._chosen(vector, ZERO).values())

    def _position(self, free: Position, step: Index) -> Position:
        given, others = iter(free), iter(unflatten(step, self.steps))
        return tuple(next(given if axis in self.scatter.free else others) for axis in range(self.updates.type.rank))

    def _chosen(self, free: Position, step: Index) -> Mapping[int, Index]:
        return self.scatter.chosen(self._position(free, step), self.problem.operands)

    def _place(self, free: Position, chosen: Mapping[int, Index]) -> Position:
        place = {**dict(zip(self.scatter.free.values(), free, strict=True)), **chosen}
        return tuple(place[axis] for axis in range(self.x.type.rank))

    def _reads(self, free: Position) -> list[Expr]:
        step = variable(self.scatter.length)
        return [self.updates(self._position(free, step)), self.x(self._place(free, self._chosen(free, step)))]

    def options(self) -> Iterator[Option]:
        width = self.problem.lanes
        units = typical(self.lines.count * ceil_div(self.lines.length, width))
        size, length = typical((self.x.type.size, self.scatter.length))
        update = 4 if self.uniform else 8 + 2 * GATHER * width
        copy = size / width
        # The copy can be shared even where the updates cannot.
        shares = units if units > 1 or length * update > copy else ceil_div(size, width)
        yield Option(units * length * update + copy, max(shares, 1), self.across)

    def lower(self, module: Module, knobs: SerialKnobs) -> None:
        problem, fused, type = self.problem, self.problem.fused, self.x.type
        in_place = fused.result == problem.anchor.output and fused.output.dtype is problem.dtype
        work = fused.output if in_place else module.scratch(Memory.SHARED, problem.dtype, type.size)
        self._each(module, knobs, lambda kernel, at: kernel.store(work, flatten(at, type.shape), self.x(at)))
        if self.updates.type.size:
            with (kernel := module.kernel()).when(below(0, self.updates.type.size)):
                self._update(kernel, work, knobs)
        if not in_place:
            self._each(module, knobs, lambda kernel, at: problem.store(kernel, at, Load(work, flatten(at, type.shape))))

    def _each(self, module: Module, knobs: SerialKnobs, store: Callable[[Kernel, Position], None]) -> None:
        """A kernel that stores to every position of the output."""
        problem, kernel = self.problem, module.kernel()

        def reads(at: Position) -> list[Expr]:
            return [problem.fused.value(problem.fused.result, at, {problem.anchor.output: self.x(at)})]

        lines = Lines.longest(self.x.type.shape, problem.lanes, reads)
        strips = Strips.of(lines.length, problem.lanes, 1)
        with shared_grid(kernel, lines.count, strips.count, knobs.parallel) as (line, start, stop):
            with kernel.loop(start, stop) as strip:
                for (vector,) in strips.cases(kernel, strip):
                    store(kernel, lines.position(line, vector))

    def _update(self, kernel: Kernel, work: Buffer, knobs: SerialKnobs) -> None:
        lines, width = self.lines, self.problem.lanes
        whole, rest = divmod(lines.length, width)
        with shared_grid(kernel, lines.count, ceil_div(lines.length, width), knobs.parallel) as (line, start, stop):
            with kernel.when(below(start, stop)), kernel.loop(0, self.scatter.length) as step:
                first = self._chosen(lines.position(line, 0), step) if self.uniform else {}
                bound = {axis: kernel.bind(index) for axis, index in first.items()}

                def update(vector: Index) -> None:
                    free = lines.position(line, vector)
                    place = self._place(free, bound if self.uniform else self._chosen(free, step))
                    cell = flatten(place, self.x.type.shape)
                    value = self.scatter.combine(Load(work, cell), self.updates(self._position(free, step)))
                    kernel.store(work, cell, value)

                if whole:
                    with kernel.loop(start, least(stop, whole)) as vector:
                        update(vector * width + lanes(width))
                if is_open(rest):
                    valid = Strips.of(lines.length, width, 1).valid(Index.of(whole * width))
                    with kernel.when(below(whole, stop)), kernel.masked(valid):
                        update(whole * width + lanes(width))
                elif rest:
                    with kernel.when(below(whole, stop)):
                        update(whole * width + lanes(rest))
