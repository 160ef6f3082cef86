import dataclasses
import warnings

import numpy as np
import pytest

import pipeline
from pipeline import LogError, PipelineError, TuningWarning
from stages.build import build_function, space_of
from stages.ir.schedule import Schedule
from store import MemoryLog, replay
from store.events import Retime, Timing
from tests.support.faults import TARGET, default_of, earlier_victory, only_task, relu_model
from tests.support.history import write
from tests.support.lenders import WEIGHTS, dense, other_prefetch, victory
from tests.support.small_models import perceptron, perceptron_output


@pytest.mark.parametrize("model", [perceptron(), perceptron(prefix="renamed/", seed=1)], ids=["same", "exported again"])
def test_compile_uses_what_the_run_adopted_whatever_the_names_and_weights(tuned, model):
    with warnings.catch_warnings(action="error"):
        compiled = pipeline.compile(model, log=tuned.log, threads=1, strict=True)
    assert compiled.schedules == {task.key: task.adopted for task in tuned.result.tasks}
    assert compiled.tuning["adopted"] == 2
    x = np.random.default_rng(0).random((8, 96), np.float32)
    (y,) = compiled.run({model.graph.input[0].name: x}).values()
    np.testing.assert_allclose(y, perceptron_output(model, x), atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(("batch", "threads", "why"), [(8, 2, "tuned only for .*/1t"), (5, 1, "in this shape")])
def test_a_log_for_another_thread_count_or_batch_size_gives_one_warning_or_if_strict_an_error(
    tuned, batch, threads, why
):
    with pytest.warns(TuningWarning, match=f"(?s)2 of 2 tasks.*{why}") as caught:
        compiled = pipeline.compile(perceptron(batch), log=tuned.log, threads=threads)
    assert [warning.filename for warning in caught] == [__file__]
    assert compiled.tuning["adopted"] == 0
    with pytest.raises(PipelineError, match=why):
        pipeline.compile(perceptron(batch), log=tuned.log, threads=threads, strict=True)


def test_no_log_means_the_defaults_without_a_warning_unless_strict():
    with warnings.catch_warnings(action="error"):
        assert pipeline.compile(relu_model()).tuning["default"] == 1
    with pytest.raises(PipelineError, match="no log"):
        pipeline.compile(relu_model(), strict=True)


def test_a_missing_log_is_an_error(log):
    with pytest.raises(LogError, match="does not exist"):
        pipeline.compile(relu_model(), log=log)


@pytest.mark.parametrize(("events", "why"), [(3, "not confirmed"), (4, "another release's code")])
async def test_an_incumbent_is_used_with_a_warning_where_no_adoption_covers_its_code(log, events, why):
    _, incumbent, *_ = space_of(only_task(relu_model()), TARGET)
    await write(log, earlier_victory(relu_model(), incumbent, "older code")[:events])
    with pytest.warns(TuningWarning, match=why):
        compiled = pipeline.compile(relu_model(), log=log, threads=1)
    assert (list(compiled.schedules.values()), compiled.tuning["incumbent"]) == ([incumbent], 1)


async def test_a_schedule_that_no_longer_parses_is_skipped_with_a_warning(log):
    await write(log, earlier_victory(relu_model(), Schedule.of("gone", size=3), "older code"))
    with pytest.warns(TuningWarning, match=r'(?s)does not have.*shapes: "x" \(\d+'):
        compiled = pipeline.compile(relu_model(), log=log, threads=1)
    assert list(compiled.schedules.values()) == [default_of(only_task(relu_model()))]


@pytest.mark.parametrize("adopted_digest", ["older code", None], ids=["by a new release", "by another run"])
async def test_an_adopted_schedule_whose_code_was_found_wrong_is_not_used(log, adopted_digest):
    task = only_task(relu_model())
    default, adopted, *_ = space_of(task, TARGET)
    lost = Timing(adopted.to_json(), build_function(task, TARGET, adopted).digest, [], None, won=False)
    found_wrong = Retime(task.key, TARGET.name, adopted.to_json(), "wrong", 0.1, [lost])
    await write(log, [*earlier_victory(relu_model(), adopted, adopted_digest or lost.digest), found_wrong])
    with pytest.warns(TuningWarning, match="was wrong"):
        assert pipeline.compile(relu_model(), log=log, threads=1).schedules == {task.key: default}


@pytest.mark.parametrize(
    ("lender", "target", "why"),
    [
        (dense(48), TARGET, "never tuned in this shape"),
        (dense(64, relu=True), TARGET, "never tuned in this shape"),
        (dense(64), dataclasses.replace(TARGET, threads=4), "tuned only for .*/4t"),
        (dense(64), dataclasses.replace(TARGET, processor="other"), "tuned only for .*/other/"),
    ],
    ids=["batch", "epilogue", "threads", "processor"],
)
async def test_a_task_that_was_not_tuned_borrows_from_its_nearest_relative(log, lender, target, why):
    await write(log, victory(only_task(lender), target))
    with pytest.warns(TuningWarning, match=f"(?s)1 of 1 tasks.*1 {why}.*borrowed") as caught:
        compiled = pipeline.compile(dense(64), log=log, threads=1)
    assert (len(caught), compiled.tuning) == (1, {"adopted": 0, "incumbent": 0, "borrowed": 1, "default": 0})
    assert list(compiled.schedules.values()) == [other_prefetch(default_of(only_task(dense(64))))]
    x = np.random.default_rng(0).random((64, 96), np.float32)
    np.testing.assert_allclose(compiled.run({"x": x})["y"], x @ WEIGHTS, atol=1e-5)
    with pytest.raises(PipelineError, match=why):
        pipeline.compile(dense(64), log=log, threads=1, strict=True)


@pytest.mark.parametrize(("own", "rows", "kind"), [(0, 1024, "default"), (1, 48, "borrowed"), (2, 48, "incumbent")])
async def test_a_far_relative_lends_nothing_and_a_task_s_own_trials_come_first(log, own, rows, kind):
    await write(log, [*victory(only_task(dense(rows)), TARGET), *victory(only_task(dense(64)), TARGET)[:own]])
    with pytest.warns(TuningWarning):
        assert pipeline.compile(dense(64), log=log, threads=1).tuning[kind] == 1


@pytest.mark.slow
async def test_a_log_in_memory_serves_a_run_a_replay_and_then_compile(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    log = MemoryLog()
    result = await pipeline.tune(dense(8), log=log, threads=1, trials=2, timeout=60)
    (state,) = replay(log).tasks.values()
    assert (state.trials, state.defined.family, list(tmp_path.iterdir())) == (2, "matmul float32", [])
    compiled = pipeline.compile(dense(8), log=log, threads=1, strict=True)
    assert compiled.schedules == {task.key: task.adopted for task in result.tasks}
