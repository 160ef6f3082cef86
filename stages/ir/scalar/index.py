"""Integer index arithmetic that simplifies itself.

An `Index` is a constant plus a weighted sum of atoms, each with known bounds. The bounds let division,
remainder and minimum fold away wherever the shapes allow, so a template can spell the general case and still
get plain strides in the common one. A vector's lane number is one more atom: a load whose address holds it
with weight 1 is contiguous, and one without it is a broadcast.

An open size is an index of Symbols. Multiplying by one gives Products, and dividing by one a Ratio, whose remainder is
written out as a difference. So flattening a position cancels the divisions that made it, without any bound.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import TypeAlias

LARGEST_SYMBOL = (1 << 31) - 1
_LARGEST_PRODUCT = 1 << 46  # far above the elements of any tensor that a call may have


class Atom:
    """An integer in `lo..hi`, both included. `lanes` is above 1 if it differs between a vector's lanes."""

    lo: int
    hi: int
    lanes: int

    def _bound(self, lo: int, hi: int, lanes: int = 1) -> None:
        vars(self).update(lo=lo, hi=hi, lanes=lanes)


class Var(Atom):
    """A loop counter or a named index, equal only to itself."""

    def __init__(self, lo: int, hi: int) -> None:
        self._bound(lo, hi)


@dataclass(frozen=True)
class Lane(Atom):
    count: int

    def __post_init__(self) -> None:
        self._bound(0, self.count - 1, self.count)

    def __hash__(self) -> int:
        return self.count


@dataclass(frozen=True)
class Quotient(Atom):
    """The dividend is never negative."""

    dividend: Index
    divisor: int

    def __post_init__(self) -> None:
        self._bound(self.dividend.lo // self.divisor, self.dividend.hi // self.divisor, self.dividend.lanes)


@dataclass(frozen=True)
class Remainder(Atom):
    """The dividend is never negative."""

    dividend: Index
    divisor: int

    def __post_init__(self) -> None:
        self._bound(0, self.divisor - 1, self.dividend.lanes)

    @cached_property
    def expanded(self) -> Index:
        return self.dividend - self.dividend // self.divisor * self.divisor


@dataclass(frozen=True)
class Least(Atom):
    left: Index
    right: Index

    def __post_init__(self) -> None:
        left, right = self.left, self.right
        self._bound(min(left.lo, right.lo), min(left.hi, right.hi), max(left.lanes, right.lanes))


@dataclass(frozen=True)
class Symbol(Atom):
    """An open dimension, a flag, or a number that the model computes. Code finds it at `number` in the sizes."""

    number: int
    typical: int
    is_signed: bool = False

    def __post_init__(self) -> None:
        self._bound(-LARGEST_SYMBOL * self.is_signed, LARGEST_SYMBOL)


@dataclass(frozen=True)
class Sum(Atom):
    """An index of several terms, as one factor."""

    index: Index

    def __post_init__(self) -> None:
        self._bound(self.index.lo, self.index.hi, self.index.lanes)


class Product(Atom):
    """Of two or more atoms, in any order. None is a Product."""

    def __init__(self, factors: Sequence[Atom]) -> None:
        self.factors, self._key, lo, hi = tuple(factors), frozenset(Counter(factors).items()), 1, 1
        for each in factors:
            corners = [end * other for end in (lo, hi) for other in (each.lo, each.hi)]
            lo, hi = min(corners), max(corners)
        self._bound(max(lo, -_LARGEST_PRODUCT), min(hi, _LARGEST_PRODUCT), max(each.lanes for each in factors))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Product) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)


@dataclass(frozen=True)
class Ratio(Atom):
    """A quotient whose divisor is no constant. That must be above 0, and the dividend not below."""

    dividend: Index
    divisor: Index

    def __post_init__(self) -> None:
        self._bound(0, max(self.dividend.hi, 1), self.dividend.lanes)


class Symbolic:
    """What stands for an index of Symbols in a shape: see `stages.ir.sizes`."""

    __slots__ = ("index",)
    index: Index


class Index:
    """`offset + sum(weight * atom)`. Immutable; `==` compares structure."""

    __slots__ = ("_hash", "hi", "lanes", "lo", "offset", "terms")

    def __init__(self, terms: dict[Atom, int], offset: int = 0) -> None:
        lo, hi, lanes = offset, offset, 1
        for atom, weight in terms.items():
            lo += weight * (atom.lo if weight > 0 else atom.hi)
            hi += weight * (atom.hi if weight > 0 else atom.lo)
            if atom.lanes > lanes:
                lanes = atom.lanes
        self.terms, self.offset, self.lo, self.hi, self.lanes = terms, offset, lo, hi, lanes
        self._hash: int | None = None

    @staticmethod
    def of(value: IndexLike | Atom | Symbolic) -> Index:
        if isinstance(value, Index):
            return value
        if isinstance(value, Atom):
            return Index({}, value.lo) if value.lo == value.hi else Index({value: 1})
        return value.index if isinstance(value, Symbolic) else Index({}, value)

    @property
    def is_constant(self) -> bool:
        return not self.terms

    @property
    def lane_stride(self) -> int | None:
        """How far apart neighbouring lanes are, or None if that varies."""
        stride = 0
        for atom, weight in self.terms.items():
            if isinstance(atom, Lane):
                stride = weight
            elif atom.lanes > 1:
                return None
        return stride

    @property
    def lane_ends(self) -> tuple[Index, Index] | None:
        """The least and the greatest lane, as scalars, if the lanes are evenly spaced."""
        if self.lane_stride is None:
            return None
        spread = Index({atom: weight for atom, weight in self.terms.items() if isinstance(atom, Lane)})
        return self - spread + spread.lo, self - spread + spread.hi

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Index) and self.offset == other.offset and self.terms == other.terms

    def __hash__(self) -> int:
        if self._hash is None:
            self._hash = hash((frozenset(self.terms.items()), self.offset))
        return self._hash

    def __add__(self, other: IndexLike) -> Index:
        if not isinstance(other, Index):
            if isinstance(other, Symbolic):
                return self + other.index
            return Index(self.terms, self.offset + other) if other else self
        if not other.terms:
            return self + other.offset
        if not self.terms:
            return other + self.offset
        terms = dict(self.terms)
        for atom, weight in other.terms.items():
            if total := terms.get(atom, 0) + weight:
                terms[atom] = total
            else:
                del terms[atom]
        return Index(terms, self.offset + other.offset)

    __radd__ = __add__

    def __mul__(self, factor: IndexLike) -> Index:
        if isinstance(factor, Index | Symbolic):
            if (factor := Index.of(factor)).is_constant:
                return self * factor.offset
            scale, atoms = factors_of(factor)
            products = (monomial(weight * scale, (*_factors(atom), *atoms)) for atom, weight in self.terms.items())
            return sum(products, monomial(self.offset * scale, atoms))
        if factor == 1 or self is ZERO:
            return self
        return Index({atom: weight * factor for atom, weight in self.terms.items() if factor}, self.offset * factor)

    __rmul__ = __mul__

    def __neg__(self) -> Index:
        return self * -1

    def __sub__(self, other: IndexLike) -> Index:
        return self + -other

    def __rsub__(self, other: int) -> Index:
        return -self + other

    def __floordiv__(self, divisor: IndexLike) -> Index:
        return divmod(self, divisor)[0]

    def __mod__(self, divisor: IndexLike) -> Index:
        return divmod(self, divisor)[1]

    def __divmod__(self, divisor: IndexLike) -> tuple[Index, Index]:
        """Floor division by a positive number. Unless that is a constant, this one must not be negative."""
        if isinstance(divisor, Index | Symbolic):
            if (divisor := Index.of(divisor)).is_constant:
                return divmod(self, divisor.offset)
            quotient = ZERO if self == ZERO else Index.of(Ratio(self, divisor))
            return quotient, self - quotient * divisor
        whole, rest = self.split(divisor)
        if rest.hi < divisor:
            return whole, rest
        for factor in sorted({math.gcd(weight, divisor) for weight in rest.terms.values()} - {1}, reverse=True):
            coarse, fine = rest.split(factor)
            if fine.hi < factor:
                quotient, remainder = divmod(coarse, divisor // factor)
                return whole + quotient, remainder * factor + fine
        remainder = Index.of(Remainder(rest, divisor))
        match list(rest.terms.items()):
            case [(Quotient(dividend, inner), 1)]:
                return whole + (dividend + rest.offset * inner) // (inner * divisor), remainder
        return whole + Index.of(Quotient(rest, divisor)), remainder

    def split(self, factor: int) -> tuple[Index, Index]:
        """`(whole, rest)` with `self == whole * factor + rest` and `0 <= rest.lo < factor`, using no new atom."""
        whole = {atom: weight // factor for atom, weight in self.terms.items() if weight % factor == 0}
        rest = Index({atom: weight for atom, weight in self.terms.items() if weight % factor}, self.offset)
        carry = rest.lo // factor
        return Index(whole, carry), rest - carry * factor


IndexLike: TypeAlias = Index | int
Position: TypeAlias = tuple[Index, ...]
ZERO = Index({})


def _factors(atom: Atom) -> tuple[Atom, ...]:
    return atom.factors if isinstance(atom, Product) else (atom,)


def factors_of(index: Index) -> tuple[int, tuple[Atom, ...]]:
    """An index that is no constant, as a number times some atoms."""
    if len(index.terms) == 1 and not index.offset:
        ((atom, weight),) = index.terms.items()
        return weight, _factors(atom)
    common = math.gcd(index.offset, *index.terms.values())
    return common, (Sum(Index({atom: each // common for atom, each in index.terms.items()}, index.offset // common)),)


def monomial(weight: int, atoms: Sequence[Atom]) -> Index:
    if not weight or not atoms:
        return Index({}, weight)
    return Index({Product(atoms) if len(atoms) > 1 else atoms[0]: weight})


def children(atom: Atom) -> Iterable[Atom]:
    """The atoms that one is made of."""
    match atom:
        case Quotient(index, _) | Remainder(index, _) | Sum(index):
            return index.terms
        case Least(left, right) | Ratio(left, right):
            return (*left.terms, *right.terms)
        case Product():
            return atom.factors
    return ()


def is_size(atom: Atom) -> bool:
    """Whether it depends on Symbols alone."""
    return isinstance(atom, Symbol) or (bool(parts := list(children(atom))) and all(map(is_size, parts)))


def variable(extent: IndexLike) -> Index:
    """A fresh unknown in `range(extent)`."""
    return Index.of(Var(0, Index.of(extent).hi - 1))


@cache
def lanes(count: int) -> Index:
    """The vector `0, 1, ... count - 1`."""
    return Index.of(Lane(count))


def least(left: IndexLike, right: IndexLike) -> Index:
    left, right = Index.of(left), Index.of(right)
    difference = left - right
    if difference.hi <= 0:
        return left
    return right if difference.lo >= 0 else Index.of(Least(left, right))


def greatest(left: IndexLike, right: IndexLike) -> Index:
    return -least(-Index.of(left), -Index.of(right))


def clamped(index: Index, extent: int) -> Index:
    """The nearest index in `range(extent)`."""
    return least(greatest(index, 0), extent - 1)


def ceil_div(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)


def round_up(value: int, multiple: int) -> int:
    return ceil_div(value, multiple) * multiple


def flatten(position: Sequence[IndexLike], shape: Sequence[int]) -> Index:
    """The row-major offset of `position`. It undoes `unflatten` without leaving a division behind."""
    offset = ZERO
    for index, extent in zip(position, shape, strict=True):
        offset = offset * extent + index
    if Remainder not in map(type, offset.terms) and Product not in map(type, offset.terms):
        return offset
    expanded = _without_remainders(offset)
    return expanded if _divisions(expanded) < _divisions(offset) else offset


def unflatten(offset: IndexLike, shape: Sequence[int]) -> Position:
    """The position of a row-major offset, which must lie inside `shape`."""
    rest, position = Index.of(offset), [ZERO] * len(shape)
    axes = [axis for axis, extent in enumerate(shape) if extent not in (0, 1)]
    for axis in reversed(axes[1:]):
        rest, position[axis] = divmod(rest, shape[axis])
    if axes:
        position[axes[0]] = rest
    return tuple(position)


def reshaped(position: Position, shape: Sequence[int], other: Sequence[int]) -> Position:
    """The same element's position in the `other` shape.

    Bounds cannot take a division by an open size apart again. So axes that hold equally much in both go by themselves.
    """
    if not any(isinstance(extent, Symbolic) for extent in (*shape, *other)):
        return unflatten(flatten(position, shape), other)
    sizes = [[math.prod(each[:stop]) for stop in range(1, len(each))] for each in (shape, other)]
    for stop, size in enumerate(sizes[0], 1):
        if size in sizes[1]:
            at = sizes[1].index(size) + 1
            return reshaped(position[:stop], shape[:stop], other[:at]) + reshaped(
                position[stop:], shape[stop:], other[at:]
            )
    for count in range(1, len(shape)):  # from the other end, where the sizes are equal in a way that does not show
        for taken in range(1, len(other)):
            if math.prod(shape[-count:]) == math.prod(other[-taken:]):
                front = reshaped(position[:-count], shape[:-count], other[:-taken])
                return front + reshaped(position[-count:], shape[-count:], other[-taken:])
    return unflatten(flatten(position, shape), other)


def _without_remainders(index: Index) -> Index:
    result = Index({}, index.offset)
    for atom, weight in index.terms.items():
        if isinstance(atom, Remainder):
            result += atom.expanded * weight
        elif isinstance(atom, Product) and (found := [each for each in atom.factors if isinstance(each, Remainder)]):
            result += found[0].expanded * monomial(weight, [each for each in atom.factors if each is not found[0]])
        else:
            result += Index({atom: weight})
    return result


def _divisions(index: Index) -> int:
    return sum(isinstance(each, Quotient | Remainder) for atom in index.terms for each in _factors(atom))
