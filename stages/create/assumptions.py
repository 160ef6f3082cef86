"""What an import learns of open sizes: which are equal, and what they must satisfy."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TypeVar

from stages.errors import PipelineError
from stages.ir.graph import Signature
from stages.ir.scalar.index import Index, Symbol
from stages.ir.sizes import (
    Condition,
    Guard,
    Truth,
    is_open,
    size_of,
    substituted,
    surely,
    symbols_of,
    without_common_factors,
)

T = TypeVar("T")


def guess(signature: Signature, axis: int) -> int:
    """The size for which schedules are chosen. It depends on the model alone, so that tasks keep their keys."""
    shape = signature.shape or ()
    is_alone = sum(not isinstance(dim, int) for dim in shape) == 1
    if axis == 0 and len(shape) > 1:
        return 32 if is_alone and len(shape) < 4 else 2
    if not signature.dtype.is_float:
        return 64  # tokens
    return 16384 if axis == len(shape) - 1 and all(dim == 1 for dim in shape[1:-1]) else 384 if len(shape) > 3 else 192


class Assumptions:
    """A branch on a size goes as the next of `choices` says, and once those are used up, as the typical sizes do."""

    def __init__(self, choices: Sequence[bool] = (), scalars: Mapping[str, int] | None = None) -> None:
        self.scalars = dict(scalars or {})  # the inputs whose values are symbols
        self.choices, self._chosen = list(choices), 0
        self.solved: dict[Symbol, int] = {}  # in terms of the others
        self.reasons: dict[Symbol, str] = {}  # for which each was
        self._guards: dict[Condition, str] = {}
        self._lowest: dict[int, int] = {}  # that the guards allow, for sizes without their constant term
        self.stretchable: dict[int, str | None] = {}  # dimensions that may be 1 and broadcast, with their names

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
        if truth in self._guards or ~truth in self._guards:
            return truth in self._guards
        if self._is_at_least(-truth.size, 1):
            return truth.relation == "!="
        if self._is_at_least(truth.size, 0 if truth.relation == ">=" else 1):
            return truth.relation != "=="
        return truth

    def _is_at_least(self, size: int, least: int) -> bool:
        offset = Index.of(size).offset
        return size - offset in self._lowest and self._lowest[size - offset] + offset >= least

    def never_negative(self, size: int) -> None:
        """The guards so far see to that, as for any extent of a tensor."""
        if is_open(size):
            offset = Index.of(size).offset
            self._lowest[size - offset] = max(self._lowest.get(size - offset, -offset), -offset)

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
            if truth.relation == ">=":
                self.never_negative(truth.size)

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
