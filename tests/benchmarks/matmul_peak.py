"""A large matmul for each instruction set of this processor, tuned, beside that set's peak of multiply-adds.

    python tests/benchmarks/matmul_peak.py [TARGET ...] [--budget 10]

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
from stages.ir import Target

SIZE, TURNS = 1536, 24


def gflops(model, buffers):
    """Of a second call, so that neither model's figure depends on what the one before it left in the caches."""
    model.execute(buffers)
    start = time.perf_counter()
    model.execute(buffers)
    return 2 * SIZE**3 / (time.perf_counter() - start) / 1e9


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("targets", nargs="*", default=["cpu:avx2", "cpu"])
    parser.add_argument("--budget", type=float, default=10)
    options, b = parser.parse_args(), pipeline.NetBuilder("matmul")
    x, w = np.random.default_rng(0).standard_normal((2, SIZE, SIZE), np.float32)
    graph = b.build({"y": b.matmul(b.input("x", x.shape, "float32"), b.constant(w))})
    buffers = {"x": x, "y": np.zeros_like(x)}
    for name in options.targets:
        with tempfile.TemporaryDirectory() as folder:
            log = Path(folder, "tuning.db")
            asyncio.run(pipeline.tune(graph, target=name, threads=2, log=log, budget=options.budget))
            models = [pipeline.compile(graph, target=name, threads=2, log=each) for each in (None, log)]
        target = Target.parse(name, 2)
        (probe, flops), turns = probes.multiplying(target), []
        for turn in range(TURNS):
            peak = flops / best_ms(probe, target) / 1e6
            rates = {model: gflops(model, buffers) for model in (models[::-1] if turn % 2 else models)}
            untuned, tuned = map(rates.get, models)
            turns.append((peak, untuned / peak, tuned / peak, tuned / untuned))
        peak, untuned, tuned, gain = map(statistics.median, zip(*turns, strict=True))
        kept = " (tuning kept the default schedule)" * (models[0].schedules == models[1].schedules)
        shares = f"untuned {untuned:.0%}, tuned {tuned:.0%}"
        print(f"{name}: peak {peak:.0f} GFLOP/s; {shares}; speed-up {gain:.2f}{kept}", flush=True)


if __name__ == "__main__":
    main()
