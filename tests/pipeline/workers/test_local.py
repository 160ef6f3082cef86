import ctypes
import math
import os
import resource
import signal
import subprocess
import sys
import time

import anyio
import numpy as np
import pytest

from pipeline import JobError, PipelineError, local_workers
from pipeline.workers.local import Placement, place
from stages.flow.offload import WorkerError, WorkerTimeoutError
from stages.flow.tensors import SharedTensors
from stages.ir.target import CudaTarget, Target
from tests.support.processes import ENVIRONMENT, PATIENCE, children, eventually, is_running


def cores(count):
    return [frozenset({core, core + count}) for core in range(count)]


@pytest.mark.parametrize(
    ("count", "quota", "threads", "builders"), [(2, math.inf, 2, 2), (64, 2, 2, 2), (4, 0.5, 1, 1)]
)
def test_with_no_spare_cores_the_stages_take_turns(count, quota, threads, builders):
    assert place(cores(count), quota, threads) == Placement(builders)


def test_with_spare_cores_timing_has_whole_cores_to_itself():
    assert place(cores(4), math.inf, 2) == Placement(2, frozenset({0, 1, 4, 5}), frozenset({2, 3}))


async def test_an_error_in_a_call_comes_back_and_the_worker_goes_on():
    async with local_workers(1) as workers:
        pid = await workers.timing(os.getpid)
        with pytest.raises(WorkerError, match="ValueError"):
            await workers.timing(int, "one")
        with pytest.raises(PipelineError, match="unknown target"):
            await workers.timing(Target.parse, "abacus")
        assert await workers.timing(os.getpid) == pid != os.getpid()


@pytest.mark.slow
async def test_a_crash_a_time_limit_and_a_kill_from_outside_each_cost_at_most_one_call():
    before = children()
    async with local_workers(1) as workers:
        with pytest.raises(WorkerError, match="SIGSEGV"):
            await workers.timing(ctypes.string_at, 0)
        with pytest.raises(WorkerTimeoutError):
            await workers.timing(time.sleep, 1000, limit=0.05)
        pid = await workers.timing(os.getpid)
        os.kill(pid, signal.SIGKILL)
        os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
        assert await workers.timing(abs, -1) == 1
    assert children() == before


async def test_a_cancelled_call_kills_its_worker():
    async with local_workers(1) as workers:
        pid = await workers.timing(os.getpid)
        with anyio.move_on_after(0.2):
            await workers.timing(time.sleep, 1000)
        assert not is_running(pid)


async def test_tensors_travel_as_shared_memory():
    async with local_workers(1) as workers:
        tensors = await workers.timing(SharedTensors.holding, {"x": np.zeros(4, np.float32)})
        tensors.arrays(writable=True)["x"][:] = 7
        assert (await workers.timing(SharedTensors.arrays, tensors))["x"].tolist() == [7] * 4


@pytest.mark.slow
@pytest.mark.parametrize("target", ["cpu", "cuda:sm_90"])
async def test_memory_is_confined_only_where_code_under_trial_runs_on_the_cpu(monkeypatch, target):
    monkeypatch.setattr(CudaTarget, "require_runnable", lambda self: None)
    monkeypatch.setattr("stages.host.system.cpu_quota", lambda: 1)
    async with local_workers(1, target=target) as workers:
        general, timing = [
            await each(resource.getrlimit, resource.RLIMIT_DATA) for each in (workers.general, workers.timing)
        ]
    assert general == resource.getrlimit(resource.RLIMIT_DATA)
    assert (timing != general) == (target == "cpu")


async def test_a_worker_that_cannot_start_fails_the_job(monkeypatch):
    monkeypatch.setattr(sys, "executable", "false")
    async with local_workers(1) as workers:
        with pytest.raises(JobError, match="cannot start a worker"):
            await workers.general(abs, -1)


@pytest.mark.slow
def test_workers_do_not_run_an_unguarded_script_again_and_die_with_it_even_when_busy(tmp_path):
    (tmp_path / "script.py").write_text(
        "import anyio, os, time, pipeline\n"
        "with open('started', 'a') as file: file.write('once')\n"
        "async def main():\n"
        "    async with pipeline.local_workers(1) as workers:\n"
        '        await workers.timing(exec, \'import time; open("busy", "w"); time.sleep(1000)\')\n'
        "anyio.run(main)\n"
    )
    with subprocess.Popen([sys.executable, "script.py"], cwd=tmp_path, env=ENVIRONMENT) as script:
        try:
            eventually((tmp_path / "busy").exists)
            workers = children(script.pid)
        finally:
            script.kill()
            script.wait(PATIENCE)
    assert workers
    eventually(lambda: not any(map(is_running, workers)))
    assert (tmp_path / "started").read_text() == "once"
