import shutil
import sys

import anyio
import pytest

from pipeline.policy.scheduler import Decision
from pipeline.policy.verification import verify
from store import merge, read_events
from tests.support.history import edit, rewrite
from tests.support.inline import tune
from tests.support.small_models import perceptron


class Thrifty:
    def __init__(self, most=1):
        self.most = most

    def __call__(self, outlook):
        done = {task.key: "enough" for task in outlook.tasks if task.choices >= self.most}
        return Decision(next((task.key for task in outlook.tasks if task.key not in done), None), done)


def choices(log):
    return [event for event in read_events(log) if event.kind == "choice"]


@pytest.fixture(scope="module")
def foreign(tmp_path_factory):
    log = tmp_path_factory.mktemp("foreign") / "tuning.db"
    anyio.run(lambda: tune(perceptron(), log, scheduler=Thrifty, search="grid"))
    return log


def test_every_choice_of_a_run_is_made_again(tuned):
    result = verify(tuned.log)
    assert (result.verified, result.difference, result.skipped) == (len(choices(tuned.log)), None, [])
    assert result.verified >= 4


def test_a_log_verifies_wherever_its_run_is_killed(foreign):
    results = [verify(foreign, until=event.seq, schedulers=[Thrifty]) for event in read_events(foreign)]
    assert not any(each.difference or each.skipped for each in results)
    assert sorted(counts := [each.verified for each in results]) == counts
    assert (counts[0], counts[-1]) == (0, 3)


@pytest.mark.slow
async def test_resumed_killed_and_merged_runs_are_each_given_only_what_they_saw(tuned, tmp_path):
    killed, apart, merged = (tmp_path / name for name in ("killed.db", "apart.db", "merged.db"))
    shutil.copy(tuned.log, killed)
    edit(killed, "DELETE FROM events WHERE seq > ?", choices(killed)[2].seq)
    await tune(perceptron(), apart, trials=5, search="random", scheduler="round_robin")
    await tune(perceptron(), killed, trials=5, search="grid", scheduler="round_robin")
    merge(merged, [killed, apart, tuned.log])
    await tune(perceptron(), merged, trials=5, search="grid")
    for log in (killed, merged):
        result = verify(log)
        assert (result.difference, result.skipped) == (None, [])
        assert result.verified >= len(choices(log))
    resumed = [event for event in read_events(merged) if event.kind == "run_started"][1]
    edit(merged, "DELETE FROM events WHERE run = ?", *resumed.saw)
    assert "the log does not have" in verify(merged).difference.problem


@pytest.mark.parametrize(
    ("field", "value", "problem"),
    [("task", None, "the log chooses"), ("in_flight", '{"x": 1}', "in flight"), ("seen", "9999", "no decision")],
)
def test_a_changed_choice_is_the_first_that_differs(tuned, copied_log, field, value, problem):
    choice = choices(copied_log)[2]
    other = next(task.key for task in tuned.result.tasks if task.key != choice.task)
    rewrite(copied_log, choice, field, value or f'"{other}"')
    result = verify(copied_log)
    assert (result.verified, result.difference.seq) == (2, choice.seq)
    assert problem in result.difference.problem
    assert verify(copied_log, until=choice.seq - 1).difference is None


def test_a_changed_fact_changes_the_choice_that_rested_on_it(foreign, log):
    shutil.copy(foreign, log)
    rewrite(log, started := next(read_events(log)), "settings.scheduler", '"round_robin"')
    least = min(started.counts, key=lambda key: key == choices(log)[0].task)
    rewrite(log, started, f'counts."{least}"', "1000000")
    assert verify(log).difference.seq == choices(log)[0].seq


def test_a_missing_event_is_noticed(copied_log):
    edit(copied_log, "DELETE FROM events WHERE seq = ?", seq := choices(copied_log)[1].seq)
    assert verify(copied_log).difference.seq == seq + 1


def test_a_retirement_that_the_scheduler_did_not_make_differs(foreign, log):
    shutil.copy(foreign, log)
    first, second = [event for event in read_events(log) if event.kind == "retired"]
    rewrite(log, first, "task", f'"{second.task}"')
    difference = verify(log, schedulers=[Thrifty]).difference
    assert (difference.seq, "retires" in difference.problem) == (first.seq, True)


def test_a_foreign_scheduler_is_never_imported_and_must_be_given_as_it_ran(foreign, log, tmp_path, monkeypatch):
    (tmp_path / "named_by_a_log.py").write_text("Thrifty = None")
    monkeypatch.syspath_prepend(tmp_path)
    shutil.copy(foreign, log)
    rewrite(log, next(read_events(log)), "settings.scheduler", '"named_by_a_log:Thrifty"')
    result = verify(log)
    assert (result.verified, result.difference, "named_by_a_log" in sys.modules) == (0, None, False)
    assert [(each.scheduler, each.decisions) for each in result.skipped] == [("named_by_a_log:Thrifty", 3)]
    assert "{'most': 1}" in verify(log, schedulers=[Thrifty(2)]).skipped[0].reason
    assert verify(log, schedulers=[Thrifty(2), Thrifty(1)]).verified == 3
