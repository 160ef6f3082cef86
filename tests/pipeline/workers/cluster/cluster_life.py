"""All that is asked of a real cluster, in the life of one, since it takes long to start. See test_gateway.py."""

import contextlib
import ctypes
import functools
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import anyio
import anyio.to_thread
import pytest

import pipeline
from pipeline import JobError, PipelineError
from pipeline.policy.verification import verify
from pipeline.workers.cluster import routing
from pipeline.workers.cluster.joining import ray_workers
from stages.flow.offload import WorkerError, WorkerTimeoutError
from stages.ir.target import Target
from store import read_events
from tests.support import lossy
from tests.support.processes import PATIENCE, children, eventually, is_running
from tests.support.ray_cluster import cluster
from tests.support.small_models import perceptron, saved

TRIALS = 16


def trials_in(log):
    return [event for event in read_events(log) if event.kind == "trial"]


def ours():
    """The processes of agents, of their reservations, of their workers and of gateways."""
    found = set()
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            if any(name in path.read_text().lower() for name in ("ray::tuneline", "pipeline.workers")):
                found.add(int(path.parent.name))
    return found


async def a_wrong_address_is_one_error_and_no_log():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(PipelineError, match=r"cannot join a Ray cluster at 127\.0\.0\.1.*refused"):
            await pipeline.tune(perceptron(), log="none.db", workers=f"ray:127.0.0.1:{unused.getsockname()[1]}")
    assert not Path("none.db").exists()


async def a_run_outlives_a_node(nodes, doomed):
    async def killing(inbox, outbox):
        """As a stage, it strikes in mid-run however quick or busy the machine is."""
        async with inbox, outbox:
            for _ in range(TRIALS // 4):
                await outbox.send(await inbox.receive())
            assert children(doomed.all_processes["raylet"][0].process.pid) & ours(), "the node had no part in the run"
            nodes.remove_node(doomed, allow_graceful=False)
            async for message in inbox:
                await outbox.send(message)

    settings = {"trials": TRIALS, "min_gain": 0, "timeout": PATIENCE, "stages": {"after_run": killing}}
    result = await pipeline.tune("net.onnx", workers=f"ray:{nodes.address}", **settings)
    assert nodes.list_all_nodes() == [nodes.head_node]
    assert result.target == Target.parse("cpu", 1).name, "each node has one core, whatever the coordinator has"
    assert result.default_ms
    assert [trial.outcome for trial in trials_in("tuning.db")] == ["ok"] * TRIALS
    assert verify("tuning.db").difference is None
    eventually(lambda: not ours())


def precisions_are_searched_on_the_nodes(nodes):
    def metric(outputs, exact, sample):
        return abs(outputs["y"] - exact["y"]).max() / abs(exact["y"]).max()

    options = {"log": "lossy.db", "max_error": lossy.COARSE, "metric": metric}
    workers = lossy.with_made_up_times(functools.partial(ray_workers, nodes.address))
    result = lossy.tune(perceptron("batch"), samples=lossy.samples_of(), workers=workers, timeout=PATIENCE, **options)
    assert (result.precisions, result.adopted) == ({"int8": 3}, True) and 0 < result.error < lossy.COARSE
    assert pipeline.compile(perceptron("batch"), threads=1, strict=True, **options).precision.layers == {"int8": 3}
    assert verify("lossy.db").difference is None


def nothing_outlives_a_killed_coordinator(nodes):
    command = f"-m pipeline run net.onnx --trials 99 --min-gain 0 --workers ray:{nodes.address}".split()
    with subprocess.Popen([sys.executable, *command]) as run:
        while len(trials_in("tuning.db")) <= TRIALS:
            assert run.poll() is None
            time.sleep(0.2)
        assert ours()
        run.kill()
    eventually(lambda: not ours())


async def a_node_without_tuneline_is_named(nodes):
    """It lacks Tuneline in the host's runtime environment, which the agents are given."""
    import ray

    Path("other").mkdir()
    Path("other/pipeline.py").touch()
    with ray.init(address=nodes.address, runtime_env={"env_vars": {"PYTHONPATH": os.path.abspath("other")}}):
        name = nodes.head_node.node_id[:8]
        with pytest.raises(PipelineError, match=f"node {name} at 127.0.0.1 cannot import Tuneline"):
            await pipeline.tune(perceptron(), log="none.db", workers="ray:auto")


async def a_host_that_uses_ray_itself_shares_the_cluster_until_it_goes(nodes):
    import ray

    ray.init(address=nodes.address)
    async with ray_workers("auto", target="cpu", threads=None) as workers:
        agent = await workers.timing(os.getppid)
        with pytest.raises(WorkerError, match="SIGSEGV"):
            await workers.timing(ctypes.string_at, 0)
        with pytest.raises(WorkerTimeoutError):
            await workers.general(time.sleep, 1000, limit=0.05)
        assert await workers.timing(os.getppid) == agent

        worker, theirs = await workers.timing(os.getpid), ray.remote(num_cpus=1)(lambda: "done")
        async with anyio.create_task_group() as calls:
            calls.start_soon(
                workers.timing, exec, f"import time; open({os.path.abspath('busy')!r}, 'w'); time.sleep(999)"
            )
            await anyio.to_thread.run_sync(eventually, Path("busy").exists)
            other_work = theirs.remote()
            assert not ray.wait([other_work], timeout=1.5)[0], "it ran during a timing"
            calls.cancel_scope.cancel()
        assert await other_work == "done"
        assert not is_running(worker)

        os.kill(agent, signal.SIGKILL)
        assert await workers.general(os.getppid) != agent

        routing._PATIENCE_SECONDS["silent"] = 1  # nothing will come back from here on
        ray.shutdown()
        nodes.remove_node(nodes.head_node, allow_graceful=False)
        with pytest.raises(JobError, match="All that was measured is kept"):
            while True:
                await workers.timing(abs, -1)
    eventually(lambda: not ours())


def main():
    saved(perceptron(), "net.onnx")
    with cluster(num_cpus=1) as (nodes, add_node):
        second = add_node(num_cpus=1)
        anyio.run(a_wrong_address_is_one_error_and_no_log)
        precisions_are_searched_on_the_nodes(nodes)
        anyio.run(a_run_outlives_a_node, nodes, second)
        nothing_outlives_a_killed_coordinator(nodes)
        anyio.run(a_node_without_tuneline_is_named, nodes)
        anyio.run(a_host_that_uses_ray_itself_shares_the_cluster_until_it_goes, nodes)


if __name__ == "__main__":
    main()
