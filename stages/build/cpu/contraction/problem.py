"""A contraction's sizes and operands, and how a setting of the knobs cuts them up."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

from stages.build.kernel.fused import Fused, Homes
from stages.build.kernel.nodes import Load, Local, parts
from stages.build.kernel.strips import Strips
from stages.ir.graph import Node
from stages.ir.operators import contraction_of
from stages.ir.operators.operator import Contraction
from stages.ir.scalar.expr import Expr
from stages.ir.scalar.index import Index, Position, Var, ceil_div, variable
from stages.ir.target import Target
from stages.ir.task import Task

_MOST_TAPS = 64  # of the reduction axes that one pass covers whole


@dataclass(frozen=True)
class ContractionKnobs:
    rows: int  # accumulator tile: rows x vectors registers
    vectors: int
    depth: int  # steps of the last reduction axis in one pass, which sizes the piece of a panel in cache
    block: int  # tiles that use a piece of a panel before the next is fetched
    panels: int  # in one group: with fewer, threads divide the columns rather than the rows
    unroll: int
    prefetch: bool  # the next piece of the panel
    stage: bool  # read the left operand from a padded copy


def affine_load(value: Expr) -> Load | None:
    """`value`, if it is a load with plain strides."""
    return value if isinstance(value, Load) and all(isinstance(atom, Var) for atom in value.index.terms) else None


class Problem:
    """The reduction axes are `leading`, which passes step through, then `taps`, then one of length `inner`."""

    def __init__(self, task: Task, anchor: Node, form: Contraction, target: Target, homes: Homes | None) -> None:
        self.task, self.anchor, self.form, self.target = task, anchor, form, target
        self.fused = Fused(task, homes)
        self.lhs, self.rhs = anchor.inputs
        self.dtype = task.graph.types[anchor.output].dtype.compute
        self.lanes = min(target.lanes(self.dtype), form.n)
        self.batch, self.m, self.k = math.prod(form.batch), math.prod(form.m), math.prod(form.k)
        self.overhangs = self.batch * self.m * form.n > task.graph.types[anchor.output].size
        *outer, self.inner = form.k
        split = next(axis for axis in range(len(outer) + 1) if math.prod(outer[axis:]) <= _MOST_TAPS)
        self.leading, self.taps = tuple(outer[:split]), tuple(outer[split:])

    @staticmethod
    def of(task: Task, target: Target, homes: Homes | None = None) -> Problem | None:
        form = task.anchor and contraction_of(task.graph, task.anchor)
        return Problem(task, task.anchor, form, target, homes) if task.anchor and form else None

    @cached_property
    def lhs_reach(self) -> Position:
        """A general position of the left operand, whose bounds say how far into the padding it goes."""
        form = self.form
        return form.lhs(*(tuple(map(variable, axes)) for axes in (form.batch, form.m, form.k)))

    @cached_property
    def must_stage(self) -> bool:
        """The inner loop reads with plain strides, so padding and prologues need a copy."""
        shape = self.task.graph.types[self.lhs].shape
        padded = any(index.lo < 0 or index.hi >= extent for index, extent in zip(self.lhs_reach, shape, strict=True))
        return padded or not affine_load(self.fused.value(self.lhs, self.lhs_reach))

    @cached_property
    def _is_dense(self) -> bool:
        return not self.must_stage and self.task.graph.types[self.lhs].size <= self.batch * self.m * self.k

    def has_ragged(self, rows: int) -> bool:
        """Whether tiles of so many rows straddle the lines of an image, so that each row needs its own address."""
        return not self._is_dense and self.m > self.form.m[-1] and self.form.m[-1] % rows != 0

    @cached_property
    def epilogue_size(self) -> int:
        fused = self.fused
        known = {self.anchor.output: Local(self.dtype, 1)}
        return len(parts(fused.value(fused.result, tuple(map(variable, fused.shape)), known)))


@dataclass(frozen=True)
class Tiling:
    tiles: Strips
    panels: Strips
    depth: int
    chunks: int  # of the last reduction axis
    passes: int
    taps: int

    @staticmethod
    def of(problem: Problem, rows: int, vectors: int, depth: int) -> Tiling:
        chunks = ceil_div(problem.inner, depth)
        tiles, panels = Strips.of(problem.m, 1, rows), Strips.of(problem.form.n, problem.lanes, vectors)
        return Tiling(tiles, panels, depth, chunks, math.prod(problem.leading) * chunks, math.prod(problem.taps))

    @property
    def line(self) -> int:
        """Elements of a panel for one reduction step."""
        return self.panels.vectors * self.panels.lanes

    @property
    def piece(self) -> int:
        """Elements of a panel for one pass."""
        return self.taps * self.depth * self.line

    def piece_offset(self, batch: Index, panel: Index, pass_: Index) -> Index:
        """Pieces lie in the order of their use."""
        return ((batch * self.panels.count + panel) * self.passes + pass_) * self.piece
