"""A plan and its functions as one native call, with every intermediate value placed in one arena."""

from __future__ import annotations

import bisect
import heapq
import sys
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy.typing as npt

from stages.host.system import require_memory
from stages.ir.dtypes import Array
from stages.ir.function import ALIGNMENT, Function
from stages.ir.scalar.index import round_up
from stages.ir.target import thread_count
from stages.ir.task import Plan
from stages.run.cpu import CPU, address
from stages.run.device import Call, Device, Stopwatch
from stages.run.executable import Arenas, Executable, Layout
from stages.run.instruction import Instruction
from stages.run.weights import Weights, forms

Key = TypeVar("Key", bound=Hashable)
_LEAST_SHARED_WORK = 1 << 15  # operations and bytes


@dataclass(frozen=True)
class Lifetime:
    nbytes: int
    first: int  # the step that writes it
    last: int  # the last step that reads it


def plan_memory(lifetimes: Mapping[Key, Lifetime]) -> tuple[dict[Key, int], int]:
    """Offsets at which no two values that are alive together overlap, and the arena's size.

    Each value takes the lowest gap that fits when it is born. That keeps reusing the same few addresses, which
    are the ones in cache.
    """
    offsets: dict[Key, int] = {}
    gaps = [(0, sys.maxsize)]  # start and end, by address; no two touch
    alive: list[tuple[int, int, int]] = []  # a heap of last step, start and end
    size = 0
    for key, life in sorted(lifetimes.items(), key=lambda item: (item[1].first, -item[1].nbytes)):
        while alive and alive[0][0] < life.first:
            _free(gaps, *heapq.heappop(alive)[1:])
        nbytes = round_up(life.nbytes, ALIGNMENT)
        at, (start, end) = next((at, gap) for at, gap in enumerate(gaps) if gap[1] - gap[0] >= nbytes)
        if nbytes:
            gaps[at : at + 1] = [(start + nbytes, end)] if start + nbytes < end else []
            heapq.heappush(alive, (life.last, start, start + nbytes))
        offsets[key], size = start, max(size, start + nbytes)
    return offsets, size


def _free(gaps: list[tuple[int, int]], start: int, end: int) -> None:
    at = bisect.bisect(gaps, (start, end))
    if gaps[at][0] == end:
        end = gaps.pop(at)[1]
    if at and gaps[at - 1][1] == start:
        start = gaps.pop(at := at - 1)[0]
    gaps.insert(at, (start, end))


class Program(Executable):
    """A plan with a function for each of its tasks. Any number of threads may run it at once."""

    def __init__(
        self,
        plan: Plan,
        functions: Mapping[str, Function],
        threads: int,
        weights: Weights | None = None,
        arenas: Arenas | None = None,
        device: Device = CPU,
    ) -> None:
        graph, threads = plan.graph, thread_count(threads)
        self.instructions = tuple(
            Instruction(
                functions[step.task], [plan.views.get(name, name) for name in step.inputs], [step.output], step.origins
            )
            for step in plan.steps
        )
        layout, self._slots, self.calls = _lay_out(plan, self.instructions)
        # For each call, its instruction.
        self._owners = [number for number, each in enumerate(self.instructions) for _ in each.function.kernels]
        if device is CPU:
            held = (*graph.outputs, *{name for step in plan.steps for name in step.inputs if name in graph.constants})
            require_memory(layout.arena_bytes(threads) + sum(graph.types[name].nbytes for name in held), "the model")
        calls = device.calls(self.calls)  # first, so that packing finds its code loaded
        self._prepared = (weights or Weights(device)).prepare(graph, self.instructions, threads)
        by_slot = {self._slots[form]: memory for form, memory in self._prepared.memory.items()}
        origins = [self.instructions[owner].origins for owner in self._owners]
        super().__init__(layout, calls, by_slot, origins, threads, arenas, device)

    def profile(self, inputs: Mapping[str, npt.ArrayLike]) -> list[float]:
        """Run once, and return the ms that each instruction took."""
        self._run(inputs, watch := Stopwatch(self._owners))
        return watch.ms

    def time(self, inputs: Mapping[str, npt.ArrayLike]) -> float:
        """Run once, and return the ms that all instructions took. On a GPU that is less than the profile's sum."""
        self._run(inputs, watch := Stopwatch([0] * len(self._owners)))
        return sum(watch.ms)

    def run_apart(self, tensors: Mapping[str, Array]) -> None:
        """Run with every input and every instruction's output in the dense array given for it. Nothing is checked."""
        arena = self._arenas.take(self.arena_bytes)
        table = self._new_table(arena)
        for name, array in tensors.items():
            table[self._slots[name]] = address(array)
        self._finish(arena, self._calls.run(table, arena.start + self._scratch_offset, self._team))


def _lay_out(plan: Plan, instructions: Sequence[Instruction]) -> tuple[Layout, dict[Hashable, int], list[Call]]:
    """Also the slot of each tensor and of each form of a constant."""
    graph = plan.graph
    slots: dict[Hashable, int] = {name: slot for slot, name in enumerate((*graph.inputs, *plan.results))}
    lifetimes: dict[str, Lifetime] = {}
    calls: list[Call] = []
    for number, instruction in enumerate(instructions):
        for name in instruction.inputs:
            if life := lifetimes.get(name):
                lifetimes[name] = Lifetime(life.nbytes, life.first, number)
        for name in instruction.outputs:
            if name not in slots:
                lifetimes[name] = Lifetime(graph.types[name].nbytes, number, number)
        names = (*instruction.inputs, *instruction.outputs)
        buffers = [*((name, "") if name in graph.constants else name for name in names), *forms(instruction)]
        used = [slots.setdefault(buffer, len(slots)) for buffer in buffers]
        calls += ((instruction.function, symbol, used) for symbol in instruction.function.kernels)

    offsets, scratch_offset = plan_memory(lifetimes)
    work = sum(count * (plan.tasks[key].flops + plan.tasks[key].nbytes) for key, count in plan.counts.items())
    layout = Layout(
        inputs={name: graph.types[name] for name in graph.inputs},
        outputs={name: graph.types[name] for name in graph.outputs},
        slots=len(slots),
        in_arena={slots[name]: offset for name, offset in offsets.items()},
        scratch_offset=scratch_offset,
        shared_scratch=max((each.function.shared_scratch for each in instructions), default=0),
        thread_scratch=max((each.function.thread_scratch for each in instructions), default=0),
        is_parallel=work >= _LEAST_SHARED_WORK,
    )
    return layout, slots, calls
