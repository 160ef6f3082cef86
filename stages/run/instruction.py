"""One compiled function with names for its arguments."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from stages.ir import system
from stages.ir.dtypes import Array
from stages.ir.function import Function, Packing
from stages.ir.target import thread_count
from stages.run.arrays import readable, require_names, writable
from stages.run.native import Calls, address
from store.errors import PipelineError


@dataclass(frozen=True)
class Instruction:
    function: Function
    inputs: Sequence[str]
    outputs: Sequence[str]
    origins: Sequence[str] = ()  # for each node of the function's task, what the model calls it

    def __post_init__(self) -> None:
        counts = len(self.function.inputs), len(self.function.outputs)
        if (len(self.inputs), len(self.outputs)) != counts:
            raise PipelineError(f"the function has {counts[0]} inputs and {counts[1]} outputs. Give a name for each.")

    def run(self, tensors: Mapping[str, Array], threads: int | None = None) -> None:
        """Read and write the named tensors of a Scope, or of any mapping. Parameters are packed on each call."""
        function, threads = self.function, thread_count(threads)
        names = [*self.inputs, *self.outputs]
        require_names([name for name in names if name in tensors], names, "argument")
        inputs = [readable(name, tensors[name], type) for name, type in zip(self.inputs, function.inputs, strict=True)]
        read = dict(zip(self.inputs, inputs, strict=True))
        outputs = [
            writable(name, tensors[name], type, read) for name, type in zip(self.outputs, function.outputs, strict=True)
        ]
        packed = [system.allocate(packing.nbytes) for packing in function.packings]
        symbols = [*(packing.symbol for packing in function.packings), *function.kernels]
        scratch = system.allocate(function.scratch(threads))
        if status := call(function, symbols, [*inputs, *outputs, *packed], threads, scratch):
            raise self.failure(status)

    def failure(self, status: int) -> PipelineError:
        origin = self.origins[status - 1] if self.origins else f"operator {status - 1} of the task"
        return PipelineError(f"{origin} was given an index that is out of range. Check the inputs that it comes from.")


def call(
    function: Function,
    symbols: Sequence[str],
    buffers: Sequence[Array | None],
    threads: int,
    scratch: Array | None = None,
) -> int:
    """Call some of a function's kernels once, with nothing checked, and return their status."""
    slots = np.array([0 if buffer is None else address(buffer) for buffer in buffers], np.uint64)
    calls = Calls([(function, symbol, range(len(buffers))) for symbol in symbols])
    failure = calls.run(address(slots), 0 if scratch is None else address(scratch), threads)
    return failure[1] if failure else 0


def pack(function: Function, packing: Packing, source: Array, packed: Array, threads: int) -> None:
    """Rearrange a dense parameter into `packed`."""
    count = len(function.inputs) + len(function.outputs)
    buffers: list[Array | None] = [None] * (count + len(function.packings))
    buffers[packing.source], buffers[count + function.packings.index(packing)] = source, packed
    call(function, [packing.symbol], buffers, threads)
