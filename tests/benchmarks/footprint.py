"""What compiling and serving cost in time and memory, beside ONNX Runtime and OpenVINO.

    python -m tests.benchmarks.footprint compile FOLDER/resnet50.onnx FOLDER/minilm.onnx
    python -m tests.benchmarks.footprint memory FOLDER/*.onnx
    python -m tests.benchmarks.footprint shapes FOLDER/minilm.onnx [--count 200]

The models are those of models.py and workloads.py. `compile` and `shapes` leave open dimensions open.
Each figure comes from a fresh process that imports one engine and nothing of the
others, with 2 threads and a kernel cache of its own that starts empty.
"""

import argparse
import functools
import importlib.util
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from tests.benchmarks.workloads import FEEDS

THREADS = 2
ROOT = Path(__file__).parents[2]


def tuneline(path, shapes):
    import pipeline

    return pipeline.compile(path, shapes=shapes, threads=THREADS).run


def onnxruntime(path, shapes):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.inter_op_num_threads, options.log_severity_level = THREADS, 1, 3
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    return lambda inputs: session.run(None, inputs)


def openvino(path, shapes):
    import openvino

    core = openvino.Core()
    model = core.read_model(path)
    if shapes:
        model.reshape({name: list(shape) for name, shape in shapes.items()})
    settings = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": THREADS, "INFERENCE_PRECISION_HINT": "f32"}
    return functools.partial(core.compile_model(model, "CPU", settings).create_infer_request().infer, share_inputs=True)


ENGINES = {each.__name__: each for each in (tuneline, onnxruntime, openvino)}


def megabytes():
    """Resident, the part of that which no file backs, and the most that was ever resident."""
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return [int(status[name].split()[0]) >> 10 for name in ("VmRSS", "RssAnon", "VmHWM")]


def timed(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def sample(path):
    inputs = dict(np.load(Path(path).with_suffix(".npz")))
    return inputs, {name: array.shape for name, array in inputs.items()}


def measure_compile(engine, path, count):
    for module in (
        ("pipeline.compiling.computation", "stages.create.frontends.onnx") if engine == "tuneline" else (engine,)
    ):
        importlib.import_module(module)
    return timed(ENGINES[engine], path, None)


def measure_memory(engine, path, count):
    inputs, shapes = sample(path)
    run = ENGINES[engine](path, shapes)
    for _ in range(5):
        run(inputs)
    return megabytes()


def measure_shapes(engine, path, count):
    run, random, seen = ENGINES[engine](path, None), np.random.default_rng(0), set()
    for _ in range(10 * count):
        feed = FEEDS[Path(path).stem](random)
        if len(seen) < count and (shapes := tuple(each.shape for each in feed.values())) not in seen:
            seen.add(shapes)
            run(feed)
    return len(seen), megabytes()


def in_fresh_process(what, engine, path, cache, count=0):
    variables = {"XDG_CACHE_HOME": cache, "ORT_DISABLE_TELEMETRY": "1", "OPENVINO_TELEMETRY_OPTOUT": "1"}
    environment = os.environ | variables | {"PYTHONPATH": str(ROOT)}
    command = [sys.executable, __file__, what, path, "--count", str(count), "--engine", engine]
    return json.loads(subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout)


def installed(*engines):
    return ["tuneline", *(engine for engine in engines if importlib.util.find_spec(engine))]


def memory_text(figures):
    return "{} MB resident ({} anonymous, peak {})".format(*figures)


def show_compile(path, cache, count):
    for engine in installed("onnxruntime", "openvino"):
        times = [in_fresh_process("compile", engine, path, cache) for _ in range(2)]
        yield engine, "{:.2f} s cold, {:.2f} s warm".format(*times)


def show_memory(path, cache, count):
    for engine in installed("onnxruntime", "openvino"):
        yield engine, memory_text(in_fresh_process("memory", engine, path, cache))


def show_shapes(path, cache, count):
    for engine in installed("onnxruntime"):
        sizes, memory = in_fresh_process("shapes", engine, path, cache, count or 200)
        yield engine, f"after {sizes} sizes: {memory_text(memory)}"


FIGURES = {
    "compile": (measure_compile, show_compile),
    "memory": (measure_memory, show_memory),
    "shapes": (measure_shapes, show_shapes),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("figure", choices=FIGURES)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--count", type=int, default=0, help="of new shapes")
    parser.add_argument("--engine", choices=ENGINES, help="measure only this one, in this process, and print JSON")
    arguments = parser.parse_args()
    measure, show = FIGURES[arguments.figure]
    for path in arguments.models:
        if arguments.engine:
            print(json.dumps(measure(arguments.engine, path, arguments.count)))
            continue
        with tempfile.TemporaryDirectory() as cache:
            for engine, text in show(path, cache, arguments.count):
                print(f"{Path(path).stem:12} {engine:12} {text}", flush=True)


if __name__ == "__main__":
    main()
