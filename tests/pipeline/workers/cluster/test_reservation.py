import anyio
import pytest

from pipeline.workers.cluster import NodeBusyError, reservation


@pytest.fixture
def cores():
    return anyio.Semaphore(1)


@pytest.fixture
def ours(cores):
    async def request():
        async with cores:
            await made.hold()

    made = reservation.Reservation(request)
    return made


async def test_the_cores_are_held_during_work_and_given_back_after_it(ours, cores):
    for _ in range(2):
        async with ours.use(follows_up=False):
            await anyio.sleep(0.1)
            assert cores.value == 0
        with anyio.fail_after(60):
            async with cores:
                pass


async def test_endless_work_lets_others_have_a_turn_but_first_finishes_its_checks(ours, cores, monkeypatch):
    monkeypatch.setattr(reservation, "_TURN_SECONDS", 0.2)
    order = []

    async def other():
        async with cores:
            order.append("other")

    async def work(name):
        async with ours.use(follows_up=name == "check"):
            order.append(name)

    async with anyio.create_task_group() as tasks, ours.use(follows_up=False):
        await anyio.sleep(0.2)
        tasks.start_soon(other)
        tasks.start_soon(work, "timing")
        await anyio.wait_all_tasks_blocked()
        await work("check")
    assert order == ["check", "other", "timing"]


async def test_a_call_gives_up_on_cores_that_others_keep(ours, cores, monkeypatch):
    monkeypatch.setattr(reservation, "_PATIENCE_SECONDS", 0.01)
    async with cores:
        with pytest.raises(NodeBusyError):
            async with ours.use(follows_up=False):
                pass
    await ours.granted()
    assert cores.value == 0
