"""Which precisions to try next, and which to use. Everything here is a pure function of a study's events.

A layer's *cost* in a precision is the square of the error that it would cause alone. Those of different layers add up.
"""

from __future__ import annotations

import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from store.events import EXACT, Mix, bound_of
from store.study import Study

Precisions: TypeAlias = tuple[str, ...]  # by layer
_Table: TypeAlias = Mapping[tuple[int, str], float]  # by layer and precision

#: Its name in a log. Old logs must still verify, so a release that decides otherwise needs another.
POLICY = "saving_for_cost"

#: A tier is a mix that gives each layer whichever of these it may have. It shows what that saves in each.
_FIRST_TIERS = (("int8", "weights8"), ("int16", "weights16"))
_LATER_TIERS = (("bfloat16", "weights4"),)  # which seldom add much
_LADDER = (0.01, 0.05, 0.02, 0.005, 0.1)  # other limits, for the record of the trade-off
_TRIES = 4
_MARGIN = 0.95  # of a limit, on the samples that choose. Those that confirm are others
_RETREATS = (1.0, 0.8, 0.6, 0.4)  # of a limit, while nothing that was aimed at it has been confirmed
_LEAST_GAIN = 0.01  # of the model's time, below which the timing of a mix cannot tell
_LEAST_ERROR = 1e-7


@dataclass(frozen=True)
class Try:
    precisions: Precisions
    aim: float | None = None  # the limit that it was chosen for
    is_optional: bool = False  # it only fills in the trade-off


@dataclass(frozen=True)
class Probe:
    """Find out how these layers' noise reaches the outputs."""

    layers: Sequence[int]


def next_step(study: Study, limit: float, measure: str, rival_rate: float) -> Try | Probe | None:
    """A mix must promise a larger share of the model's time for each second than `rival_rate`, which schedules do."""
    mixes = study.measured_by(measure)
    if precisions := _untried(study, mixes, _FIRST_TIERS):
        return Try(precisions)
    savings, costs = savings_of(study), costs_of(study)
    if unknown := sorted({key[0] for key, share in savings.items() if share > 0 and key not in costs}):
        return Probe(unknown)
    if not mixes:
        return None

    least = max(_LEAST_GAIN, rival_rate * mixes[-1].seconds)
    for retreat in _RETREATS:
        if step := _towards(limit * retreat, mixes, costs, savings, _TRIES if retreat == 1 else 1, least):
            return step
        passing = [each for each in mixes if bound_of(each.choosing) <= limit * retreat and each.is_faster]
        if not passing or min(passing, key=lambda each: each.ratio).bound <= limit:
            break
    if precisions := _untried(study, mixes, _LATER_TIERS):
        return Try(precisions, is_optional=True)
    others = (_towards(each, mixes, costs, savings, 1, 3 * _LEAST_GAIN) for each in _LADDER if each != limit)
    return next((Try(each.precisions, each.aim, is_optional=True) for each in others if each), None)


def in_doubt(study: Study, limit: float, measure: str) -> list[Try]:
    """The mixes to time again, of those that other work disturbed: the tiers, and any that the limit allows."""
    disturbed = (each for each in study.measured_by(measure) if each.disturbed)
    return [Try(tuple(each.precisions), each.aim) for each in disturbed if each.aim is None or each.bound <= limit]


def _untried(study: Study, mixes: Sequence[Mix], tiers: Sequence[Sequence[str]]) -> Precisions | None:
    layers, tried = study.calibration.layers, {tuple(each.precisions) for each in mixes}
    wanted = (tuple(next((each for each in tier if each in layer.noise), EXACT) for layer in layers) for tier in tiers)
    return next((each for each in wanted if each not in tried and set(each) - {EXACT}), None)


def savings_of(study: Study) -> dict[tuple[int, str], float]:
    """As shares of the exact model's time, since the machine's speed drifts from one mix to the next."""
    seen: dict[tuple[int, str], list[float]] = {}
    for mix in study.mixes:
        for number, (precision, ms) in enumerate(zip(mix.precisions, mix.savings_ms, strict=False)):
            if precision != EXACT and mix.exact_ms:
                seen.setdefault((number, precision), []).append(ms / mix.exact_ms)
    return {key: statistics.median(each) for key, each in seen.items()}


def costs_of(study: Study) -> dict[tuple[int, str], float]:
    """A probe adds the noise of int8 to a few layers. That of another precision is taken to travel in the same way."""
    costs: dict[tuple[int, str], float] = {}
    for probe in study.sensitivities:
        cost = max(probe.error, _LEAST_ERROR) ** 2 / len(probe.layers)
        for number in probe.layers:
            costs |= {(number, name): cost * each for name, each in study.calibration.layers[number].noise.items()}
    return costs


def _total(table: _Table, precisions: Sequence[str]) -> float:
    return math.fsum(table.get(each, 0.0) for each in enumerate(precisions))


def _towards(
    limit: float, mixes: Sequence[Mix], costs: _Table, savings: _Table, tries: int, least: float
) -> Try | None:
    """Costs only rank the layers. How much of them a limit allows is read off the mixes on either side of it."""
    aim = limit * _MARGIN
    if sum(each.aim == limit for each in mixes) >= tries:
        return None
    points = [(_total(costs, each.precisions), bound_of(each.choosing), each) for each in mixes]
    passing = [each for each in points if each[1] <= limit]
    low, low_error = max((each[:2] for each in passing), default=(0.0, 0.0))
    high, high_error = min((each[:2] for each in points if each[1] > limit and each[0] > low), default=(math.inf, 0.0))
    if high == math.inf:
        allowed = low * (aim / low_error) ** 2 if low_error and low else math.inf
    else:
        share = (aim**2 - low_error**2) / (high_error**2 - low_error**2)
        allowed = low + (high - low) * share
    precisions = within(allowed, costs, savings, len(mixes[0].precisions))
    best = max([0.0, *(_total(savings, each.precisions) for *_, each in passing)])
    is_new = all(tuple(each.precisions) != precisions for each in mixes)
    return Try(precisions, limit) if is_new and _total(savings, precisions) - best >= least * (1 - best) else None


def within(allowed: float, costs: _Table, savings: _Table, count: int) -> Precisions:
    """Takes the change that saves most for its cost, again and again, as long as one fits."""
    chosen, options = [EXACT] * count, [key for key in costs if savings.get(key, 0) > 0]

    def more(table: _Table, key: tuple[int, str]) -> float:
        return table[key] - table.get((key[0], chosen[key[0]]), 0.0)

    while options := [key for key in options if more(savings, key) > 0 and more(costs, key) <= allowed]:
        number, precision = key = max(options, key=lambda key: more(savings, key) / max(more(costs, key), 1e-300))
        allowed -= more(costs, key)
        chosen[number] = precision
    return tuple(chosen)
