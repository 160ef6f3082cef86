"""The rate of a 509x509x509 matmul against 512x512x512, on default schedules, timed in alternation.

python tests/benchmarks/awkward_sizes.py
"""

import time

import numpy as np

import pipeline


def matmul(size, constant):
    random = np.random.default_rng(size)
    arrays = {name: random.standard_normal((size, size), dtype=np.float32) for name in "ab"}
    b = pipeline.NetBuilder("matmul")
    b.matmul(b.input("a", (size, size)), b.constant(arrays.pop("b")) if constant else b.input("b", (size, size)))
    model = pipeline.compile(b, threads=2)

    def gflops():
        start = time.perf_counter()
        model.run(arrays)
        return 2 * size**3 / (time.perf_counter() - start) / 1e9

    return gflops


for constant in (True, False):
    prime, power = matmul(509, constant), matmul(512, constant)
    rates = np.array([(prime(), power()) for _ in range(500)])
    print(
        f"{'constant' if constant else 'run-time'} right operand: 509 at {np.median(rates[:, 0]):.0f} GFLOP/s, "
        f"512 at {np.median(rates[:, 1]):.0f}; ratio {np.median(rates[:, 0] / rates[:, 1]):.2f}"
    )
