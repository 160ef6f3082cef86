"""Fit the estimates' constants to this processor, for an entry in `stages/build/cpu/costs.py`.

    python -m tests.benchmarks.fit_core MODEL.onnx ... [--target cpu] [--threads 2] [--seconds 8]

Each model needs its input beside it, as MODEL.npz. Some of the best schedules of each task are timed inside their
model, all tasks at once, and the constants are those whose estimates pick the fastest. The table compares whole
models with the defaults of the new constants and of the present ones. `best` is with each task's fastest schedule,
timed afresh.
"""

import argparse
import dataclasses
import itertools
import random
import time
from pathlib import Path

import numpy as np

from pipeline.tuning.calls import ModelCall, Programs
from stages.build.compiler import build_function, default_of, shortlist, space_of
from stages.build.cpu import costs
from stages.create.frontends import open_model
from stages.create.passes import Passes
from stages.create.stage import plan_for
from stages.ir.target import Target

RATES, OTHERS = ("l2_rate", "l3_rate", "memory_rate"), ("read", "prefetch", "row_address", "first_piece", "l2_room")
SCHEDULES, WITHIN = 14, 1.2  # of a task, and of its default's estimate for those that are drawn
LEAST_SHARE = 0.005  # of its model's estimate, for a task to be timed
FEWEST_ROUNDS = 12
SHARPNESS = 60
PRIOR = 2e-3  # so that a constant which the times say little of stays as it is
STEPS = (0.5, 0.8, 0.95, 1.05, 1.25, 2)


def terms_of(core):
    """What the estimates are nearly linear in."""
    return np.array([1 / getattr(core, name) for name in RATES] + [getattr(core, name) for name in OTHERS])


def with_terms(target, terms):
    values = [float(f"{each:.2g}") for each in (*(1 / terms[: len(RATES)]), *terms[len(RATES) :])]
    core = dataclasses.replace(costs.core_of(target), **dict(zip(RATES + OTHERS, values, strict=True)))
    costs.CORES[repr(core), target.isa] = core
    return dataclasses.replace(target, processor=repr(core))


def drawn(task, target):
    """`parts` is left out, since its code changes with the constants."""
    space, packings = space_of(task, target), list(shortlist(task, target))
    near = [each for each in space if space.estimates[each] <= WITHIN * space.estimates[space.default]]
    templates = [next(each for each in packings if each.template == other.template) for other in packings]
    random.Random(0).shuffle(near)
    wanted = dict.fromkeys([*templates, *packings[: SCHEDULES // 2], *near])
    return [each for each in wanted if each.template != "parts"][:SCHEDULES]


class Model:
    def __init__(self, path, target):
        self.name, self.target, inputs = path.stem, target, dict(np.load(path.with_suffix(".npz")))
        self.plan = plan = plan_for(open_model(path), inputs, None, None, None, Passes(), target)
        self.call = ModelCall(Programs(plan, target), plan.workload.timed[0], 0, inputs)
        cycles = {key: plan.counts[key] * min(shortlist(task, target).values()) for key, task in plan.tasks.items()}
        large = (key for key in cycles if cycles[key] >= LEAST_SHARE * sum(cycles.values()))
        self.schedules = {key: drawn(plan.tasks[key], target) for key in large}

    def functions(self, schedules, target):
        return {key: build_function(task, target, schedules.get(key)) for key, task in self.plan.tasks.items()}

    def timed(self, sets, seconds):
        """The ms of each task, by set and round."""
        programs, rounds = list(map(self.call.program, sets)), []
        end = time.perf_counter() + seconds
        while len(rounds) < FEWEST_ROUNDS or time.perf_counter() < end:
            rounds.append([each.profile(self.call.inputs) for each in programs])
        ms, owners = np.swapaxes(rounds, 0, 1), np.array([step.task for step in self.plan.steps])
        return {key: ms[:, :, owners == key].sum(axis=2) for key in self.plan.tasks}

    def observe(self, others, seconds):
        """For each task its share of the time, its schedules' times, and their estimates on each of the targets."""
        turns = ({key: each[at % len(each)] for key, each in self.schedules.items()} for at in range(SCHEDULES))
        ms = self.timed([self.functions(each, self.target) for each in turns], seconds)
        total = sum(calm(each[0]) for each in ms.values())
        self.best = {key: each[calm(ms[key][: len(each)]).argmin()] for key, each in self.schedules.items()}
        for key, schedules in self.schedules.items():
            spaces = (space_of(self.plan.tasks[key], each) for each in (self.target, *others))
            estimates = np.array([[space.estimates[each] for each in schedules] for space in spaces])
            yield calm(ms[key][0]) / total, calm(ms[key][: len(schedules)]), estimates

    def gains(self, fitted, seconds):
        new = {key: default_of(task, fitted) for key, task in self.plan.tasks.items()}
        sets = [self.functions({}, self.target), self.functions(new, fitted), self.functions(self.best, self.target)]
        old, *others = sum(map(calm, self.timed(sets, seconds).values()))
        return old, *(old / each for each in others)


def calm(ms):
    return np.percentile(ms, 25, axis=-1)


def fit(observed, start, nudged):
    """A schedule counts by its chance of becoming the default, which makes the loss smooth."""
    scale, floor = nudged - start, np.where(start, start, nudged / 4)

    def loss(terms):
        times = []
        for _, ms, estimates in observed:
            predicted = np.maximum(estimates[0] + (terms - start) / scale @ (estimates[1:] - estimates[0]), 1e-9)
            times.append(np.average(ms / ms[0], weights=(predicted.min() / predicted) ** SHARPNESS))
        return np.average(times, weights=[each[0] for each in observed]) + PRIOR * np.sum(np.log(terms / floor) ** 2)

    terms = floor
    for _, at in itertools.product(range(10), range(len(start))):
        tried = (terms * np.where(np.arange(len(terms)) == at, step, 1) for step in (1, *STEPS))
        terms = min((each for each in tried if each[-1] <= 1), key=loss)
    return terms


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--target", default="cpu")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--seconds", type=float, default=8)
    options = parser.parse_args()
    target = Target.parse(options.target, options.threads)
    start = terms_of(costs.core_of(target))
    others = [with_terms(target, start + each) for each in np.diag(np.where(start, start / 2, 0.5))]
    nudged = np.diag([terms_of(costs.core_of(each)) for each in others])
    models = [Model(path, target) for path in options.models]
    observed = [each for model in models for each in model.observe(others, options.seconds)]
    fitted = with_terms(target, fit(observed, start, nudged))
    print(f"{(target.processor, target.isa)}: {fitted.processor}\n\n| model | ms | fitted | best |\n{'| --- ' * 4}|")
    for model in models:
        print(
            "| {} | {:.3g} | {:.3f} | {:.3f} |".format(model.name, *model.gains(fitted, options.seconds / 2)),
            flush=True,
        )


if __name__ == "__main__":
    main()
