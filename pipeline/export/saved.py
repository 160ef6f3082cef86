"""A Bundle as a saved model, and back."""

from __future__ import annotations

import dataclasses
import json
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec
import numpy as np

from pipeline.export import container
from pipeline.export.bundle import Bundle, Image, KernelCall, OpenImage
from pipeline.export.description import (
    CallStep,
    Code,
    Description,
    Extent,
    Needs,
    OpenCode,
    OpenTensor,
    Port,
    SizerStep,
    Specialisation,
    Tensor,
    Value,
    upgraded,
)
from stages.errors import PipelineError, UnsupportedError, quoted
from stages.host import system
from stages.ir.dtypes import Array, DType
from stages.ir.graph import Signature, TensorType
from stages.ir.target import best_instruction_set, lacking_features
from stages.run.executable import Layout
from stages.run.open_executable import HEAD, OpenLayout

#: How kernels and the thread pool are called. Every release must go on running each one that there has been.
ABI = 1
#: The names in a file's `requires` that this release knows.
ABILITIES: frozenset[str] = frozenset()

_ELF = b"\x7fELF"


def write_saved(bundle: Bundle, path: Path) -> None:
    """Equal bundles give equal bytes."""
    weights = bundle.weights
    pieces = [*(each.data for each in weights), *(memoryview(each) for each in (bundle.runtime, *bundle.objects))]
    extents = container.extents(pieces)
    description = Description(
        device="cpu",
        abi=ABI,
        system=_system_of(bundle),
        architecture=bundle.architecture,
        features=bundle.features,
        requires=(),
        name=bundle.name,
        target=bundle.target,
        tuning=dict(bundle.tuning),
        inputs=_ports(bundle.inputs),
        outputs=_ports(bundle.outputs),
        dims=dict(bundle.dims),
        runtime=extents[len(weights)],
        objects=extents[len(weights) + 1 :],
        weights=extents[: len(weights)],
        specialisations=[_specialisation(image) for image in bundle.images],
        open=[_open_code(image) for image in bundle.open_images],
    )
    # msgspec's own JSON has no spelling for a name that was not UTF-8.
    container.write(path, json.dumps(msgspec.to_builtins(description), separators=(",", ":")).encode(), pieces)


def _system_of(bundle: Bundle) -> str:
    return "linux" if bundle.runtime.startswith(_ELF) else "darwin"


def _ports(signatures: Mapping[str, Signature]) -> list[Port]:
    return [
        Port(name, each.dtype, None if each.shape is None else tuple(each.shape)) for name, each in signatures.items()
    ]


def _specialisation(image: Image) -> Specialisation:
    layout = image.layout
    return Specialisation(
        inputs=[Tensor(name, type.dtype, type.shape) for name, type in layout.inputs.items()],
        outputs=[Tensor(name, type.dtype, type.shape) for name, type in layout.outputs.items()],
        values=[
            Value(name, DType.of(value.dtype), value.shape, value.tobytes().hex())
            for name, value in image.values.items()
        ],
        slots=layout.slots,
        in_arena=sorted(layout.in_arena.items()),
        weights=sorted(image.weights.items()),
        scratch_offset=layout.scratch_offset,
        shared_scratch=layout.shared_scratch,
        thread_scratch=layout.thread_scratch,
        parallel=layout.is_parallel,
        steps=[*map(_step, image.calls)],
    )


def _open_code(image: OpenImage) -> OpenCode:
    layout = image.layout
    return OpenCode(
        inputs=[OpenTensor(name, dtype, rank) for name, (rank, dtype) in layout.inputs.items()],
        outputs=[OpenTensor(name, dtype, rank) for name, (rank, dtype) in layout.outputs.items()],
        scalars=layout.scalars,
        slots=layout.slots,
        sizes_slot=layout.sizes_slot,
        in_arena=sorted(layout.in_arena.items()),
        weights=sorted(image.weights.items()),
        answers=layout.answers,
        steps=[SizerStep(image.sizer.object, image.sizer.symbol, layout.guards), *map(_step, image.calls)],
    )


def _step(call: KernelCall) -> CallStep:
    return CallStep(call.object, call.symbol, call.slots, call.origins)


def read_saved(path: Path) -> Bundle:
    """One that this machine can run. Its weights are the file's own pages."""
    format, text, data = container.read(path)
    try:
        plain = upgraded(json.loads(text), format)
        needs, model = msgspec.convert(plain, Needs), f"the saved model {quoted(str(path))}"
        _require_known(needs, model)
        _require_runnable(needs.system, needs.architecture, needs.features, model)
        return _bundle(msgspec.convert(plain, Description), data)
    except (msgspec.ValidationError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise container.damaged(path, f"its description is wrong ({error})") from None


def arrived(bundle: Bundle) -> Bundle:
    """As `read_saved`, for one that may have come out of a pickle: from another machine, with its weights anywhere."""
    _require_runnable(_system_of(bundle), bundle.architecture, bundle.features, "the saved model")
    if not any(each.ctypes.data % container.ALIGNMENT for each in bundle.weights):
        return bundle
    extents = container.extents([each.data for each in bundle.weights])
    memory = system.allocate(sum(extents[-1]))
    weights = tuple(memory[offset : offset + nbytes] for offset, nbytes in extents)
    for aligned, weight in zip(weights, bundle.weights, strict=True):
        aligned[:] = weight
    return dataclasses.replace(bundle, weights=weights)


def _require_known(needs: Needs, model: str) -> None:
    if (needs.device, needs.abi) != ("cpu", ABI):
        raise UnsupportedError(
            f"{model} has code of a newer kind (ABI {needs.abi} for {quoted(needs.device)}) than this release can "
            "run. Upgrade Tuneline."
        )
    if unknown := [quoted(name) for name in needs.requires if name not in ABILITIES]:
        raise UnsupportedError(f"{model} needs {', '.join(unknown)}, which this release lacks. Upgrade Tuneline.")


def _require_runnable(platform: str, architecture: str, features: Sequence[str], model: str) -> None:
    if (platform, architecture) != (here := (sys.platform, system.architecture())):
        problem = f"is for {platform} on {architecture}, and this is {' on '.join(here)}"
    elif lacking := lacking_features(features):
        problem = f"needs a processor with {', '.join(lacking)}, which this one lacks"
    else:
        return
    raise PipelineError(f"{model} {problem}. Compile it again for the target cpu:{best_instruction_set()}.")


def _bundle(description: Description, data: memoryview) -> Bundle:
    def piece(extent: Extent) -> memoryview:
        offset, nbytes = extent
        if offset + nbytes > len(data):
            raise ValueError("a piece of data lies outside the file")
        return data[offset : offset + nbytes]

    if not (description.specialisations or description.open):
        raise ValueError("it has no code")
    return Bundle(
        name=description.name,
        target=description.target,
        architecture=description.architecture,
        features=description.features,
        inputs={each.name: Signature(each.shape, DType(each.dtype)) for each in description.inputs},
        outputs={each.name: Signature(each.shape, DType(each.dtype)) for each in description.outputs},
        dims=description.dims,
        tuning=description.tuning,
        images=tuple(_image(each, description) for each in description.specialisations),
        open_images=tuple(_open_image(each, description) for each in description.open),
        runtime=bytes(piece(description.runtime)),
        objects=tuple(bytes(piece(each)) for each in description.objects),
        weights=tuple(np.frombuffer(piece(each), np.uint8) for each in description.weights),
    )


def _calls(
    code: Code, steps: Sequence[CallStep | SizerStep], given: Sequence[int], whole: Description
) -> tuple[KernelCall, ...]:
    """`given` are the slots that each run fills."""
    calls = [KernelCall(each.object, each.symbol, each.slots, each.origins) for each in steps if type(each) is CallStep]
    if len(calls) != len(steps):
        raise ValueError("a sizer is out of place")
    used = {*given, *(slot for call in calls for slot in call.slots)}
    if code.slots != len(used) or any(slot >= code.slots for slot in (*used, *dict(code.weights + code.in_arena))):
        raise ValueError("the slots do not add up")
    if any(number >= len(whole.weights) for _, number in code.weights):
        raise ValueError("a weight is missing")
    if any(step.object >= len(whole.objects) for step in code.steps):
        raise ValueError("an object file is missing")
    return tuple(calls)


def _image(saved: Specialisation, whole: Description) -> Image:
    calls = _calls(saved, saved.steps, range(len(saved.inputs) + len(saved.outputs)), whole)
    if {each.name for each in (*saved.inputs, *saved.values)} != {each.name for each in whole.inputs}:
        raise ValueError("the inputs do not add up")
    layout = Layout(
        inputs=_types(saved.inputs),
        outputs=_types(saved.outputs),
        slots=saved.slots,
        in_arena=dict(saved.in_arena),
        scratch_offset=saved.scratch_offset,
        shared_scratch=saved.shared_scratch,
        thread_scratch=saved.thread_scratch,
        is_parallel=saved.parallel,
    )
    return Image(layout, calls, dict(saved.weights), {each.name: _array(each) for each in saved.values})


def _open_image(saved: OpenCode, whole: Description) -> OpenImage:
    sizer, *steps = saved.steps
    if not isinstance(sizer, SizerStep):
        raise ValueError("a sizer is missing")
    calls = _calls(saved, steps, [*range(len(saved.inputs) + len(saved.outputs)), saved.sizes_slot], whole)
    names = [each.name for each in saved.inputs]
    if names != [each.name for each in whole.inputs] or not set(saved.scalars) <= set(names):
        raise ValueError("the inputs do not add up")
    places, first = [place for _, place in saved.in_arena], len(HEAD) + sum(each.rank for each in saved.outputs)
    if saved.answers < first or not all(first <= place < saved.answers for place in places):
        raise ValueError("the sizer's answer does not add up")
    layout = OpenLayout(
        inputs={each.name: (each.rank, DType(each.dtype)) for each in saved.inputs},
        outputs={each.name: (each.rank, DType(each.dtype)) for each in saved.outputs},
        scalars=saved.scalars,
        slots=saved.slots,
        sizes_slot=saved.sizes_slot,
        in_arena=dict(saved.in_arena),
        answers=saved.answers,
        guards=sizer.guards,
    )
    return OpenImage(layout, KernelCall(sizer.object, sizer.symbol, (0, 1), ()), calls, dict(saved.weights))


def _types(tensors: Sequence[Tensor]) -> dict[str, TensorType]:
    return {each.name: TensorType(each.shape, DType(each.dtype)) for each in tensors}


def _array(value: Value) -> Array:
    return np.frombuffer(bytes.fromhex(value.hex), DType(value.dtype).numpy).reshape(value.shape)
