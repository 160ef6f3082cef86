"""The memory and the file descriptors of a tuner and its workers, as a run grows long.

python tests/benchmarks/endurance.py [--trials 10000]

Every trial is really built, run and checked, and comes from the default search. The tasks are small matmuls with large
spaces. Each line has the medians over the last tenth of the trials since the line before.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

import anyio
import numpy as np

import pipeline
from tests.support.processes import children

TASKS, LINES = 24, 10


def model():
    builder, weights = pipeline.NetBuilder("endurance"), np.random.default_rng(0).normal(0, 0.1, (512, 128))
    inputs = [builder.input(f"x{number}", (56 + number, 512)) for number in range(TASKS)]
    return builder.build({f"y{n}": builder.matmul(x, weights.astype("f4")) for n, x in enumerate(inputs)})


def usage(pid):
    """Resident MB, and descriptors."""
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6, len(os.listdir(f"/proc/{pid}/fd"))


async def main(trials, log):
    step, count, samples, lines = trials // LINES, 0, [], []
    settings = {"trials": trials, "threads": 1, "repeat": 3, "scheduler": "round_robin", "timeout": 600}
    print("trials  seconds  MB and descriptors of the coordinator and of each worker")
    async with pipeline.Tuner(model(), log=log, **settings) as tuner:
        async for event in tuner:
            if event.kind != "trial":
                continue
            count += 1
            if -count % step < step / 10:
                samples.append([usage(pid) for pid in (os.getpid(), *sorted(children()))])
            if count % step == 0:
                lines.append(line := np.array([np.median(each, axis=0) for each in zip(*samples, strict=False)]))
                print(f"{count:6} {tuner.seconds:8.0f}", *(f"{mb:7.1f} {fds:3.0f}" for mb, fds in line), flush=True)
                samples = []
    first, last = lines[0], lines[-1]
    growth = ", ".join(f"{late / early - 1:+.1%}" for early, late in zip(first[:, 0], last[:, 0], strict=True))
    print(f"from {step} to {count} trials ({tuner.result.outcomes}), memory of each: {growth}")
    print(f"descriptors: {first[:, 1].sum():.0f}, then {last[:, 1].sum():.0f}")
    return count == trials and (last[:, 0] <= 1.2 * first[:, 0]).all() and last[:, 1].sum() <= 1.2 * first[:, 1].sum()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=10_000)
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(not anyio.run(main, parser.parse_args().trials, Path(folder, "tuning.db")))
