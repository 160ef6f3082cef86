import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from pipeline.report.findings import findings_of
from pipeline.report.roof import Roof
from stages.host.gpu import TYPICAL_GPUS
from stages.ir.target import CudaTarget
from store import LogError, fold
from store.events import Choice, Retired, RunFinished
from tests.support import history
from tests.support.history import TARGET, adoption, defined, failure, retime, started, trial
from tests.support.made_up_runs import CPU, PEAKS, run, stamped


def only_model(*events):
    (model,) = findings_of(history.stamped(events)).models
    return model


def test_the_estimate_moves_only_when_a_schedule_takes_over():
    model = only_model(
        started(a=2, b=1, never=5),
        *map(defined, ("a", "b", "never")),
        trial(0, default_ms=12.0),
        trial(1, 0.1),  # lucky, and never confirmed
        retime({2: 0.5}, 2, default_ms=10.0),  # event 7, with the default's lowest time
        trial(0, task="b", default_ms=4.0),
        retime({1: 0.75}, 1, task="b"),
    )
    assert model.estimate == [(0, 24), (6, 14), (8, 13)]
    assert [part.count for part in model.parts] == [2, 1, 5]


def test_each_model_has_the_estimate_of_its_own_runs():
    first, other, again = run(12, 2), run(200, 3, name="other", seed=1), run(0, 2)
    (alone,) = findings_of(stamped(first)).models
    later, earlier = findings_of(stamped(first, other)).models
    assert (earlier.estimate, earlier.breaks) == (alone.estimate, [])
    assert (later.breaks, [at for at, _ in later.estimate].count(0)) == ([0], 1)

    findings = findings_of(stamped(first, other, again))
    resumed = findings.models[0]
    best_ms = sum(part.count * findings.tasks[part.task].best_ms for part in resumed.parts)
    assert resumed.breaks == [len(alone.estimate)]
    assert resumed.estimate[resumed.breaks[0] :] == [pytest.approx((resumed.runs[1].at, best_ms))]


@pytest.mark.parametrize(
    ("target", "options"),
    [
        (CPU, "--target cpu:avx2 --threads 4"),
        (CudaTarget.of(TYPICAL_GPUS["sm_90"], tf32=True), "--target cuda:sm_90+tf32"),
    ],
)
def test_the_options_for_run_name_the_target_of_the_log(target, options):
    assert findings_of(stamped(run(0, target=target))).models[0].options == options.split()


def test_runs_are_laid_end_to_end_with_the_time_that_loading_took():
    first, second = run(20), run(30, seed=1)[:-2]
    first[-1] = replace(first[-1], seconds=first[-1].seconds + 5)
    (model,) = findings_of(stamped(first, second, pause=86_400)).models
    lasted = first[-1].seconds, (len(second) - 1) / 10
    assert [each.at for each in model.runs] == pytest.approx([0, lasted[0]], abs=1e-3)
    assert (model.seconds, model.trials) == (pytest.approx(sum(lasted)), 50)
    assert model.standing.at == pytest.approx(lasted[0] - 0.1, abs=1e-3)
    assert [(each.stopped, bool(each.confirmation)) for each in model.runs] == [("trials", True), (None, False)]


@settings(max_examples=25)
@given(
    runs=st.lists(
        st.tuples(st.integers(0, 40), st.integers(1, 3), st.sampled_from([0, 0.3, 1])), min_size=1, max_size=4
    ),
    pause=st.sampled_from([-0.25, 100]),
    cut=st.integers(0, 12),
)
def test_the_figures_are_those_of_the_fold_however_runs_overlap_share_tasks_or_are_cut_off(runs, pause, cut):
    made = [run(trials, tasks, failing=failing, seed=seed) for seed, (trials, tasks, failing) in enumerate(runs)]
    made[-1] = made[-1][: max(len(made[-1]) - cut, 1 + runs[-1][1])]
    events = stamped(*made, pause=pause)
    findings, state = findings_of(events), fold(events)
    assert sum(model.trials for model in findings.models) == sum(len(task.trials.scores) for task in findings.tasks)
    for model in findings.models:
        own = [each for each in events if state.runs[each.run].started.model == model.key]
        tasks = [(part.count, state.tasks[findings.tasks[part.task].key, model.target]) for part in model.parts]
        ends = [sum(count * (getattr(task, name) or 0) for count, task in tasks) for name in ("default_ms", "best_ms")]
        moments, times = zip(*model.estimate or [(0, 0)], strict=True)
        if len(findings.models) == 1:
            assert [times[0], times[-1]] == pytest.approx(ends)
        assert list(moments) == sorted(moments)
        assert moments[-1] <= model.seconds + 1e-3
        work = 0.1 * sum(each.kind in ("trial", "retime") for each in own)
        assert sum(part.seconds for part in model.parts) == pytest.approx(work)
        assert sum(sum(part.slices) for part in model.parts) == pytest.approx(work)
        failed = sum(each.kind == "trial" and each.outcome != "ok" for each in own)
        assert sum(each.trials for each in model.failures) == failed


def test_the_headline_is_the_adoption_that_compile_takes():
    runs = [[started(), defined(), adoption(number, ms)] for number, ms in enumerate([0.9, 0.7, 0.8])]
    assert findings_of(stamped(*runs)).models[0].standing.tuned_ms == 0.7


def test_failures_are_counted_by_kind_and_reasons_that_differ_only_in_figures_are_one():
    reasons = ["off by 1.5e-03", "a guard band", "off by 22.0"]
    wrong = [replace(failure(number), reason=reason) for number, reason in enumerate(reasons, 1)]
    again = replace(retime({5: None}, None), outcome="crashed", reason="x" * 10_000)
    failures = {each.outcome: each for each in only_model(started(), defined(), *wrong, again).failures}
    assert {name: (each.trials, each.retimes) for name, each in failures.items() if each.reasons} == {
        "wrong": (3, 0),
        "crashed": (0, 1),
    }
    assert [(each.example, each.count) for each in failures["wrong"].reasons] == [(reasons[0], 2), (reasons[1], 1)]
    assert len(failures["crashed"].reasons[0].example) < 500


def test_a_task_stays_retired_until_a_later_run_chooses_it():
    opening = started(a=1, b=1), defined("a", 2.0), defined("b")
    first = [*opening, *(Retired(key, TARGET, "converged", "enough") for key in "ab")]
    second = [*opening, Choice("a", TARGET, "round_robin", 3, {}, 4), RunFinished("model", TARGET, "trials", 0, 1.0)]
    (model,) = findings_of(stamped(first, second)).models
    assert [(part.retired, len(part.retired_at)) for part in model.parts] == [(None, 1), (("converged", "enough"), 1)]


def test_the_roof_is_the_best_that_any_run_measured_on_that_target():
    disturbed = PEAKS | {"gflops": 50.0, "gbytes_per_second": 25.0}
    elsewhere = run(0, target=CudaTarget.of(TYPICAL_GPUS["sm_90"]), peaks={"gflops": 5e4, "gbytes_per_second": 3e3})
    findings = findings_of(stamped(elsewhere, run(4, 1), run(0, 1, peaks=disturbed), run(0, 1, peaks={})))
    assert [model.roof for model in findings.models] == [Roof(200, 25, True), Roof(5e4, 3e3, True)]
    task = findings.tasks[findings.models[0].parts[0].task]
    assert (task.flops, task.nbytes) == (2 * 2 * 256**2, 4 * (2 * 2 * 256 + 256**2))
    assert task.roof_ms == pytest.approx(task.nbytes / 25e6)


@pytest.mark.parametrize(
    ("dtype", "measured", "peak"), [("float32", True, 2), ("int8", True, 8), ("int16", True, 4), ("int8", False, 2)]
)
def test_an_integer_product_has_the_roof_of_its_dot_instruction(dtype, measured, peak):
    peaks = PEAKS | {"gflops": 2.0} | ({"int8_gops": 8.0, "int16_gops": 4.0} if measured else {})
    (task,) = findings_of(stamped(run(4, 1, peaks=peaks, dtype=dtype))).tasks
    assert task.roof_ms == pytest.approx(task.flops / peak / 1e6)


@pytest.mark.parametrize(
    ("target", "gflops"),
    [(CPU, 4 * 2.5 * 32), (CudaTarget.of(TYPICAL_GPUS["sm_90"]), 132 * 1.6 * 256)],  # units, GHz, operations a cycle
)
def test_a_log_with_no_peaks_gets_an_assumed_roof_of_its_own_target(target, gflops):
    (model,) = findings_of(stamped(run(0, target=target, peaks={}))).models
    assert (model.roof.gflops, model.roof.is_measured) == (pytest.approx(gflops), False)


def test_a_task_and_a_target_that_this_release_cannot_read_lose_only_the_roofline():
    opening, task, *rest = run(4, 1, peaks={})
    task.definition["nodes"][0]["op"], task.target_definition["isa"] = "of_the_future", "rvv"
    findings = findings_of(stamped([opening, task, *rest]))
    assert (findings.models[0].roof, findings.tasks[0].nbytes, len(findings.tasks[0].trials.scores)) == (None, None, 4)


def test_a_run_whose_tasks_are_not_defined_is_an_error():
    with pytest.raises(LogError, match="does not define"):
        only_model(started())
