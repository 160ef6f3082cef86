"""Taking turns on the cores."""

from __future__ import annotations

import contextlib
from collections.abc import AsyncIterator

import anyio
from anyio.lowlevel import RunVar


class Lease:
    """Timing holds it alone; all other work shares it.

    Sharers may join while a timing waits, which keeps every core busy through a burst of builds. The wait still
    ends, because only so many trials are in flight.
    """

    def __init__(self) -> None:
        self._sharers = 0
        self._is_held = False
        self._released = anyio.Event()

    @staticmethod
    def of_this_loop() -> Lease:
        """All tuners on one event loop have the same, so no two of them time at once."""
        if (lease := _LEASE.get(None)) is None:
            _LEASE.set(lease := Lease())
        return lease

    def _announce(self) -> None:
        self._released.set()
        self._released = anyio.Event()

    @contextlib.asynccontextmanager
    async def shared(self) -> AsyncIterator[None]:
        while self._is_held:
            await self._released.wait()
        self._sharers += 1
        try:
            yield
        finally:
            self._sharers -= 1
            self._announce()

    @contextlib.asynccontextmanager
    async def exclusive(self) -> AsyncIterator[None]:
        while self._is_held or self._sharers:
            await self._released.wait()
        self._is_held = True
        try:
            yield
        finally:
            self._is_held = False
            self._announce()


_LEASE: RunVar[Lease] = RunVar("lease")
