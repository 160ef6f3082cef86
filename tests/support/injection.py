"""Real faults in real workers, brought in through `workers=`."""

import contextlib
import dataclasses
import functools
import itertools
import os
import signal
import threading

import pipeline
from stages.ir.schedule import Schedule
from tests.support import faults

_HUNG_SECONDS = 0.2  # a hang is given this in place of its limit, which is generous so that sound code never meets it


class Through:
    """Workers whose calls go through `intercept(offload, function, arguments, limit)`."""

    def __init__(self, offload, intercept):
        self.width, self.renew, self._call = offload.width, offload.renew, functools.partial(intercept, offload)

    async def __call__(self, function, *arguments, limit=None):
        return await self._call(function, arguments, limit)


def workers_through(intercept):
    @contextlib.asynccontextmanager
    async def start(target, threads):
        async with pipeline.local_workers(threads, target=target) as real:
            general, timing = Through(real.general, intercept), Through(real.timing, intercept)
            yield dataclasses.replace(real, general=general, timing=timing)

    return start


def killed(offload, limit=None):
    """The worker gets SIGKILL with the call under way."""
    return offload(signal.raise_signal, signal.SIGKILL, limit=limit)


def _doomed(function, *arguments):
    """The clock is the worker's own, for a call may wait any time for its turn."""
    threading.Timer(_HUNG_SECONDS, os.kill, [os.getpid(), signal.SIGKILL]).start()
    return function(*arguments)


@functools.cache
def _broken(fault, task):
    return fault(task, faults.default_of(task))


class Saboteur:
    """Spoils every fifth trial. `expected` has the outcome and the words of the reason for each, by task and code."""

    def __init__(self, every=5):
        self.expected, self._every, self._trials = {}, every, 0
        self._faults = itertools.cycle(
            [
                (faults.segfaults, self._plainly, "crashed", "SIGSEGV"),
                (faults.hangs, self._impatiently, "timed_out", "did not finish"),
                (faults.hangs, self._killing, "crashed", "SIGKILL"),
            ]
        )

    async def __call__(self, offload, function, arguments, limit):
        is_trial = function.__name__ == "measure" and arguments[5]
        self._trials += is_trial
        if not is_trial or self._trials % self._every != 1:
            return await offload(function, *arguments, limit=limit)
        task, target, (own, *rivals), *rest = arguments
        fault, run, outcome, reason = next(self._faults)
        self.expected[task.key, own.digest] = outcome, reason
        return await run(offload, function, (task, target, (_broken(fault, task), *rivals), *rest), limit)

    def _plainly(self, offload, function, arguments, limit):
        return offload(function, *arguments, limit=limit)

    def _impatiently(self, offload, function, arguments, limit):
        return offload(function, *arguments, limit=min(limit, _HUNG_SECONDS))

    def _killing(self, offload, function, arguments, limit):
        return offload(_doomed, function, *arguments, limit=limit)

    def mismatches(self, events):
        """Between the faults and the failures that the log has."""
        failed = [event for event in events if event.kind in ("trial", "retime") and event.outcome != "ok"]
        left, problems = dict(self.expected), []
        for event in failed:
            outcome, reason = left.pop((event.task, getattr(event, "digest", None)), (None, ""))
            if event.outcome != outcome or reason not in event.reason or event.ms is not None:
                problems.append(event)
        return problems + list(left)


def repeated(events):
    """The trials of a schedule that had had one."""
    seen = set()
    tried = ((e.task, Schedule.from_json(e.schedule)) for e in events if e.kind in ("trial", "twin"))
    return [each for each in tried if each in seen or seen.add(each)]
