"""Keeping the shapes of one model to few copies of its weights.

Each shape's default would pack a weight in the way that suits that shape best, and every way is another copy.
"""

from __future__ import annotations

import dataclasses
import threading
from collections.abc import Collection, Hashable, Mapping

from pipeline.selection import Selected
from stages.build.compiler import packing_of, shortlist
from stages.ir.constants import Constants
from stages.ir.schedule import Schedule
from stages.ir.target import Target
from stages.ir.task import Plan

_WORTH_A_COPY = 0.1  # of a task's estimated time, for the second copy. It doubles with each further one


def thriftiest(estimates: Mapping[Schedule, float], held: Collection[Hashable], target: Target) -> Schedule:
    """The best schedule whose packing is `held`, unless the first gains enough on it. The best come first."""
    first = next(iter(estimates))
    limit = estimates[first] * (1 + _WORTH_A_COPY * 2 ** (len(held) - 1))
    return next((each for each in estimates if estimates[each] <= limit and packing_of(each, target) in held), first)


class Packings:
    """Those that one model's weights have been given so far."""

    def __init__(self, target: Target) -> None:
        self._target, self._lock = target, threading.Lock()
        self._held: dict[str, set[Hashable]] = {}  # by weight

    def shared(self, plan: Plan, selected: Mapping[str, Selected]) -> dict[str, Selected]:
        """`selected`, with defaults that reuse the packings of earlier plans where that costs little."""
        target, weights, result = self._target, _largest_weights(plan), dict(selected)
        with self._lock:
            for key, weight in weights.items():
                if selected[key].kind == "default" and (held := self._held.get(weight)):
                    schedule = thriftiest(shortlist(plan.tasks[key], target), held, target)
                    result[key] = dataclasses.replace(selected[key], schedule=schedule)
            for key, weight in weights.items():
                self._held.setdefault(weight, set()).add(packing_of(result[key].schedule, target))
        return result


def _largest_weights(plan: Plan) -> dict[str, str]:
    """For each task with a loop of its own, the model's name for the largest constant that its first call reads."""
    constants, weights = Constants.given(plan.graph), {}
    for key, step in {step.task: step for step in reversed(plan.steps)}.items():
        names = [name for name in step.inputs if name in constants]
        if names and plan.tasks[key].anchor:
            weights[key] = constants.largest_source(max(names, key=lambda name: plan.graph.types[name].nbytes))
    return weights
