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
from pipeline.export.bundle import Bundle, Image, KernelCall
from pipeline.export.description import Description, Extent, Needs, Port, SavedCall, Specialisation, Tensor, Value
from stages.errors import PipelineError, UnsupportedError, quoted
from stages.host import system
from stages.ir.dtypes import Array, DType
from stages.ir.graph import Signature, TensorType
from stages.ir.target import best_instruction_set, lacking_features
from stages.run.executable import Layout

#: How kernels and the thread pool are called. Every release must go on running each one that there has been.
ABI = 1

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
        calls=[SavedCall(call.object, call.symbol, call.slots, call.origins) for call in image.calls],
    )


def read_saved(path: Path) -> Bundle:
    """One that this machine can run. Its weights are the file's own pages."""
    text, data = container.read(path)
    try:
        plain = json.loads(text)
        needs, model = msgspec.convert(plain, Needs), f"the saved model {quoted(str(path))}"
        _require_known(needs, model)
        _require_runnable(needs.system, needs.architecture, needs.features, model)
        return _bundle(msgspec.convert(plain, Description), data)
    except (msgspec.ValidationError, ValueError, RecursionError) as error:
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
        runtime=bytes(piece(description.runtime)),
        objects=tuple(bytes(piece(each)) for each in description.objects),
        weights=tuple(np.frombuffer(piece(each), np.uint8) for each in description.weights),
    )


def _image(saved: Specialisation, whole: Description) -> Image:
    weights, in_arena = dict(saved.weights), dict(saved.in_arena)
    used = {*range(len(saved.inputs) + len(saved.outputs)), *(slot for call in saved.calls for slot in call.slots)}
    if saved.slots != len(used) or any(slot >= saved.slots for slot in (*used, *weights, *in_arena)):
        raise ValueError("the slots do not add up")
    if {each.name for each in (*saved.inputs, *saved.values)} != {each.name for each in whole.inputs}:
        raise ValueError("the inputs do not add up")
    if any(number >= len(whole.weights) for number in weights.values()):
        raise ValueError("a weight is missing")
    if any(call.object >= len(whole.objects) for call in saved.calls):
        raise ValueError("an object file is missing")
    layout = Layout(
        inputs=_types(saved.inputs),
        outputs=_types(saved.outputs),
        slots=saved.slots,
        in_arena=in_arena,
        scratch_offset=saved.scratch_offset,
        shared_scratch=saved.shared_scratch,
        thread_scratch=saved.thread_scratch,
        is_parallel=saved.parallel,
    )
    calls = tuple(KernelCall(call.object, call.symbol, call.slots, call.origins) for call in saved.calls)
    return Image(layout, calls, weights, {each.name: _array(each) for each in saved.values})


def _types(tensors: Sequence[Tensor]) -> dict[str, TensorType]:
    return {each.name: TensorType(each.shape, DType(each.dtype)) for each in tensors}


def _array(value: Value) -> Array:
    return np.frombuffer(bytes.fromhex(value.hex), DType(value.dtype).numpy).reshape(value.shape)
