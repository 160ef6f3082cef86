"""A large matmul for each instruction set of this processor, tuned, beside that set's peak of multiply-adds.

    python tests/benchmarks/matmul_peak.py [TARGET ...] [--budget 10]

The probe and the matmul take turns, since the peak of a shared machine drifts too.
"""

import argparse
import asyncio
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np

import pipeline
from pipeline.peaks import best_ms
from stages.build import probes
from stages.ir import Target

SIZE, TURNS = 1536, 15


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
        for _ in range(TURNS):
            turns.append([flops / best_ms(probe, target) / 1e6])
            for model in models:
                start = time.perf_counter()
                model.execute(buffers)
                turns[-1].append(2 * SIZE**3 / (time.perf_counter() - start) / 1e9)
        untuned, tuned = (statistics.median(turn[at] / turn[0] for turn in turns) for at in (1, 2))
        peak = statistics.median(turn[0] for turn in turns)
        print(f"{name}: peak {peak:.0f} GFLOP/s; untuned {untuned:.0%}, tuned {tuned:.0%}", flush=True)


if __name__ == "__main__":
    main()
