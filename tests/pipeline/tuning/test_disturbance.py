"""Runs beside other work, which is played by a stage that lengthens samples."""

import dataclasses

import msgspec
import pytest

import store
from pipeline.cli.run import _summarise
from pipeline.policy.verification import verify
from pipeline.tuning.adoption import adopt
from stages.ir import Failed
from store.events import Retime, RunStarted
from tests.support.faults import product
from tests.support.history import write
from tests.support.inline import timed_as, tune
from tests.support.processes import PATIENCE


@pytest.fixture(autouse=True)
def brief_confirmation(monkeypatch):
    for name in ("_SIFTING_SECONDS", "_CONFIRMING_SECONDS"):
        monkeypatch.setattr(f"pipeline.tuning.adoption.confirmation.{name}", 0.01)


def quiet(candidate, schedule, number):
    return 1.0 if schedule == candidate.default else 0.9


def busy(candidate, schedule, number):
    is_hit = candidate.retime and schedule == candidate.default and number > 1
    return quiet(candidate, schedule, number) + is_hit * 2 * number


async def test_a_disturbed_retime_counts_for_nothing_and_the_next_run_takes_it_again(log, capsys):
    result = await tune(product(), log, trials=6, **timed_as(busy))
    (task,) = result.tasks
    assert (task.default_ms, task.best_ms, result.changed) == (1, 1, 0)
    assert all(event.void for event in store.read_events(log) if isinstance(event, Retime))

    (task,) = (await tune(product(), log, trials=0, **timed_as(quiet))).tasks
    assert task.best_ms == 0.9
    assert verify(log).difference is None


async def test_a_void_retime_after_the_last_trial_is_taken_again_before_the_run_ends(log):
    retimes = []

    def busy_at_first(candidate, schedule, number):
        if candidate.retime and not any(each is candidate for each in retimes):
            retimes.append(candidate)
        return (busy if len(retimes) < 2 else quiet)(candidate, schedule, number)

    (task,) = (await tune(product(), log, trials=2, **timed_as(busy_at_first))).tasks
    assert [event.void for event in store.read_events(log) if isinstance(event, Retime)] == [True, False]
    assert task.best_ms == 0.9


async def test_no_time_is_stated_below_the_fastest_sample(log):
    def drifting(candidate, schedule, number):
        return (
            1.3 * quiet(candidate, schedule, number) if candidate.retime else 1 - (schedule != candidate.default) / 20
        )

    (task,) = (await tune(product(), log, trials=2, **timed_as(drifting))).tasks
    assert (task.default_ms, task.best_ms) == (1, 0.95)


async def test_the_summary_says_that_the_machine_was_busy_and_that_nothing_changed(log, capsys):
    result = await tune(product(), log, trials=6, **timed_as(lambda candidate, schedule, number: 1 + number))
    _summarise(result, "tuning.db", None)
    printed = capsys.readouterr().out
    assert result.busy and "The machine was busy" in printed
    assert "Nothing changed" in printed and "adopted" not in printed

    _summarise(dataclasses.replace(result, busy=False, default_ms=3.0, tuned_ms=2.0), "tuning.db", None)
    printed = capsys.readouterr().out
    assert "defaults sum to 1.0" in printed and "tuned by earlier runs 2.0" in printed


@pytest.mark.parametrize(("sample", "stated"), [(quiet, 2.0), (lambda candidate, schedule, number: 1 + number, 3.0)])
async def test_a_machine_that_was_never_quiet_states_no_gain(log, monkeypatch, sample, stated):
    async def disturbed(*arguments):
        return msgspec.structs.replace(await adopt(*arguments), default_ms=3.0, tuned_ms=2.0, disturbed=True)

    monkeypatch.setattr("pipeline.tuning.coordinator.adopt", disturbed)
    result = await tune(product(), log, trials=6, **timed_as(sample))
    assert (result.default_ms, result.tuned_ms, result.busy) == (3, stated, True)


async def test_a_false_gain_in_an_old_log_is_not_stated_and_is_healed_by_resuming(log, tmp_path):
    def as_of_old(event):
        if isinstance(event, Retime):
            winner = msgspec.structs.replace(event.timings[0], won=True, score=0.06)
            return msgspec.structs.replace(event, void=False, disturbed=None, timings=[winner, *event.timings[1:]])
        return msgspec.structs.replace(event, format=1) if isinstance(event, RunStarted) else event

    await tune(product(), first := tmp_path / "first.db", trials=4, **timed_as(busy))
    await write(log, list(map(as_of_old, store.read_events(first))))
    (task,) = store.replay(log).tasks.values()
    assert (task.incumbent.score, task.best_ms, task.top(1)[0].ms) == (0.06, 0.9, 0.9)

    await tune(product(), log, trials=0, **timed_as(quiet))
    (task,) = store.replay(log).tasks.values()
    assert (task.incumbent.score, task.is_in_doubt) == (0.9, False)


async def test_declined_candidates_are_no_failures(log):
    async def decline(inbox, outbox):
        async for message in inbox:
            await outbox.send(Failed(message.candidate, "declined", "not here"))

    result = await tune(product(), log, trials=12, stages={"after_build": decline}, timeout=PATIENCE)
    assert (result.outcomes, result.stopped, result.tasks[0].retired) == ({"declined": 12}, "trials", None)
