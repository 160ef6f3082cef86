"""Tasks of one event loop that wait for each other: for a change of state, or for a value that one of them makes."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Awaitable, Callable, Hashable
from typing import Generic, TypeVar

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


Value = TypeVar("Value")


class AsyncLruCache(Generic[Value]):
    """Keeps the `most` values that were used last. Those who ask for one that is being made wait for it."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._values: OrderedDict[Hashable, Value] = OrderedDict()
        self._making: dict[Hashable, anyio.Event] = {}

    def __contains__(self, key: Hashable) -> bool:
        return key in self._values or key in self._making

    async def get(self, key: Hashable, make: Callable[[], Awaitable[Value]]) -> Value:
        while made := self._making.get(key):
            await made.wait()
        value = self._values.pop(key) if key in self._values else await self._made(key, make)
        self._values[key] = value
        if len(self._values) > self._most:
            self._values.popitem(last=False)
        return value

    async def _made(self, key: Hashable, make: Callable[[], Awaitable[Value]]) -> Value:
        self._making[key] = anyio.Event()
        try:
            return await make()
        finally:
            self._making.pop(key).set()
