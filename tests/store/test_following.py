import os

import anyio
import pytest

from store import LogError, LogWriter, MemoryLog, follow_events, following, read_events, reader
from tests.support.history import started, trial, write, writing
from tests.support.processes import PATIENCE


@pytest.fixture
def log(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "_PAGE", 3)
    monkeypatch.setattr(following, "_POLL_SECONDS", 0.001)
    return tmp_path / "log.db"


async def drained(events):
    with anyio.fail_after(PATIENCE):
        return [event async for event in events]


@pytest.mark.parametrize("after", [-1, 0, 2, 9, 10, 11, 2**70])
async def test_a_closed_log_is_given_from_any_seq(log, after):
    committed = await write(log, [trial(number) for number in range(10)])
    assert await drained(follow_events(log, after=after)) == committed[max(after, 0) :]


@pytest.mark.parametrize("in_memory", [False, True])
async def test_it_goes_on_until_the_last_run_of_this_process_has_left(log, in_memory):
    path, seen = MemoryLog() if in_memory else log, []

    async def follow():
        seen.extend(await drained(follow_events(path)))

    async with anyio.create_task_group() as followers, LogWriter.open(path) as writer:
        followers.start_soon(follow)
        for number in range(5):
            await write(path, [started()])
            await anyio.sleep(0.01)
            await writer.append([trial(number)])
    assert seen == list(read_events(path))
    assert len(seen) == 10


async def test_it_follows_another_process_until_that_is_killed(log):
    with writing(log) as process:
        events = follow_events(log)
        for seq in (1, 2, 3):
            assert (await anext(events)).seq == seq
            print("import time; time.sleep(0.02)" if seq < 3 else "os.kill(os.getpid(), 9)", file=process.stdin)
        assert await drained(events) == []


async def test_following_for_ever_waits_for_the_log_and_for_each_run(log):
    async def runs():
        for _ in range(2):
            await anyio.sleep(0.02)
            await write(log, [started()])

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(runs)
        events = follow_events(log, forever=True)
        assert [(await anext(events)).seq for _ in range(2)] == [1, 2]
    with anyio.move_on_after(0.02) as scope:
        await anext(events)
    assert scope.cancelled_caught


async def test_a_stalled_follower_does_not_keep_the_log_from_closing(log):
    async with LogWriter.open(log) as writer:
        committed = await writer.append([trial(number) for number in range(10)])
        events = follow_events(log)
        first = await anext(events)
    assert os.listdir(log.parent) == [log.name]
    assert [first, *await drained(events)] == committed


@pytest.mark.parametrize(("options", "message"), [({}, "does not exist"), ({"after": "3"}, "after")])
async def test_a_missing_log_or_a_bad_seq_is_an_error(log, options, message):
    with pytest.raises(LogError, match=message):
        await drained(follow_events(log, **options))
