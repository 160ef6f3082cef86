"""Weights under trial that are as cold as they are in a model, where all other layers run between two uses of one."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import TypeAlias

import numpy as np

from stages.ir import system
from stages.ir.dtypes import Array
from stages.ir.function import ALIGNMENT, Function
from stages.ir.graph import TensorType
from stages.ir.index import ceil_div, round_up
from stages.ir.target import Target
from stages.ir.task import Task
from stages.run.device import Device
from stages.run.devices import device_of, zeros
from stages.run.host import HOST
from stages.run.instruction import call

#: For one call after another, the addresses of the inputs and of the packed weights. It keeps them alive.
Rotation: TypeAlias = Iterator[tuple[Sequence[int], Sequence[int]]]

_MOST_COPIES = 32
_USUAL_L3_BYTES = 32 << 20
_PATTERN_BYTES = 1 << 16


def rotations(
    task: Task, target: Target, functions: Sequence[Function], inputs: Sequence[Array], model_bytes: int
) -> list[Rotation]:
    past_l2 = target.l2_bytes * target.threads * 3 // 2
    if functions[0].is_for_gpu:
        return [_copies(task, target, function, inputs, past_l2) for function in functions]
    l3_bytes, needed = system.cache_size(3) or _USUAL_L3_BYTES, max(map(packed_bytes, functions))
    usual = max(past_l2, min(model_bytes, 2 * l3_bytes))
    ring = _ring(usual * ceil_div(needed, usual) if needed > usual else usual)
    if needed and len(ring.memory) <= l3_bytes:
        ring.memory[::ALIGNMENT].max()  # a model this small stays in L3, which the builds since the last trial have had
    return [ring.rotation(function, inputs) for function in functions]


def _edges(function: Function) -> list[int]:
    return [0, *itertools.accumulate(round_up(packing.nbytes, ALIGNMENT) for packing in function.packings)]


def packed_bytes(function: Function) -> int:
    return _edges(function)[-1]


def packed_copy(function: Function, inputs: Sequence[Array], target: Target, memory: Array) -> list[Array]:
    """The function's packed weights, written to the start of `memory`."""
    packed = [memory[start:stop] for start, stop in itertools.pairwise(_edges(function))]
    if packed:
        call(function, [packing.symbol for packing in function.packings], [*inputs, None, *packed], target.threads)
    return packed


def copy_of(array: Array, device: Device) -> Array:
    device.copy(copy := zeros(TensorType.of(array), device), array)
    return copy


class _Ring:
    """A stand-in for a model's weights, of which each call reads the next stretch.

    Code for the CPU packs all weights of any size, and only multiplies by what it has packed, so its speed does not
    depend on the values. Rivals share the ring: with memory of its own, each would keep the luck of its pages.
    """

    def __init__(self, nbytes: int) -> None:
        self.memory, self._next = HOST.allocate(round_up(nbytes, _PATTERN_BYTES)), 0
        pattern = np.random.default_rng(0).uniform(-0.05, 0.05, _PATTERN_BYTES // 4).astype(np.float32)
        self.memory.reshape(-1, _PATTERN_BYTES)[:] = pattern.view(np.uint8)

    def rotation(self, function: Function, inputs: Sequence[Array]) -> Rotation:
        *offsets, size = _edges(function)
        addresses, base = list(map(HOST.address, inputs)), HOST.address(self.memory)
        while True:
            start = self._next if self._next + size <= len(self.memory) else 0
            self._next = start + size
            yield addresses, [base + start + offset for offset in offsets]


_ring = functools.lru_cache(maxsize=1)(_Ring)


def _copies(task: Task, target: Target, function: Function, inputs: Sequence[Array], nbytes: int) -> Rotation:
    """Real copies, `nbytes` in all. Some schedules for the GPU read weights as they are, and must not gain by it."""
    device, size = device_of(target), packed_bytes(function)
    parameters = {number for number, name in enumerate(task.graph.inputs) if name in task.parameters}
    plain = parameters - function.unread if task.anchor else set()
    total = size + sum(inputs[number].nbytes for number in plain)
    count = min(ceil_div(nbytes, total), _MOST_COPIES) if total else 1
    memory = device.allocate(count * size)
    copies = [
        (
            [copy_of(each, device) if turn and number in plain else each for number, each in enumerate(inputs)],
            packed_copy(function, inputs, target, memory[turn * size :]),
        )
        for turn in range(count)
    ]
    for own, packed in itertools.cycle(copies):
        yield list(map(device.address, own)), list(map(device.address, packed))
