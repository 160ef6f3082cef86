"""What is known of NVIDIA GPUs, and the one place that imports CuPy."""

from __future__ import annotations

import importlib
from dataclasses import dataclass
from typing import Any

from store.errors import PipelineError


@dataclass(frozen=True)
class Gpu:
    model: str
    architecture: str  # such as sm_90
    multiprocessors: int
    block_bytes: int  # the most shared memory that one block can have
    l2_bytes: int


# What code is made for when there is no such GPU to ask: a well-known one of each architecture.
TYPICAL_GPUS = {
    gpu.architecture: gpu
    for gpu in (
        Gpu("generic", "sm_80", 108, 163 << 10, 40 << 20),
        Gpu("generic", "sm_86", 84, 99 << 10, 6 << 20),
        Gpu("generic", "sm_89", 128, 99 << 10, 72 << 20),
        Gpu("generic", "sm_90", 132, 227 << 10, 50 << 20),
        Gpu("generic", "sm_100", 148, 227 << 10, 126 << 20),
        Gpu("generic", "sm_120", 170, 99 << 10, 96 << 20),
    )
}


def load_cupy() -> Any:
    try:
        return importlib.import_module("cupy")
    except ImportError:
        raise PipelineError(
            "the CUDA target needs CuPy. Install Tuneline with the extra cuda12 or cuda13, to match the driver."
        ) from None
