"""A convolution and both its gradients at x 32x32x128x128, w 64x32x3x3: tuned, then checked and timed beside PyTorch.

pip install torch
python tests/benchmarks/convolutions.py [--budget 20]
"""

import argparse
import asyncio
import tempfile
import time
from pathlib import Path

import numpy as np
import torch

import pipeline

SHAPES = {"x": (32, 32, 128, 128), "w": (64, 32, 3, 3), "dy": (32, 64, 128, 128)}
FORMS = {
    "conv": (("x", "w"), lambda x, w: torch.nn.functional.conv2d(x, w, padding=1)),
    "conv_backward_data": (("dy", "w"), lambda dy, w: torch.nn.grad.conv2d_input(SHAPES["x"], w, dy, padding=1)),
    "conv_backward_filter": (("x", "dy"), lambda x, dy: torch.nn.grad.conv2d_weight(x, SHAPES["w"], dy, padding=1)),
}


def milliseconds(function, *arguments):
    time.sleep(0.1)
    start = time.perf_counter()
    function(*arguments)
    return (time.perf_counter() - start) * 1e3


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--budget", type=float, default=20)
    budget = parser.parse_args().budget
    torch.set_num_threads(2)
    random = np.random.default_rng(0)
    arrays = {name: random.standard_normal(shape, dtype=np.float32) for name, shape in SHAPES.items()}
    print("| form | trials | failed | difference | ms | PyTorch ms |\n" + "| --- " * 6 + "|")
    for form, (names, peer) in FORMS.items():
        b = pipeline.NetBuilder(form)
        graph = b.build({"y": getattr(b, form)(*(b.input(name, SHAPES[name]) for name in names), pads=1)})
        with tempfile.TemporaryDirectory() as folder:
            log = Path(folder, "tuning.db")
            result = asyncio.run(pipeline.tune(graph, log=log, budget=budget, threads=2, repeat=3))
            model = pipeline.compile(graph, log=log, threads=2, strict=True)
        inputs, tensors = {name: arrays[name] for name in names}, [torch.from_numpy(arrays[name]) for name in names]
        expected = peer(*tensors).numpy()
        difference = np.abs(model.run(inputs)["y"] - expected).max() / np.abs(expected).max()
        ours, theirs = np.median([(milliseconds(model.run, inputs), milliseconds(peer, *tensors)) for _ in range(7)], 0)
        failed = result.trials - result.outcomes.get("ok", 0)
        print(f"| {form} | {result.trials} | {failed} | {difference:.0e} | {ours:.0f} | {theirs:.0f} |", flush=True)


if __name__ == "__main__":
    main()
