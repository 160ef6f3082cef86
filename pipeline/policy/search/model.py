"""The learned cost model: a Gaussian process over how far a schedule's time lies from its analytical estimate.

Schedules with like knobs miss their estimates alike, within a task and, less so, across tasks of like sizes. With
nothing measured it gives the analytical ranking. It also says how unsure it is, which is what directs the trials.
"""

from __future__ import annotations

import functools
import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pipeline.policy.relatives import family_of, sizes_of
from pipeline.policy.search.request import Observed, Request
from stages.host.gpu import LIBRARIES
from stages.ir.dtypes import Array
from stages.ir.schedule import Knob, Schedule, Space
from stages.ir.task import Task

# The fit is cubic in the number of observations, so it takes the most telling ones.
_OWN_KEPT = 160
_OTHERS_KEPT = 64
_KEPT_OF_EACH = 24
_WORST = 0.7  # a failure, or anything slower than this beyond the best, counts as this
_FAR = 4.0  # doublings, beyond which two values of a knob are simply different
_LEVEL = 1.0  # times are relative to an incumbent, so each task has a level of its own


@dataclass(frozen=True)
class Prior:
    """Standard deviations in the logarithm of time, and then how far likeness reaches."""

    template: float = 0.1  # what all schedules of a template share
    slope: float = 0.3  # for each unit by which the estimates differ
    knob: float = 0.025  # the effect of one knob, whatever the others are
    joint: float = 0.05  # that of the knobs together
    noise: float = 0.025
    slow_noise: float = 0.2  # more for each unit beyond the best: the ways of being slow say little of the fast
    reach: float = 3.0  # doublings of knobs, after which the joint effect is another
    shared: float = 0.4  # the correlation between any two tasks of a family
    shared_near: float = 0.5  # and what equal sizes add to it
    nearness: float = 2.0  # doublings of sizes, after which that has faded


@dataclass(frozen=True)
class _Points:
    """Schedules as numbers. One template's knobs are in the order of their names, so a column has one meaning."""

    templates: Array
    widths: Array  # the number of knobs
    knobs: Array  # in doublings
    estimates: Array  # logarithms, relative to the default

    def __getitem__(self, rows: Sequence[int] | Array) -> _Points:
        return _Points(self.templates[rows], self.widths[rows], self.knobs[rows], self.estimates[rows])

    @staticmethod
    def joined(parts: Sequence[_Points]) -> _Points:
        width = max(part.knobs.shape[1] for part in parts)
        return _Points(
            np.concatenate([part.templates for part in parts]),
            np.concatenate([part.widths for part in parts]),
            np.concatenate([np.pad(part.knobs, [(0, 0), (0, width - part.knobs.shape[1])]) for part in parts]),
            np.concatenate([part.estimates for part in parts]),
        )


@dataclass(frozen=True)
class Table:
    """A space without the vendors' libraries, which have no knobs and no estimate to learn from."""

    schedules: Sequence[Schedule]
    rows: dict[Schedule, int]
    points: _Points


@functools.cache
def _position(value: Knob) -> float:
    """Names have no order, so any two lie far apart."""
    if isinstance(value, str):
        return _FAR * (zlib.crc32(value.encode()) % 4096)
    return float(value) if isinstance(value, bool) else math.log2(max(value, 0.5))


@functools.lru_cache(maxsize=256)
def table_of(space: Space) -> Table:
    schedules = [each for each in space if each.template not in LIBRARIES]
    knobs = np.zeros((len(schedules), max(len(each.knobs) for each in schedules)), np.float32)
    for row, each in enumerate(schedules):
        knobs[row, : len(each.knobs)] = [_position(value) for _, value in each.knobs]
    estimates = np.log(np.maximum([space.estimates[each] for each in schedules], 1e-9))
    templates = np.array([zlib.crc32(each.template.encode()) for each in schedules])
    points = _Points(
        templates, np.array([len(each.knobs) for each in schedules], np.float32), knobs, estimates - estimates[0]
    )
    return Table(schedules, {each: row for row, each in enumerate(schedules)}, points)


@functools.lru_cache(maxsize=1024)
def _place(task: Task) -> tuple[str, tuple[float, ...]]:
    return family_of(task), tuple(map(math.log2, sizes_of(task)))


def _correlation(one: Observed, other: Observed, prior: Prior) -> float:
    if one is other:
        return 1.0
    (family, sizes), (its_family, its_sizes) = _place(one.task), _place(other.task)
    if one.target.isa != other.target.isa:
        return 0.0
    if (family, len(sizes), one.target) != (its_family, len(its_sizes), other.target):
        return prior.shared
    return prior.shared + prior.shared_near * math.exp(-math.dist(sizes, its_sizes) / prior.nearness)


def _covariance(ours: _Points, theirs: _Points, prior: Prior) -> Array:
    """Between schedules of one task."""
    shape, width = (len(ours.templates), len(theirs.templates)), min(ours.knobs.shape[1], theirs.knobs.shape[1])
    apart, unlike = np.zeros(shape, np.float32), np.zeros(shape, np.float32)
    for column in range(width):
        # A knob has few values, so each is compared once.
        values, which = np.unique(ours.knobs[:, column], return_inverse=True)
        distance = np.minimum(np.abs(values[:, None] - theirs.knobs[:, column]), _FAR)
        apart += distance[which]
        unlike += (1 - np.exp(-distance))[which]
    alike = ours.widths[:, None] - unlike
    within = prior.template**2 + prior.knob**2 * alike + prior.joint**2 * np.exp(-apart / prior.reach)
    within *= ours.templates[:, None] == theirs.templates
    return np.asarray(within + prior.slope**2 * np.outer(ours.estimates, theirs.estimates))


def _evidence(observed: Observed, most: int) -> tuple[_Points, Array]:
    """Schedules with the logarithms of their times beyond the best: the fastest, and an even sample of the rest."""
    table = table_of(observed.space)
    seen = sorted((time or math.inf, table.rows[each]) for each, time in observed.times.items() if each in table.rows)
    if len(seen) > most:
        places = np.linspace(most // 2, len(seen) - 1, most - most // 2).astype(int)
        seen = seen[: most // 2] + [seen[place] for place in places]
    times = np.log([time for time, _ in seen])
    best = times[0] if seen and np.isfinite(times[0]) else 0
    return table.points[[row for _, row in seen]], np.minimum(times - best, _WORST)


def _gathered(request: Request, prior: Prior) -> list[tuple[Observed, _Points, Array]]:
    """The task's own evidence, and then that of the tasks most like it."""
    gathered: list[tuple[Observed, _Points, Array]] = [(request, *_evidence(request, _OWN_KEPT))]
    templates, room = set(table_of(request.space).points.templates.tolist()), _OTHERS_KEPT
    for other in sorted(request.others, key=lambda each: -_correlation(request, each, prior)):
        if room < 2 or not _correlation(request, other, prior):
            break
        points, times = _evidence(other, min(room, _KEPT_OF_EACH))
        if len(times) > 1 and not templates.isdisjoint(points.templates.tolist()):
            gathered.append((other, points, times))
            room -= len(times)
    return gathered


class Belief:
    """The logarithm of the time of each row of a task's table, up to a constant."""

    def __init__(self, request: Request, prior: Prior) -> None:
        self._prior, self._points = prior, (points := table_of(request.space).points)
        tasks, parts, measured = zip(*_gathered(request, prior), strict=True)
        known, times = _Points.joined(parts), np.concatenate(measured)
        source = np.repeat(np.arange(len(tasks)), [len(each) for each in measured])
        alike = np.array([[_correlation(one, other, prior) for other in tasks] for one in tasks])

        among = _covariance(known, known, prior) * alike[source][:, source] + _LEVEL * (source[:, None] == source)
        among += np.diag(prior.noise**2 + (prior.slow_noise * times) ** 2)
        whitening = np.linalg.inv(np.linalg.cholesky(among))
        across = _covariance(points, known, prior) * alike[0, source] + _LEVEL * (source == 0)
        self._explained = across @ whitening.T  # its products with itself are what the evidence takes off covariances
        residuals = times - np.minimum(known.estimates, _WORST)
        self.mean: Array = points.estimates + self._explained @ (whitening @ residuals)
        self._variance = prior.template**2 + prior.knob**2 * points.widths + prior.joint**2 + _LEVEL
        self._variance = self._variance + (prior.slope * points.estimates) ** 2

    def spread_from(self, row: int) -> Array:
        """The standard deviation of each schedule's difference from one of them."""
        variance = self._variance - np.einsum("ij,ij->i", self._explained, self._explained)
        return np.asarray(np.sqrt(np.maximum(variance + variance[row] - 2 * self._covariance_with(row), 0)))

    def expect(self, row: int) -> None:
        """Count on a trial of a schedule. What it will show is not known, but how much it will settle is."""
        covariance = self._covariance_with(row)
        settled = covariance / math.sqrt(max(covariance[row], 0) + self._prior.noise**2)
        self._explained = np.column_stack([self._explained, settled])

    def _covariance_with(self, row: int) -> Array:
        before = _covariance(self._points, self._points[[row]], self._prior)[:, 0] + _LEVEL
        return np.asarray(before - self._explained @ self._explained[row])
