"""One compiled function with names for its arguments."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from stages.errors import PipelineError
from stages.ir.dtypes import Array
from stages.ir.function import Function, Packing
from stages.ir.target import thread_count
from stages.run.arrays import require_names
from stages.run.device import Calls, Slots, slots_of
from stages.run.devices import device_of
from stages.run.executable import OUT_OF_RANGE


@dataclass
class _Arguments:
    """What one call has to itself."""

    slots: Slots
    packed: list[Array]
    scratch: Array
    threads: int
    key: Hashable = None  # of the buffers that `slots` points to, if they have been checked and may be used again


class Instruction:
    """A compiled function with named inputs and outputs. Once it is finalised, any number of threads may run it.

    `origins` say what the model calls each node of the function's task, for messages.
    """

    def __init__(
        self, function: Function, inputs: Sequence[str], outputs: Sequence[str], origins: Sequence[str] = ()
    ) -> None:
        if not isinstance(function, Function):
            raise PipelineError(f"an Instruction wraps one of a model's `functions`, not a {type(function).__name__}.")
        counts = len(function.inputs), len(function.outputs)
        listed = all(isinstance(names, Collection) and not isinstance(names, str) for names in (inputs, outputs))
        if not listed or (len(inputs), len(outputs)) != counts:
            raise PipelineError(f"the function has {counts[0]} inputs and {counts[1]} outputs. List a name for each.")
        self.function, self.inputs, self.outputs, self.origins = function, tuple(inputs), tuple(outputs), origins
        self._device = device_of(function)
        self._calls: Calls | None = None
        self._cores = 1
        self._idle: list[_Arguments] = []

    def finalise(self) -> Self:
        """Load the code into this process."""
        function = self.function
        symbols = [*(packing.symbol for packing in function.packings), *function.kernels]
        if function.is_open and not function.sizes:
            raise PipelineError(
                "the function has no sizes yet. Run or prepare the model, and then take it from `functions`."
            )
        slots = range(len(self.inputs) + len(self.outputs) + len(function.packings) + function.is_open)
        self._cores = thread_count(None)
        self._calls = self._device.calls([(function, symbol, slots) for symbol in symbols])
        return self

    def run(
        self,
        tensors: Mapping[str, Array],
        threads: int | None = None,
        *,
        dry_run: bool = False,
        stream: object = None,
        cache: bool = True,
    ) -> None:
        """Read and write the named tensors of a Scope, or the caller's buffers in any mapping, where they lie.

        A dry run checks the arguments and calls nothing. With `cache`, buffers whose address, type and strides are
        those of the last call are not checked again. Their data is always read afresh, parameters too.

        Code for the GPU writes tensors on the GPU. It is ordered on `stream`, and has finished when this returns.
        """
        if self._calls is None:
            raise PipelineError("the instruction has not been finalised. Call `finalise()` before `run`.")
        given, threads = self._look_up(tensors), self._cores if threads is None else thread_count(threads)
        address = self._device.address
        with self._device.on(stream):
            arguments, key = self._arguments(threads), _key(given) if cache else None
            if key is None or key != arguments.key:
                arrays = self._checked(given)
                arguments.slots[:] = [address(array) for array in (*arrays, *arguments.packed)]
                # A converted copy would not follow changes to its original.
                arguments.key = key if all(new is old for new, old in zip(arrays, given, strict=True)) else None
            failure = None if dry_run else self._calls.run(arguments.slots, address(arguments.scratch), threads)
        self._idle.append(arguments)
        if failure:
            raise self.failure(failure[1])

    def _look_up(self, tensors: Mapping[str, Array]) -> list[Array]:
        if not isinstance(tensors, Mapping):
            raise PipelineError(f"pass a Scope or a mapping from name to array, not {type(tensors).__name__}.")
        names = self.inputs + self.outputs
        if not all(name in tensors for name in names):
            require_names([name for name in names if name in tensors], names, "argument")
        return [tensors[name] for name in names]

    def _checked(self, given: Sequence[Array]) -> list[Array]:
        inputs = list(map(self._device.readable, self.inputs, given, self.function.inputs))
        read, outputs = dict(zip(self.inputs, inputs, strict=True)), given[len(inputs) :]
        return inputs + [
            self._device.writable(*each, read)
            for each in zip(self.outputs, outputs, self.function.outputs, strict=True)
        ]

    def _arguments(self, threads: int) -> _Arguments:
        try:
            if (idle := self._idle.pop()).threads >= threads:
                return idle
        except IndexError:
            pass
        packed = [self._device.allocate(packing.nbytes) for packing in self.function.packings]
        packed += sizes_of(self.function)
        slots = slots_of([0] * (len(self.inputs) + len(self.outputs) + len(packed)))
        return _Arguments(slots, packed, self._device.allocate(self.function.scratch(threads)), threads)

    def failure(self, status: int) -> PipelineError:
        origin = self.origins[status - 1] if self.origins else f"operator {status - 1} of the task"
        return PipelineError(f"{origin} {OUT_OF_RANGE}")


def _key(arrays: Sequence[Array]) -> Hashable:
    """All that the checks and the call depend on. An array's identity would not do: NumPy can resize it in place."""
    if not all(type(array) is np.ndarray for array in arrays):
        return None
    return tuple((array.__array_interface__["data"], array.shape, array.strides, array.dtype) for array in arrays)


def sizes_of(function: Function) -> list[Array]:
    """The last buffer of open code, if it has been given sizes."""
    return [np.array(function.sizes, np.int64)] if function.sizes else []


def call(
    function: Function,
    symbols: Sequence[str],
    buffers: Sequence[Array | None],
    threads: int,
    scratch: Array | None = None,
) -> int:
    """Call some of a function's kernels once, on unchecked arrays of its device, and return their status."""
    device, buffers = device_of(function), [*buffers, *sizes_of(function)]
    slots = slots_of([0 if buffer is None else device.address(buffer) for buffer in buffers])
    calls = device.calls([(function, symbol, range(len(buffers))) for symbol in symbols])
    failure = calls.run(slots, 0 if scratch is None else device.address(scratch), threads)
    return failure[1] if failure else 0


def pack(function: Function, packing: Packing, source: Array, packed: Array, threads: int) -> None:
    """Rearrange a dense parameter into `packed`."""
    count = len(function.inputs) + len(function.outputs)
    buffers: list[Array | None] = [None] * (count + len(function.packings))
    buffers[packing.source], buffers[count + function.packings.index(packing)] = source, packed
    call(function, [packing.symbol], buffers, threads)
