"""A model's C library in alternation with the same model in Python. Each has 2 threads.

    python tests/benchmarks/c_library.py FOLDER [NAME ...] [--blocks 8]

FOLDER is what models.py wrote. Each figure is the library's time over Python's, where the models share one pool:
for one model alone, for two libraries called in turn by one thread, and for two called at once by two threads.
"""

import argparse
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import pipeline
from tests.support.c_libraries import Library, pointers

THREADS = 2
PAUSE = 0.01  # seconds between engines, for the last one's threads to stop spinning
BLOCK = 0.1  # seconds, at the least


def alone(calls):
    return in_turn(calls[:1])


def in_turn(calls):
    """The seconds that a call takes."""
    start, count = time.perf_counter(), 0
    while (spent := time.perf_counter() - start) < BLOCK or count < 2:
        for call in calls:
            call()
        count += len(calls)
    return spent / count


def at_once(calls):
    with ThreadPoolExecutor(len(calls)) as threads:
        return 1 / sum(1 / seconds for seconds in threads.map(in_turn, [[call] for call in calls]))


def call_of(path, buffers, expected):
    library = Library(path, threads=THREADS)
    inputs = [buffers[each.name.decode()] for each in library.tensors("input")]
    outputs = library.run(*inputs)
    for output, truth in zip(outputs, expected.values(), strict=True):
        np.testing.assert_array_equal(output, truth)
    run, arguments = library.function("run"), (library.model, 0, pointers(inputs), pointers(outputs), None)
    return lambda: (run(*arguments), outputs)


def compare(path, folder, blocks):
    inputs = dict(np.load(path.with_suffix(".npz")))
    shapes = {name: array.shape for name, array in inputs.items()}
    models = [pipeline.compile(path, shapes=shapes, threads=THREADS) for _ in range(2)]
    files = [folder / f"{path.stem}_{letter}.so" for letter in "ab"]
    start = time.perf_counter()
    for model, file in zip(models, files, strict=True):
        model.save(file)
    line = f"{path.stem}: {files[0].stat().st_size / 1e6:.0f} MB written in {(time.perf_counter() - start) / 2:.1f} s"
    engines = (
        [call_of(file, inputs, models[0].run(inputs)) for file in files],
        [lambda model=model: model.run(inputs) for model in models],
    )
    for measure in (alone, in_turn, at_once):
        turns = [[time.sleep(PAUSE) or measure(calls) for calls in engines] for _ in range(blocks)]
        ms, ratio = (statistics.median(each) for each in zip(*((c * 1e3, c / py) for c, py in turns), strict=True))
        line += f"; {measure.__name__.replace('_', ' ')} {ratio:.2f} ({ms:.1f} ms)"
    print(line, flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", default=["resnet50", "mobilenetv2", "minilm"])
    parser.add_argument("--blocks", type=int, default=8)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in options.names:
            compare(options.folder / f"{name}.onnx", Path(folder), options.blocks)


if __name__ == "__main__":
    main()
