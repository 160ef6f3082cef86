"""The arithmetic that a model does on its tensors' shapes, done on open sizes."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np

from stages.errors import PipelineError
from stages.ir.dtypes import Array, DType
from stages.ir.graph import Node, TensorType
from stages.ir.operators import OPERATORS
from stages.ir.sizes import (
    Condition,
    Truth,
    differs,
    indicator,
    is_open,
    larger,
    negated,
    require,
    same,
    smaller,
    surely,
    symbols_of,
    typical,
)

LARGEST_SHAPE = 64  # elements of a tensor that is followed as a list of sizes
MOVES = ("identity", "reshape", "transpose", "broadcast", "concat", "slice", "gather", "gather_elements", "gather_nd")
_FOLDS = {
    "reduce_sum": "add",
    "reduce_prod": "mul",
    "reduce_max": "maximum",
    "reduce_min": "minimum",
    "reduce_all": "bitwise_and",
    "reduce_any": "bitwise_or",
}
_WHOLE_DTYPES = (DType.INT32, DType.INT64)  # in the others a size could wrap around
_EXACT = 1 << 24  # whole numbers that float32 holds
_LONGEST_SCALED, _LEAST_SCALED = 1 << 16, 1 << 10  # sizes up to which a rounded product is tried, and must be right
_HIGHEST_POWER = 4

Settle: TypeAlias = Callable[[Truth], Truth]


def folded(node: Node, operands: Sequence[Array], type: TensorType, settle: Settle, decide: Settle) -> Array | None:
    """A small node's result as an array of objects: sizes, Conditions or floats of sizes. None if it cannot be told.

    `settle` answers what is known anyway, and `decide` is asked where the result needs an answer. Whatever else the
    result takes for granted is `require`d.
    """
    try:
        if node.op in MOVES:
            return np.asarray(OPERATORS[node.op].evaluate(*operands, **node.attrs), object)
        operands = [np.asarray(each).astype(object) for each in operands]
        if not (function := _pointwise(_FOLDS.get(node.op, node.op), type.dtype, settle, decide)):
            return None
        result = np.empty(type.shape, object)
        if node.op in _FOLDS:
            axes = node.attrs["axes"]
            rows = np.moveaxis(operands[0], axes, range(-len(axes), 0)).reshape(type.size, -1)
            result.reshape(-1)[:] = [functools.reduce(function, row) for row in rows]
        else:
            result.reshape(-1)[:] = [function(*each) for each in np.broadcast(*operands)]
        return result
    except (PipelineError, TypeError, ValueError, ArithmeticError):
        return None


def _pointwise(op: str, dtype: DType, settle: Settle, decide: Settle) -> Callable[..., Any] | None:
    def truncated(a: int, b: int) -> int:
        if decide(b < 0):
            a, b = -a, -b
        if is_open(b):
            return a // b if decide(a >= 0) else -(-a // b)
        return a // b if surely(settle(a >= 0)) else larger(a, 0) // b - larger(-a, 0) // b

    def modulo(a: int, b: int) -> int:
        if not is_open(b):
            return a % b
        require(b > 0, "it divides by a size of 0")
        if decide(a < 0):
            return b - 1 - modulo(-a - 1, b)
        return a if surely(a < larger(b, 1)) else a % b

    def cast(x: Any) -> Any:
        if dtype is DType.BOOL:
            return x if isinstance(x, Condition) else settle(differs(_Fraction.of(x).numerator, 0))
        x = (int(decide(x)) if _is_steady(x) else indicator(x)) if isinstance(x, Condition) else x
        if isinstance(x, _Scaled) and dtype in _WHOLE_DTYPES:
            return x.rounded("floor").numerator
        if dtype in (DType.FLOAT32, DType.FLOAT64):
            return _Fraction.of(x)
        if dtype not in _WHOLE_DTYPES:
            raise TypeError
        return truncated(x.numerator, x.denominator) if isinstance(x, _Fraction) else x if is_open(x) else int(x)

    def both(a: Truth, b: Truth) -> Truth:
        a, b = sorted((a, b), key=_doubt)
        return (b if decide(a) else False) if _is_steady(a) else indicator(a) + indicator(b) >= 2

    def unlike(a: Truth, b: Truth) -> Truth:
        a, b = sorted((a, b), key=_doubt)
        return (negated(b) if decide(a) else b) if _is_steady(a) else differs(indicator(a), indicator(b))

    def select(condition: Truth, a: Any, b: Any) -> Any:
        if a != b and isinstance(condition := settle(condition), Condition) and dtype in _WHOLE_DTYPES:
            for gap, pick in ((a - b, larger), (b - a, smaller)):
                if condition.relation == ">=" and gap - condition.size in (0, 1):
                    return pick(a, b)
            if not _is_steady(condition) and abs(typical(a - b)) <= _EXACT:  # not "to the end", which would overflow
                return b + (a - b) * indicator(condition)
        return a if a == b or decide(condition) else b

    def fractional(*numbers: Any) -> Any:
        if isinstance(numbers[0], _Scaled) and op in _ROUNDINGS:
            return numbers[0].rounded(op)
        scaled = _Scaled.of(op, numbers, dtype) if op in ("mul", "div") else None
        return scaled or _FRACTIONAL[op](*map(_Fraction.of, numbers))

    def difference(a: Any, b: Any) -> Any:
        is_float = isinstance(a, _Fraction | float) or isinstance(b, _Fraction | float)
        return (_Fraction.of(a) - _Fraction.of(b)).numerator if is_float else a - b

    def either(a: Truth, b: Truth) -> Truth:
        return negated(both(negated(a), negated(b)))

    if op == "cast":
        return cast
    if op == "select":
        return select
    if compare := _COMPARISONS.get(op):
        return lambda a, b: settle(compare(difference(a, b), 0))
    functions: Mapping[str, Callable[..., Any]] = {}
    if dtype is DType.BOOL:
        functions = {"bitwise_not": negated, "bitwise_and": both, "bitwise_or": either, "bitwise_xor": unlike}
    elif dtype in _WHOLE_DTYPES:
        functions = {**_WHOLE, "div": truncated, "mod": modulo, "rem": lambda a, b: a - truncated(a, b) * b}
    elif dtype in (DType.FLOAT32, DType.FLOAT64) and op in _FRACTIONAL:
        return fractional
    return functions.get(op)


def _is_steady(truth: Truth) -> bool:
    """Whether it is the same for all ordinary sizes, as far as a few tell. Only then is it worth a guard."""
    if not isinstance(truth, Condition):
        return True
    symbols = symbols_of(truth.size)
    usual = {each: each.typical for each in symbols}
    near = ({each: size} for each in symbols for size in (*range(each.typical, each.typical + 4), 64 * each.typical))
    return len({bool(truth.given((usual | each).__getitem__)) for each in near}) == 1


def _doubt(truth: Truth) -> tuple[bool, bool]:
    return isinstance(truth, Condition), not _is_steady(truth)


def _power(base: Any, exponent: Any) -> Any:
    exponent = _Fraction.of(exponent)
    if exponent.denominator != 1 or exponent.numerator not in range(1, _HIGHEST_POWER + 1):
        raise TypeError
    return functools.reduce(operator.mul, [base] * exponent.numerator)


@dataclass(frozen=True)
class _Fraction:
    """A float that is computed from sizes, as a model does to scale or to round one.

    The float is this number, or the nearest to it, which rounds to the same whole numbers. The denominator is above 0.
    """

    numerator: int
    denominator: int = 1

    def __post_init__(self) -> None:
        for bound in (self.numerator <= _EXACT, self.numerator >= -_EXACT):
            require(bound, "a size is too large for the floats in which the model computes with it")

    @staticmethod
    def of(number: Any) -> _Fraction:
        if isinstance(number, _Fraction):
            return number
        return _Fraction(number) if is_open(number) else _Fraction(*Fraction(number).as_integer_ratio())

    def exactly(self) -> tuple[int, int]:
        """Both parts, for arithmetic that a rounding error would spoil. So a third must come out whole."""
        if not is_open(self.denominator) and self.denominator.bit_count() == 1:
            return self.numerator, self.denominator
        rest = self.numerator % self.denominator
        if is_open(self.denominator) and (typical(rest) or not _is_steady(same(rest, 0))):  # such as 800 over a side
            raise TypeError
        require(same(rest, 0), "a size does not divide as it was compiled to")
        return self.numerator // self.denominator, 1

    def __add__(self, other: _Fraction) -> _Fraction:
        (a, b), (c, d) = self.exactly(), other.exactly()
        common = max(b, d)
        return _Fraction(a * (common // b) + c * (common // d), common)

    def __neg__(self) -> _Fraction:
        return _Fraction(-self.numerator, self.denominator)

    def __sub__(self, other: _Fraction) -> _Fraction:
        return self + -other

    def __mul__(self, other: _Fraction) -> _Fraction:
        (a, b), (c, d) = self.exactly(), other.exactly()
        if typical(abs(a * c)) > _EXACT:  # such as by 0.1, which has 24 bits of its own
            raise TypeError
        return _Fraction(a * c, b * d)

    def __truediv__(self, other: _Fraction) -> _Fraction:
        (a, b), (c, d) = self.exactly(), other.exactly()
        require(c > 0, "it divides by a size of 0")
        if typical(abs(a * d)) > _EXACT:
            raise TypeError
        return _Fraction(a * d, b * c)

    def floor(self) -> _Fraction:
        return _Fraction(self.numerator // self.denominator)

    def ceil(self) -> _Fraction:
        return _Fraction((self.numerator + self.denominator - 1) // self.denominator)

    def round(self) -> _Fraction:
        """A tie goes to the even number."""
        half_up = _Fraction(2 * self.numerator + self.denominator, 2 * self.denominator)
        is_odd_tie = same(half_up.numerator % (2 * half_up.denominator), half_up.denominator)
        return _Fraction(half_up.floor().numerator - indicator(is_odd_tie))

    def bounded(self, other: _Fraction, pick: Callable[[int, int], int]) -> _Fraction:
        (a, b), (c, d) = self.exactly(), other.exactly()
        return _Fraction(pick(a * d, c * b), b * d)


@dataclass(frozen=True)
class _Scaled:
    """A size times or over a float such as 0.7, which is not the ratio that it stands for. It can only be rounded."""

    size: int
    op: str
    factor: float
    dtype: DType

    @staticmethod
    def of(op: str, numbers: Sequence[Any], dtype: DType) -> _Scaled | None:
        size, factor = numbers[::-1] if op == "mul" and isinstance(numbers[0], float) else numbers
        if not (isinstance(size, _Fraction) and size.denominator == 1 and isinstance(factor, float) and factor > 0):
            return None
        is_inexact = Fraction(factor).denominator > _LONGEST_SCALED
        return _Scaled(size.numerator, op, factor, dtype) if is_inexact and is_open(size.numerator) else None

    def rounded(self, how: str) -> _Fraction:
        """By that ratio, for the sizes below the first at which the float gives another number."""
        ratio = Fraction(self.factor).limit_denominator(4096) ** (1 if self.op == "mul" else -1)
        sizes, rounding = np.arange(_LONGEST_SCALED), _ROUNDINGS[how]
        floats = _OPERATIONS[self.op](sizes.astype(self.dtype.numpy), np.array(self.factor, self.dtype.numpy))
        is_other = rounding(floats) != rounding(sizes * float(ratio.numerator) / ratio.denominator)
        if (limit := int(is_other.argmax()) or _LONGEST_SCALED) < _LEAST_SCALED:
            raise TypeError
        for bound in (self.size >= 0, self.size < limit):
            require(bound, "a size is too large for the floats in which the model computes with it")
        return _FRACTIONAL[how](_Fraction(self.size * ratio.numerator, ratio.denominator))


_OPERATIONS: Mapping[str, Callable[..., Array]] = {"mul": np.multiply, "div": np.divide}
_ROUNDINGS: Mapping[str, Callable[..., Array]] = {"floor": np.floor, "ceil": np.ceil, "round": np.rint}
_COMPARISONS: Mapping[str, Callable[[int, int], Truth]] = {
    "equal": same,
    "not_equal": differs,
    "less": operator.lt,
    "less_equal": operator.le,
    "greater": operator.gt,
    "greater_equal": operator.ge,
}
_ARITHMETIC: Mapping[str, Callable[..., Any]] = {name: getattr(operator, name) for name in ("add", "sub", "mul", "neg")}
_WHOLE: Mapping[str, Callable[..., int]] = {
    **_ARITHMETIC,
    "abs": abs,
    "pow": _power,
    "minimum": smaller,
    "maximum": larger,
    **dict.fromkeys(_ROUNDINGS, lambda x: x),
}
_FRACTIONAL: Mapping[str, Callable[..., _Fraction]] = {
    **_ARITHMETIC,
    "div": operator.truediv,
    "floor": _Fraction.floor,
    "ceil": _Fraction.ceil,
    "round": _Fraction.round,
    "pow": _power,
    "minimum": functools.partial(_Fraction.bounded, pick=smaller),
    "maximum": functools.partial(_Fraction.bounded, pick=larger),
}


def as_constant(values: Array, dtype: DType) -> Array | None:
    """What `folded` gave, if nothing in it is open."""
    parts = [(each.numerator, each.denominator) if isinstance(each, _Fraction) else each for each in values.flat]
    if any(is_open(each) or isinstance(each, Condition | _Scaled) for each in parts):
        return None
    plain = [each[0] / each[1] if isinstance(each, tuple) else each for each in parts]
    return np.array(plain).astype(dtype.numpy).reshape(values.shape)
