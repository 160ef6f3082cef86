import anyio
import numpy as np
import pytest

from pipeline import NetBuilder, PipelineError, local_workers
from stages.build import Builder, build, space_of
from stages.check import check
from stages.flow.messages import Built, Candidate
from stages.ir.schedule import Schedule
from stages.record import record
from stages.run import Runner, run
from tests.support import faults
from tests.support.faults import TARGET, default_of, only_task, relu_model


def built(task, make=faults.sound):
    return Built(Candidate(task, TARGET, default_of(task)), (make(task, None),), 0.0)


async def through(messages, *stages):
    """Stages need nothing of each other, so they can run one after another."""
    for stage, *arguments in stages:
        (send, inbox), (outbox, results) = (anyio.create_memory_object_stream(len(messages)) for _ in range(2))
        with send, results:
            for message in messages:
                send.send_nowait(message)
            send.close()
            await stage(inbox, outbox, *arguments)
            messages = [each async for each in results]
    return messages


@pytest.mark.parametrize("repeat", [0, -1, 1.5, None])
def test_repeat_must_be_above_zero(repeat):
    with pytest.raises(PipelineError, match="above 0"):
        Runner(None, repeat=repeat)


async def test_the_runner_reports_samples_cost_and_elapsed_time():
    async with local_workers(1) as workers:
        for repeat in (1, 9):
            ran = await Runner(workers.timing, repeat=repeat).measure(built(only_task(relu_model())))
            samples = ran.measurement.samples_ms
            assert len(samples) == repeat
            assert 0 < min(samples) <= ran.measurement.cost_ms <= max(samples)
            assert ran.measurement.seconds * 1e3 > sum(samples)


async def test_the_runner_takes_the_caller_s_arrays_by_name_and_seeds_the_rest():
    builder = NetBuilder()
    builder.sub(builder.input("a", (64,)), builder.input("b", (64,)))
    task, own = only_task(builder.build()), np.arange(64, dtype=np.float32)
    first, second = task.graph.inputs
    async with local_workers(1) as workers:
        one, same, other = [
            (await Runner(workers.timing, seed=seed).measure(built(task), {first: own})).measurement
            for seed in (1, 1, 2)
        ]
        for arrays, message in (({"typo": own}, "no input"), ({first: own[:3]}, "must be float32")):
            with pytest.raises(PipelineError, match=message):
                await Runner(workers.timing).measure(built(task), arrays)
    filled = one.inputs.arrays()[second]
    assert np.array_equal(one.outputs.arrays()[task.output], own - filled)
    assert np.array_equal(same.inputs.arrays()[second], filled)
    assert not np.array_equal(other.inputs.arrays()[second], filled)


async def test_trial_data_is_valid_for_indices_logarithms_roots_and_divisors():
    builder = NetBuilder()
    x, y, indices = builder.input("x", (5, 32)), builder.input("y", (5, 32)), builder.input("i", (40,), "int64")
    results = builder.gather(x, indices), builder.log(x), builder.sqrt(x), builder.div(x, y)
    async with local_workers(1) as workers:
        for result in results:
            task = only_task(builder.build(result))
            measurement = (await Runner(workers.timing).measure(built(task))).measurement
            assert 0.1 < np.abs(measurement.outputs.arrays()[task.output]).max() < 10


@pytest.mark.slow
async def test_broken_code_costs_one_trial_and_is_recorded_with_no_time():
    task = only_task(relu_model())
    expected = [
        (faults.writes_half, "wrong", "512 of 1024 elements"),
        (faults.needs_zeroed_output, "wrong", "is nan"),
        (faults.needs_zeroed_scratch, "wrong", "is nan"),
        (faults.writes_past_its_output, "wrong", "outside its output"),
        (faults.writes_before_its_output, "wrong", "outside its output"),
        (faults.writes_past_its_scratch, "wrong", "outside its scratch"),
        (faults.writes_its_input, "crashed", "SIGSEGV"),
        (faults.segfaults, "crashed", "SIGSEGV"),
    ]
    async with local_workers(1) as workers:
        checking = (check, workers.general), (record,)
        (hung,) = await through([built(task, faults.hangs)], (run, Runner(workers.timing, timeout=0.3)), *checking)
        messages = [*(built(task, fault) for fault, _, _ in expected), built(task)]
        *events, last = await through(messages, (run, Runner(workers.timing, timeout=60)), *checking)
    assert (hung.outcome, hung.ms) == ("timed_out", None)
    for event, (_, outcome, reason) in zip(events, expected, strict=True):
        assert (event.outcome, event.ms, event.ratio) == (outcome, None, None)
        assert reason in event.reason
    assert last.outcome == "ok"


@pytest.mark.slow
async def test_each_candidate_becomes_one_event_whether_or_not_it_builds():
    task = only_task(relu_model())
    schedules = [Schedule.of("gone"), *space_of(task, TARGET)]
    async with local_workers(1) as workers:
        stages = (build, Builder(workers.general)), (run, Runner(workers.timing)), (check, workers.general), (record,)
        events = await through([Candidate(task, TARGET, each, default_of(task)) for each in schedules], *stages)
    assert len(events) == len(schedules)
    outcomes = {Schedule.from_json(event.schedule): event.outcome for event in events}
    assert outcomes == dict.fromkeys(schedules, "ok") | {schedules[0]: "build_failed"}


@pytest.mark.slow
async def test_many_samples_of_a_tiny_kernel_are_not_taken_for_a_hang():
    async with local_workers(1) as workers:
        ran = await Runner(workers.timing, repeat=2000, timeout=0.05).measure(built(only_task(relu_model(16))))
    assert len(ran.measurement.samples_ms) == 2000
