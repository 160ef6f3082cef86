"""The memory plan: where in one arena each intermediate value lives."""

from __future__ import annotations

import bisect
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import TypeVar

from stages.ir.function import ALIGNMENT
from stages.ir.index import round_up

Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True)
class Lifetime:
    nbytes: int
    first: int  # the step that writes it
    last: int  # the last step that reads it


def plan_memory(lifetimes: Mapping[Key, Lifetime]) -> tuple[dict[Key, int], int]:
    """Offsets at which no two values that are alive together overlap, and the arena's size.

    Each value takes the lowest gap that fits when it is born. That keeps reusing the same few addresses, which
    are the ones in cache.
    """
    offsets: dict[Key, int] = {}
    alive: list[tuple[int, int, int]] = []  # start, end and last step, by address
    size = 0
    for key, life in sorted(lifetimes.items(), key=lambda item: (item[1].first, -item[1].nbytes)):
        alive = [block for block in alive if block[2] >= life.first]
        offset, nbytes = 0, round_up(life.nbytes, ALIGNMENT)
        for start, end, _ in alive:
            if start - offset >= nbytes:
                break
            offset = max(offset, end)
        bisect.insort(alive, (offset, offset + nbytes, life.last))
        offsets[key], size = offset, max(size, offset + nbytes)
    return offsets, size
