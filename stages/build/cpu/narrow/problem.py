"""A product with weights in blocks: its sizes, and the arithmetic with which a target sums its codes.

Each lane of a vector holds a *word* of 32 bits, with neighbouring codes of one column. An instruction sees that as
`terms` elements, of which each has some `fields`. One step masks out one field of every element, and multiplies those
by as many activations. The steps of a *span* are summed as they are, and only then is the scale applied. So is the zero
point, as a multiple of the sum of the span's activations.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

from stages.build.kernel.fused import Fused
from stages.build.kernel.nodes import Dot, Repeated
from stages.build.kernel.strips import Strips
from stages.ir import dots
from stages.ir.dtypes import DType
from stages.ir.graph import Node
from stages.ir.operators import block_product_of
from stages.ir.operators.blocks import BLOCK_MULTIPLE, LARGEST_ACTIVATION
from stages.ir.operators.operator import BlockProduct
from stages.ir.scalar.expr import Const, Expr, fma
from stages.ir.scalar.index import ceil_div
from stages.ir.target import Target
from stages.ir.task import Task

WORD_BYTES = 4
_LONGEST_SPAN = 256  # of integers, whose sum float32 then holds exactly
_LONGEST_FLOAT_SPAN = 32  # so that little cancels when the zero point is taken off


@dataclass(frozen=True)
class NarrowKnobs:
    rows: int  # accumulator tile: rows x vectors registers
    vectors: int
    block: int  # tiles that use a panel before the next is fetched
    ahead: int  # bytes by which a lone tile fetches its panel early. With 0, nothing is prefetched


@dataclass(frozen=True)
class Arithmetic:
    """With no `dot`, that of float32."""

    dot: dots.DotInstruction | None
    bits: int

    @staticmethod
    def of(form: BlockProduct, target: Target) -> Arithmetic:
        """Pairs of whole bytes would saturate, and narrower codes cannot."""
        for dot in dots.offered(target) if form.rounds else ():
            if dot.terms * dot.left.itemsize == WORD_BYTES and not (dot.saturates and form.bits == 8):
                return Arithmetic(dot, form.bits)
        return Arithmetic(None, form.bits)

    @property
    def terms(self) -> int:
        return self.dot.terms if self.dot else 1

    @property
    def element(self) -> DType:
        return {1: DType.INT32, 2: DType.UINT16, 4: DType.UINT8}[self.terms]

    @property
    def fields(self) -> int:
        return 8 * self.element.itemsize // self.bits

    @property
    def in_place(self) -> int:
        """Fields that one shift serves. They are masked where they lie, and the activations are smaller in return."""
        return 1 if self.dot else min(4, self.fields // 2)

    @property
    def lowered(self) -> int:
        """What is taken off each code in the packing, for an instruction whose bytes are signed."""
        return 128 if self.dot and self.dot.left is DType.INT8 and self.bits == 8 else 0

    @property
    def activation(self) -> DType:
        return self.dot.right if self.dot else DType.FLOAT32

    @property
    def total(self) -> DType:
        return DType.INT32 if self.dot else DType.FLOAT32

    @property
    def sums_pairs(self) -> bool:
        """Whether a span is summed in both halves of a lane, which saves widening each step's products."""
        return bool(self.dot and self.dot.saturates)

    @property
    def longest_span(self) -> int:
        if self.sums_pairs:
            return 2 * (int(DType.INT16.largest) // (LARGEST_ACTIVATION * ((1 << self.bits) - 1)))
        return _LONGEST_SPAN if self.dot else _LONGEST_FLOAT_SPAN

    def codes(self, elements: Expr, field: int) -> Expr:
        shifts, place = divmod(field, self.in_place)
        if self.fields > 1:
            shifted = elements >> shifts * self.in_place * self.bits if shifts else elements
            elements = shifted & ((1 << self.bits) - 1 << place * self.bits)
        return elements.bitcast(self.dot.left) if self.dot else elements.cast(DType.FLOAT32)

    def step(self, total: Expr, codes: Expr, activations: Expr) -> Expr:
        if not self.dot:
            return fma(codes, activations, total)
        return Dot(dots.PAIRS if self.sums_pairs else self.dot, total, codes, activations)

    def joined(self, total: Expr, pairs: Expr) -> Expr:
        return Dot(dots.DOTS["pmaddwd"], total, pairs, Repeated(Const(1, DType.INT16), pairs.lanes))


class Problem:
    def __init__(self, task: Task, anchor: Node, form: BlockProduct, target: Target) -> None:
        self.task, self.anchor, self.form, self.target, self.fused = task, anchor, form, target, Fused(task)
        self.x, self.codes, self.scales, self.zeros = anchor.inputs
        self.arithmetic = Arithmetic.of(form, target)
        self.lanes, self.m, self.blocks = target.lanes(DType.FLOAT32), math.prod(form.m), ceil_div(form.k, form.block)
        lengths = range(BLOCK_MULTIPLE, self.arithmetic.longest_span + 1, BLOCK_MULTIPLE)
        self.span = max(length for length in lengths if form.block % length == 0)
        self.spans = self.blocks * form.block // self.span
        self.per_word = 8 * WORD_BYTES // form.bits
        self.words = self.spans * self.span // self.per_word  # of a column
        zeros = task.graph.types[self.zeros]
        # Then a span's sum starts from what the zero point takes off, and that costs nothing.
        self.is_symmetric = not zeros.rank and (zeros.dtype.is_integer or not self.arithmetic.dot)

    @staticmethod
    def of(task: Task, target: Target) -> Problem | None:
        form = task.anchor and block_product_of(task.graph, task.anchor)
        return Problem(task, task.anchor, form, target) if task.anchor and form else None

    def panels(self, vectors: int) -> Strips:
        """They are packed and computed as `vectors` whole vectors, even if there are fewer columns."""
        return Strips.of(self.form.n, self.lanes, vectors)
