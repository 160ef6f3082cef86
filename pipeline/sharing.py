"""Keeping the shapes of one model to few copies of its weights.

Each shape's default would pack a weight in the way that suits that shape best, and every way is another copy.
"""

from __future__ import annotations

import threading
from collections.abc import Collection, Hashable, Mapping

from stages.build.compiler import packing_of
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
        self._held: dict[str, frozenset[Hashable]] = {}  # by weight

    def held(self, plan: Plan) -> dict[str, frozenset[Hashable]]:
        """For each task, those of its largest weight."""
        weights = _largest_weights(plan) if self._held else {}
        return {key: self._held.get(weights.get(key, ""), frozenset()) for key in plan.tasks}

    def note(self, plan: Plan, schedules: Mapping[str, Schedule]) -> None:
        for key, weight in _largest_weights(plan).items():
            with self._lock:
                self._held[weight] = self._held.get(weight, frozenset()) | {packing_of(schedules[key], self._target)}


def _largest_weights(plan: Plan) -> dict[str, str]:
    """For each task with a loop of its own, the model's name for the largest constant that its first call reads."""
    constants, weights = Constants.given(plan.graph), {}
    for key, step in {step.task: step for step in reversed(plan.steps)}.items():
        names = [name for name in step.inputs if name in constants]
        if names and plan.tasks[key].anchor:
            weights[key] = constants.largest_source(max(names, key=lambda name: plan.graph.types[name].nbytes))
    return weights
