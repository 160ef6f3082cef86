"""Other ways to search, against which the product's is weighed. `boosted` needs `pip install lightgbm`."""

from __future__ import annotations

import functools
import itertools

import numpy as np

from pipeline.policy.relatives import sizes_of
from pipeline.policy.scheduler import Decision
from pipeline.policy.search import SEARCHES
from pipeline.policy.search.model import table_of
from stages.ir.schedule import Schedule


def _random(request):
    return np.random.default_rng([request.task.seed(request.seed), len(request.times) + len(request.pending)])


def _leaders(request):
    rows = table_of(request.space).rows
    return [rows[each] for each in sorted(filter(request.times.get, request.times), key=request.times.get)]


def _in_order(request, costs):
    schedules = table_of(request.space).schedules
    return filter(request.is_open, (schedules[row] for row in np.argsort(costs, kind="stable")))


def _changes(request, template, knobs):
    """For each schedule, how many knobs it has otherwise. The estimate settles ties."""
    points = table_of(request.space).points
    return (points.knobs != knobs).sum(axis=1) + 99 * (points.templates != template) + 5 * points.estimates


def alternating(*searches):
    def search(request):
        proposed = itertools.chain.from_iterable(itertools.zip_longest(*(each(request) for each in searches)))
        seen = {None}
        return (each for each in proposed if each not in seen and not seen.add(each))

    return search


def local(request):
    """The neighbours of the fastest so far."""
    points, row = table_of(request.space).points, next(iter(_leaders(request)), 0)
    return _in_order(request, _changes(request, points.templates[row], points.knobs[row]))


def evolution(request):
    """The nearest legal schedules to mutated crosses of the six fastest so far."""
    points, parents, random = table_of(request.space).points, _leaders(request)[:6], _random(request)
    if len(parents) < 2:
        yield from SEARCHES["grid"](request)
        return
    seen = set()
    for _ in range(request.count):
        one, other = random.choice(parents, 2, replace=False)
        donors = random.choice(
            [one, other, random.integers(len(request.space))], points.knobs.shape[1], p=[0.4, 0.4, 0.2]
        )
        costs = _changes(request, points.templates[one], points.knobs[donors, np.arange(len(donors))])
        for child in itertools.islice((each for each in _in_order(request, costs) if each not in seen), 1):
            seen.add(child)
            yield child


@functools.cache
def _indicators(space):
    columns = {}
    cells = [
        (row, columns.setdefault((each.template, knob), len(columns)))
        for row, each in enumerate(space)
        for knob in each.knobs
    ]
    settings = np.zeros((len(space), len(columns)))
    settings[tuple(zip(*cells, strict=True))] = 1
    return settings


def _residuals(observed):
    table = table_of(observed.space)
    rows = [table.rows[each] for each in observed.times]
    times = np.log([time or np.inf for time in observed.times.values()])
    return rows, np.minimum(times - times.min(initial=0), 0.5) - table.points.estimates[rows]


def linear(request):
    """Draws from a Bayesian linear model of each knob value's effect. Every other proposal is a local move."""
    estimates, settings = table_of(request.space).points.estimates, _indicators(request.space)
    features = np.column_stack([np.ones(len(estimates)), 0.4 * estimates, 0.035 * settings])
    (rows, residuals), random, seen = _residuals(request), _random(request), set()
    known = features[rows] / 0.04
    precision = np.eye(known.shape[1]) + known.T @ known
    mean = np.linalg.solve(precision, known.T @ residuals / 0.04)
    spread = np.linalg.inv(np.linalg.cholesky(precision)).T
    distance = np.abs(settings - settings[next(iter(_leaders(request)), 0)]).sum(axis=1)
    for turn in range(request.count):
        costs = estimates + features @ (mean + spread @ random.standard_normal(len(mean))) + turn % 2 * 99 * distance
        for each in itertools.islice((each for each in _in_order(request, costs) if each not in seen), 1):
            seen.add(each)
            yield each


@functools.cache
def _features(task, space):
    points, sizes = table_of(space).points, np.log2([*sizes_of(task), *[1] * 8][:8])
    knobs = np.pad(points.knobs, [(0, 0), (0, 12 - points.knobs.shape[1])])
    return np.column_stack([points.estimates, points.templates, knobs, np.tile(sizes, (len(space), 1))])


def boosted(request):
    """Gradient-boosted trees over the knobs, the sizes and the estimate, trained on all tasks."""
    import lightgbm

    parts = [(each, *_residuals(each)) for each in (request, *request.others) if each.times]
    if sum(len(rows) for _, rows, _ in parts) < 8:
        return SEARCHES["grid"](request)
    data = lightgbm.Dataset(
        np.concatenate([_features(each.task, each.space)[rows] for each, rows, _ in parts]),
        np.concatenate([residuals - np.median(residuals) for _, _, residuals in parts]),
        weight=np.concatenate([np.full(len(rows), 4 if each is request else 1) for each, rows, _ in parts]),
    )
    settings = {"num_leaves": 8, "min_data_in_leaf": 2, "min_data_in_bin": 1, "learning_rate": 0.15}
    model = lightgbm.train({**settings, "num_threads": 1, "verbose": -1}, data, 30)
    features = _features(request.task, request.space)
    return _in_order(request, features[:, 0] + model.predict(features, num_threads=1))


def clairvoyant(model):
    """A scheduler that is told what each task has left to gain, which shows how much any scheduler could do."""
    records = {each.task.key: each for each in model}

    def choose(outlook):
        trials = sum(task.state.trials for task in outlook.tasks)
        usual = sum(task.state.seconds for task in outlook.tasks) / trials if trials else 1

        def promise(task):
            record = records[task.key]
            left = max(record.truth[Schedule.from_json(task.state.schedule)] - record.best, 0)
            seconds = (task.state.seconds + usual) / (task.state.trials + 1)
            return task.count * record.default_ms * left / (task.trials + 4) / seconds, task.key

        return Decision(max(outlook.tasks, key=promise).key)

    return choose
