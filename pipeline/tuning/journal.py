"""A run's view of its log: events go in, and come out as state once they are committed."""

from __future__ import annotations

import itertools
from collections import deque
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from typing import TypeAlias

import anyio
import anyio.to_thread

from stages.errors import LogError
from stages.flow.waiting import Changes
from store.events import Event
from store.format import Log, label
from store.reader import read_page
from store.state import RunState, State
from store.writer import LogWriter

_EVENTS_KEPT = 1024  # a follower that is further behind reads the file

_Batch: TypeAlias = tuple[Sequence[Event], Callable[[], None]]


class Journal:
    def __init__(self, path: Log, writer: LogWriter, state: State) -> None:
        self.state = state
        self._path, self._writer = path, writer
        self._recent: deque[Event] = deque(maxlen=_EVENTS_KEPT)
        self._waiting: dict[object, _Batch] = {}
        self._turn = anyio.Lock(fast_acquire=True)
        self._first: int | None = None
        self._changes = Changes()
        self._is_closed = False

    @property
    def run(self) -> RunState:
        return self.state.runs[self._writer.run]

    def take_in(self, earlier: State) -> None:
        """What the log says of the tasks, once they are known. Whoever holds the state sees it."""
        vars(self.state).update(vars(earlier), studies=self.state.studies, seq=max(self.state.seq, earlier.seq))

    async def commit(self, events: Sequence[Event], then: Callable[[], None] = lambda: None) -> None:
        """`then` is called in one step with the change of the state. Those who wait for a commit share the next."""
        self._waiting[ticket := object()] = events, then
        try:
            async with self._turn:
                if ticket in self._waiting:
                    await self._commit(dict(self._waiting))
        finally:
            self._waiting.pop(ticket, None)

    async def _commit(self, batches: Mapping[object, _Batch]) -> None:
        for event in await self._writer.append([event for events, _ in batches.values() for event in events]):
            self.state.apply(event)
            self._recent.append(event)
            self._first = self._first or event.seq
        for ticket, (_, then) in batches.items():
            self._waiting.pop(ticket, None)
            then()
        self._changes.announce()

    def close(self) -> None:
        self._is_closed = True
        self._changes.announce()

    async def until(self, condition: Callable[[], object]) -> None:
        await self._changes.until(condition)

    async def follow(self) -> AsyncIterator[Event]:
        """This run's events from its first. However slowly they are taken, the run does not wait."""
        await self.until(lambda: self._first or self._is_closed)
        seq, number = (self._first or 1) - 1, 0
        while self._recent and (number < self._recent[-1].number or not self._is_closed):
            await self.until(lambda: self._recent[-1].number > number or self._is_closed)  # noqa: B023
            if self._recent[0].number > number + 1:
                events = await anyio.to_thread.run_sync(read_page, self._path, seq)
                if not events:
                    raise LogError(f"the log {label(self._path)} has lost this run's events. Was it replaced?")
            else:
                events = list(itertools.islice(reversed(self._recent), self._recent[-1].number - number))[::-1]
            for event in events:
                if event.run == self._writer.run:  # others in this process may be writing too
                    if event.number > self._recent[-1].number:
                        break  # it is in the file, and not yet in the state
                    yield event
                    number = event.number
                seq = event.seq
