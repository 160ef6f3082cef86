"""The candidates that have been sent and not yet recorded. Among them, code that is identical is timed once."""

from __future__ import annotations

import contextlib
import functools
from collections import defaultdict
from collections.abc import Sequence

import anyio
from anyio.abc import ObjectReceiveStream, ObjectSendStream
from anyio.streams.memory import MemoryObjectReceiveStream

from pipeline.tuning.journal import Journal
from stages.ir.messages import Built, Candidate, Failed
from stages.ir.schedule import Schedule
from store.events import Event, Retime, Trial, Twin

_GATHERING_SECONDS = 0.005  # a commit costs far more than one more event in it


class Flight:
    def __init__(self, journal: Journal) -> None:
        self.retiming: set[str] = set()  # the keys of tasks
        self._journal = journal
        self._trials: defaultdict[str, list[Schedule]] = defaultdict(list)
        self._running: dict[tuple[str, Schedule], str] = {}  # the digests of trials that are past their build
        self._waiting: list[Twin] = []  # for the outcome of their originals
        self._news: dict[str, None] = {}

    def __len__(self) -> int:
        return self.trials + len(self.retiming)

    def has_news(self) -> bool:
        return bool(self._news)

    def take_news(self) -> list[str]:
        """The keys of the tasks that have had an outcome since the last call."""
        news, self._news = self._news, {}
        return list(news)

    @property
    def trials(self) -> int:
        return sum(map(len, self._trials.values()))

    def counts(self) -> dict[str, int]:
        return {key: len(schedules) for key, schedules in self._trials.items() if schedules}

    def pending(self, key: str) -> list[Schedule]:
        return list(self._trials[key])

    def add(self, candidate: Candidate) -> None:
        if candidate.retime:
            self.retiming.add(candidate.task.key)
        else:
            self._trials[candidate.task.key].append(candidate.schedule)

    async def record(self, inbox: ObjectReceiveStream[Event]) -> None:
        """Outcomes that come during a commit, or just after it, share the next."""
        async with inbox:
            async for event in inbox:
                events = [event]
                with contextlib.suppress(anyio.WouldBlock, anyio.EndOfStream):
                    while isinstance(inbox, MemoryObjectReceiveStream):
                        events.append(inbox.receive_nowait())
                await self.commit(events)
                await anyio.sleep(_GATHERING_SECONDS)

    async def commit(self, events: Sequence[Event]) -> None:
        """A candidate is in flight until the state has its outcome."""
        while events:
            await self._journal.commit(events, functools.partial(self._land, events))
            events = self._take_settled()

    def _land(self, events: Sequence[Event]) -> None:
        for event in events:
            assert isinstance(event, Trial | Twin | Retime)
            self._news[event.task] = None
            if isinstance(event, Retime):
                self.retiming.remove(event.task)
            else:
                self._trials[event.task].remove(schedule := Schedule.from_json(event.schedule))
                self._running.pop((event.task, schedule), None)

    async def sift(self, inbox: ObjectReceiveStream[Built | Failed], outbox: ObjectSendStream[Built | Failed]) -> None:
        """Between build and run. A twin goes no further, and is recorded once its original has been."""
        async with inbox, outbox:
            async for message in inbox:
                if isinstance(message, Built) and not message.candidate.retime:
                    candidate, digest = message.candidate, message.functions[0].digest
                    key, target, schedule = candidate.task.key, candidate.target.name, candidate.schedule
                    if original := self._original(message):
                        seconds = round(message.seconds, 4)
                        self._waiting.append(Twin(key, target, schedule.to_json(), original.to_json(), digest, seconds))
                        await self.commit(self._take_settled())
                        continue
                    self._running[key, schedule] = digest
                await outbox.send(message)

    def _original(self, built: Built) -> Schedule | None:
        """The default is nobody's twin, whichever is built first: its own trial says whether the task can be tuned."""
        candidate, (digest, *rivals) = built.candidate, (function.digest for function in built.functions)
        key, state = candidate.task.key, self._journal.state.tasks[candidate.task.key, candidate.target.name]
        if candidate.schedule == candidate.default:
            return None
        if digest in rivals:
            return candidate.incumbent
        if digest in state.originals:
            return Schedule.from_json(state.originals[digest].schedule)
        return next((each for (task, each), its in self._running.items() if (task, its) == (key, digest)), None)

    def _take_settled(self) -> list[Twin]:
        settled = [each for each in self._waiting if Schedule.from_json(each.original) not in self._trials[each.task]]
        self._waiting = [each for each in self._waiting if each not in settled]
        return settled
