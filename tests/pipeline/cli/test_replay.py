import json
import sys

import pytest

from tests.processes import PATIENCE


def test_a_new_process_given_only_the_log_lists_the_run_s_best_schedules(start, tuned, copied_log):
    out, _ = start("replay", copied_log, "--json").communicate(timeout=PATIENCE)
    for listed, task in zip(json.loads(out)["tasks"], tuned.result.tasks, strict=True):
        assert listed.pop("target") == tuned.result.target
        assert listed.pop("flops") > 0
        assert listed == {
            name: task.to_json()[name] for name in ("key", "name", "trials", "default_ms", "best_ms", "schedule")
        }


def test_until_stops_after_that_event(cli, tuned):
    state = cli("replay", tuned.log, "--until", 2, "--json").json
    assert (state["seq"], state["adoptions"]) == (2, [])
    assert [(task["trials"], task["best_ms"]) for task in state["tasks"]] == [(0, None)]


def test_the_table_has_each_task_s_schedule_and_the_adoption(cli, tuned):
    out = cli("replay", tuned.log).out
    assert all(task.key[:8] in out and str(task.schedule) in out for task in tuned.result.tasks)
    assert f"small on {tuned.result.target}: default" in out
    assert "13 trials" in out


@pytest.mark.parametrize("columns", [60, 80, 300])
def test_no_terminal_is_too_narrow_for_the_keys_and_schedules(cli, tuned, monkeypatch, columns):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", str(columns))
    out = cli("replay", tuned.log).out
    assert all(task.key[:8] in out and str(task.schedule) in out for task in tuned.result.tasks)
    assert "default ms  best ms" in out
