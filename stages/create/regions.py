"""Adding a branch or a loop to a graph. `stages/ir/operators/control.py` says what their marks mean."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from stages.create.builder import GraphBuilder
from stages.errors import UnsupportedError
from stages.ir.graph import Shape
from stages.ir.scalar.index import Index, Symbol
from stages.ir.sizes import is_open, same, size_of, smaller, surely, symbols_of, typical

_USUAL_TURNS = 32
_Axis: TypeAlias = tuple[int, int]  # the number of a carried value, and one of its axes
_Guess: TypeAlias = tuple[frozenset[int], Mapping[_Axis, int]]


class UnlikeError(UnsupportedError):
    """Values that must take each other's place differ in rank, in dtype or in number."""


class Turn(NamedTuple):
    goes: str  # whether there is to be another
    carried: Sequence[str]
    rows: Sequence[str] = ()  # those of all turns are stacked


class _Variables:
    """Symbols that are set in several places. Some are known to be needed only after the first place is passed."""

    def __init__(self, emit: GraphBuilder) -> None:
        self._emit, self._first = emit, emit("set_sizes", numbers=(), values=())
        self._values: dict[Symbol, tuple[int, int]] = {}  # in the first place and in the last

    def new(self, first: int, usual: int) -> Symbol:
        assert self._emit.assumptions
        made = self._emit.assumptions.new_symbol(max(usual, 1), is_variable=True)
        self._values[made] = first, 0
        return made

    def will_be(self, variable: Symbol, last: int) -> None:
        self._values[variable] = self._values[variable][0], last

    def set(self) -> None:
        """Here is the last place."""
        emit, numbers = self._emit, tuple(each.number for each in self._values)
        firsts, lasts = (tuple(each[place] for each in self._values.values()) for place in (0, 1))
        node = emit.producers[self._first]
        emit.producers[self._first] = dataclasses.replace(node, attrs={"numbers": numbers, "values": firsts})
        emit("set_sizes", numbers=numbers, values=lasts)


def _now(emit: GraphBuilder, variable: Symbol) -> int:
    """A symbol that keeps the value which a variable has here."""
    emit.inner_sizes.pop(size := size_of(Index.of(variable)), None)
    return emit.named(size)


def _result(emit: GraphBuilder, mark: str, index: int, shape: Sequence[int], like: str) -> str:
    return emit("result", mark, index=index, shape=tuple(shape), dtype=emit.type(like).dtype.value)


def _require_alike(emit: GraphBuilder, old: Sequence[str], new: Sequence[str], what: str) -> None:
    before, after = ([(type.rank, type.dtype) for type in map(emit.type, each)] for each in (old, new))
    if before != after:
        raise UnlikeError(f"{emit.origin} has {what} differ in rank or in dtype, which is not supported.")


def branch(
    emit: GraphBuilder, condition: str, then: Callable[[], Sequence[str]], otherwise: Callable[[], Sequence[str]]
) -> list[str]:
    """The results of the side that runs."""
    emit("if", condition)
    with emit.region(loops=False):
        firsts = then()
        variables = _Variables(emit)
    emit("else", *firsts)
    with emit.region(loops=False):
        lasts = otherwise()
        types = [list(map(emit.type, each)) for each in (firsts, lasts)]
        _require_alike(emit, firsts, lasts, "sides whose results")
        extents = [list(zip(a.shape, b.shape, strict=True)) for a, b in zip(*types, strict=True)]
        differing = dict.fromkeys((a, b) for pairs in extents for a, b in pairs if a != b)
        merged = {(a, b): variables.new(a, max(typical((a, b)))) for a, b in differing}
        for (_, last), variable in merged.items():
            variables.will_be(variable, last)
        variables.set()
    end = emit("end_if", *lasts)
    sizes = {pair: _now(emit, variable) for pair, variable in merged.items()}
    return [
        _result(emit, end, index, [sizes.get(pair, pair[0]) for pair in pairs], like)
        for index, (pairs, like) in enumerate(zip(extents, firsts, strict=True))
    ]


def loop(
    emit: GraphBuilder,
    goes: str,
    initial: Sequence[str],
    body: Callable[[Sequence[str]], Turn],
    count: Callable[[], int | None] = lambda: None,
) -> list[str]:
    """The last carried values, and then the stacks. Afterwards `count` gives the number of turns, if it is known.

    The body is first added for the initial shapes. Each size that it changes becomes a symbol, and it is added again.
    Sizes that start equal and stay equal share one, so that a model's equal layers stay one task.
    """
    # A loop within another is added again with it, and starts from what it came to then.
    key = emit.origin, tuple(emit.type(x).rank for x in initial)
    undo, attempt = emit.checkpoint(), _Loop(emit, initial, *emit.loops.get(key, (frozenset(), {})))
    while further := attempt.add(goes, body):
        assert emit.assumptions
        equations = emit.assumptions.equations()
        undo()
        for equation in equations:  # so that sizes which the body takes to be equal start so
            emit.assumptions.require(equation.condition, equation.problem, of_all_calls=True)
        attempt = _Loop(emit, initial, *further)
    emit.loops[key] = attempt.constant, attempt.classes
    return attempt.results(count())


class _Loop:
    def __init__(
        self, emit: GraphBuilder, initial: Sequence[str], constant: frozenset[int], classes: Mapping[_Axis, int]
    ) -> None:
        """The values that are `constant` need not be carried. `classes` has the axes that vary."""
        self._emit, self._initial, self.constant, kinds = emit, initial, constant, dict[Hashable, int]()
        self.classes = {
            (number, axis): kinds.setdefault((kind, emit.type(initial[number]).shape[axis]), len(kinds))
            for (number, axis), kind in classes.items()
        }
        self._carried = [number for number in range(len(initial)) if number not in constant]

    def _shape(self, number: int, sizes: Mapping[int, int]) -> Shape:
        shape = enumerate(self._emit.type(self._initial[number]).shape)
        return tuple(
            sizes[self.classes[number, axis]] if (number, axis) in self.classes else old for axis, old in shape
        )

    def add(self, goes: str, body: Callable[[Sequence[str]], Turn]) -> _Guess | None:
        """Another guess, unless the body has kept to what this one took for granted."""
        emit, initial = self._emit, self._initial
        assert emit.assumptions
        self._first_own = emit.assumptions.first_inner + len(emit.assumptions.inner)
        self._starts = {kind: emit.type(initial[number]).shape[axis] for (number, axis), kind in self.classes.items()}
        variables = _Variables(emit)
        self._turns = variables.new(0, _USUAL_TURNS)
        self._heads = {
            kind: variables.new(start, typical(start) + _USUAL_TURNS) for kind, start in self._starts.items()
        }
        mark = emit("loop", goes, *(initial[number] for number in self._carried))
        with emit.region(loops=True):
            own, values = {kind: _now(emit, head) for kind, head in self._heads.items()}, list(initial)
            emit.assumptions.firm.update(symbols_of(tuple(own[kind] for kind in own if self._starts[kind] != 1)))
            before = _now(emit, self._turns)
            for index, number in enumerate(self._carried):
                values[number] = _result(emit, mark, index, self._shape(number, own), initial[number])
            self._turn = turn = body(values)
            _require_alike(emit, values, turn.carried, "turns whose values")
            if further := self._refined(values, turn.carried):
                return further
            ends = {kind: emit.type(turn.carried[number]).shape[axis] for (number, axis), kind in self.classes.items()}
            self._growth = {kind: emit.assumptions.known(ends[kind] - own[kind]) for kind in ends}
            for kind, head in self._heads.items():
                variables.will_be(head, ends[kind])
            variables.will_be(self._turns, before + bool(turn.rows))  # other loops may outlast what a size can count
            self._widths = self._row_sizes(variables, before)
            variables.set()
        operands = (turn.carried[number] for number in self._carried)
        self._end = emit("end_loop", turn.goes, *operands, *turn.rows, turns=before)
        return None

    def _refined(self, old: Sequence[str], new: Sequence[str]) -> _Guess | None:
        emit, kinds = self._emit, dict[Hashable, int]()
        constant, classes = frozenset(at for at in range(len(old)) if old[at] == new[at]), dict[_Axis, int]()
        for number in (at for at in range(len(old)) if at not in constant):
            for axis, pair in enumerate(zip(emit.type(old[number]).shape, emit.type(new[number]).shape, strict=True)):
                if pair[0] != pair[1] or (number, axis) in self.classes:
                    classes[number, axis] = kinds.setdefault((self.classes.get((number, axis)), pair), len(kinds))
        is_same = (constant, classes) == (self.constant, self.classes)
        return None if is_same else (constant, classes)

    def _is_own(self, size: int) -> bool:
        return any(each.number >= self._first_own for each in symbols_of(size))

    def _row_sizes(self, variables: _Variables, before: int) -> dict[int, Symbol]:
        """Variables for those that mean nothing outside the loop. They are 0 if it has no turn."""
        emit, widths = self._emit, dict[int, Symbol]()
        for size in dict.fromkeys(size for row in self._turn.rows for size in emit.type(row).shape):
            if is_open(size) and (self._is_own(size) or not surely(size >= 0)):
                widths[size] = variables.new(0, typical(size))
                change = size_of(Index.of(widths[size])) - size
                emit.require(same(smaller(before, 1) * change, 0), "stacks rows whose shapes differ from turn to turn")
                variables.will_be(widths[size], size)
        self._row_shapes = [emit.type(row).shape for row in self._turn.rows]
        return widths

    def results(self, count: int | None) -> list[str]:
        emit, values = self._emit, list(self._initial)
        sizes = {
            kind: self._starts[kind] + count * self._growth[kind]
            if count is not None and not self._is_own(self._growth[kind])
            else _now(emit, head)
            for kind, head in self._heads.items()
        }
        for index, number in enumerate(self._carried):
            values[number] = _result(emit, self._end, index, self._shape(number, sizes), values[number])
        if self._turn.rows:
            turns = _now(emit, self._turns) if count is None else count
            widths = {size: _now(emit, variable) for size, variable in self._widths.items()}
            for index, (row, shape) in enumerate(
                zip(self._turn.rows, self._row_shapes, strict=True), len(self._carried)
            ):
                values.append(_result(emit, self._end, index, (turns, *map(widths.get, shape, shape)), row))
        return values
