"""Which Device serves a target, a function or an array."""

from __future__ import annotations

import functools

import numpy as np

from stages.ir.dtypes import Array
from stages.ir.function import Function
from stages.ir.graph import TensorType
from stages.ir.target import CudaTarget, Target
from stages.run.cuda.device import Cuda
from stages.run.device import Device
from stages.run.host import HOST
from store.errors import PipelineError


@functools.cache
def gpu() -> Cuda:
    return Cuda()


def device_named(name: str) -> Device:
    if name not in ("cpu", "cuda"):
        raise PipelineError(f"unknown device {name!r}. Choose from: cpu, cuda.")
    return gpu() if name == "cuda" else HOST


def device_of(thing: Target | Function | Array) -> Device:
    if isinstance(thing, Function):
        return gpu() if thing.is_for_gpu else HOST
    return HOST if isinstance(thing, Target | np.ndarray) and not isinstance(thing, CudaTarget) else gpu()


def zeros(type: TensorType, device: Device) -> Array:
    return type.view(device.allocate(type.nbytes))
