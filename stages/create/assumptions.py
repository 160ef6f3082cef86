"""What an import learns of open sizes: which are equal, what they must satisfy, and which tensors hold them."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, TypeVar

import numpy as np

from stages.errors import PipelineError
from stages.ir.dtypes import Array, DType
from stages.ir.graph import Node, TensorType
from stages.ir.operators import OPERATORS
from stages.ir.scalar.index import Index, Symbol
from stages.ir.sizes import (
    Condition,
    Guard,
    SizeNeededError,
    Truth,
    differs,
    is_open,
    larger,
    negated,
    same,
    size_of,
    smaller,
    substituted,
    surely,
    symbols_of,
    without_common_factors,
)

T = TypeVar("T")

LARGEST_SHAPE = 64  # elements of a tensor that is followed as a list of sizes
_MOVES = ("identity", "reshape", "transpose", "broadcast", "concat", "slice", "gather", "gather_elements", "gather_nd")
_EXACT = 1 << 24  # whole numbers that float32 holds


class Assumptions:
    """A branch on a size goes as the next of `choices` says, and once those are used up, as the typical sizes do."""

    def __init__(self, choices: Sequence[bool] = (), scalars: Mapping[str, int] | None = None) -> None:
        self.scalars = dict(scalars or {})  # the inputs whose values are symbols
        self.choices, self._chosen = list(choices), 0
        self.solved: dict[Symbol, int] = {}  # in terms of the others
        self.reasons: dict[Symbol, str] = {}  # for which each was
        self._guards: dict[Condition, str] = {}

    def value(self, symbol: Symbol) -> int:
        return self.solved.get(symbol, size_of(Index.of(symbol)))

    def known(self, value: T) -> T:
        """With no symbol that has been solved for."""
        return substituted(value, self.value) if self.solved else value

    def guards(self) -> list[Guard]:
        found: dict[Condition, Guard] = {}
        for condition, problem in self._guards.items():
            if isinstance(truth := condition.given(self.value), Condition):
                found.setdefault(truth, Guard(truth, problem))
            elif not truth:
                raise PipelineError(f"{problem}.")
        return list(found.values())

    def settled(self, truth: Truth) -> Truth:
        """As far as what has been assumed tells."""
        if not isinstance(truth, Condition) or not isinstance(truth := truth.given(self.value), Condition):
            return truth
        return True if truth in self._guards else False if ~truth in self._guards else truth

    def require(self, truth: Truth, problem: str) -> None:
        if not isinstance(truth := self.settled(truth), Condition):
            if not truth:
                raise PipelineError(f"{problem}.")
        elif truth.relation == "==" and (solution := _solution(truth.size)):
            symbol, size = solution
            self.solved = {
                each: substituted(old, lambda s: size if s == symbol else self.value(s))
                for each, old in self.solved.items()
            }
            self.solved[symbol], self.reasons[symbol] = size, problem
        else:
            self._guards[truth] = problem

    def assume(self, truth: Truth, problem: str) -> bool:
        """That it is as with the typical sizes. A call for which it is not gets code of its own."""
        if isinstance(truth := self.settled(truth), Condition):
            holds = bool(truth.given(lambda each: each.typical))
            self.require(truth if holds else ~truth, problem)
            return holds
        return bool(truth)

    def choose(self, truth: Truth, problem: str) -> bool:
        """One side of a branch. Another import takes the other."""
        if not isinstance(truth := self.settled(truth), Condition):
            return bool(truth)
        if self._chosen == len(self.choices):
            self.choices.append(bool(truth.given(lambda each: each.typical)))
        holds, self._chosen = self.choices[self._chosen], self._chosen + 1
        self.require(truth if holds else ~truth, problem)
        return holds

    def folded(self, node: Node, operands: Sequence[Array], type: TensorType) -> Array | None:
        """A small node's result as an array of objects: sizes, Conditions or _Fractions. None if it cannot be told."""
        try:
            if node.op in _MOVES:
                return np.asarray(OPERATORS[node.op].evaluate(*operands, **node.attrs), object)
            operands = [np.asarray(each).astype(object) for each in operands]
            if node.op in ("reduce_prod", "reduce_sum") and type.dtype.is_integer:
                combine = np.multiply if node.op == "reduce_prod" else np.add
                return np.asarray(combine.reduce(operands[0], node.attrs["axes"], keepdims=True), object)
            if function := self._pointwise(node, type.dtype):
                result = np.empty(type.shape, object)
                result.reshape(-1)[:] = [function(*each) for each in np.broadcast(*operands)]
                return result
        except (SizeNeededError, TypeError, ValueError, ArithmeticError):
            pass
        return None

    def _pointwise(self, node: Node, dtype: DType) -> Callable[..., Any] | None:
        problem = f"{node.origin or node.op} computes with sizes in a way that was compiled for others"

        def decided(truth: Truth) -> bool:
            return self.assume(truth, problem)

        def truncated(a: int, b: int) -> int:
            """Most sizes are plainly not below 0."""
            sign = -1 if decided(b < 0) else 1
            self.require(b * sign >= 1, problem)
            a, b = a * sign, b * sign
            return larger(a, 0) // b - larger(-a, 0) // b if not is_open(b) and not surely(a >= 0) else a // b

        def cast(x: Any) -> Any:
            if isinstance(x, Condition):
                return x if dtype is DType.BOOL else int(decided(x))
            if dtype is DType.BOOL:
                return differs(_Fraction.of(x).numerator, 0)
            if dtype in (DType.FLOAT32, DType.FLOAT64):
                return _Fraction.of(x)
            if dtype not in (DType.INT32, DType.INT64):
                raise TypeError
            return truncated(x.numerator, x.denominator) if isinstance(x, _Fraction) else x if is_open(x) else int(x)

        if node.op == "cast":
            return cast
        if node.op == "select":
            return lambda condition, a, b: a if decided(condition) else b
        if dtype is DType.BOOL:
            logic: Mapping[str, Callable[..., Truth]] = {
                "bitwise_not": negated,
                "logical_not": negated,
                "bitwise_and": lambda a, b: a if surely(b) else b if surely(a) else decided(a) and b,
                "bitwise_or": lambda a, b: a if surely(negated(b)) else b if surely(negated(a)) else decided(a) or b,
            }
            if compare := _COMPARISONS.get(node.op):
                return lambda a, b: compare((_Fraction.of(a) - _Fraction.of(b)).numerator, 0)
            return logic.get(node.op)
        if dtype.is_float:
            function = _FRACTIONAL.get(node.op)
            return function and (lambda *numbers: function(*map(_Fraction.of, numbers)))
        whole: Mapping[str, Callable[..., int]] = {"div": truncated, "rem": lambda a, b: a - truncated(a, b) * b}
        return {**_WHOLE, **whole}.get(node.op)


def _solution(difference: int) -> tuple[Symbol, int] | None:
    """A symbol, and what it must be for the difference to be 0. It is the latest that is a plain sum of the others."""
    index = Index.of(difference)
    right = Index({atom: -weight for atom, weight in index.terms.items() if weight < 0})
    left, right = without_common_factors(index + right, right)
    index = left - right
    plain = [(atom, weight) for atom, weight in index.terms.items() if isinstance(atom, Symbol)]
    for symbol, weight in sorted(plain, key=lambda term: -term[0].number):
        whole, rest = (Index({symbol: weight}) - index).split(abs(weight))
        size = size_of(whole * (weight // abs(weight)))
        is_exact = rest.is_constant and not rest.offset and symbol not in symbols_of(size)
        if is_exact and surely(size >= 0):
            return symbol, size
    return None


@dataclass(frozen=True)
class _Fraction:
    """A float that is computed from sizes, as a model does to scale or to round one. Only what floats hold exactly, or
    round to the same whole numbers, is followed."""

    numerator: int
    denominator: int = 1
    is_exact: bool = True

    @staticmethod
    def of(number: Any) -> _Fraction:
        if isinstance(number, _Fraction):
            return number
        if is_open(number):
            return _Fraction(number)
        ratio = Fraction(number)
        if abs(ratio.numerator) * ratio.denominator > _EXACT and isinstance(number, float):
            raise TypeError
        return _Fraction(ratio.numerator, ratio.denominator)

    def _exactly(self, other: _Fraction) -> None:
        if not (self.is_exact and other.is_exact):
            raise TypeError

    def __add__(self, other: _Fraction) -> _Fraction:
        self._exactly(other)
        numerator = self.numerator * other.denominator + other.numerator * self.denominator
        return _Fraction(numerator, self.denominator * other.denominator)

    def __neg__(self) -> _Fraction:
        return _Fraction(-self.numerator, self.denominator, self.is_exact)

    def __sub__(self, other: _Fraction) -> _Fraction:
        return self + -other

    def __mul__(self, other: _Fraction) -> _Fraction:
        self._exactly(other)
        return _Fraction(self.numerator * other.numerator, self.denominator * other.denominator)

    def __truediv__(self, other: _Fraction) -> _Fraction:
        self._exactly(other)
        if not other.numerator > 0 or is_open(other.numerator):
            raise TypeError
        denominator = self.denominator * other.numerator
        return _Fraction(self.numerator * other.denominator, denominator, denominator.bit_count() == 1)

    def floor(self) -> _Fraction:
        return _Fraction(self.numerator // self.denominator)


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
    "mod": operator.mod,
    "abs": abs,
    "minimum": smaller,
    "maximum": larger,
}
_FRACTIONAL: Mapping[str, Callable[..., _Fraction]] = {
    **_ARITHMETIC,
    "div": operator.truediv,
    "floor": _Fraction.floor,
    "ceil": lambda x: -(-x).floor(),
}


def as_constant(values: Array, dtype: DType) -> Array | None:
    """What `folded` gave, if nothing in it is open."""
    numbers = [each.numerator if isinstance(each, _Fraction) else each for each in values.flat]
    if any(is_open(each) or isinstance(each, Condition) for each in numbers):
        return None
    plain = [each.numerator / each.denominator if isinstance(each, _Fraction) else each for each in values.flat]
    return np.array(plain).astype(dtype.numpy).reshape(values.shape)
