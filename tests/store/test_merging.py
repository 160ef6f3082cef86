import contextlib
import os
import shutil
import sqlite3
import subprocess
import sys
import time

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from store import JobError, LogError, LogWriter, MemoryLog, merge, read_events, replay
from store.format import INSERT, creation_script, resealed, to_row
from store.writer import SETTINGS
from tests.support.history import TARGET, adoption, defined, failure, retime, schedule, started, trial, write
from tests.support.processes import ENVIRONMENT, PATIENCE


def run_in_which(number, score):
    return [
        started(),
        defined(),
        trial(number, score),
        retime({number: score, 0: 1.0}, number),
        adoption(number, score),
    ]


def execute(path, statement, *arguments):
    with contextlib.closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement, arguments).fetchall()


def unplaced(events):
    return sorted((msgspec.structs.replace(event, seq=0) for event in events), key=lambda event: event.identity)


@pytest.fixture
async def logs(tmp_path):
    paths = tmp_path / "a.db", tmp_path / "b.db"
    await write(paths[0], run_in_which(1, 0.6))
    await write(paths[1], run_in_which(2, 0.8))
    return paths


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.db"


def test_the_merged_log_is_one_file_with_every_event_and_the_best_of_all_runs(logs, out):
    before = [log.read_bytes() for log in logs]
    assert merge(out, logs) == 10
    assert unplaced(read_events(out)) == unplaced(event for log in logs for event in read_events(log))
    state = replay(out)
    assert state.tasks["a", TARGET].schedule == state.adoption("model", TARGET).schedules["a"].schedule == schedule(1)
    assert ([log.read_bytes() for log in logs], sorted(os.listdir(out.parent))) == (before, ["a.db", "b.db", "out.db"])


def test_an_existing_log_keeps_its_events_in_their_places_and_may_be_an_input_too(logs):
    before = list(read_events(logs[1]))
    assert [merge(logs[1], [*logs, *logs]) for _ in range(2)] == [5, 0]
    assert list(read_events(logs[1], until=5)) == before


async def test_a_run_after_a_merge_is_later_than_every_event_whatever_the_clocks_said(logs, out, monkeypatch):
    with monkeypatch.context() as ahead:
        ahead.setattr(time, "time", lambda: 4e9)
        await write(out, run_in_which(3, 0.5))
    merge(out, logs)
    await write(out, [retime({4: 0.55, 3: 0.7, 0: 1.0}, winner=4)])
    assert replay(out).tasks["a", TARGET].schedule == schedule(4)


async def test_a_log_that_is_being_written_gives_what_is_committed_and_later_the_rest(logs, out):
    events = run_in_which(3, 0.5)
    async with LogWriter.open(logs[0]) as writer:
        await writer.append(events[:3])
        assert os.path.getsize(f"{logs[0]}-wal")
        assert merge(out, logs) == 13
        with pytest.raises(LogError, match=f"process {os.getpid()} is"):
            merge(logs[0], [out])
        await writer.append(events[3:])
    assert merge(out, logs) == 2
    assert replay(out).tasks["a", TARGET].schedule == schedule(3)


async def test_the_commits_that_a_killed_run_left_beside_its_log_are_merged(logs, out, tmp_path):
    async with LogWriter.open(logs[0]) as writer:
        await writer.append(run_in_which(3, 0.5)[:4])
        for ending in ("", "-wal"):
            shutil.copy(f"{logs[0]}{ending}", tmp_path / f"killed.db{ending}")
    assert merge(out, [tmp_path / "killed.db"]) == 9


def test_fields_from_a_later_release_are_kept(logs, out):
    row = list(execute(logs[0], "SELECT * FROM events WHERE kind = 'trial'")[0])
    row[0], row[2], row[-1] = 6, 6, resealed(f'{{"watts": 5, {row[-1][1:]}')
    execute(logs[0], INSERT, *row)
    merge(out, logs)
    assert (row[-1],) in execute(out, "SELECT body FROM events")


def _edited(log):
    execute(log, "DROP TRIGGER events_are_not_updated")
    execute(log, "UPDATE events SET body = json_set(body, '$.ms', 9) WHERE kind = 'trial'")


def _with_row(version, body):
    return lambda log: execute(log, INSERT, 99, "r", 1, 5e9, "trial", version, "b", TARGET, body)


@pytest.mark.parametrize("exists", [False, True], ids=["new", "existing"])
@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (os.remove, "does not exist"),
        (lambda log: log.write_text("some notes\n" * 100), "not a database"),
        (lambda log: log.write_bytes(log.read_bytes()[:9000]), "cannot read"),
        (_edited, "has been edited"),
        (_with_row(1, "{"), "damaged"),
        (_with_row(9, "{}"), "Upgrade"),
        (_with_row(1, to_row(trial(1, task="b"))[-1]), "does not define"),
    ],
    ids=["missing", "text", "cut off", "edited", "damaged", "newer", "undefined"],
)
async def test_one_bad_input_means_that_nothing_is_merged(logs, out, tmp_path, exists, spoil, message):
    before = await write(out, run_in_which(3, 0.9)) if exists else None
    spoil(bad := shutil.copy(logs[0], tmp_path / "bad.db"))
    files = set(os.listdir(tmp_path))
    with pytest.raises(LogError, match=message):
        merge(out, [*logs, bad])
    assert set(os.listdir(tmp_path)) == files
    assert not exists or list(read_events(out)) == before


def test_a_file_that_is_no_log_is_not_merged_into(logs, out):
    out.write_text("some notes\n" * 100)
    with pytest.raises(LogError, match="not a database"):
        merge(out, logs)
    assert out.read_text() == "some notes\n" * 100


def test_one_path_in_place_of_a_list_is_an_error(logs, out):
    for one in (logs[0], str(logs[0])):
        with pytest.raises(LogError, match="a list"):
            merge(out, one)


async def test_a_full_disk_leaves_the_log_as_it_was(logs, monkeypatch):
    await write(logs[1], [trial(number) for number in range(100)])
    before = list(read_events(logs[0]))
    monkeypatch.setattr("store.writer.SETTINGS", f"{SETTINGS}; PRAGMA max_page_count = 1")
    with pytest.raises(JobError, match=r"full.*Nothing was merged"):
        merge(logs[0], [logs[1]])
    assert list(read_events(logs[0])) == before


async def test_a_merge_that_is_killed_leaves_the_log_as_it_was_and_can_be_repeated(logs):
    await write(logs[1], [trial(number) for number in range(500)])
    before = list(read_events(logs[0]))
    script = """
import os, sys
from store import merging, writer
def dying(log, rows=merging._sound_rows):
    yield from rows(log)
    os._exit(9)
merging._sound_rows = dying
writer.SETTINGS += "; PRAGMA cache_size = 1"  # so that uncommitted pages reach the disk
merging.merge(sys.argv[1], sys.argv[2:])"""
    assert subprocess.run([sys.executable, "-c", script, *logs], env=ENVIRONMENT, timeout=PATIENCE).returncode == 9
    assert list(read_events(logs[0])) == before
    assert merge(logs[0], [logs[1]]) == 505


_numbers, _scores = st.integers(0, 3), st.sampled_from([0.5, 0.75, 1.0, 1.25])
_measurement = (
    st.builds(trial, _numbers, _scores, default_ms=_scores)
    | st.builds(failure, _numbers)
    | st.builds(retime, st.dictionaries(_numbers, _scores, min_size=1, max_size=3), _numbers)
    | st.builds(adoption, _numbers, _scores)
)
_machine = st.integers(0, 2)
_step = st.one_of(
    st.tuples(st.just("measure"), _machine, _measurement),
    st.tuples(st.just("restart"), _machine, st.integers(0, 6)),  # with its clock at this time
    st.tuples(st.just("copy"), _machine, _machine),  # perhaps in the middle of a run
)


def histories(steps):
    """The events of three machines that run side by side, are killed, and start from copies of each other's logs."""
    logs, runs = [[], [], []], {}

    def commit(machine, event):
        run, clock = runs[machine]
        log = logs[machine]
        number = 1 + sum(each.run == run for each in log)
        moment = max([clock, *(each.time + 1 for each in log)])
        log.append(msgspec.structs.replace(event, seq=len(log) + 1, run=run, number=number, time=float(moment)))

    for turn, (action, machine, argument) in enumerate(steps):
        if action == "copy":
            logs[machine] = list(logs[argument])
            runs.pop(machine, None)
        elif action == "restart" or machine not in runs:
            runs[machine] = f"run{turn}", argument if action == "restart" else 0
            commit(machine, started())
            commit(machine, defined())
        if action == "measure":
            if argument.kind == "adoption":
                earlier = [each.identity for each in logs[machine] if each.kind == "adoption"]
                argument = msgspec.structs.replace(argument, replaces=earlier[-1:])
            commit(machine, argument)
    return logs


def log_of(events):
    log = MemoryLog()
    with contextlib.closing(sqlite3.connect(log.uri, uri=True)) as connection, connection:
        connection.executescript(creation_script())
        connection.executemany(INSERT, map(to_row, events))
    return log


def verdict(log):
    state = replay(log)
    best = state.adoption("model", TARGET)
    tasks = [
        (each.to_json(), each.top(9), each.tried, each.promising, each.improved_at) for each in state.tasks.values()
    ]
    return tasks, best and best.identity, {name: run.outcomes for name, run in state.runs.items()}


@pytest.mark.slow
@settings(deadline=None, max_examples=40)
@given(st.lists(_step, min_size=6, max_size=24), st.permutations(range(3)))
def test_neither_the_order_nor_the_grouping_of_merges_decides_and_no_event_is_added_twice(steps, order):
    events = histories(steps)
    logs, at_once = [log_of(each) for each in events], MemoryLog()
    distinct = {event.identity: event for each in events for event in each}
    assert merge(at_once, logs) == len(distinct)
    first, second, third = (logs[index] for index in order)
    merge(second, [third])
    merge(first, [second, first])
    assert unplaced(read_events(first)) == unplaced(read_events(at_once)) == unplaced(distinct.values())
    assert verdict(first) == verdict(at_once)
    assert merge(at_once, logs) == 0
    for until in range(len(distinct)):
        assert replay(first, until=until).seq == until
