"""Race exact models against those of an earlier commit, untuned and after tuning both for the same time.

    python -m tests.benchmarks.earlier CHECKOUT FOLDER [NAME ...] [--budget 60] [--threads 2] [--keep FOLDER]

Each tree tunes from an empty log, and saves its models. This process then loads all four, and they take turns.
With --keep, the earlier tree's files stay in that folder, and are used again.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import pipeline
from tests.benchmarks.footprint import timed

SECONDS, FEWEST_ROUNDS = 6, 12


def saved(tree, model, folder, budget, threads):
    """The files of the untuned and of the tuned model."""

    def tuneline(command, *more):
        arguments = map(str, (command, model, "--input", model.with_suffix(".npz"), "--threads", threads, *more))
        environment = {**os.environ, "PYTHONPATH": str(tree)}
        subprocess.run(
            [sys.executable, "-m", "pipeline", *arguments], cwd=tree, env=environment, check=True, capture_output=True
        )

    stem = f"{model.stem}-{threads}-{budget:g}"
    untuned, tuned, log = (folder / f"{stem}{end}" for end in ("-untuned.tuneline", ".tuneline", ".db"))
    if not tuned.exists():
        log.unlink(missing_ok=True)
        tuneline("compile", "-o", untuned)
        tuneline("run", "--log", log, "--budget", budget)
        tuneline("compile", "--log", log, "-o", tuned)
    return untuned, tuned


def raced(files, inputs):
    """Seconds, by file and round."""
    runs, rounds = [pipeline.load(each).run for each in files], []
    while len(rounds) < FEWEST_ROUNDS or np.sum(rounds) < SECONDS / 2:
        rounds.append([[timed(run, inputs) for _ in range(2)][-1] for run in runs])
    return np.transpose(rounds)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--budget", type=float, default=60)
    parser.add_argument("--threads", default=2)
    parser.add_argument("--keep", type=Path)
    options, rows = parser.parse_intermixed_args(), []
    print("| model | earlier, ms | now, ms | untuned | tuned |\n" + "| --- " * 5 + "|")
    for name in options.names or sorted(path.stem for path in options.folder.glob("*.onnx")):
        model = (options.folder / f"{name}.onnx").resolve()
        with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as other:
            trees = (options.checkout.resolve(), options.keep or one), (Path(__file__).parents[2], other)
            old, new = (saved(tree, model, Path(at).resolve(), options.budget, options.threads) for tree, at in trees)
            times = raced([*old, *new], dict(np.load(model.with_suffix(".npz"))))
        rows.append(np.median(times[:2] / times[2:], axis=1))
        ms = np.median(times[1::2], axis=1) * 1e3
        print("| {} | {:.3g} | {:.3g} | {:.3f} | {:.3f} |".format(name, *ms, *rows[-1]), flush=True)
    print("| geometric mean | | | {:.3f} | {:.3f} |".format(*map(statistics.geometric_mean, zip(*rows, strict=True))))


if __name__ == "__main__":
    main()
