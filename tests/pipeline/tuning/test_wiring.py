import asyncio
import dataclasses
import math

import anyio
import msgspec
import numpy as np
import pytest

import pipeline
from pipeline import PipelineError
from pipeline.policy.verification import verify
from pipeline.tuning.wiring import supervise
from stages.build import Builder, build
from stages.check import check
from stages.create import create
from stages.ir import Built, Candidate, Failed, Passed, Schedule
from stages.record import record
from stages.record.stage import event_of
from stages.run import Runner, run
from store import read_events
from tests.support import faults
from tests.support.faults import default_of, only_task, relu_model
from tests.support.inline import Inline, inline_workers, tune
from tests.support.processes import PATIENCE


@pytest.fixture(autouse=True)
def brief_confirmation(monkeypatch):
    for name in ("_SIFTING_SECONDS", "_CONFIRMING_SECONDS"):
        monkeypatch.setattr(f"pipeline.tuning.adoption.confirmation.{name}", 0.01)


def each(answers):
    """The stage that sends `answers(message)` for each message."""

    async def stage(inbox, outbox):
        async for message in inbox:
            for answer in answers(message):
                await outbox.send(answer)

    return stage


def of_kind(log, kind):
    return [event for event in read_events(log) if event.kind == kind] if log.exists() else []


async def test_every_place_takes_a_stage_and_each_sees_every_trial(log):
    seen = {place: [] for place in ("after_create", "after_build", "after_run", "after_check")}
    stages = {
        "create": create,
        "build": lambda inbox, outbox: build(inbox, outbox, Builder(Inline())),
        "run": lambda inbox, outbox: run(inbox, outbox, Runner(Inline())),
        "check": lambda inbox, outbox: check(inbox, outbox, Inline()),
        "record": record,
    } | {place: each(lambda message, kept=kept: [kept.append(message) or message]) for place, kept in seen.items()}
    result = await tune(relu_model(), log, trials=3, stages=stages, timeout=PATIENCE)
    assert (result.outcomes, len(seen.pop("after_create"))) == ({"ok": 3}, 1)
    tried = {Schedule.from_json(trial.schedule) for trial in of_kind(log, "trial")}
    assert all(tried <= {message.candidate.schedule for message in messages} for messages in seen.values())
    assert of_kind(log, "run_started")[0].settings["stages"]["record"] == "stages.record.stage:record"
    assert verify(log).difference is None


async def test_a_schedule_that_an_extra_stage_refuses_is_a_typed_event_and_is_not_adopted(log, monkeypatch):
    def refuse(message):
        candidate = message.candidate
        return [message if candidate.schedule == candidate.default else Failed(candidate, "wrong", "not this \udc80")]

    faults.inject(monkeypatch, default=faults.slow)
    result = await tune(relu_model(), log, trials=3, stages={"after_check": each(refuse)}, timeout=PATIENCE)
    assert result.outcomes == {"ok": 1, "wrong": 2}
    assert of_kind(log, "trial")[-1].reason == "not this \\udc80"
    assert result.tasks[0].adopted == default_of(only_task(relu_model()))


async def test_a_stage_may_work_on_many_at_once_and_answer_in_any_order(log):
    async def reversing(inbox, outbox):
        async for first in inbox:
            held = [first]
            with anyio.move_on_after(0.02):
                async for message in inbox:
                    held.append(message)
            for message in reversed(held):
                await outbox.send(message)

    result = await tune(relu_model(), log, trials=3, stages={"after_build": reversing}, timeout=PATIENCE)
    assert result.outcomes == {"ok": 3}


async def test_a_record_stage_may_draw_its_own_conclusions(log):
    def sceptical(message):
        return [msgspec.structs.replace(event_of(message), ratio=1.5, score=1.5, reason="doubted")]

    await tune(relu_model(), log, trials=2, stages={"record": each(sceptical)}, timeout=PATIENCE)
    assert [(trial.ratio, trial.reason) for trial in of_kind(log, "trial")] == [(1.5, "doubted")] * 2


async def fails_in_a_group(inbox, outbox):
    async with inbox, outbox, anyio.create_task_group():
        raise KeyError("lost")


async def ends_at_once(inbox, outbox):
    pass


async def cancels_itself(inbox, outbox):
    raise asyncio.CancelledError


async def never_listens(inbox, outbox):
    await anyio.sleep_forever()


async def never_ends(inbox, outbox):
    await each(lambda message: [message])(inbox, outbox)
    await anyio.sleep_forever()


def invented(message):
    candidate = dataclasses.replace(message.candidate, schedule=Schedule.of("invented"))
    return [Failed(candidate, "wrong", "why")]


def changed(**fields):
    return each(lambda message: [dataclasses.replace(message, **fields)])


def recorded(**fields):
    return each(lambda message: [msgspec.structs.replace(event_of(message), **fields)])


def unchecked(message):
    count = len(message.candidate.schedules)
    return [Passed(message.candidate, ("code",) * count, ((1.0,),) * count, 0.0)]


@pytest.mark.parametrize(
    ("place", "stage", "problem"),
    [
        ("create", each(lambda model: []), "ended with nothing sent for the model"),
        ("create", each(lambda model: [model]), "not Plan"),
        ("after_create", each(lambda plan: [plan, plan]), "twice"),
        ("build", each(lambda candidate: [1 / 0]), "raised ZeroDivisionError in <lambda>"),
        ("build", each(lambda candidate: [Built(candidate, (), 0.0)]), "one function for each"),
        ("after_build", each(lambda message: []), "sent nothing for"),
        ("after_build", each(invented), "not asked for"),
        ("after_build", lambda inbox, outbox: None, "raised TypeError"),
        ("run", each(unchecked), "sent Passed, not Ran or Failed"),
        ("run", never_listens, "sent nothing for"),
        ("after_run", each(lambda message: [message, message]), "twice"),
        ("after_run", fails_in_a_group, "raised KeyError"),
        ("after_run", ends_at_once, "ended"),
        ("after_run", cancels_itself, "ended"),
        ("check", each(unchecked), "other code"),
        ("check", each(lambda message: [Failed(message.candidate, "ok", "")]), "outcome of a failure"),
        ("after_check", changed(samples_ms=((math.nan,),)), "samples"),
        ("after_check", changed(seconds=math.inf), "seconds"),
        ("after_check", each(lambda message: []), "sent nothing for"),
        ("after_check", never_ends, "did not end"),
        ("record", recorded(task="other"), "not asked for"),
        ("record", recorded(digest="other"), "recorded a digest"),
        ("record", recorded(ms=math.nan), "recorded a ms"),
        ("record", recorded(ratio=np.float64(0.5)), "recorded a ratio"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_a_faulty_stage_is_one_error_that_names_it_and_the_log_goes_on(log, place, stage, problem):
    with anyio.fail_after(PATIENCE), pytest.raises(PipelineError, match=f"the stage {place} .*{problem}"):
        timeout = 0.01 if problem in ("sent nothing for", "did not end") else PATIENCE
        await tune(relu_model(), log, trials=2, stages={place: stage}, timeout=timeout)
    assert not of_kind(log, "adoption")
    assert not log.exists() or verify(log).difference is None


@pytest.mark.parametrize(
    ("place", "stage", "problem"),
    [("after_check", each(unchecked), "failure into a success"), ("record", recorded(outcome="ok"), "outcome")],
)
async def test_no_stage_can_make_a_success_of_a_failure(log, monkeypatch, place, stage, problem):
    faults.inject(monkeypatch, default=faults.writes_half)
    with pytest.raises(PipelineError, match=problem):
        await tune(relu_model(), log, trials=1, stages={place: stage}, timeout=PATIENCE)
    assert not of_kind(log, "trial")


async def test_a_schedule_cannot_win_with_other_code_than_compile_would_make_for_it(log, monkeypatch):
    def mended(candidate):
        task = candidate.task
        makers = (faults.slow if each == candidate.default else faults.sound for each in candidate.schedules)
        return [Built(candidate, tuple(make(task, s) for make, s in zip(makers, candidate.schedules, strict=True)), 0)]

    faults.inject(monkeypatch, default=faults.slow, others=faults.writes_half)
    with pytest.raises(PipelineError, match="other code than `compile` would make"):
        await tune(relu_model(), log, trials=2, stages={"build": each(mended)}, timeout=PATIENCE)
    with pytest.warns(pipeline.TuningWarning):
        (schedule,) = pipeline.compile(relu_model(), log=log, threads=1).schedules.values()
    assert schedule == default_of(only_task(relu_model()))


async def test_a_stage_that_is_stuck_does_not_hold_up_a_stop(log):
    is_stuck = anyio.Event()

    async def stuck(inbox, outbox):
        await inbox.receive()
        is_stuck.set()
        await anyio.sleep_forever()

    options = {"log": log, "threads": 1, "workers": inline_workers, "timeout": "1h", "trials": 3}
    with anyio.fail_after(PATIENCE):
        async with pipeline.Tuner(relu_model(), stages={"check": stuck}, **options) as tuner:
            await is_stuck.wait()
    assert (tuner.result.stopped, tuner.result.trials) == ("interrupted", 0)


async def slow(inbox, outbox):
    async for message in inbox:
        await anyio.sleep(0.1)
        await outbox.send(message)


@pytest.mark.parametrize(("stage", "is_blamed"), [(each(lambda message: []), True), (slow, False)])
async def test_at_the_last_call_a_stage_that_has_dropped_a_message_is_found_out_and_a_slow_one_is_not(stage, is_blamed):
    (send, inbox), (outbox, answers) = (anyio.create_memory_object_stream(3) for _ in range(2))
    for name in "abc":
        send.send_nowait(Failed(Candidate(only_task(relu_model()), faults.TARGET, Schedule.of(name)), "wrong", "why"))
    keywords = {"builder": None, "patience": 3600, "last_call": anyio.current_time() + 0.05}
    with send, answers, anyio.move_on_after(PATIENCE if is_blamed else 0.3) as scope:
        with pytest.raises(PipelineError, match="ended with nothing sent"):
            await supervise(inbox, outbox, place="after_build", stage=stage, **keywords)
    assert scope.cancelled_caught != is_blamed
