"""Whole runs with a limit on the error, as users make them."""

import base64
import contextlib
import functools
import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import anyio
import numpy as np
import pytest
from onnx import numpy_helper

import pipeline
from pipeline import JobError, LogError, PipelineError, TuningWarning, UnsupportedError
from pipeline.compiling.compiler import Compiler
from pipeline.compiling.precision import Limit
from pipeline.policy.verification import verify
from pipeline.report.findings import findings_of
from stages.create import create
from stages.create.passes import Passes
from stages.host.gpu import TYPICAL_GPUS
from stages.ir.target import CudaTarget
from store import MemoryLog, follow_events, merge, read_events, replay
from store.reader import history
from tests.support import inline, lossy
from tests.support.control_models import parsed
from tests.support.history import edit, rewrite
from tests.support.lossy import COARSE, FINE, distance, samples_of, studied, with_made_up_times
from tests.support.onnx_models import OnnxBuilder, onnxruntime_outputs, resnet
from tests.support.processes import ENVIRONMENT, PATIENCE
from tests.support.small_models import one_operator, perceptron

pytestmark = pytest.mark.filterwarnings("ignore:the log .* has no adopted schedule")

TESTS = Path(__file__).parents[3]
NET, SAMPLES = perceptron("batch"), samples_of()


@pytest.fixture
def studied_log(tuned_within_a_limit, log):
    return shutil.copy(tuned_within_a_limit.log, log)


def compiled(log, model=NET, max_error=COARSE, **keywords):
    return pipeline.compile(model, log=log, threads=1, max_error=max_error, **keywords)


def assert_is_sound(log):
    """Nothing was done twice, and every reader takes it."""
    steps = studied(read_events(log))
    assert len(steps) == len(set(steps))
    verification = verify(log)
    assert (verification.difference, verification.skipped) == (None, [])
    merge(merged := MemoryLog(), [log])
    assert [each.to_json() for each in replay(merged).trade_offs] == [each.to_json() for each in replay(log).trade_offs]
    findings_of(history(merged))


def first(log, kind):
    return next(history(log, kinds=[kind]))


def with_weights(text, **shapes):
    model, random = parsed(text), np.random.default_rng(0)
    for name, shape in shapes.items():
        model.graph.initializer.append(numpy_helper.from_array(random.normal(0, 0.1, shape).astype("f4"), name))
    return model


def assert_is_lossy_within(limit, model, log, feeds, **keywords):
    fast = compiled(log, model, limit, **keywords)
    errors = [distance(fast.run(each)["y"], onnxruntime_outputs(model, each)["y"]) for each in feeds]
    assert 1e-5 < np.mean(errors) < limit


# What is refused


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ({"samples": None}, "needs real inputs"),
        ({"samples": []}, "one or more calls"),
        ({"samples": SAMPLES[:5]}, "at least 6 different samples .* has 5"),
        ({"samples": SAMPLES[:2] * 20}, "at least 6 different samples .* has 2"),
        ({"samples": [*SAMPLES, {"x": np.full((2, 96), np.nan)}]}, 'in sample 12, "x" holds NaN'),
        ({"samples": [*SAMPLES, {"x": np.ones((2, 95))}]}, "in sample 12, "),
        ({"samples": [*SAMPLES, {"z": np.ones((2, 96))}]}, 'in sample 12, the model has no input "z"'),
        ({"max_error": -1}, "max_error must be a number"),
        ({"max_error": None, "metric": distance}, "Pass that too"),
        ({"metric": "top1"}, "metric must be a function"),
        ({"metric": functools.partial(distance, (each for each in ()))}, "cannot be pickled"),
        ({"stages": {"create": functools.partial(create, samples=SAMPLES)}}, "with_source=True"),
    ],
)
def test_bad_input_is_one_error_and_leaves_no_log(log, settings, problem):
    with pytest.raises(PipelineError, match=problem):
        lossy.tune(NET, log, **{"samples": SAMPLES} | settings)
    assert not log.exists()


def test_a_gpu_is_refused(log):
    gpu = CudaTarget.of(TYPICAL_GPUS["sm_90"])

    def workers(**_):
        return contextlib.nullcontext(pipeline.Workers(gpu, inline.Inline(), inline.Inline()))

    with pytest.raises(UnsupportedError, match="not supported on a GPU"):
        Compiler(gpu, Passes(), log, False, limit=Limit(COARSE, None, log))
    with pytest.raises(UnsupportedError, match="not supported on a GPU"):
        lossy.tune(perceptron(16), log, SAMPLES, workers=workers)
    assert not log.exists()


# What stays exact


@pytest.mark.parametrize(
    ("model", "settings", "reason"),
    [
        (one_operator("Relu", (16, 96)), {}, "no float32 product"),
        (NET, {"max_error": 0}, "nothing within an error of 0 is faster. The least limit .* is 0.0"),
        (NET, {"workers": with_made_up_times(shares=dict.fromkeys(lossy.SHARES, 1.2))}, "0.2 is faster$"),
        (NET, {"budget": 1e-3}, "the run ended before .* a longer --budget"),
        (NET, {"trials": 0}, "the run ended before"),
    ],
    ids=["no layers", "no error allowed", "all slower", "no time", "no trials"],
)
def test_a_model_that_stays_exact_says_why_and_is_tuned_as_it_is(log, model, settings, reason):
    result = lossy.tune(model, log, SAMPLES, **settings)
    assert re.search(reason, result.why_exact)
    assert (result.error, result.precisions, result.exact_ms) == (0, {}, result.default_ms)
    with pytest.warns(TuningWarning, match="stays exact"):
        assert compiled(log, model, settings.get("max_error", COARSE), strict=True).precision is None
    assert_is_sound(log)


# Resuming


def test_a_second_run_repeats_nothing_whatever_the_order_of_the_samples(studied_log, tuned_within_a_limit):
    before = studied(read_events(studied_log))
    for settings in ({"trials": 0}, {"trials": 1}):
        result = lossy.tune(NET, studied_log, iter(SAMPLES[::-1] + SAMPLES[:3]), **settings)
        assert (result.precisions, result.error) == ({"int8": 3}, tuned_within_a_limit.result.error)
    assert studied(read_events(studied_log)) == before
    assert verify(studied_log).verified > verify(tuned_within_a_limit.log).verified > 0
    assert_is_sound(studied_log)


def test_another_limit_goes_on_from_the_same_study_and_both_keep_their_schedules(studied_log):
    assert lossy.tune(NET, studied_log, SAMPLES, FINE).precisions["int16"]
    assert len(replay(studied_log).studies) == 1
    assert compiled(studied_log, max_error=FINE, strict=True).precision.error < FINE
    assert compiled(studied_log, strict=True).precision.layers == {"int8": 3}
    assert_is_sound(studied_log)


def test_compile_follows_the_samples_of_the_latest_run_even_if_that_measured_nothing(studied_log):
    errors = []
    for samples in (samples_of(seed=1), SAMPLES):
        errors.append(lossy.tune(NET, studied_log, samples).error)
        assert compiled(studied_log).precision.error == pytest.approx(errors[-1], abs=1e-6)
    assert errors[0] != errors[1]


def test_one_task_of_the_chosen_precisions_is_tuned_alone(studied_log, tuned_within_a_limit):
    before = {each.key: each.trials for each in tuned_within_a_limit.result.tasks}
    key = min(before, key=before.get)
    result = lossy.tune(NET, studied_log, SAMPLES, tasks=[key])
    assert {each.key: each.trials for each in result.tasks} == before | {key: before[key] + 1}
    with pytest.raises(PipelineError, match="other precisions make other tasks"):
        lossy.tune(NET, studied_log, SAMPLES, tasks=["matmul+relu n0x96 * 96x96"])


def test_a_stop_during_the_study_keeps_what_was_measured(log):
    async def stopped_at_the_first_mix():
        async with pipeline.Tuner(NET, **lossy.settings_for(log, SAMPLES)) as tuner:
            async for event in tuner:
                if event.kind == "mix":
                    tuner.stop()
        return tuner.result

    with lossy.brief_timing():
        result = anyio.run(stopped_at_the_first_mix)
    assert (result.stopped, result.trials, result.precisions) == ("interrupted", 0, {"int8": 3})
    json.dumps(result.to_json(), allow_nan=False)
    assert lossy.tune(NET, log, SAMPLES).stopped == "trials"
    assert_is_sound(log)


def test_no_step_is_begun_that_would_end_after_the_budget(log, monkeypatch):
    monkeypatch.setattr("pipeline.tuning.precision.search._since", lambda start: 1000.0)
    assert lossy.tune(NET, log, SAMPLES, budget=900).precisions == {"int8": 3}
    assert [kind for kind, _ in studied(read_events(log))] == ["calibration", "mix"]
    assert_is_sound(log)


_KILLED = """
import os, sys
from tests.support import lossy, small_models
async def die(method, offload):
    if method == "probe":
        os.kill(os.getpid(), 9)
workers = lossy.with_made_up_times(before=die)
lossy.tune(small_models.perceptron("batch"), sys.argv[1], lossy.samples_of(), workers=workers)"""


def test_a_run_that_is_killed_before_it_has_tasks_is_readable_and_usable_and_resumes(log, tuned_within_a_limit):
    assert subprocess.run([sys.executable, "-c", _KILLED, log], env=ENVIRONMENT, timeout=PATIENCE).returncode == -9

    async def followed():
        return [event.kind async for event in follow_events(log)]

    first, second, *others = anyio.run(followed)
    assert (first, second, set(others)) == ("study_started", "calibration", {"mix"})
    assert verify(log).verified == len(others)
    assert_is_sound(log)
    assert compiled(log).precision.layers == {"int8": 3}
    assert lossy.tune(NET, log, SAMPLES).error == tuned_within_a_limit.result.error
    assert studied(read_events(log)) == studied(read_events(tuned_within_a_limit.log))
    assert_is_sound(log)


@pytest.mark.slow
def test_a_timing_worker_that_dies_is_replaced_and_the_metric_reaches_it(log, tuned_within_a_limit):
    fatal, ours = ["measure"], os.getpid()

    async def kill(method, offload):
        if method in fatal:
            fatal.remove(method)
            os.kill(await offload(os.getpid), signal.SIGKILL)

    def metric(outputs, exact, sample):
        return np.linalg.norm(outputs["y"] - exact["y"]) / np.linalg.norm(exact["y"]) * (os.getpid() != ours)

    workers = with_made_up_times(pipeline.local_workers, before=kill)
    result = lossy.tune(NET, log, SAMPLES, metric=metric, workers=workers, timeout=PATIENCE)
    assert not fatal and result.error == pytest.approx(tuned_within_a_limit.result.error, rel=1e-3)
    assert_is_sound(log)


def test_a_study_with_a_precision_that_this_target_lacks_is_not_gone_on_with(studied_log, monkeypatch):
    rewrite(studied_log, first(studied_log, "calibration"), "layers[0].noise.bfloat16", "0.1")
    monkeypatch.setattr("stages.create.passes.precision.layers.offered", lambda *_: ())
    assert lossy.tune(NET, studied_log, SAMPLES).precisions == {"int8": 3}
    assert len(replay(studied_log).studies) == 2


def test_a_log_of_the_first_format_takes_a_study(log):
    shutil.copy(TESTS / "released/1/tuning.db", log)
    before, verified = list(read_events(log)), verify(log).verified
    assert lossy.tune(NET, log, SAMPLES).precisions == {"int8": 3}
    assert list(read_events(log))[: len(before)] == before
    assert verify(log).verified > verified and verify(log).difference is None


def test_the_log_holds_no_sample(tuned_within_a_limit):
    """Whatever its encoding, a row could only be in a list or a text of at least its length."""

    def vectors(value):
        if isinstance(value, str) and len(value) > 96 and re.fullmatch("[A-Za-z0-9+/=]+", value):
            yield (np.frombuffer(base64.b64decode(value), "<u2").astype(np.uint32) << 16).view(np.float32)
        elif isinstance(value, dict | list | tuple):
            assert len(value) < 96
            for each in value.values() if isinstance(value, dict) else value:
                yield from vectors(each)
        else:
            assert not isinstance(value, str) or len(value) < 200

    rows = np.concatenate([each["x"] for each in SAMPLES])
    logged = [each for event in read_events(tuned_within_a_limit.log) for each in vectors(event.to_json())]
    assert {len(each) for each in logged} == {96}
    assert min(distance(each, row) for each in logged for row in rows) > 0.5


# Verifying


@pytest.mark.parametrize(
    ("kind", "field", "value", "at", "problem"),
    [
        ("mix", "precisions[1]", '"int16"', "mix", "tries int16 for layer 1, and saving_for_cost tries int8"),
        ("mix", "aim", "0.2", "mix", "a limit of 0.2, and saving_for_cost tries a mix for no limit"),
        ("mix", "measure", '"other"', "mix", "by the other"),
        ("mix", "calibration[1]", "9", "mix", "no decision"),
        ("sensitivity", "layers", "[2]", "sensitivity", "probes from layer 2, and saving_for_cost probes from layer 0"),
        ("mix", "ms", "99", "run_started", "the fastest that its limit allows is the mix of event"),
        ("run_started", "mix", "null", "run_started", "the log tunes another"),
        ("run_started", "settings.max_error", "0.001", "run_started", "not that of its study"),
        ("study_started", "saw", '{"gone": 3}', "study_started", "the run gone, which the log does not have"),
    ],
)
def test_a_step_or_a_pick_that_does_not_follow_is_found(studied_log, kind, field, value, at, problem):
    rewrite(studied_log, first(studied_log, kind), field, value)
    difference = verify(studied_log).difference
    assert difference.seq == first(studied_log, at).seq and problem in difference.problem


@pytest.mark.parametrize("kind", ["study_started", "sensitivity", "mix"])
def test_a_missing_event_of_a_study_is_found(studied_log, kind):
    edit(studied_log, "DELETE FROM events WHERE seq = ?", seq := first(studied_log, kind).seq)
    assert verify(studied_log).difference.seq == seq + 1


def test_a_study_by_another_policy_is_skipped(studied_log):
    rewrite(studied_log, first(studied_log, "study_started"), "policy", '"later"')
    verification = verify(studied_log)
    assert verification.difference is None and [each.scheduler for each in verification.skipped] == ["later"]


def test_runs_that_went_on_from_one_study_apart_verify_once_they_are_merged(studied_log, tmp_path):
    def halved(outputs, exact, sample):
        return distance(outputs["y"], exact["y"]) / 2

    copy, shared = shutil.copy(studied_log, tmp_path / "copy.db"), verify(studied_log).verified
    for log in (studied_log, copy):
        lossy.tune(NET, log, SAMPLES, metric=halved)
    merge(merged := MemoryLog(), [copy, studied_log])
    assert len(steps := studied(read_events(merged))) > len(set(steps))
    assert verify(merged).verified == verify(copy).verified + verify(studied_log).verified - shared
    lossy.tune(NET, merged, SAMPLES, FINE, metric=halved)
    assert (verify(merged).difference, verify(merged).skipped) == (None, [])


# Damage


@pytest.mark.parametrize(
    ("kind", "field", "value"),
    [
        ("mix", "confirming", "[]"),
        ("mix", "choosing", "[-1]"),
        ("mix", "ms", "-1"),
        ("mix", "precisions", '["int8"]'),
        ("mix", "precisions[1]", '"int3"'),
        ("sensitivity", "layers", "[3]"),
        ("sensitivity", "layers", "[]"),
        ("sensitivity", "error", "1e300"),
        ("calibration", "layers", "[]"),
        ("calibration", "counts", "[]"),
    ],
)
def test_an_event_that_makes_no_sense_is_an_error_for_every_reader(studied_log, kind, field, value):
    rewrite(studied_log, first(studied_log, kind), field, value)
    resumed = functools.partial(lossy.tune, NET, samples=SAMPLES)
    for read in (replay, verify, compiled, resumed, lambda log: merge(MemoryLog(), [log])):
        with pytest.raises(LogError, match="is damaged"):
            read(studied_log)


@pytest.mark.parametrize(
    ("field", "value"),
    [("scales", "[]"), ("scales[0].int8.mean", '"AAAA"'), ("scales[0].int8.mean", '"AAA="'), ("scales[1].int8", "7")],
)
def test_scales_that_cannot_be_read_are_an_error_where_they_are_needed(studied_log, field, value):
    rewrite(studied_log, first(studied_log, "calibration"), field, value)
    for read in (compiled, functools.partial(lossy.tune, NET, samples=SAMPLES)):
        with pytest.raises(LogError, match="its scales cannot be read"):
            read(studied_log)
    assert compiled(studied_log, max_error=None).precision is None


def test_a_result_of_another_release_is_not_used(studied_log):
    for event in list(history(studied_log, kinds=["mix"])):
        rewrite(studied_log, event, "plan", '"other"')
    with pytest.warns(TuningWarning, match="another release"):
        assert compiled(studied_log).precision is None
    with pytest.raises(JobError, match="another release"):
        lossy.tune(NET, studied_log, SAMPLES)


# Metrics


def test_two_lambdas_are_two_measures_and_neither_stands_in_for_the_relative_error(studied_log):
    def scaled(factor):
        return lambda outputs, exact, sample: factor * distance(outputs["y"], exact["y"])

    assert lossy.tune(NET, studied_log, SAMPLES, FINE, metric=scaled(0.01)).precisions == {"int8": 3}
    assert "int8" not in lossy.tune(NET, studied_log, SAMPLES, FINE, metric=scaled(5)).precisions
    assert compiled(studied_log, max_error=FINE, metric=scaled(0.01)).precision.layers == {"int8": 3}
    assert compiled(studied_log, max_error=FINE).precision.measure == "relative"
    with pytest.warns(TuningWarning, match="no errors by the metric .*, only by"):
        assert compiled(studied_log, metric=scaled(2)).precision is None
    assert_is_sound(studied_log)


def test_disagreement_on_the_top_class_is_a_measure_that_compile_needs_not_be_given(log):
    def disagreement(outputs, exact, sample):
        assert sample["x"].shape == (64, 96)
        return np.mean(outputs["y"].argmax(-1) != exact["y"].argmax(-1))

    result = lossy.tune(NET, log, samples_of(64, 96), metric=disagreement)
    assert result.precisions == {"int8": 3} and result.error * 64 * 6 == pytest.approx(
        round(result.error * 384), abs=0.01
    )
    assert "disagreement" in compiled(log).precision.measure


@pytest.mark.parametrize(
    ("metric", "problem"),
    [
        (lambda *_: 1 / 0, r"on sample \d+, the metric raised ZeroDivisionError"),
        (lambda outputs, exact: 0, "the metric raised TypeError"),
        (lambda *_: None, "returned None"),
        (lambda *_: -0.5, "returned -0.5"),
        (lambda outputs, *_: outputs["y"][0, :2], "must return a number"),
    ],
)
def test_a_metric_that_fails_is_blamed(studied_log, metric, problem):
    with pytest.raises(PipelineError, match=problem):
        lossy.tune(NET, studied_log, SAMPLES, metric=metric)
    assert_is_sound(studied_log)


@pytest.mark.parametrize("value", [1.0, float("nan")], ids=["agreement", "nan"])
def test_a_metric_that_is_never_small_allows_nothing(studied_log, value):
    result = lossy.tune(NET, studied_log, SAMPLES, metric=lambda *_: value)
    assert "must give 0 for no error" in result.why_exact
    assert_is_sound(studied_log)


# Kinds of model


def test_a_convolutional_network(log):
    assert "int8" in lossy.tune(resnet(), log, samples_of(1, 3, 45, 45, name="image")).precisions
    fast, (feed,) = compiled(log, resnet()), samples_of(1, 3, 45, 45, name="image", count=1, seed=1)
    assert 1e-4 < distance(*fast.run(feed).values(), *onnxruntime_outputs(resnet(), feed).values()) < COARSE


def test_a_loop_and_a_branch_of_which_the_samples_take_one_side(log):
    text = """steered (float[n, 96] x, bool usual) => (float[?, 96] y) <int64 turns = {3}, bool yes = {1}> {
        z = Loop(turns, yes, x) <body = b (int64 turn, bool goes, float[?, 96] now) => (bool more, float[?, 96] next) {
            more = Identity(goes)
            sums = MatMul(now, w0)
            next = Tanh(sums)
        }>
        total = ReduceSum<keepdims = 0>(x)
        sign = Cast<to = 9>(total)
        taken = And(sign, usual)
        y = If(taken) <
            then_branch = a () => (float[?, 96] one) { one = MatMul(z, w1) },
            else_branch = c () => (float[?, 96] other) { other = MatMul(x, w2) }>
    }"""
    model = with_weights(text, w0=(96, 96), w1=(96, 96), w2=(96, 96))
    samples, fresh = ([each | {"usual": np.array(True)} for each in samples_of(seed=seed)] for seed in (0, 1))
    assert lossy.tune(model, log, samples).precisions == {"int8": 2, "float32": 1}
    assert_is_lossy_within(COARSE, model, log, fresh, strict=True)
    unusual = fresh[0] | {"usual": np.array(False)}
    assert distance(compiled(log, model).run(unusual)["y"], onnxruntime_outputs(model, unusual)["y"]) < 1e-6
    compiled(log, model).run(fresh[0], check=True)


@pytest.mark.filterwarnings("ignore:this code is exact")
def test_a_branch_on_a_size_is_lossy_only_on_the_side_that_was_measured(log):
    text = """sized (float[n, 96] x) => (float[?, 96] y) <int64 many = {2000}> {
        size = Size(x)
        is_small = Less(size, many)
        y = If(is_small) <
            then_branch = a () => (float[?, 96] one) { one = MatMul(x, w0) },
            else_branch = b () => (float[?, 96] other) { doubled = Add(x, x)  other = MatMul(doubled, w1) }>
    }"""
    model = with_weights(text, w0=(96, 96), w1=(96, 96))
    lossy.tune(model, log, SAMPLES)
    fast = compiled(log, model)
    for _ in range(2):
        feeds = [samples_of(rows, 96, count=1)[0] for rows in (8, 40)]
        small, large = (distance(fast.run(each)["y"], onnxruntime_outputs(model, each)["y"]) for each in feeds)
        assert large < 1e-6 < 1e-3 < small < COARSE
        for each in feeds:
            fast.prepare(values=each)


def test_random_numbers_are_no_error_and_stay_random(log):
    text = "noisy (float[n, 96] x) => (float[n, 96] y) { r = RandomNormalLike(x)  s = Add(x, r)  y = MatMul(s, w) }"
    result = lossy.tune(model := with_weights(text, w=(96, 96)), log, SAMPLES)
    assert result.precisions == {"int8": 1} and result.error < 0.03
    fast, exact = compiled(log, model, seed=3), pipeline.compile(model, seed=3)
    first, second = fast.run(SAMPLES[0])["y"], fast.run(SAMPLES[0])["y"]
    assert distance(first, exact.run(SAMPLES[0])["y"]) < 0.03 < distance(first, second)


def test_the_error_of_integers_is_the_share_that_differ(log):
    b = OnnxBuilder()
    model = b.model(b("ArgMax", b("MatMul", b.input("x", ("n", 96)), b.normal(96, 96, spread=0.1)), axis=1))
    result = lossy.tune(model, log, samples_of(500, 96))
    (feed,) = samples_of(3000, 96, count=1, seed=1)
    differing = np.mean(
        np.not_equal(*compiled(log, model).run(feed).values(), *onnxruntime_outputs(model, feed).values())
    )
    assert result.precisions == {"int8": 1} and 0 < differing == pytest.approx(result.error, rel=0.6)


def test_one_row_at_a_time_has_narrow_weights(log):
    net = pipeline.NetBuilder("decoder")
    w = np.random.default_rng(0).normal(0, 0.1, (256, 256)).astype(np.float32)
    graph = net.build({"y": net.matmul(net.input("x", (1, 256)), net.constant(w))})
    assert lossy.tune(graph, log, samples_of(1, 256), 0.03).precisions == {"weights8": 1}
    (feed,) = samples_of(1, 256, count=1, seed=1)
    for limit, layers in ((0.03, "weights8"), (0.3, "weights4"), (0.001, "weights16")):
        fast = compiled(log, graph, limit)
        assert fast.precision.layers == {layers: 1} and distance(fast.run(feed)["y"], feed["x"] @ w) < limit


@pytest.mark.slow
def test_a_paddle_model(log):
    path = TESTS / "support/paddle_models/files/json/blocks.json"
    exact = pipeline.compile(path)
    ((name, signature),) = exact.inputs.items()
    *samples, feed = samples_of(*(each if isinstance(each, int) else 4 for each in signature.shape), name=name)
    assert "int8" in lossy.tune(path, log, samples).precisions
    assert 0 < distance(*compiled(log, path).run(feed).values(), *exact.run(feed).values()) < COARSE


def test_a_user_s_stages_see_the_exact_plan_and_then_the_trials_of_the_chosen_one(studied_log):
    seen = []

    async def watching(inbox, outbox):
        async with inbox, outbox:
            async for message in inbox:
                seen.append(message)
                await outbox.send(message)

    result = lossy.tune(NET, studied_log, SAMPLES, stages={"after_create": watching, "after_check": watching})
    plan, *trials = seen
    assert plan.key == first(studied_log, "calibration").plan
    assert trials and {each.candidate.task.key for each in trials} <= {each.key for each in result.tasks}


def test_what_a_busy_machine_timed_is_timed_again(log):
    no_gain = dict.fromkeys(lossy.SHARES, 1.0)
    assert lossy.tune(NET, log, SAMPLES, workers=with_made_up_times(shares=no_gain, is_busy=True)).why_exact
    assert "int8" in lossy.tune(NET, log, SAMPLES, trials=0).precisions
    (trade_off,) = replay(log).trade_offs
    assert not any(each.disturbed for each in trade_off.mixes)
    assert_is_sound(log)


def test_a_sample_that_allows_no_error_is_named_as_the_cause(log):
    b = OnnxBuilder()
    model = b.model(b("MatMul", b.input("x", (16, 96)), b.normal(96, 96, spread=1)))
    zeros = [{"x": np.full((16, 96), 1e-42 * number, np.float32)} for number in range(12)]  # flushed, but all different
    assert "all zeros" in lossy.tune(model, log, [*SAMPLES, *zeros]).why_exact
