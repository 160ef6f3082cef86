"""Whole runs, with real workers, under what goes wrong in production."""

import functools
import gc
import os
import resource
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import anyio
import pytest

import pipeline
from pipeline import JobError, Tuner
from pipeline.policy.verification import verify
from pipeline.tuning import journal
from stages.build import space_of
from stages.flow.messages import Built, Candidate
from stages.flow.offload import WorkerError
from stages.run import Runner
from store import MemoryLog, read_events, replay
from tests.support import faults
from tests.support.faults import TARGET, only_task, product, relu_model
from tests.support.injection import Saboteur, Through, killed, repeated, workers_through
from tests.support.inline import Inline, inline_workers, tune
from tests.support.kills import tune_until
from tests.support.processes import ENVIRONMENT, PATIENCE
from tests.support.small_models import perceptron


@pytest.mark.slow
def test_a_run_that_is_killed_while_it_opens_fills_and_closes_its_log_goes_on_with_nothing_lost(tuned, log):
    for cue, delay in (("claim", 0.002), ("trial", 0.05)):
        assert tune_until(tuned.model, log, 99, cue, delay).landed
    tune_until(tuned.model, log, 1, "run_finished")
    *_, last = replay(log).runs.values()
    assert last.finished.trials == 1


@pytest.mark.slow
async def test_each_segfault_hang_and_killed_worker_is_one_typed_trial_and_the_run_finishes(log):
    saboteur = Saboteur()
    result = await tune(product(), log, trials=15, min_gain=0, timeout=60, workers=workers_through(saboteur))
    assert (result.stopped, result.outcomes) == ("trials", {"ok": 12, "crashed": 2, "timed_out": 1})
    assert not saboteur.mismatches(read_events(log))
    assert result.tuned_ms
    assert verify(log).difference is None


@pytest.mark.slow
async def test_a_worker_that_is_killed_at_other_work_than_a_trial_costs_nothing(log):
    doomed = {"_propose", "confirm"}

    async def intercept(offload, function, arguments, limit):
        if function.__name__ in doomed:
            doomed.remove(function.__name__)
            await killed(offload)
        return await offload(function, *arguments, limit=limit)

    result = await tune(product(), log, trials=2, timeout=60, workers=workers_through(intercept))
    assert (doomed, result.outcomes) == (set(), {"ok": 2})
    assert result.tuned_ms


def failing(name, times):
    """Workers that are lost in the first calls of one function."""
    left = [name] * times

    async def intercept(offload, function, arguments, limit):
        if function.__name__ in left:
            raise WorkerError(f"the worker was ended by SIGKILL in {left.pop()}")
        return await offload(function, *arguments, limit=limit)

    def start(target, threads):
        return inline_workers(target, threads, Through(Inline(), intercept))

    return start, left


@pytest.mark.parametrize("name", ["_require_loadable", "_definition", "_timed_build", "confirm"])
async def test_no_step_of_a_run_s_start_or_end_depends_on_one_worker(log, name):
    workers, left = failing(name, 1)
    assert (await tune(relu_model(), log, trials=0, workers=workers)).adopted
    assert not left


async def test_a_search_that_ends_every_worker_fails_the_job(log):
    with pytest.raises(JobError, match=r"search guided did not answer.*SIGKILL"):
        await tune(product(), log, trials=2, workers=failing("_propose", 99)[0])


async def test_a_default_whose_worker_was_lost_gets_a_second_look_and_its_task_is_tuned_on(log):
    result = await tune(product(), log, trials=9, min_gain=0, workers=failing("_timed_build", 1)[0])
    lost, again = (e for e in read_events(log) if e.kind in ("trial", "retime") and e.schedule == default(log))
    assert (lost.outcome, again.kind, again.outcome) == ("build_failed", "retime", "ok")
    assert result.outcomes == {"build_failed": 1, "ok": 8}


def default(log):
    return next(event.default for event in read_events(log) if event.kind == "task")


@pytest.mark.slow
@pytest.mark.skipif(not Path("/proc/meminfo").exists(), reason="only Linux confines a worker's memory")
async def test_a_candidate_that_exhausts_memory_costs_its_trial():
    task = only_task(relu_model())
    schedule = space_of(task, TARGET).default
    async with pipeline.local_workers(1) as workers:
        runner, candidate = Runner(workers.timing, timeout=60), Candidate(task, TARGET, schedule)
        scratch, hoard, sound = [
            await runner.measure(Built(candidate, (code(task, schedule),), 0))
            for code in (faults.needs_a_terabyte_of_scratch, faults.hoards_memory, faults.sound)
        ]
        assert await workers.timing(Path("/proc/self/oom_score_adj").read_text) == "1000\n"
    assert (scratch.outcome, hoard.outcome) == ("crashed", "crashed")
    assert "1,024.0 GiB of memory" in scratch.reason
    assert sound.measurement.samples_ms


async def test_a_disk_that_fills_up_in_mid_run_keeps_every_announced_event_and_the_run_resumes(log):
    limits, announced = resource.getrlimit(resource.RLIMIT_FSIZE), []
    try:
        with pytest.raises(JobError, match=r"cannot write to the log.*full.*run the same command again"):
            async with Tuner(product(), log=log, threads=1, trials=99, min_gain=0, workers=inline_workers) as tuner:
                async for event in tuner:
                    announced.append(event)
                    if event.kind == "trial":
                        resource.setrlimit(resource.RLIMIT_FSIZE, (os.path.getsize(f"{log}-wal"), limits[1]))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert list(read_events(log)) == announced
    assert (await tune(product(), log, trials=2)).trials == 2
    assert not repeated(read_events(log))
    assert verify(log).difference is None
    assert os.listdir(log.parent) == [log.name]


@pytest.mark.slow
async def test_trials_leave_no_descriptors_behind(log):
    def descriptors():
        gc.collect()
        return len(os.listdir("/dev/fd"))

    await tune(product(), log, trials=1)  # what is kept of the task's inputs
    before = descriptors()
    assert (await tune(product(), log, trials=20, min_gain=0)).trials == 20
    assert descriptors() <= before + 2


_IDLE = """
import glob, os, time, numpy as np, pipeline
from tests.support.processes import eventually
from tests.support.small_models import perceptron
pipeline.compile(perceptron(batch=64), threads=2).run({"x": np.ones((64, 96), "f4")})
def others():
    tasks = set(glob.glob("/proc/self/task/*")) - {f"/proc/self/task/{os.getpid()}"}
    return [line for task in sorted(tasks) for line in open(f"{task}/status") if "ctxt" in line or "State" in line]
def is_at_rest():
    before = others()
    time.sleep(0.3)
    return before == others() and not any("running" in line for line in before)
eventually(is_at_rest)"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_no_thread_of_an_idle_model_runs_or_wakes():
    subprocess.run([sys.executable, "-c", _IDLE], env=ENVIRONMENT, check=True, timeout=2 * PATIENCE)


@pytest.mark.parametrize("in_memory", [False, True])
def test_tuners_on_one_loop_and_on_others_share_a_log_and_each_sees_its_own_run(log, monkeypatch, in_memory):
    monkeypatch.setattr(journal, "_EVENTS_KEPT", 2)
    shared, seen, turn = MemoryLog() if in_memory else log, {}, threading.Lock()

    async def intercept(offload, function, arguments, limit):
        while function.__name__ == "_propose" and len(replay(shared).runs) < 3:  # so that all three overlap
            await anyio.sleep(0.01)
        with turn:  # these workers share one process's scratch memory
            return function(*arguments)

    async def one(model):
        workers = functools.partial(inline_workers, offload=Through(Inline(), intercept))
        async with Tuner(model, log=shared, threads=1, trials=5, repeat=2, workers=workers) as tuner:
            await tuner.wait()
            events = [event async for event in tuner]
        seen[events[0].run] = events

    async def together(*models):
        async with anyio.create_task_group() as tuners:
            for model in models:
                tuners.start_soon(one, model)

    with ThreadPoolExecutor() as threads:
        other = threads.submit(anyio.run, together, perceptron())
        anyio.run(together, product(), product())
        other.result()
    events = list(read_events(shared))
    assert seen == {run: [event for event in events if event.run == run] for run in {event.run for event in events}}
    assert [sum(event.kind == "trial" for event in own) for own in seen.values()] == [5, 5, 5]
    assert any(own[-1].seq - own[0].seq >= len(own) for own in seen.values()), "they were interleaved"
    verification = verify(shared)
    assert (verification.difference, verification.skipped) == (None, [])
    assert verification.verified >= 6
