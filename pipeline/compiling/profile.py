"""Where a model's time goes, beside what the machine can do at best."""

from __future__ import annotations

import statistics
import time
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from pipeline.compiling.code import Specialisation
from stages.build import probes
from stages.ir.dtypes import Array
from stages.ir.function import Function
from stages.ir.target import Target
from stages.run.device import Stopwatch, slots_of
from stages.run.devices import device_of

_PROBE_CALLS = 12
_IDLE_KERNELS = 256
_FEWEST_RUNS = 5


@dataclass(frozen=True)
class Peaks:
    """A run records them, since its log may be read on another machine."""

    gflops: float  # of float32 multiply-adds
    gbytes_per_second: float  # read from main memory
    barrier_ms: float  # from the end of one kernel to the start of the next


def measure_peaks(target: Target) -> Peaks:
    (multiplying, flops), (reading, nbytes) = probes.multiplying(target), probes.reading(target)
    return Peaks(
        gflops=flops / best_ms(multiplying, target) / 1e6,
        gbytes_per_second=nbytes / best_ms(reading, target) / 1e6,
        barrier_ms=best_ms(probes.idling(target), target, _IDLE_KERNELS) / _IDLE_KERNELS,
    )


def best_ms(function: Function, target: Target, repeats: int = 1) -> float:
    device = device_of(target)
    with device.on(None):
        buffers = [device.allocate(type.nbytes) for type in (*function.inputs, *function.outputs)]
        function.inputs[0].view(buffers[0])[:] = 0.5  # pages that were never written are all the same one
        calls = device.calls([(function, function.kernels[0], range(len(buffers)))] * repeats)
        slots, watches = slots_of(list(map(device.address, buffers))), []
        for _ in range(_PROBE_CALLS):
            calls.run(slots, 0, target.threads, watch := Stopwatch([0] * repeats))
            watches.append(watch)
    return min(watch.ms[0] for watch in watches)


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
