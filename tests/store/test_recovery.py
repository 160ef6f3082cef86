import asyncio
import contextlib
import os
import re
import shutil
import subprocess

import anyio
import pytest

from store import LogError, LogWriter, read_events
from tests.support.history import defined, started, trial, write, writing

RESTORED = "was deleted, renamed or replaced during the run"


@pytest.fixture
def log(tmp_path):
    (tmp_path / "logs").mkdir()
    return tmp_path / "logs" / "log.db"


def shell(command, log):
    subprocess.run(command, shell=True, cwd=log.parent, check=True)


def identities(events):
    return [event.identity for event in events]


@pytest.mark.parametrize(
    ("command", "is_last"),
    [
        ("rm log.db", False),
        ("rm log.db", True),
        ("rm log.db*", False),
        ("rm log.db-wal", False),
        ("mv log.db ../moved.db", False),
        ("rm -r ../logs", False),
        ("mv ../logs ../moved", False),
    ],
)
async def test_a_log_that_is_taken_away_is_put_back_whole(log, command, is_last):
    committed = await write(log, [started()])
    with pytest.warns(UserWarning, match=f"{RESTORED}.*all that it held") as caught:
        async with LogWriter.open(log) as writer:
            committed += await writer.append([started(), defined()])
            shell(command, log)
            for number in () if is_last else (1, 2):
                committed += await writer.append([trial(number)])
                assert list(read_events(log)) == committed
    assert (list(read_events(log)), os.listdir(log.parent), len(caught)) == (committed, [log.name], 1)
    for moved in log.parents[1].glob("moved*"):
        assert list(read_events(moved / log.name if moved.is_dir() else moved)) == committed[:3]


@pytest.mark.parametrize("command", ["mv ../other.db log.db", "cp ../other.db log.db", ": > log.db"])
async def test_a_log_that_takes_its_place_keeps_its_own_events_and_gets_the_run_s(log, command):
    others = await write(log.parents[1] / "other.db", [started(), defined("b")])
    with pytest.warns(UserWarning, match=RESTORED):
        async with LogWriter.open(log) as writer:
            own = await writer.append([started(), defined()])
            shell(command, log)
            own += await writer.append([trial(1)])
    assert identities(read_events(log)) == identities(others * ("other" in command) + own)
    assert os.listdir(log.parent) == [log.name]


async def refused(log, disturb, cause):
    """The run's events must be where the error says."""
    with pytest.raises(LogError, match=f"{RESTORED}.*{cause}") as caught:
        async with LogWriter.open(log) as writer:
            committed = await writer.append([started(), defined()])
            disturb()
            await writer.append([trial(1)])
    kept = re.search('measured is in "(.*)"', str(caught.value))[1]
    assert list(read_events(kept)) == committed
    os.remove(kept)


@pytest.mark.parametrize("command", ["mv ../notes log.db", "cp ../notes log.db"])
async def test_any_other_file_in_its_place_is_left_alone_and_the_error_says_where_the_events_are(log, command):
    (log.parents[1] / "notes").write_text(notes := "some notes\n" * 1000)
    await refused(log, lambda: shell(command, log), "not a database")
    assert (log.read_text(), os.listdir(log.parent)) == (notes, [log.name])


async def test_a_folder_that_cannot_be_made_again_leaves_the_events_elsewhere(log):
    await refused(log, lambda: (shutil.rmtree(log.parent), log.parent.touch()), "Not a directory")


async def test_a_run_that_has_taken_the_name_meanwhile_is_not_disturbed(log):
    with contextlib.ExitStack() as other:
        await refused(log, lambda: (shell("rm log.db*", log), other.enter_context(writing(log))), "is writing")
        assert sorted(os.listdir(log.parent)) == ["log.db", "log.db-shm", "log.db-wal", "log.db.lock"]
    assert len(list(read_events(log))) == 1


async def test_a_relative_path_goes_along_with_a_renamed_working_folder_and_not_with_a_change_of_it(log, monkeypatch):
    monkeypatch.chdir(log.parent)
    with pytest.warns(UserWarning, match=RESTORED):
        async with LogWriter.open(log.name) as writer:
            committed = await writer.append([started()])
            moved = log.parent.rename(log.parent.with_name("moved"))
            committed += await writer.append([defined()])
            monkeypatch.chdir(moved.parent)
            committed += await writer.append([trial(1)])
    assert (list(read_events(moved / log.name)), os.listdir()) == (committed, ["moved"])


async def test_runs_that_share_the_log_lose_nothing(log):
    committed, all_are_open = [], asyncio.Barrier(3)

    async def run(deletes):
        async with LogWriter.open(log) as writer:
            await all_are_open.wait()
            for number in range(20):
                committed.extend(await writer.append([trial(number)]) if number else await writer.append([defined()]))
                if deletes and number == 10:
                    shutil.rmtree(log.parent)

    with pytest.warns(UserWarning, match=RESTORED):
        async with anyio.create_task_group() as runs:
            for deletes in (False, True, False):
                runs.start_soon(run, deletes)
    assert sorted(identities(read_events(log))) == sorted(identities(committed))
