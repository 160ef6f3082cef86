import random
import threading
from concurrent.futures import ThreadPoolExecutor

import anyio
import pytest

from pipeline.workers.local import Lease
from tests.support.processes import PATIENCE


async def overlaps(*turns):
    """Each sequence of names that were inside at once."""
    inside, seen = [], set()

    async def work(name, turn):
        for _ in range(5):
            async with turn():
                inside.append(name)
                seen.add(tuple(sorted(inside)))
                await anyio.wait_all_tasks_blocked()
                inside.remove(name)

    async with anyio.create_task_group() as group:
        for name, turn in turns:
            group.start_soon(work, name, turn)
    return {each for each in seen if len(each) > 1}


async def test_sharers_overlap_each_other_and_never_a_timing():
    lease = Lease()
    assert await overlaps(*[("build", lease.shared), ("time", lease.exclusive)] * 2) == {("build", "build")}


@pytest.mark.parametrize(
    ("builds", "times", "together"), [({0, 1}, {2}, True), ({0, 1}, {1, 2}, False), ({0}, (), False), ((), {2}, False)]
)
async def test_one_tuner_builds_while_another_times_only_on_other_processors(builds, times, together):
    one, other = Lease(general=frozenset(builds)), Lease(timing=frozenset(times))
    assert bool(await overlaps(("build", one.shared), ("time", other.exclusive))) == together


async def test_two_tuners_never_time_at_once_even_on_other_processors():
    one, other = Lease(timing=frozenset({0})), Lease(timing=frozenset({1}))
    assert not await overlaps(("one", one.exclusive), ("other", other.exclusive))


async def test_a_waiting_timing_is_passed_by_its_own_builds_and_not_by_another_tuner_s():
    own, other, order = Lease(), Lease(), []

    async def work(name, turn):
        async with turn():
            order.append(name)

    async with anyio.create_task_group() as group, other.shared():
        for name, turn in [("time", own.exclusive), ("other build", other.shared), ("own build", own.shared)]:
            group.start_soon(work, name, turn)
            await anyio.wait_all_tasks_blocked()
    assert order == ["own build", "time", "other build"]


def test_tuners_on_other_threads_take_turns_and_give_them_back_when_cancelled():
    inside, seen, start = [], set(), threading.Barrier(3)

    async def tuner(seed):
        lease, draw = Lease(), random.Random(seed)
        start.wait(PATIENCE)
        with anyio.fail_after(PATIENCE):
            for turn in range(100):
                kind = draw.choice(["shared", "exclusive"])
                with anyio.move_on_after(draw.uniform(0, 0.002) if turn % 2 else None):
                    async with getattr(lease, kind)():
                        inside.append(kind)
                        try:
                            seen.add(tuple(inside))
                            await anyio.sleep(0.001)
                        finally:
                            inside.remove(kind)

    with ThreadPoolExecutor(3) as threads:
        list(threads.map(lambda seed: anyio.run(tuner, seed), range(3)))
    assert {each for each in seen if "exclusive" in each} == {("exclusive",)}
    assert ("shared", "shared") in seen
