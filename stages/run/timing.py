"""Running and timing code under trial. All of this happens in a worker process that may be killed."""

from __future__ import annotations

import functools
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from stages.ir import system
from stages.ir.dtypes import Array, DType
from stages.ir.function import ALIGNMENT, Function
from stages.ir.graph import TensorType
from stages.ir.index import ceil_div, round_up
from stages.ir.messages import Measurement
from stages.ir.shared import SharedTensors
from stages.ir.target import Target
from stages.ir.task import Task
from stages.run.arguments import fill_arguments
from stages.run.arrays import allocate
from stages.run.instruction import Instruction, call
from stages.run.native import Calls, address, load

_SHORTEST_SAMPLE_MS = 0.4  # a quicker kernel is called several times for one sample
_MOST_CALLS = 32
_MOST_COPIES = 32
_FIRST_LOOK = 3  # samples, after which a clear loser is dropped
_CLEAR_LOSS = 1.05


def make_inputs(task: Task, seed: int, given: Mapping[str, Array]) -> SharedTensors:
    return SharedTensors.holding(fill_arguments(task.graph, seed, given))


def measure(
    task: Task, target: Target, functions: Sequence[Function], inputs: SharedTensors, repeat: int, may_stop: bool
) -> Measurement:
    """Call the first function once on poisoned memory, then time all of them in alternation.

    There are no samples if that first call wrote outside its memory.
    """
    start, function = time.perf_counter(), functions[0]
    arrays = _private_copies(_Inputs(inputs.identity, inputs))
    ours = _Contestant(function, arrays, target)
    scratch = TensorType((function.scratch(target.threads),), DType.UINT8)
    outputs = SharedTensors.poisoned({task.output: function.outputs[0], "scratch": scratch})
    fenced = outputs.arrays(writable=True)
    buffers = [*arrays, fenced[task.output], *ours.copies[0]]
    if status := call(function, function.kernels, buffers, target.threads, fenced["scratch"]):
        raise Instruction(function, task.graph.inputs, task.graph.outputs).failure(status)
    samples: list[tuple[float, ...]] = [() for _ in functions]
    if not outputs.breach():
        contestants = [ours, *(_Contestant(rival, arrays, target) for rival in functions[1:])]
        samples = _Race(contestants, arrays, target).samples(repeat, may_stop)
    return Measurement(samples[0], tuple(samples[1:]), time.perf_counter() - start, inputs, outputs)


@dataclass(frozen=True)
class _Inputs:
    identity: str
    tensors: SharedTensors = field(compare=False)


@functools.lru_cache(maxsize=4)
def _private_copies(inputs: _Inputs) -> list[Array]:
    """In the kind of memory that a model has, and safe from the code under trial."""
    copies = []
    for array in inputs.tensors.arrays().values():
        copies.append(allocate(TensorType.of(array)))
        np.copyto(copies[-1], array)
        system.forbid_writes(copies[-1])
    return copies


class _Contestant:
    """A function with enough copies of its packed weights that each has left L2 before its next use.

    In a model, the other layers see to that.
    """

    def __init__(self, function: Function, inputs: Sequence[Array], target: Target) -> None:
        self.function = function
        sizes = [round_up(packing.nbytes, ALIGNMENT) for packing in function.packings]
        count = min(ceil_div(target.l2_bytes * target.threads * 3 // 2, sum(sizes)), _MOST_COPIES) if sizes else 1
        memory = system.allocate(count * sum(sizes)).reshape(count, sum(sizes))
        self.copies = [np.split(copy, np.cumsum(sizes))[:-1] if sizes else [] for copy in memory]
        self._library = load(function)  # or each call would load it again
        for copy in self.copies if sizes else ():
            call(function, [packing.symbol for packing in function.packings], [*inputs, None, *copy], target.threads)
        self.turns = 0

    def next_copy(self) -> list[Array]:
        self.turns += 1
        return self.copies[(self.turns - 1) % len(self.copies)]


class _Race:
    def __init__(self, contestants: Sequence[_Contestant], inputs: Sequence[Array], target: Target) -> None:
        self._contestants, self._threads = contestants, target.threads
        self._arguments = [*inputs, allocate(contestants[0].function.outputs[0])]
        self._scratch = system.allocate(max(each.function.scratch(target.threads) for each in contestants))

    def samples(self, repeat: int, may_stop: bool) -> list[tuple[float, ...]]:
        # The first round of all pays for the page faults.
        calls = int(np.clip(_SHORTEST_SAMPLE_MS / self._rounds(1).min(), 1, _MOST_CALLS))

        def take(count: int) -> Array:
            return np.asarray(np.median(self._rounds(count * calls).reshape(count, calls, -1), axis=1))

        times = take(min(repeat, _FIRST_LOOK) if may_stop else repeat)
        has_lost = times.shape[1] > 1 and (times[:, 0] > _CLEAR_LOSS * times[:, 1]).all()
        if len(times) < repeat and not has_lost:
            times = np.concatenate([times, take(repeat - len(times))])
        return [tuple(column) for column in times.T.tolist()]

    def _rounds(self, count: int) -> Array:
        """The ms of each contestant in each round, all in one native call. An extra round first wakes the pool."""
        slots = [address(each) for each in self._arguments]
        calls, cells = [], []
        width = len(self._contestants)
        for round_ in range(count + 1):
            for number, contestant in enumerate(self._contestants):
                function, packed = contestant.function, contestant.next_copy()
                used = [*range(len(self._arguments)), *range(len(slots), len(slots) + len(packed))]
                slots += map(address, packed)
                calls += [(function, symbol, used) for symbol in function.kernels]
                cells += [round_ * width + number] * len(function.kernels)
        table, stamps = np.array(slots, np.uint64), np.zeros(len(calls) + 1, np.int64)
        Calls(calls).run(address(table), address(self._scratch), self._threads, address(stamps))
        return np.bincount(cells, np.maximum(np.diff(stamps), 1) / 1e6).reshape(-1, width)[1:]
