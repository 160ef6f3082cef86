import json
import re
import sys
from pathlib import Path

import pytest

from store import read_events
from tests.support.history import rewrite
from tests.support.processes import PATIENCE
from tests.support.small_models import perceptron, saved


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


def test_verify_fails_on_a_tampered_log_and_names_the_event(cli, refusal, copied_log):
    assert "came out the same" in cli("replay", copied_log, "--verify").out
    choice = [event for event in read_events(copied_log) if event.kind == "choice"][1]
    rewrite(copied_log, choice, "task", '"another"')
    ended = cli("replay", copied_log, "--verify", "--json")
    assert (ended.status, json.loads(ended.out)["verification"]["difference"]["seq"]) == (1, choice.seq)
    assert f"error: event {choice.seq} differs" in ended.err
    earlier = cli("replay", copied_log, "--verify", "--until", choice.seq - 1, "--json").json
    assert earlier["verification"] == {"verified": 1, "difference": None, "skipped": []}
    assert "--verify" in refusal("replay", copied_log, "--scheduler", "mine:Own")


def test_the_documented_policies_tune_and_verify(cli, tmp_path, monkeypatch):
    page = (Path(__file__).parents[3] / "docs/tuning.md").read_text().partition("## Writing your own")[2]
    source, commands = re.search(r"```python\n(.*?)```\s*```sh\n(.*?)```", page, re.DOTALL).groups()
    (tmp_path / "mine.py").write_text(source)
    saved(perceptron("batch"), tmp_path / "net.onnx")
    monkeypatch.setattr(sys, "path", [entry for entry in sys.path if entry])
    run, replay = (line.split()[1:] for line in commands.splitlines())
    result = cli(*run, "--threads", 1, "--timeout", 60, "--json").json
    assert result["outcomes"] == {"ok": result["trials"]}
    assert "mine:Costliest in the run" in cli("replay", "tuning.db", "--verify").out
    verification = cli(*replay, "--json").json["verification"]
    assert (verification["verified"] > 2, verification["skipped"]) == (True, [])
    del sys.modules["mine"]
