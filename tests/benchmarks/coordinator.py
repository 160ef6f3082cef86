"""How many trials a second the coordinator records, when its workers answer at once.

python tests/benchmarks/coordinator.py [--trials 10000] [--profile]

The model is the built-in ResNet-18, with the default scheduler and a log on disk. The stand-ins pickle each call, as
a channel would, and make up code and times. The search's stand-in goes through each space in order.
"""

import argparse
import contextlib
import cProfile
import dataclasses
import itertools
import pickle
import pstats
import random
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import anyio
import anyio.lowlevel

import pipeline
from pipeline.policy.verification import verify
from pipeline.tuning.adoption.confirmation import Confirmation, digests_of
from stages.build import build_function, space_of
from stages.flow.messages import Measurement
from stages.flow.tensors import SharedTensors
from stages.ir.target import Target
from store import read_events
from tests.support.faults import only_task, relu_model

TARGET, PARTS, WANTED = Target.parse(), 5, 500


class StandIns:
    width = 8

    def __init__(self):
        self._function, self._nothing = build_function(only_task(relu_model()), TARGET), SharedTensors.poisoned({})
        self._untried, self._ms, self._random = {}, {}, random.Random(0)

    async def __call__(self, function, *arguments, limit=None):
        await anyio.lowlevel.checkpoint()
        if not (answer := getattr(self, function.__name__.lstrip("_"), None)):
            return function(*arguments)  # at the start
        pickle.dumps(arguments)
        return answer(*arguments)

    async def renew(self):
        pass

    def propose(self, name, search, task, target, times, pending, count, *rest):
        if task.key not in self._untried:
            self._untried[task.key] = itertools.islice(space_of(task, target), 1, None)
        return list(itertools.islice(self._untried[task.key], count))

    def timed_build(self, task, target, schedule):
        return dataclasses.replace(self._function, code=f"{task.key} {schedule}".encode().ljust(4096)), 0.05

    def make_inputs(self, *arguments):
        return self._nothing

    reference = make_inputs

    def measure(self, task, target, functions, inputs, repeat, *rest):
        means = [self._ms.setdefault(each.digest, self._random.lognormvariate(0, 0.2)) for each in functions]
        ours, *theirs = (tuple(ms * self._random.uniform(0.98, 1.02) for _ in range(repeat)) for ms in means)
        return Measurement(ours, tuple(theirs), 0.01, inputs, self._nothing)

    def verdict(self, *arguments):
        return None, 0.001

    def confirm(self, plan, target, defaults, standing, proposed, *rest):
        return Confirmation(True, None, digests_of(proposed), 2.0, 1.0)

    def recent_peaks(self, target):
        return {}


def stand_ins(target, threads):
    return contextlib.nullcontext(pipeline.Workers(TARGET, each := StandIns(), each, take_turns=False))


async def tune(log, trials, profile):
    """The CPU seconds of all threads, from the run's first event on."""
    async with pipeline.Tuner("resnet18", log=log, trials=trials, min_gain=0, workers=stand_ins) as tuner:
        start = time.process_time()
        with profile:
            await tuner.wait()
        return time.process_time() - start


def main(trials, is_profiled):
    profile = cProfile.Profile(time.thread_time) if is_profiled else contextlib.nullcontext()
    with tempfile.TemporaryDirectory() as folder:
        seconds = anyio.run(tune, log := Path(folder, "tuning.db"), trials, profile)
        events, verification = list(read_events(log)), verify(log)
    times, step = [event.time for event in events if event.kind == "trial"], trials // PARTS
    rates = [(step - 1) / (times[first + step - 1] - times[first]) for first in range(0, step * PARTS, step)]
    print(dict(Counter(event.kind for event in events)), f"in {len({event.time for event in events})} commits")
    print(f"{len(times) / (times[-1] - events[0].time):.0f} trials a second; by fifths:", *map(round, rates))
    print(f"{seconds / len(times) * 1e3:.2f} CPU ms a trial; {verification.verified} decisions verified")
    if is_profiled:
        pstats.Stats(profile).sort_stats("cumulative").print_stats(100)
    return min(rates) >= WANTED and not verification.difference


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=10_000)
    parser.add_argument("--profile", action="store_true")
    options = parser.parse_args()
    sys.exit(not main(options.trials, options.profile))
