"""How long a Tuner takes to be gone, from the moment that it is cancelled or its block is left.

python tests/benchmarks/cancellation.py MODEL.onnx [--points 6]

A short run is timed first. The points are then spread over its length, so they meet loading, trials and confirmation.
Gone means that the log is one file, and that no worker process and no task is left.
"""

import argparse
import asyncio
import os
import sys
import tempfile
import time
from pathlib import Path

import anyio

import pipeline

sys.path.append(str(Path(__file__).parents[2]))
from tests.support.processes import children

TRIALS = 24
WAYS = ("cancel scope", "Task.cancel", "leaving the block")


async def ended_after(model, seconds, way):
    """What it was doing, and the seconds that it took to end."""
    scope, leave, doing = anyio.CancelScope(), anyio.CancelScope(), "loading"

    async def host(log):
        nonlocal doing
        with scope:
            async with pipeline.Tuner(model, log=log, trials=TRIALS) as tuner:
                with leave:
                    async for event in tuner:
                        doing = "confirming" if tuner.state.runs[event.run].trials == TRIALS else "trials"

    with tempfile.TemporaryDirectory() as folder:
        task = asyncio.create_task(host(f"{folder}/tuning.db"))
        await asyncio.wait([task], timeout=seconds)
        way = WAYS[0] if doing == "loading" and way == WAYS[2] else way  # there is no block to leave yet
        was, start = "done" if task.done() else doing, time.perf_counter()
        dict(zip(WAYS, (scope.cancel, task.cancel, leave.cancel), strict=True))[way]()
        await asyncio.wait([task])
        taken = time.perf_counter() - start
        assert task.cancelled() or task.result() is None
        assert (children(), len(asyncio.all_tasks())) == (set(), 1)
        assert set(os.listdir(folder)) <= {"tuning.db"}
    return was, way, taken


async def main(model, points):
    print(f"| after, s | while | by | gone in, s |\n{'| --- ' * 4}|")

    async def row(seconds, way):
        was, way, taken = await ended_after(model, seconds, way)
        print(f"| {seconds:.1f} | {was} | {way} | {taken:.3f} |", flush=True)
        return taken

    times = [await row(0.2, WAYS[1])]  # amid the first imports
    start = time.perf_counter()
    await ended_after(model, None, WAYS[0])
    length = time.perf_counter() - start
    times += [await row(length * 0.8 * (point + 0.5) / points, WAYS[point % 3]) for point in range(points)]
    print(f"worst: {max(times):.3f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--points", type=int, default=6)
    options = parser.parse_args()
    asyncio.run(main(options.model, options.points))
