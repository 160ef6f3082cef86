"""`kill -9` at random moments of a tuning run, which is resumed each time.

python tests/benchmarks/kills.py [--kills 100] [--seed 0]

After each kill: every event that the run had announced is in the log, no schedule has two trials, `PRAGMA
integrity_check` is clean and the log verifies. Opening and closing a log take milliseconds, so the moments are drawn
from each phase in turn. After every tenth kill the run is left to finish, and the next one has a new log to create.
"""

import argparse
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

from store import replay
from tests.support.kills import tune_until
from tests.support.small_models import perceptron, saved

# The phase, its cue, the most seconds after that, and the trials that the run is asked for.
PHASES = [
    ("opening the log", "claim", 0.012, 99),
    ("tuning", "trial", 0.3, 99),
    ("starting", "launch", 1.5, 99),
    ("tuning", "choice", 0.3, 99),
    ("closing the log", "run_finished", 0.004, 1),
    ("tuning", "trial", 0.3, 99),
    ("opening the log", "claim", 0.012, 99),
    ("confirming", "trial", 0.15, 1),
    ("tuning", "trial", 0.3, 99),
    ("closing the log", "run_finished", 0.004, 1),
]


def main(count, seed, folder):
    draw, model = random.Random(seed), saved(perceptron(batch=64), folder / "model.onnx")
    phases, held, slowest, trials = Counter(), 0, 0.0, 0
    while (done := phases.total()) < count:
        (phase, cue, most, asked), log = PHASES[done % len(PHASES)], folder / f"{done // len(PHASES)}.db"
        if not (kill := tune_until(model, log, asked, cue, draw.uniform(0, most))).landed:
            continue
        phases[phase] += 1
        held, slowest = held + kill.held_the_log, max(slowest, kill.orphan_seconds)
        if phases.total() % len(PHASES) == 0 or phases.total() == count:
            tune_until(model, log, 2, None)
            *_, last = (state := replay(log)).runs.values()
            assert last.finished.trials == 2
            assert [each.name for each in folder.glob(f"{log.name}*")] == [log.name]
            trials += sum(task.trials for task in state.tasks.values())
            print(f"{phases.total()} kills", flush=True)
    print(f"{dict(phases)}; {held} with the log held; {trials} trials recorded")
    print(f"nothing lost, repeated or damaged; the last worker outlived its parent by {slowest:.2f} s at most")
    return slowest < 2


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        sys.exit(not main(options.kills, options.seed, Path(name)))
