import contextlib
import os
import sqlite3

import anyio
import anyio.lowlevel
import anyio.to_thread
import pytest

from store import LogError, LogWriter, MemoryLog, merge, read_events, replay
from tests.support.history import TARGET, defined, retime, started, trial, write

EVENTS = [started(), defined(), trial(1, 0.5), retime({1: 0.5}, 1)]


async def test_a_log_in_memory_is_resumed_and_replayed_with_no_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    log = MemoryLog()
    assert replay(log).seq == 0
    assert [*await write(log, EVENTS[:2]), *await write(log, EVENTS[2:])] == list(read_events(log))
    assert (replay(log).tasks["a", TARGET].score, replay(MemoryLog()).seq, os.listdir()) == (0.5, 0, [])


async def test_merge_saves_it_and_loads_it(tmp_path):
    log, loaded = MemoryLog(), MemoryLog()
    committed = await write(log, EVENTS)
    merge(tmp_path / "log.db", [log])
    merge(loaded, [tmp_path / "log.db"])
    assert list(read_events(loaded)) == committed


async def test_a_run_shuts_out_a_merge_and_has_readers_on_any_thread():
    log = MemoryLog()
    async with LogWriter.open(log) as writer, anyio.create_task_group() as readers:
        with pytest.raises(LogError, match="is writing to the log in memory"):
            merge(log, [])
        await writer.append(EVENTS)
        for number in range(20):
            readers.start_soon(anyio.to_thread.run_sync, replay, log)
            await writer.append([trial(number)])
    assert replay(log).tasks["a", TARGET].trials == 21


async def test_its_memory_goes_with_the_object():
    log = MemoryLog()
    await write(log, EVENTS)
    uri = log.uri
    del log
    with contextlib.closing(sqlite3.connect(uri, uri=True)) as connection:
        assert not connection.execute("SELECT * FROM sqlite_master").fetchall()


async def test_the_writer_s_own_event_loop_may_read_it_in_the_middle_of_an_append():
    log = MemoryLog()
    async with LogWriter.open(log) as writer, anyio.create_task_group() as appends:
        appends.start_soon(writer.append, EVENTS)
        while not (seq := replay(log).seq):
            await anyio.lowlevel.checkpoint()
    assert seq == len(EVENTS)
