"""Each stage by itself, in a host's own task group."""

import functools

import anyio
import pytest

from pipeline import PipelineError
from stages.build import Builder, build
from stages.check import check
from stages.create import create
from stages.ir import Candidate, Failed
from stages.record import record
from stages.run import Runner, run
from tests.support.faults import TARGET, default_of, only_task, relu_model
from tests.support.inline import Inline
from tests.support.small_models import perceptron

STAGES = {
    "create": create,
    "build": lambda inbox, outbox: build(inbox, outbox, Builder(Inline())),
    "run": lambda inbox, outbox: run(inbox, outbox, Runner(Inline())),
    "check": lambda inbox, outbox: check(inbox, outbox, Inline()),
    "record": record,
}
each_stage = pytest.mark.parametrize("name", STAGES)


def message_for(name):
    candidate = Candidate(task := only_task(relu_model()), TARGET, default_of(task))
    return {"create": relu_model(), "build": candidate}.get(name) or Failed(candidate, "crashed", "why")


def streams(*messages):
    send, inbox = anyio.create_memory_object_stream(len(messages))
    with send:
        for message in messages:
            send.send_nowait(message)
    return inbox, *anyio.create_memory_object_stream()


@each_stage
async def test_it_takes_no_more_than_it_can_pass_on_and_ends_with_its_inbox(name):
    inbox, outbox, answers = streams(*[message_for(name)] * 5)
    async with answers, anyio.create_task_group() as group:
        group.start_soon(STAGES[name], inbox, outbox)
        width = Inline.width if name == "build" else 1
        while outbox.statistics().tasks_waiting_send < width:
            await anyio.sleep(0.001)
        await anyio.wait_all_tasks_blocked()
        assert inbox.statistics().current_buffer_used == 5 - width
        assert len([each async for each in answers]) == 5


@each_stage
async def test_a_wrong_message_is_a_plain_error_and_closes_both_streams(name):
    inbox, outbox, answers = streams(3)
    with answers, pytest.raises(PipelineError, match="int"):
        await STAGES[name](inbox, outbox)
    assert (inbox.statistics().open_receive_streams, outbox.statistics().open_send_streams) == (0, 0)


@each_stage
async def test_a_reader_that_has_gone_ends_it_as_it_ends_any_sender(name):
    inbox, outbox, answers = streams(message_for(name))
    answers.close()
    with pytest.raises(anyio.BrokenResourceError):
        await STAGES[name](inbox, outbox)


async def test_create_gives_a_plan_for_each_model_with_the_sizes_that_it_is_given():
    inbox, outbox, answers = streams(perceptron("batch"), perceptron("batch", seed=1))
    async with answers, anyio.create_task_group() as group:
        group.start_soon(functools.partial(create, dims={"batch": 3}, outputs=["b"]), inbox, outbox)
        assert [(plan.graph.types["b"].shape, len(plan.steps)) async for plan in answers] == [((3, 96), 1)] * 2
