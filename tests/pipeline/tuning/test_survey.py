"""Tuning models whose work only a run can tell."""

import warnings

import anyio
import numpy as np
import pytest

import pipeline
from pipeline.policy.verification import verify
from pipeline.report.findings import findings_of
from pipeline.tuning.calls import ModelCall, Programs
from pipeline.tuning.settings import Settings
from pipeline.tuning.survey import small_sizes, survey
from stages.build import build_function
from stages.create.frontends import open_model
from stages.create.passes import Passes
from stages.create.stage import plan_for
from stages.errors import SizeWarning
from stages.ir.sizes import by_number
from stages.ir.steering import steering_inputs
from stages.ir.workload import listed, typical_sizes
from store import read_events
from store.events import RunStarted, Trial
from tests.support import control_models as models
from tests.support import inline
from tests.support.control_models import assert_as_onnxruntime, floats, ints, parsed
from tests.support.faults import TARGET

SETTINGS = Settings(None, 1, None, None, None, 0, True, (), 3, 0, 30.0)
ONE = np.ones(1, np.float32)


def planned(text, samples=None, **dims):
    return plan_for(open_model(parsed(text)), {}, {}, dims, samples, Passes(), TARGET)


def defaults_of(plan):
    return {key: build_function(task, TARGET) for key, task in plan.tasks.items()}


async def surveyed(plan):
    async with inline.inline_workers("cpu", 1) as workers:
        with warnings.catch_warnings(action="error"):
            return await survey(plan, defaults_of(plan), workers, SETTINGS, {})


def task_with(plan, op):
    return next(task for task in plan.tasks.values() if any(node.op == op for node in task.graph.nodes))


def result_shapes(task, cases):
    return [task.given(by_number(case.sizes)).graph.types[task.output].shape for case in cases]


def speech(*durations):
    return {"x": floats(len(durations), 4), "durations": np.array(durations, np.float32)}


def doubling(limit):
    return {"x": ONE, "limit": np.float32(limit)}


def counting(count):
    return {"count": np.int64(count), "x": floats(3)}


@pytest.mark.parametrize("dims", [{}, {"n": 2}], ids=["open", "fixed"])
async def test_a_task_is_timed_at_the_sizes_that_it_met_as_often_as_it_met_them(dims):
    plan = planned(models.DURATIONS, [speech(2, 3), speech(4, 1), speech(2.5, 2), speech(300, 400)], **dims)
    task = task_with(plan, "tanh")
    own = (await surveyed(plan)).of_task(task)
    assert result_shapes(task, own.timed) == [(5, 4), (700, 4)]
    assert [case.share for case in own.timed] == [0.75, 0.25]
    assert (1, 4) in result_shapes(task, own.checked)


async def test_a_task_in_a_loop_counts_for_each_turn_and_is_timed_at_a_few_of_its_sizes():
    plan = planned(models.DOUBLING, [doubling(2**10), doubling(2**60)])
    workload, growing = await surveyed(plan), task_with(plan, "concat")
    assert workload.calls[growing.key] == (10 + 60) / 2
    lengths = [length for (length,) in result_shapes(growing, workload.of_task(growing).timed)]
    assert len(lengths) == 3
    assert 2 <= lengths[0] < lengths[1] < lengths[2] <= 61


def test_sizes_are_made_up_only_where_a_tasks_operators_allow_them():
    text = """cut (float[50] x, int64[1] start, int64[1] end) => (float[?] y) {
        part = Slice(x, start, end)
        y = Exp(part)
    }"""
    plan = planned(text)
    task = task_with(plan, "exp")
    met = listed(dict.fromkeys(typical_sizes(task.graph), 20))
    graphs = [task.given(by_number(each)).graph for each in small_sizes(task, met, len(plan.graph.sizes))]
    assert [graph.types["y"].shape for graph in graphs] == [(1,), (21,), (0,)]
    # If both were made odd, the slice would run past the end.
    for sizes in small_sizes(task, listed(dict(zip(typical_sizes(task.graph), (26, 24), strict=True))), 3):
        assert sum(sizes) <= 50


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (models.COUNTED, ["count"]),
        (models.DOUBLING, ["x", "limit"]),
        (models.DURATIONS, ["durations"]),
        (models.GUARDED_GATHER, ["i"]),
        (models.NOISY, []),
    ],
)
def test_only_inputs_that_reach_a_decision_steer(text, names):
    assert steering_inputs(planned(text, **{"n": 2} if "[n" in text else {}).graph) == names


def test_every_call_in_the_timing_worker_draws_the_same_noise():
    plan = planned(models.NOISY, n=9)
    calls = [ModelCall(Programs(plan, TARGET), plan.workload.timed[0], 0, {}) for _ in range(2)]
    noises = [call.program(defaults_of(plan)).run(call.inputs)["z"] for call in calls * 2]
    assert noises[0].std() > 0
    assert all(np.array_equal(each, noises[0]) for each in noises)


@pytest.mark.slow
@pytest.mark.parametrize("dims", [{}, {"n": 2}], ids=["open", "fixed"])
async def test_a_run_resumes_with_the_same_sizes_and_compile_finds_its_adoption(log, dims):
    model, samples = parsed(models.DURATIONS), [speech(2, 3), speech(30, 40)]
    first = await inline.tune(model, log, samples=samples, dims=dims, trials=6, scheduler="round_robin")
    again = await inline.tune(model, log, samples=samples, dims=dims, trials=1)
    assert (set(first.outcomes), sum(task.trials for task in again.tasks)) == ({"ok"}, 7)
    assert again.default_ms
    assert len({event.workload for event in read_events(log) if isinstance(event, RunStarted)}) == 1
    assert (verify(log).difference, verify(log).verified >= 2) == (None, True)
    other = speech(7, 0)
    assert_as_onnxruntime(model, other, dims=dims, log=log, strict=True, threads=1)


@pytest.mark.slow
async def test_the_side_that_no_sample_takes_is_not_tuned(log):
    result = await inline.tune(parsed(models.GUARDED_GATHER), log, samples=[{"i": ints(1, 9)}], trials=40)
    (gather,) = (task for task in result.tasks if "gather" in task.name)
    assert (gather.count, gather.calls, gather.trials, gather.adopted) == (1, 0, 0, gather.schedule)
    assert "never ran" in gather.retired
    assert {event.task for event in read_events(log) if isinstance(event, Trial)} == {
        task.key for task in result.tasks if task.calls
    }
    (found,) = findings_of(read_events(log)).models
    assert sorted(part.count for part in found.parts) == sorted(task.calls for task in result.tasks)


@pytest.mark.slow
async def test_a_sample_that_never_ends_or_fails_is_left_out(log):
    with pytest.warns(SizeWarning, match="on sample 1, the model did not end.*with the other calls"):
        result = await inline.tune(
            parsed(models.COUNTED), log, samples=[counting(7), counting(1 << 62)], trials=1, timeout=0.3
        )
    assert result.default_ms
    assert max(task.calls for task in result.tasks) % 7 == 0
    with pytest.warns(SizeWarning, match="on sample 0, the model failed: .*Range"):
        result = await inline.tune(parsed(models.DURATIONS), log, samples=[speech(1e12), speech(3)], trials=0)
    assert result.default_ms


@pytest.mark.slow
def test_with_no_call_that_ends_the_tasks_are_still_tuned_and_nothing_is_adopted(log):
    settings = {"log": log, "threads": 1, "inputs": counting(1 << 62), "trials": 1, "timeout": 1}
    with pytest.warns(SizeWarning, match="on the given inputs, the model did not end.*typical sizes"):
        result = anyio.run(lambda: pipeline.tune(parsed(models.COUNTED), **settings))
    assert (result.trials, result.stopped, result.adopted) == (1, "trials", False)
    assert "did not end" in result.reason


@pytest.mark.slow
async def test_seeded_data_that_steers_the_model_gets_one_warning(log):
    with pytest.warns(SizeWarning, match='values of "durations", .*--samples') as caught:
        await inline.tune(parsed(models.DURATIONS), log, dims={"n": range(8, 40)}, trials=0)
    assert len([each for each in caught if "--samples" in str(each.message)]) == 1


@pytest.mark.slow
@pytest.mark.parametrize("widths", [(4, -40), (4,), (-40,)])
async def test_a_sample_need_not_suit_the_side_that_it_skips(log, widths):
    result = await inline.tune(parsed(models.TWO_WIDTHS), log, samples=list(map(models.two_widths, widths)), trials=2)
    assert result.default_ms
    assert sum(task.calls for task in result.tasks if "matmul" in task.name) == 1
