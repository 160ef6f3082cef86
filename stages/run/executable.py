"""Loaded kernels with their memory, run as one native call. Nothing here knows of graphs or tasks."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np
import numpy.typing as npt

from stages.errors import PipelineError
from stages.ir.dtypes import Array, DType
from stages.ir.graph import Shape, Signature, TensorType
from stages.run import cpu
from stages.run.arrays import readable, require_inputs, writable
from stages.run.control import ControlLayout, Controller, Dice, LateOutput, Observer, seen
from stages.run.cpu import CPU, address
from stages.run.device import Calls, Device, Failure, Slots, Stopwatch, slots_of
from stages.run.outputs import FEW_OUTPUTS, Recycler

#: What a kernel's status means, after the name of the node that it stands for.
OUT_OF_RANGE = "was given an index that is out of range. Check the inputs that it comes from."

#: Takes the number of a step, the call's sizes as they are then, and a function that gives a view of the step's
#: operands and result, from the name under which each is stored and its type. It must copy what it keeps.
Visitor: TypeAlias = Callable[[int, Array, Callable[[str, TensorType], Array]], None]


@dataclass(frozen=True)
class Layout:
    """Where a model's buffers lie. Kernels find each through a slot in a table of addresses.

    The inputs have the first slots and the outputs the next. Any other slot is in the arena, holds a weight, or is
    never read. Each concurrent call has an arena of its own, which ends with the kernels' scratch.
    """

    inputs: Mapping[str, TensorType]
    outputs: Mapping[str, TensorType]
    slots: int
    in_arena: Mapping[int, int]  # offsets, by slot
    scratch_offset: int
    shared_scratch: int
    thread_scratch: int
    is_parallel: bool  # or else the work is done sooner than it is handed to another thread
    control: ControlLayout | None = None

    def arena_bytes(self, threads: int) -> int:
        return self.scratch_offset + self.shared_scratch + threads * self.thread_scratch


@dataclass(frozen=True)
class Arena:
    """The memory that one call has to itself."""

    memory: Array
    start: int


@dataclass(frozen=True)
class Steps:
    """What only a model that was compiled here knows of its calls."""

    owners: Sequence[int]  # for each call, the number of its step
    slots: Mapping[Hashable, int]  # by the plan's names
    ends: Mapping[int, int]  # the number of each step, by that of its last call


class Operands(NamedTuple):
    """A call's inputs or its outputs in NumPy's terms, since looking those up would take longer than a small model."""

    names: Mapping[str, object]
    shapes: Sequence[Shape]
    dtypes: Sequence[np.dtype[Any]]

    @staticmethod
    def of(types: Mapping[str, TensorType]) -> Operands:
        return Operands(types, [each.shape for each in types.values()], [each.dtype.numpy for each in types.values()])

    def types(self) -> dict[str, TensorType]:
        return {name: TensorType(shape, DType.of(dtype)) for name, shape, dtype in zip(*self, strict=True)}


class Arenas:
    """Programs that are given the same Arenas need one for each concurrent call, not one each."""

    def __init__(self, device: Device = CPU) -> None:
        self._device = device
        self.idle: list[Arena] = []
        self.recycler = Recycler()
        self._all: weakref.WeakValueDictionary[int, Arena] = weakref.WeakValueDictionary()

    @property
    def in_use(self) -> int:
        return len(self._all) - len(self.idle)

    def take(self, nbytes: int) -> Arena:
        try:
            if len((arena := self.idle.pop()).memory) >= nbytes:
                return arena
            nbytes += nbytes // 4  # which costs nothing until it is used, and sizes that have grown will grow again
        except IndexError:
            pass
        memory = self._device.allocate(nbytes)
        arena = Arena(memory, self._device.address(memory))
        self._all[id(arena)] = arena
        return arena


def controller_of(
    layout: ControlLayout | None, calls: Calls, origins: Sequence[Sequence[str]], threads: int, dice: Dice | None
) -> Controller | None:
    return Controller(layout, cast(cpu.Calls, calls), origins, threads, dice or Dice()) if layout else None


class Executable:
    """Any number of threads may run it at once.

    `weights` are by slot. `origins` say for each call what the model calls the nodes that its statuses stand for.
    """

    sizes: Array | None = None  # that open code reads, and a last 0

    def __init__(
        self,
        layout: Layout,
        calls: Calls,
        weights: Mapping[int, Array],
        origins: Sequence[Sequence[str]],
        threads: int,
        arenas: Arenas | None = None,
        device: Device = CPU,
        steps: Steps | None = None,
        dice: Dice | None = None,
    ) -> None:
        self._steps, self.controller = (
            steps or Steps((), {}, {}),
            controller_of(layout.control, calls, origins, threads, dice),
        )
        self.layout, self.weights, self.origins, self.device, self.threads = layout, weights, origins, device, threads
        self.inputs, self.outputs, self.arena_bytes = layout.inputs, layout.outputs, layout.arena_bytes(threads)
        self._calls, self._scratch_offset = calls, layout.scratch_offset
        self._team = threads if layout.is_parallel else 1
        self._inputs, self._outputs = Operands.of(self.inputs), Operands.of(self.outputs)
        self._arenas = arenas or Arenas(device)
        self._tables: dict[int, Slots] = {}  # by the start of the arena that they point into

    @property
    def input_names(self) -> Collection[str]:
        return self._inputs.names

    def _new_table(self, arena: Arena) -> Slots:
        table = slots_of([0] * self.layout.slots)
        for slot, memory in self.weights.items():
            table[slot] = self.device.address(memory)
        for slot, offset in self.layout.in_arena.items():
            table[slot] = arena.start + offset
        return table

    def _table(self, arena: Arena) -> Slots:
        table = self._tables.get(arena.start)
        if table is None:
            table = self._tables[arena.start] = self._new_table(arena)
        return table

    def run(self, inputs: Mapping[str, npt.ArrayLike]) -> dict[str, Array]:
        """The outputs, in new arrays."""
        return self._run(inputs, None)

    def run_into(self, inputs: Mapping[str, npt.ArrayLike], outputs: Mapping[str, Array]) -> None:
        """Write the outputs straight into the caller's buffers. One that has no buffer is dropped."""
        read = dict(zip(self.inputs, self.readable(inputs), strict=True))
        written, late = dict[str, Array](), self.late
        for name, type in self.outputs.items():
            buffer = outputs[name] if name in outputs and name not in late else np.empty(type.shape, type.dtype.numpy)
            written[name] = self._writable(name, buffer, type, read | written)
        if not self.controller:
            self._call([*read.values(), *written.values()], None)
            return
        results = self._controlled([*read.values()], dict(written), None)
        for name in (name for name in late if name in outputs):
            written[name] = self._writable(name, outputs[name], TensorType.of(results[name]), read | written)
            np.copyto(written[name], results[name])

    @property
    def late(self) -> Mapping[str, LateOutput]:
        """The outputs of which data decides a size. That is 0 in `outputs`."""
        return self.controller.layout.late if self.controller else {}

    def declared_outputs(self) -> Mapping[str, TensorType | Signature]:
        outputs: dict[str, TensorType | Signature] = dict(self.outputs)
        for name, late in self.late.items():
            shape = enumerate(self.outputs[name].shape)
            outputs[name] = Signature(
                tuple(None if at in late.words else size for at, size in shape), outputs[name].dtype
            )
        return outputs

    def follow(self, inputs: Mapping[str, npt.ArrayLike], visitor: Visitor) -> dict[str, Array]:
        """As `run`, on a CPU. The visitor is called each time that a step has run."""
        steps = self._steps

        def observer(number: int, state: Array, table: Slots) -> None:
            if number in steps.ends:
                visitor(steps.ends[number], state, lambda name, type: seen(table[steps.slots[name]], type))

        outputs = {name: np.empty(shape, dtype) for name, shape, dtype in zip(*self._outputs, strict=False)}
        if self.controller:
            return self._controlled(self.readable(inputs), outputs, None, observer)
        arrays, arena, calls = self.readable(inputs), self._arenas.take(self.arena_bytes), cast(cpu.Calls, self._calls)
        table, sizes = self._table(arena), np.zeros(0, np.int64) if self.sizes is None else self.sizes
        for slot, array in enumerate((*arrays, *outputs.values())):
            table[slot] = address(array)
        self._finish(
            arena,
            calls.follow(
                table, arena.start + self._scratch_offset, self._team, 0, lambda number: observer(number, sizes, table)
            ),
        )
        return outputs

    def profile(self, inputs: Mapping[str, npt.ArrayLike]) -> list[float]:
        """Run once, and return the ms that each instruction took."""
        self._run(inputs, watch := Stopwatch(self._steps.owners))
        return watch.ms

    def time(self, inputs: Mapping[str, npt.ArrayLike]) -> float:
        """Run once, and return the ms that all instructions took. On a GPU that is less than the profile's sum."""
        self._run(inputs, watch := Stopwatch([0] * len(self._steps.owners)))
        return sum(watch.ms)

    def run_apart(self, tensors: Mapping[str, Array]) -> None:
        """Run with every input and every instruction's output in the dense array given for it. Nothing is checked."""
        arena = self._arenas.take(self.arena_bytes)
        table = self._new_table(arena)
        for name, array in tensors.items():
            table[self._steps.slots[name]] = address(array)
        self._finish(arena, self._calls.run(table, arena.start + self._scratch_offset, self._team))

    def readable(self, inputs: Mapping[str, npt.ArrayLike]) -> list[Array]:
        require_inputs(inputs, self._inputs.names)
        arrays = []
        for name, shape, dtype in zip(*self._inputs, strict=False):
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
        arrays, wanted = self.readable(inputs), zip(*self._outputs, strict=False)
        if len(self._outputs.shapes) > FEW_OUTPUTS:
            outputs = {name: self._arenas.recycler.empty(name, shape, dtype) for name, shape, dtype in wanted}
        else:
            outputs = {name: np.empty(shape, dtype) for name, shape, dtype in wanted}
        if self.controller:
            return self._controlled(arrays, outputs, watch)
        arrays += outputs.values()
        self._call(arrays, watch)
        return outputs

    def _controlled(
        self, inputs: list[Array], outputs: dict[str, Array], watch: Stopwatch | None, observer: Observer | None = None
    ) -> dict[str, Array]:
        assert self.controller
        arena = self._arenas.take(self.arena_bytes)
        table = self._table(arena)
        for slot, array in enumerate((*inputs, *outputs.values())):
            table[slot] = address(array)
        self._finish(arena, self.controller.run(table, self.sizes, self._team, outputs, watch, observer))
        return outputs

    def _call(self, arrays: list[Array], watch: Stopwatch | None) -> None:
        arena = self._arenas.take(self.arena_bytes)
        table = self._table(arena)
        for slot, array in enumerate(arrays):
            table[slot] = address(array)
        self._finish(arena, self._calls.run(table, arena.start + self._scratch_offset, self._team, watch))

    def _finish(self, arena: Arena, failure: Failure | None) -> None:
        self._arenas.idle.append(arena)
        if failure:
            raise PipelineError(f"{self.origins[failure[0]][failure[1] - 1]} {OUT_OF_RANGE}")
