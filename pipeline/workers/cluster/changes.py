"""Waiting for a condition on state that one event loop owns."""

from __future__ import annotations

from collections.abc import Callable

import anyio


class Changes:
    def __init__(self) -> None:
        self._next = anyio.Event()

    def announce(self) -> None:
        self._next.set()
        self._next = anyio.Event()

    async def until(self, condition: Callable[[], object], seconds: float | None = None) -> bool:
        """Whether it came true in time."""
        with anyio.move_on_after(seconds):
            while not condition():
                await self._next.wait()
        return bool(condition())
