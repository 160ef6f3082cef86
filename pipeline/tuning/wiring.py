"""The stages, joined by bounded streams in a task group.

A user's stage runs between the built-in ones, guarded so that nothing it does can stall the run or spoil the log.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Coroutine, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import anyio
import anyio.lowlevel
import msgspec
from anyio.abc import ObjectReceiveStream, ObjectSendStream, TaskGroup

from pipeline.policy.loading import blaming
from pipeline.tuning.dispatcher import Dispatcher
from pipeline.tuning.settings import Settings
from pipeline.tuning.stopping import Stopping
from pipeline.workers import Workers
from stages.build import Builder, build
from stages.check import check
from stages.create import Model
from stages.errors import PipelineError
from stages.flow.messages import Built, Candidate, Failed, Passed, Ran
from stages.flow.offload import cause_of
from stages.ir.task import Plan
from stages.record import record
from stages.record.stage import event_of
from stages.run import Runner, run
from store.events import Retime, Trial

Stage: TypeAlias = Callable[[ObjectReceiveStream[Any], ObjectSendStream[Any]], Coroutine[Any, Any, None]]

#: The places for a stage, in their order, and what it sends there.
SENDS: Mapping[str, tuple[type, ...]] = {
    "create": (Plan,),
    "after_create": (Plan,),
    "build": (Built, Failed),
    "after_build": (Built, Failed),
    "run": (Ran, Failed),
    "after_run": (Ran, Failed),
    "check": (Passed, Failed),
    "after_check": (Passed, Failed),
    "record": (Trial, Retime),
}
_CONCLUSIONS = ("ms", "default_ms", "ratio", "score", "seconds")  # the numbers that are a record stage's own
_LOOKS = 10  # at the clock, within a stage's patience
_OVERTIME_SECONDS = 2.0  # past the budget, after which trials still in flight are given up
_LAST_CALL_SECONDS = 1.75  # past the budget, and just before that
_DRAINING_SECONDS = 0.75  # after a stop, for what has been measured to be checked and recorded
_FRONT = ("build", "after_build", "run")  # the places that are cancelled when trials are given up
_PATIENCE = 10  # times the timeout, for a user's stage to answer


def stages_of(stages: object) -> dict[str, Stage]:
    if not isinstance(stages, Mapping):
        raise PipelineError(f"stages must be a mapping from a place to an async function, not {stages!r}.")
    for place, stage in stages.items():
        if place not in SENDS:
            raise PipelineError(f"stages have no place {place!r}. Choose from {', '.join(SENDS)}.")
        if not callable(stage):
            raise PipelineError(f"stages are async functions of an inbox and an outbox, not {stage!r}.")
    return dict(stages)


@dataclass
class _Debt:
    """What a stage has yet to do: answer a message, or else end."""

    message: Any
    seconds: float = 0.0  # for which we have listened. Time in which the next stage holds it up does not count
    is_taken: bool = False


async def supervise(
    inbox: ObjectReceiveStream[Any],
    outbox: ObjectSendStream[Any],
    *,
    place: str,
    stage: Stage,
    builder: Builder,
    patience: float,
    last_call: float = math.inf,
) -> None:
    """Pass on the answers of `stage`: one for each message, within `patience` seconds, and fitting it.

    If we are about to be cancelled, its inbox ends at `last_call`. A stage that is slow may then be cut short, but one
    that has dropped a message ends without it, and so is found out.
    """
    to_stage, messages = anyio.create_memory_object_stream[Any]()
    to_us, answers = anyio.create_memory_object_stream[Any]()
    owed: list[_Debt] = []
    ending: list[_Debt] = []
    feeding = anyio.CancelScope(deadline=last_call)

    def fault(problem: str) -> PipelineError:
        return PipelineError(
            f"the stage {place} {problem}. A stage sends one message for each that it is given, and ends when its "
            "inbox does. All that was recorded is kept; put that right and run again."
        )

    async def feed() -> None:
        with feeding:
            async for message in inbox:
                owed.append(debt := _Debt(message))
                await to_stage.send(message)
                debt.is_taken, debt.seconds = True, -math.inf if place == "create" else 0.0  # loading may take long
        ending.append(_Debt(None))
        to_stage.close()

    async def host() -> None:
        # It gets clones, so that closing them as it fails tells nobody before its error does.
        with to_us, messages.clone() as its_inbox, to_us.clone() as its_outbox, blaming(f"the stage {place}"):
            try:
                await stage(its_inbox, its_outbox)
            except ExceptionGroup as group:
                raise cause_of(group) from None

    async def next_answer() -> Any:
        while True:
            if late := next((debt for debt in owed or ending if debt.seconds > patience), None):
                undone = f"sent nothing for {_described(late.message)}" if owed else "did not end"
                raise fault(f"{undone} in {patience:g} s (a longer `timeout` gives it more)")
            start, waiting = anyio.current_time(), list(owed or ending)
            try:
                with anyio.move_on_after(patience / _LOOKS):
                    return await answers.receive()
            finally:
                for debt in waiting:
                    debt.seconds += anyio.current_time() - start

    async def pass_on() -> None:
        while True:
            try:
                answer = await next_answer()
            except anyio.EndOfStream:
                return
            if not isinstance(answer, SENDS[place]):
                raise fault(f"sent {type(answer).__name__}, not {' or '.join(each.__name__ for each in SENDS[place])}")
            if not (debt := next((debt for debt in owed if _answers(answer, debt.message)), None)):
                raise fault(f"sent a {type(answer).__name__} that it was not asked for, or sent it twice")
            owed[:] = [each for each in owed if each is not debt]
            if problem := _misfit(answer, debt.message) or await _foreign_code(answer, builder):
                raise fault(f"{problem}, for {_described(debt.message)}")
            await outbox.send(answer)

    async with inbox, outbox, to_stage, messages, to_us, answers:
        async with anyio.create_task_group() as group:
            group.start_soon(feed)
            group.start_soon(host)
            await pass_on()
            await anyio.lowlevel.checkpoint()  # for `feed` to see the end of a short inbox
            group.cancel_scope.cancel()
        if dropped := [debt for debt in owed if debt.is_taken or not feeding.cancelled_caught]:
            raise fault(f"ended with nothing sent for {_described(dropped[0].message)}")
        if not ending:
            raise fault("ended too soon")
        if feeding.cancelled_caught:
            await anyio.sleep_forever()  # closing the inbox would be an error to the stage before


def _candidate(message: object) -> Candidate | None:
    if isinstance(message, Built | Ran | Passed | Failed):
        return message.candidate
    return message if isinstance(message, Candidate) else None


def _described(message: object) -> str:
    return f"{each.schedule} of {each.task.name}" if (each := _candidate(message)) else "the model"


def _answers(answer: object, message: object) -> bool:
    asked = _candidate(message)
    if asked and isinstance(answer, Trial | Retime):
        about = asked.task.key, asked.schedule.to_json(), asked.retime
        return (answer.task, answer.schedule, isinstance(answer, Retime)) == about
    return _candidate(answer) == asked


def _digests(message: object) -> tuple[str, ...] | None:
    built = message.built if isinstance(message, Ran) else message
    if isinstance(built, Built):
        return tuple(function.digest for function in built.functions)
    return tuple(message.digests) if isinstance(message, Passed) else None


def _misfit(answer: object, message: Any) -> str | None:
    if isinstance(answer, Trial | Retime):
        theirs, ours = (msgspec.to_builtins(each, enc_hook=repr) for each in (answer, event_of(message)))
        field = _altered(theirs, ours, "", may_win=isinstance(message, Passed))
        return field and f"recorded a {field} that does not follow from the measurement"
    if isinstance(message, Failed) and not isinstance(answer, Failed):
        return "turned a failure into a success"
    if isinstance(answer, Ran | Passed) and _digests(answer) != _digests(message):
        return "answered for other code than it was given"
    return None


async def _foreign_code(answer: object, builder: Builder) -> str | None:
    """`compile` makes the code of a schedule anew, so one may take over only if that is the code that was checked.

    None takes over without being timed again, and so the many first trials are spared this second build.
    """
    if isinstance(answer, Built) and answer.candidate.retime:
        own = await builder.build(answer.candidate)
        return None if _digests(own) == _digests(answer) else "sent other code than `compile` would make"
    return None


def _altered(theirs: Any, ours: Any, field: str, may_win: bool) -> str | None:
    """The first field of an event that differs in more than a conclusion or a reason."""
    if isinstance(ours, dict) and isinstance(theirs, dict) and theirs.keys() == ours.keys():
        return next(filter(None, (_altered(theirs[key], ours[key], key, may_win) for key in ours)), None)
    if isinstance(ours, list) and isinstance(theirs, list) and len(theirs) == len(ours):
        return next(filter(None, (_altered(*pair, field, may_win) for pair in zip(theirs, ours, strict=True))), None)
    if field in _CONCLUSIONS and ours is not None and type(theirs) is float and 0 < theirs < math.inf:
        return None
    if field in ("disturbed", "void") and type(theirs) is type(ours):
        return None
    if (field == "reason" and isinstance(theirs, str)) or (field == "won" and may_win and isinstance(theirs, bool)):
        return None
    return None if type(theirs) is type(ours) and theirs == ours else field


@dataclass(frozen=True)
class Wiring:
    settings: Settings
    workers: Workers
    builder: Builder
    users: Mapping[str, Stage]  # by place

    async def plan(self, model: Model, create: Stage) -> Plan:
        to_create, models = anyio.create_memory_object_stream[Model](1)
        with to_create:
            to_create.send_nowait(model)
        async with anyio.create_task_group() as group:
            async with _chain(group, models, self._at("create", create), 1) as plans:
                made: list[Plan] = [each async for each in plans]
        return made[0]

    async def search(self, plan: Plan, dispatcher: Dispatcher, stopping: Stopping, deadline: float) -> str:
        """Returns why it ended."""
        settings, workers, size, stopped = self.settings, self.workers, 2 * dispatcher.capacity, "budget"
        runner = Runner(workers.timing, repeat=settings.repeat, seed=settings.seed, timeout=settings.timeout, plan=plan)
        last_call = deadline + _LAST_CALL_SECONDS
        building = self._at("build", functools.partial(build, builder=self.builder), last_call)
        running, *after_run = self._at("run", functools.partial(run, runner=runner), last_call)
        checking = self._at("check", functools.partial(check, offload=workers.general, again=runner.measure))
        to_build, candidates = anyio.create_memory_object_stream[Candidate](size)
        to_check, ran = anyio.create_memory_object_stream[Any](size)
        # The front is cancelled first. What has been measured by then drains through the back.
        with to_build, to_check, stopping.scope(grace=_DRAINING_SECONDS):
            async with anyio.create_task_group() as back:
                events = _chain(back, ran, [*after_run, *checking, *self._at("record", record)], size)
                back.start_soon(dispatcher.flight.record, events)
                with stopping.scope(deadline=deadline + _OVERTIME_SECONDS):
                    async with anyio.create_task_group() as front:
                        built = _chain(front, candidates, [*building, dispatcher.flight.sift], size)
                        front.start_soon(running, built, to_check)
                        stopped = await dispatcher.dispatch(to_build, workers.take_turns)
        return stopped

    def _at(self, name: str, built_in: Stage, last_call: float = math.inf) -> list[Stage]:
        """That stage or its replacement, and any extra one after it."""
        patience = _PATIENCE * self.settings.timeout
        watch = functools.partial(supervise, builder=self.builder, patience=patience)
        places = [place for place in (name, f"after_{name}") if place in self.users]
        theirs: list[Stage] = [
            functools.partial(
                watch, place=place, stage=self.users[place], last_call=last_call if place in _FRONT else math.inf
            )
            for place in places
        ]
        return theirs if name in self.users else [built_in, *theirs]


def _chain(
    group: TaskGroup, inbox: ObjectReceiveStream[Any], stages: Sequence[Stage], size: int
) -> ObjectReceiveStream[Any]:
    """Start the stages, each feeding the next, and return what the last sends."""
    for stage in stages:
        outbox, following = anyio.create_memory_object_stream[Any](size)
        group.start_soon(stage, inbox, outbox)
        inbox = following
    return inbox
