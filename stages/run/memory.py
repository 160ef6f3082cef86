"""When each of a plan's tensors is alive, and which of them share memory."""

from __future__ import annotations

import bisect
import heapq
import sys
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import TypeVar

from stages.ir.function import ALIGNMENT
from stages.ir.scalar.index import round_up
from stages.ir.sizes import largest, typical
from stages.ir.task import Mark, Plan, Step

Key = TypeVar("Key", bound=Hashable)
_FURTHEST = 32  # times a value's size, or a part of it


@dataclass(frozen=True)
class Lifetime:
    nbytes: int
    first: int  # the moment at which it is written
    last: int  # the last at which it may be read


def moments(plan: Plan) -> list[Step | Mark]:
    """The steps with the marks among them."""
    ordered = list[Step | Mark](plan.steps)
    for mark in reversed(plan.marks):
        ordered.insert(mark.position, mark)
    return ordered


def lifetimes_of(plan: Plan) -> dict[str, Lifetime]:
    """Of what steps and draws write. What a loop reads from outside lasts until the loop ends."""
    first, last, loops = dict[str, int](), dict[str, int](), list[tuple[int, set[str]]]()
    for time, each in enumerate(moments(plan)):
        node = each.node if isinstance(each, Mark) else each
        for name in (name for read in node.inputs if (name := plan.views.get(read, read)) in first):
            last[name] = time
            next((kept for start, kept in loops if start > first[name]), set()).add(name)
        op = each.node.op if isinstance(each, Mark) else ""
        if op in ("", "draw"):
            first[node.output] = last[node.output] = time
        elif op == "loop":
            loops.append((time, set()))
        elif op == "end_loop":
            last |= dict.fromkeys(loops.pop()[1], time)
    last |= dict.fromkeys(first.keys() & plan.results, sys.maxsize)
    return {name: Lifetime(plan.graph.types[name].nbytes, first[name], last[name]) for name in first}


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


@dataclass
class _Bin:
    """A stretch of the arena that holds one value after another, and so is as long as the longest of them."""

    sizes: list[int]
    typical: int
    busy_until: int


def plan_bins(lifetimes: Mapping[str, Lifetime]) -> tuple[dict[str, int], list[int]]:
    """Each value's bin, and the bytes of each bin. No two values that are alive together share one, at any sizes.

    A value takes the free bin that is nearest to its own size when the sizes are typical. One of a fixed size stays
    out of those that are much larger, which others will need.
    """
    bins, homes = list[_Bin](), dict[str, int]()
    for name, life in sorted(lifetimes.items(), key=lambda item: item[1].first):
        usual = max(typical(life.nbytes), 1)
        free = [
            (max(each.typical / usual, usual / each.typical), -each.busy_until, number)
            for number, each in enumerate(bins)
            if each.busy_until < life.first
        ]
        distance, _, homes[name] = min(free, default=(_FURTHEST, 0, 0))
        if distance >= _FURTHEST:
            homes[name] = len(bins)
            bins.append(_Bin([], usual, 0))
        home = bins[homes[name]]
        home.sizes.append(life.nbytes)
        home.typical, home.busy_until = max(home.typical, usual), life.last
    return homes, [round_up(largest(each.sizes), ALIGNMENT) for each in bins]
