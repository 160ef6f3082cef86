"""A run in which every fifth trial segfaults, hangs, or has its worker killed.

python tests/benchmarks/sabotage.py [--trials 150]

The faults are machine code that real workers run, and SIGKILL while they run it.
"""

import argparse
import sys

import anyio

import pipeline
from pipeline.policy.verification import verify
from store import MemoryLog, read_events
from tests.support.injection import Saboteur, workers_through
from tests.support.small_models import perceptron


async def main(trials):
    log, saboteur = MemoryLog(), Saboteur()
    settings = {"trials": trials, "threads": 1, "min_gain": 0, "timeout": 60, "workers": workers_through(saboteur)}
    result = await pipeline.tune(perceptron(batch=64), log=log, **settings)
    mismatches, difference = saboteur.mismatches(read_events(log)), verify(log).difference
    print(f"{result.trials} trials in {result.seconds:.0f} s, stopped by {result.stopped}: {result.outcomes}")
    print(f"{len(saboteur.expected)} faults; without their one event, or events without a fault: {mismatches}")
    print(f"default {result.default_ms} ms, tuned {result.tuned_ms} ms; the log {difference or 'verifies'}")
    return result.trials == trials and result.tuned_ms and not mismatches and not difference


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=150)
    sys.exit(not anyio.run(main, parser.parse_args().trials))
