"""Taking turns on the cores, among all the tuners of a process, whatever their threads and event loops."""

from __future__ import annotations

import asyncio
import contextlib
import os
import threading
from collections.abc import AsyncIterator
from concurrent.futures import Future
from dataclasses import dataclass, field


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
