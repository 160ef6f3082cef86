"""Timing whole models in turns, step by step, and what that shows even on a busy machine.

A call of a model lasts long enough for other work to disturb every one. Its single steps are short, and each is left in
peace now and then. So the time that the model takes by itself can be put together from those.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from stages.ir.dtypes import Array
from stages.run.executable import Executable
from store.samples import DISTURBED

_PRECISION = 0.007  # of a ratio, at which timing ends sooner
_PATIENCE = 4  # times the seconds, for a model too slow or a machine too busy to have the wanted rounds within them
_FEWEST_ROUNDS, _WANTED_ROUNDS, _MOST_ROUNDS = 3, 12, 60
_TURN_MS = 20
_MOST_CALLS = 4  # in a turn
_BUSY = 1.2  # times the sum of its calm steps, for a typical call
_VAGUE = 0.015  # a larger standard error is taken off a gain, twice
_STRETCHES = 4  # of a disturbed race
_FEWEST_CALM = 5  # samples. Fewer may all be disturbed


@dataclass(frozen=True, eq=False)
class Times:
    """Of one program. Those of one race can be compared."""

    ms: Array  # by round, call and step

    def of(self, steps: Array) -> Times:
        return Times(self.ms[:, :, steps])

    @cached_property
    def totals(self) -> Array:
        """By round."""
        return np.asarray(np.median(self.ms.sum(axis=2), axis=1))

    @cached_property
    def calm(self) -> tuple[Array, Array]:
        """Each step's time when it was not disturbed, and the standard error of that."""
        samples = self.ms.reshape(-1, self.ms.shape[2])
        kept = np.where(samples <= DISTURBED * samples.min(axis=0), samples, np.nan)
        times, counts = np.nanmedian(kept, axis=0), np.isfinite(kept).sum(axis=0)
        return times, np.where(counts < _FEWEST_CALM, times / 2, 1.25 * np.nanstd(kept, axis=0) / np.sqrt(counts))

    @property
    def is_disturbed(self) -> bool:
        return bool(np.median(self.totals) > _BUSY * self.calm[0].sum())

    @property
    def call_ms(self) -> float:
        return float(self.calm[0].sum() if self.is_disturbed else np.median(self.totals))


@dataclass(frozen=True)
class Ratio:
    value: float
    error: float  # the standard one, as a share
    worst: float = 0.0  # in any stretch of a disturbed race

    @property
    def believable(self) -> float:
        """A gain counts only as far as it is certain, and has held throughout."""
        if self.error <= _VAGUE and not self.worst:
            return self.value
        return max(self.value, min(max(self.value, self.worst) * (1 + 2 * self.error), 1))


def ratio_of(ours: Times, theirs: Times, changed: Array | slice = slice(None)) -> Ratio:
    """By whole calls if they are steady, and else by the steps that are `changed`, which alone have other code."""
    # From the quartiles, which a few disturbed rounds do not move.
    low, middle, high = np.percentile(np.log(ours.totals / theirs.totals), [25, 50, 75])
    by_calls = Ratio(float(np.exp(middle)), float(0.93 * (high - low) / len(ours.totals) ** 0.5))
    by_steps = _by_steps(ours, theirs, changed)
    if ours.is_disturbed or theirs.is_disturbed:
        # Calm steps show the machine at its best moments, and what a schedule gains changes with the machine's state.
        stretches = (np.array_split(each.ms, min(_STRETCHES, len(each.ms))) for each in (ours, theirs))
        ratios = (_by_steps(Times(new), Times(old), changed).value for new, old in zip(*stretches, strict=True))
        return replace(by_steps, worst=max(ratios))
    return by_calls if by_calls.error <= max(_VAGUE, by_steps.error) else by_steps


def _by_steps(ours: Times, theirs: Times, changed: Array | slice) -> Ratio:
    """Programs of different plans have different steps. Those that one lacks take no time."""
    count = max(ours.ms.shape[2], theirs.ms.shape[2])
    new, new_error, old, old_error = (np.pad(each, (0, count - len(each))) for each in (*ours.calm, *theirs.calm))
    total = old.sum() + (new - old)[changed].sum()
    return Ratio(float(total / old.sum()), float(np.linalg.norm(np.hypot(new_error, old_error)[changed]) / total))


def mean_ratio(ratios: Sequence[Ratio], weights: Sequence[float]) -> Ratio:
    """Of sums of times, of which each ratio's divisor has this weight."""
    parts = np.array([each.value for each in ratios]) * (np.array(weights) / sum(weights))
    worst = np.average([each.worst or each.value for each in ratios], weights=weights) * any(
        each.worst for each in ratios
    )
    error = np.linalg.norm(parts * [each.error for each in ratios]) / parts.sum()
    return Ratio(float(parts.sum()), float(error), float(worst))


def race(
    programs: Sequence[Executable],
    inputs: Mapping[str, Array],
    seconds: float,
    measure: Callable[[Executable, Mapping[str, Array]], Sequence[float]],
) -> list[Times]:
    """A quiet machine needs less than `seconds`.

    A small model is called several times in a row, as its users will call it: its weights then stay in the cache.
    """
    for program in programs:
        program.run(inputs)
    calls = int(np.clip(_TURN_MS / max(1e-6, *(program.time(inputs) for program in programs)), 1, _MOST_CALLS))
    turns: list[list[Array]] = [[] for _ in programs]
    start = time.perf_counter()
    while True:
        for program, own in zip(programs, turns, strict=True):
            own.append(np.maximum([measure(program, inputs) or [0] for _ in range(calls + (calls > 1))][-calls:], 1e-6))
        times = [Times(np.array(each)) for each in turns]
        if _is_enough(times, (time.perf_counter() - start) / seconds):
            return times


def _is_enough(times: Sequence[Times], time_used: float) -> bool:
    rounds = len(times[0].ms)
    if rounds < _WANTED_ROUNDS or time_used >= _PATIENCE:
        return rounds >= _FEWEST_ROUNDS and time_used >= _PATIENCE
    if rounds >= _MOST_ROUNDS or any(each.is_disturbed for each in times):
        return rounds >= _MOST_ROUNDS
    return time_used >= 1 or all(ratio_of(each, times[0]).error <= _PRECISION for each in times[1:])
