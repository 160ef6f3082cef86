"""Running and timing code under trial. All of this happens in a worker process that may be killed."""

from __future__ import annotations

import functools
import itertools
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from stages.ir.dtypes import Array, DType
from stages.ir.function import ALIGNMENT, Function
from stages.ir.gpu import on_host
from stages.ir.graph import TensorType, quoted
from stages.ir.index import ceil_div, round_up
from stages.ir.messages import Measurement
from stages.ir.shared import SharedTensors
from stages.ir.target import Target
from stages.ir.task import Task
from stages.run.arguments import fill_arguments
from stages.run.device import Call, Device, Stopwatch, slots_of
from stages.run.devices import device_of, zeros
from stages.run.instruction import Instruction, call
from store.errors import PipelineError

_SHORTEST_SAMPLE_MS = 0.4  # a quicker kernel is called several times for one sample
_MOST_CALLS = 32
_MOST_COPIES = 32
_FIRST_LOOK = 3  # samples, after which a clear loser is dropped
_CLEAR_LOSS = 1.05


def make_inputs(task: Task, seed: int, given: Mapping[str, Array]) -> SharedTensors:
    return SharedTensors.holding(fill_arguments(task.graph, seed, given))


def start_device(functions: Sequence[Function]) -> None:
    """Load all that the functions need. The first time on a GPU, that takes longer than a trial may."""
    for function in functions:
        _loaded(function)


def _loaded(function: Function) -> object:
    """The function's code stays loaded for as long as this lives."""
    slots = range(len(function.inputs) + len(function.outputs) + len(function.packings))
    return device_of(function).calls([(function, symbol, slots) for symbol in function.kernels])


def measure(
    task: Task, target: Target, functions: Sequence[Function], inputs: SharedTensors, repeat: int, may_stop: bool
) -> Measurement:
    """Call the first function once on poisoned memory, then time all of them in alternation.

    There are no samples if that first call wrote outside its memory.
    """
    start, function, device = time.perf_counter(), functions[0], device_of(target)
    arrays, are_protected = _private_copies(_Inputs(inputs.identity, inputs), device)
    ours = _Contestant(task, function, arrays, target)
    scratch = TensorType((function.scratch(target.threads),), DType.UINT8)
    outputs = SharedTensors.poisoned({task.output: function.outputs[0], "scratch": scratch})
    with device.fenced(outputs) as fenced:
        buffers = [*arrays, fenced[task.output], *ours.copies[0].packed]
        if status := call(function, function.kernels, buffers, target.threads, fenced["scratch"]):
            raise Instruction(function, task.graph.inputs, task.graph.outputs).failure(status)
    for (name, original), array in () if are_protected else zip(inputs.arrays().items(), arrays, strict=True):
        if on_host(array).tobytes() != original.tobytes():
            raise PipelineError(f"it wrote to its input {quoted(name)}")
    samples: list[tuple[float, ...]] = [() for _ in functions]
    if not outputs.breach():
        contestants = [ours, *(_Contestant(task, rival, arrays, target) for rival in functions[1:])]
        samples = _Race(contestants, target).samples(repeat, may_stop)
    return Measurement(samples[0], tuple(samples[1:]), time.perf_counter() - start, inputs, outputs)


@dataclass(frozen=True)
class _Inputs:
    identity: str
    tensors: SharedTensors = field(compare=False)


@functools.lru_cache(maxsize=4)
def _private_copies(inputs: _Inputs, device: Device) -> tuple[list[Array], bool]:
    """In the kind of memory that a model has; and whether they are safe from the code under trial."""
    copies = [_copy_of(array, device) for array in inputs.tensors.arrays().values()]
    return copies, all(device.protect(copy) for copy in copies)


def _copy_of(array: Array, device: Device) -> Array:
    device.copy(copy := zeros(TensorType.of(array), device), array)
    return copy


@dataclass(frozen=True)
class _Copy:
    inputs: list[Array]
    packed: list[Array]


class _Contestant:
    """A function with enough copies of its weights that each has left L2 before its next use.

    In a model, the other layers see to that. Code for the CPU packs all weights of any size. On the GPU, some
    schedules of a task read them as they are, and must not gain by it.
    """

    def __init__(self, task: Task, function: Function, inputs: Sequence[Array], target: Target) -> None:
        self.function, self.turns, device = function, 0, device_of(target)
        self._code = _loaded(function)  # or each call would load it again
        parameters = {number for number, name in enumerate(task.graph.inputs) if name in task.parameters}
        plain = parameters - function.unread if function.is_for_gpu and task.anchor else set()
        sizes = [round_up(packing.nbytes, ALIGNMENT) for packing in function.packings]
        total = sum(sizes) + sum(inputs[number].nbytes for number in plain)
        count = min(ceil_div(target.l2_bytes * target.threads * 3 // 2, total), _MOST_COPIES) if total else 1
        memory, edges = device.allocate(count * sum(sizes)), [0, *itertools.accumulate(sizes)]
        self.copies = [
            _Copy(
                [_copy_of(each, device) if turn and number in plain else each for number, each in enumerate(inputs)],
                [memory[turn * edges[-1] :][start:stop] for start, stop in itertools.pairwise(edges)],
            )
            for turn in range(count)
        ]
        packers = [packing.symbol for packing in function.packings]
        for copy in self.copies if packers else ():
            call(function, packers, [*inputs, None, *copy.packed], target.threads)

    def next_copy(self) -> _Copy:
        self.turns += 1
        return self.copies[(self.turns - 1) % len(self.copies)]


class _Race:
    def __init__(self, contestants: Sequence[_Contestant], target: Target) -> None:
        self._contestants, self._threads, self._device = contestants, target.threads, device_of(target)
        self._output = zeros(contestants[0].function.outputs[0], self._device)
        self._scratch = self._device.allocate(max(each.function.scratch(target.threads) for each in contestants))

    def samples(self, repeat: int, may_stop: bool) -> list[tuple[float, ...]]:
        # The first round of all pays for the page faults.
        calls = int(np.clip(_SHORTEST_SAMPLE_MS / self._rounds(1).min(), 1, _MOST_CALLS))

        def take(count: int) -> Array:
            if self._device.is_queued:
                return self._rounds(count, calls)
            return np.asarray(np.median(self._rounds(count * calls).reshape(count, calls, -1), axis=1))

        times = take(min(repeat, _FIRST_LOOK) if may_stop else repeat)
        has_lost = times.shape[1] > 1 and (times[:, 0] > _CLEAR_LOSS * times[:, 1]).all()
        if len(times) < repeat and not has_lost:
            times = np.concatenate([times, take(repeat - len(times))])
        return [tuple(column) for column in times.T.tolist()]

    def _rounds(self, count: int, burst: int = 1) -> Array:
        """The ms of each contestant in each round, as the mean of `burst` calls. An extra round first wakes all up."""
        device, width = self._device, len(self._contestants)
        slots: list[int] = []
        calls: list[Call] = []
        laps: list[int] = []
        for lap, _ in itertools.product(range((count + 1) * width), range(burst)):
            contestant = self._contestants[lap % width]
            function, copy, first = contestant.function, contestant.next_copy(), len(slots)
            slots += map(device.address, (*copy.inputs, self._output, *copy.packed))
            calls += [(function, symbol, range(first, len(slots))) for symbol in function.kernels]
            laps += [lap] * len(function.kernels)
        device.calls(calls).run(slots_of(slots), device.address(self._scratch), self._threads, watch := Stopwatch(laps))
        return np.asarray(np.reshape(watch.ms, (-1, width))[1:] / burst)
