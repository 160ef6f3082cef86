"""From a model's specialisations to a Bundle."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import xxhash

from pipeline.compiling.code import Specialisation
from pipeline.compiling.selection import tally
from pipeline.compiling.specialisation import Specialisations
from pipeline.export.bundle import Bundle, Image, KernelCall
from stages.build.cpu import pool
from stages.errors import PipelineError, UnsupportedError
from stages.ir.dtypes import Array
from stages.ir.graph import Signature, TensorType
from stages.run.program import Program


def require_exportable(target: str) -> None:
    """By its name, since it takes a GPU to parse `cuda`."""
    if target.startswith("cuda"):
        raise UnsupportedError(
            "only code for a CPU can be written to a file. On a GPU, ship the model with its log, and compile there."
        )


def bundle_of(specialisations: Specialisations) -> Bundle:
    """Of all that are held, with the parameters as they are now. Its weights are theirs, not copies."""
    kept = specialisations.current()
    if not kept:
        raise PipelineError(
            "the model has open shapes, and none has been prepared, so there is no code to write. "
            "Call `prepare` for each shape that it is to run with, with the values of any input that decides a shape."
        )
    target = kept[0][0].target
    require_exportable(target.name)
    objects: dict[bytes, int] = {}
    weights = _Weights()
    images = tuple(_image(code, values, objects, weights) for code, values in kept)
    is_open, isa = specialisations.is_open, target.instructions
    return Bundle(
        name=specialisations.blueprint.name,
        target=target.name,
        architecture=isa.architecture,
        features=isa.features,
        inputs=specialisations.inputs if is_open else _signatures(images[0].layout.inputs),
        outputs=specialisations.blueprint.outputs if is_open else _signatures(images[0].layout.outputs),
        dims=_sized(specialisations.blueprint.inputs, specialisations.inputs),
        tuning=tally({key: each for code, _ in kept for key, each in code.selected.items()}),
        images=images,
        runtime=pool.runtime(isa.architecture),
        objects=tuple(objects),
        weights=tuple(weights.distinct),
    )


def _signatures(types: Mapping[str, TensorType]) -> dict[str, Signature]:
    return {name: Signature(type.shape, type.dtype) for name, type in types.items()}


def _sized(declared: Mapping[str, Signature], narrowed: Mapping[str, Signature]) -> dict[str, int]:
    return {
        dim: size
        for name, each in declared.items()
        for dim, size in zip(each.shape or (), narrowed[name].shape or (), strict=False)
        if isinstance(dim, str) and isinstance(size, int)
    }


class _Weights:
    """Numbers weights by their bytes, so that the result does not depend on what the programs happened to share."""

    def __init__(self) -> None:
        self.distinct: list[Array] = []
        self._alike: dict[bytes, list[int]] = {}

    def number(self, memory: Array) -> int:
        data = memory.reshape(-1).view(np.uint8)
        alike = self._alike.setdefault(xxhash.xxh3_128_digest(data.data), [])
        for number in alike:
            if np.array_equal(self.distinct[number], data):
                return number
        alike.append(len(self.distinct))
        self.distinct.append(data)
        return alike[-1]


def _image(code: Specialisation, values: Mapping[str, Array], objects: dict[bytes, int], weights: _Weights) -> Image:
    program = code.program
    assert isinstance(program, Program)
    # The program of a foreign target has other code for the same calls.
    functions = [code.functions[step.task] for step in code.plan.steps for _ in code.functions[step.task].kernels]
    calls = tuple(
        KernelCall(objects.setdefault(function.code, len(objects)), symbol, tuple(slots), tuple(origins))
        for function, (_, symbol, slots), origins in zip(functions, program.calls, program.origins, strict=True)
    )
    numbers = {slot: weights.number(program.weights[slot]) for slot in sorted(program.weights)}
    return Image(program.layout, calls, numbers, values)
