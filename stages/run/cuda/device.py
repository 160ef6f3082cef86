"""The GPU and its memory, as a Device.

All work goes to CuPy's current stream, and whatever starts some waits for it before the caller has control again.
So no memory is freed, or met by another stream, while it is in use.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from stages.errors import PipelineError, quoted
from stages.flow.tensors import SharedTensors
from stages.host.gpu import find_gpu, load_cupy, reporting_faults, require_bfloat16
from stages.ir.dtypes import Array, DType
from stages.ir.graph import TensorType
from stages.run import arrays, cpu
from stages.run.cuda.calls import Calls
from stages.run.device import Call

_ALIGNMENT = 16  # what kernels count on


class Cuda:
    name = "cuda"
    is_queued = True

    def __init__(self) -> None:
        find_gpu()
        self._cupy = load_cupy()
        self._cuda = self._cupy.cuda

    @contextlib.contextmanager
    def on(self, stream: object) -> Iterator[None]:
        if stream is not None and not hasattr(stream, "__cuda_stream__"):
            raise PipelineError(
                f"stream must be CuPy's, PyTorch's or another with __cuda_stream__, not {type(stream).__name__}."
            )
        with reporting_faults():
            if current := self._cuda.runtime.getDevice():
                raise PipelineError(
                    f"Tuneline runs on GPU 0, and CuPy's current device is {current}. Choose with CUDA_VISIBLE_DEVICES."
                )
            if stream is not None and not isinstance(stream, self._cuda.Stream):
                stream = self._cuda.Stream.from_external(stream)
            with stream or contextlib.nullcontext():
                yield

    def empty(self, type: TensorType) -> Array:
        return type.view(self._bytes(type.nbytes))

    def _bytes(self, nbytes: int) -> Any:
        try:
            # Even empty memory gets an address of its own.
            return self._cupy.empty((max(nbytes, 1),), np.uint8)[:nbytes]
        except (MemoryError, OverflowError):
            raise PipelineError(
                f"cannot allocate {nbytes / 2**30:.1f} GiB on the GPU. Use smaller shapes, or free some of its memory."
            ) from None

    def allocate(self, nbytes: int) -> Array:
        with self.on(None):
            memory: Array = self._bytes(nbytes)
            self._cuda.runtime.memsetAsync(self.address(memory), 0, nbytes, self._cuda.get_current_stream().ptr)
            self.wait()
        return memory

    def address(self, array: Any) -> int:
        return cpu.address(array) if isinstance(array, np.ndarray) else int(array.data.ptr)

    def holds(self, array: Array) -> bool:
        return not isinstance(array, np.ndarray) and self.address(array) % _ALIGNMENT == 0

    def readable(self, name: str, value: Any, type: TensorType) -> Array:
        if type.dtype is DType.BFLOAT16:
            require_bfloat16()
        if self.holds(array := arrays.dense(name, value, type)):
            return array
        with self.on(None):
            self.copy(placed := self.empty(type), array)
        return placed

    def writable(self, name: str, value: object, type: TensorType, others: Mapping[str, Array]) -> Array:
        array = arrays.dense_buffer(name, value, type, others)
        if not self.holds(array):
            raise PipelineError(f"the output {quoted(name)} must be on the GPU, at a multiple of {_ALIGNMENT} bytes.")
        return array

    def copy(self, target: Array, source: Array) -> None:
        with reporting_faults():
            if target.flags.c_contiguous:
                self.start_copy(target, source)
            else:
                self._cupy.copyto(target, self.readable("", source, TensorType.of(source)))
            self.wait()

    def start_copy(self, target: Array, source: Array) -> None:
        """Between dense arrays on either side. Both must live until `wait`."""
        runtime, stream = self._cuda.runtime, self._cuda.get_current_stream()
        to, of = self.address(target), self.address(source)
        if target.nbytes and to != of:
            runtime.memcpyAsync(to, of, target.nbytes, runtime.memcpyDefault, stream.ptr)

    def wait(self) -> None:
        self._cuda.get_current_stream().synchronize()

    def protect(self, array: Array) -> bool:
        return False

    @contextlib.contextmanager
    def fenced(self, tensors: SharedTensors) -> Iterator[dict[str, Array]]:
        region = tensors.region.map(writable=True)
        mirror = self.readable("", region, TensorType.of(region))
        yield {name: type.view(mirror[offset:]) for name, (offset, type) in tensors.places.items()}
        self.copy(region, mirror)

    def calls(self, calls: Sequence[Call]) -> Calls:
        types = (type for function, _, _ in calls for type in (*function.inputs, *function.outputs))
        if any(type.dtype is DType.BFLOAT16 for type in types):
            require_bfloat16()
        with self.on(None):
            return Calls(calls)
