"""Sizes that are known only at run time.

A `Size` is an expression of a model's open dimensions, in the algebra of `scalar/index.py`. It stands in shapes and
attributes wherever an int may, and annotations call it one. Its arithmetic gives a plain int whenever it can.

Whatever would need its value raises SizeNeededError: `range`, `float`, NumPy, or acting on a comparison that its
bounds leave open. So code that was not written for open sizes refuses them, and is never wrong. Two things answer
for all values at once instead: `==` asks whether two are always equal, and `bool` whether one is not always 0.
"""

from __future__ import annotations

import contextlib
import functools
import math
import operator
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Literal, NoReturn, TypeAlias, TypeVar, cast

from stages.errors import PipelineError, UnsupportedError
from stages.ir.scalar.index import (
    Atom,
    Index,
    Least,
    Product,
    Quotient,
    Ratio,
    Sum,
    Symbol,
    Symbolic,
    children,
    factors_of,
    monomial,
)

T = TypeVar("T")
_DEEPEST_PROOF = 6
_MOST_REMEMBERED = 64  # results, by each size


class SizeNeededError(UnsupportedError):
    """Something cannot be done without the value of an open size."""


def _refuse(*_: object) -> NoReturn:
    raise SizeNeededError("it needs the value of an open size")


def _arithmetic(operation: Callable[[Index, Index], Index], swapped: bool = False) -> Callable[[Size, Any], Any]:
    def method(self: Size, other: Any) -> Any:
        if isinstance(other, float):
            _refuse()
        if not hasattr(other, "__index__") or getattr(other, "ndim", 0) > 0:
            return NotImplemented
        pair = self.index, Index.of(other if isinstance(other, Size) else int(other))
        result = operation(*(pair[::-1] if swapped else pair))
        return self if result is self.index else size_of(result)

    return method


def _remembered(method: Callable[[Size, Any], Any]) -> Callable[[Size, Any], Any]:
    """With an int. Every pass infers every shape again, from the same few sizes, and so finds the results here."""

    def remembering(self: Size, other: Any) -> Any:
        if type(other) is not int:
            return method(self, other)
        known = self._known.get(key := (method, other))
        return self._remember(key, method(self, other)) if known is None else known

    return remembering


def _times(a: Index, b: Index) -> Index:
    """Sums are not multiplied out, so that dividing by one of them again is exact."""
    if a.is_constant or b.is_constant:
        return b * a.offset if a.is_constant else a * b.offset
    (left, first), (right, second) = factors_of(a), factors_of(b)
    return monomial(left * right, (*first, *second))


def _over(a: Index, b: Index) -> Index:
    if not b.is_constant:
        a, b = without_common_factors(a, b)
    if b.is_constant:
        a, divisor = (a, b.offset) if b.offset > 0 else (-a, -b.offset)
        is_negative = max(a.terms.values(), default=1) < 0  # as in rounding up
        return -((divisor - 1 - a) // divisor) if is_negative else a // divisor
    require(size_of(a) >= 0, "it divides a number below 0 by a size")
    require(size_of(b) >= 1, "it divides by a size of 0")
    return Index.of(Ratio(a, b))


def without_common_factors(a: Index, b: Index) -> tuple[Index, Index]:
    if a.is_constant or b.is_constant:
        return a, b
    (left, first), (right, second) = factors_of(a), factors_of(b)
    kept, rest = list[Atom](), list(second)
    for atom in first:
        rest.remove(atom) if atom in rest else kept.append(atom)
    common = math.gcd(left, right)
    return _opened(monomial(left // common, kept)), _opened(monomial(right // common, rest))


def _opened(index: Index) -> Index:
    """With each Sum that is no factor written out."""
    parts = ((atom.index if isinstance(atom, Sum) else Index.of(atom)) * weight for atom, weight in index.terms.items())
    return sum(parts, Index.of(index.offset))


class Size(Symbolic):
    __slots__ = ("_known",)

    def __init__(self, index: Index) -> None:
        self.index = index
        self._known: dict[Hashable, Any] = {}  # results that have no effect, such as that of `require`

    def _remember(self, key: Hashable, result: T) -> T:
        if len(self._known) < _MOST_REMEMBERED:
            self._known[key] = result
        return result

    __add__ = __radd__ = _remembered(_arithmetic(Index.__add__))
    __sub__ = _remembered(_arithmetic(Index.__sub__))
    __rsub__ = _remembered(_arithmetic(Index.__sub__, swapped=True))
    __mul__ = __rmul__ = _remembered(_arithmetic(_times))
    __floordiv__, __rfloordiv__ = _remembered(_arithmetic(_over)), _arithmetic(_over, swapped=True)
    __index__ = __int__ = __float__ = __truediv__ = __rtruediv__ = __pow__ = __rpow__ = _refuse

    def __mod__(self, other: Any) -> Any:
        return NotImplemented if isinstance(other, Index) else self - self // other * other

    def __rmod__(self, other: Any) -> Any:
        return other - other // self * self

    def __divmod__(self, other: Any) -> Any:
        return self // other, self % other

    def __neg__(self) -> int:
        return self * -1  # type: ignore[no-any-return]

    def __abs__(self) -> int:
        return larger(size_of(self.index), -self)

    @_remembered
    def __ge__(self, other: Any) -> Truth:
        return _never_below_zero(self - other)

    @_remembered
    def __le__(self, other: Any) -> Truth:
        return _never_below_zero(other - self)

    @_remembered
    def __gt__(self, other: Any) -> Truth:
        return _never_below_zero(self - other - 1)

    @_remembered
    def __lt__(self, other: Any) -> Truth:
        return _never_below_zero(other - self - 1)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Size) and self.index == other.index

    def __hash__(self) -> int:
        return hash(self.index)

    def __reduce__(self) -> tuple[Any, ...]:
        return from_plain, (to_plain(self),)

    def __repr__(self) -> str:
        return _spelt(self.index)


def size_of(index: Index) -> int:
    """The index must depend on symbols alone."""
    return cast(int, Size(index)) if index.terms else index.offset


def symbol(number: int, typical: int, is_signed: bool = False) -> int:
    return size_of(Index.of(Symbol(number, typical, bool(is_signed))))


def is_open(value: object) -> bool:
    """Whether it is a Size, or a tuple that holds one."""
    return type(value) is Size or (type(value) is tuple and Size in map(type, value))


@dataclass(frozen=True)
class Condition:
    """That `size` stands in a relation to 0, which holds for some values of its symbols and not for others."""

    size: int
    relation: Literal[">=", "==", "!="]

    __bool__ = _refuse

    def __invert__(self) -> Condition:
        if self.relation == ">=":
            return Condition(-self.size - 1, ">=")
        return Condition(self.size, "!=" if self.relation == "==" else "==")

    def given(self, values: Substitution) -> Truth:
        size = substituted(self.size, values)
        return size >= 0 if self.relation == ">=" else (same if self.relation == "==" else differs)(size, 0)

    def __str__(self) -> str:
        index = Index.of(self.size)
        right = Index({atom: -weight for atom, weight in index.terms.items() if weight < 0}, max(-index.offset, 0))
        return f"{_spelt(index + right)} {self.relation} {_spelt(right)}"


Truth: TypeAlias = Any  # a bool, or a Condition


def _never_below_zero(size: int) -> Truth:
    if _is_proven(Index.of(size)):
        return True
    return False if _is_proven(Index.of(-size - 1)) else Condition(size, ">=")


def _is_proven(index: Index, depth: int = _DEEPEST_PROOF) -> bool:
    """That it is never below 0. A minimum or a quotient is replaced by what bounds it, until the bounds can tell."""
    if index.lo >= 0 or index.hi < 0 or not depth:
        return index.lo >= 0
    for atom, weight in sorted(index.terms.items(), key=lambda term: not isinstance(term[0], Least)):
        rest = index - Index({atom: weight})
        if isinstance(atom, Least):
            sides = (_is_proven(rest + side * weight, depth - 1) for side in (atom.left, atom.right))
            return all(sides) if weight > 0 else any(sides)
        if isinstance(atom, Quotient):
            slack = atom.divisor - 1  # which a whole number that is above -1 has too
            return _is_proven(rest * atom.divisor + (atom.dividend - slack * (weight > 0)) * weight + slack, depth - 1)
    return False


def surely(truth: Truth) -> bool:
    """Whether it holds for all sizes."""
    return not isinstance(truth, Condition) and bool(truth)


def same(a: int, b: int) -> Truth:
    if not is_open(difference := a - b):
        return difference == 0
    index = Index.of(difference)
    if surely(difference > 0) or surely(difference < 0) or index.offset % math.gcd(*index.terms.values()):
        return False
    is_first = min(index.terms.items(), key=lambda term: _spelt_atom(term[0]))[1] > 0
    return (surely(difference >= 0) and surely(difference <= 0)) or Condition(
        difference if is_first else -difference, "=="
    )


def differs(a: int, b: int) -> Truth:
    return negated(same(a, b))


def negated(truth: Truth) -> Truth:
    return ~truth if isinstance(truth, Condition) else not truth


def indicator(truth: Truth) -> int:
    """1 where it holds, and otherwise 0."""
    if not isinstance(truth, Condition):
        return int(truth)
    if truth.relation == ">=":
        return smaller(larger(truth.size + 1, 0), 1)
    is_other = smaller(abs(truth.size), 1)
    return is_other if truth.relation == "!=" else 1 - is_other


def smaller(a: int, b: int) -> int:
    if surely(a <= b) or surely(b <= a):
        return a if surely(a <= b) else b
    return size_of(Index.of(Least(*sorted((Index.of(a), Index.of(b)), key=_spelt))))


def larger(a: int, b: int) -> int:
    return -smaller(-a, -b)


def largest(sizes: Iterable[int], default: int = 0) -> int:
    return functools.reduce(larger, dict.fromkeys(sizes), default)


_needed: ContextVar[list[tuple[Condition, str]] | None] = ContextVar("needed", default=None)


def require(condition: Truth, problem: str) -> None:
    """For shape rules. The graph builder adds which node it was, and makes a guard of what only a call can tell."""
    if isinstance(condition, Condition):
        if (needed := _needed.get()) is not None:
            needed.append((condition, problem))
    elif not condition:
        raise PipelineError(problem)


def require_each(conditions: Iterable[Truth], problem: str) -> None:
    for condition in conditions:
        require(condition, problem)


def require_same(a: Sequence[int], b: Sequence[int], problem: str) -> None:
    """Of two shapes."""
    require(len(a) == len(b), problem)
    require_each(map(same, a, b) if a != b else (), problem)


def agreed(sizes: Iterable[int], problem: str) -> int:
    """They must all be equal, and the simplest stands for them."""
    if len(distinct := list(dict.fromkeys(sizes))) == 1:
        return distinct[0]
    first, *others = sorted(distinct, key=lambda size: (is_open(size), len(str(size)), str(size)))
    require_each((same(first, other) for other in others), problem)
    return first


@contextlib.contextmanager
def collecting() -> Iterator[list[tuple[Condition, str]]]:
    """What is required within it. Elsewhere nothing is: passes and templates only meet again what the import did."""
    token = _needed.set(needed := list[tuple[Condition, str]]())
    try:
        yield needed
    finally:
        _needed.reset(token)


@dataclass(frozen=True)
class Guard:
    condition: Condition
    problem: str  # if it fails, with the node's name
    point: int = 0  # it is checked after so many of the graph's marks, and so only if a call gets there

    def given(self, values: Substitution) -> Guard | None:
        """None if that settles it. One that a call may never reach stays, though it must fail."""
        if isinstance(truth := self.condition.given(values), Condition):
            return Guard(truth, self.problem, self.point)
        return None if truth or not self.point else Guard(Condition(-1, ">="), self.problem, self.point)


Substitution: TypeAlias = Callable[[Symbol], int]


def substituted(value: T, values: Substitution) -> T:
    """A size, or a tuple or a dict of attributes that may hold some, with other sizes in place of its symbols."""
    result: Any = value
    if isinstance(value, Size):
        result = _substituted_size(value, values)
    elif isinstance(value, dict):
        result = {key: substituted(each, values) for key, each in value.items()}
    elif isinstance(value, tuple) and is_open(value):
        result = tuple(substituted(each, values) for each in value)
    return result  # type: ignore[no-any-return]


def _substituted_size(size: Size, values: Substitution) -> int:
    if (symbols := size._known.get(Symbol)) is None:
        atoms = dict.fromkeys(_atoms(size.index.terms))
        has_effects = any(isinstance(each, Ratio) for each in atoms)  # its division requires a divisor above 0
        symbols = size._known[Symbol] = () if has_effects else [each for each in atoms if isinstance(each, Symbol)]
    if not symbols:
        return _evaluated(size.index, values)
    given = tuple(map(values, symbols))
    if not all(type(each) in (int, Size) for each in given):
        return _evaluated(size.index, values)
    if (known := size._known.get(given)) is None:
        result = _evaluated(size.index, dict(zip(symbols, given, strict=True)).__getitem__)
        known = size._remember(given, size if result == size else result)
    return cast(int, known)


def _atoms(atoms: Iterable[Atom]) -> Iterator[Atom]:
    for atom in atoms:
        yield atom
        yield from _atoms(children(atom))


def _evaluated(index: Index, values: Substitution) -> int:
    return sum((_value(atom, values) * weight for atom, weight in index.terms.items()), index.offset)


def _value(atom: Atom, values: Substitution) -> int:
    match atom:
        case Symbol():
            return values(atom)
        case Sum(index):
            return _evaluated(index, values)
        case Product():
            return math.prod(_value(each, values) for each in atom.factors)
        case Quotient(dividend, divisor):
            return _evaluated(dividend, values) // divisor
        case Ratio(dividend, by):
            return _evaluated(dividend, values) // (_evaluated(by, values) or 1)
        case Least(left, right):
            return smaller(_evaluated(left, values), _evaluated(right, values))
    raise AssertionError(f"{atom} is no part of a size")


def typical(value: T) -> T:
    """At the sizes for which code is chosen."""
    return substituted(value, lambda each: each.typical)


def by_number(values: Sequence[int] | Mapping[int, int]) -> Substitution:
    """Symbols past the end of a sequence stay."""
    if isinstance(values, Mapping):
        return lambda each: values[each.number]
    return lambda each: values[each.number] if each.number < len(values) else size_of(Index.of(each))


def symbols_of(value: object) -> list[Symbol]:
    found: dict[Symbol, int] = {}
    substituted(value, lambda each: found.setdefault(each, 1))
    return list(found)


def to_plain(value: Any) -> Any:
    """A size or a tuple of attributes for JSON. An open size is `{"terms": [[weight, atom], ...], "plus": offset}`."""
    if isinstance(value, Size):
        return _plain(value.index)
    return [to_plain(each) for each in value] if is_open(value) else value


def _plain(index: Index) -> Any:
    terms = sorted(index.terms.items(), key=lambda term: _spelt(Index.of(term[0])))
    return (
        {"terms": [[weight, _plain_atom(atom)] for atom, weight in terms], "plus": index.offset}
        if terms
        else index.offset
    )


def _plain_atom(atom: Atom) -> list[Any]:
    match atom:
        case Symbol(number, typical, is_signed):
            return ["symbol", number, typical, *[1] * is_signed]
        case Sum(index):
            return ["product", _plain(index)]
        case Product():
            return ["product", *(_plain(_opened(each)) for each in sorted(map(Index.of, atom.factors), key=_spelt))]
        case Quotient(dividend, divisor) | Ratio(dividend, divisor):
            return ["quotient", _plain(dividend), _plain(Index.of(divisor))]
        case Least(left, right):
            return ["least", _plain(left), _plain(right)]
    raise AssertionError(f"{atom} is no part of a size")


def _product(*factors: int) -> int:
    return math.prod(factors)


_FUNCTIONS: Mapping[str, Callable[..., int]] = {
    "symbol": symbol,
    "product": _product,
    "quotient": operator.floordiv,
    "least": smaller,
}


def from_plain(plain: Any) -> Any:
    """Lists become tuples."""
    if isinstance(plain, dict):
        terms = (weight * _FUNCTIONS[name](*map(from_plain, operands)) for weight, (name, *operands) in plain["terms"])
        return sum(terms, plain["plus"])
    return tuple(map(from_plain, plain)) if isinstance(plain, list | tuple) else plain


@functools.lru_cache(maxsize=4096)
def _spelt(index: Index) -> str:
    terms = sorted((weight < 0, _spelt_atom(atom), abs(weight)) for atom, weight in index.terms.items())
    text = "".join(f"{'+-'[is_negative]}{f'{weight}*' * (weight != 1)}{atom}" for is_negative, atom, weight in terms)
    return (text + f"{index.offset:+}" * bool(index.offset or not terms)).removeprefix("+")


def _spelt_atom(atom: Atom) -> str:
    def inner(index: Index) -> str:
        return text if (text := _spelt(index)).isalnum() else f"({text})"

    match atom:
        case Symbol(number):
            return f"n{number}"
        case Sum(index):
            return inner(index)
        case Product():
            return "*".join(sorted(map(_spelt_atom, atom.factors)))
        case Quotient(dividend, divisor) | Ratio(dividend, divisor):
            return f"({inner(dividend)}/{inner(Index.of(divisor))})"
        case Least(left, right):
            return f"min({_spelt(left)},{_spelt(right)})"
    raise AssertionError(f"{atom} is no part of a size")
