"""A whole model as one native call."""

from __future__ import annotations

import ctypes
import itertools
from collections.abc import Hashable, Mapping
from dataclasses import dataclass

import numpy as np
import numpy.typing as npt

from stages.ir import system
from stages.ir.dtypes import Array
from stages.ir.function import Function
from stages.ir.graph import TensorType
from stages.ir.target import thread_count
from stages.ir.task import Plan
from stages.run.arrays import readable, require_names
from stages.run.instruction import Instruction
from stages.run.memory import Lifetime, plan_memory
from stages.run.native import Calls, address
from stages.run.weights import Weights, forms
from store.errors import PipelineError


@dataclass(frozen=True)
class _Frame:
    """What one call has to itself."""

    arena: Array
    slots: ctypes.Array[ctypes.c_uint64]
    slots_address: int
    scratch_address: int


class Program:
    """A plan with a function for each of its tasks. Any number of threads may run it at once."""

    def __init__(
        self, plan: Plan, functions: Mapping[str, Function], threads: int, weights: Weights | None = None
    ) -> None:
        graph = plan.graph
        self.threads = threads = thread_count(threads)
        self.inputs: Mapping[str, TensorType] = {name: graph.types[name] for name in graph.inputs}
        self.outputs: Mapping[str, TensorType] = {name: graph.types[name] for name in graph.outputs}
        self.instructions = tuple(
            Instruction(
                functions[step.task], [plan.views.get(name, name) for name in step.inputs], [step.output], step.origins
            )
            for step in plan.steps
        )
        self._weights = (weights or Weights(graph.constants)).prepare(self.instructions, threads)

        # The caller's arrays take the first slots.
        slots: dict[Hashable, int] = {name: slot for slot, name in enumerate((*graph.inputs, *plan.results))}
        lifetimes: dict[str, Lifetime] = {}
        calls: list[tuple[Function, str, list[int]]] = []
        self._owners: list[int] = []  # for each call, its instruction
        for number, instruction in enumerate(self.instructions):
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
            self._owners += [number] * len(instruction.function.kernels)

        offsets, self._scratch_offset = plan_memory(lifetimes)
        self.arena_bytes = self._scratch_offset + max((each.scratch(threads) for each in functions.values()), default=0)
        self._in_arena = {slots[name]: offset for name, offset in offsets.items()}
        self._fixed = {slots[form]: address(memory) for form, memory in self._weights.items()}
        self._slot_count = len(slots)
        self._calls = Calls(calls)
        self._idle: list[_Frame] = []

    def _new_frame(self) -> _Frame:
        arena, slots = system.allocate(self.arena_bytes), (ctypes.c_uint64 * self._slot_count)()
        start = address(arena)
        for slot, place in itertools.chain(
            self._fixed.items(), ((slot, start + at) for slot, at in self._in_arena.items())
        ):
            slots[slot] = place
        return _Frame(arena, slots, ctypes.addressof(slots), start + self._scratch_offset)

    def run(self, inputs: Mapping[str, npt.ArrayLike]) -> dict[str, Array]:
        """The outputs, in new arrays."""
        return self._run(inputs, None)

    def profile(self, inputs: Mapping[str, npt.ArrayLike]) -> list[float]:
        """Run once, and return the ms that each instruction took."""
        stamps = np.zeros(self._calls.count + 1, np.int64)
        self._run(inputs, address(stamps))
        return [float(ms) for ms in np.bincount(self._owners, np.diff(stamps) / 1e6)] if self._owners else []

    def _run(self, inputs: Mapping[str, npt.ArrayLike], stamps: int | None) -> dict[str, Array]:
        if not isinstance(inputs, Mapping):
            raise PipelineError(f"inputs are a mapping from name to array, not {type(inputs).__name__}.")
        if inputs.keys() != self.inputs.keys():
            require_names(inputs, self.inputs, "input")
        arrays = [readable(name, inputs[name], type) for name, type in self.inputs.items()]
        outputs = {name: np.empty(type.shape, type.dtype.numpy) for name, type in self.outputs.items()}
        try:
            frame = self._idle.pop()
        except IndexError:
            frame = self._new_frame()
        for slot, array in enumerate((*arrays, *outputs.values())):
            frame.slots[slot] = address(array)
        failure = self._calls.run(frame.slots_address, frame.scratch_address, self.threads, stamps)
        self._idle.append(frame)
        if failure:
            raise self.instructions[self._owners[failure[0]]].failure(failure[1])
        return outputs
