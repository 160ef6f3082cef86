"""Tune each model from an empty log, then time it beside ONNX Runtime and OpenVINO, all through the command line.

    python tests/benchmarks/networks.py FOLDER [NAME ...] [--budget 60] [--threads 2] [--blocks 12]

FOLDER is what models.py or other_models.py wrote. With a budget of 0 nothing is tuned. `untuned` and `tuned`
are speed-ups over the faster rival. The last two columns are the gain from tuning, by `run` and by `bench`.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

PEERS = ("onnxruntime", "openvino")


def tuneline(*arguments):
    command = [sys.executable, "-m", "pipeline", *map(str, arguments), "--json"]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--budget", type=float, default=60)
    parser.add_argument("--threads", default=2)
    parser.add_argument("--blocks", default=12)
    options, speedups = parser.parse_args(), []
    print("| model | ONNX Runtime, ms | OpenVINO, ms | ours, ms | untuned | tuned | difference | reported | measured |")
    print("| --- " * 9 + "|")
    for name in options.names or sorted(path.stem for path in options.folder.glob("*.onnx")):
        model = options.folder / f"{name}.onnx"
        with tempfile.TemporaryDirectory() as folder:
            shared = [model, "--input", model.with_suffix(".npz"), "--threads", options.threads]
            if options.budget:
                shared += ["--log", Path(folder, "tuning.db")]
                run = tuneline("run", *shared, "--budget", options.budget)
            engines = tuneline("bench", *shared, "--against", ",".join(PEERS), "--blocks", options.blocks)["engines"]
        # Each ratio is our time over the engine's, so the largest is the faster rival's.
        ours = 1 / max(engines[peer]["ratio"] for peer in PEERS)
        untuned = engines.get("untuned", engines["tuneline"])
        speedups.append((ours * untuned["ratio"], ours))
        difference = engines["onnxruntime"]["difference"] + untuned["difference"]
        cells = [f"{engines[each]['ms']:.1f}" for each in (*PEERS, "tuneline")]
        cells += [f"{speedups[-1][0]:.2f}", f"{ours:.2f}" if options.budget else "", f"{difference:.0e}"]
        gains = (run["default_ms"] / run["tuned_ms"], 1 / untuned["ratio"]) if options.budget else ()
        print("|", " | ".join([name, *cells, *(f"{gain:.3f}" for gain in gains)]), "|", flush=True)
    means = (f"{statistics.geometric_mean(each):.2f}" for each in zip(*speedups, strict=True))
    print("| geometric mean | | | |", " | ".join(means), "|")


if __name__ == "__main__":
    main()
