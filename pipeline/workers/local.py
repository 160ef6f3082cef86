"""Workers on this machine.

All the tuners of a process take turns on the cores, whatever their threads and event loops.
"""

from __future__ import annotations

import asyncio
import contextlib
import functools
import os
import threading
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

import anyio

from pipeline.workers.process import WorkerProcess
from stages.flow.offload import Workers
from stages.host import system
from stages.ir.target import CudaTarget, Target

T = TypeVar("T")

_MOST_BUILDERS = 8
_GPU_THREADS = 2  # one spins while it waits for the GPU, and the driver runs host functions on another
_MAIN = "pipeline.workers.process"


@dataclass(frozen=True)
class Placement:
    """No processors are named when the two kinds of work must take turns on the same ones."""

    builders: int
    general: frozenset[int] = frozenset()
    timing: frozenset[int] = frozenset()


def place(cores: Sequence[frozenset[int]], quota: float, threads: int) -> Placement:
    """Timing gets the last of the `cores`. Those are the fastest, on which the system will run the tuned model."""
    usable = max(1, int(min(len(cores), quota)))
    # Under a quota, builds on other cores would use up the time of the threads that are being timed.
    if usable - threads < 2:
        return Placement(min(usable, _MOST_BUILDERS))
    general, timing = frozenset().union(*cores[:-threads]), frozenset(min(core) for core in cores[-threads:])
    return Placement(min(usable - threads, _MOST_BUILDERS), general, timing)


@contextlib.asynccontextmanager
async def local_workers(threads: int | None = None, *, target: str = "cpu") -> AsyncIterator[Workers]:
    """Processes that tune for this machine. They start at once, and end with the block."""
    machine = Target.parse(target, threads)
    machine.require_runnable()
    cpu_threads = 0 if isinstance(machine, CudaTarget) else machine.threads
    placement = place(system.physical_cores(), system.cpu_quota(), cpu_threads or _GPU_THREADS)
    lease = Lease(placement.general, placement.timing)
    builder = functools.partial(WorkerProcess, _MAIN, list(placement.general))
    timer = functools.partial(WorkerProcess, _MAIN, list(placement.timing), cpu_threads)
    async with (
        contextlib.aclosing(_Pool(placement.builders, builder, lease.shared)) as general,
        contextlib.aclosing(_Pool(1, timer, lease.exclusive)) as timing,
    ):
        yield Workers(machine, general, timing, take_turns=not placement.general)


class _Pool:
    def __init__(
        self,
        width: int,
        start: Callable[[], WorkerProcess],
        turn: Callable[[], contextlib.AbstractAsyncContextManager[None]],
    ) -> None:
        self.width, self._start, self._turn = width, start, turn
        self._idle = [start() for _ in range(width)]
        self._slots = anyio.Semaphore(width)

    async def __call__(self, function: Callable[..., T], *arguments: Any, limit: float | None = None) -> T:
        async with self._slots, self._turn():
            worker = self._idle.pop(0) if self._idle else self._start()
            if not worker.is_alive:  # killed from outside while idle, which is no fault of this call
                worker.kill()
                worker = self._start()
            try:
                return cast(T, await worker.call(function, arguments, limit))
            finally:
                if worker.is_alive:
                    self._idle.append(worker)

    async def renew(self) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        workers, self._idle = self._idle, []
        async with contextlib.AsyncExitStack() as stack:  # each is ended, whatever interrupts the others
            for worker in workers:
                stack.push_async_callback(worker.end)


@dataclass(frozen=True, eq=False)
class Lease:
    """One tuner's way to the processors that its two kinds of work run on. An empty set stands for all of them.

    No two timings overlap, and no other work runs on the processors of a timing. Turns come in the order of asking,
    but a tuner's other work may pass its own timing, which keeps every core busy through a burst of builds. That wait
    still ends, because the tuner has only so many trials in flight.
    """

    general: frozenset[int] = frozenset()
    timing: frozenset[int] = frozenset()

    def shared(self) -> contextlib.AbstractAsyncContextManager[None]:
        return _turns.taken(_Claim(self, self.general, is_timing=False))

    def exclusive(self) -> contextlib.AbstractAsyncContextManager[None]:
        return _turns.taken(_Claim(self, self.timing, is_timing=True))


@dataclass(frozen=True, eq=False)
class _Claim:
    lease: Lease
    cpus: frozenset[int]
    is_timing: bool
    granted: Future[None] = field(default_factory=Future)

    def clashes(self, other: _Claim) -> bool:
        if self.is_timing == other.is_timing:
            return self.is_timing
        return not (self.cpus and other.cpus and self.cpus.isdisjoint(other.cpus))

    def may_pass(self, earlier: _Claim) -> bool:
        return not self.clashes(earlier) or (earlier.lease is self.lease and not self.is_timing)


class _Turns:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._held: list[_Claim] = []
        self._waiting: list[_Claim] = []

    @contextlib.asynccontextmanager
    async def taken(self, claim: _Claim) -> AsyncIterator[None]:
        try:
            with self._lock:
                self._waiting.append(claim)
                self._grant()
            if not claim.granted.done():
                await asyncio.wrap_future(claim.granted)
            yield
        finally:
            with self._lock:
                (self._held if claim in self._held else self._waiting).remove(claim)
                self._grant()

    def _grant(self) -> None:
        waiting: list[_Claim] = []
        for claim in self._waiting:
            if any(map(claim.clashes, self._held)) or not all(map(claim.may_pass, waiting)):
                waiting.append(claim)
                continue
            self._held.append(claim)
            if claim.granted.set_running_or_notify_cancel():  # or its task is on its way to give the turn back
                claim.granted.set_result(None)
        self._waiting = waiting


def _start_afresh() -> None:
    """The threads that held turns do not come along into a forked child."""
    global _turns
    _turns = _Turns()


_turns = _Turns()
os.register_at_fork(after_in_child=_start_afresh)
