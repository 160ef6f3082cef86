"""How late a host's event loop wakes while a model is loaded and tuned, and then compiled and run.

python tests/benchmarks/loop_lag.py MODEL.onnx [--budget 20]

A task sleeps 5 ms over and over, and notes by how much it oversleeps. The process is fresh, the kernel cache is empty,
and only `import pipeline` comes before the clock starts, so the library's first imports count.
"""

import argparse
import asyncio
import os
import tempfile
import time
from collections import defaultdict

import pipeline

TICK = 0.005


async def main(model, budget, log):
    lags, phase = defaultdict(list), "import and load"

    async def watch():
        while True:
            start, during = time.perf_counter(), phase
            await asyncio.sleep(TICK)
            lags[during].append(1e3 * (time.perf_counter() - start - TICK))

    watcher = asyncio.create_task(watch())
    await asyncio.sleep(0)
    async with pipeline.Tuner(model, log=log, budget=budget) as tuner:
        phase = "tune and confirm"
        async for _ in tuner:
            pass
    lags["**loaded and tuned**"] = [lag for each in lags.values() for lag in each]
    phase = "compile"
    compiled = await pipeline.compile_async(model, log=log)
    import numpy as np

    phase = "run"
    inputs = {name: np.zeros(each.shape, each.dtype.numpy) for name, each in compiled.inputs.items()}
    for _ in range(30):
        await compiled.run_async(inputs)
    watcher.cancel()

    print(f"{tuner.result.trials} trials")
    print(f"| while | wake-ups | median, ms | 99th percentile | worst |\n{'| --- ' * 5}|")
    for name, each in lags.items():
        print(
            f"| {name} | {len(each)} | " + " | ".join(f"{ms:.1f}" for ms in np.percentile(each, [50, 99, 100])) + " |"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--budget", type=float, default=20)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_CACHE_HOME"] = folder
        asyncio.run(main(options.model, options.budget, f"{folder}/tuning.db"))
