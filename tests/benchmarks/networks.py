"""Tune each model from an empty log, then time it beside ONNX Runtime and OpenVINO, all through the command line.

    python tests/benchmarks/networks.py FOLDER [NAME ...] [--budget 60] [--threads 2] [--blocks 12]
        [--earlier CHECKOUT]

FOLDER is what models.py or other_models.py wrote. With a budget of 0 nothing is tuned. `untuned` and `tuned`
are speed-ups over the faster rival. The next two columns are the gain from tuning, by `run` and by `bench`.
With --earlier, the tree of another commit tunes for as long. The saved models of both then take turns in this process,
and the last two columns are the speed-ups over that tree's, untuned and tuned.
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import pipeline

PEERS = ("onnxruntime", "openvino")
SECONDS, FEWEST_ROUNDS = 30, 12  # of the race with an earlier commit. A shared host changes its ways within that time


def called(*arguments, tree=None):
    command = [sys.executable, "-m", "pipeline", *map(str, arguments)]
    environment = os.environ | ({"PYTHONPATH": str(tree)} if tree else {})
    return subprocess.run(command, cwd=tree, env=environment, check=True, capture_output=True).stdout


def tuneline(*arguments):
    return json.loads(called(*arguments, "--json"))


def over_earlier(shared, log, options, folder):
    """Untuned and tuned."""
    files, earlier = [Path(folder, f"{number}.tuneline") for number in range(4)], {"tree": options.earlier.resolve()}
    its_log = ["--log", Path(folder, "earlier.db")] * bool(log)
    if log:
        called("run", *shared, *its_log, "--budget", options.budget, **earlier)
    for file, (more, where) in zip(files, (([], earlier), (its_log, earlier), ([], {}), (log, {})), strict=True):
        called("compile", *shared, *more, "-o", file, **where)
    models, inputs, rounds = list(map(pipeline.load, files)), dict(np.load(shared[2])), []

    def timed(model):
        model.run(inputs)
        start = time.perf_counter()
        model.run(inputs)
        return time.perf_counter() - start

    while len(rounds) < FEWEST_ROUNDS or 2 * np.sum(rounds) < SECONDS:
        seconds = {model: timed(model) for model in random.sample(models, len(models))}
        rounds.append([seconds[model] for model in models])
    times = np.transpose(rounds)
    return np.exp(np.log(times[:2] / times[2:]).mean(axis=1))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--budget", type=float, default=60)
    parser.add_argument("--threads", default=2)
    parser.add_argument("--blocks", default=12)
    parser.add_argument("--earlier", type=Path)
    options, speedups, advances = parser.parse_args(), [], []
    titles = ["model", "ONNX Runtime, ms", "OpenVINO, ms", "ours, ms", "untuned", "tuned", "difference", "reported"]
    titles += ["measured", *["earlier, untuned", "earlier, tuned"] * bool(options.earlier)]
    print("|", " | ".join(titles), "|\n" + "| --- " * len(titles) + "|")
    for name in options.names or sorted(path.stem for path in options.folder.glob("*.onnx")):
        model = options.folder.resolve() / f"{name}.onnx"
        with tempfile.TemporaryDirectory() as folder:
            shared = [model, "--input", model.with_suffix(".npz"), "--threads", options.threads]
            log = ["--log", Path(folder, "tuning.db")] * bool(options.budget)
            if log:
                run = tuneline("run", *shared, *log, "--budget", options.budget)
            bench = tuneline("bench", *shared, *log, "--against", ",".join(PEERS), "--blocks", options.blocks)
            advances.append(over_earlier(shared, log, options, folder) if options.earlier else ())
        engines = bench["engines"]
        # Each ratio is our time over the engine's, so the largest is the faster rival's.
        ours = 1 / max(engines[peer]["ratio"] for peer in PEERS)
        untuned = engines.get("untuned", engines["tuneline"])
        speedups.append((ours * untuned["ratio"], ours))
        difference = engines["onnxruntime"]["difference"] + untuned["difference"]
        cells = [f"{engines[each]['ms']:.1f}" for each in (*PEERS, "tuneline")]
        cells += [f"{speedups[-1][0]:.2f}", f"{ours:.2f}" if options.budget else "", f"{difference:.0e}"]
        gains = (run["default_ms"] / run["tuned_ms"], 1 / untuned["ratio"]) if options.budget else ()
        cells += [f"{gain:.3f}" for gain in gains] or ["", ""]
        print("|", " | ".join([name, *cells, *(f"{each:.3f}" for each in advances[-1])]), "|", flush=True)
    means = (f"{statistics.geometric_mean(each):.2f}" for each in zip(*speedups, strict=True))
    advance = (f"{statistics.geometric_mean(each):.3f}" for each in zip(*advances, strict=True))
    print("| geometric mean | | | |", " | ".join([*means, "", "", "", *advance]), "|")


if __name__ == "__main__":
    main()
