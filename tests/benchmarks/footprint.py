"""What compiling and serving cost in time and memory, beside ONNX Runtime and OpenVINO.

    python tests/benchmarks/footprint.py compile FOLDER/resnet50.onnx
    python tests/benchmarks/footprint.py memory FOLDER/*.onnx
    python tests/benchmarks/footprint.py shapes FOLDER/minilm.onnx [--count 200]
    python tests/benchmarks/footprint.py bystander FOLDER/minilm.onnx

The models are those of models.py. Each figure comes from a fresh process that imports one engine and nothing of the
others, with 2 threads and a kernel cache of its own that starts empty.
"""

import argparse
import importlib.util
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np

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
    model.reshape({name: list(shape) for name, shape in shapes.items()})
    settings = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": THREADS, "INFERENCE_PRECISION_HINT": "f32"}
    return core.compile_model(model, "CPU", settings).create_infer_request().infer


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


def drawn_shapes(count):
    """All different: batches of 1 to 8, and lengths of 4 to 256."""
    drawn = np.random.default_rng(0).choice(8 * 253, count, replace=False)
    return [(int(each) // 253 + 1, int(each) % 253 + 4) for each in drawn]


def tokens(shape):
    ids = np.random.default_rng(shape).integers(1000, 28000, shape)
    return {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}


def measure_compile(engine, path, count):
    for module in (
        ("pipeline.compiling.computation", "stages.create.frontends.onnx") if engine == "tuneline" else (engine,)
    ):
        importlib.import_module(module)
    return timed(ENGINES[engine], path, sample(path)[1])


def measure_memory(engine, path, count):
    inputs, shapes = sample(path)
    run = ENGINES[engine](path, shapes)
    for _ in range(5):
        run(inputs)
    return megabytes()


def measure_shapes(engine, path, count):
    """A new shape costs what its first call takes more than its second."""
    run = ENGINES[engine](path, None)
    costs = [timed(run, inputs) - timed(run, inputs) for inputs in map(tokens, drawn_shapes(count))]
    return costs, megabytes()


def measure_bystander(engine, path, count):
    """The calls of a thread with a known shape, alone and while another thread brings new ones."""
    run, known = ENGINES[engine](path, None), tokens((1, 128))
    run(known)
    alone, beside = [timed(run, known) for _ in range(50)], []
    costs = []
    newcomer = threading.Thread(target=lambda: costs.extend(timed(run, tokens((1, 20 + 3 * n))) for n in range(count)))
    newcomer.start()
    while newcomer.is_alive():
        beside.append(timed(run, known))
    return alone, beside, costs


def in_fresh_process(what, engine, path, cache, count=0):
    variables = {"XDG_CACHE_HOME": cache, "ORT_DISABLE_TELEMETRY": "1", "OPENVINO_TELEMETRY_OPTOUT": "1"}
    environment = os.environ | variables | {"PYTHONPATH": str(ROOT)}
    command = [sys.executable, __file__, what, path, "--count", str(count), "--engine", engine]
    return json.loads(subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout)


def installed(*engines):
    return ["tuneline", *(engine for engine in engines if importlib.util.find_spec(engine))]


def spread(seconds):
    median, high, most = np.percentile(seconds, [50, 95, 100]) * 1e3
    return f"median {median:.0f} ms, 95% {high:.0f}, most {most:.0f}"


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
        costs, memory = in_fresh_process("shapes", engine, path, cache, count or 200)
        slow = sum(cost > 0.5 for cost in costs)
        yield engine, f"a new shape: {spread(costs)}; {slow} of {len(costs)} over 0.5 s; then {memory_text(memory)}"


def show_bystander(path, cache, count):
    for engine in installed("onnxruntime"):
        alone, beside, costs = map(spread, in_fresh_process("bystander", engine, path, cache, count or 10))
        yield engine, f"alone: {alone}; beside new shapes: {beside}; their first calls: {costs}"


FIGURES = {
    "compile": (measure_compile, show_compile),
    "memory": (measure_memory, show_memory),
    "shapes": (measure_shapes, show_shapes),
    "bystander": (measure_bystander, show_bystander),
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
