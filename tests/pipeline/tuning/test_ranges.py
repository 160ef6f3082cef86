"""Tuning for many sizes at once."""

import contextlib
import shutil
import sqlite3
import warnings

import anyio
import numpy as np
import pytest

import pipeline
from pipeline.policy.verification import verify
from pipeline.report.findings import findings_of
from pipeline.tuning.adoption.confirmation import confirm, digests_of, too_costly
from stages.check import check
from stages.create.frontends import open_model
from stages.create.passes import Passes
from stages.create.stage import plan_for
from stages.ir import Built, Candidate, Failed, Passed
from stages.run import Runner
from store import read_events, replay
from tests.support import faults
from tests.support.faults import TARGET
from tests.support.inline import Inline
from tests.support.onnx_models import OnnxBuilder
from tests.support.open_models import assert_agrees_at
from tests.support.small_models import one_operator, perceptron

PLAN = plan_for(open_model(one_operator("Relu", ("rows", 16))), {}, {}, {"rows": range(4, 257)}, None, Passes(), TARGET)
((KEY, TASK),) = PLAN.tasks.items()


async def tried(fault):
    built = Built(Candidate(TASK, TARGET, faults.default_of(TASK)), (fault(TASK, None),), 0)
    (send, inbox), (outbox, outcomes) = (anyio.create_memory_object_stream(1) for _ in range(2))
    with send, outcomes:
        send.send_nowait(await Runner(Inline(), repeat=3, plan=PLAN).measure(built))
        send.close()
        await check(inbox, outbox, Inline())
        return outcomes.receive_nowait()


async def test_code_that_is_wrong_at_any_one_of_a_trials_sizes_fails():
    assert isinstance(await tried(faults.sound), Passed)
    for rows in (1, 37, PLAN.workload.timed[-1].sizes[0]):
        outcome = await tried(faults.wrong_with_rows(rows))
        assert isinstance(outcome, Failed)
        assert (outcome.outcome, outcome.reason.endswith(f" {rows}x16")) == ("wrong", True)


@pytest.mark.slow
async def test_made_up_sizes_at_which_an_index_is_out_of_range_blame_no_code(log):
    b = OnnxBuilder(18)
    length = b("Gather", b("Shape", b.input("x", ("length",))), np.int64(0))
    model = b.model(
        b("Gather", b.input("table", ("total",)), b("Range", np.int64(0), b("Add", length, np.int64(3)), np.int64(1)))
    )
    result = await pipeline.tune(
        model, dims={"length": range(1, 99), "total": range(4, 102)}, log=log, threads=1, trials=2, timeout=60
    )
    assert (set(result.outcomes), result.default_ms is not None) == ({"ok"}, True)


def confirmed(default, proposed):
    sets = [{KEY: make(TASK, None)} for make in (default, default, proposed)]
    verdict = confirm(PLAN, TARGET, *sets, 0, {})
    return verdict, verdict.digests == digests_of(sets[-1])


@pytest.mark.slow
def test_what_gains_on_the_mean_call_is_adopted_unless_it_slows_one_size_down():
    verdict, is_taken = confirmed(faults.slow, faults.sound)
    assert is_taken
    assert verdict.tuned_ms < verdict.default_ms
    assert not confirmed(faults.slow, faults.slow_with_rows(4, 4, 2_000_000))[1]


def test_a_model_that_is_wrong_only_below_the_range_is_refused():
    verdict, is_taken = confirmed(faults.slow, faults.wrong_with_rows(1))
    assert not is_taken
    assert "(1, 16)" in verdict.reason


def test_only_the_tasks_that_cost_a_size_too_much_are_left_out():
    losses = {"a": np.array([0.05, -0.1]), "b": np.array([-0.01, 0.0]), "c": np.array([0.01, 0.04])}
    assert too_costly(losses, 0.06) == []
    assert too_costly({key: losses[key] for key in "ab"}, 0.015) == ["a"]
    assert too_costly(losses, 0.015) == ["a", "c"]


@pytest.mark.slow
@pytest.mark.parametrize("sizes", [{}, {"dims": {"batch": range(1, 9)}}, {"shapes": {"x": (range(1, 9), 96)}}])
def test_compile_uses_the_adoption_at_any_size_whatever_range_it_is_given(tuned_for_a_range, sizes):
    model = perceptron("batch")
    with warnings.catch_warnings(action="error"):
        compiled = pipeline.compile(model, log=tuned_for_a_range.log, threads=1, strict=True, **sizes)
        for rows in (1, 33, 300):
            assert_agrees_at(compiled, model, {"x": np.random.default_rng(rows).random((rows, 96), np.float32)})
    assert compiled.schedules == {task.key: task.adopted for task in tuned_for_a_range.result.tasks}


@pytest.mark.slow
async def test_each_range_in_a_log_keeps_its_own_trials_and_times(tuned_for_a_range, log):
    shutil.copy(tuned_for_a_range.log, log)
    settings, first = {"log": log, "threads": 1, "timeout": 60}, tuned_for_a_range.result
    samples = [{"x": np.ones((rows, 96), np.float32)} for rows in (3000, 4001)]
    other = await pipeline.tune(tuned_for_a_range.model, samples=samples, trials=2, **settings)
    assert sum(task.trials for task in other.tasks) == 2

    def assert_the_log_says(result):
        expected = {task.key: (task.trials, task.default_ms) for task in result.tasks}
        assert {key: (each.trials, each.default_ms) for (key, _), each in replay(log).tasks.items()} == expected
        with contextlib.closing(sqlite3.connect(log)) as connection:
            rows = connection.execute("SELECT key, trials, default_ms FROM tasks").fetchall()
        assert {key: tuple(rest) for key, *rest in rows} == expected

    assert_the_log_says(other)
    again = await pipeline.tune(tuned_for_a_range.model, dims={"batch": range(2, 91)}, trials=1, **settings)
    assert sum(task.trials for task in again.tasks) == first.trials + 1
    assert_the_log_says(again)
    verification = verify(log)
    assert (verification.difference, verification.verified >= 3) == (None, True)
    findings = findings_of(read_events(log))
    assert [(each.name, each.trials) for each in findings.models] == [
        ("open (batch=2..90)", first.trials + 1),
        ("open (2 samples)", 2),
    ]
    for model in findings.models:
        assert sum(len(findings.tasks[part.task].trials.scores) for part in model.parts) == model.trials
