import functools
import sys
import threading
import types
from dataclasses import dataclass

import numpy as np
import pytest

import pipeline
from pipeline import NetBuilder, PipelineError
from pipeline.policy.loading import policy_of
from pipeline.policy.scheduler import Decision, round_robin
from stages.build import space_of
from stages.create.partition.tasks import plan_of
from stages.ir.schedule import Schedule
from store import read_events
from store.state import schedule_key
from tests.support import faults
from tests.support.faults import TARGET, only_task, product, relu_model
from tests.support.history import write
from tests.support.inline import tune

HERE = __name__
REQUESTS = []


@dataclass(frozen=True, slots=True)
class Patient:
    patience: int = 3
    limit: float = float("inf")

    def __call__(self, outlook):
        return round_robin(outlook)


def spy(request):
    """Tests with no workers see its requests."""
    sys.modules[HERE].REQUESTS.append(request)
    return filter(request.is_open, request.space)


def two_tasks():
    builder = NetBuilder()
    return builder.build({"a": builder.relu(builder.input("x", (1024,))), "b": builder.neg(builder.input("y", (999,)))})


def of_kind(log, kind):
    return [event for event in read_events(log) if event.kind == kind]


@pytest.mark.parametrize(
    ("spec", "name", "settings"),
    [
        ("round_robin", "round_robin", {}),
        (round_robin, "round_robin", {}),
        (f"{HERE}:Patient", f"{HERE}:Patient", {"limit": "inf", "patience": 3}),
        (Patient, f"{HERE}:Patient", {"limit": "inf", "patience": 3}),
        (Patient(5, 0.5), f"{HERE}:Patient", {"limit": 0.5, "patience": 5}),
        (functools.partial(spy, depth=2, lock=threading.Lock()), f"{HERE}:spy", {"depth": 2}),
    ],
)
def test_a_policy_has_a_name_and_settings_for_the_log(spec, name, settings):
    policy = policy_of("scheduler", spec)
    assert (policy.name, policy.settings) == (name, settings)


@pytest.mark.parametrize(
    ("source", "spec", "message"),
    [
        ("", "absent:Name", "No module named 'absent'.*PYTHONPATH"),
        ("", "theirs:Name", "has no attribute 'Name'"),
        ("", ":Name", "importing the search :Name"),
        ("\n1 / 0", "theirs:Name", r"ZeroDivisionError in .*theirs.py:2"),
        ("def (", "theirs:Name", "SyntaxError"),
        ("raise SystemExit(3)", "theirs:Name", "SystemExit"),
        ("Name = 3", "theirs:Name", "cannot be called"),
        ("class Name:\n def __init__(self, depth): pass", "theirs:Name", "depth.*pass an instance"),
    ],
)
async def test_a_policy_that_cannot_be_loaded_is_one_clear_error(tmp_path, monkeypatch, source, spec, message):
    (tmp_path / "theirs.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(PipelineError, match=message):
        await tune(relu_model(), tmp_path / "tuning.db", search=spec)
    sys.modules.pop("theirs", None)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"search": lambda request: 1 / 0}, r"the search .* raised ZeroDivisionError in <lambda> .*:\d+"),
        ({"search": lambda request: (1 / 0 for _ in "a")}, "raised ZeroDivisionError"),
        ({"search": lambda request: None}, "returned None"),
        ({"search": lambda request: [Schedule.of("invented")]}, "invented"),
        ({"search": lambda request: [{"template": "map"}]}, "proposed"),
        ({"search": lambda request: [request.space.default]}, "proposed"),
        ({"search": lambda request: [list(request.space)[1]] * 2}, "proposed"),
        ({"scheduler": lambda outlook: {}["x"]}, "the scheduler .* raised KeyError"),
        ({"scheduler": lambda outlook: Decision("no such key")}, "no such key"),
        ({"scheduler": lambda outlook: outlook.tasks[0].key}, "must return a Decision"),
    ],
)
async def test_a_policy_that_breaks_its_protocol_is_named(log, settings, message):
    with pytest.raises(PipelineError, match=message):
        await tune(relu_model(), log, trials=4, **settings)


@pytest.mark.parametrize("number", [np.int64, float])
async def test_policies_may_answer_with_other_types_of_equal_value(log, number):
    def scheduler(outlook):
        first, *rest = np.array([task.key for task in outlook.tasks])
        return Decision(first, dict.fromkeys(rest, np.str_("enough")))

    def search(request):
        for each in filter(request.is_open, request.space):
            knobs = {name: value if isinstance(value, str) else number(value) for name, value in each.knobs}
            yield Schedule.of(np.str_(each.template), **knobs)

    result = await tune(two_tasks(), log, trials=2, scheduler=scheduler, search=search)
    assert (result.outcomes, result.tasks[1].retired) == ({"ok": 2}, "enough")
    legal = {
        schedule_key(each.to_json()) for task in plan_of(two_tasks()).tasks.values() for each in space_of(task, TARGET)
    }
    assert {schedule_key(trial.schedule) for trial in of_kind(log, "trial")} <= legal


async def test_a_search_that_cannot_reach_the_workers_leaves_no_file(log, monkeypatch):
    with pytest.raises(PipelineError, match=r"sending the search.*pickle"):
        await tune(relu_model(), log, search=functools.partial(spy, lock=threading.Lock()))
    monkeypatch.setitem(sys.modules, "only_here", module := types.ModuleType("only_here"))
    exec("def search(request): return []", vars(module))
    with pytest.raises(PipelineError, match=r"loading the search only_here:search.*No module named"):
        await pipeline.tune(relu_model(), log=log, threads=1, search=module.search)
    assert not log.exists()


async def test_a_search_that_waits_for_results_is_asked_again_and_one_that_gives_up_retires_its_task(log):
    def one_at_a_time(request):
        if not request.pending and len(request.times) < 3:
            yield next(filter(request.is_open, request.space))

    result = await tune(product(), log, search=one_at_a_time, scheduler="round_robin")
    assert (result.stopped, result.trials + len(of_kind(log, "twin"))) == ("exhausted", 3)
    assert "one_at_a_time proposed nothing more, after 3 of its" in result.tasks[0].retired


async def test_the_run_ends_early_when_the_scheduler_has_retired_every_task(log):
    def frugal(outlook):
        done = {task.key: f"below {outlook.min_gain}" for task in outlook.tasks if task.choices}
        return Decision(next((task.key for task in outlook.tasks if task.key not in done), None), done)

    result = await tune(two_tasks(), log, scheduler=frugal, search="grid", min_gain=0.25, budget=3600)
    assert (result.stopped, [task.retired for task in result.tasks]) == ("converged", ["below 0.25"] * 2)
    (started,) = of_kind(log, "run_started")
    assert (started.settings["search"], started.settings["min_gain"]) == ("grid", 0.25)
    assert started.settings["scheduler"].endswith("frugal")


@pytest.mark.parametrize("by", ["key", "name"])
async def test_a_narrowed_run_tries_only_its_tasks_and_adopts_the_whole_model(log, by):
    other, chosen = plan_of(two_tasks()).tasks.values()
    result = await tune(two_tasks(), log, tasks=[chosen.key[:6]] if by == "key" else chosen.name, trials=2)
    assert {trial.task for trial in of_kind(log, "trial")} == {chosen.key}
    model = pipeline.compile(two_tasks(), log=log, threads=1, strict=True)
    assert model.schedules == {other.key: faults.default_of(other), chosen.key: result.tasks[1].adopted}


async def test_a_task_that_the_model_lacks_leaves_no_file(log):
    with pytest.raises(PipelineError, match='no task of the model matches "conv"'):
        await tune(two_tasks(), log, tasks=["conv"])
    assert not log.exists()


@pytest.mark.parametrize("transfer", [True, False])
async def test_the_search_is_told_of_relatives_in_the_log_unless_transfer_is_off(log, transfer):
    relative = only_task(product(16))
    best = list(space_of(relative, TARGET))[-1]
    await tune(product(16), log, trials=0)
    await write(log, faults.earlier_victory(product(16), best, "code")[1:3])
    REQUESTS.clear()
    await tune(product(17), log, trials=2, search=spy, transfer=transfer)
    request = REQUESTS[0]
    assert [(each.task, set(each.times)) for each in request.others] == [(relative, {best})] * transfer
    assert [hint in request.space for hint in request.hints] == [True] * transfer


@pytest.mark.slow
async def test_a_search_from_the_user_s_script_runs_in_the_workers(log):
    script = {"__name__": "__main__"}
    exec("def last(request): return filter(request.is_open, reversed(list(request.space)))", script)
    await pipeline.tune(relu_model(), log=log, threads=1, trials=2, search=script["last"], timeout=60)
    tried = [event.schedule for event in read_events(log) if event.kind in ("trial", "twin")]
    assert list(space_of(only_task(relu_model()), TARGET))[-1].to_json() in tried
