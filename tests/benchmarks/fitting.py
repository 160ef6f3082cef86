"""What `tuneline fit` gains on models that it has not seen.

    python -m tests.benchmarks.fitting MODEL.onnx ... [--target cpu] [--threads 2]

Fit first. Each model needs its input beside it, as MODEL.npz. The speed-ups are of untuned models, over the constants
of a processor that Tuneline does not know.
"""

import argparse
import dataclasses
import statistics
from pathlib import Path

import numpy as np

from pipeline.tuning.adoption.race import race, ratio_of
from pipeline.tuning.calls import ModelCall, Programs
from stages.build.compiler import build_function
from stages.create.frontends import open_model
from stages.create.passes import Passes
from stages.create.stage import plan_for
from stages.ir.target import Target


def speed_ups(path, fitted):
    inputs, built_in = dict(np.load(path.with_suffix(".npz"))), dataclasses.replace(fitted, fitted=())
    plan = plan_for(open_model(path), inputs, None, None, None, Passes(), fitted)
    call = ModelCall(Programs(plan, fitted), plan.workload.timed[0], 0, inputs)
    targets = dataclasses.replace(built_in, processor="unknown"), built_in, fitted
    sets = ({key: build_function(task, target) for key, task in plan.tasks.items()} for target in targets)
    first, *others = race(list(map(call.program, sets)), call.inputs, 3, lambda each, given: [each.time(given)])
    return [ratio_of(first, each).value for each in others]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--target", default="cpu")
    parser.add_argument("--threads", type=int, default=2)
    options = parser.parse_args()
    target, rows = Target.parse(options.target, options.threads), []
    print(f"{target.name} {dict(target.fitted)}\n\n| model | built in | fitted |\n| --- | --- | --- |")
    for path in options.models:
        rows.append(speed_ups(path, target))
        print("| {} | {:.3f} | {:.3f} |".format(path.stem, *rows[-1]), flush=True)
    print("| geometric mean | {:.3f} | {:.3f} |".format(*map(statistics.geometric_mean, zip(*rows, strict=True))))


if __name__ == "__main__":
    main()
