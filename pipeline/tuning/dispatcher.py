"""Turning the scheduler's choices and the search's proposals into candidates, and following them until recorded."""

from __future__ import annotations

import contextlib
import functools
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

import anyio
from anyio.abc import ObjectReceiveStream, ObjectSendStream
from anyio.streams.memory import MemoryObjectReceiveStream

from pipeline.policy import scheduler
from pipeline.policy.loading import blaming
from pipeline.tuning.journal import Journal
from pipeline.tuning.proposer import Proposer
from pipeline.tuning.settings import Settings
from stages.build import Builder
from stages.flow.messages import Built, Candidate, Failed
from stages.ir.schedule import Schedule
from stages.ir.target import Target
from stages.ir.task import Plan
from store.events import Cause, Choice, Event, Retime, Retired, Trial, Twin
from store.state import State, TaskState, schedule_key

_GATHERING_SECONDS = 0.005  # a commit costs far more than one more event in it
_BATCH = 4  # trials for one choice of task
_LOOKS = 3  # at an incumbent, while its retimes are void
_LAST_LOOK_SECONDS = 1.0  # past the budget, for apparent winners


class InFlight:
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


class Dispatcher:
    """`relatives` is the state of tasks in the log that are near the model's."""

    def __init__(
        self,
        plan: Plan,
        target: Target,
        settings: Settings,
        journal: Journal,
        builder: Builder,
        proposer: Proposer,
        relatives: State,
        deadline: float,
    ) -> None:
        self._plan, self._target, self._settings, self._journal = plan, target, settings, journal
        self._builder, self._proposer, self._deadline = builder, proposer, deadline
        proposer.learn_from((relatives, journal.state) if settings.transfer else ())
        self.flight = InFlight(journal)
        self._rounds_left = settings.rounds or math.inf
        self._choices_left = 0  # in this round

    @property
    def capacity(self) -> int:
        """A new batch starts when no more than this is in flight: enough to keep every builder busy."""
        return max(_BATCH, 2 * self._builder.offload.width)

    async def dispatch(self, outbox: ObjectSendStream[Candidate], in_bursts: bool) -> str:
        """Returns why it stopped, once nothing is in flight. Until then a twin may give back its place as a trial.

        Where builds and timing take turns, cores idle at both ends of each turn of building. `in_bursts` makes those
        turns fewer and longer, and the search then knows more results when it is asked.
        """
        low, is_full, has_caught_up = 1 if in_bursts else self.capacity, False, False
        async with outbox:
            await self._recheck_rivals(outbox)
            await self._follow_up(outbox, self._plan.tasks)
            while True:
                is_full = self.flight.trials > (low if is_full else self.capacity)
                is_busy = self.flight or self.flight.has_news()
                # A default that is broken would have the blame put on all that is timed against it.
                is_in_doubt = is_busy and self._journal.run.doubted_defaults
                if not (stopped := self._bound_reached()) and not is_full and not is_in_doubt:
                    await self._next_batch(outbox)
                elif is_busy:
                    await self._journal.until(self.flight.has_news)
                elif stopped and self._journal.run.postponed and not has_caught_up:
                    has_caught_up = True
                    await self._follow_up(outbox, sorted(self._journal.run.postponed), even_postponed=True)
                elif stopped:
                    return stopped
                await self._follow_up(outbox, self.flight.take_news())

    def _state(self, key: str) -> TaskState:
        return self._journal.state.tasks[key, self._target.name]

    async def _send(
        self, outbox: ObjectSendStream[Candidate], key: str, schedules: Sequence[Schedule], *, retime: bool = False
    ) -> None:
        task, state = self._plan.tasks[key], self._state(key)
        default, incumbent = Schedule.from_json(state.defined.default), Schedule.from_json(state.schedule)
        usual = self._journal.run.default_ms.get(key)
        candidates = [
            Candidate(
                task, self._target, each, incumbent, state.score if each != incumbent else 1.0, default, retime, usual
            )
            for each in schedules
        ]
        for candidate in candidates:
            self.flight.add(candidate)
        for candidate in candidates:
            await outbox.send(candidate)

    async def _recheck_rivals(self, outbox: ObjectSendStream[Candidate]) -> None:
        """A score from the log stands only for the code that was measured. Other code has to earn it again.

        That includes the default's, since every score is a ratio to it. So has a score from a disturbed timing.
        A default that has failed gets another look, or each schedule timed against it would take the blame.
        """

        async def look_again(key: str, schedule: Schedule) -> None:
            await self._send(outbox, key, [schedule], retime=True)
            await self._journal.until(lambda: key not in self.flight.retiming)

        async def is_as_measured(key: str, schedule: Schedule, digest: str | None) -> bool:
            built = await self._builder.build(Candidate(self._plan.tasks[key], self._target, schedule))
            return isinstance(built, Built) and built.functions[0].digest == digest

        async def settle(key: str) -> None:
            state = self._state(key)
            looks = Counter[Schedule]()
            while (incumbent := state.incumbent) and looks[schedule := Schedule.from_json(incumbent.schedule)] < _LOOKS:
                if not state.is_in_doubt and await is_as_measured(key, schedule, incumbent.digest):
                    break
                looks[schedule] += 1
                await look_again(key, schedule)
            default, tried = (
                Schedule.from_json(state.defined.default),
                state.tried.get(schedule_key(state.defined.default)),
            )
            has_failed = tried and tried.ratio is None
            if has_failed or (state.baseline and not await is_as_measured(key, default, state.baseline)):
                await look_again(key, default)

        async with anyio.create_task_group() as tasks:
            for key in (key for key, weight in self._journal.run.started.weights.items() if weight):
                tasks.start_soon(settle, key)

    async def _follow_up(
        self, outbox: ObjectSendStream[Candidate], keys: Iterable[str], even_postponed: bool = False
    ) -> None:
        """After a void retime the machine may still be busy, so the next waits for another trial of the task."""
        run = self._journal.run
        if failing := scheduler.failing_tasks(run):
            await self._journal.commit(failing)
        if anyio.current_time() > self._deadline + _LAST_LOOK_SECONDS:
            return  # they stay in the log as challengers, for the next run
        for key in keys:
            if key in self.flight.retiming or run.excludes(key) or (key in run.postponed and not even_postponed):
                continue
            state = self._state(key)
            if schedule := state.defined.default if key in run.doubted_defaults else scheduler.challenger(state):
                await self._send(outbox, key, [Schedule.from_json(schedule)], retime=True)

    def _trials_left(self) -> float:
        most = math.inf if self._settings.trials is None else self._settings.trials
        return most - self._journal.run.trials - self.flight.trials

    def _bound_reached(self) -> str | None:
        retired = self._journal.run.retired
        if self._trials_left() <= 0:
            return "trials"
        if self._rounds_left <= 0 and self._choices_left <= 0:
            return "rounds"
        if len(retired) == len(self._plan.tasks):
            return "converged" if any(each.cause == "converged" for each in retired.values()) else "exhausted"
        return "budget" if anyio.current_time() >= self._deadline else None

    async def _next_batch(self, outbox: ObjectSendStream[Candidate]) -> None:
        journal, policy, target = self._journal, self._settings.scheduler, self._target.name
        run, seen, in_flight = journal.run, journal.run.last, self.flight.counts()

        async def retire(cause: Cause, reasons: Mapping[str, str]) -> None:
            if reasons:
                await journal.commit(
                    [Retired(key, target, cause, why, seen, in_flight) for key, why in reasons.items()]
                )

        with blaming(str(policy)):
            decision = scheduler.decide(journal.state, run, policy.function, in_flight, self._settings.min_gain)
        # NumPy's strings are equal to Python's, and cannot go into the log.
        await retire("converged", {str(key): str(why) for key, why in decision.retire.items()})
        if decision.task is None:
            return
        key = str(decision.task)
        if self._choices_left <= 0:
            self._choices_left, self._rounds_left = len(self._plan.tasks) - len(run.retired), self._rounds_left - 1
        self._choices_left -= 1
        if batch := await self._batch(key):
            await journal.commit([Choice(key, target, policy.name, seen, in_flight, len(batch))])
            await self._send(outbox, key, batch)
            return
        tried, space = self._taken(key), self._state(key).defined.space
        why = f"{self._settings.search} proposed nothing more, after {tried} of its {space} schedules"
        await retire("exhausted", {key: why if tried < space else f"all {space} of its schedules have been tried"})

    def _taken(self, key: str) -> int:
        return len(self._state(key).tried) + len(self.flight.pending(key))

    async def _batch(self, key: str) -> list[Schedule]:
        """A search that proposes nothing may be waiting for results, so it is asked again once it has them all."""
        state, pending = self._state(key), self.flight.pending(key)
        default = Schedule.from_json(state.defined.default)
        batch = [] if schedule_key(state.defined.default) in state.tried or default in pending else [default]
        if count := int(min(_BATCH, self._trials_left())) - len(batch):
            batch += await self._proposer.propose(self._plan.tasks[key], state, pending + batch, count)
        if batch or not pending or self._taken(key) >= state.defined.space:
            return batch
        await self._journal.until(lambda: not self.flight.pending(key))
        return await self._batch(key)
