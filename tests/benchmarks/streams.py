"""Models with open sizes on streams of inputs, untuned, with 2 threads.

    python -m tests.benchmarks.streams rivals FOLDER [NAME ...]   beside ONNX Runtime and OpenVINO, each input once
    python -m tests.benchmarks.streams exact FOLDER [NAME ...]    beside code that is made for each one size
    python -m tests.benchmarks.streams first FOLDER [NAME ...]    a size's first call against its second
    python -m tests.benchmarks.streams tuned FOLDER [NAME ...]    size by size, after tuning on the stream for 60 s
    python -m tests.benchmarks.streams decode FOLDER smollm2      128 tokens after a prompt of 32

FOLDER is what models.py and workloads.py wrote. `--seconds` is how long each engine works on each model. The engines
take turns of about 0.3 s, in which they get the same inputs.
"""

import argparse
import asyncio
import itertools
import math
import statistics
import time
from pathlib import Path

import numpy as np

import pipeline
import store
from pipeline.compiling.profile import measure_peaks
from stages.ir import Target
from tests.benchmarks.footprint import ENGINES, THREADS, timed
from tests.benchmarks.workloads import FEEDS, PUBLISHED_FEEDS

TURN_SECONDS = 0.3
PAUSE_SECONDS = 0.1  # for the threads of the last engine to stop spinning
SIZES = 5  # that are timed one by one


def stream(name, seed=0):
    random = np.random.default_rng(seed)
    return ((FEEDS | PUBLISHED_FEEDS)[name](random) for _ in itertools.count())


def shapes_of(feed):
    return tuple(array.shape for array in feed.values())


def spread_of_sizes(name):
    """From the smallest of 40 calls to the largest."""
    distinct = {shapes_of(feed): feed for feed in itertools.islice(stream(name), 40)}.values()
    ranked = sorted(distinct, key=lambda feed: tuple(array.size for array in feed.values()))
    return [ranked[place] for place in np.unique(np.linspace(0, len(ranked) - 1, SIZES).round().astype(int))]


def label(feed):
    return "x".join(map(str, max(itertools.islice(shapes_of(feed), 2), key=np.prod)))


def ratio_on(feed, ours, other, seconds):
    """The median, over pairs of calls."""
    ours(feed), other(feed)
    end, ratios = time.perf_counter() + seconds, []
    while len(ratios) < 6 or time.perf_counter() < end:
        first, second = (timed(run, feed) for run in (ours, other)[:: (-1) ** len(ratios)])
        ratios.append((first / second) ** (-1) ** len(ratios))
    return statistics.median(ratios)


def rivals(path, seconds):
    engines, warming = {name: engine(path, None) for name, engine in ENGINES.items()}, next(stream(path.stem, 1))
    for run in engines.values():
        run(warming)
    pairs = zip(engines["tuneline"](warming).values(), engines["onnxruntime"](warming), strict=True)
    difference = max(np.abs(ours - theirs).max() / np.abs(theirs).max() for ours, theirs in pairs)
    feeds, totals, calls, count = stream(path.stem), dict.fromkeys(engines, 0.0), 0, 2
    while totals["tuneline"] < seconds:
        turn, calls = list(itertools.islice(feeds, count)), calls + count
        for name, run in engines.items():
            time.sleep(PAUSE_SECONDS)
            totals[name] += sum(timed(run, feed) for feed in turn)
        count = math.ceil(TURN_SECONDS * calls / totals["tuneline"])
    speedup = min(totals["onnxruntime"], totals["openvino"]) / totals["tuneline"]
    means = ", ".join(f"{name} {total / calls * 1e3:.3g}" for name, total in totals.items())
    return speedup, f"mean ms of {calls} calls: {means}; speed-up {speedup:.2f}; difference {difference:.0e}"


def exact(path, seconds):
    general, ratios = pipeline.compile(path, threads=THREADS), {}
    for feed in spread_of_sizes(path.stem):
        special = pipeline.compile(path, threads=THREADS, shapes={name: each.shape for name, each in feed.items()})
        special.prepare(values=feed)
        ratios[label(feed)] = ratio_on(feed, general.run, special.run, seconds / SIZES)
    return statistics.geometric_mean(ratios.values()), "open / exact: " + listed(ratios)


def tuned(path, seconds):
    log, samples = store.MemoryLog(), list(itertools.islice(stream(path.stem, 2), 32))
    asyncio.run(pipeline.tune(path, samples=samples, threads=THREADS, log=log, budget=60))
    ours, untuned = (pipeline.compile(path, threads=THREADS, log=each).run for each in (log, None))
    ratios = {label(feed): ratio_on(feed, ours, untuned, seconds / SIZES) for feed in spread_of_sizes(path.stem)}
    return statistics.geometric_mean(ratios.values()), "tuned / untuned: " + listed(ratios)


def listed(ratios):
    return ", ".join(f"{size} {ratio:.2f}" for size, ratio in ratios.items())


def first(path, seconds):
    """The largest sizes come beforehand, so that the arena has grown. Calls follow each other, so no thread sleeps."""
    run, (known, *_, largest) = pipeline.compile(path, threads=THREADS).run, spread_of_sizes(path.stem)
    fresh, pairs = {shapes_of(feed): feed for feed in itertools.islice(stream(path.stem), 40)}, []
    run(largest)
    for shapes, feed in fresh.items():
        if shapes not in map(shapes_of, (known, largest)) and np.sum(pairs) < seconds:
            run(known), run(known)
            pairs.append((timed(run, feed), timed(run, feed)))
    firsts, repeats = np.array(pairs).T
    ratio, more = np.median(firsts / repeats), np.median(firsts - repeats) * 1e3
    return ratio, f"first / second over {len(pairs)} sizes: {ratio:.2f}, or {more:.3f} ms more (medians)"


def generate(run, tokens=128, prompt=32):
    """Seconds for each token, with each call's cache fed to the next."""
    cache = [name for name in next(stream("smollm2")) if name.startswith("past")]
    past, ids, times = [np.zeros((1, 3, 0, 64), np.float32)] * len(cache), np.arange(100, 100 + prompt)[None], []
    for total in range(prompt, prompt + tokens + 1):
        positions, mask = np.arange(total - ids.size, total)[None], np.ones((1, total), np.int64)
        feed = {"input_ids": ids, "attention_mask": mask, "position_ids": positions}
        feed.update(zip(cache, past, strict=True))
        start = time.perf_counter()
        outputs = run(feed)
        times.append(time.perf_counter() - start)
        logits, *past = outputs.values() if isinstance(outputs, dict) else outputs
        ids = logits[:, -1:].argmax(-1)
    return times[1:]


def decode(path, seconds):
    model, times = pipeline.compile(path, threads=THREADS), {"tuneline": [], "onnxruntime": []}
    engines, rates = {"tuneline": model.run, "onnxruntime": ENGINES["onnxruntime"](path, None)}, []
    while np.sum(times["tuneline"]) < seconds:
        rates.append(measure_peaks(Target.parse("cpu", THREADS)).gbytes_per_second)
        for name, run in engines.items():
            time.sleep(PAUSE_SECONDS)
            times[name].append(generate(run))
    ours, theirs = (np.median(np.mean(each, axis=1)) for each in times.values())
    (code,) = model._specialisations.open_code
    packed = sum(packing.nbytes for step in code.plan.steps for packing in code.functions[step.task].packings)
    # The machine's rate is the best of a dozen tries, so ours is too.
    best = np.median([min(each[at : at + 12]) for each in times["tuneline"] for at in range(0, len(each), 12)])
    rate, peak = packed / best / 1e9, statistics.median(rates)
    return theirs / ours, (
        f"ms a token: tuneline {ours * 1e3:.1f}, onnxruntime {theirs * 1e3:.1f}; speed-up {theirs / ours:.2f}; "
        f"the best of 12 tokens reads its weights at {rate:.1f} GB/s, {rate / peak:.0%} of the measured {peak:.1f}"
    )


def main():
    figures = {each.__name__: each for each in (rivals, exact, first, tuned, decode)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("figure", choices=figures)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--seconds", type=float, default=6)
    options, results = parser.parse_args(), []
    for name in options.names or FEEDS:
        figure, text = figures[options.figure](options.folder / f"{name}.onnx", options.seconds)
        results.append(figure)
        print(f"{name:16} {text}", flush=True)
    print(f"geometric mean   {statistics.geometric_mean(results):.2f}")


if __name__ == "__main__":
    main()
