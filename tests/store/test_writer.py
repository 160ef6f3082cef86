import asyncio
import contextlib
import os
import resource
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import anyio
import pytest

from store import JobError, LogError, LogWriter, MemoryLog, merge, read_events, replay
from store.events import (
    AnyEvent,
    Calibration,
    Choice,
    LayerRecord,
    Mix,
    Retired,
    RunFinished,
    Sensitivity,
    StudyStarted,
    Twin,
)
from tests.support.history import TARGET, adoption, defined, failure, retime, schedule, started, trial, write, writing
from tests.support.processes import ENVIRONMENT

EVERY_KIND = [
    started(),
    defined(),
    Choice("a", TARGET, "round_robin", 2, {"a": 1}, 4),
    trial(1, 0.5, default_ms=2.0),
    failure(2),
    Twin("a", TARGET, schedule(3), schedule(1), "code1", 0.1),
    retime({1: 0.5, 0: 1.0}, winner=1),
    Retired("a", TARGET, "exhausted", "all were tried"),
    adoption(1, 0.5, replaces=[("earlier", 7)]),
    RunFinished("model", TARGET, "budget", 2, 1.5),
    StudyStarted("weights", TARGET, "policy", 0.01, "relative", 0.001, {"earlier": 3}),
    Calibration("weights", TARGET, "net", "model", "s", [2, 2, 2], [LayerRecord("a", [8, 8], 0, {"int8": 2})], [{}], 1),
    Sensitivity("weights", TARGET, ("earlier", 1), [0], 0.01, 0.5),
    Mix("weights", TARGET, ("earlier", 1), ["int8"], "plan", "relative", None, [0.1], [0.2], 2, 1, [1], False, 3),
]


def execute(path, script):
    with contextlib.closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log.db"


async def test_every_kind_of_event_is_read_back_as_it_was_committed(log):
    committed = await write(log, EVERY_KIND)
    assert {type(event) for event in committed} == set(AnyEvent.__args__)
    assert list(read_events(log)) == committed


async def test_a_second_run_continues_seq_and_numbers_its_own_events_from_one(log):
    first, second = await write(log, EVERY_KIND[:2]), await write(log, EVERY_KIND[:2])
    assert [(event.seq, event.number) for event in read_events(log)] == [(1, 1), (2, 2), (3, 1), (4, 2)]
    assert first[0].run != second[0].run


async def test_time_goes_forward_when_the_clock_is_set_back(log, monkeypatch):
    (first,) = await write(log, [started()])
    monkeypatch.setattr(time, "time", lambda: 1000.0)
    (second,) = await write(log, [started()])
    assert second.time > first.time


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE events SET kind = 'other'",
        "DELETE FROM events",
        "REPLACE INTO events SELECT seq, 'other', number, time, kind, version, key, target, body FROM events",
        "REPLACE INTO events SELECT seq + 99, run, number, time, kind, version, key, target, body FROM events",
    ],
)
async def test_the_log_is_append_only(log, statement):
    committed = await write(log, EVERY_KIND)
    with pytest.raises(sqlite3.IntegrityError, match="append-only"):
        execute(log, statement)
    assert list(read_events(log)) == committed


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: path.write_text("some notes\n" * 100), "not a database"),
        (lambda path: path.write_text("x"), "not a database"),
        (lambda path: execute(path, "CREATE TABLE events (name)"), "another program's database"),
        (lambda path: execute(path, "PRAGMA application_id = 7"), "another program's database"),
        (lambda path: execute(path, "PRAGMA application_id = 0x54554E45; PRAGMA user_version = 99"), "Upgrade"),
    ],
    ids=["text", "one byte", "foreign tables", "foreign id", "newer"],
)
async def test_any_other_file_is_refused_and_left_as_it_was(log, make, message):
    make(log)
    before = log.read_bytes()
    with pytest.raises(LogError, match=message):
        await write(log, [started()])
    with pytest.raises(LogError, match=message):
        replay(log)
    assert log.read_bytes() == before
    assert os.listdir(log.parent) == [log.name]


@pytest.mark.parametrize("name", [".", "missing/log.db", "n" * 300, "nul\0.db"], ids=["folder", "lost", "long", "nul"])
async def test_a_path_that_cannot_be_a_log_is_an_error_and_leaves_nothing(tmp_path, name):
    with pytest.raises(LogError):
        await write(tmp_path / name, [started()])
    with pytest.raises(LogError):
        replay(tmp_path / name)
    assert not os.listdir(tmp_path)


async def test_an_empty_file_becomes_a_log(log):
    log.touch()
    assert not list(read_events(log))
    assert await write(log, [started()]) == list(read_events(log))


async def test_a_second_process_is_told_who_holds_the_log_even_through_a_link(log):
    link = log.with_name("link.db")
    link.symlink_to(log)
    with writing(log) as process:
        for path in (log, link):
            with pytest.raises(LogError, match=f"process {process.pid} is writing"):
                await write(path, [started()])
        assert len(list(read_events(log))) == 1
    assert len(await write(log, [started()])) == 1


@pytest.mark.parametrize("in_memory", [False, True])
def test_runs_on_many_event_loops_share_a_log_as_they_come_and_go(log, in_memory):
    path = MemoryLog() if in_memory else log

    async def runs():
        committed = []
        for _ in range(4):
            async with LogWriter.open(path) as one, LogWriter.open(path) as other:
                for writer in (one, other) * 5:
                    committed += await writer.append(EVERY_KIND[:3])
        return committed

    with ThreadPoolExecutor(4) as threads:
        committed = [event for events in threads.map(anyio.run, [runs] * 4) for event in events]
    assert list(read_events(path)) == sorted(committed, key=lambda event: event.seq)
    assert Counter(event.number for event in committed) == dict.fromkeys(range(1, 16), 32)
    assert os.listdir(log.parent) == [log.name] * (not in_memory)


async def test_a_closed_log_is_one_file_that_a_copy_holds_whole(log, tmp_path_factory):
    committed = await write(log, EVERY_KIND)
    assert os.listdir(log.parent) == [log.name]
    folder = tmp_path_factory.mktemp("copy")
    assert list(read_events(shutil.copy(log, folder))) == committed
    assert os.listdir(folder) == [log.name]


@pytest.mark.parametrize("name", ["a b.db", 'it\'s "so".db', "#1?mode=rw%20.db", "调优.db", ":memory:", "file:x.db"])
async def test_odd_characters_in_a_path_are_just_characters(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    assert await write(name, EVERY_KIND) == list(read_events(name))
    assert os.listdir() == [name]


async def test_a_cancelled_writer_commits_its_whole_batch_and_closes_the_log(log):
    with anyio.CancelScope() as scope:
        async with LogWriter.open(log) as writer:
            scope.cancel()
            await writer.append(EVERY_KIND)
            await anyio.sleep_forever()
    assert len(list(read_events(log))) == len(EVERY_KIND)
    assert os.listdir(log.parent) == [log.name]


async def test_a_writer_goes_on_after_the_task_that_was_appending_is_cancelled(log):
    async with LogWriter.open(log) as writer:
        task = asyncio.create_task(writer.append([started()]))
        await asyncio.sleep(0)
        task.cancel()
        await asyncio.wait([task])
        assert task.cancelled()
        await writer.append([defined()])
    assert [(event.number, event.kind) for event in read_events(log)] == [(1, "run_started"), (2, "task")]


async def test_a_file_that_only_has_the_name_of_the_lock_is_left_as_it_was(tmp_path):
    (theirs := tmp_path / "uv.lock").write_text("version = 1")
    with pytest.raises(LogError, match=r'uv\.lock" is not a lock'):
        await write(tmp_path / "uv", [started()])
    assert (os.listdir(tmp_path), theirs.read_text()) == ([theirs.name], "version = 1")


async def test_a_batch_that_cannot_be_written_leaves_none_of_its_events(log):
    await write(log, [started()])
    execute(
        log, "CREATE TRIGGER t BEFORE INSERT ON events WHEN NEW.kind = 'trial' BEGIN SELECT RAISE(ABORT, 'full'); END"
    )
    async with LogWriter.open(log) as writer:
        with pytest.raises(JobError, match="full"):
            await writer.append([defined(), trial(1)])
        await writer.append([defined()])
    assert [(event.seq, event.kind) for event in read_events(log)] == [(1, "run_started"), (2, "task")]


async def test_no_rollback_journal_is_ever_made_for_a_kill_to_leave_behind(log):
    journal = log.with_name(f"{log.name}-journal")
    journal.symlink_to(log.parent / "nowhere" / "journal")  # so that making one is an error
    for _ in range(2):
        await write(log, EVERY_KIND)
        merge(log, [])
        assert sorted(os.listdir(log.parent)) == [log.name, journal.name]
        assert log.read_bytes()[18:20] == b"\1\1", "it has left WAL mode"


@pytest.mark.parametrize("exists", [False, True])
async def test_a_disk_that_is_full_from_the_start_leaves_everything_as_it_was(log, exists):
    if exists:
        await write(log, EVERY_KIND)
    before, limits = (
        {each: each.read_bytes() for each in log.parent.iterdir()},
        resource.getrlimit(resource.RLIMIT_FSIZE),
    )
    resource.setrlimit(resource.RLIMIT_FSIZE, (5000, limits[1]))
    try:
        with pytest.raises(JobError, match="make room"):
            await write(log, EVERY_KIND)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert {each: each.read_bytes() for each in log.parent.iterdir()} == before


_READ_ONLY = """
import os, sys
from store import read_events
if not os.geteuid():  # root may write anywhere
    os.setuid(65534)
print(*(len(list(read_events(log))) for log in sys.argv[1:]))"""


async def test_a_log_opens_in_a_read_only_folder_however_its_run_ended():
    with tempfile.TemporaryDirectory() as folder:
        closed, in_wal_mode, killed = logs = [os.path.join(folder, name) for name in "abc"]
        await write(closed, [started()])
        execute(shutil.copy(closed, in_wal_mode), "PRAGMA journal_mode = WAL")
        with writing(killed) as process:
            process.kill()
        for name in (*os.listdir(folder), "."):
            os.chmod(os.path.join(folder, name), 0o555)
        done = subprocess.run([sys.executable, "-c", _READ_ONLY, *logs], env=ENVIRONMENT, capture_output=True)
    assert done.stdout.split() == [b"1"] * 3, done.stderr
