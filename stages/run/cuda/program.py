"""A whole model as one CUDA graph."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import numpy.typing as npt

from stages.ir.dtypes import Array
from stages.ir.function import Function
from stages.ir.graph import TensorType
from stages.ir.task import Plan
from stages.run.arrays import dense, dense_buffer
from stages.run.device import Stopwatch
from stages.run.devices import gpu
from stages.run.executable import Arenas
from stages.run.memory import Lifetime, plan_memory
from stages.run.program import Program
from stages.run.weights import Weights


class GraphProgram(Program):
    """Its inputs and outputs have places in the arena too, so the graph's addresses are the same in every `run`.

    Arrays may be on either side. Buffers that the caller keeps are used where they lie, if kernels can.
    """

    def __init__(
        self, plan: Plan, functions: Mapping[str, Function], weights: Weights | None, arenas: Arenas | None
    ) -> None:
        self._gpu = gpu()
        super().__init__(plan, functions, 1, weights, arenas, self._gpu)
        self._types = [*self.inputs.values(), *self.outputs.values()]
        offsets, size = plan_memory({slot: Lifetime(type.nbytes, 0, 0) for slot, type in enumerate(self._types)})
        self._places = {slot: self.arena_bytes + offset for slot, offset in offsets.items()}
        self.arena_bytes += size

    def _readable(self, name: str, value: Any, type: TensorType) -> Array:
        return dense(name, value, type)

    def _writable(self, name: str, value: object, type: TensorType, others: Mapping[str, Array]) -> Array:
        return dense_buffer(name, value, type, others)

    def _run(self, inputs: Mapping[str, npt.ArrayLike], watch: Stopwatch | None) -> dict[str, Array]:
        with self._gpu.on(None):
            arrays = self.readable(inputs)
            on_gpu = not all(isinstance(array, np.ndarray) for array in arrays)
            outputs = {
                name: self._gpu.empty(type) if on_gpu else np.empty(type.shape, type.dtype.numpy)
                for name, type in self.outputs.items()
            }
            self._stage(dict(enumerate([*arrays, *outputs.values()])), {}, watch)
        return outputs

    def _call(self, arrays: list[Array], watch: Stopwatch | None) -> None:
        self._in_place(dict(enumerate(arrays)))

    def run_apart(self, tensors: Mapping[str, Array]) -> None:
        self._in_place({self._steps.slots[name]: array for name, array in tensors.items()})

    def _in_place(self, arrays: Mapping[int, Array]) -> None:
        held = {slot: array for slot, array in arrays.items() if self._gpu.holds(array)}
        with self._gpu.on(None):
            self._stage({slot: array for slot, array in arrays.items() if slot not in held}, held, None)

    def _stage(self, copied: Mapping[int, Array], held: Mapping[int, Array], watch: Stopwatch | None) -> None:
        """Both are by slot."""
        device, arena = self._gpu, self._arenas.take(self.arena_bytes)
        table = type(cached := self._table(arena)).from_buffer_copy(cached)
        places = {slot: arena.memory[self._places[slot] :][: array.nbytes] for slot, array in copied.items()}
        for slot, array in {**held, **places}.items():
            table[slot] = device.address(array)
        for slot, array in copied.items():
            if slot < len(self.inputs):
                device.start_copy(places[slot], array)
        failure = self._calls.run(table, arena.start + self._scratch_offset, 1, watch)
        for slot, array in copied.items():
            if slot >= len(self.inputs) and not failure:
                device.start_copy(array, places[slot])
        device.wait()
        self._finish(arena, failure)
