"""Running a function for AArch64 under qemu-user."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from stages.build.cpu.pool import runtime
from stages.run.instruction import sizes_of

COMPILER, QEMU = "aarch64-linux-gnu-gcc", "qemu-aarch64"
WITH_SDOT, WITHOUT_SDOT = "cortex-a76", "cortex-a53"
needs_qemu = pytest.mark.skipif(not all(map(shutil.which, (COMPILER, QEMU))), reason=f"needs {COMPILER} and {QEMU}")

_GUARD = b"\xfe\xff" * 256


def emulator(has_sdot=False):
    """The command that runs a program."""
    libc = subprocess.check_output([COMPILER, "-print-file-name=libc.so.6"], text=True).strip()
    return QEMU, "-cpu", WITH_SDOT if has_sdot else WITHOUT_SDOT, "-L", Path(libc).resolve().parent.parent


def build_driver(folder):
    (folder / "pool.o").write_bytes(runtime("aarch64"))
    source = Path(__file__).with_name("aarch64_driver.c")
    subprocess.run([COMPILER, source, "pool.o", "-pthread", "-ldl", "-o", "driver"], cwd=folder, check=True)
    return folder / "driver"


def emulated(driver, folder, function, arrays, threads):
    """On a processor with only what the function says it needs. What it writes starts as poison, before guard bands."""
    if not (code := folder / f"{function.digest}.so").exists():
        (folder / "code.o").write_bytes(function.code)
        subprocess.run([COMPILER, "-shared", "code.o", "-o", code], cwd=folder, check=True)
    (output,) = function.outputs
    poison = [b"\xff" * each.nbytes for each in (output, *function.packings)]
    buffers = [*(array.tobytes() for array in arrays), *poison, *(each.tobytes() for each in sizes_of(function))]
    files = [folder / f"buffer{number}" for number in range(len(buffers))]
    for file, data in zip(files, buffers, strict=True):
        file.write_bytes(data + _GUARD)
    symbols = ",".join([*(packing.symbol for packing in function.packings), *function.kernels])
    arguments = code, str(threads), str(function.scratch(threads)), symbols, *files
    subprocess.run([*emulator(bool(function.extensions)), driver, *arguments], check=True, timeout=120)
    assert all(file.read_bytes().endswith(_GUARD) for file in files)
    return output.view(np.fromfile(files[len(arrays)], np.uint8))
