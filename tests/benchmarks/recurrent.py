"""Recurrent layers with an open length and batch, untuned, checked and timed beside ONNX Runtime and OpenVINO.

pip install openvino
python -m tests.benchmarks.recurrent [--threads 2] [--rounds 9]

The speed-up is over the faster rival. On a busy machine, `--threads 1 --cpu-time` still gives a fair comparison.
"""

import argparse
import functools
import importlib.util
import time

import numpy as np
import onnxruntime

import pipeline
from stages.ir.operators.cells import DIRECTIONS, GATES
from tests.support.onnx_models import OnnxBuilder

# The operator, its units, steps and batch, and its direction.
CASES = [
    ("LSTM", 128, 1000, 1, "forward"),
    ("LSTM", 128, 1000, 1, "bidirectional"),
    ("LSTM", 128, 100, 16, "forward"),
    ("LSTM", 48, 80, 1, "bidirectional"),
    ("LSTM", 512, 50, 1, "forward"),
    ("GRU", 256, 200, 1, "forward"),
]


def layer(op, hidden, direction):
    b, shape = OnnxBuilder(), (len(DIRECTIONS[direction]), GATES[op] * hidden)
    weights = [b.normal(*shape, hidden, spread=hidden**-0.5) for _ in range(2)]
    bias, x = b.normal(shape[0], 2 * shape[1], spread=0.1), b.input("x", ("steps", "batch", hidden))
    switches = {"linear_before_reset": 1} if op == "GRU" else {}
    return b.model(b(op, x, *weights, bias, hidden_size=hidden, direction=direction, **switches))


def runners(model, threads):
    """Each gives the first output. Ours is first."""
    ours, options = pipeline.compile(model, threads=threads), onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    yield "Tuneline", lambda feed: next(iter(ours.run(feed).values()))
    yield "ONNX Runtime", lambda feed: session.run(None, feed)[0]
    if importlib.util.find_spec("openvino"):
        import openvino

        core, settings = openvino.Core(), {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "f32"}
        request = core.compile_model(core.read_model(model.SerializeToString()), "CPU", settings).create_infer_request()
        yield "OpenVINO", lambda feed: request.infer(feed)[0]


def milliseconds(run, clock, calls=5):
    time.sleep(0.1)  # until the others' threads have stopped spinning
    run()
    start = clock()
    for _ in range(calls):
        run()
    return (clock() - start) / calls * 1e3


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--cpu-time", action="store_true")
    options = parser.parse_args()
    clock = time.process_time if options.cpu_time else time.perf_counter
    for op, hidden, steps, batch, direction in CASES:
        runs = dict(runners(layer(op, hidden, direction), options.threads))
        feed = {"x": np.random.default_rng(0).standard_normal((steps, batch, hidden), np.float32)}
        calls = [functools.partial(run, feed) for run in runs.values()]
        difference = np.abs(calls[0]() - calls[1]()).max()
        times = np.median([[milliseconds(call, clock) for call in calls] for _ in range(options.rounds)], 0)
        listed = ", ".join(f"{name} {ms:.2f} ms" for name, ms in zip(runs, times, strict=True))
        title = f"{direction} {op} of {hidden}, {steps} steps, batch {batch}"
        print(f"{title}: {listed}; {min(times[1:]) / times[0]:.2f}x; difference {difference:.0e}", flush=True)


if __name__ == "__main__":
    main()
