"""Tuning with no worker processes, for tests of the loop in which all code is sound."""

import contextlib

import anyio.lowlevel

import pipeline
from stages.ir.target import Target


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
