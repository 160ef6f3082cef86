"""What an operator declares: a shape rule, a NumPy meaning, and one or more forms that templates can lower."""

from __future__ import annotations

import enum
import functools
import math
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeAlias

import numpy as np

from stages.ir.dtypes import Array, DType
from stages.ir.graph import Shape, TensorType
from stages.ir.operators.cells import Recurrence
from stages.ir.scalar.expr import Expr
from stages.ir.scalar.index import ZERO, Index, Position
from stages.ir.sizes import agreed, is_open, same, surely
from stages.ir.sizes import require as require

LONGEST_SUM = 256  # terms in one accumulator of float32


class Operand(Protocol):
    """An input as an operator's expression sees it. Whatever is fused before the operator hides behind the call."""

    @property
    def type(self) -> TensorType: ...

    def __call__(self, position: Position) -> Expr: ...

    def checked(self, index: Expr, extent: int) -> Index:
        """An index that comes from data. Outside `range(extent)` it is 0, and the run fails naming the operator."""


class Emit(Protocol):
    """Adds nodes to a graph, for an operator that is defined by others."""

    def __call__(self, op: str, *inputs: str, **attrs: Any) -> str: ...

    def type(self, name: str) -> TensorType: ...

    def cast(self, x: str, dtype: DType) -> str: ...

    def scalar(self, value: float, like: str) -> str: ...

    def constant(self, array: Array) -> str: ...

    def positions(self, count: int, axis: int, rank: int) -> str: ...


class Domain(enum.Enum):
    """The values that make sense for an operand, which trial data must keep to."""

    POSITIVE = enum.auto()
    DEFINITE = enum.auto()  # symmetric positive-definite matrices, whose triangles are well conditioned too
    FACTOR = enum.auto()  # of a long product, which must neither vanish nor overflow
    INDEX = enum.auto()  # below the operator's `index_limit`
    UNIT = enum.auto()  # between -1 and 1
    ABOVE_ONE = enum.auto()
    SHIFT = enum.auto()  # a count of bits
    BOXES = enum.auto()  # pairs of corners, in the pixels of the first operand, whose channels are last
    CODES = enum.auto()  # packed into bytes, so that any byte is as likely as another
    STEP = enum.auto()  # from one code of a weight to the next, of which there are `index_limit`
    FEW = enum.auto()  # a few small whole numbers, so that tests for equality go both ways


@dataclass(frozen=True)
class Fold:
    """A reduction: `finish(combine(...combine(start, t0)..., tn), n)`, with `combine` in any order."""

    start: Callable[[DType], float]
    combine: Callable[[Expr, Expr], Expr]
    finish: Callable[[Expr, int], Expr] = lambda total, count: total
    term: Callable[[Expr, Index], Expr] = lambda element, place: element  # `place` counts the elements of one fold

    def drifts(self, dtype: DType, terms: int) -> bool:
        """Whether so many terms in a row could put a total off by 1e-5. Equal terms all round the same way."""
        return self.combine is operator.add and dtype is DType.FLOAT32 and not surely(terms <= LONGEST_SUM)


@dataclass(frozen=True)
class Slide:
    """How a window moves along one axis."""

    extent: int
    kernel: int
    stride: int
    dilation: int
    before: int
    after: int

    @property
    def span(self) -> int:
        return (self.kernel - 1) * self.dilation + 1

    def source(self, output: Index, tap: Index | int) -> Index:
        """Where a tap of a window lies in the input. It may lie in the padding."""
        return output * self.stride + tap * self.dilation - self.before


@dataclass(frozen=True)
class Window:
    """Each output element folds the taps of a window over the first operand. Taps in the padding are left out.

    A gradient slides over that operand with gaps between its elements, and its extents count those too.
    """

    slides: Mapping[int, Slide]  # by axis
    start: float
    step: Callable[[Expr, Position, Position, Sequence[Operand]], Expr]  # (total, output position, taps, operands)
    finish: Callable[[Expr, Position], Expr] = lambda total, position: total


@dataclass(frozen=True)
class Contraction:
    """`out[b, m, n] = sum over k of lhs[b, m, k] * rhs[b, k, n]`, where each letter is a list of axes.

    The three functions take those positions and give the operands' own. They are affine in all but the batch.
    An operand is zero wherever its position falls outside it, and such a position of the output is left out.
    """

    batch: Shape
    m: Shape
    n: int
    k: Shape
    lhs: Callable[[Position, Position, Position], Position]
    rhs: Callable[[Position, Position, Index], Position]
    out: Callable[[Position, Position, Index], Position]

    @property
    def flops(self) -> int:
        return 2 * math.prod((*self.batch, *self.m, self.n, *self.k))


@dataclass(frozen=True)
class BlockProduct:
    """`out[m, n] = sum over k of x[m, k] * (codes[n, k] - zeros[n, k // block]) * scales[n, k // block]`.

    The operands are in the order x, codes, scales, zeros. The codes are unsigned and packed, and fill up their last
    block. One zero point may serve all blocks. If it `rounds`, each block of a row of x is first rounded to int8, in
    steps of 1/127 of its largest magnitude.
    """

    m: Shape
    n: int
    k: int
    block: int
    bits: int
    rounds: bool


@dataclass(frozen=True)
class Scan:
    """Each output element folds the first operand along `axis`, from one end up to its own place."""

    axis: int
    length: int
    fold: Fold
    exclusive: bool  # of the element at its own place
    reverse: bool
    in_order: bool  # regrouping the terms could overflow where the results do not


@dataclass(frozen=True)
class Sort:
    """The places along `axis` of the first operand's `count` least keys, in order. Equal keys keep their order."""

    axis: int
    length: int
    count: int
    key: Callable[[Expr], Expr]  # int32 or int64


@dataclass(frozen=True)
class Scatter:
    """The first operand, with each element of the last combined into it, in row-major order.

    An axis of the updates is free if it is also an axis of the output. Updates that differ along one never meet.
    """

    free: Mapping[int, int]  # the output's axis for each
    chosen: Callable[[Position, Sequence[Operand]], Mapping[int, Index]]  # an update's place on the other output axes
    combine: Callable[[Expr, Expr], Expr]  # (old, update)
    length: int  # of the updates that may meet


@dataclass(frozen=True)
class Substitution:
    """`x[b, i, j] = (rhs[b, i, j] - sum over k < i of factor[b, i, k] * x[b, k, j]) / factor[b, i, i]`.

    With no `factor`, that is the transposition of `x` itself: Cholesky's, for which `x` is 0 where `j < i`.
    """

    batch: Shape
    length: int
    columns: int
    rhs: Callable[[Sequence[Operand], Position, Index, Index], Expr]
    factor: Callable[[Sequence[Operand], Position, Index, Index], Expr] | None
    out: Callable[[Position, Index, Index], Position]
    unit_diagonal: bool = False


@dataclass(frozen=True)
class Compaction:
    """The first `count` places at which a vector is true. If there are fewer, 0 fills up."""

    length: int
    count: int


@dataclass(frozen=True)
class Suppression:
    """For each batch and class, the boxes by falling score, less those that overlap an earlier one that is kept.

    The first `count` of them are listed. If there are fewer, -1 fills up.
    """

    length: int
    count: int
    passes: Callable[[Sequence[Operand], Expr], Expr]  # whether a score of the second operand is high enough
    key: Callable[[Expr], Expr]  # an int32 that rises with it, and is never the least
    box: Callable[[Sequence[Operand], Index, Index], Sequence[Expr]]  # (operands, batch, number): all that tells
    overlap: Callable[[Sequence[Operand], Sequence[Expr], Sequence[Expr]], Expr]  # whether two do by too much


# What carries a value from step to step.
Serial: TypeAlias = Scan | Sort | Scatter | Substitution | Compaction | Suppression | Recurrence


@dataclass(frozen=True)
class Operator:
    """Every function here takes the node's attributes as keywords."""

    name: str
    infer: Callable[..., TensorType]  # (*types); raises PipelineError
    evaluate: Callable[..., Array]  # (*arrays)

    scalar: Callable[..., Expr] | None = None  # (*elements): pointwise, with broadcasting
    element: Callable[..., Expr] | None = None  # (position, *operands): moves elements about
    fold: Fold | None = None  # over the attribute `axes`, which stay in the shape with size 1
    window: Callable[..., Window | None] = lambda *types, **attrs: None
    contraction: Callable[..., Contraction | None] = lambda *types, **attrs: None
    block_product: Callable[..., BlockProduct | None] = lambda *types, **attrs: None
    serial: Callable[..., Serial | None] = lambda *types, **attrs: None
    expand: Callable[..., str] | None = None  # (emit, *names): the same result from other operators

    permuted: Callable[..., dict[str, Any]] | None = None  # (order): its attributes when all operands are transposed
    # With the attribute `channels_last`, operands and result are images, but for the one of this number.
    weights: int | None = None
    domains: Mapping[int, Domain] = field(default_factory=dict)
    index_limit: Callable[..., int] = lambda x, *types, **attrs: x.shape[attrs["axis"]]  # (*types)
    rereads: bool = False  # each output reads several elements, so computing them on the spot would repeat work
    abrupt: bool = False  # it has steps or poles, so a rounding error in an operand can change its result greatly
    is_control: bool = False  # it has no form and no meaning of its own, and is in no task


def common_dtype(*types: TensorType) -> DType:
    require(len({each.dtype for each in types}) == 1, "its operands must have one dtype; cast them first")
    return types[0].dtype


def numeric_dtype(*types: TensorType) -> DType:
    require(common_dtype(*types) is not DType.BOOL, "its operands must be numbers, not bool; cast them first")
    return types[0].dtype


def product_dtype(a: TensorType, b: TensorType, into: str | None) -> DType:
    """Of a sum of products. With the attribute `into`, operands of any narrower dtypes are converted to that first."""
    if into is None:
        return numeric_dtype(a, b)
    dtype = DType(into)
    fits = (
        each.dtype is dtype or (each.dtype.itemsize <= 2 and dtype.is_float >= each.dtype.is_float) for each in (a, b)
    )
    require(dtype in (DType.INT32, DType.FLOAT32) and all(fits), f"its operands do not widen into {into}")
    return dtype


def widened_to(into: str | None, *arrays: Array) -> list[Array]:
    """For the meaning of such a sum. Integers are summed in float64 where that is exact, since it is far quicker."""
    return [
        each if into is None else each.astype(np.float64 if _is_exact(into, arrays) else np.int64) for each in arrays
    ]


def narrowed_to(into: str | None, total: Array) -> Array:
    return total.astype(np.int64).astype(np.int32) if into == DType.INT32 else total


def _is_exact(into: str, arrays: Sequence[Array]) -> bool:
    return (
        into != DType.INT32 or min(each.size for each in arrays) << 8 * sum(each.itemsize for each in arrays) < 1 << 53
    )


def float_dtype(*types: TensorType) -> DType:
    require(common_dtype(*types).is_float, "its operands must be floating point; cast them first")
    return types[0].dtype


def broadcast_shape(*shapes: Shape) -> Shape:
    """An open size that meets another is taken to be equal to it, and not to be 1."""
    return _broadcast(*shapes) if any(map(is_open, shapes)) else _known_broadcast(*shapes)


def _broadcast(*shapes: Shape) -> Shape:
    if len(distinct_shapes := set(shapes) - {()}) == 1:
        return distinct_shapes.pop()
    rank = max(map(len, shapes))
    axes = zip(*((1,) * (rank - len(shape)) + shape for shape in shapes), strict=True)
    return tuple(
        agreed([each for each in extents if each != 1] or [1], "these shapes do not broadcast") for extents in axes
    )


_known_broadcast = functools.lru_cache(maxsize=1024)(_broadcast)  # every pass asks again for every node


def broadcasts_to(shape: Shape, other: Shape, problem: str) -> None:
    require(len(shape) <= len(other), problem)
    for extent, wanted in zip(shape[::-1], other[::-1], strict=False):
        require(extent == 1 or same(extent, wanted), problem)


def broadcast_position(position: Position, shape: Shape) -> Position:
    """Where an operand of `shape` is read for the output element at `position`."""
    aligned = position[len(position) - len(shape) :]
    return tuple(ZERO if extent == 1 else index for index, extent in zip(aligned, shape, strict=True))


def per_axis(order: Shape, **attrs: Shape) -> dict[str, Any]:
    """`permuted`, for attributes that hold a number for each axis."""
    return {key: tuple(values[axis] for axis in order) for key, values in attrs.items()}


def normal_axis(axis: int, rank: int) -> int:
    axis = int(axis)  # which refuses an open size: no one graph serves every axis
    require(-rank <= axis < rank, f"axis {axis} is out of range for a tensor of rank {rank}")
    return axis % rank
