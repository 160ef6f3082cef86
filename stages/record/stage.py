"""The record stage. It draws the conclusions from samples, so that whoever replays the log draws the same."""

from __future__ import annotations

import math
import statistics
from collections.abc import Sequence

from anyio.abc import ObjectReceiveStream, ObjectSendStream

from stages.flow.messages import Failed, Passed
from stages.flow.offload import pump
from store.events import Event, Retime, Timing, Trial
from store.samples import calm, is_clearly_faster, is_disturbed, paired_ratio, usable

_SLOWED = 1.75  # times the default's time earlier in the run. Two threads that have to share a core take twice as long


async def record(inbox: ObjectReceiveStream[Passed | Failed], outbox: ObjectSendStream[Event]) -> None:
    async def step(message: Passed | Failed) -> Event:
        return event_of(message)

    await pump(inbox, outbox, step, takes=(Passed, Failed))


def event_of(message: Passed | Failed) -> Trial | Retime:
    return _retime(message) if message.candidate.retime else _trial(message)


def _rounded(samples: Sequence[float]) -> list[float]:
    return [round(sample, 6) for sample in samples]


def _default_ms(passed: Passed) -> float | None:
    samples = dict(zip(passed.candidate.schedules, usable(passed.samples_ms), strict=True))
    default = passed.candidate.default
    return round(statistics.median(samples[default]), 6) if default in samples else None


def _disturbed(passed: Passed) -> float:
    return round(1 - len(calm(passed.samples_ms)[0]) / len(passed.samples_ms[0]), 2)


def _default_digest(passed: Passed) -> str | None:
    pairs = zip(passed.candidate.schedules, passed.digests, strict=True)
    return next((digest for schedule, digest in pairs if schedule == passed.candidate.default), None)


def _trial(message: Passed | Failed) -> Trial:
    candidate = message.candidate
    task, target, schedule = candidate.task.key, candidate.target.name, candidate.schedule.to_json()
    seconds = round(message.seconds, 4)
    if isinstance(message, Failed):
        return Trial(task, target, schedule, message.outcome, seconds, message.digest, reason=message.reason)
    samples = usable(message.samples_ms)
    ours, theirs = samples[0], samples[-1]
    ratio = paired_ratio(ours, theirs)
    return Trial(
        task,
        target,
        schedule,
        "ok",
        seconds,
        message.digests[0],
        ms=round(statistics.median(ours), 6),
        samples_ms=_rounded(message.samples_ms[0]),
        ratio=round(ratio, 4),
        score=round(ratio * candidate.incumbent_score, 4),
        default_ms=_default_ms(message),
        default_digest=_default_digest(message),
        incumbent=candidate.schedules[-1].to_json(),
        incumbent_digest=message.digests[-1],
        incumbent_samples_ms=_rounded(message.samples_ms[-1]),
        disturbed=_disturbed(message),
    )


def _retime(message: Passed | Failed) -> Retime:
    candidate = message.candidate
    task, target, schedule = candidate.task.key, candidate.target.name, candidate.schedule.to_json()
    seconds = round(message.seconds, 4)
    if isinstance(message, Failed):
        lost = Timing(schedule, message.digest, [], None, won=False)
        return Retime(task, target, schedule, message.outcome, seconds, [lost], reason=message.reason)

    samples = dict(zip(candidate.schedules, usable(message.samples_ms), strict=True))
    default = candidate.default or candidate.schedules[-1]
    is_void = is_disturbed(message.samples_ms) or min(samples[default]) > _SLOWED * (candidate.default_ms or math.inf)
    scores = {each: paired_ratio(samples[each], samples[default]) for each in samples}
    holder = candidate.incumbent if candidate.incumbent and scores[candidate.incumbent] < 1 else default
    is_other_code = message.digests[0] != message.digests[candidate.schedules.index(holder)]
    is_faster = scores[candidate.schedule] < 1 and is_clearly_faster(samples[candidate.schedule], samples[holder])
    takes_over = is_other_code and is_faster
    winner = None if is_void else candidate.schedule if takes_over else holder
    timings = [
        Timing(each.to_json(), digest, _rounded(taken), round(scores[each], 4), won=each == winner)
        for each, digest, taken in zip(candidate.schedules, message.digests, message.samples_ms, strict=True)
    ]
    return Retime(
        task,
        target,
        schedule,
        "ok",
        seconds,
        timings,
        default_ms=_default_ms(message),
        default_digest=_default_digest(message),
        disturbed=1.0 if is_void else _disturbed(message),
        void=is_void,
    )
