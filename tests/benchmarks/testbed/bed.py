"""Runs of tuning in which recorded timings stand for the build, run and check stages.

The scheduler, the search, the record stage, the fold and the choice of relatives are the product's own. As in a live
run, a batch is chosen while the one before it is still in flight.
"""

from __future__ import annotations

import functools
import json
import lzma
import math
import random
import statistics
from collections import Counter, deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from pipeline.policy import relatives, scheduler
from pipeline.policy.search import Observed, Request, answer
from stages.flow.messages import Candidate, Passed
from stages.ir.schedule import Schedule, Space
from stages.ir.target import Target
from stages.ir.task import Task
from stages.record.stage import _retime, _trial
from stages.run.defaults import DEFAULT_REPEAT
from stages.run.timing import MOST_LOOKS
from store.events import Choice, Retired, RunStarted, TaskDefined
from store.samples import is_clearly_faster, seems_faster
from store.state import State

NEAR = 1.03
PATIENCE = 300  # trials after a near schedule was tried, after which none is expected to take over
BATCH = 4
RETIME_SAMPLES = 16


@dataclass(frozen=True, eq=False)
class Record:
    """One task. `looks` has the samples of each time that a schedule was timed, as ratios to the default's."""

    task: Task
    target: Target
    role: str
    default_ms: float
    space: Space
    looks: Mapping[Schedule, Sequence[Sequence[float]]]
    seconds: Mapping[Schedule, Sequence[float]]  # of a trial, and last of timing it again
    codes: Mapping[Schedule, str]

    @functools.cached_property
    def truth(self) -> dict[Schedule, float]:
        """A leader's first look is what made it one, so it is left out. Now and then a whole look is disturbed."""
        return {
            each: statistics.median(map(statistics.median, looks[1:] or looks)) for each, looks in self.looks.items()
        }

    @functools.cached_property
    def best(self) -> float:
        """Among the default and those that stayed in the lead to the end."""
        most = max(map(len, self.looks.values()))
        return min(1.0, *(self.truth[each] for each, looks in self.looks.items() if len(looks) == most))


@functools.cache
def load() -> tuple[list[Record], dict[str, dict[Record, int]]]:
    """The tasks, and the count of each in each model."""
    data = json.loads(lzma.decompress(Path(__file__).with_name("records.json.xz").read_bytes()))
    records = {}
    for key, entry in data["tasks"].items():
        schedules = [Schedule.from_json(each) for each in entry["schedules"]]
        columns = (
            [[[sample / 1000 for sample in look] for look in looks] for looks in entry["ratios"]],
            [[each / 1000 for each in costs] for costs in entry["seconds"]],
            [str(code) for code in entry["codes"]],
        )
        records[key] = Record(
            Task.from_json(entry["task"]),
            Target.from_json(data["target"]),
            entry["role"],
            entry["default_ms"],
            Space(dict(zip(schedules, entry["estimates"], strict=True))),
            *(dict(zip(schedules, column, strict=True)) for column in columns),
        )
    models = {
        name: {records[key]: count for key, count in counts.items() if key in records}
        for name, counts in data["models"].items()
    }
    return list(records.values()), models


@functools.cache
def misled(record: Record, seed: int) -> Record:
    """As on a machine that the analytical model was not fitted to: it is out by some 6% for each value of each knob."""
    draw, errors = random.Random(seed), {}
    estimates = {
        each: estimate * math.prod(errors.setdefault(knob, draw.lognormvariate(0, 0.06)) for knob in each.knobs)
        for each, estimate in record.space.estimates.items()
    }
    return replace(record, space=Space(dict(sorted(estimates.items(), key=lambda each: each[1]))))


@dataclass(frozen=True)
class Moment:
    trials: int
    seconds: float  # of work, summed over the workers
    model_ms: float  # the true time with the incumbents


_nearest_in = functools.lru_cache(maxsize=None)(relatives.nearest_in)


class Run:
    """Iterating it tunes. `earlier` is a run whose log this one goes on with."""

    def __init__(self, model, search, policy, seed, *, min_gain=scheduler.DEFAULT_MIN_GAIN, earlier=None):
        self.model, self.search, self.policy, self.seed = model, search, policy, seed
        self.min_gain = min_gain
        self.records = {**(earlier.records if earlier else {}), **{each.task.key: each for each in model}}
        self.target, self.noise = next(iter(model)).target, random.Random(seed)
        self.state, self.events, self.queue = State(), [], deque()
        self.name, self.times = f"run after {earlier and earlier.name}", {}
        self.scores, self.seconds = {}, 0.0
        for event in earlier.events if earlier else ():
            self.events.append(event)
            self.state.apply(event)
        counts = {each.task.key: count for each, count in model.items()}
        self.commit(RunStarted("model", self.target.name, "model", counts, {}, "0"))
        for record in model:
            self.commit(_definition(record))
            self.scores[record] = record.truth[Schedule.from_json(self.of(record).schedule)]
        self.run = self.state.runs[self.name]

    def __iter__(self):
        """The moment at the start, and after each trial and each second look."""
        yield self.moment()
        while self.dispatch() or self.queue:
            while self.queue:
                self.measure(*self.queue.popleft())
                yield self.moment()
                if len(self.queue) <= BATCH:
                    break
            self.follow_up()

    def of(self, record):
        return self.state.tasks[record.task.key, self.target.name]

    def moment(self):
        model_ms = sum(count * each.default_ms * self.scores[each] for each, count in self.model.items())
        return Moment(self.run.trials, self.seconds, model_ms)

    def commit(self, event):
        number = len(self.events) + 1
        self.events.append(msgspec.structs.replace(event, seq=number, run=self.name, number=number, time=number))
        self.state.apply(self.events[-1])

    def times_of(self, record):
        if record not in self.times:
            state = self.of(record)
            self.times[record] = {
                Schedule.from_json(each.schedule): state.relative(each) for each in state.tried.values()
            }
        return self.times[record]

    def candidate(self, record, schedule, *, retime=False):
        state = self.of(record)
        incumbent = Schedule.from_json(state.schedule)
        score = state.score if schedule != incumbent else 1.0
        return record, Candidate(record.task, self.target, schedule, incumbent, score, record.space.default, retime)

    def follow_up(self):
        busy = {record for record, candidate in self.queue if candidate.retime}
        for record in self.model:
            if record not in busy and (schedule := scheduler.challenger(self.of(record))):
                self.queue.append(self.candidate(record, Schedule.from_json(schedule), retime=True))

    def dispatch(self):
        """False once all tasks are retired."""
        if len(self.queue) > BATCH:
            return True
        flying = [(record, candidate.schedule) for record, candidate in self.queue if not candidate.retime]
        in_flight = Counter(record.task.key for record, _ in flying)
        decision = scheduler.decide(self.state, self.run, self.policy, in_flight, self.min_gain)
        for key, reason in decision.retire.items():
            self.commit(Retired(key, self.target.name, "converged", reason))
        if decision.task is None:
            return False
        record = self.records[decision.task]
        task, space, times = record.task, record.space, self.times_of(record)
        pending = [schedule for each, schedule in flying if each is record]
        batch = [] if space.default in times or space.default in pending else [space.default]
        known = relatives.relatives_of(task, self.target, self.state.tasks.values())
        hints = list(filter(None, dict.fromkeys(_nearest_in(space, each) for each in known)))
        others = [
            Observed(each.task, each.target, each.space, seen)
            for each in self.records.values()
            if each is not record and (seen := self.times_of(each))
        ]
        count = BATCH - len(batch)
        request = Request(task, self.target, space, times, pending + batch, hints, others, count, self.seed)
        if batch := batch + answer(self.search, request):
            self.commit(Choice(task.key, self.target.name, "", 0, dict(in_flight), len(batch)))
            self.queue.extend(self.candidate(record, schedule) for schedule in batch)
            return True
        self.commit(Retired(task.key, self.target.name, "exhausted", ""))
        return self.dispatch()

    def measure(self, record, candidate):
        """The candidate's samples are those of one recorded look. They hold the noise of a pair, so rivals add none."""
        looks, seconds = record.looks[candidate.schedule], record.seconds[candidate.schedule]
        if candidate.retime:
            ours, holder = [], min(record.truth[each] for each in candidate.schedules[1:])
            for _ in range(MOST_LOOKS):
                ours += self.noise.choice(looks[1:]) if looks[1:] else self.noise.choices(looks[0], k=RETIME_SAMPLES)
                if not seems_faster(ours, theirs := [holder] * len(ours)) or is_clearly_faster(ours, theirs):
                    break
            cost = seconds[-1] * len(ours) / RETIME_SAMPLES
        else:
            ours, cost = self.noise.choice(looks)[:DEFAULT_REPEAT], seconds[0]
        columns = [ours, *([record.truth[rival]] * len(ours) for rival in candidate.schedules[1:])]
        samples = tuple(tuple(record.default_ms * each for each in column) for column in columns)
        passed = Passed(candidate, tuple(record.codes[each] for each in candidate.schedules), samples, cost)
        self.commit(_retime(passed) if candidate.retime else _trial(passed))
        self.seconds += cost
        self.times.pop(record, None)
        self.scores[record] = record.truth[Schedule.from_json(self.of(record).schedule)]


@functools.cache
def _definition(record):
    task, target, space = record.task, record.target, record.space
    described = task.name, task.flops, {}, target.to_json(), space.default.to_json(), space.estimates[space.default]
    family = {"family": relatives.family_of(task), "sizes": relatives.sizes_of(task)}
    return TaskDefined(task.key, target.name, *described, len(space), **family)


def trials_to_come_near(record, search, seed):
    """Until a schedule within 3% of the best has been tried, and until one is the incumbent."""
    run, limit, tried = Run({record: 1}, search, scheduler.round_robin, seed), NEAR * record.best, math.inf
    for moment in run:
        if tried == math.inf and any(record.truth[each] <= limit for each in run.times_of(record)):
            tried = moment.trials
        if moment.trials and run.scores[record] <= limit:
            return tried, moment.trials
        if moment.trials > tried + PATIENCE:
            break
    return tried, math.inf


def until(run, **most):
    moments = []
    for moment in run:
        moments.append(moment)
        if any(getattr(moment, name) >= value for name, value in most.items()):
            break
    return moments
