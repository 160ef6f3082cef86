"""What a call costs, and what concurrent callers get, in alternation with ONNX Runtime. Both have 2 threads.

python tests/benchmarks/calls.py [FOLDER [NAME ...]] [--callers 4] [--blocks 5]

FOLDER is what models.py wrote. Without it, only the tiny graph and the pool's barrier are timed.
"""

import argparse
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from onnx import TensorProto, helper, numpy_helper

import pipeline
from pipeline.cli.bench import load_peer
from stages.run.cpu import CPU, address
from stages.run.device import slots_of

THREADS = 2
PAUSE = 0.1  # seconds between engines, for the last one's threads to stop spinning


def engines(model, inputs, **keywords):
    onnxruntime = load_peer("onnxruntime")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.inter_op_num_threads, options.log_severity_level = THREADS, 1, 3
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    ours = pipeline.compile(model, threads=THREADS, **keywords)
    for mine, theirs in zip(ours.run(inputs).values(), session.run(None, inputs), strict=True):
        np.testing.assert_allclose(mine, theirs, atol=1e-4 * np.abs(theirs).max())
    return lambda: ours.run(inputs), lambda: session.run(None, inputs)


def alternate(measure, rivals, blocks):
    """The median figure of each, and the median ratio of the first to the second."""
    figures = []
    for _ in range(blocks):
        for call in rivals:
            time.sleep(PAUSE)
            figures.append(measure(call))
    first, second = np.reshape(figures, (blocks, 2)).T
    return np.median(first), np.median(second), np.median(first / second)


def microseconds(call, count=2000):
    start = time.perf_counter()
    for _ in range(count):
        call()
    return (time.perf_counter() - start) / count * 1e6


def calls_a_second(call, callers, seconds=1.0):
    def serve(_):
        count = 0
        while time.perf_counter() - start < seconds:
            call()
            count += 1
        return count

    with ThreadPoolExecutor(callers) as threads:
        start = time.perf_counter()
        return sum(threads.map(serve, range(callers))) / (time.perf_counter() - start)


def tiny_graph(batch):
    """relu(x + b), on 16 values a row."""
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, (batch, 16)) for name in "xy")
    nodes = [helper.make_node("Add", ["x", "b"], ["t"]), helper.make_node("Relu", ["t"], ["y"])]
    graph = helper.make_graph(nodes, "tiny", [x], [y], [numpy_helper.from_array(np.ones(16, np.float32), "b")])
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9).SerializeToString()


def barrier_nanoseconds(steps=10_000):
    """What a second thread adds to each of many steps that do next to nothing."""
    b = pipeline.NetBuilder()
    b.neg(b.input("x", (1,)))
    (function,) = pipeline.compile(b, threads=THREADS).functions.values()
    calls, buffers = CPU.calls([(function, function.kernels[0], (0, 1))] * steps), np.zeros((2, 64), np.float32)
    slots = slots_of([address(row) for row in buffers])

    def step(threads):
        return microseconds(lambda: calls.run(slots, 0, threads), 1) / steps * 1e3

    return statistics.median(step(THREADS) - step(1) for _ in range(50))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("names", nargs="*", default=["resnet18", "mobilenetv2", "minilm"])
    parser.add_argument("--callers", type=int, default=4)
    parser.add_argument("--blocks", type=int, default=5)
    options = parser.parse_args()
    print(f"a barrier of {THREADS} threads: {barrier_nanoseconds():.0f} ns")
    for label, batch in (("fixed", 1), ("open", "batch")):
        rivals = engines(tiny_graph(batch), {"x": np.ones((1, 16), np.float32)})
        ours, theirs, ratio = alternate(microseconds, rivals, options.blocks)
        print(f"tiny graph, {label} shapes: {ours:.1f} us a call, ONNX Runtime {theirs:.1f}; {1 / ratio:.2f}x")
    for name in options.names if options.folder else ():
        path = options.folder / f"{name}.onnx"
        rivals = engines(str(path), dict(np.load(path.with_suffix(".npz"))))
        ours, theirs, ratio = alternate(lambda call: calls_a_second(call, options.callers), rivals, options.blocks)
        print(f"{name}, {options.callers} callers: {ours:.1f} calls/s, ONNX Runtime {theirs:.1f}; {ratio:.2f}x")


if __name__ == "__main__":
    main()
