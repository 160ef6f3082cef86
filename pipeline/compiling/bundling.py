"""From a model's code to a Bundle."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping

import numpy as np
import xxhash

from pipeline.compiling.code import Compiled, OpenCode, Specialisation
from pipeline.compiling.selection import tally
from pipeline.compiling.specialisation import Specialisations
from pipeline.export.bundle import Bundle, Image, KernelCall, OpenImage
from pipeline.export.files import path_of
from pipeline.export.writers import write
from stages.build.compiler import build_routines, build_sizer
from stages.build.cpu import pool
from stages.errors import PipelineError, UnsupportedError
from stages.ir.dtypes import Array
from stages.ir.graph import Signature, TensorType
from stages.run.control import Dice
from stages.run.device import Jump
from stages.run.open_executable import SizedExecutable
from stages.run.open_program import OpenProgram
from stages.run.program import Program


def require_exportable(target: str) -> None:
    """By its name, since it takes a GPU to parse `cuda`."""
    if target.startswith("cuda"):
        raise UnsupportedError(
            "only code for a CPU can be written to a file. On a GPU, ship the model with its log, and compile there."
        )


def save(specialisations: Specialisations, path: object) -> None:
    write(bundle_of(specialisations, with_met=path_of(path).suffix == ".so"), path)


def bundle_of(specialisations: Specialisations, with_met: bool = False) -> Bundle:
    """Of all the code that is held, with the parameters as they are now. Its weights are the code's, not copies.

    `with_met` gives an image to each of the latest sizes that open code has served, since a C program may know its
    shape only as a variant's number. Those numbers follow the order in which the shapes first came.
    """
    if with_met:
        specialisations.pin_met()
    kept, (general, met) = specialisations.current(), specialisations.current_open()
    codes = [*general, *(code for code, _ in kept)]
    if not codes:
        raise PipelineError(
            "the model is compiled for each shape, and none has been prepared, so there is no code to write. "
            "Call `prepare` for each shape that it is to run with, with the values of any input that decides a shape."
        )
    target = codes[0].target
    require_exportable(target.name)
    objects: dict[bytes, int] = {}
    weights = _Weights()
    images = [_image(code, values, objects, weights) for code, values in kept]
    open_images = {code.program: _open_image(code, objects, weights) for code in general}
    for code in met if with_met else ():
        assert isinstance(code.program, SizedExecutable)
        images.append(_at_sizes(open_images, code.program, weights))
    if with_met and met:
        places = {shapes: place for place, shapes in enumerate(specialisations.arrivals())}
        images.sort(key=lambda image: places.get(image.shapes(specialisations.inputs), -1))
    is_open, isa = specialisations.is_open, target.instructions
    used = {each.name: each for code in codes for function in code.functions.values() for each in function.extensions}
    extensions = tuple(used[name] for name in sorted(used))
    bundle = Bundle(
        name=specialisations.blueprint.name,
        target=target.name,
        architecture=isa.architecture,
        features=(*isa.features, *(each.name for each in extensions)),
        inputs=specialisations.inputs if is_open else _signatures(images[0].layout.inputs),
        outputs=specialisations.blueprint.outputs if is_open else _signatures(kept[0][0].program.declared_outputs()),
        dims=_sized(specialisations.blueprint.inputs, specialisations.inputs),
        tuning=tally({key: each for code in codes for key, each in code.selected.items()}),
        images=tuple(images),
        open_images=tuple(open_images.values()),
        runtime=pool.runtime(isa.architecture),
        objects=tuple(objects),
        weights=tuple(weights.distinct),
        seed=Dice(specialisations.seed).seed,
        extensions=extensions,
        precision=next((code.precision for code in codes if code.precision), None),
        metadata=specialisations.blueprint.metadata,
    )
    return dataclasses.replace(bundle, images=tuple(dict.fromkeys((*bundle.variants, *images))))


def _signatures(types: Mapping[str, TensorType | Signature]) -> dict[str, Signature]:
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

    def numbers(self, by_slot: Mapping[int, Array]) -> dict[int, int]:
        return {slot: self.number(by_slot[slot]) for slot in sorted(by_slot)}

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
    return Image(program.layout, _calls(code, program, objects), weights.numbers(program.weights), values)


def _open_image(code: OpenCode, objects: dict[bytes, int], weights: _Weights) -> OpenImage:
    program = code.program
    sizer = build_sizer(*program.sizing, target=code.target) if code.target.is_foreign else program.sizer
    first = KernelCall(objects.setdefault(sizer.code, len(objects)), sizer.kernels[0], (0, 1), ())
    return OpenImage(program.layout, first, _calls(code, program, objects), weights.numbers(program.weights))


def _calls(code: Compiled, program: Program | OpenProgram, objects: dict[bytes, int]) -> tuple[KernelCall | Jump, ...]:
    """The program of a foreign target has other code for the same calls."""
    tasks = (code.functions[step.task] for step in code.plan.steps for _ in code.functions[step.task].kernels)
    routines, calls = {}, list[KernelCall | Jump]()
    if control := program.layout.control:
        routines = dict.fromkeys(control.routines, build_routines(program.routines, control.state, code.target))
    for number, (call, origins) in enumerate(zip(program.calls, program.origins, strict=True)):
        if isinstance(call, Jump):
            calls.append(call)
        else:
            object = objects.setdefault((routines.get(number) or next(tasks)).code, len(objects))
            calls.append(KernelCall(object, call[1], tuple(call[2]), tuple(origins)))
    return tuple(calls)


def _at_sizes(images: Mapping[OpenProgram, OpenImage], sized: SizedExecutable, weights: _Weights) -> Image:
    """Open code as an image for one call's sizes, which become one more weight."""
    image = next(image for program, image in images.items() if program is sized.general)
    general, inputs = image.layout, sized.layout.inputs
    scalars = sized.sizes[sum(type.rank for type in inputs.values()) :]
    return Image(
        sized.layout,
        image.calls,
        {**image.weights, general.sizes_slot: weights.number(sized.sizes)},
        {
            name: np.full(inputs[name].shape, value, inputs[name].dtype.numpy)
            for name, value in zip(general.scalars, scalars, strict=False)
        },
    )
