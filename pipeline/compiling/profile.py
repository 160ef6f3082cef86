"""Where a model's time goes, beside what the machine can do at best."""

from __future__ import annotations

import math
import statistics
import time
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import numpy.typing as npt

from pipeline.compiling.code import Specialisation
from pipeline.compiling.executions import executions_of
from stages.build import probes
from stages.ir.dots import quickest
from stages.ir.dtypes import Array
from stages.ir.function import Function
from stages.ir.graph import Shape
from stages.ir.sizes import by_number
from stages.ir.target import Target
from stages.ir.task import Task
from stages.run.control import Dice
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
    int8_gops: float | None = None  # of the quickest dot instruction for such operands, on a CPU
    int16_gops: float | None = None

    def for_task(self, task: Task) -> float:
        return {8: self.int8_gops, 16: self.int16_gops}.get(task.integer_bits or 0) or self.gflops


def measure_peaks(target: Target) -> Peaks:
    (multiplying, flops), (reading, nbytes) = probes.multiplying(target), probes.reading(target)
    return Peaks(
        gflops=flops / best_ms(multiplying, target) / 1e6,
        gbytes_per_second=nbytes / best_ms(reading, target) / 1e6,
        barrier_ms=best_ms(probes.idling(target), target, _IDLE_KERNELS) / _IDLE_KERNELS,
        int8_gops=_integer_peak(target, 8),
        int16_gops=_integer_peak(target, 16),
    )


def _integer_peak(target: Target, bits: int) -> float | None:
    if not (dot := quickest(target, bits)):
        return None
    dotting, operations = probes.dotting(target, dot)
    return operations / best_ms(dotting, target) / 1e6


def best_ms(function: Function, target: Target, repeats: int = 1) -> float:
    device = device_of(target)
    with device.on(None):
        buffers = [device.allocate(type.nbytes) for type in (*function.inputs, *function.outputs)]
        function.inputs[0].view(buffers[0])[:] = 1  # pages that were never written are all the same one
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
    peak_gflops: float  # the machine's, in the task's kind of arithmetic


@dataclass(frozen=True)
class Profile:
    peaks: Peaks
    tasks: list[TaskProfile]  # the costliest first
    kernels: int
    between_ms: float  # the barriers after all kernels, which is a part of the tasks' time
    outside_ms: float  # by which a whole call is longer than its tasks


def profile(
    calls: Sequence[tuple[Specialisation, Mapping[str, npt.ArrayLike]]], seconds: float, names: Mapping[str, str]
) -> Profile:
    """Of the mean call. Each time is a median over whole runs, so that kernels meet caches as the model leaves them.

    `names` are those of tasks with open sizes, by key. A model's random numbers stay the same from here on.
    """
    peaks = measure_peaks(calls[0][0].target)
    for code, inputs in calls:
        if code.program.controller:  # so that every run is the same work
            code.program.controller.dice = Dice(0, repeats=True)
        code.program.run(inputs)
    runs: list[list[list[float]]] = [[] for _ in calls]
    outside: list[float] = []
    end = time.perf_counter() + seconds
    while len(outside) < _FEWEST_RUNS or time.perf_counter() < end:
        for (code, inputs), own in zip(calls, runs, strict=True):
            own.append(code.program.profile(inputs))
            start = time.perf_counter()
            code.program.run(inputs)
            outside.append((time.perf_counter() - start) * 1e3 - sum(own[-1]))

    sums: defaultdict[str, Array] = defaultdict(lambda: np.zeros(4))  # of calls, ms, operations and bytes
    labels, kernels = dict[str, tuple[Task, str]](), 0
    for (code, inputs), own in zip(calls, runs, strict=True):
        plan = code.plan
        executions = (
            executions_of(plan, code.program, inputs)
            if plan.marks
            else {key: Counter[Shape]({(): count}) for key, count in plan.counts.items()}
        )
        for step, ms in zip(plan.steps, np.median(own, axis=0).tolist(), strict=True):
            if step.task in executions:
                sums[step.task][1] += ms
        for key, met in executions.items():
            for sizes, count in met.items():
                task = plan.tasks[key].given(by_number(sizes))
                sums[key] += count, 0, count * task.flops, count * task.nbytes
            labels.setdefault(key, (plan.tasks[key], str(code.selected[key].schedule)))
            kernels += met.total() * len(code.functions[key].kernels)
    total, tasks, kernels = float(sum(each[1] for each in sums.values())), [], round(kernels / len(calls))
    for key, each in sorted(sums.items(), key=lambda item: -item[1][1]):
        (count, ms, flops, nbytes), (task, schedule) = each.tolist(), labels[key]
        figures = math.ceil(count / len(calls)), ms / len(calls), ms / total, flops / ms / 1e6, nbytes / ms / 1e6
        tasks.append(TaskProfile(key, names.get(key, task.name), *figures, schedule, peaks.for_task(task)))
    return Profile(peaks, tasks, kernels, kernels * peaks.barrier_ms, max(statistics.median(outside), 0))
