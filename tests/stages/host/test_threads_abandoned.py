import asyncio
import threading

import pytest

from stages.create import rewrite
from stages.create.frontends import load_graph
from stages.create.passes.rewrite import unchanged
from stages.host.threads import abandonable, in_threads
from tests.support.processes import PATIENCE
from tests.support.small_models import perceptron


@pytest.mark.parametrize(
    "work",
    [
        lambda step: rewrite(load_graph(perceptron()), lambda emit, node: step() or unchanged(emit, node)),
        lambda step: in_threads(lambda _: step(), range(5), 2),
    ],
    ids=["a pass", "builds"],
)
async def test_work_that_nobody_waits_for_ends_after_the_step_that_it_is_in(work):
    steps, has_begun, may_go_on, has_ended = [], threading.Event(), threading.Event(), threading.Event()

    def step():
        steps.append(None)
        has_begun.set()
        may_go_on.wait(PATIENCE)

    def to_the_end():
        try:
            work(step)
        finally:
            has_ended.set()

    task = asyncio.create_task(abandonable(to_the_end))
    await asyncio.to_thread(has_begun.wait, PATIENCE)
    task.cancel()
    await asyncio.wait([task])
    may_go_on.set()
    assert await asyncio.to_thread(has_ended.wait, PATIENCE)
    assert len(steps) == 1
    await abandonable(to_the_end)
    assert len(steps) == 6
