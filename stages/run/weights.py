"""A model's constants, in the forms in which its kernels read them."""

from __future__ import annotations

import hashlib
import threading
import weakref
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from stages.host.forks import fork_safe, unforked
from stages.ir.dtypes import Array
from stages.ir.function import ALIGNMENT, Function, Packing
from stages.ir.graph import Graph, TensorType
from stages.ir.reference import Constants
from stages.ir.scalar.index import round_up
from stages.run.cpu import CPU
from stages.run.device import Device
from stages.run.instruction import Instruction, pack

Form: TypeAlias = tuple[str, str]  # a constant, and the layout of its packing or "" for as it is
_Packer: TypeAlias = tuple[Function, Packing] | None

_HASHED_BYTES = 1 << 14  # a larger constant is known by its name, which saves reading it
_IN_PLACE_BYTES = 1 << 20  # from which a table is read where it lies, not from a copy beside the other weights


def forms(instruction: Instruction) -> list[Form]:
    """Of the packed buffers that follow the instruction's inputs and outputs."""
    return [(instruction.inputs[packing.source], packing.layout) for packing in instruction.function.packings]


@dataclass(eq=False)
class _Block:
    """Forms that were prepared together, and are freed together."""

    memory: dict[Form, Array] = field(default_factory=dict)  # by fingerprint


@dataclass(frozen=True)
class Prepared:
    """One program's weights, which stay in memory for as long as this lives."""

    memory: Mapping[Form, Array]  # by the names of its graph
    blocks: frozenset[_Block]


class Weights:
    """Programs that are given the same Weights share whatever they read in the same form.

    Constants are matched by how they were computed, so the programs may be of different graphs.
    """

    def __init__(self, device: Device = CPU) -> None:
        self._device = device
        self._blocks: weakref.WeakValueDictionary[Form, _Block] = weakref.WeakValueDictionary()
        self._first: dict[str, Array] = {}
        self._lock = fork_safe(threading.Lock())  # or two programs that are made at once would each pack a copy

    @property
    def nbytes(self) -> int:
        """Of all that some program still reads."""
        with self._lock:
            return sum(block.memory[form].nbytes for form, block in self._blocks.items())

    @unforked()
    def prepare(self, graph: Graph, instructions: Iterable[Instruction], threads: int) -> Prepared:
        """All that the instructions read."""
        constants = Constants.given(graph)
        wanted: dict[Form, _Packer] = {}
        for instruction in instructions:
            function = instruction.function
            for number, name in enumerate(instruction.inputs):
                if name in constants and number not in function.unread:
                    wanted[name, ""] = None
            wanted |= {
                form: (function, packing) for form, packing in zip(forms(instruction), function.packings, strict=True)
            }

        fingerprints = constants.fingerprints((name for name, _ in wanted), self._identify)
        shared = {(name, layout): (fingerprints[name], layout) for name, layout in wanted}
        with self._lock:
            blocks = {form: block for form in shared.values() if (block := self._blocks.get(form))}
            new = {form: (own[0], wanted[own]) for own, form in shared.items() if form not in blocks}
            fresh = dict.fromkeys(new, _fill(new, graph, constants, self._device, threads))
            self._blocks.update(fresh)
        blocks |= fresh
        return Prepared({own: blocks[form].memory[form] for own, form in shared.items()}, frozenset(blocks.values()))

    def _identify(self, name: str, array: Array) -> str:
        if array.nbytes > _HASHED_BYTES:
            first = self._first.setdefault(name, array)
            same_type = (first.shape, first.dtype) == (array.shape, array.dtype)
            if first is array or (same_type and np.array_equal(_bytes(first), _bytes(array))):
                return f"named {name}"
        return f"{TensorType.of(array)} {hashlib.sha256(_bytes(array).data).hexdigest()}"


def _bytes(array: Array) -> Array:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)


def _fill(
    new: Mapping[Form, tuple[str, _Packer]], graph: Graph, constants: Constants, device: Device, threads: int
) -> _Block:
    """Copies lie in one piece of memory, in the order of their use."""
    block, sizes = _Block(), {}
    for form, (name, packer) in new.items():
        nbytes = packer[1].nbytes if packer else graph.types[name].nbytes
        if packer or nbytes < _IN_PLACE_BYTES:
            sizes[form] = round_up(nbytes, ALIGNMENT)
    memory, offset = device.allocate(sum(sizes.values())), 0
    for form, (name, packer) in new.items():
        type = graph.types[name]
        dense = device.readable(name, np.require(constants[name], type.dtype.numpy, ("C", "A")), type)
        if form not in sizes:
            block.memory[form] = dense
            continue
        block.memory[form], offset = memory[offset : offset + sizes[form]], offset + sizes[form]
        if packer:
            pack(*packer, dense, block.memory[form], threads)
        else:
            device.copy(type.view(block.memory[form]), dense)
    return block
