"""A model's constants, in the forms in which its kernels read them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TypeAlias

import numpy as np

from stages.ir import system
from stages.ir.dtypes import Array
from stages.ir.function import ALIGNMENT, Function, Packing
from stages.ir.graph import TensorType
from stages.ir.index import round_up
from stages.run.instruction import Instruction, pack

Form: TypeAlias = tuple[str, str]  # a constant's name, and the layout of its packing or "" for as it is


def forms(instruction: Instruction) -> list[Form]:
    """Of the packed buffers that follow the instruction's inputs and outputs."""
    return [(instruction.inputs[packing.source], packing.layout) for packing in instruction.function.packings]


class Weights:
    """Programs that are given the same Weights share whatever they read in the same form."""

    def __init__(self, constants: Mapping[str, Array]) -> None:
        self.constants = constants
        self._ready: dict[Form, Array] = {}

    def prepare(self, instructions: Iterable[Instruction], threads: int) -> dict[Form, Array]:
        """All that the instructions read. What is new goes into one block, in the order of its use."""
        wanted: dict[Form, tuple[Function, Packing] | None] = {}
        for instruction in instructions:
            function = instruction.function
            for number, name in enumerate(instruction.inputs):
                if name in self.constants and number not in function.unread:
                    wanted[name, ""] = None
            wanted |= {
                form: (function, packing) for form, packing in zip(forms(instruction), function.packings, strict=True)
            }

        sizes = {
            form: round_up(packer[1].nbytes if packer else self.constants[form[0]].nbytes, ALIGNMENT)
            for form, packer in wanted.items()
            if form not in self._ready
        }
        block, offset = system.allocate(sum(sizes.values())), 0
        for form, nbytes in sizes.items():
            constant, memory = self.constants[form[0]], block[offset : offset + nbytes]
            if packer := wanted[form]:
                pack(*packer, np.require(constant, requirements=("C", "A")), memory, threads)
            else:
                np.copyto(TensorType.of(constant).view(memory), constant)
            self._ready[form], offset = memory, offset + nbytes
        return {form: self._ready[form] for form in wanted}
