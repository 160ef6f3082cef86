import anyio
import pytest

from pipeline.tuning.journal import Journal
from store import JobError, LogWriter, State, read_events
from tests.support.history import defined, started, trial


async def test_those_who_wait_share_a_commit_and_each_is_told_with_the_state_up_to_date(log):
    async with LogWriter.open(log) as writer:
        journal, told = Journal(log, writer, State()), []
        await journal.commit([started(), defined()])
        async with anyio.create_task_group() as commits:
            for number in range(5):
                commits.start_soon(journal.commit, [trial(number)], lambda: told.append(journal.run.trials))
    assert told == [1, 5, 5, 5, 5]
    assert len({event.time for event in read_events(log, after=2)}) == 2


async def test_a_caller_that_is_cancelled_while_it_waits_commits_nothing(log):
    async def impatient():
        with anyio.move_on_after(0):
            await journal.commit([trial(2)])

    async with LogWriter.open(log) as writer:
        journal = Journal(log, writer, State())
        async with anyio.create_task_group() as commits:
            commits.start_soon(journal.commit, [started(), defined()])
            commits.start_soon(impatient)
        await journal.commit([trial(1)])
    assert [event.digest for event in read_events(log, after=2)] == ["code1"]


async def test_all_who_share_a_commit_that_fails_get_the_error(log, monkeypatch):
    async def full(events):
        await anyio.sleep(0.001)
        raise JobError("the disk is full")

    async def commit():
        with pytest.raises(JobError):
            await journal.commit([started()], pytest.fail)

    async with LogWriter.open(log) as writer, anyio.create_task_group() as commits:
        journal = Journal(log, writer, State())
        monkeypatch.setattr(writer, "append", full)
        for _ in range(3):
            commits.start_soon(commit)
