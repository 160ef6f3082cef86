"""What an import learns of open sizes: which are equal, and what they must satisfy."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Collection, Container, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeVar

from stages.errors import PipelineError
from stages.ir.graph import Signature
from stages.ir.scalar.index import Index, Symbol
from stages.ir.sizes import (
    Condition,
    Guard,
    Truth,
    is_open,
    same,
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


class Birth(NamedTuple):
    """Where an inner symbol gets its value."""

    point: int
    regions: tuple[tuple[int, bool], ...] | None  # None for a variable


class Assumptions:
    """A branch on a size goes as the next of `choices` says, and once those are used up, as the typical sizes do.

    The *inner* symbols, from the number `first_inner` on, are sizes that the model computes as it runs. What is needed
    of them, or within a branch or a loop, is checked only when a call gets there, and no other code can take over then.
    """

    def __init__(
        self, choices: Sequence[bool] = (), scalars: Mapping[str, int] | None = None, first_inner: int = sys.maxsize
    ) -> None:
        self.scalars = dict(scalars or {})  # the inputs whose values are symbols
        self.takes_flags = scalars is not None  # whether the import would be repeated with more of those
        self.forks = True  # whether an If on the inputs' sizes is one of the choices, rather than a branch in the code
        self.choices, self._chosen = list(choices), 0
        self.solved: dict[Symbol, int] = {}  # in terms of the others
        self.reasons: dict[Symbol, str] = {}  # for which each was
        self._guards: dict[Condition, Guard] = {}
        self._past: list[Guard] = []  # of regions that have ended, which say nothing of what follows
        self._lowest: dict[int, int] = {}  # that the guards allow, for sizes without their constant term
        self.stretchable: dict[int, str | None] = {}  # dimensions that may be 1 and broadcast, with their names
        self.first_inner, self.point = first_inner, 0  # the marks so far
        self.inner: dict[Symbol, Birth] = {}
        self.firm: set[Symbol] = set()  # inner ones that, like the inputs' own, are taken not to be a 1 that broadcasts
        self._regions: tuple[tuple[int, bool], ...] = ()  # those that are open: their first point, and if they loop

    def value(self, symbol: Symbol) -> int:
        return self.solved.get(symbol, size_of(Index.of(symbol)))

    def known(self, value: T) -> T:
        """With no symbol that has been solved for."""
        return substituted(value, self.value) if self.solved else value

    def is_inner(self, value: object) -> bool:
        """Whether a size, a shape or a condition depends on an inner symbol."""
        value = value.size if isinstance(value, Condition) else value
        return bool(self.inner) and any(each in self.inner for each in symbols_of(self.known(value)))

    def new_symbol(self, typical: int, is_signed: bool = False, is_variable: bool = False) -> Symbol:
        """An inner one, which the next mark defines. A variable is set by several, and so is never solved for."""
        made = Symbol(self.first_inner + len(self.inner), typical, is_signed)
        self.inner[made] = Birth(self.point + 1, None if is_variable else self._regions)
        return made

    @contextlib.contextmanager
    def region(self, loops: bool) -> Iterator[None]:
        outer, known, lowest = self._regions, set(self._guards), dict(self._lowest)
        self._regions += ((self.point, loops),)
        yield
        self._regions, self._lowest = outer, lowest
        for condition in [each for each, guard in self._guards.items() if guard.point and each not in known]:
            self._past.append(self._guards.pop(condition))

    def may_broadcast(self, sizes: Collection[int]) -> bool:
        """Whether, of different sizes that meet, one may turn out to be 1 rather than equal to the others."""
        symbols = {frozenset(symbols_of(size)) for size in sizes}
        inner = frozenset().union(*symbols) & self.inner.keys()
        return bool(inner) and (
            any(surely(size <= 1) for size in sizes) or (len(symbols) > 1 and not inner <= self.firm)
        )

    def equations(self) -> list[Guard]:
        """Those that have been solved for the inputs' sizes."""
        solved = (each for each in self.solved if each not in self.inner)
        return [Guard(same(size_of(Index.of(each)), self.solved[each]), self.reasons[each]) for each in solved]

    def guards(self) -> list[Guard]:
        found: dict[tuple[Condition, int], Guard] = {}
        for guard in (*self._guards.values(), *self._past):
            if kept := guard.given(self.value):
                found.setdefault((kept.condition, kept.point), kept)
            elif not guard.condition.given(self.value):
                raise PipelineError(f"{guard.problem}.")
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

    def require(self, truth: Truth, problem: str, of_all_calls: bool = False) -> None:
        """`of_all_calls` is for what the code takes for granted, as against what the model needs if it gets here."""
        if not isinstance(truth := self.settled(truth), Condition):
            if not truth:
                raise PipelineError(f"{problem}.")
            return
        # A loop's equations are taken to hold even if it has no turn, or its layers could not share their sizes.
        is_reached = all(loops and truth.relation == "==" for _, loops in self._regions)
        is_first = (of_all_calls or is_reached) and not self.is_inner(truth)
        if truth.relation == "==" and (solution := _solution(truth.size, self._solvable(truth.size, is_first))):
            symbol, size = solution
            self.solved = {
                each: substituted(old, lambda s: size if s == symbol else self.value(s))
                for each, old in self.solved.items()
            }
            self.solved[symbol], self.reasons[symbol] = size, problem
        else:
            self._guards[truth] = Guard(truth, problem, 0 if is_first else self.point)
            if truth.relation == ">=":
                self.never_negative(truth.size)

    def _solvable(self, difference: int, is_first: bool) -> list[Symbol]:
        """An inner symbol is checked where it is born. So the others must be older, and this point must follow that."""
        symbols = symbols_of(difference)
        if is_first:
            return symbols
        last = max(symbols, key=lambda each: each.number)
        has_variable = any(self.inner[each].regions is None for each in symbols if each in self.inner)
        return [last] if last in self.inner and self.inner[last].regions == self._regions and not has_variable else []

    def assume(self, truth: Truth, problem: str) -> bool:
        """That it is as with the typical sizes. A call for which it is not gets code of its own."""
        if isinstance(truth := self.settled(truth), Condition):
            holds = bool(truth.given(lambda each: each.typical))
            self.require(truth if holds else ~truth, problem, of_all_calls=True)
            return holds
        return bool(truth)

    def choose(self, truth: Truth, problem: str) -> bool:
        """One side of a branch. Another import takes the other, unless the size is an inner one."""
        if not isinstance(truth := self.settled(truth), Condition) or self.is_inner(truth):
            return self.assume(truth, problem)
        if self._chosen == len(self.choices):
            self.choices.append(bool(truth.given(lambda each: each.typical)))
        holds, self._chosen = self.choices[self._chosen], self._chosen + 1
        chosen = truth if holds else ~truth
        is_empty = chosen.relation == ">=" and surely(chosen.size <= 0)  # as an equation, that can be solved
        if is_empty and _solution(chosen.size, symbols_of(chosen.size)):
            chosen = same(chosen.size, 0)
        self.require(chosen, problem, of_all_calls=True)
        return holds


def _solution(difference: int, among: Container[Symbol]) -> tuple[Symbol, int] | None:
    """A symbol, and what it must be for the difference to be 0. It is the latest that is a plain sum of the others."""
    index = Index.of(difference)
    right = Index({atom: -weight for atom, weight in index.terms.items() if weight < 0})
    left, right = without_common_factors(index + right, right)
    index = left - right
    plain = [(atom, weight) for atom, weight in index.terms.items() if isinstance(atom, Symbol) and atom in among]
    for symbol, weight in sorted(plain, key=lambda term: -term[0].number):
        whole, rest = (Index({symbol: weight}) - index).split(abs(weight))
        size = size_of(whole * (weight // abs(weight)))
        is_exact = rest.is_constant and not rest.offset and symbol not in symbols_of(size)
        if is_exact and surely(size >= 0):
            return symbol, size
    return None
