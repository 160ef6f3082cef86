"""Real runs of tuning, and whether what they report can be believed.

    python -m tests.benchmarks.live rate [MODEL]      # checked trials a second, and the speed-up against `bench`
    python -m tests.benchmarks.live minute [MODEL]    # a run of 60 s, against the same run after 20 minutes
    python -m tests.benchmarks.live compare [MODEL] --logs SHORT LONG     # the last step of that alone

MODEL is by default the built-in ResNet-18. An ONNX file has its inputs beside it, as `models.py` writes them.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import pipeline
from stages.create.frontends import graph_for
from stages.run.random_inputs import fill_arguments
from store import read_events
from store.samples import paired_ratio

_PAIRS = 200


def inputs_of(model):
    return Path(model).with_suffix(".npz") if Path(model).is_file() else None


def command(name, model, *flags):
    given = ["--input", inputs_of(model)] if inputs_of(model) else []
    line = [sys.executable, "-m", "pipeline", name, model, *map(str, (*given, *flags)), "--json"]
    ended = subprocess.run(line, capture_output=True, text=True)
    if ended.returncode:
        sys.exit(ended.stderr)
    return json.loads(ended.stdout)


def rate(model, folder, options):
    log, start = folder / "tuning.db", time.perf_counter()
    result = command("run", model, "--log", log, "--budget", options.budget, "--scheduler", options.scheduler)
    wall, events = time.perf_counter() - start, list(read_events(log))
    trials = [event for event in events if event.kind == "trial" and event.outcome == "ok"]
    distinct, loop = len({trial.digest for trial in trials}), trials[-1].time - events[0].time
    print(f"{distinct} checked trials of distinct code, in {wall:.1f} s from the command's start to its end")
    print(f"  {distinct / wall:.1f} a second; {distinct / loop:.1f} without start-up and confirmation")
    reported = result["default_ms"] / result["tuned_ms"]
    untuned = command("bench", model, "--log", log, "--blocks", options.blocks)["engines"]["untuned"]
    fresh = 1 / untuned["ratio"]
    print(f"speed-up: run reports {reported:.3f}, and bench finds {fresh:.3f} ({reported / fresh - 1:+.1%})")
    # On a shared host the true speed-up moves with the neighbours' load, which these two show.
    print(f"  the untuned model took {result['default_ms']:.1f} ms in the one, and {untuned['ms']:.1f} ms in the other")


def minute(model, folder, options):
    """The long run resumes the short one, and retires no task for promising little."""
    options.logs = short, long = folder / "short.db", folder / "long.db"
    first = command("run", model, "--log", short, "--budget", options.budget)
    shutil.copy(short, long)
    rest = command("run", model, "--log", long, "--budget", options.long - options.budget, "--min-gain", 0)
    for run in (first, rest):
        print(f"{run['trials']} trials in {run['seconds']:.0f} s, stopped: {run['stopped']}")
    compare(model, folder, options)


def compare(model, folder, options):
    """What two logs have adopted, and the defaults, in one paired timing."""
    given = dict(np.load(inputs_of(model))) if inputs_of(model) else {}
    graph = graph_for(model, given)
    models = [pipeline.compile(graph, log=log) for log in (None, *options.logs)]
    inputs = fill_arguments(graph, 0, {name: given[name] for name in graph.inputs if name in given})

    def seconds(compiled):
        compiled.run(inputs)
        start = time.perf_counter()
        compiled.run(inputs)
        return time.perf_counter() - start

    untuned, short, long = zip(*([seconds(each) for each in models] for _ in range(_PAIRS)), strict=True)
    print(f"of the untuned time: {paired_ratio(short, untuned):.3f} short, {paired_ratio(long, untuned):.3f} long")
    print(f"the short run's model is {paired_ratio(short, long) - 1:+.1%} from the long run's")


if __name__ == "__main__":
    figures = {each.__name__: each for each in (rate, minute, compare)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("figure", choices=figures)
    parser.add_argument("model", nargs="?", default="resnet18")
    parser.add_argument("--budget", type=float, default=60)
    parser.add_argument("--scheduler", default="round_robin", help="for rate")
    parser.add_argument("--blocks", type=int, default=20, help="for rate: those of bench")
    parser.add_argument("--long", type=float, default=1200, help="for minute: the seconds of both runs together")
    parser.add_argument("--logs", nargs=2, help="for compare")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="a new folder, in which to leave the logs")
    options = parser.parse_args()
    if options.keep:
        options.keep.mkdir()
    with tempfile.TemporaryDirectory() as temporary:
        figures[options.figure](options.model, options.keep or Path(temporary), options)
