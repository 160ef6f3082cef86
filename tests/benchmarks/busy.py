"""Runs beside four processes that are busy in random bursts, each held to a `bench` on the quiet machine afterwards.

    python -m tests.benchmarks.busy [MODEL ...] [--runs 10] [--budget 60]

The models take turns. No task's best time may be below its fastest sample, and no reported speed-up more than 5% above
what `bench` finds. The sum over the tasks is shown too: each of those is timed alone, with its data in the cache.
"""

import argparse
import itertools
import multiprocessing
import random
import sys
import tempfile
import time
from pathlib import Path

from store import read_events, replay
from store.events import Retime, Trial
from tests.benchmarks.networks import tuneline

LONGEST_BURST, LONGEST_REST = 0.05, 0.2  # seconds


def disturb(seed):
    dice = random.Random(seed)
    while True:
        time.sleep(dice.uniform(0, LONGEST_REST))
        end = time.perf_counter() + dice.uniform(0, LONGEST_BURST)
        while time.perf_counter() < end:
            pass


def tuned_beside_others(number, *arguments):
    others = [multiprocessing.Process(target=disturb, args=(4 * number + each,), daemon=True) for each in range(4)]
    for other in others:
        other.start()
    try:
        return tuneline("run", *arguments)
    finally:
        for other in others:
            other.kill()


def below_their_samples(log):
    fastest = {}
    for event in read_events(log):
        samples = []
        if isinstance(event, Trial):
            samples = [*(event.samples_ms or ()), *(event.incumbent_samples_ms or ())]
        elif isinstance(event, Retime):
            samples = [sample for timing in event.timings for sample in timing.samples_ms]
        if samples:
            fastest[event.task] = min(*samples, fastest.get(event.task, samples[0]))
    return sum(task.best_ms < fastest[key] for (key, _), task in replay(log).tasks.items() if task.best_ms)


def main(models, runs, budget, folder):
    print("| model | trials | said busy | tasks below their samples | reported | sum of tasks | bench |")
    print("| --- " * 7 + "|")
    holds = True
    for number, model in zip(range(runs), itertools.cycle(models)):
        shared = model, "--log", folder / f"{number}.db"
        run = tuned_beside_others(number, *shared, "--budget", budget)
        measured = 1 / tuneline("bench", *shared)["engines"]["untuned"]["ratio"]
        timed = [task for task in run["tasks"] if task["best_ms"]]
        before, after = (sum(task["count"] * task[name] for task in timed) for name in ("default_ms", "best_ms"))
        gains, below = (run["default_ms"] / run["tuned_ms"], before / after), below_their_samples(shared[-1])
        holds &= not below and gains[0] <= 1.05 * measured
        cells = Path(model).stem, run["trials"], run["busy"], below, *(f"{each:.3f}" for each in (*gains, measured))
        print("|", " | ".join(map(str, cells)), "|", flush=True)
    return holds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="*", default=["resnet18"])
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--budget", type=float, default=60)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        sys.exit(not main(options.models, options.runs, options.budget, Path(name)))
