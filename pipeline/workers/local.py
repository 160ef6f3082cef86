"""Workers on this machine."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar, cast

import anyio

from pipeline.workers.lease import Lease
from pipeline.workers.process import WorkerProcess
from pipeline.workers.protocol import Workers
from stages.ir import system
from stages.ir.target import CudaTarget, Target

T = TypeVar("T")

_MOST_BUILDERS = 8
_MAIN = "pipeline.workers.child"


@dataclass(frozen=True)
class Placement:
    """No processors are named when the two kinds of work must take turns on the same ones."""

    builders: int
    general: frozenset[int] = frozenset()
    timing: frozenset[int] = frozenset()


def place(cores: Sequence[frozenset[int]], quota: float, threads: int) -> Placement:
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
    placement = place(system.physical_cores(), system.cpu_quota(), machine.threads)
    lease = Lease(placement.general, placement.timing)
    cpu_threads = 0 if isinstance(machine, CudaTarget) else machine.threads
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
