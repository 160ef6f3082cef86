"""NEON code and the AArch64 thread pool, run under qemu-user."""

import functools
import random
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from stages.build import build_function, cpu, space_of
from stages.build.cpu.pool import runtime
from stages.check.comparison import task_mismatch
from stages.create.frontends import load_graph
from stages.create.partition.tasks import plan_of
from stages.ir import Target
from stages.run.instruction import sizes_of
from stages.run.random_inputs import fill_arguments
from tests.support import drawn_models
from tests.support.kernels import graph_of, normal
from tests.support.open_models import assert_is_right_at_drawn_sizes, drawn_model
from tests.support.recurrent_models import drawn_layer

COMPILER, QEMU = "aarch64-linux-gnu-gcc", "qemu-aarch64"
pytestmark = pytest.mark.skipif(not all(map(shutil.which, (COMPILER, QEMU))), reason=f"needs {COMPILER} and {QEMU}")

GUARD = b"\xfe\xff" * 256
SERIAL = (lambda b, x: b.cumsum(x, 1), lambda b, x: b.cumsum(x, 0), lambda b, x: b.argsort(x))
MODELS = {
    "map": drawn_models.map_model,
    "rows": drawn_models.rows_model,
    "serial": lambda seed: graph_of(SERIAL[seed % len(SERIAL)], (5 + seed, 37)),
    "window": drawn_models.window_model,
    "contraction": lambda seed: (drawn_models.matmul_model if seed % 2 else drawn_models.convolution_model)(seed),
    "winograd": lambda seed: graph_of(lambda b, x: b.conv(x, normal(19, 17, 3, 3), pads=1), (1, 17, 5 + seed, 9)),
    "grouped": lambda seed: drawn_models.grouped_model(3 * seed),
    "recurrent": lambda seed: load_graph(drawn_layer(seed + 1, 5, 1 + seed % 2)),
    "transpose": drawn_models.transpose_model,
    "attention": drawn_models.attention_model,
    "lines": drawn_models.lines_model,
    "parts": drawn_models.attention_model,
}


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    folder = tmp_path_factory.mktemp("neon")
    (folder / "pool.o").write_bytes(runtime("aarch64"))
    source = Path(__file__).with_name("driver.c")
    subprocess.run([COMPILER, source, "pool.o", "-pthread", "-ldl", "-o", "driver"], cwd=folder, check=True)
    libc = subprocess.run([COMPILER, "-print-file-name=libc.so.6"], capture_output=True, text=True, check=True)
    return [QEMU, "-L", Path(libc.stdout.strip()).resolve().parent.parent, folder / "driver"]


def emulated(driver, folder, function, arrays, threads):
    """What the code writes starts as poison, and a guard band follows every buffer."""
    if not (code := folder / f"{function.digest}.so").exists():
        (folder / "code.o").write_bytes(function.code)
        subprocess.run([COMPILER, "-shared", "code.o", "-o", code], cwd=folder, check=True)
    (output,) = function.outputs
    poison = [b"\xff" * each.nbytes for each in (output, *function.packings)]
    buffers = [*(array.tobytes() for array in arrays), *poison, *(each.tobytes() for each in sizes_of(function))]
    files = [folder / f"buffer{number}" for number in range(len(buffers))]
    for file, data in zip(files, buffers, strict=True):
        file.write_bytes(data + GUARD)
    symbols = ",".join([*(packing.symbol for packing in function.packings), *function.kernels])
    subprocess.run(
        [*driver, code, str(threads), str(function.scratch(threads)), symbols, *files], check=True, timeout=120
    )
    assert all(file.read_bytes().endswith(GUARD) for file in files)
    return output.view(np.fromfile(files[len(arrays)], np.uint8))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("template", [each.name for each in cpu.BACKEND.templates])
@pytest.mark.usefixtures("small_images_are_chained")
def test_drawn_schedules_match_the_reference(driver, tmp_path, template, seed):
    target, ran = Target.parse("cpu:neon", threads=1 + seed % 3), 0
    for task in plan_of(MODELS[template](seed)).tasks.values():
        if space := [each for each in space_of(task, target) if each.template == template]:
            schedule, inputs = random.Random(seed).choice(space), fill_arguments(task.graph, seed)
            result = emulated(driver, tmp_path, build_function(task, target, schedule), inputs.values(), target.threads)
            assert task_mismatch(task.graph, inputs, {task.output: result}) is None, schedule
            ran += 1
    assert ran


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(24, 28))
@pytest.mark.usefixtures("small_images_are_chained")
def test_a_drawn_graph_is_right_at_drawn_sizes(driver, tmp_path, seed):
    target, run = Target.parse("cpu:neon", threads=2), functools.partial(emulated, driver, tmp_path)
    assert_is_right_at_drawn_sizes(*drawn_model(seed), target, seed, 4, run)
