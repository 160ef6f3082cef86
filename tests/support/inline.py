"""Tuning with no worker processes, for tests of the loop in which all code is sound."""

import contextlib
import dataclasses

import anyio.lowlevel

import pipeline
from stages.ir import Passed
from stages.ir.target import Target
from tests.support.processes import PATIENCE


class Inline:
    width = 2

    async def __call__(self, function, *arguments, limit=None):
        await anyio.lowlevel.checkpoint()
        return function(*arguments)

    async def renew(self):
        pass


def inline_workers(target, threads, offload=None):
    return contextlib.nullcontext(
        pipeline.Workers(Target.parse(target, threads), offload or Inline(), offload or Inline())
    )


async def tune(model, log, **settings):
    return await pipeline.tune(model, log=log, **{"threads": 1, "repeat": 3, "workers": inline_workers} | settings)


def timed_as(sample):
    """The settings under which round `number` of each schedule takes `sample(candidate, schedule, number)` ms."""

    async def stage(inbox, outbox):
        async for message in inbox:
            if isinstance(message, Passed):
                candidate = message.candidate
                samples = [[sample(candidate, each, number) for number in range(16)] for each in candidate.schedules]
                message = dataclasses.replace(message, samples_ms=samples)
            await outbox.send(message)

    return {"stages": {"after_check": stage}, "timeout": PATIENCE}
