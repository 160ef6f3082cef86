"""A contraction's sizes and operands, and how a setting of the knobs cuts them up."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

from stages.build.cpu import costs
from stages.build.cpu.fetching import is_computed
from stages.build.kernel.fused import Fused, Homes
from stages.build.kernel.nodes import Load, Local, loads, mentions, parts
from stages.build.kernel.pieces import seams
from stages.build.kernel.strips import Strips
from stages.ir.dots import DotInstruction
from stages.ir.dtypes import DType
from stages.ir.graph import Node, Shape
from stages.ir.operators import contraction_of
from stages.ir.operators.operator import Contraction
from stages.ir.scalar.expr import Call, Expr, Guarded, every, guarded, inside
from stages.ir.scalar.index import (
    ZERO,
    Atom,
    Index,
    Position,
    Product,
    Var,
    ceil_div,
    is_size,
    lanes,
    unflatten,
    variable,
)
from stages.ir.sizes import is_open, larger, size_of, surely
from stages.ir.target import Target
from stages.ir.task import Task

T = TypeVar("T")
MANY_ROWS = 512  # after which it does not matter how quickly the last few are done
_MOST_TAPS = 64  # of the reduction axes that one pass covers whole
_SHORTEST_PASS = 8  # steps
_SHORTEST_JOINED = 48
_WORTH_NARROWING = 0.04  # of the work, for a second copy of the code
_LONGEST_PROLOGUE = 8  # operations, for which a tile still has the registers


@dataclass(frozen=True)
class ContractionKnobs:
    rows: int  # accumulator tile: rows x vectors registers
    vectors: int
    depth: int  # steps of the last reduction axis in one pass, which sizes the piece of a panel in cache
    block: int  # tiles that use a piece of a panel before the next is fetched
    panels: int  # in one group: with fewer, threads divide the columns rather than the rows
    unroll: int
    prefetch: bool  # the next piece of the panel
    stage: bool  # read the left operand from a padded copy. Without one, each tile computes any prologue itself


def stepping(atom: Atom) -> Atom | None:
    """The variable that an atom is, or that it multiplies by open sizes."""
    others = [each for each in (atom.factors if isinstance(atom, Product) else [atom]) if not is_size(each)]
    return others[0] if len(others) == 1 and isinstance(others[0], Var) else None


def affine_load(value: Expr) -> Load | None:
    """`value`, if it is a load with plain strides."""
    return (
        value
        if isinstance(value, Load) and all(stepping(each) or is_size(each) for each in value.index.terms)
        else None
    )


def stays_inside(reach: Sequence[tuple[int, int]], shape: Shape) -> bool:
    return all(surely(first >= 0) and surely(last < extent) for (first, last), extent in zip(reach, shape, strict=True))


def _with_long_passes(form: Contraction) -> Contraction:
    """A long filter over a channel or two, as of a waveform, has its taps as the last reduction axis."""
    if len(form.k) < 2 or is_open(form.k) or form.k[-2] <= _MOST_TAPS or form.k[-1] >= _SHORTEST_PASS:
        return form

    def swapped(k: tuple[T, ...]) -> tuple[T, ...]:
        return (*k[:-2], k[-1], k[-2])

    return replace(
        form,
        k=swapped(form.k),
        lhs=lambda batch, m, k: form.lhs(batch, m, swapped(k)),
        rhs=lambda batch, k, n: form.rhs(batch, swapped(k), n),
    )


class Problem:
    """The reduction axes are `leading`, which passes step through, then `taps`, then one of length `inner`."""

    dot: DotInstruction | None = None  # what a step does, if it is no plain multiply-add

    def __init__(self, task: Task, anchor: Node, form: Contraction, target: Target, homes: Homes | None) -> None:
        self.task, self.anchor, self.target = task, anchor, target
        self.form = form = _with_long_passes(form)
        self.fused = Fused(task, homes)
        self.lhs, self.rhs = anchor.inputs
        self.dtype = task.graph.types[anchor.output].dtype.compute
        self.lanes = Strips.of(form.n, target.lanes(self.dtype), 1).lanes
        self.batch, self.m, self.k = math.prod(form.batch), math.prod(form.m), math.prod(form.k)
        self.overhangs = self.batch * self.m * form.n != task.graph.types[anchor.output].size
        *outer, self.inner = form.k
        split = next(axis for axis in range(len(outer) + 1) if math.prod(outer[axis:]) <= _MOST_TAPS)
        self.leading, self.taps = tuple(outer[:split]), tuple(outer[split:])
        # Whether the last panel may have tiles of its own. The other products have several kinds already.
        self.may_narrow = not (self.dot or task.is_open)

    @staticmethod
    def of(task: Task, target: Target, homes: Homes | None = None) -> Problem | None:
        form = task.anchor and contraction_of(task.graph, task.anchor)
        return Problem(task, task.anchor, form, target, homes) if task.anchor and form else None

    def operand(self, name: str, position: Position) -> Expr:
        """An element of one, in the dtype of the sum."""
        return self.fused.value(name, position).cast(self.dtype)

    def stored(self, name: str, position: Position) -> Expr:
        """The same in its tensor's own dtype, which may be a half."""
        return self.fused.value(name, position).cast(self.task.graph.types[name].dtype)

    @cached_property
    def word(self) -> DType:
        """What a panel holds for one column and one step. Narrow weights stay narrow, and are widened in registers."""
        dtype = self.task.graph.types[self.rhs].dtype
        is_quick = dtype is not DType.FLOAT16 or self.target.instructions.converts_float16
        return dtype if self.rhs in self.task.parameters and is_quick else self.dtype

    def packed_word(self, position: Position) -> Expr:
        exists = every(*map(inside, position, self.task.graph.types[self.rhs].shape))
        return guarded(exists, self.fused.value(self.rhs, position), 0).cast(self.word)

    @cached_property
    def _general(self) -> tuple[Position, dict[Atom, int]]:
        """A general position of the left operand, and the extent of each variable in it."""
        axes = self.form.batch, self.form.m, self.form.k
        positions = [tuple(map(variable, each)) for each in axes]
        pairs = zip(itertools.chain(*positions), itertools.chain(*axes), strict=True)
        return self.form.lhs(*positions), {atom: extent for at, extent in pairs for atom in at.terms}

    @cached_property
    def lhs_reach(self) -> list[tuple[int, int]]:
        """Along each axis of the left operand, the first and the last place that is read. They may lie in padding."""
        position, extents = self._general

        def end(index: Index, sign: int) -> int:
            def furthest(atom: Atom, is_up: bool) -> int:
                if is_size(atom):
                    return size_of(Index.of(atom))
                return (extents[atom] - 1 if atom in extents else atom.hi) if is_up else atom.lo

            return sum(
                (weight * furthest(atom, weight * sign > 0) for atom, weight in index.terms.items()), index.offset
            )

        return [(end(index, -1), end(index, 1)) for index in position]

    @cached_property
    def must_stage(self) -> bool:
        """The inner loop reads with plain strides, so padding and prologues need a copy."""
        is_inside = stays_inside(self.lhs_reach, self.task.graph.types[self.lhs].shape)
        return not (is_inside and affine_load(self.operand(self.lhs, self._general[0])))

    def lhs_element(self, batch: Index, m: Position, step: Index) -> Expr:
        """Of a product that has a single reduction axis."""
        k = (*(ZERO for _ in self.form.k[:-1]), step)
        return self.operand(self.lhs, self.form.lhs(unflatten(batch, self.form.batch), m, k))

    @property
    def line(self) -> int:
        """Steps in a cache line."""
        return costs.CACHE_LINE // self.dtype.itemsize

    def _of_any_row(self, step: Index) -> Expr:
        return self.lhs_element(variable(self.batch), tuple(map(variable, self.form.m)), step)

    @cached_property
    def seams(self) -> list[int]:
        """The steps at which the left operand goes on with another piece."""
        return seams(self._of_any_row, self.inner)

    @cached_property
    def _prologues(self) -> list[Expr]:
        """One for each piece."""
        return [self._of_any_row(Index.of(step)) for step in (0, *self.seams)]

    @cached_property
    def prologue_size(self) -> int:
        """The operations of the longest."""
        return max(sum(isinstance(part, Call) for part in parts(each)) for each in self._prologues)

    @cached_property
    def stages_in_tiles(self) -> bool:
        """Whether a tile can compute the prologue for itself, from whole lines that lie where its rows alone say."""
        if self.dot or not self.must_stage or is_open(self.form.k) or not self.line <= self.inner == self.k:
            return False
        if not stays_inside(self.lhs_reach, self.task.graph.types[self.lhs].shape):
            return False
        line = self._of_any_row(variable(self.inner - self.line + 1) + lanes(self.line))
        is_plain = all(load.index.lane_stride in (0, 1) and not is_computed(load.index) for load in loads(line))
        is_guarded = any(isinstance(part, Guarded) for each in self._prologues for part in parts(each))
        return is_plain and not is_guarded and self.prologue_size <= _LONGEST_PROLOGUE

    @cached_property
    def sharers(self) -> int:
        """How many neighbours in the batch have one right operand, as grouped heads have their keys."""
        form = self.form
        *outer, last = form.batch or (1,)
        k, n = tuple(map(variable, form.k)), variable(form.n)
        for count in () if is_open(last) or self.anchor.op != "matmul" else range(last, 1, -1):
            if last % count == 0:
                batch = (*map(variable, outer), variable(last // count) * count + (member := variable(count)))
                if not mentions(self.fused.value(self.rhs, form.rhs(batch, k, n)), *member.terms):
                    return count
        return 1

    @cached_property
    def _is_dense(self) -> bool:
        return not self.must_stage and self.task.graph.types[self.lhs].size <= self.batch * self.m * self.k

    def has_ragged(self, rows: int) -> bool:
        """Whether tiles of so many rows straddle the lines of an image, so that each row needs its own address."""
        return not self._is_dense and self.m > self.form.m[-1] and self.form.m[-1] % rows != 0

    def joins_steps(self, rows: int, vectors: int, depth: int) -> bool:
        """Whether a saturating instruction has the registers, and a pass long enough, to take two steps together."""
        fits = (rows + 3) * vectors + 2 <= self.target.instructions.registers
        return bool(self.dot and self.dot.saturates) and fits and math.prod(self.taps) * depth >= _SHORTEST_JOINED

    @cached_property
    def _epilogue(self) -> Expr:
        fused = self.fused
        return fused.value(fused.result, tuple(map(variable, fused.shape)), {self.anchor.output: Local(self.dtype, 1)})

    @cached_property
    def epilogue_size(self) -> int:
        return len(parts(self._epilogue))

    @cached_property
    def has_residual(self) -> bool:
        """Whether the epilogue reads a tensor as large as the output."""
        return any(load.buffer.size == self.fused.output.size for load in loads(self._epilogue))


@dataclass(frozen=True)
class Tiling:
    tiles: Strips
    panels: Strips
    depth: int
    chunks: int  # of the last reduction axis
    passes: int
    taps: int
    sharers: int
    skipped: int  # vectors that the last panel leaves out, since they would only repeat its neighbour's

    @staticmethod
    def of(problem: Problem, rows: int, vectors: int, depth: int) -> Tiling:
        chunks = larger(ceil_div(problem.inner, depth), 1)  # an open sum of no terms still has its epilogue
        tiles, panels = Strips.of(problem.m, 1, rows), Strips.of(problem.form.n, problem.lanes, vectors)
        passes, skipped = math.prod(problem.leading) * chunks, 0
        if problem.may_narrow:
            covered = panels.count * panels.vectors
            repeated = covered - ceil_div(problem.form.n, problem.lanes)
            skipped = repeated if repeated >= _WORTH_NARROWING * covered else 0
        return Tiling(tiles, panels, depth, chunks, passes, math.prod(problem.taps), problem.sharers, skipped)

    @property
    def line(self) -> int:
        """Elements of a panel for one reduction step."""
        return self.panels.vectors * self.panels.lanes

    @property
    def piece(self) -> int:
        """Elements of a panel for one pass."""
        return self.taps * self.depth * self.line

    def piece_number(self, batch: Index, panel: Index, pass_: Index) -> Index:
        """Pieces lie in the order of their use."""
        return (batch // self.sharers * self.panels.count + panel) * self.passes + pass_

    def piece_offset(self, batch: Index, panel: Index, pass_: Index) -> Index:
        return self.piece_number(batch, panel, pass_) * self.piece
