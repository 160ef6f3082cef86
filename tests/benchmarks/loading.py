"""How soon a saved model is ready in a fresh process, and whether it is then as fast as the compiled one.

python tests/benchmarks/loading.py FOLDER/resnet50.onnx [--processes 7] [--blocks 15]

FOLDER is what models.py wrote. The file is in the page cache, as it is after a copy or for a second process.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import pipeline

FRESH = """
import sys, time
stamps = [time.perf_counter()]
import numpy
stamps.append(time.perf_counter())
from pipeline import load
stamps.append(time.perf_counter())
model = load(sys.argv[1])
stamps.append(time.perf_counter())
inputs = {name: numpy.zeros(each.shape, each.dtype.numpy) for name, each in model.inputs.items()}
model.run(inputs)
stamps.append(time.perf_counter())
print(numpy.diff(stamps).tolist())
"""
PHASES = "import numpy", "Tuneline's other imports", "load", "first run"


def fresh(path, environment):
    done = subprocess.run([sys.executable, "-c", FRESH, path], env=environment, stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout)


def milliseconds(model, inputs, calls=3):
    model.run(inputs)
    start = time.perf_counter()
    for _ in range(calls):
        model.run(inputs)
    return (time.perf_counter() - start) / calls * 1e3


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--processes", type=int, default=7)
    parser.add_argument("--blocks", type=int, default=15)
    arguments = parser.parse_args()
    inputs, compiled = dict(np.load(arguments.model.with_suffix(".npz"))), pipeline.compile(arguments.model)
    with tempfile.TemporaryDirectory() as folder:
        path, start = Path(folder, "model.tuneline"), time.perf_counter()
        compiled.save(path)
        print(f"save: {time.perf_counter() - start:.3f} s for {path.stat().st_size / 1e6:.1f} MB")

        # With bytecode, as pip installs it. The first process writes that.
        environment = os.environ | {"PYTHONPYCACHEPREFIX": folder, "PYTHONDONTWRITEBYTECODE": ""}
        seconds = np.array([fresh(path, environment) for _ in range(arguments.processes + 1)][1:])
        for phase, each in zip(PHASES, np.median(seconds, 0), strict=True):
            print(f"{phase}: {each:.3f} s")
        print(f"ready, with every import: {np.median(seconds[:, :3].sum(1)):.3f} s")

        loaded = pipeline.load(path)
        for ours, theirs in zip(loaded.run(inputs).values(), compiled.run(inputs).values(), strict=True):
            np.testing.assert_array_equal(ours, theirs)
        pairs = [(milliseconds(loaded, inputs), milliseconds(compiled, inputs)) for _ in range(arguments.blocks)]
        ratio, (mine, other) = statistics.median(a / b for a, b in pairs), np.median(pairs, 0)
        print(f"a run: {mine:.2f} ms loaded, {other:.2f} ms compiled, ratio {ratio:.3f}")


if __name__ == "__main__":
    main()
