import anyio
import anyio.lowlevel

from stages.flow.waiting import AsyncLruCache


async def test_a_value_that_many_ask_for_at_once_is_made_once_and_a_failure_is_not_shared():
    recent, makings, got = AsyncLruCache(2), [], []

    async def make():
        makings.append(None)
        await anyio.lowlevel.checkpoint()
        return 1 / (len(makings) - 1)

    async def ask():
        try:
            got.append(await recent.get("key", make))
        except ZeroDivisionError:
            got.append(None)

    async with anyio.create_task_group() as tasks:
        for _ in range(4):
            tasks.start_soon(ask)
    assert (len(makings), got) == (2, [None, 1, 1, 1])
