"""Finding values for open sizes that guards allow, to stand as the typical ones."""

from __future__ import annotations

import random
from collections import Counter
from collections.abc import Sequence

from stages.ir.scalar.index import Symbol
from stages.ir.sizes import Guard, SizeNeededError, symbols_of, typical

_MOST_GUESSES, _MOST_FOR_ONE = 3000, 60
_NEAR = (*(1 << power for power in range(15)), *range(3, 13), 24, 48, 96, 224, 384, 576, 640, 768)


class NoSizesError(SizeNeededError):
    """None were found that the guards allow, or only some at which a tensor is empty."""


def allowed_sizes(symbols: Sequence[Symbol], guards: Sequence[Guard]) -> dict[Symbol, int]:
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
