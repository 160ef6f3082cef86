"""What Ray adds to a trial, and how many nodes one coordinator can feed.

    python -m tests.benchmarks.ray_cost [MODEL] [TRIALS]

It tunes twice on all of this machine's cores: with local workers, and through a confined cluster of one node.
"""

import contextlib
import os
import statistics
import sys
import time
from pathlib import Path
from unittest import mock

import anyio

import pipeline
from pipeline.tuning.proposer import Proposer
from pipeline.workers import workers_for
from tests.benchmarks import ray_cost  # by this name, a worker can find `timed`
from tests.support.ray_cluster import cluster, is_confined, run_confined

CALLS = 200


def cpu_seconds(word):
    """Of the processes with that word in their command lines."""
    paths = [path for path in Path("/proc").glob("[0-9]*") if word in (path / "cmdline").read_text()]
    ticks = (map(int, (path / "stat").read_text().rpartition(")")[2].split()[11:13]) for path in paths)
    return sum(map(sum, ticks)) / os.sysconf("SC_CLK_TCK")


def clocks():
    return time.perf_counter(), time.process_time(), cpu_seconds("cluster.gateway"), cpu_seconds("TunelineAgent")


async def measure(model, trials, where):
    start, searches, marks, calls = workers_for(where, "cpu", None), [], [], []
    done, began = 0, time.perf_counter()

    async with start() as workers:
        await workers.general(abs, 0)
        await workers.timing(abs, 0)
        starting = time.perf_counter() - began
        for _ in range(CALLS):
            began = time.perf_counter()
            await workers.timing(abs, 0)
            calls.append(time.perf_counter() - began)

        async def timed_call(self, function, *arguments):
            """In the worker, so that no wait for a turn counts."""
            result, seconds = await call(self, ray_cost.timed, function, *arguments)
            searches.append(seconds)
            return result

        call = Proposer._call
        settings = {"log": f"{where[:3]}.db", "trials": trials, "min_gain": 0, "scheduler": "round_robin"}
        with mock.patch.object(Proposer, "_call", timed_call):
            async with pipeline.Tuner(model, workers=lambda **_: contextlib.nullcontext(workers), **settings) as tuner:
                async for event in tuner:
                    if event.kind == "trial" and (done := done + 1) in (trials // 4, trials):
                        marks.append((*clocks(), sum(searches)))
                    if done == trials:
                        tuner.stop()
    each = [1000 * (last - first) / (trials - trials // 4) for first, last in zip(*marks[:2], strict=True)]
    return starting, 1000 * statistics.median(calls), *each


def timed(name, search, function, *arguments):
    start = time.perf_counter()
    return function(name, search, *arguments), time.perf_counter() - start


def main(model="resnet18", trials="80"):

    local = anyio.run(measure, model, int(trials), "local")
    with cluster(one_core=False, num_cpus=os.cpu_count()) as (nodes, _):
        ray = anyio.run(measure, model, int(trials), f"ray:{nodes.address}")
    print(f"{'':36}{'local':>8}{'Ray':>8}")
    names = ["start, s", "an empty call, ms", "a trial, ms", "  the coordinator's CPU", "  the driver's CPU"]
    for name, ours, theirs in zip([*names, "  the actor's CPU", "  the search"], local, ray, strict=True):
        print(f"{name:36}{ours:8.2f}{theirs:8.2f}")
    _, _, trial, coordinator, gateway, _, search = ray
    for name, serial in (
        ("coordinator and the driver allow", max(coordinator, gateway)),
        ("search allows", search + coordinator),
    ):
        print(f"the {name} {1000 / serial:.0f} trials a second, which is {trial / serial:.0f} such nodes")


if __name__ == "__main__":
    if is_confined():
        main(*sys.argv[1:])
    else:
        arguments = [os.path.abspath(each) if os.path.exists(each) else each for each in sys.argv[1:]]
        sys.exit(run_confined("-m", "tests.benchmarks.ray_cost", *arguments).returncode)
