"""Quantised models, untuned, beside ONNX Runtime and OpenVINO on the same files, with 2 threads.

    python -m tests.benchmarks.quantised FOLDER [NAME ...] [--seconds 6] [--only time|distance|memory]

FOLDER is what models.py and workloads.py wrote. Time is that of `streams rivals`, and memory that of `footprint
memory`. The distance is |y - y0| / |y0| for the first output, where y0 is ONNX Runtime's for the float original.
"""

import argparse
import itertools
import statistics
import tempfile
from pathlib import Path

import numpy as np

from tests.benchmarks.footprint import ENGINES, in_fresh_process
from tests.benchmarks.streams import rivals, stream
from tests.benchmarks.workloads import QUANTISED

CALLS = 8  # whose distances are averaged


def first_output(outputs):
    return np.array(next(iter(outputs.values() if hasattr(outputs, "values") else outputs)), np.float64)


def results(engine, path, feeds):
    run = ENGINES[engine](path, None)
    return [first_output(run(feed)) for feed in feeds]


def distance(path):
    """A decoder gets prompts, since after a cache of random numbers its outputs are chaotic."""
    fresh = (feed for feed in stream(path.stem) if not any(feed[name].size for name in feed if name.startswith("past")))
    feeds = list(itertools.islice(fresh, CALLS))
    truths = results("onnxruntime", path.with_stem(QUANTISED[path.stem]), feeds)
    for engine in ENGINES:
        pairs = zip(results(engine, path, feeds), truths, strict=True)
        yield f"{engine} {np.mean([np.linalg.norm(y - truth) / np.linalg.norm(truth) for y, truth in pairs]):.2%}"


def memory(path):
    with tempfile.TemporaryDirectory() as cache:
        for engine in ENGINES:
            resident, _, peak = in_fresh_process("memory", engine, path, cache)
            yield f"{engine} {resident} ({peak})"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--seconds", type=float, default=6, help="that each engine works on each model")
    parser.add_argument("--only", choices=("time", "distance", "memory"))
    options, speedups = parser.parse_intermixed_args(), []
    for name in options.names or QUANTISED:
        path = options.folder / f"{name}.onnx"
        if options.only in (None, "time"):
            speedup, text = rivals(path, options.seconds)
            speedups.append(speedup)
            print(f"{name:17} {text}", flush=True)
        if options.only in (None, "distance"):
            print(f"{name:17} distance from the float original: {', '.join(distance(path))}", flush=True)
        if options.only in (None, "memory"):
            print(f"{name:17} resident MB (and peak): {', '.join(memory(path))}", flush=True)
    if speedups:
        print(f"geometric mean    {statistics.geometric_mean(speedups):.2f}")


if __name__ == "__main__":
    main()
