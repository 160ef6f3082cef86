"""A whole model as one native call."""

from __future__ import annotations

import weakref
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt

from stages.ir.dtypes import Array
from stages.ir.function import ALIGNMENT, Function
from stages.ir.graph import TensorType
from stages.ir.index import round_up
from stages.ir.system import require_memory
from stages.ir.target import thread_count
from stages.ir.task import Plan
from stages.run.arrays import readable, require_names, writable
from stages.run.device import Call, Device, Failure, Slots, Stopwatch, slots_of
from stages.run.host import HOST
from stages.run.instruction import Instruction
from stages.run.memory import Lifetime, plan_memory
from stages.run.native import address
from stages.run.weights import Weights, forms
from store.errors import PipelineError

_LEAST_SHARED_WORK = 1 << 15  # operations and bytes. Less is done sooner than it is handed to another thread


@dataclass(frozen=True)
class _Arena:
    """The memory that one call has to itself."""

    memory: Array
    start: int


class Arenas:
    """Programs that are given the same Arenas need one for each concurrent call, not one each."""

    def __init__(self, device: Device = HOST) -> None:
        self._device = device
        self.idle: list[_Arena] = []
        self._all: weakref.WeakValueDictionary[int, _Arena] = weakref.WeakValueDictionary()

    @property
    def in_use(self) -> int:
        return len(self._all) - len(self.idle)

    def take(self, nbytes: int) -> _Arena:
        try:
            if len((arena := self.idle.pop()).memory) >= nbytes:
                return arena
        except IndexError:
            pass
        memory = self._device.allocate(nbytes)
        arena = _Arena(memory, self._device.address(memory))
        self._all[id(arena)] = arena
        return arena


class Program:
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
        graph = plan.graph
        self.device, self.threads = device, (threads := thread_count(threads))
        work = sum(count * (plan.tasks[key].flops + plan.tasks[key].nbytes) for key, count in plan.counts.items())
        self._team = threads if work >= _LEAST_SHARED_WORK else 1
        self.inputs: Mapping[str, TensorType] = {name: graph.types[name] for name in graph.inputs}
        self.outputs: Mapping[str, TensorType] = {name: graph.types[name] for name in graph.outputs}
        # In NumPy's terms, since looking them up in each call would take longer than a small model does.
        self._inputs, self._outputs = (
            [(name, type.shape, type.dtype.numpy) for name, type in each.items()]
            for each in (self.inputs, self.outputs)
        )
        self.instructions = tuple(
            Instruction(
                functions[step.task], [plan.views.get(name, name) for name in step.inputs], [step.output], step.origins
            )
            for step in plan.steps
        )

        # The caller's arrays take the first slots.
        slots: dict[Hashable, int] = {name: slot for slot, name in enumerate((*graph.inputs, *plan.results))}
        lifetimes: dict[str, Lifetime] = {}
        calls: list[Call] = []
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
        scratch = max((each.scratch(threads) for each in functions.values()), default=0)
        self.arena_bytes = self._scratch_offset + round_up(scratch, ALIGNMENT)
        if device is HOST:
            held = (*graph.outputs, *{name for step in plan.steps for name in step.inputs if name in graph.constants})
            require_memory(self.arena_bytes + sum(graph.types[name].nbytes for name in held), "the model")
        self._calls = device.calls(calls)  # first, so that packing finds its code loaded
        self._weights = (weights or Weights(device)).prepare(graph, self.instructions, threads)
        self._in_arena = {slots[name]: offset for name, offset in offsets.items()}
        self._fixed = {slots[form]: device.address(memory) for form, memory in self._weights.memory.items()}
        self._slots = slots
        self._arenas = arenas or Arenas(device)
        self._tables: dict[int, Slots] = {}  # by the start of the arena that they point into

    def _new_table(self, arena: _Arena) -> Slots:
        table = slots_of([0] * len(self._slots))
        for slot, place in self._fixed.items():
            table[slot] = place
        for slot, offset in self._in_arena.items():
            table[slot] = arena.start + offset
        return table

    def _table(self, arena: _Arena) -> Slots:
        table = self._tables.get(arena.start)
        if table is None:
            table = self._tables[arena.start] = self._new_table(arena)
        return table

    def run(self, inputs: Mapping[str, npt.ArrayLike]) -> dict[str, Array]:
        """The outputs, in new arrays."""
        return self._run(inputs, None)

    def profile(self, inputs: Mapping[str, npt.ArrayLike]) -> list[float]:
        """Run once, and return the ms that each instruction took."""
        self._run(inputs, watch := Stopwatch(self._owners))
        return watch.ms

    def time(self, inputs: Mapping[str, npt.ArrayLike]) -> float:
        """Run once, and return the ms that all instructions took. On a GPU that is less than the profile's sum."""
        self._run(inputs, watch := Stopwatch([0] * len(self._owners)))
        return sum(watch.ms)

    def run_into(self, inputs: Mapping[str, npt.ArrayLike], outputs: Mapping[str, Array]) -> None:
        """Write the outputs straight into the caller's buffers. One that has no buffer is dropped."""
        read = dict(zip(self.inputs, self.readable(inputs), strict=True))
        written: dict[str, Array] = {}
        for name, type in self.outputs.items():
            buffer = outputs[name] if name in outputs else np.empty(type.shape, type.dtype.numpy)
            written[name] = self._writable(name, buffer, type, read | written)
        self._call([*read.values(), *written.values()], None)

    def run_apart(self, tensors: Mapping[str, Array]) -> None:
        """Run with every input and every instruction's output in the dense array given for it. Nothing is checked."""
        arena = self._arenas.take(self.arena_bytes)
        table = self._new_table(arena)
        for name, array in tensors.items():
            table[self._slots[name]] = address(array)
        self._finish(arena, self._calls.run(table, arena.start + self._scratch_offset, self._team))

    def readable(self, inputs: Mapping[str, npt.ArrayLike]) -> list[Array]:
        if type(inputs) is not dict and not isinstance(inputs, Mapping):
            raise PipelineError(f"inputs are a mapping from name to array, not {type(inputs).__name__}.")
        if inputs.keys() != self.inputs.keys():
            require_names(inputs, self.inputs, "input")
        arrays = []
        for name, shape, dtype in self._inputs:
            array: Any = inputs[name]
            fits = type(array) is np.ndarray and array.shape == shape and array.dtype == dtype
            is_ready = fits and (flags := array.flags).c_contiguous and flags.aligned
            arrays.append(array if is_ready else self._readable(name, array, self.inputs[name]))
        return arrays

    def _readable(self, name: str, value: Any, type: TensorType) -> Array:
        return readable(name, value, type)

    def _writable(self, name: str, value: object, type: TensorType, others: Mapping[str, Array]) -> Array:
        return writable(name, value, type, others)

    def _run(self, inputs: Mapping[str, npt.ArrayLike], watch: Stopwatch | None) -> dict[str, Array]:
        arrays = self.readable(inputs)
        outputs = {}
        for name, shape, dtype in self._outputs:
            outputs[name] = output = np.empty(shape, dtype)
            arrays.append(output)
        self._call(arrays, watch)
        return outputs

    def _call(self, arrays: list[Array], watch: Stopwatch | None) -> None:
        arena = self._arenas.take(self.arena_bytes)
        table = self._table(arena)
        for slot, array in enumerate(arrays):
            table[slot] = address(array)
        self._finish(arena, self._calls.run(table, arena.start + self._scratch_offset, self._team, watch))

    def _finish(self, arena: _Arena, failure: Failure | None) -> None:
        self._arenas.idle.append(arena)
        if failure:
            raise self.instructions[self._owners[failure[0]]].failure(failure[1])
