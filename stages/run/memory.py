"""The memory plan: where in one arena each intermediate value lives."""

from __future__ import annotations

import bisect
import heapq
import sys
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
    gaps = [(0, sys.maxsize)]  # start and end, by address; no two touch
    alive: list[tuple[int, int, int]] = []  # a heap of last step, start and end
    size = 0
    for key, life in sorted(lifetimes.items(), key=lambda item: (item[1].first, -item[1].nbytes)):
        while alive and alive[0][0] < life.first:
            _free(gaps, *heapq.heappop(alive)[1:])
        nbytes = round_up(life.nbytes, ALIGNMENT)
        at, (start, end) = next((at, gap) for at, gap in enumerate(gaps) if gap[1] - gap[0] >= nbytes)
        if nbytes:
            gaps[at : at + 1] = [(start + nbytes, end)] if start + nbytes < end else []
            heapq.heappush(alive, (life.last, start, start + nbytes))
        offsets[key], size = start, max(size, start + nbytes)
    return offsets, size


def _free(gaps: list[tuple[int, int]], start: int, end: int) -> None:
    at = bisect.bisect(gaps, (start, end))
    if gaps[at][0] == end:
        end = gaps.pop(at)[1]
    if at and gaps[at - 1][1] == start:
        start = gaps.pop(at := at - 1)[0]
    gaps.insert(at, (start, end))
