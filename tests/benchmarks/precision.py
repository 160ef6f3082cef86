"""What a limit on the error buys: tune on real inputs, then measure the error and the speed on fresh ones.

    python -m tests.benchmarks.precision FOLDER [NAME ...] [--limits 5% 1%] [--budget 100] [--seconds 2]

FOLDER has the models, and the inputs that samples.py wrote. One run is aimed at the first limit, and the others pick
from what it has recorded. The rivals run the float32 file, and also NAME_int8.onnx if that is there.
"""

import argparse
import asyncio
import itertools
import time
import warnings
from pathlib import Path

import numpy as np

import pipeline
import store
from pipeline.cli.streams import read_samples
from stages.check.error import relative_error
from tests.benchmarks.footprint import ENGINES, THREADS, timed
from tests.benchmarks.streams import PAUSE_SECONDS, TURN_SECONDS


def mean_ms(engines, feeds, seconds):
    """The engines take turns on the same inputs, until the first has worked for so long."""
    first = next(iter(engines))
    for run in engines.values():
        run(feeds[0])
    count = max(round(TURN_SECONDS / timed(engines[first], feeds[0])), 2)
    totals, calls, stream = dict.fromkeys(engines, 0.0), 0, itertools.cycle(feeds)
    while totals[first] < seconds:
        turn, calls = list(itertools.islice(stream, count)), calls + count
        for name, run in engines.items():
            time.sleep(PAUSE_SECONDS)
            totals[name] += sum(timed(run, feed) for feed in turn)
    return {name: total / calls * 1e3 for name, total in totals.items()}


def measure(path, limits, budget, seconds):
    log, exact = store.MemoryLog(), pipeline.compile(path, threads=THREADS)
    samples, fresh = (
        [{next(iter(exact.inputs)) if key == "arr_0" else key: array for key, array in each.items()} for each in calls]
        for calls in (read_samples(str(path.with_suffix(use))) for use in (".tune", ".fresh"))
    )
    run = pipeline.tune(path, samples=samples, threads=THREADS, log=log, budget=budget, max_error=limits[0])
    result = asyncio.run(run)
    yield f"tuned for {result.seconds:.0f} s, with {sum(each.kind == 'mix' for each in store.read_events(log))} mixes"
    lossy = {limit: pipeline.compile(path, threads=THREADS, log=log, max_error=limit) for limit in limits}
    engines = {"exact": exact.run} | {limit: model.run for limit, model in lossy.items()}
    files = {"float32": path, "int8": path.with_stem(f"{path.stem}_int8")}
    rivals = {(kind, name) for kind, file in files.items() if file.exists() for name in ("onnxruntime", "openvino")}
    ms = mean_ms(engines | {each: ENGINES[each[1]](files[each[0]], None) for each in sorted(rivals)}, fresh, seconds)
    best = {kind: min(ms[each] for each in rivals if each[0] == kind) for kind, _ in sorted(rivals)}
    yield f"exact {ms['exact']:.3g} ms; " + "; ".join(
        f"the faster rival in {kind} {each:.3g}" for kind, each in best.items()
    )
    truths = list(map(exact.run, fresh))
    for limit, model in lossy.items():
        errors = [relative_error(model.run(feed), truth) for feed, truth in zip(fresh, truths, strict=True)]
        over = ", ".join(f"{each / ms[limit]:.2f}x {kind}" for kind, each in {"exact": ms["exact"], **best}.items())
        layers = model.precision.layers if model.precision else "exact"
        yield f"{limit}: {ms[limit]:.3g} ms ({over}); error {np.mean(errors):.2%}, at worst {max(errors):.2%}; {layers}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--limits", nargs="+", default=["5%", "1%"])
    parser.add_argument("--budget", type=float, default=100, help="which leaves the confirmation its part of 2 minutes")
    parser.add_argument("--seconds", type=float, default=2, help="that the exact model is timed for")
    options = parser.parse_intermixed_args()
    warnings.filterwarnings("ignore", "(?s).*has tuned only the precisions")
    for name in options.names or sorted(each.stem for each in options.folder.glob("*.tune")):
        for line in measure(options.folder / f"{name}.onnx", options.limits, options.budget, options.seconds):
            print(f"{name:16} {line}", flush=True)


if __name__ == "__main__":
    main()
