"""Loading cubins, and launching their kernels in a row.

A CUDA graph holds the addresses that it was captured with. So calls on new addresses are launched one by one, which
also lets the libraries finish loading, and from the second time on they are replayed as one graph.
"""

from __future__ import annotations

import functools
import itertools
import threading
import time
import weakref
from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from stages.host.gpu import load_cupy, reporting_faults
from stages.ir.dtypes import Array
from stages.ir.function import WORKSPACE_ALIGNMENT, Conv, Function, Gemm, Operand
from stages.ir.scalar.index import round_up
from stages.run.cuda import cublas, cudnn
from stages.run.device import Call, Failure, Slots, Stopwatch

_Start: TypeAlias = Callable[[Sequence[int], int, int, Any], None]  # (buffers, scratch, status, stream)

_PLAIN_SHARED_BYTES = 48 << 10
_BINDINGS_KEPT = 16
_SECONDS_TO_QUEUE = 30e-6  # one graph and one event, generously
# Holding a stream up takes the GIL, which CuPy keeps while it records an event. So a full queue would never drain.
_MOST_QUEUED = 64

_modules: weakref.WeakValueDictionary[str, _Module] = weakref.WeakValueDictionary()


class _Module:
    """A function's cubin, which stays loaded for as long as this object lives."""

    def __init__(self, function: Function) -> None:
        cuda = load_cupy().cuda
        self._launches, self._module = function.launches, cuda.function.Module()
        self._module.load(function.code)
        self._kernels = {symbol: self._module.get_function(symbol) for symbol in function.launches}
        for symbol, launch in function.launches.items():
            if launch.shared_bytes > _PLAIN_SHARED_BYTES:
                limit = cuda.driver.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
                cuda.driver.funcSetAttribute(self._kernels[symbol].ptr, limit, launch.shared_bytes)

    def start(self, symbol: str, buffers: Sequence[int], scratch: int, status: int, stream: Any) -> None:
        launch = self._launches[symbol]
        arguments = tuple(map(np.uint64, (*(buffers[number] for number in launch.buffers), scratch, status)))
        self._kernels[symbol]((launch.blocks,), (launch.threads,), arguments, launch.shared_bytes, stream)


def _load(function: Function) -> _Module:
    """Equal code is loaded once."""
    key = f"{function.digest} {function.launches}"
    return _modules.get(key) or _modules.setdefault(key, _Module(function))


def _library_start(problem: Gemm | Conv) -> _Start:
    start = cublas.prepare(problem) if isinstance(problem, Gemm) else cudnn.prepare(problem)
    return lambda buffers, _, __, stream: start(buffers[:3], round_up(buffers[3], WORKSPACE_ALIGNMENT), stream.ptr)


@dataclass(frozen=True)
class _Step:
    """One kernel, or one call of a library."""

    call: int
    start: _Start
    operands: Sequence[Operand]  # each in a slot, or in the scratch
    nodes: Sequence[int] = ()  # as in Part


def _steps(number: int, call: Call) -> list[_Step]:
    function, symbol, slots = call
    part = function.parts.get(symbol)
    if part is None:
        return [_Step(number, functools.partial(_load(function).start, symbol), [Operand(slot) for slot in slots])]
    operands = [each if each.buffer is None else Operand(slots[each.buffer]) for each in part.operands]
    if isinstance(part.callee, Function):
        starts: list[_Start] = [functools.partial(_load(part.callee).start, each) for each in part.callee.kernels]
    else:
        starts = [_library_start(part.callee)]
    return [_Step(number, start, operands, part.nodes) for start in starts]


@dataclass
class _Binding:
    """The calls on one set of addresses."""

    pinned: Any  # host memory that kernels can write, so that a run which does not fail pays nothing for `statuses`
    statuses: Array  # one for each step
    has_run: bool = False
    graphs: dict[Hashable, list[Any]] = field(default_factory=dict)  # by how the calls are divided


class Calls:
    def __init__(self, calls: Sequence[Call]) -> None:
        self._cuda, self._whole = load_cupy().cuda, (0,) * len(calls)
        self._steps: list[_Step] = []
        for number, call in enumerate(calls):
            self._steps += _steps(number, call)
        self._has_libraries = any(function.parts for function, _, _ in calls)
        self._bindings: OrderedDict[Hashable, _Binding] = OrderedDict()
        self._lock = threading.Lock()

    def run(self, slots: Slots, scratch: int, threads: int, watch: Stopwatch | None = None) -> Failure | None:
        with reporting_faults():
            stream, binding = self._cuda.get_current_stream(), self._binding((bytes(slots), scratch))
            start = functools.partial(self._start, slots, scratch, binding.pinned.ptr)
            try:
                if not binding.has_run and (watch is None or self._has_libraries):
                    start(range(len(self._steps)), stream)
                elif watch is None:
                    for graph in self._graphs(binding, start, None):
                        graph.launch(stream)
                if watch:
                    laps = self._graphs(binding, start, tuple(watch.laps))
                    batches = (laps[first : first + _MOST_QUEUED] for first in range(0, len(laps), _MOST_QUEUED))
                    watch.ms = [ms for batch in batches for ms in self._time(batch, stream)]
            finally:
                stream.synchronize()
        binding.has_run = True
        return self._failure(binding.statuses)

    def _binding(self, key: Hashable) -> _Binding:
        with self._lock:
            if key not in self._bindings:
                pinned = self._cuda.alloc_pinned_memory(4 * len(self._steps) + 4)
                self._bindings[key] = _Binding(pinned, np.frombuffer(pinned, np.int32, len(self._steps)))
                if len(self._bindings) > _BINDINGS_KEPT:
                    self._bindings.popitem(last=False)
            self._bindings.move_to_end(key)
            binding = self._bindings[key]
        binding.statuses.fill(0)
        return binding

    def _start(self, slots: Slots, scratch: int, statuses: int, numbers: Sequence[int], stream: Any) -> None:
        for number in numbers:
            step = self._steps[number]
            buffers = [scratch + each.offset if each.buffer is None else slots[each.buffer] for each in step.operands]
            step.start(buffers, scratch, statuses + 4 * number, stream)

    def _graphs(
        self, binding: _Binding, start: Callable[[Sequence[int], Any], None], laps: Sequence[int] | None
    ) -> list[Any]:
        """One for each lap; or else one for all."""
        if laps not in binding.graphs:
            # The default stream cannot be captured, and the caller's may have other users.
            stream, graphs, lap_of = self._cuda.Stream(non_blocking=True), [], laps or self._whole
            for _, numbers in itertools.groupby(range(len(self._steps)), lambda n: lap_of[self._steps[n].call]):
                stream.begin_capture()
                try:
                    start(list(numbers), stream)
                finally:
                    graphs.append(stream.end_capture())
                graphs[-1].upload(self._cuda.get_current_stream())
            binding.graphs[laps] = graphs
        return binding.graphs[laps]

    def _time(self, graphs: Sequence[Any], stream: Any) -> list[float]:
        """The stream is held up until all is in its queue. Else the events would time Python, not the kernels."""
        events = [self._cuda.Event() for _ in range(len(graphs) + 1)]
        stream.launch_host_func(time.sleep, _SECONDS_TO_QUEUE * len(events))
        events[0].record(stream)
        for graph, event in zip(graphs, events[1:], strict=True):
            graph.launch(stream)
            event.record(stream)
        stream.synchronize()
        return [max(self._cuda.get_elapsed_time(*pair), 1e-6) for pair in itertools.pairwise(events)]

    def _failure(self, statuses: Array) -> Failure | None:
        if not statuses.any():
            return None
        first = int(np.flatnonzero(statuses)[0])
        step, status = self._steps[first], int(statuses[first])
        return step.call, step.nodes[status - 1] + 1 if step.nodes else status
