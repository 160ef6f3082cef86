"""Tuning with no worker processes, for tests of the loop in which all code is sound."""

import contextlib
from unittest import mock

import anyio.lowlevel

import pipeline
from pipeline.workers import Workers


class Inline:
    width = 2

    async def __call__(self, function, *arguments, limit=None):
        await anyio.lowlevel.checkpoint()
        return function(*arguments)

    async def renew(self):
        pass


async def tune(model, log, **settings):
    with mock.patch(
        "pipeline.tuner.local_workers", lambda threads: contextlib.nullcontext(Workers(Inline(), Inline()))
    ):
        return await pipeline.tune(model, log=log, **{"threads": 1, "repeat": 3} | settings)
