"""Keeping other work off a node's cores.

Ray counts cores and does not say which, so the only way to have some alone is to reserve them all. One reservation
serves many calls. It ends when the node falls idle, and after a few seconds in any case, so that others get their turn.
"""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator

import anyio

from pipeline.workers.cluster import NodeBusyError
from stages.flow.waiting import Changes

_TURN_SECONDS = 3.0
_PATIENCE_SECONDS = 5.0  # longer than another coordinator's turn
_FIRST_CALL_SECONDS = 1.0  # for the coordinator to learn that the cores are there
_NEXT_CALL_SECONDS = 0.05
_RETRY_SECONDS = 0.5


class Reservation:
    """`request` asks Ray for the cores, has `hold` called once they are granted, and returns after their release."""

    def __init__(self, request: Callable[[], Awaitable[object]]) -> None:
        self._request, self._changes = request, Changes()
        self._requesting: asyncio.Task[None] | None = None
        self._is_held = False
        self._turn_ends = 0.0
        self._waiting = self._users = self._uses = 0

    async def hold(self) -> None:
        self._is_held, self._turn_ends = True, anyio.current_time() + _TURN_SECONDS
        self._uses, seen, seconds = 0, 0, _FIRST_CALL_SECONDS
        self._changes.announce()
        try:
            while await self._is_used_after(seen, seconds):
                await self._changes.until(lambda: not self._users)
                seen, seconds = self._uses, _NEXT_CALL_SECONDS
        finally:
            self._is_held = False
            self._changes.announce()

    async def granted(self) -> None:
        with self._wanted():
            await self._changes.until(lambda: self._is_held)

    @contextlib.asynccontextmanager
    async def use(self, follows_up: bool) -> AsyncIterator[None]:
        """Work that follows up on what only this node has is let in after the turn has ended."""

        def is_let_in() -> bool:
            return self._is_held and (follows_up or anyio.current_time() < self._turn_ends)

        with self._wanted():
            while not is_let_in():
                await self._changes.until(lambda: not self._is_held)
                if not await self._changes.until(lambda: self._is_held, _PATIENCE_SECONDS):
                    raise NodeBusyError("other work holds its cores")
        self._users, self._uses = self._users + 1, self._uses + 1
        self._changes.announce()
        try:
            yield
        finally:
            self._users -= 1
            self._changes.announce()

    async def _is_used_after(self, seen: int, seconds: float) -> bool:
        return await self._changes.until(lambda: self._uses > seen, seconds)

    @contextlib.contextmanager
    def _wanted(self) -> Iterator[None]:
        self._waiting += 1
        if not self._requesting or self._requesting.done():
            # It outlives a call that gives up, which keeps the node's place in Ray's queue.
            self._requesting = asyncio.create_task(self._keep_requesting())
        try:
            yield
        finally:
            self._waiting -= 1

    async def _keep_requesting(self) -> None:
        while self._waiting:
            try:
                await self._request()
            except Exception:  # Ray ends its tasks as it sees fit, as when memory is short
                await anyio.sleep(_RETRY_SECONDS)
