import asyncio
import os
from collections import Counter

import anyio
import msgspec
import numpy as np
import pytest

import pipeline
from pipeline import JobError, LogError, NetBuilder, PipelineError, Tuner, UnsupportedError
from pipeline.tuning import journal
from stages.build import build_function, space_of
from stages.ir.reference import reference
from stages.ir.schedule import Schedule
from stages.run import Instruction, Scope
from store import LogWriter, read_events, replay
from tests.support import faults
from tests.support.faults import MARK, SIZE, TARGET, default_of, only_task, relu_model
from tests.support.history import write, writing
from tests.support.processes import children
from tests.support.small_models import one_operator, perceptron

DEFAULT = default_of(only_task(relu_model()))


def tune(model, log, **settings):
    return pipeline.tune(model, log=log, **{"threads": 1, "timeout": 60} | settings)


def of_kind(log, kind):
    return [event for event in read_events(log) if event.kind == kind]


@pytest.fixture(autouse=True)
def nothing_is_left_behind(tmp_path):
    before = children()
    yield
    assert children() == before
    assert set(os.listdir(tmp_path)) <= {"tuning.db"}


def test_a_run_makes_exactly_its_trials_and_ends_with_a_confirmation(tuned):
    result, kinds = tuned.result, [event.kind for event in read_events(tuned.log)]
    assert (result.trials, result.outcomes, result.stopped) == (13, {"ok": 13}, "trials")
    assert kinds.count("trial") == sum(task.trials for task in result.tasks) == 13
    assert kinds[:3] + kinds[-2:] == ["run_started", "task", "task", "adoption", "run_finished"]
    assert [task.count for task in result.tasks] == [2, 1]
    assert 0 < result.tuned_ms <= result.default_ms


def test_each_task_s_function_runs_through_an_instruction_and_agrees_with_its_subgraph(tuned):
    for task in tuned.result.tasks:
        graph, scope = task.subgraph, Scope()
        for name in graph.inputs:
            scope.set(name, np.random.default_rng(0).random(graph.types[name].shape, np.float32))
        (output,) = graph.outputs
        expected = reference(graph, dict(scope))[output]
        scope.declare(output, expected.shape)
        Instruction(task.function, graph.inputs, graph.outputs).finalise().run(scope)
        np.testing.assert_allclose(scope[output], expected, rtol=1e-4)


@pytest.mark.slow
async def test_a_resumed_run_repeats_no_trial_and_keeps_every_event(tuned, copied_log):
    result = await tune(tuned.model, copied_log, trials=7)
    trials = [(event.task, Schedule.from_json(event.schedule)) for event in of_kind(copied_log, "trial")]
    assert len(set(trials)) == len(trials) == 13 + result.trials == 20
    earlier = list(read_events(tuned.log))
    assert list(read_events(copied_log, until=len(earlier))) == earlier
    first, second = of_kind(copied_log, "adoption")
    assert second.replaces == [first.identity]


@pytest.mark.slow
async def test_zero_trials_only_confirm(log):
    result = await tune(relu_model(), log, trials=np.int64(0), budget=np.float64(600))
    assert (result.trials, result.adopted, result.tuned_ms) == (0, True, result.default_ms)
    assert [event.kind for event in read_events(log)] == ["run_started", "task", "adoption", "run_finished"]


@pytest.mark.slow
async def test_a_round_is_one_choice_for_each_task(log):
    result = await tune(perceptron(), log, rounds=2, scheduler="round_robin", repeat=2)
    choices = of_kind(log, "choice")
    assert result.stopped == "rounds"
    assert Counter(choice.task for choice in choices) == {task.key: 2 for task in result.tasks}
    assert result.trials + len(of_kind(log, "twin")) == sum(choice.trials for choice in choices)
    assert {len(trial.samples_ms) for trial in of_kind(log, "trial")} == {2}


@pytest.mark.slow
async def test_a_spent_budget_ends_the_run_and_it_is_still_confirmed(log):
    result = await tune(perceptron(), log, budget="0.001s", timeout="5m", trials=1000)
    assert (result.stopped, result.trials, result.adopted) == ("budget", 0, True)


@pytest.mark.slow
async def test_a_space_smaller_than_the_budget_ends_the_run_early_with_each_constant_s_own_result(log):
    builder = NetBuilder()
    x = builder.input("x", (SIZE,))
    model = builder.build({"six": builder.clip(x, 0, 6), "one": builder.clip(x, 0, 1)})
    result = await tune(model, log, budget=3600)
    assert (result.stopped, result.outcomes) == ("exhausted", {"ok": result.trials})
    assert [task.trials for task in result.tasks] == [event.space for event in of_kind(log, "task")]
    assert len(result.tasks) == 2
    assert all("have been tried" in task.retired for task in result.tasks)


@pytest.mark.slow
async def test_a_model_with_no_tasks_is_tuned_at_once(log):
    builder = NetBuilder()
    model = builder.build({"y": builder.input("x", (0, 3))})
    result = await tune(model, log)
    assert (result.tasks, result.stopped, result.adopted) == ((), "exhausted", True)
    assert pipeline.compile(model, log=log, threads=1, strict=True).run({"x": np.zeros((0, 3))})["y"].shape == (0, 3)


@pytest.mark.slow
async def test_events_come_in_order_once_committed_even_to_a_follower_that_is_far_behind(log, monkeypatch):
    monkeypatch.setattr(journal, "_EVENTS_KEPT", 2)
    seen = []
    async with Tuner(relu_model(), log=log, threads=1, trials=3) as tuner:
        async for event in tuner:
            assert list(read_events(log, after=event.seq - 1, until=event.seq)) == [event]
            seen.append(event)
        assert [event async for event in tuner] == seen == list(read_events(log))
    assert tuner.state == replay(log)
    with pytest.raises(PipelineError, match="runs once"):
        await tuner.__aenter__()


@pytest.mark.slow
@pytest.mark.parametrize("how", ["break", "stop"])
async def test_leaving_early_keeps_what_was_measured(log, how):
    async with Tuner(perceptron(), log=log, threads=1, budget=3600) as tuner:
        async for event in tuner:
            if event.kind == "trial":
                if how == "break":
                    break
                tuner.stop()
    result = tuner.result
    assert (result.stopped, result.adopted, result.tuned_ms) == ("interrupted", False, None)
    assert result.trials == len(of_kind(log, "trial")) == of_kind(log, "run_finished")[0].trials > 0


@pytest.mark.slow
async def test_cancelling_the_caller_s_task_closes_the_log(log):
    measured = asyncio.Event()

    async def follow():
        async with Tuner(perceptron(), log=log, threads=1, budget=3600) as tuner:
            async for event in tuner:
                if event.kind == "trial":
                    measured.set()

    task = asyncio.create_task(follow())
    await measured.wait()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert of_kind(log, "trial")


async def test_cancelling_during_start_up_leaves_no_file(log):
    with anyio.move_on_after(0) as scope:
        await tune(perceptron(), log)
    assert scope.cancelled_caught
    assert not log.exists()


async def test_the_caller_s_own_error_comes_out_as_it_is(log):
    with pytest.raises(KeyError):
        async with Tuner(relu_model(), log=log, threads=1):
            raise KeyError
    assert of_kind(log, "run_finished")


async def test_an_error_in_mid_run_is_a_plain_pipeline_error(log, monkeypatch):
    append = LogWriter.append

    async def until_the_disk_is_full(self, events):
        if events[0].kind == "trial":
            raise JobError("the disk is full")
        return await append(self, events)

    monkeypatch.setattr(LogWriter, "append", until_the_disk_is_full)
    with pytest.raises(JobError, match="the disk is full"):
        await tune(perceptron(), log)


async def test_a_tuner_in_a_second_process_is_told_who_holds_the_log(log):
    with writing(log) as process:
        with pytest.raises(LogError, match=f"process {process.pid}"):
            await tune(relu_model(), log)


@pytest.mark.parametrize(
    "settings",
    [
        {"trials": -1},
        {"trials": 1.5},
        {"rounds": 0},
        {"repeat": 0},
        {"repeat": None},
        {"budget": 0},
        {"budget": float("nan")},
        {"budget": "1h30"},
        {"timeout": None},
        {"seed": -1},
        {"scheduler": "best"},
        {"scheduler": []},
        {"search": "best"},
        {"search": 3},
        {"min_gain": -0.1},
        {"min_gain": float("nan")},
        {"transfer": "no"},
        {"tasks": [""]},
        {"tasks": 3},
        {"threads": 0},
        {"target": "abacus"},
        {"log": None},
        {"inputs": [1]},
        {"stages": [print]},
        {"stages": {"before_build": print}},
        {"stages": {"build": None}},
    ],
    ids=str,
)
async def test_a_bad_setting_is_named_before_anything_starts(settings, monkeypatch):
    monkeypatch.setattr("subprocess.Popen", None)
    with pytest.raises(PipelineError, match=next(iter(settings))):
        await pipeline.tune(relu_model(), **settings)


@pytest.mark.parametrize(
    ("model", "inputs", "error"),
    [
        ("missing.onnx", {}, PipelineError),
        (one_operator("Unknown"), {}, UnsupportedError),
        (relu_model(), {"z": 1}, PipelineError),
    ],
    ids=["missing", "unsupported", "unknown input"],
)
async def test_bad_input_leaves_no_file(log, model, inputs, error):
    with pytest.raises(error):
        await tune(model, log, inputs=inputs)
    assert not log.exists()


async def test_a_faster_schedule_takes_over_and_compile_uses_it(log, monkeypatch):
    faults.inject(monkeypatch, default=faults.slow)
    result = await tune(relu_model(), log)
    (task,) = result.tasks
    assert task.best_ms < task.default_ms
    assert DEFAULT not in (task.schedule, task.adopted)
    model = pipeline.compile(relu_model(), log=log, threads=1, strict=True)
    assert model.schedules == {task.key: task.adopted}


async def test_a_fast_but_wrong_kernel_is_never_chosen(log, monkeypatch):
    faults.inject(monkeypatch, default=faults.slow, others=faults.writes_half)
    result = await tune(relu_model(), log)
    assert result.outcomes == {"ok": 1, "wrong": 1}
    assert len(of_kind(log, "twin")) == len(space_of(only_task(relu_model()), TARGET)) - 2
    assert result.tasks[0].schedule == result.tasks[0].adopted == DEFAULT


@pytest.mark.slow
async def test_a_task_whose_candidates_all_fail_is_retired_and_the_run_goes_on(log, monkeypatch):
    builder = NetBuilder()
    x = builder.input("x", (256, 256))
    model = builder.build({"product": builder.matmul(x, x), "other": builder.relu(builder.input("y", (SIZE,)))})
    faults.inject(monkeypatch, others=faults.does_not_build, where=lambda task: task.anchor)
    result = await tune(model, log, min_gain=0)
    failing, healthy = result.tasks
    assert "in a row failed (build_failed): LLVM gave up" in failing.retired
    assert failing.schedule == failing.adopted == Schedule.from_json(of_kind(log, "task")[0].default)
    assert "have been tried" in healthy.retired
    assert result.tuned_ms <= result.default_ms


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        (faults.slower_in_the_model, None),
        (faults.wrong_in_the_model, "disagrees"),
        (faults.crashes_in_the_model, "SIGSEGV"),
    ],
    ids=["slower", "wrong", "crashing"],
)
async def test_a_kernel_that_wins_alone_and_loses_in_the_model_is_not_adopted(log, monkeypatch, fault, reason):
    faults.inject(monkeypatch, default=faults.slow, others=fault)
    result = await tune(relu_model(), log, trials=2, inputs={"x": np.full(SIZE, MARK)})
    assert result.tasks[0].schedule != DEFAULT
    assert result.tasks[0].adopted == DEFAULT
    assert result.tuned_ms == result.default_ms
    assert reason in result.reason if reason else result.reason is None


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "outcome"),
    [
        (faults.slower_in_the_model, "ok"),
        (faults.writes_half, "wrong"),
        (faults.writes_past_its_scratch, "wrong"),
        (faults.crashes_in_the_model, "ok"),
    ],
    ids=["still good", "now wrong", "now wrong where the model does not show it", "now crashes the model"],
)
async def test_an_incumbent_whose_code_has_changed_must_earn_its_place_again(log, monkeypatch, code, outcome):
    task = only_task(relu_model())
    _, incumbent, *_ = space_of(task, TARGET)
    await write(log, faults.earlier_victory(relu_model(), incumbent, digest="older code"))
    faults.inject(monkeypatch, default=faults.slow, others=code)
    crashes = code is faults.crashes_in_the_model
    result = await tune(relu_model(), log, trials=0, inputs={"x": np.full(SIZE, MARK if crashes else 1)})
    _, again = of_kind(log, "retime")
    assert (again.outcome, again.timings[0].digest) == (outcome, code(task, incumbent).digest)
    assert result.tasks[0].schedule == (incumbent if outcome == "ok" else DEFAULT)
    assert result.tasks[0].adopted == (incumbent if outcome == "ok" and not crashes else DEFAULT)


async def test_adopted_code_that_another_run_found_wrong_is_not_adopted_again(log, monkeypatch):
    task = only_task(relu_model())
    _, adopted, *_ = space_of(task, TARGET)
    defined, tried, *rest = faults.earlier_victory(relu_model(), adopted, faults.sound(task, adopted).digest)
    await write(log, [defined, tried, *rest, msgspec.structs.replace(tried, outcome="wrong", ratio=None, score=None)])
    faults.inject(monkeypatch, default=faults.slow, others=faults.sound)
    (result,) = (await tune(relu_model(), log, trials=0)).tasks
    assert (result.schedule, result.adopted) == (DEFAULT, DEFAULT)


@pytest.mark.slow
async def test_new_code_for_the_default_alone_is_checked_and_the_incumbent_is_scored_against_it(log, monkeypatch):
    task = only_task(relu_model())
    _, incumbent, *_ = space_of(task, TARGET)
    *before, won, _ = faults.earlier_victory(relu_model(), incumbent, build_function(task, TARGET, incumbent).digest)
    older = {"default_digest": "older code", "default_ms": 1e-9}
    older["timings"] = [msgspec.structs.replace(won.timings[0], samples_ms=[5e-10])]
    await write(log, [*before, msgspec.structs.replace(won, **older)])
    faults.inject(monkeypatch, default=faults.slow)
    (result,) = (await tune(relu_model(), log, trials=0)).tasks
    _, again = of_kind(log, "retime")
    assert (again.schedule, again.outcome, result.schedule) == (DEFAULT.to_json(), "ok", incumbent)
    assert (result.default_ms, result.best_ms) == (again.default_ms, again.default_ms * again.timings[1].score)
    await tune(relu_model(), log, trials=0)
    assert len(of_kind(log, "retime")) == 2


@pytest.mark.slow
async def test_a_default_that_failed_in_an_earlier_run_retires_its_task_before_others_take_the_blame(log, monkeypatch):
    faults.inject(monkeypatch, default=faults.segfaults)
    await tune(relu_model(), log, trials=1)
    result = await tune(relu_model(), log)
    assert result.trials == 0
    assert "its default schedule failed (crashed)" in result.tasks[0].retired


@pytest.mark.slow
async def test_a_default_that_failed_once_and_now_works_is_tuned_on(log, monkeypatch):
    faults.inject(monkeypatch, default=faults.writes_half)
    await tune(relu_model(), log, trials=1)
    faults.inject(monkeypatch)
    assert (await tune(relu_model(), log, trials=1)).outcomes == {"ok": 1}
