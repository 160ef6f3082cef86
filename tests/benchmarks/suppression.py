"""A detector's last steps with an open number of boxes, untuned, checked and timed beside ONNX Runtime.

python -m tests.benchmarks.suppression [--threads 2] [--rounds 9]

On a busy machine, `--threads 1 --cpu-time` still gives a fair comparison.
"""

import argparse
import functools
import itertools
import time

import numpy as np

from tests.benchmarks.recurrent import milliseconds, runners
from tests.support.onnx_models import OnnxBuilder

BOXES = 8400


def suppression(classes, most, least, side):
    """Boxes of up to `side` pixels in an image of 640. Few scores are high."""
    b, random = OnnxBuilder(), np.random.default_rng(0)
    limits = np.int64([most]), np.float32([0.45]), *([np.float32([least])] if least else [])
    operands = b.input("boxes", (1, "n", 4)), b.input("scores", (1, classes, "n"))
    boxes = random.random((1, BOXES, 4), np.float32) * np.float32([640, 640, side, side])
    scores = 1 / (1 + np.exp(6 - 1.6 * random.standard_normal((1, classes, BOXES), np.float32)))
    return b.model(b("NonMaxSuppression", *operands, *limits, center_point_box=1)), {"boxes": boxes, "scores": scores}


def roi_align(ratio, mode):
    b, random = OnnxBuilder(), np.random.default_rng(0)
    operands = b.input("x", (1, 256, "h", "w")), b.input("boxes", ("n", 4)), b.input("images", ("n",), "int64")
    y = b("RoiAlign", *operands, output_height=7, output_width=7, sampling_ratio=ratio, mode=mode, spatial_scale=1 / 16)
    corners, sides = random.random((2, 1000, 2), np.float32) * np.float32([[[600]], [[400]]])
    feed = {"x": random.standard_normal((1, 256, 50, 68), np.float32), "boxes": np.hstack([corners, corners + sides])}
    return b.model(y), feed | {"images": np.zeros(1000, np.int64)}


CASES = {
    "80 classes, scores above 0.25, up to 100 each": lambda: suppression(80, 100, 0.25, 200),
    "80 classes, scores above 0.25, no limit": lambda: suppression(80, 2**63 - 1, 0.25, 200),
    "80 classes, all scores, up to 100 each": lambda: suppression(80, 100, None, 200),
    "1 class, scores above 0.25, up to 100": lambda: suppression(1, 100, 0.25, 200),
    "1 class, all scores, no limit": lambda: suppression(1, 2**63 - 1, None, 40),
    "RoiAlign of 1,000 boxes, avg": lambda: roi_align(0, "avg"),
    "RoiAlign of 1,000 boxes, max": lambda: roi_align(0, "max"),
    "RoiAlign of 1,000 boxes, avg of 2x2 samples": lambda: roi_align(2, "avg"),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--cpu-time", action="store_true")
    options = parser.parse_args()
    clock = time.process_time if options.cpu_time else time.perf_counter
    for title, make in CASES.items():
        model, feed = make()
        runs = dict(itertools.islice(runners(model, options.threads), 2))
        calls = [functools.partial(run, feed) for run in runs.values()]
        ours, theirs = (call() for call in calls)
        times = np.median([[milliseconds(call, clock) for call in calls] for _ in range(options.rounds)], 0)
        listed = ", ".join(f"{name} {ms:.2f} ms" for name, ms in zip(runs, times, strict=True))
        difference = f"{len(ours)} rows, difference {np.abs(ours - theirs).max():.0e}"
        print(f"{title}: {listed}; {times[1] / times[0]:.2f}x; {difference}", flush=True)


if __name__ == "__main__":
    main()
