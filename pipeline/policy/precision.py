"""Which precisions to try next, and which to use. Everything here is a pure function of a study's events.

A layer's *cost* in a precision is the square of the error that it would cause alone. Those of different layers add up.
"""

from __future__ import annotations

import itertools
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
_TRIES, _LADDER_TRIES = 4, 2
_MARGIN = 0.95  # of a limit, on the samples that choose. Those that confirm are others
# The layers that look cheapest are also those whose cost was underrated, so tries tend to miss on one side.
_AFTER_A_MISS = 0.85
_RETREATS = (1.0, 0.8, 0.6, 0.4)  # of a limit, while nothing that was aimed at it has been confirmed
_LEAST_GAIN = 0.01  # of the model's time, below which the timing of a mix cannot tell
_LEAST_OPTIONAL_GAIN = 0.03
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
    samples: Sequence[int] = ()  # of those that choose, the most sensitive first. There is time for only a few


def next_step(study: Study, limit: float, measure: str, rival_rate: float) -> Try | Probe | None:
    """A mix must promise a larger share of the model's time for each second than `rival_rate`, which schedules do."""
    mixes = study.measured_by(measure)
    if precisions := _untried(study, mixes, _FIRST_TIERS):
        return Try(precisions)
    if not mixes:
        return None
    savings, costs = savings_of(study), costs_of(study)
    if unknown := sorted({key[0] for key, share in savings.items() if share > 0 and key not in costs}):
        return Probe(unknown, _hardest(mixes))

    least = max(_LEAST_GAIN, rival_rate * mixes[-1].seconds)
    for retreat in _RETREATS:
        if step := _towards(limit * retreat, mixes, costs, savings, _TRIES if retreat == 1 else 1, least):
            return step
        passing = [each for each in mixes if bound_of(each.choosing) <= limit * retreat and each.is_faster]
        has_missed = retreat < 1 and any(each.aim == limit * retreat and each.bound > limit for each in mixes)
        if not has_missed and (not passing or min(passing, key=lambda each: each.ratio).bound <= limit):
            break
    if (precisions := _untried(study, mixes, _LATER_TIERS)) and _at_stake(savings, precisions) >= _LEAST_OPTIONAL_GAIN:
        return Try(precisions, is_optional=True)
    rungs = ((each, tries) for tries in range(1, _LADDER_TRIES + 1) for each in _LADDER if each != limit)
    others = (_towards(each, mixes, costs, savings, tries, _LEAST_OPTIONAL_GAIN) for each, tries in rungs)
    return next((Try(each.precisions, each.aim, is_optional=True) for each in others if each), None)


def in_doubt(study: Study, limit: float, measure: str) -> list[Try]:
    """The mixes to time again, of those that other work disturbed: the tiers, and any that the limit allows."""
    disturbed = (each for each in study.measured_by(measure) if each.disturbed)
    return [Try(tuple(each.precisions), each.aim) for each in disturbed if each.aim is None or each.bound <= limit]


def _untried(study: Study, mixes: Sequence[Mix], tiers: Sequence[Sequence[str]]) -> Precisions | None:
    layers, tried = study.calibration.layers, {tuple(each.precisions) for each in mixes}
    wanted = (tuple(next((each for each in tier if each in layer.noise), EXACT) for layer in layers) for tier in tiers)
    return next((each for each in wanted if each not in tried and set(each) - {EXACT}), None)


def _hardest(mixes: Sequence[Mix]) -> list[int]:
    """By the coarsest mix that ran on all. A limit is mostly decided by its worst samples."""
    errors = max((each.choosing for each in mixes), key=lambda each: (len(each), math.fsum(each)))
    return sorted(range(len(errors)), key=lambda number: -errors[number])


def _at_stake(savings: _Table, precisions: Sequence[str]) -> float:
    """Roughly the share of the time that these layers take, by how much other precisions have changed it."""
    changes: dict[int, float] = {}
    for (number, _), share in savings.items():
        changes[number] = max(abs(share), changes.get(number, 0.0))
    return math.fsum(share for number, share in changes.items() if precisions[number] != EXACT)


def savings_of(study: Study) -> dict[tuple[int, str], float]:
    """As shares of the exact model's time, since the machine's speed drifts from one mix to the next.

    Layers that are one task get their mean. What differs between them is noise, or a cost that they share.
    """
    seen: dict[tuple[int, str], list[float]] = {}
    for mix in study.mixes:
        for number, (precision, ms) in enumerate(zip(mix.precisions, mix.savings_ms, strict=False)):
            if precision != EXACT and mix.exact_ms:
                seen.setdefault((number, precision), []).append(ms / mix.exact_ms)
    layers, alike = study.calibration.layers, dict[tuple[str | int, str], list[float]]()
    kinds = {key: (layers[key[0]].task or key[0], key[1]) for key in seen}
    for key, shares in seen.items():
        alike.setdefault(kinds[key], []).append(statistics.median(shares))
    means = {kind: statistics.fmean(shares) for kind, shares in alike.items()}
    return {key: means[kind] for key, kind in kinds.items()}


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
    """Costs only rank the layers. How much of them a limit allows is read off the mixes on either side of it.

    A cost can be far too high, as that of int16 is if the probe clipped. So no mix that passes hides one that failed.
    """
    have_missed = [bound_of(each.choosing) > limit for each in mixes if each.aim == limit]
    if len(have_missed) >= tries:
        return None
    aim = limit * _MARGIN * _AFTER_A_MISS ** sum(itertools.takewhile(bool, reversed(have_missed)))
    points = [(_total(costs, m.precisions), bound_of(m.choosing), _total(savings, m.precisions)) for m in mixes]
    best = max([0.0, *(saving for _, error, saving in points if error <= limit)])
    failing = ((cost, error) for cost, error, saving in points if error > limit and saving > best)
    high, high_error = min(failing, default=(math.inf, 0.0))
    low, low_error = max((each[:2] for each in points if each[1] <= limit and each[0] < high), default=(0.0, 0.0))
    if high == math.inf:
        allowed = low * (aim / low_error) ** 2 if low_error and low else math.inf
    else:
        share = (aim**2 - low_error**2) / (high_error**2 - low_error**2)
        allowed = low + (high - low) * share
    precisions = within(allowed, costs, savings, len(mixes[0].precisions))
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
