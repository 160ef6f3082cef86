"""Compile the default CUDA kernels of models with NVRTC, and fail if any spills registers. It needs no GPU.

python -m tests.benchmarks.spills MODEL.onnx ... [--target cuda:sm_90 ...]

A sample input beside a model, as `models.py` writes it, gives the sizes of open dimensions.
"""

import argparse
from pathlib import Path

import numpy as np

from stages.build.compiler import source_of_all
from stages.create.frontends import load_graph
from stages.create.partition.tasks import plan_of
from stages.ir import Target
from tests.support.ptxas import ARCHITECTURES, usages


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--target", action="append")
    options, failed = parser.parse_args(), False
    for model in options.models:
        sample = Path(model).with_suffix(".npz")
        shapes = {name: array.shape for name, array in np.load(sample).items()} if sample.exists() else None
        graph = load_graph(model, shapes)
        for name in options.target or [f"cuda:{each}" for each in ARCHITECTURES]:
            target = Target.parse(name)
            tasks = plan_of(graph, target=target).tasks
            kernels = usages(source_of_all(tasks.values(), target), target.isa)
            spilling = {symbol: usage for symbol, usage in kernels.items() if usage.spilled_bytes or usage.stack_bytes}
            most = max(usage.registers for usage in kernels.values())
            print(f"{model} on {name}: {len(kernels)} kernels, at most {most} registers, {len(spilling)} spill")
            for symbol, usage in spilling.items():
                print(f"  {tasks[symbol.split('_')[1]].name}: {usage}")
            failed |= bool(spilling)
    return failed


if __name__ == "__main__":
    raise SystemExit(main())
