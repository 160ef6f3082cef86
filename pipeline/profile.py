"""Where a model's time goes, beside what the machine can do."""

from __future__ import annotations

import statistics
import time
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from pipeline.peaks import Peaks, measure_peaks
from pipeline.specialisation import Specialisation
from stages.ir.dtypes import Array

_FEWEST_RUNS = 5


@dataclass(frozen=True)
class TaskProfile:
    key: str
    name: str
    count: int
    ms: float  # of all its calls in one run
    share: float  # of all tasks' time
    gflops: float  # counting the operations of direct arithmetic
    gbytes_per_second: float  # counting each input and the output once
    schedule: str


@dataclass(frozen=True)
class Profile:
    peaks: Peaks
    tasks: list[TaskProfile]  # the costliest first
    kernels: int
    between_ms: float  # the barriers after all kernels, which is a part of the tasks' time
    outside_ms: float  # by which a whole call is longer than its tasks


def profile(code: Specialisation, inputs: Mapping[str, Array], seconds: float) -> Profile:
    """Each time is a median over whole runs, so that every kernel meets the caches as the model leaves them."""
    plan, program, peaks = code.plan, code.program, measure_peaks(code.target)
    program.run(inputs)
    runs: list[list[float]] = []
    calls = []
    end = time.perf_counter() + seconds
    while len(runs) < _FEWEST_RUNS or time.perf_counter() < end:
        runs.append(program.profile(inputs))
        start = time.perf_counter()
        program.run(inputs)
        calls.append((time.perf_counter() - start) * 1e3)
    outside = statistics.median(call - sum(run) for call, run in zip(calls, runs, strict=True))

    times = dict.fromkeys(plan.tasks, 0.0)
    for step, ms in zip(plan.steps, np.median(runs, axis=0).tolist(), strict=True):
        times[step.task] += ms
    total, tasks = sum(times.values()), []
    for key, ms in sorted(times.items(), key=lambda item: -item[1]):
        task, count = plan.tasks[key], plan.counts[key]
        gflops, gbytes = (count * amount / ms / 1e6 for amount in (task.flops, task.nbytes))
        schedule = str(code.selected[key].schedule)
        tasks.append(TaskProfile(key, task.name, count, ms, ms / total, gflops, gbytes, schedule))
    kernels = sum(len(code.functions[step.task].kernels) for step in plan.steps)
    return Profile(peaks, tasks, kernels, kernels * peaks.barrier_ms, max(outside, 0))
