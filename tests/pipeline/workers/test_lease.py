import anyio

from pipeline.workers.lease import Lease


async def test_sharers_overlap_each_other_and_never_a_timing():
    lease, inside, seen = Lease(), [], set()

    async def work(kind):
        for _ in range(5):
            async with getattr(lease, kind)():
                inside.append(kind)
                seen.add(tuple(inside))
                await anyio.sleep(0)
                inside.remove(kind)

    async with anyio.create_task_group() as group:
        for kind in ("shared", "exclusive") * 2:
            group.start_soon(work, kind)
    assert seen == {("shared",), ("shared", "shared"), ("exclusive",)}


async def test_a_cancelled_holder_gives_the_lease_back():
    lease = Lease()
    for turn in (lease.exclusive, lease.shared, lease.exclusive):
        with anyio.fail_after(30), anyio.CancelScope() as scope:
            async with turn():
                scope.cancel()
                await anyio.sleep_forever()
        assert scope.cancelled_caught


async def test_all_tuners_on_one_loop_have_one_lease():
    assert Lease.of_this_loop() is Lease.of_this_loop()
