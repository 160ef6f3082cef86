"""Tensors in shared memory, so that messages carry handles and never data."""

from __future__ import annotations

import mmap
import os
import uuid
import weakref
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from stages.errors import PipelineError
from stages.host import system
from stages.ir.dtypes import Array
from stages.ir.graph import TensorType
from stages.ir.scalar.index import round_up

T = TypeVar("T")

_BAND = 4096
_GUARD = 0xA5
POISON = 0xFF  # NaN in every floating-point type


def for_call(number: int, tensors: Mapping[str, T]) -> dict[str, T]:
    """Under the names that they have among the tensors of all a trial's calls. The first call's keep their own."""
    return {f"{name}@{number}" if number else name: each for name, each in tensors.items()}


def of_call(number: int, tensors: Mapping[str, T]) -> dict[str, T]:
    """What a call has none of its own for, it shares with the first."""
    return {name: tensors.get(f"{name}@{number}", each) for name, each in tensors.items() if "@" not in name}


class Region:
    """An open file of memory. It lasts while some process holds a Region of it, and workers pass it as a descriptor."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        weakref.finalize(self, os.close, descriptor)

    def map(self, writable: bool) -> Array:
        access = mmap.ACCESS_WRITE if writable else mmap.ACCESS_READ
        return np.frombuffer(mmap.mmap(self.descriptor, 0, access=access), np.uint8)


@dataclass(frozen=True)
class SharedTensors:
    """Named tensors in one region, each between two guard bands."""

    identity: str
    region: Region
    places: Mapping[str, tuple[int, TensorType]]

    @staticmethod
    def poisoned(types: Mapping[str, TensorType]) -> SharedTensors:
        places, size = {}, _BAND
        for name, type in types.items():
            places[name] = size, type
            size += round_up(type.nbytes, _BAND) + _BAND
        if size > system.spare_memory() * system.WORKER_SHARE:  # no limit of a process covers shared memory
            raise PipelineError(f"it needs {size / 2**30:,.1f} GiB of memory, which is more than is free")
        tensors = SharedTensors(uuid.uuid4().hex, Region(system.anonymous_file(size)), places)
        memory = tensors.region.map(writable=True)
        memory[:] = _GUARD
        for offset, type in places.values():
            memory[offset : offset + type.nbytes] = POISON
        return tensors

    @staticmethod
    def holding(arrays: Mapping[str, Array]) -> SharedTensors:
        tensors = SharedTensors.poisoned({name: TensorType.of(array) for name, array in arrays.items()})
        for name, array in tensors.arrays(writable=True).items():
            np.copyto(array, arrays[name])
        return tensors

    def arrays(self, writable: bool = False) -> dict[str, Array]:
        memory = self.region.map(writable)
        return {name: type.view(memory[offset:]) for name, (offset, type) in self.places.items()}

    def breach(self) -> str | None:
        """The name of a tensor beside which something was written."""
        memory = self.region.map(writable=False)
        for name, (offset, type) in self.places.items():
            after = memory[offset + type.nbytes : offset + round_up(type.nbytes, _BAND) + _BAND]
            if (memory[offset - _BAND : offset] != _GUARD).any() or (after != _GUARD).any():
                return name
        return None
