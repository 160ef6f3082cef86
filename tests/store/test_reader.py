import contextlib
import sqlite3

import pytest

from store import LogError, PipelineError, read_events, reader, replay
from tests.support.history import TARGET, defined, retime, started, trial, write

EVENTS = [started(a=1, b=1), defined("a"), defined("b"), trial(1, 0.5), trial(1, task="b"), retime({1: 0.5}, 1)]


@pytest.fixture
async def log(tmp_path):
    await write(tmp_path / "log.db", EVENTS)
    return tmp_path / "log.db"


@pytest.mark.parametrize("page", [1, 2, 3, 100])
def test_events_are_chosen_by_range_and_key_across_pages(log, monkeypatch, page):
    monkeypatch.setattr(reader, "_PAGE", page)
    assert [event.seq for event in read_events(log)] == [1, 2, 3, 4, 5, 6]
    assert [event.seq for event in read_events(log, after=2, until=4)] == [3, 4]
    assert [event.seq for event in read_events(log, keys=["b"])] == [3, 5]


def test_replay_until_gives_the_state_of_that_moment(log):
    assert [replay(log, until=seq).tasks["a", TARGET].score for seq in (5, 6)] == [1, 0.5]


@pytest.mark.parametrize(
    ("choice", "seqs"),
    [
        ({"keys": [("a", TARGET), ("b", "other")]}, [2, 4, 6]),
        ({"keys": ["a", ("a", TARGET), "b"], "kinds": ["trial"], "until": 4}, [4]),
        ({"kinds": ["task", "retime"]}, [2, 3, 6]),
        ({"until": 0}, []),
    ],
)
def test_the_history_is_chosen_by_key_target_and_kind(log, choice, seqs):
    assert [event.seq for event in reader.history(log, **choice)] == seqs


@pytest.mark.parametrize("choice", [{"keys": "ab"}, {"until": "4"}], ids=["keys", "until"])
def test_text_in_place_of_a_list_or_a_number_is_an_error(log, choice):
    with pytest.raises(LogError, match=next(iter(choice))):
        replay(log, **choice)


def test_a_missing_log_is_an_error_and_is_not_created(tmp_path):
    with pytest.raises(LogError, match="does not exist"):
        replay(tmp_path / "missing.db")
    assert not list(tmp_path.iterdir())


def test_what_is_no_path_is_an_error():
    with pytest.raises(PipelineError, match="must be a path"):
        replay(True)


@pytest.mark.parametrize(
    ("version", "body", "message"),
    [(1, "{", r"event 7 .* is damaged"), (1, '{"kind": "trial"}', r"event 7 .* is damaged"), (99, "{}", "Upgrade")],
)
def test_an_event_that_cannot_be_read_is_an_error(log, version, body, message):
    with contextlib.closing(sqlite3.connect(log)) as connection, connection:
        connection.execute("INSERT INTO events VALUES (7, 'r', 1, 0, 'trial', ?, 'a', 't', ?)", (version, body))
    with pytest.raises(LogError, match=message):
        replay(log)


async def test_a_trial_of_a_task_that_was_never_defined_is_an_error(log):
    await write(log, [trial(1, task="unknown")])
    with pytest.raises(LogError, match="event 7"):
        replay(log)


def test_a_log_that_was_cut_off_is_an_error(log):
    log.write_bytes(log.read_bytes()[:5000])
    with pytest.raises(LogError, match="cannot read the log"):
        replay(log)
