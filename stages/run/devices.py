"""Which Device serves a target, a function or an array."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING

import numpy as np

from stages.errors import PipelineError
from stages.ir.dtypes import Array
from stages.ir.function import Function
from stages.ir.graph import TensorType
from stages.ir.target import CudaTarget, Target
from stages.run.cpu import CPU
from stages.run.device import Device

if TYPE_CHECKING:
    from stages.run.cuda.device import Cuda


@functools.cache
def gpu() -> Cuda:
    from stages.run.cuda.device import Cuda

    return Cuda()


def device_named(name: str) -> Device:
    if name not in ("cpu", "cuda"):
        raise PipelineError(f"unknown device {name!r}. Choose from: cpu, cuda.")
    return gpu() if name == "cuda" else CPU


def device_of(thing: Target | Function | Array) -> Device:
    if isinstance(thing, Function):
        return gpu() if thing.is_for_gpu else CPU
    return CPU if isinstance(thing, Target | np.ndarray) and not isinstance(thing, CudaTarget) else gpu()


def zeros(type: TensorType, device: Device) -> Array:
    return type.view(device.allocate(type.nbytes))
