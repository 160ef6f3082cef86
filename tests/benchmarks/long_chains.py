"""How the time to compile a chain of operators grows with its length. Each result is checked against NumPy's.

python tests/benchmarks/long_chains.py [KIND ...] [--lengths 2000 20000] [--through onnx netbuilder]

Times are the processor's. Each kind is compiled once beforehand, so that imports weigh on neither length.
"""

import argparse
import gc
import sys
import time
from pathlib import Path

import numpy as np

import pipeline

sys.path.append(str(Path(__file__).parents[2]))
from tests.support.chains import KINDS, THROUGH, X, expected


def seconds(through, kind, length):
    model = THROUGH[through](kind, length)
    gc.collect()  # or the collection that building the model has made due falls on whichever compile comes next
    start = time.process_time()
    compiled = pipeline.compile(model, threads=2)
    taken = time.process_time() - start
    (result,) = compiled.run({"x": X}).values()
    np.testing.assert_allclose(result, expected(kind, length), rtol=1e-3, atol=1e-4)
    return taken


def mean_seconds(through, kind, length):
    """Over at least a second, since one short compile is mostly noise."""
    times = []
    while sum(times) < 1:
        times.append(seconds(through, kind, length))
    return np.mean(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=list(KINDS))
    parser.add_argument("--lengths", type=int, nargs=2, default=[2_000, 20_000])
    parser.add_argument("--through", nargs="+", choices=list(THROUGH), default=list(THROUGH))
    options = parser.parse_args()
    print("| chain | through | {:,} operators, s | {:,}, s | ratio |".format(*options.lengths))
    print("| --- " * 5 + "|")
    for kind in options.kinds:
        for through in options.through:
            seconds(through, kind, 200)
            short, long = (mean_seconds(through, kind, length) for length in options.lengths)
            print(f"| {kind} | {through} | {short:.2f} | {long:.2f} | {long / short:.1f} |", flush=True)


if __name__ == "__main__":
    main()
