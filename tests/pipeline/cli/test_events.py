import json

import pytest

from store import LogWriter
from store.events import RunFinished
from tests.support.history import TARGET, started, writing
from tests.support.processes import PATIENCE


def test_each_event_is_a_line_of_json_with_the_contract_s_fields(cli, tuned):
    events = [json.loads(line) for line in cli("events", tuned.log).out.splitlines()]
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    assert all({"kind", "run", "time"} <= event.keys() for event in events)
    trials = [event for event in events if event["kind"] == "trial"]
    assert len(trials) == tuned.result.trials
    for name in ("task", "target", "schedule", "outcome", "ms", "samples_ms", "ratio"):
        assert all(trial[name] for trial in trials)


@pytest.mark.slow
async def test_follow_prints_events_as_they_are_committed_until_the_run_has_finished(start, log):
    async with LogWriter.open(log) as writer:
        process = start("events", log, "--follow")
        for event in (started(), RunFinished("model", TARGET, "budget", 0, 1.0)):
            (committed,) = await writer.append([event])
            assert json.loads(process.stdout.readline()) == committed.to_json()
    assert process.wait(PATIENCE) == 0


def test_follow_ends_when_the_run_was_killed(cli, log):
    with writing(log) as process:
        process.kill()
    assert [json.loads(line)["kind"] for line in cli("events", log, "--follow").out.splitlines()] == ["run_started"]
