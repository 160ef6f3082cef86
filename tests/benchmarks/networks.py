"""Tune each model from an empty log, then time it beside ONNX Runtime, all through the command line.

python tests/benchmarks/networks.py FOLDER [NAME ...] [--budget 60] [--scheduler round_robin]

FOLDER is what models.py wrote.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def tuneline(*arguments):
    command = [sys.executable, "-m", "pipeline", *map(str, arguments), "--threads", "2", "--json"]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", default=["resnet18", "resnet50", "mobilenetv2"])
    parser.add_argument("--budget", default=60)
    parser.add_argument("--scheduler", default="efficiency_priority")
    options = parser.parse_args()
    print("| model | wall s | trials/s | ORT ms | untuned / ORT | tuned / ORT | difference |")
    print("| --- " * 7 + "|")
    for name in options.names:
        model = options.folder / f"{name}.onnx"
        with tempfile.TemporaryDirectory() as folder:
            shared = model, "--log", Path(folder, "tuning.db"), "--input", model.with_suffix(".npz")
            start = time.perf_counter()
            run = tuneline("run", *shared, "--budget", options.budget, "--scheduler", options.scheduler)
            wall = time.perf_counter() - start
            engines = tuneline("bench", *shared, "--against", "onnxruntime", "--blocks", 20)["engines"]
        peer, untuned = engines["onnxruntime"], engines["untuned"]
        print(
            f"| {name} | {wall:.1f} | {run['trials'] / wall:.1f} | {peer['ms']:.1f} "
            f"| {peer['ratio'] / untuned['ratio']:.2f} | {peer['ratio']:.2f} "
            f"| {peer['difference'] + untuned['difference']:.0e} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
