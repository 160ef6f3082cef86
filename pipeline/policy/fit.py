"""The constants with which the analytical model would have picked the schedules that were timed fastest."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stages.ir.dtypes import Array

_SHARPNESS = 60  # a schedule whose estimate is 1% higher counts about half as much
_PRIOR = 2e-3  # so that a term of which the times say little stays as it is
_STEPS = (1, 0.5, 0.8, 0.95, 1.05, 1.25, 2)
_SWEEPS = 10


@dataclass(frozen=True)
class Observed:
    """Some schedules of one task. Their estimates are taken to be linear in the terms."""

    share: float  # of its model's time
    ms: Array
    estimates: Array  # with the terms at the start
    slopes: Array  # by term and schedule


def fitted_terms(observed: Sequence[Observed], start: Array, usual: Array, most: Array) -> Array:
    """The search begins at the `usual` terms, which are positive, and stays near them unless the times object.

    Least squares would spend the terms on schedules that are never chosen. So the loss is the time of the defaults, in
    which each schedule counts by its chance of becoming one.
    """

    def loss(terms: Array) -> float:
        times = []
        for each in observed:
            predicted = np.maximum(each.estimates + (terms - start) @ each.slopes, 1e-9)
            times.append(np.average(each.ms / each.ms[0], weights=(predicted.min() / predicted) ** _SHARPNESS))
        mean = np.average(times, weights=[each.share for each in observed])
        return float(mean + _PRIOR * np.sum(np.log(terms / usual) ** 2))

    terms, places = usual, np.arange(len(usual))
    for _, at in itertools.product(range(_SWEEPS), places):
        terms = min((np.minimum(terms * np.where(places == at, step, 1), most) for step in _STEPS), key=loss)
    return terms
