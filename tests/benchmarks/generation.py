"""A language model as a merged decoder and as a greedy loop, beside ONNX Runtime; and one turn of an empty loop.

    python -m tests.benchmarks.generation FOLDER/smollm2.onnx

The two models are written beside that of one step, which workloads.py wrote.
"""

import sys
import time
from pathlib import Path

import numpy as np
import onnx

import pipeline
from tests.benchmarks.footprint import ENGINES, THREADS, timed
from tests.support.control_models import parsed
from tests.support.generation import feed_of, greedy, merged

TURNS = 1_000_000
# The product before the loop is work enough to bring in every thread, each of which then takes part in every turn.
EMPTY = """empty (int64 count, float[SIZE, SIZE] x) => (float[SIZE, SIZE] y) {
    square = MatMul(x, x)
    y = Loop(count, "", square) <body = b (int64 turn, bool goes, float[SIZE, SIZE] now)
            => (bool more, float[SIZE, SIZE] next) { more = Identity(goes) next = Identity(now) }>
}"""


def empty_loops():
    for size, team in (1, "alone"), (64, f"with {THREADS} threads"):
        run = pipeline.compile(parsed(EMPTY.replace("SIZE", str(size))), threads=THREADS).run
        feed = {"count": np.array(TURNS), "x": np.ones((size, size), np.float32)}
        print(
            f"a turn of an empty loop, {team}: {np.median([timed(run, feed) for _ in range(7)]) / TURNS * 1e9:.0f} ns"
        )


def main(path):
    step = onnx.load(path, load_external_data=False)
    cases = {
        "merged": (
            merged(step),
            [feed_of(step, *each) | {"use_cache_branch": np.array([each[1] > 0])} for each in ((32, 0), (1, 32))],
        ),
        "greedy": (greedy(step), [feed_of(step, 32, 0) | {"most": np.array(64), "stop": np.array(-1)}]),
    }
    for name, (model, feeds) in cases.items():
        onnx.save(model, file := path.with_name(f"{path.stem}_{name}.onnx"))
        start, ours = time.perf_counter(), ENGINES["tuneline"](file, None)
        print(f"{name}: compiled in {time.perf_counter() - start:.1f} s")
        theirs = ENGINES["onnxruntime"](file, None)
        for feed in feeds:
            pairs = zip(ours(feed).values(), theirs(feed), strict=True)
            difference = max(np.abs(a - b).max() / np.abs(b).max() for a, b in pairs)
            times = [[(time.sleep(0.1), timed(run, feed))[1] for run in (ours, theirs)] for _ in range(5)]
            own, other = np.median(times, axis=0) * 1e3
            print(f"  {own:.1f} ms against ONNX Runtime's {other:.1f}; difference {difference:.0e}")


if __name__ == "__main__":
    empty_loops()
    main(Path(sys.argv[1]))
