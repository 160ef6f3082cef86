"""A plan and its functions as one native call."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence

import numpy.typing as npt

from stages.ir.dtypes import Array
from stages.ir.function import Function
from stages.ir.system import require_memory
from stages.ir.target import thread_count
from stages.ir.task import Plan
from stages.run.device import Call, Device, Stopwatch
from stages.run.executable import Arenas, Executable, Layout
from stages.run.host import HOST
from stages.run.instruction import Instruction
from stages.run.memory import Lifetime, plan_memory
from stages.run.native import address
from stages.run.weights import Weights, forms

_LEAST_SHARED_WORK = 1 << 15  # operations and bytes


class Program(Executable):
    """A plan with a function for each of its tasks. Any number of threads may run it at once."""

    def __init__(
        self,
        plan: Plan,
        functions: Mapping[str, Function],
        threads: int,
        weights: Weights | None = None,
        arenas: Arenas | None = None,
        device: Device = HOST,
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
        if device is HOST:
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
