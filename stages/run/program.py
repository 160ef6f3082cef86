"""A plan and its functions as one native call, with every intermediate value placed in one arena."""

from __future__ import annotations

import bisect
import heapq
import sys
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import TypeVar

from stages.host.system import require_memory
from stages.ir.dtypes import Array
from stages.ir.function import ALIGNMENT, Function
from stages.ir.scalar.index import round_up
from stages.ir.target import thread_count
from stages.ir.task import Plan
from stages.run.cpu import CPU
from stages.run.device import Call, Device
from stages.run.executable import Arenas, Executable, Layout, Steps
from stages.run.instruction import Instruction
from stages.run.weights import Prepared, Weights, forms

Key = TypeVar("Key", bound=Hashable)
SIZES = ()  # stands among the names of tensors for a call's open sizes
LEAST_SHARED_WORK = 1 << 15  # operations and bytes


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


class Listing:
    """A plan's kernel calls, with a slot for each tensor and for each form of a constant."""

    def __init__(self, plan: Plan, functions: Mapping[str, Function]) -> None:
        self._graph = graph = plan.graph
        self.instructions = tuple(
            Instruction(
                functions[step.task], [plan.views.get(name, name) for name in step.inputs], [step.output], step.origins
            )
            for step in plan.steps
        )
        self.slots: dict[Hashable, int] = {name: slot for slot, name in enumerate((*graph.inputs, *plan.results))}
        self.lifetimes: dict[str, Lifetime] = {}  # of those in the arena
        self.calls: list[Call] = []
        for number, instruction in enumerate(self.instructions):
            self._add(number, instruction)
        owners = [number for number, each in enumerate(self.instructions) for _ in each.function.kernels]
        self.steps, self.origins = Steps(owners, self.slots), [self.instructions[owner].origins for owner in owners]

    def _add(self, number: int, instruction: Instruction) -> None:
        for name in instruction.inputs:
            if life := self.lifetimes.get(name):
                self.lifetimes[name] = Lifetime(life.nbytes, life.first, number)
        for name in instruction.outputs:
            if name not in self.slots:
                self.lifetimes[name] = Lifetime(self._graph.types[name].nbytes, number, number)
        names, function = (*instruction.inputs, *instruction.outputs), instruction.function
        buffers = [*((name, "") if name in self._graph.constants else name for name in names), *forms(instruction)]
        used = [self.slots.setdefault(buffer, len(self.slots)) for buffer in (*buffers, *[SIZES] * function.is_open)]
        self.calls += ((function, symbol, used) for symbol in function.kernels)

    def prepare(self, weights: Weights, threads: int) -> tuple[Prepared, dict[int, Array]]:
        """The weights, which stay for as long as the first is held, and each by its slot."""
        prepared = weights.prepare(self._graph, self.instructions, threads)
        return prepared, {self.slots[form]: memory for form, memory in prepared.memory.items()}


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
        graph, threads, listing = plan.graph, thread_count(threads), Listing(plan, functions)
        self.instructions, self.calls = listing.instructions, listing.calls
        offsets, scratch_offset = plan_memory(listing.lifetimes)
        work = sum(count * (plan.tasks[key].flops + plan.tasks[key].nbytes) for key, count in plan.counts.items())
        layout = Layout(
            inputs={name: graph.types[name] for name in graph.inputs},
            outputs={name: graph.types[name] for name in graph.outputs},
            slots=len(listing.slots),
            in_arena={listing.slots[name]: offset for name, offset in offsets.items()},
            scratch_offset=scratch_offset,
            shared_scratch=max((each.function.shared_scratch for each in self.instructions), default=0),
            thread_scratch=max((each.function.thread_scratch for each in self.instructions), default=0),
            is_parallel=work >= LEAST_SHARED_WORK,
        )
        if device is CPU:
            held = (*graph.outputs, *{name for step in plan.steps for name in step.inputs if name in graph.constants})
            require_memory(layout.arena_bytes(threads) + sum(graph.types[name].nbytes for name in held), "the model")
        calls = device.calls(self.calls)  # first, so that packing finds its code loaded
        self._prepared, by_slot = listing.prepare(weights or Weights(device), threads)
        super().__init__(layout, calls, by_slot, listing.origins, threads, arenas, device, listing.steps)
