"""A search that starts from the analytical ranking and corrects it with what has been measured.

Half of the proposals come from a Bayesian linear model of how far each knob's value moves the logarithm of the time
from the estimate. Each takes the best schedule under one draw from that model, so values about which little is known
get their turn. The other half are the best neighbours of the fastest schedule so far, under the same draws.

A vendor's library has no knobs and no estimate to learn from. It is tried first, and stays out of the model.
"""

from __future__ import annotations

import functools
from dataclasses import dataclass

import numpy as np

from pipeline.search.protocol import Request
from stages.ir.dtypes import Array
from stages.ir.libraries import LIBRARIES
from stages.ir.schedule import Schedule, Space

# Standard deviations, in the logarithm of time.
_KNOB_EFFECT = 0.035
_ESTIMATE_ERROR = 0.4  # as a factor on how much the estimates differ
_NOISE = 0.04
_WORST = 0.5  # a failure, or anything slower than this beyond the best, counts as this


@dataclass(frozen=True)
class _Table:
    schedules: list[Schedule]
    rows: dict[Schedule, int]
    estimates: Array  # logarithms, relative to the default
    settings: Array  # a column for each value of each knob
    features: Array  # scaled so that each weight has a standard normal prior


@functools.lru_cache(maxsize=64)
def _table(space: Space) -> _Table:
    schedules = [each for each in space if each.template not in LIBRARIES]
    columns: dict[object, int] = {}
    cells = [
        (row, columns.setdefault((schedule.template, knob), len(columns)))
        for row, schedule in enumerate(schedules)
        for knob in schedule.knobs
    ]
    settings = np.zeros((len(schedules), len(columns)))
    for cell in cells:
        settings[cell] = 1
    estimates = np.log(np.array([space.estimates[each] for each in schedules]) / space.estimates[space.default])
    features = np.column_stack([np.ones(len(schedules)), _ESTIMATE_ERROR * estimates, _KNOB_EFFECT * settings])
    return _Table(schedules, {each: row for row, each in enumerate(schedules)}, estimates, settings, features)


def guided(request: Request) -> list[Schedule]:
    task, times, pending, count, seed = request.task, request.times, request.pending, request.count, request.seed
    first = [*(each for each in request.space if each.template in LIBRARIES), *request.hints[:2]]
    chosen = list(filter(request.is_open, dict.fromkeys(first)))[:count]
    table, pending = _table(request.space), [*pending, *chosen]
    seen = {table.rows[each]: np.log(time) if time else np.inf for each, time in times.items() if each in table.rows}
    is_open = np.ones(len(table.schedules), bool)
    is_open[[*seen, *(table.rows[each] for each in pending if each in table.rows)]] = False

    best = min(seen, key=seen.__getitem__, default=0)
    rows = list(seen)
    floor = seen[best] if np.isfinite(seen.get(best, np.inf)) else 0
    residuals = np.minimum(np.array(list(seen.values())) - floor, _WORST) - table.estimates[rows]
    known = table.features[rows] / _NOISE
    precision = np.eye(known.shape[1]) + known.T @ known
    mean = np.linalg.solve(precision, known.T @ residuals / _NOISE)
    spread = np.linalg.inv(np.linalg.cholesky(precision)).T
    distance = np.abs(table.settings - table.settings[best]).sum(axis=1) / 2

    random = np.random.default_rng([task.seed(seed), len(times) + len(pending)])
    for turn in range(min(count - len(chosen), int(is_open.sum()))):
        predicted = table.estimates + table.features @ (mean + spread @ random.standard_normal(len(mean)))
        allowed = is_open & (distance <= distance[is_open].min()) if turn % 2 else is_open
        row = int(np.where(allowed, predicted, np.inf).argmin())
        is_open[row] = False
        chosen.append(table.schedules[row])
    return chosen
