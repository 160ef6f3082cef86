import dataclasses

import anyio
import numpy as np
import pytest

from stages.flow.messages import Candidate, Failed, Passed
from stages.ir.schedule import Schedule
from stages.record import record
from store.samples import is_clearly_faster
from tests.support.faults import TARGET, only_task, relu_model

NEW, INCUMBENT, DEFAULT = (Schedule.of(name) for name in ("new", "incumbent", "default"))


def candidate(schedule=NEW, retime=False):
    return Candidate(only_task(relu_model()), TARGET, schedule, INCUMBENT, 0.8, DEFAULT, retime)


def passed(candidate, *samples):
    return Passed(candidate, tuple(each.template for each in candidate.schedules), samples, 0.1)


async def recorded(message):
    (send, inbox), (outbox, events) = anyio.create_memory_object_stream(1), anyio.create_memory_object_stream(1)
    with send:
        send.send_nowait(message)
    await record(inbox, outbox)
    with events:
        (event,) = [each async for each in events]
    return event


async def test_a_trial_s_ratio_is_paired_so_noise_that_hits_both_cancels():
    event = await recorded(passed(candidate(), (1, 1.4, 1.2), (2, 2.8, 2)))
    assert (event.kind, event.outcome, event.ms, event.ratio, event.score) == ("trial", "ok", 1.2, 0.5, 0.4)
    assert (event.digest, event.samples_ms) == ("new", [1, 1.4, 1.2])
    assert (event.incumbent_digest, event.incumbent_samples_ms) == ("incumbent", [2, 2.8, 2])


@pytest.mark.parametrize("outcome", ["wrong", "build_failed", "crashed", "timed_out", "declined"])
async def test_a_failure_has_a_reason_and_no_time(outcome):
    event = await recorded(Failed(candidate(), outcome, "why"))
    assert (event.outcome, event.reason) == (outcome, "why")
    assert event.ms is event.samples_ms is event.ratio is event.score is None


@pytest.mark.parametrize(
    ("new", "incumbent", "winner"),
    [
        ([0.7] * 16, [0.8] * 16, NEW),
        ([0.9] * 16, [0.8] * 16, INCUMBENT),
        ([0.797] * 16, [0.8] * 16, INCUMBENT),
        ([0.7] * 9 + [0.9] * 7, [0.8] * 16, INCUMBENT),
        ([1.1] * 16, [1.3] * 16, DEFAULT),
        ([0.9] * 16, [1.3] * 16, NEW),
    ],
    ids=["faster", "slower", "within the margin", "in too few pairs", "both lose to the default", "beats both"],
)
async def test_a_challenger_wins_only_if_clearly_faster_than_incumbent_and_default(new, incumbent, winner):
    event = await recorded(passed(candidate(retime=True), new, incumbent, [1.0] * 16))
    assert (event.kind, event.default_ms) == ("retime", 1)
    assert [timing.schedule for timing in event.timings if timing.won] == [winner.to_json()]


@pytest.mark.parametrize(("ms", "won"), [(0.8, True), (1.2, False)])
async def test_an_incumbent_timed_again_stays_only_if_it_still_beats_the_default(ms, won):
    event = await recorded(passed(candidate(INCUMBENT, retime=True), [ms] * 16, [1.0] * 16))
    assert (event.timings[0].won, event.timings[0].score) == (won, ms)


async def test_a_challenger_that_fails_has_lost():
    (timing,) = (await recorded(Failed(candidate(retime=True), "crashed", "why"))).timings
    assert (timing.won, timing.score) == (False, None)


async def test_the_incumbent_s_own_code_never_takes_over():
    message = Passed(candidate(retime=True), ("same", "same", "default"), ([0.7] * 16, [0.8] * 16, [1.0] * 16), 0.1)
    assert [timing.won for timing in (await recorded(message)).timings] == [False, True, False]


@pytest.mark.parametrize(("true_ratio", "least", "most"), [(1, 0, 0.015), (0.95, 0.85, 1)])
def test_in_three_looks_at_noisy_samples_equal_code_seldom_wins_and_faster_code_mostly_does(true_ratio, least, most):
    tries = np.exp(0.03 * np.random.default_rng(0).standard_t(3, (2000, 2, 48))) * [[true_ratio], [1]]
    wins = [any(is_clearly_faster(a[:n], b[:n]) for n in (16, 32, 48)) for a, b in tries.tolist()]
    assert least <= np.mean(wins) <= most


async def test_a_trial_leaves_out_the_rounds_that_were_disturbed():
    event = await recorded(passed(candidate(), (1, 1, 9, 1, 1, 1, 1), (2, 30, 2, 2, 40, 2, 2)))
    assert (event.ms, event.ratio, event.disturbed, len(event.samples_ms)) == (1, 0.5, 0.43, 7)


async def test_a_retime_whose_default_was_disturbed_is_void():
    default = [0.6, 0.62, *np.linspace(1.5, 24, 14)]
    event = await recorded(passed(candidate(retime=True), [0.55] * 16, [0.56] * 16, default))
    assert event.void and not any(timing.won for timing in event.timings)
    assert (event.default_ms, event.timings[2].samples_ms) == (0.6, pytest.approx(default))


@pytest.mark.parametrize(("earlier_ms", "is_void"), [(None, False), (1.5, False), (1.0, True)])
async def test_so_is_one_whose_default_was_steadily_far_slower_than_earlier_in_the_run(earlier_ms, is_void):
    challenger = dataclasses.replace(candidate(retime=True), default_ms=earlier_ms)
    assert (await recorded(passed(challenger, [1.2] * 16, [1.9] * 16, [2.0] * 16))).void == is_void


async def test_bursts_give_no_false_gain():
    rng, scores = np.random.default_rng(0), []
    for _ in range(300):
        hits = rng.random((3, 32)) < rng.uniform(0, 0.9, (3, 1))
        samples = np.exp(rng.normal(0, 0.02, (3, 32))) + hits * rng.uniform(0.5, 30, (3, 32))
        event = await recorded(passed(candidate(retime=True), *samples.tolist()))
        scores += [timing.score for timing in event.timings if timing.won]
    assert len(scores) > 20 and min(scores) > 0.96
