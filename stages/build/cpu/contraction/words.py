"""A product as its dot instruction sees it: in words, each of which holds the terms of one step.

A sum that does not fill its last word is completed with weights of zero. For integers it does not matter what
they multiply. Floats must have zeros there too, since zero times infinity is NaN.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

from stages.build.cpu.contraction.operands import Staging, memory_order
from stages.build.cpu.contraction.problem import Problem, affine_load, stays_inside
from stages.build.kernel.builder import Module
from stages.build.kernel.fused import Fused
from stages.build.kernel.nodes import Buffer, Load, loads, parts
from stages.ir.dots import DotInstruction, offered
from stages.ir.dtypes import DType
from stages.ir.graph import Node
from stages.ir.operators import contraction_of
from stages.ir.scalar.expr import Call, Const, Expr, Guarded, every, guarded, inside
from stages.ir.scalar.index import ZERO, Index, Position, ceil_div, lanes, variable
from stages.ir.sizes import is_open, typical
from stages.ir.target import Target
from stages.ir.task import Task

_UNSIGNED = {1: DType.UINT8, 2: DType.UINT16, 4: DType.UINT32}


def integer_dots(task: Task, target: Target) -> list[DotInstruction]:
    """The instructions that can compute the task's product, the quickest first."""
    anchor = task.anchor
    if not anchor or anchor.attrs.get("into") != DType.INT32 or not contraction_of(task.graph, anchor):
        return []
    lhs, rhs = (task.graph.types[name].dtype for name in anchor.inputs)
    return [
        dot
        for dot in offered(target)
        if lhs.is_integer and lhs.itemsize <= dot.left.itemsize and _holds(dot.right, rhs)
    ]


def float_dots(task: Task, target: Target) -> list[DotInstruction]:
    """Likewise. None may round an operand, and no word may reach into the channels of the next group."""
    anchor, types = task.anchor, task.graph.types
    form = anchor and contraction_of(task.graph, anchor)
    if not anchor or not form:
        return []

    def has(name: str, dtype: DType) -> bool:
        type = types[name]
        return type.dtype is dtype and _is_rounded(Fused(task).value(name, tuple(map(variable, type.shape))), dtype)

    return [
        dot
        for dot in offered(target, DType.FLOAT32)
        if all(map(has, anchor.inputs, (dot.left, dot.right)))
        and (anchor.attrs.get("groups", 1) == 1 or form.k[-1] % dot.terms == 0)
    ]


def _is_rounded(value: Expr, half: DType) -> bool:
    """Whether it is one that a half type holds. What a prologue computes is not, until something casts it."""
    match value:
        case Guarded():
            return _is_rounded(value.then, half) and _is_rounded(value.otherwise, half)
        case Call(arguments=(source,)):
            return value.cast(half) is source
    return isinstance(value, Const) and value.value == 0


def _holds(wide: DType, narrow: DType) -> bool:
    return narrow.is_integer and wide.limits[0] <= narrow.limits[0] and narrow.limits[1] <= wide.limits[1]


def seen_as(buffer: Buffer, dtype: DType) -> Buffer:
    """The same memory. What a kernel writes as one dtype, it must not read as another."""
    return replace(buffer, dtype=dtype, size=buffer.size * buffer.dtype.itemsize // dtype.itemsize)


def word_of(terms: Sequence[Expr]) -> Expr:
    """The first term is lowest."""
    size = terms[0].dtype.itemsize
    wide = [term.bitcast(_UNSIGNED[size]).cast(_UNSIGNED[size * len(terms)]) for term in terms]
    return functools.reduce(operator.or_, (term << 8 * size * number for number, term in enumerate(wide)))


def _moved(position: Position, axis: int, to: Index) -> Position:
    return (*position[:axis], to, *position[axis + 1 :])


def _axis_of(position: Position, otherwise: int) -> int:
    """The one that varies. None does in a matmul whose sums have one term."""
    return next((axis for axis, index in enumerate(position) if index.terms), len(position) + otherwise)


class WordProblem(Problem):
    """A position in an operand is that of a word's first term. The others follow on `lhs_axis` and `rhs_axis`."""

    dot: DotInstruction

    def __init__(self, task: Task, target: Target, dot: DotInstruction) -> None:
        form = task.anchor and contraction_of(task.graph, task.anchor)
        assert task.anchor and form
        self.dot = dot
        batch, m, k = ((ZERO,) * len(each) for each in (form.batch, form.m, form.k))
        along = (*k[:-1], variable(2))
        self.lhs_axis, self.rhs_axis = (
            _axis_of(form.lhs(batch, m, along), -1),
            _axis_of(form.rhs(batch, along, ZERO), -2),
        )

        def first_term(k: Position) -> Position:
            return (*k[:-1], k[-1] * dot.terms)

        words = replace(
            form,
            k=(*form.k[:-1], ceil_div(form.k[-1], dot.terms)),
            lhs=lambda batch, m, k: form.lhs(batch, m, first_term(k)),
            rhs=lambda batch, k, n: form.rhs(batch, first_term(k), n),
        )
        super().__init__(task, task.anchor, words, target, None)
        self.weights = task.graph.types[self.rhs].dtype
        given = task.graph.types[self.lhs].dtype
        # If the instruction takes the other sign, the left operand is read as less by this, and the totals make it up.
        self.offset = 0 if given is dot.left or _holds(dot.left, given) else given.limits[0] - dot.left.limits[0]

    @cached_property
    def word(self) -> DType:
        return _UNSIGNED[self.weights.itemsize * self.dot.terms]

    def weights_of(self, position: Position) -> list[Expr]:
        """The terms of a word."""
        shape, axis = self.task.graph.types[self.rhs].shape, self.rhs_axis
        places = (_moved(position, axis, position[axis] + term) for term in range(self.dot.terms))
        return [guarded(every(*map(inside, at, shape)), self.stored(self.rhs, at), 0) for at in places]

    def packed_word(self, position: Position) -> Expr:
        return word_of(self.weights_of(position))

    @cached_property
    def _whole_reach(self) -> list[tuple[int, int]]:
        extra = self.dot.terms - 1
        return [(first, last + extra * (axis == self.lhs_axis)) for axis, (first, last) in enumerate(self.lhs_reach)]

    @cached_property
    def must_stage(self) -> bool:
        """The terms of a word must also lie side by side, in the instruction's own dtype."""
        type, position, axis = self.task.graph.types[self.lhs], self._general[0], self.lhs_axis
        if type.dtype is not self.dot.left or not stays_inside(self._whole_reach, type.shape):
            return True
        load = affine_load(self.stored(self.lhs, position))
        word = self.stored(self.lhs, _moved(position, axis, position[axis] + lanes(self.dot.terms)))
        return not (load and isinstance(word, Load) and word.index == load.index + lanes(self.dot.terms))

    def stage(self, module: Module) -> Callable[[Position], Load]:
        """Copies the left operand, term by term if its words lie together already, and else word by word."""
        plain, before = self.unpadded()
        terms, axis, shape = self.dot.terms, self.lhs_axis, plain.shape
        along = plain.order[-1] == axis and typical(shape[axis]) > terms
        if along or is_open(shape[axis]) or any(each % terms for each in self._starts):
            read = replace(plain, order=[*(each for each in plain.order if each != axis), axis]).write(module)
            return lambda position: read(tuple(map(operator.sub, position, before)))

        def word(position: Position) -> Expr:
            places = (_moved(position, axis, position[axis] * terms + term) for term in range(terms))
            return word_of([guarded(inside(at[axis], shape[axis]), plain.value(at), plain.padding) for at in places])

        count, (first, last) = ceil_div(shape[axis], terms), plain.reach[axis]
        words = Staging(
            (*shape[:axis], count, *shape[axis + 1 :]),
            [*plain.reach[:axis], (first // terms, last // terms), *plain.reach[axis + 1 :]],
            sorted(plain.order, key=lambda each: each != axis) if plain.order[-1] == axis else plain.order,
            word,
            word_of([plain.padding] * terms),
            self.target.lanes(DType.UINT32),
        ).write(module)

        def first_term(position: Position) -> Load:
            load = words(_moved(tuple(map(operator.sub, position, before)), axis, position[axis] // terms))
            return Load(seen_as(load.buffer, self.dot.left), load.index * terms)

        return first_term

    @property
    def _starts(self) -> list[int]:
        """The distances that a word's place on its axis is made of."""
        index = self._general[0][self.lhs_axis]
        return [index.offset, *index.terms.values()]

    def _padding(self) -> tuple[Node, Sequence[int]] | None:
        """The `pad` of a convolution's image, if that is all its padding; and which of its axes each of ours is."""
        shape, node = self.task.graph.types[self.lhs].shape, self.fused.producers.get(self.lhs)
        axes: Sequence[int] = range(len(shape))
        if node and node.op == "transpose":
            axes, node = node.attrs["order"], self.fused.producers.get(node.inputs[0])
        if not (node and node.op == "pad" and self.anchor.op == "conv" and stays_inside(self.lhs_reach, shape)):
            return None
        others = (node.attrs[end][axes[axis]] for end in ("before", "after") for axis in (0, self.lhs_axis))
        return (node, axes) if all(amount == 0 for amount in others) else None

    def unpadded(self) -> tuple[Staging, Sequence[int]]:
        """The left operand, and the padding before it. A copy pads with a zero point as quickly as with zeros."""
        name, types = self.lhs, self.task.graph.types
        fill: Expr = Const(0, types[name].dtype)
        axes: Sequence[int] = range(types[name].rank)
        before = [0 for _ in axes]
        if self.dtype.is_integer and (padding := self._padding()):
            pad, axes = padding
            name, before = pad.inputs[0], [pad.attrs["before"][axis] for axis in axes]
            fill = self.fused.value(pad.inputs[1], (ZERO,) * types[pad.inputs[1]].rank)

        def element(position: Position) -> Expr:
            return self.stored(name, tuple(position[axes.index(axis)] for axis in range(len(axes))))

        def converted(value: Expr) -> Expr:
            return (value.cast(DType.INT32) - self.offset if self.offset else value).cast(self.dot.left)

        def source(position: Position) -> Load | None:
            found = [load for load in loads(element(position)) if affine_load(load)]
            return max(found, key=lambda load: len(load.index.terms), default=None)

        shape = tuple(types[name].shape[axis] for axis in axes)
        dtypes = [self.dot.left, *(part.dtype for part in parts(element(tuple(map(variable, shape)))))]
        return Staging(
            shape,
            [(first - lead, last - lead) for (first, last), lead in zip(self._whole_reach, before, strict=True)],
            memory_order(shape, source),
            lambda position: converted(element(position)),
            converted(fill),
            max(min(map(self.target.lanes, dtypes)), self.target.lanes(DType.INT32)),
        ), before
