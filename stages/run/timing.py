"""Running and timing code under trial. All of this happens in a worker process that may be killed.

Weights are as cold as they are in a model, where all other layers run between two uses of one.
"""

from __future__ import annotations

import functools
import itertools
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from stages.errors import PipelineError, quoted
from stages.flow.messages import Measurement
from stages.flow.tensors import SharedTensors, for_call, of_call
from stages.host import system
from stages.host.gpu import on_host
from stages.ir.dtypes import Array, DType
from stages.ir.function import ALIGNMENT, Function
from stages.ir.graph import TensorType
from stages.ir.reference import reference
from stages.ir.scalar.index import ceil_div, round_up
from stages.ir.sizes import by_number, is_open
from stages.ir.target import Target
from stages.ir.task import Task
from stages.ir.workload import FIXED, Workload
from stages.run.cpu import CPU
from stages.run.device import Call, Device, Stopwatch, slots_of
from stages.run.devices import device_of, zeros
from stages.run.instruction import Instruction, call, pack, sizes_of
from stages.run.random_inputs import fill_arguments
from store.samples import calm, is_clearly_faster, is_disturbed, seems_faster

#: For one call after another, the addresses of the inputs and of the packed weights. It keeps them alive.
Rotation: TypeAlias = Iterator[tuple[Sequence[int], Sequence[int]]]

_MOST_COPIES = 32
_USUAL_L3_BYTES = 32 << 20
_PATTERN_BYTES = 1 << 16
_SHORTEST_SAMPLE_MS = 0.4  # a quicker kernel is called several times for one sample
_MOST_CALLS = 32
_FUNCTIONS_KEPT = 64  # loaded, since an incumbent is the rival of one candidate after another
_FIRST_LOOK = 3  # samples, after which a clear loser is dropped
_CLEAR_LOSS = 1.05
_LOOKS = 3  # of `repeat` samples each, at a disturbed trial, or at a challenger that seems faster but not clearly
MOST_LOOKS = 6  # at a disturbed retime


def rotations(
    task: Task, target: Target, functions: Sequence[Function], inputs: Sequence[Array], model_bytes: int
) -> list[Rotation]:
    past_l2 = target.l2_bytes * target.threads * 3 // 2
    if functions[0].is_for_gpu:
        return [_copies(task, target, function, inputs, past_l2) for function in functions]
    l3_bytes, needed = system.cache_size(3) or _USUAL_L3_BYTES, max(map(packed_bytes, functions))
    usual = max(past_l2, min(model_bytes, 2 * l3_bytes))
    ring = _ring(usual * ceil_div(needed, usual) if needed > usual else usual)
    if needed and len(ring.memory) <= l3_bytes:
        ring.memory[::ALIGNMENT].max()  # a model this small stays in L3, which the builds since the last trial have had
    return [ring.rotation(function, inputs) for function in functions]


def _edges(function: Function) -> list[int]:
    return [0, *itertools.accumulate(round_up(packing.nbytes, ALIGNMENT) for packing in function.packings)]


def packed_bytes(function: Function) -> int:
    return _edges(function)[-1]


def packed_copy(function: Function, inputs: Sequence[Array], target: Target, memory: Array) -> list[Array]:
    """The function's packed weights, written to the start of `memory`."""
    packed = [memory[start:stop] for start, stop in itertools.pairwise(_edges(function))]
    if packed:
        call(function, [packing.symbol for packing in function.packings], [*inputs, None, *packed], target.threads)
    return packed


def copy_of(array: Array, device: Device) -> Array:
    device.copy(copy := zeros(TensorType.of(array), device), array)
    return copy


class _Ring:
    """A stand-in for a model's weights, of which each call reads the next stretch.

    Code for the CPU packs all weights of any size, and only multiplies by what it has packed, so its speed does not
    depend on the values. The few packings that steer it are made from the trial's weights instead.
    Rivals share the ring: with memory of its own, each would keep the luck of its pages.
    """

    def __init__(self, nbytes: int) -> None:
        self.memory, self._next = CPU.allocate(round_up(nbytes, _PATTERN_BYTES)), 0
        pattern = np.random.default_rng(0).uniform(-0.05, 0.05, _PATTERN_BYTES // 4).astype(np.float32)
        self.memory.reshape(-1, _PATTERN_BYTES)[:] = pattern.view(np.uint8)

    def rotation(self, function: Function, inputs: Sequence[Array]) -> Rotation:
        *offsets, size = _edges(function)
        addresses, base = list(map(CPU.address, inputs)), CPU.address(self.memory)
        real = {each: CPU.allocate(each.nbytes) for each in function.packings if each.steers}
        for packing, memory in real.items():
            pack(function, packing, inputs[packing.source], memory, threads=1)
        places = [CPU.address(real[each]) if each.steers else None for each in function.packings]
        while True:
            start = self._next if self._next + size <= len(self.memory) else 0
            self._next = start + size
            yield addresses, [place or base + start + offset for place, offset in zip(places, offsets, strict=True)]


_ring = functools.lru_cache(maxsize=1)(_Ring)


def _copies(task: Task, target: Target, function: Function, inputs: Sequence[Array], nbytes: int) -> Rotation:
    """Real copies, `nbytes` in all. Some schedules for the GPU read weights as they are, and must not gain by it."""
    device, size = device_of(target), packed_bytes(function)
    parameters = {number for number, name in enumerate(task.graph.inputs) if name in task.parameters}
    plain = parameters - function.unread if task.anchor else set()
    total = size + sum(inputs[number].nbytes for number in plain)
    count = min(ceil_div(nbytes, total), _MOST_COPIES) if total else 1
    memory = device.allocate(count * size)
    copies = [
        (
            [copy_of(each, device) if turn and number in plain else each for number, each in enumerate(inputs)],
            packed_copy(function, inputs, target, memory[turn * size :]),
        )
        for turn in range(count)
    ]
    for own, packed in itertools.cycle(copies):
        yield list(map(device.address, own)), list(map(device.address, packed))


def make_inputs(task: Task, seed: int, given: Mapping[str, Array], workload: Workload = FIXED) -> SharedTensors:
    """For all calls of a trial. They share the floats that have fixed shapes, which the weights are among."""
    types, arrays = task.graph.types, dict[str, Array]()
    fixed = [name for name in task.graph.inputs if types[name].dtype.is_float and not is_open(types[name].shape)]
    for number, case in enumerate(workload.tried):
        shared = {name: arrays[name] for name in fixed if number}
        filled = fill_arguments(task.given(by_number(case.sizes)).graph, seed, {**given, **shared})
        arrays |= for_call(number, {name: array for name, array in filled.items() if name not in shared})
    return SharedTensors.holding(arrays)


def start_device(functions: Sequence[Function]) -> None:
    """Load all that the functions need. The first time on a GPU, that takes longer than a trial may."""
    for function in functions:
        _loaded(_Code(function.digest, function))


@dataclass(frozen=True)
class _Code:
    digest: str
    function: Function = field(compare=False)


@functools.lru_cache(maxsize=_FUNCTIONS_KEPT)
def _loaded(code: _Code) -> object:
    """The code stays loaded for as long as the result lives."""
    function = code.function
    slots = range(len(function.inputs) + len(function.outputs) + len(function.packings))
    return device_of(function).calls([(function, symbol, slots) for symbol in function.kernels])


def measure(
    task: Task,
    target: Target,
    functions: Sequence[Function],
    inputs: SharedTensors,
    repeat: int,
    may_stop: bool,
    model_bytes: int = 0,
    workload: Workload = FIXED,
) -> Measurement:
    """Call the first function once on poisoned memory, then time all of them in alternation.

    There are no samples if that first call wrote outside its memory. With `may_stop` there are `repeat`, or fewer of a
    clear loser; without it that many, or more of a likely winner. Disturbed ones are taken again, and kept too.
    `model_bytes` are the weights of the task's model. An open task has a first call for each case of its `workload`.
    """
    start, device, sizes = time.perf_counter(), device_of(target), tuple(case.sizes for case in workload.tried)
    arrays, are_protected = _private_copies(_Inputs(inputs.identity, inputs), device)
    start_device(functions)
    sized = [[function.at(each) for function in functions] for each in sizes]
    read = [list(of_call(number, arrays).values()) for number in range(len(sizes))]
    outputs, statuses = _first_calls(task, target, [function for function, *_ in sized], read)
    for number, status in statuses.items():
        if number < len(workload.timed) or not _is_refused(task.given(by_number(sizes[number])), read[number]):
            raise Instruction(functions[0], task.graph.inputs, task.graph.outputs).failure(status)
    for name, original in () if are_protected else inputs.arrays().items():
        if on_host(arrays[name]).tobytes() != original.tobytes():
            raise PipelineError(f"it wrote to its input {quoted(name)}")
    samples: list[tuple[float, ...]] = [() for _ in functions]
    if not outputs.breach():
        races = [
            (case.share, _Race(rivals, rotations(task, target, rivals, own, model_bytes), target))
            for case, rivals, own in zip(workload.timed, sized, read, strict=False)
        ]
        samples = _samples(races, repeat, may_stop)
    done = {number: each for number, each in enumerate(sizes) if number not in statuses}
    return Measurement(samples[0], tuple(samples[1:]), time.perf_counter() - start, inputs, outputs, done)


def _is_refused(task: Task, inputs: Sequence[Array]) -> bool:
    """By the reference too. Sizes that were made up may pass the guards, and yet give indices that are out of range."""
    try:
        reference(task.graph, dict(zip(task.graph.inputs, inputs, strict=True)))
    except PipelineError:
        return True
    return False


def _first_calls(
    task: Task, target: Target, functions: Sequence[Function], inputs: Sequence[Sequence[Array]]
) -> tuple[SharedTensors, dict[int, int]]:
    """All that each wrote, into poisoned memory of its own; and the status of each that failed."""
    device, types, statuses = device_of(target), dict[str, TensorType](), dict[int, int]()
    for number, function in enumerate(functions):
        scratch = TensorType((function.scratch(target.threads),), DType.UINT8)
        types |= for_call(number, {task.output: function.outputs[0], "scratch": scratch})
    outputs = SharedTensors.poisoned(types)
    with device.fenced(outputs) as fenced:
        for number, (function, arrays) in enumerate(zip(functions, inputs, strict=True)):
            packed = packed_copy(function, arrays, target, _spare(device, "packed", packed_bytes(function)))
            own = of_call(number, fenced)
            buffers = [*arrays, own[task.output], *packed]
            if status := call(function, function.kernels, buffers, target.threads, own["scratch"]):
                statuses[number] = status
    return outputs, statuses


@dataclass(frozen=True)
class _Inputs:
    identity: str
    tensors: SharedTensors = field(compare=False)


@functools.lru_cache(maxsize=4)
def _private_copies(inputs: _Inputs, device: Device) -> tuple[dict[str, Array], bool]:
    """In the kind of memory that a model has; and whether they are safe from the code under trial."""
    copies = {name: copy_of(array, device) for name, array in inputs.tensors.arrays().items()}
    return copies, all(device.protect(copy) for copy in copies.values())


_spares: dict[tuple[Device, str], Array] = {}


def _spare(device: Device, purpose: str, nbytes: int) -> Array:
    """Memory that one trial leaves to the next. Fresh pages would cost as much as a few samples."""
    if (device, purpose) not in _spares or len(_spares[device, purpose]) < nbytes:
        _spares[device, purpose] = device.allocate(nbytes)
    return _spares[device, purpose][:nbytes]


def _needs_more(rivals: Sequence[Sequence[float]], repeat: int, may_stop: bool) -> bool:
    if is_disturbed(rivals):
        return len(rivals[0]) < repeat * (_LOOKS if may_stop else MOST_LOOKS)
    if may_stop or len(rivals) < 2 or len(rivals[0]) >= _LOOKS * repeat:
        return False
    ours, theirs, *_ = calm(rivals)
    return seems_faster(ours, theirs) and not is_clearly_faster(ours, theirs)


def _samples(races: Sequence[tuple[float, _Race]], repeat: int, may_stop: bool) -> list[tuple[float, ...]]:
    """A sample is the sum of one from each race, times its share."""

    def take(count: int) -> Array:
        return np.asarray(sum(share * race.take(count) for share, race in races))

    times = take(min(repeat, _FIRST_LOOK))
    has_lost = may_stop and times.shape[1] > 1 and (times[:, 0] > _CLEAR_LOSS * times[:, 1]).all()
    if len(times) < repeat and not has_lost:
        times = np.concatenate([times, take(repeat - len(times))])
    while _needs_more(times.T.tolist(), repeat, may_stop):
        times = np.concatenate([times, take(repeat)])
    return [tuple(column) for column in times.T.tolist()]


class _Race:
    """Rivals at one size."""

    def __init__(self, functions: Sequence[Function], rotations: Sequence[Rotation], target: Target) -> None:
        self._functions, self._rotations, self._sizes = functions, rotations, sizes_of(functions[0])
        self._threads, self._device = target.threads, device_of(target)
        self._output = _spare(self._device, "output", functions[0].outputs[0].nbytes)
        self._scratch = _spare(self._device, "scratch", max(each.scratch(target.threads) for each in functions))
        self._calls = 0  # for one sample, once the first rounds have shown it

    def take(self, count: int) -> Array:
        """So many samples of each function."""
        if not self._calls:
            times = self._rounds(count)
            self._calls = int(np.clip(_SHORTEST_SAMPLE_MS / np.median(times, axis=0).min(), 1, _MOST_CALLS))
            if self._calls == 1 and not self._device.is_queued:
                return times
        if self._device.is_queued:
            return self._rounds(count, self._calls)
        return np.asarray(np.median(self._rounds(count * self._calls).reshape(count, self._calls, -1), axis=1))

    def _rounds(self, count: int, burst: int = 1) -> Array:
        """The ms of each function in each round, as the mean of `burst` calls. An extra round first wakes all up.

        A function is quicker after one like it, so each follows each of the others equally often.
        """
        device, rest = self._device, range(1, len(self._functions))
        orders = np.array([[0, *(reversed(rest) if turn % 2 else rest)] for turn in range(count + 1)])
        output, slots = device.address(self._output), list[int]()
        calls: list[Call] = []
        laps: list[int] = []
        for (lap, number), _ in itertools.product(enumerate(orders.flat), range(burst)):
            function, (inputs, packed), first = self._functions[number], next(self._rotations[number]), len(slots)
            slots += *inputs, output, *packed, *map(device.address, self._sizes)
            calls += [(function, symbol, range(first, len(slots))) for symbol in function.kernels]
            laps += [lap] * len(function.kernels)
        device.calls(calls).run(slots_of(slots), device.address(self._scratch), self._threads, watch := Stopwatch(laps))
        times = np.take_along_axis(np.reshape(watch.ms, orders.shape), orders.argsort(), axis=1)
        return np.asarray(times[1:] / burst)
