"""Hold whole networks to Paddle's predictor, in both program formats.

    python -m tests.benchmarks.paddle_networks FOLDER [NAME ...] [--paddle PYTHON ...] [--onnx MODELS]

Each PYTHON is that of an environment with paddlepaddle, and writes its networks into FOLDER. Without one, those
that are there already are used. MODELS is what models.py wrote: the tasks of its ResNet-18 and MobileNetV2, which
come from PyTorch, are compared with those of Paddle's.
"""

import argparse
import subprocess
import sys
from pathlib import Path

import numpy as np

import pipeline
from stages.create.frontends import load_graph
from stages.create.partition.tasks import plan_of
from tests.support.paddle_files import FILES, SUFFIXES, TOLERANCE, Recording

TWINS = {"resnet18": "resnet18", "mobilenet_v2": "mobilenetv2"}


def differences(prefix):
    """The largest difference from Paddle, and the least by which any of its outputs varies."""
    model, worst, spread = pipeline.compile(prefix), 0.0, np.inf
    for inputs, expected in Recording.of(prefix).runs:
        outputs = model.run(inputs)
        assert [each.shape for each in outputs.values()] == [each.shape for each in expected.values()]
        for name, theirs in expected.items():
            worst = np.maximum(worst, np.abs(outputs[name] - theirs).max())
            # Along the batch or the image: an output that ignored its input would not.
            spread = min(spread, np.ptp(theirs.reshape(-1, theirs.shape[-1]), axis=0).max())
    return worst, spread


def tasks(model, **shapes):
    return plan_of(load_graph(model, shapes)).counts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--paddle", nargs="+", default=[])
    parser.add_argument("--onnx", type=Path)
    options = parser.parse_args()
    for python in options.paddle:
        subprocess.run([python, FILES.parent / "write.py", options.folder, *options.names], check=True)
    names, failed = options.names or sorted({path.stem for path in options.folder.glob("*/*.npz")}), False
    print("| network | difference, protobuf | difference, JSON | outputs vary by | tasks as from ONNX |")
    print("| --- " * 5 + "|")
    for name in names:
        prefixes, same = [options.folder / format / name for format in SUFFIXES], ""
        worst, spread = zip(*map(differences, prefixes), strict=True)
        failed |= not all(each <= TOLERANCE for each in worst) or min(spread) < 100 * TOLERANCE
        if options.onnx and name in TWINS:
            theirs = tasks(options.onnx / f"{TWINS[name]}.onnx")
            ours = [tasks(prefix, image=(1, 3, 224, 224)) for prefix in prefixes]
            same = f"{min(len(each.items() & theirs.items()) for each in ours)} of {len(theirs)}"
            failed |= any(each != theirs for each in ours)
        print(f"| {name} | {worst[0]:.0e} | {worst[1]:.0e} | {min(spread):.2f} | {same} |", flush=True)
    return failed or not names


if __name__ == "__main__":
    sys.exit(main())
