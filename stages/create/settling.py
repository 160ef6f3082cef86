"""The end of an import with open sizes: the symbols get their final numbers and typical values."""

from __future__ import annotations

import dataclasses
import random
from collections import Counter
from collections.abc import Iterator, Sequence

from stages.create.assumptions import Assumptions
from stages.ir.graph import Graph
from stages.ir.scalar.index import Symbol
from stages.ir.sizes import Condition, Guard, SizeNeededError, Truth, same, substituted, symbol, symbols_of, typical

_MOST_GUESSES, _MOST_FOR_ONE = 3000, 60
_NEAR = (*(1 << power for power in range(15)), *range(3, 13), 24, 48, 96, 224, 384, 576, 640, 768)


class NoSizesError(SizeNeededError):
    """None were found that the guards allow, or only some at which a tensor is empty."""


def settled(graph: Graph, assumptions: Assumptions) -> Graph:
    """With only the symbols that were not solved for, and with typical values that the guards allow.

    Each is numbered by its place in a call's sizes: all dimensions of all inputs, the scalars, and the inner sizes.
    """
    guards, scalars, inner = assumptions.guards(), assumptions.scalars, assumptions.inner
    extents = [size for name in graph.inputs for size in graph.types[name].shape]
    places = {each: place for place, size in enumerate((*extents, *scalars.values())) for each in symbols_of(size)}
    if not (places := places | {each: each.number for each in inner}):
        return graph
    # No schedule can be chosen for a task that is empty.
    used = dict.fromkeys(size for type in graph.types.values() if 0 not in type.shape for size in type.shape)
    filled: Iterator[Truth] = (assumptions.known(size) > 0 for size in used)
    wishes = [Guard(each, "with no empty tensor") for each in filled if isinstance(each, Condition)]
    chosen = _allowed([each for each in places if each not in assumptions.solved], [*guards, *wishes])
    renamed = {each: symbol(places[each], value, each.is_signed) for each, value in chosen.items()}

    def final(each: Symbol) -> int:
        return substituted(assumptions.value(each), renamed.__getitem__)

    reasons = {places[each]: reason for each, reason in assumptions.reasons.items() if each not in inner}
    graph = dataclasses.replace(graph, guards=tuple(guards), scalars=scalars, reasons=reasons).given(final)
    checks = (
        Guard(same(symbol(each.number, 0, is_signed=True), final(each)), reason, inner[each].point)
        for each, reason in assumptions.reasons.items()
        if each in inner
    )
    return dataclasses.replace(graph, guards=(*checks, *graph.guards), inner=len(inner))


def _allowed(symbols: Sequence[Symbol], guards: Sequence[Guard]) -> dict[Symbol, int]:
    """Values near the guesses. Each guard that fails has its symbols drawn again, from ever further away.

    The sides of a branch may contradict each other, so a guard that not every call reaches is given up in the end.
    """
    values, dice, tries = {each: each.typical for each in symbols}, random.Random(0), Counter[int]()
    pending = sorted((each for each in guards if symbols_of(each.condition.size)), key=lambda each: each.point > 0)
    for attempt in range(_MOST_GUESSES):
        if not (failed := next((each for each in pending if not each.condition.given(values.__getitem__)), None)):
            return values
        tries[id(failed)] += 1
        if failed.point and tries[id(failed)] > _MOST_FOR_ONE:
            pending.remove(failed)
            continue
        involved = symbols_of(failed.condition.size)
        size, changed = failed.condition.size, dice.choice(involved)
        turn, guess = tries[id(failed)] if failed.point else attempt, max(changed.typical, 1)
        nearest = sorted(_NEAR, key=lambda near: max(near, guess) / min(near, guess))
        tried = [*nearest[: 2 + turn], abs(typical(size) - changed.typical), dice.randrange(1, 2 + turn)]
        fitting = [each for each in tried if failed.condition.given({**values, changed: each}.__getitem__)]
        values[changed] = (fitting[0] if turn < len(_NEAR) else dice.choice(fitting)) if fitting else dice.choice(tried)
    raise NoSizesError(f"no sizes were found that it can take ({failed and failed.problem})")
