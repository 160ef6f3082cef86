"""A large matmul for each instruction set of this processor, tuned, beside that set's peak of multiply-adds or dots.

    python tests/benchmarks/matmul_peak.py [TARGET ...] [--budget 10] [--dtype float32|int8]

The probe and the matmul take turns, since the peak of a shared machine drifts too. The untuned and the tuned model
swap places in each turn, and their own ratio is taken within a turn, which is far steadier than that of their shares.
"""

import argparse
import asyncio
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np

import pipeline
from pipeline.compiling.profile import best_ms
from stages.build import probes
from stages.create.builder import GraphBuilder
from stages.ir import Target, TensorType
from stages.ir.dots import quickest

SIZE, TURNS = 1536, 24


def gflops(model, buffers):
    """Of a second call, so that neither model's figure depends on what the one before it left in the caches."""
    model.execute(buffers)
    start = time.perf_counter()
    model.execute(buffers)
    return 2 * SIZE**3 / (time.perf_counter() - start) / 1e9


def case(dtype):
    """The model and its buffers. Integer weights are as a quantiser leaves them, with each column scaled to 127."""
    random, emit = np.random.default_rng(0), GraphBuilder("matmul")
    (x, w), attrs = random.standard_normal((2, SIZE, SIZE), np.float32), {}
    if dtype == "int8":
        x, w = random.integers(0, 256, x.shape, np.uint8), np.rint(127 * w / np.abs(w).max(0)).astype(np.int8)
        attrs = {"into": "int32"}
    graph = emit.finish({"y": emit("matmul", emit.input("x", TensorType.of(x)), emit.constant(w), **attrs)})
    return graph, {"x": x, "y": np.zeros(x.shape, graph.types["y"].dtype.numpy)}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("targets", nargs="*", default=["cpu:avx2", "cpu"])
    parser.add_argument("--budget", type=float, default=10)
    parser.add_argument("--dtype", choices=("float32", "int8"), default="float32")
    parser.add_argument("--threads", type=int, default=2)
    options = parser.parse_args()
    (graph, buffers), threads = case(options.dtype), options.threads
    for name in options.targets:
        with tempfile.TemporaryDirectory() as folder:
            log = Path(folder, "tuning.db")
            asyncio.run(pipeline.tune(graph, target=name, threads=threads, log=log, budget=options.budget))
            models = [pipeline.compile(graph, target=name, threads=threads, log=each) for each in (None, log)]
        target = Target.parse(name, threads)
        dot = quickest(target, 8) if options.dtype == "int8" else None
        (probe, flops), turns = probes.dotting(target, dot) if dot else probes.multiplying(target), []
        for turn in range(TURNS):
            peak = flops / best_ms(probe, target) / 1e6
            rates = {model: gflops(model, buffers) for model in (models[::-1] if turn % 2 else models)}
            untuned, tuned = map(rates.get, models)
            turns.append((peak, untuned / peak, tuned / peak, tuned / untuned))
        peak, untuned, tuned, gain = map(statistics.median, zip(*turns, strict=True))
        kept = " (tuning kept the default schedule)" * (models[0].schedules == models[1].schedules)
        shares = f"untuned {untuned:.0%}, tuned {tuned:.0%}"
        unit = f"GOP/s of {dot.name}" if dot else "GFLOP/s"
        print(f"{name}: peak {peak:.0f} {unit}; {shares}; speed-up {gain:.2f}{kept}", flush=True)


if __name__ == "__main__":
    main()
