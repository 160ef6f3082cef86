"""CUDA C to a cubin. It needs CuPy's binding of NVRTC, and no GPU."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from stages.host.gpu import load_cupy
from stages.host.threads import out_of_turn

# Only what the kernels spell as a multiply-add is fused, and float32 denormals count as zero, as on the CPU.
# No GPU flushes those of float64.
OPTIONS = ("--std=c++17", "--fmad=false", "--ftz=true")


@contextlib.contextmanager
def _compiled(source: str, architecture: str, options: tuple[str, ...]) -> Iterator[tuple[Any, Any]]:
    nvrtc = load_cupy().cuda.nvrtc
    program = nvrtc.createProgram(source, "tuneline.cu", [], [])
    try:
        try:
            with out_of_turn():
                nvrtc.compileProgram(program, [f"--gpu-architecture={architecture}", *OPTIONS, *options])
        except nvrtc.NVRTCError as error:
            raise RuntimeError(f"NVRTC failed ({error}): {nvrtc.getProgramLog(program)}") from None
        yield nvrtc, program
    finally:
        nvrtc.destroyProgram(program)


def version() -> str:
    nvrtc = load_cupy().cuda.nvrtc
    return f"NVRTC {nvrtc.getVersion()} through {nvrtc.__file__}"


def cubin(source: str, architecture: str, options: tuple[str, ...] = ()) -> tuple[bytes, str]:
    """The machine code, and what the compiler had to say."""
    with _compiled(source, architecture, options) as (nvrtc, program):
        return bytes(nvrtc.getCUBIN(program)), nvrtc.getProgramLog(program)


def ptx(source: str, architecture: str) -> str:
    with _compiled(source, architecture, ()) as (nvrtc, program):
        return bytes(nvrtc.getPTX(program)).decode()
