"""Expressions: what an operator computes for one element, and the values of the kernel IR.

    Expr := Const | IndexValue(Index) | Call(Primitive, Expr...) | Guarded(if, then, else) | Checked(value, ok)
          | AnyLane(condition) | LookedUp(first, place)

The kernel IR adds loads and local variables. An expression is a vector when any part of it is, and scalars
beside a vector are broadcast, so an operator's expression is written once, as if for one element. Values of the
half types can only be loaded, cast and stored.
"""

from __future__ import annotations

import enum
import math
from typing import TypeAlias

from stages.ir.dtypes import DType
from stages.ir.scalar.index import Atom, Index, IndexLike, Lane, Symbolic


class Primitive(enum.Enum):
    """What every target can compute. Integers wrap; no primitive traps."""

    ADD = enum.auto()
    SUB = enum.auto()
    MUL = enum.auto()
    DIV = enum.auto()  # integers: truncates, and x / 0 is 0
    REM = enum.auto()  # exact, with the sign of the dividend; for integers x % 0 is 0
    FMA = enum.auto()  # a * b + c, rounded once where the processor can
    NEG = enum.auto()
    ABS = enum.auto()
    SQRT = enum.auto()
    ROUND = enum.auto()  # ties to even
    FLOOR = enum.auto()
    CEIL = enum.auto()
    TRUNC = enum.auto()
    LT = enum.auto()
    LE = enum.auto()
    EQ = enum.auto()
    NE = enum.auto()
    AND = enum.auto()
    OR = enum.auto()
    XOR = enum.auto()
    POPCOUNT = enum.auto()
    LEADING_ZEROS = enum.auto()
    SHL = enum.auto()  # the count must be less than the width
    SHR = enum.auto()
    SELECT = enum.auto()
    CAST = enum.auto()  # float to integer: truncates and saturates, and NaN is 0
    BITCAST = enum.auto()


class Expr:
    """A value of `dtype` in each of `lanes` lanes. Expressions form a DAG and are equal only to themselves."""

    def __init__(self, dtype: DType, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes

    def __add__(self, other: ExprLike) -> Expr:
        return call(Primitive.ADD, self, other)

    def __radd__(self, other: float) -> Expr:
        return call(Primitive.ADD, other, self)

    def __sub__(self, other: ExprLike) -> Expr:
        return call(Primitive.SUB, self, other)

    def __rsub__(self, other: float) -> Expr:
        return call(Primitive.SUB, other, self)

    def __mul__(self, other: ExprLike) -> Expr:
        return call(Primitive.MUL, self, other)

    def __rmul__(self, other: float) -> Expr:
        return call(Primitive.MUL, other, self)

    def __truediv__(self, other: ExprLike) -> Expr:
        return call(Primitive.DIV, self, other)

    def __rtruediv__(self, other: float) -> Expr:
        return call(Primitive.DIV, other, self)

    def __mod__(self, other: ExprLike) -> Expr:
        return call(Primitive.REM, self, other)

    def __neg__(self) -> Expr:
        return call(Primitive.NEG, self)

    def __abs__(self) -> Expr:
        return call(Primitive.ABS, self)

    def __and__(self, other: ExprLike) -> Expr:
        return call(Primitive.AND, self, other)

    def __or__(self, other: ExprLike) -> Expr:
        return call(Primitive.OR, self, other)

    def __xor__(self, other: ExprLike) -> Expr:
        return call(Primitive.XOR, self, other)

    def __invert__(self) -> Expr:
        return self ^ (True if self.dtype is DType.BOOL else -1)

    def __lshift__(self, other: ExprLike) -> Expr:
        return call(Primitive.SHL, self, other)

    def __rshift__(self, other: ExprLike) -> Expr:
        return call(Primitive.SHR, self, other)

    def __lt__(self, other: ExprLike) -> Expr:
        return call(Primitive.LT, self, other, dtype=DType.BOOL)

    def __le__(self, other: ExprLike) -> Expr:
        return call(Primitive.LE, self, other, dtype=DType.BOOL)

    def __gt__(self, other: ExprLike) -> Expr:
        return call(Primitive.LT, other, self, dtype=DType.BOOL)

    def __ge__(self, other: ExprLike) -> Expr:
        return call(Primitive.LE, other, self, dtype=DType.BOOL)

    def equals(self, other: ExprLike) -> Expr:
        return call(Primitive.EQ, self, other, dtype=DType.BOOL)

    def differs(self, other: ExprLike) -> Expr:
        return call(Primitive.NE, self, other, dtype=DType.BOOL)

    def cast(self, dtype: DType) -> Expr:
        match self:
            case Call(primitive=Primitive.CAST, arguments=(x,)) if x.dtype is dtype and self.dtype is dtype.compute:
                return x  # so that a copy of a half type converts nothing
        return self if dtype is self.dtype else call(Primitive.CAST, self, dtype=dtype)

    def bitcast(self, dtype: DType) -> Expr:
        return self if dtype is self.dtype else call(Primitive.BITCAST, self, dtype=dtype)


ExprLike: TypeAlias = Expr | float


class Const(Expr):
    def __init__(self, value: float, dtype: DType) -> None:
        super().__init__(dtype, 1)
        self.value = value


class IndexValue(Expr):
    def __init__(self, index: Index) -> None:
        super().__init__(DType.INT64, index.lanes)
        self.index = index


class Call(Expr):
    def __init__(self, primitive: Primitive, arguments: tuple[Expr, ...], dtype: DType) -> None:
        super().__init__(dtype, max(argument.lanes for argument in arguments))
        self.primitive, self.arguments = primitive, arguments


class Saturated(Call):
    """`source` as narrower integers, at the end of their range where it lies beyond. It is a cast that remembers."""

    def __init__(self, source: Expr, dtype: DType) -> None:
        low, high = dtype.limits
        super().__init__(Primitive.CAST, (minimum(maximum(source, low), high),), dtype)
        self.source = source


class Instruction(enum.Enum):
    """What some processors do to float32 in one step."""

    FRACTION = enum.auto()  # x - floor(x), and 0 for an infinity
    SCALE = enum.auto()  # a * 2**floor(b)
    RECIPROCAL = enum.auto()  # to 14 bits, and then refined to the last but one


class Hastened(Call):
    """A formula that remembers an instruction, which may take its place. The `operands` lie within the formula."""

    def __init__(self, formula: Expr, instruction: Instruction, *operands: Expr) -> None:
        assert isinstance(formula, Call)
        super().__init__(formula.primitive, formula.arguments, formula.dtype)
        self.instruction, self.operands = instruction, operands


class Guarded(Expr):
    """A select whose branches touch memory only in the lanes that choose them."""

    def __init__(self, condition: Expr, then: Expr, otherwise: Expr) -> None:
        super().__init__(then.dtype, max(condition.lanes, then.lanes, otherwise.lanes))
        self.condition, self.then, self.otherwise = condition, then, otherwise


class AnyLane(Expr):
    """Whether `condition` holds in some lane. Guarding on it skips work that few elements need."""

    def __init__(self, condition: Expr) -> None:
        super().__init__(DType.BOOL, 1)
        self.condition = condition


class Checked(Expr):
    """`value` where `ok` holds. Elsewhere it is 0, and the kernel returns `status`."""

    def __init__(self, value: Expr, ok: Expr, status: int) -> None:
        super().__init__(value.dtype, max(value.lanes, ok.lanes))
        self.value, self.ok, self.status = value, ok, status


class LookedUp(Expr):
    """On a CPU: the byte at a uint8 `place` in a table of 256, whose `first` is given as it lies in memory."""

    def __init__(self, first: Expr, place: Expr) -> None:
        super().__init__(first.dtype, place.lanes)
        self.first, self.place = first, place


class Computed(Atom):
    """An int64 expression used as an index. Whoever makes it vouches for its bounds."""

    def __init__(self, value: Expr, lo: int, hi: int) -> None:
        self.value = value
        self._bound(lo, hi, value.lanes)


TRUE, FALSE = Const(True, DType.BOOL), Const(False, DType.BOOL)


def call(primitive: Primitive, *arguments: ExprLike, dtype: DType | None = None) -> Expr:
    """Apply `primitive`. Python numbers take the dtype of the expressions beside them."""
    operands = _alike(*arguments)
    return Call(primitive, operands, dtype or operands[0].dtype)


def _alike(*arguments: ExprLike) -> tuple[Expr, ...]:
    (dtype,) = {argument.dtype for argument in arguments if isinstance(argument, Expr)}
    return tuple(argument if isinstance(argument, Expr) else number(argument, dtype) for argument in arguments)


def number(value: float, dtype: DType) -> Expr:
    """A constant, or an open size."""
    return IndexValue(value.index).cast(dtype) if isinstance(value, Symbolic) else Const(value, dtype)


def fma(a: ExprLike, b: ExprLike, c: ExprLike) -> Expr:
    return call(Primitive.FMA, a, b, c)


def select(condition: Expr, then: ExprLike, otherwise: ExprLike) -> Expr:
    then, otherwise = _alike(then, otherwise)
    if isinstance(condition, Const):
        return then if condition.value else otherwise
    return Call(Primitive.SELECT, (condition, then, otherwise), then.dtype)


def guarded(condition: Expr, then: ExprLike, otherwise: ExprLike) -> Expr:
    then, otherwise = _alike(then, otherwise)
    if isinstance(condition, Const):
        return then if condition.value else otherwise
    return Guarded(condition, then, otherwise)


def maximum(a: ExprLike, b: ExprLike) -> Expr:
    """The greater value; NaN if either is."""
    a, b = _constant_first(a, b)
    return _keeping_nan(a, select(a > b, a, b))


def minimum(a: ExprLike, b: ExprLike) -> Expr:
    """The lesser value; NaN if either is."""
    a, b = _constant_first(a, b)
    return _keeping_nan(a, select(a < b, a, b))


def _constant_first(a: ExprLike, b: ExprLike) -> tuple[Expr, ...]:
    # `a > b ? a : b` is one instruction and passes on a NaN in b. With a number as a, nothing more is needed.
    return _alike(a, b) if isinstance(b, Expr) and not isinstance(b, Const) else _alike(b, a)


def _keeping_nan(a: Expr, result: Expr) -> Expr:
    if not a.dtype.is_float or (isinstance(a, Const) and not math.isnan(a.value)):
        return result
    return select(a.differs(a), a, result)


def every(*conditions: Expr) -> Expr:
    """The conjunction, without the conditions that are known already."""
    result: Expr = TRUE
    for condition in conditions:
        if not isinstance(condition, Const):
            result = condition if result is TRUE else result & condition
        elif not condition.value:
            return FALSE
    return result


def below(index: IndexLike, limit: IndexLike) -> Expr:
    """`index < limit`: a constant if the bounds decide it, and a scalar if all lanes must agree."""
    difference = Index.of(index) - limit
    if difference.hi < 0:
        return TRUE
    if difference.lo >= 0:
        return FALSE
    if step := math.gcd(*(weight for atom, weight in difference.terms.items() if not isinstance(atom, Lane))):
        coarse, fine = difference.split(step)
        if fine.hi < step:
            difference = coarse
    return IndexValue(difference - difference.offset) < -difference.offset


def inside(index: Index, extent: int) -> Expr:
    """`0 <= index < extent`."""
    return every(below(-1, index), below(index, extent))
