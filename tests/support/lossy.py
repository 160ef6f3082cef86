"""Runs with a limit on the error, in which errors are measured and times are made up. So what is faster is certain."""

import contextlib
import dataclasses
import functools
from unittest import mock

import anyio
import numpy as np

import pipeline
from pipeline.tuning.precision.bench import Bench
from tests.support import inline

#: Of a layer's time in float32.
SHARES = {"float32": 1.0, "int16": 0.7, "int8": 0.4, "weights16": 0.7, "weights8": 0.5, "weights4": 0.4}
SHARES["bfloat16"] = 1.5  # only some processors have it, so it must never be chosen
COARSE, FINE = 0.2, 0.002  # limits that allow a small model int8 throughout, and only int16


class MadeUpTimes:
    """Stands before a timing worker. `before` is called with the name of each of the study's calls."""

    def __init__(self, offload, shares, before, is_busy):
        self._offload, self._shares, self._before, self._is_busy = offload, shares, before, is_busy

    def __getattr__(self, name):
        return getattr(self._offload, name)

    async def __call__(self, function, *arguments, **options):
        method = next((each for each in arguments if getattr(each, "__qualname__", "").startswith("Bench.")), None)
        if method and self._before:
            await self._before(method.__name__, self._offload)
        answer = await self._offload(function, *arguments, **options)
        if method is Bench.measure and answer and answer[0].ms:
            savings = [1 - self._shares[each] for each in arguments[arguments.index(method) + 1]]
            times = {"exact_ms": len(savings), "ms": len(savings) - sum(savings), "savings_ms": savings}
            return (dataclasses.replace(answer[0], **times, is_disturbed=self._is_busy),)
        return answer


def with_made_up_times(start=inline.inline_workers, shares=SHARES, before=None, is_busy=False):
    @contextlib.asynccontextmanager
    async def workers(**options):
        async with start(**options) as real:
            yield dataclasses.replace(real, timing=MadeUpTimes(real.timing, shares, before, is_busy))

    return workers


@contextlib.contextmanager
def brief_timing():
    with (
        mock.patch("pipeline.tuning.precision.bench._RACE_SECONDS", 1e-4),
        mock.patch("pipeline.tuning.adoption.confirmation._CONFIRMING_SECONDS", 1e-3),
    ):
        yield


def settings_for(log, samples, max_error=COARSE, **settings):
    usual = {"threads": 1, "repeat": 3, "trials": 1, "workers": with_made_up_times()}
    return usual | {"log": log, "samples": samples, "max_error": max_error} | settings


def tune(model, log, samples, max_error=COARSE, **settings):
    with brief_timing():
        return anyio.run(functools.partial(pipeline.tune, model, **settings_for(log, samples, max_error, **settings)))


def samples_of(*shape, count=12, seed=0, name="x"):
    random = np.random.default_rng(seed)
    return [{name: random.standard_normal(shape or (16, 96), np.float32)} for _ in range(count)]


def distance(actual, exact):
    return float(np.linalg.norm(actual - exact) / np.linalg.norm(exact))


def studied(events):
    """What a resumed run must not do again."""
    steps = {
        "calibration": lambda each: [each.samples],
        "sensitivity": lambda each: each.layers,
        "mix": lambda each: [(each.measure, *each.precisions)] * (not each.disturbed),
    }
    return [(each.kind, step) for each in events if each.kind in steps for step in steps[each.kind](each)]
