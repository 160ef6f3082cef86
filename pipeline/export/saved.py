"""A Bundle as a saved model, and back."""

from __future__ import annotations

import dataclasses
import json
import sys
from collections.abc import Container, Iterator, Mapping, Sequence
from pathlib import Path

import msgspec
import numpy as np

from pipeline.export import container
from pipeline.export.bundle import Bundle, Image, KernelCall, OpenImage, Precision
from pipeline.export.description import (
    About,
    AnyStep,
    CallStep,
    Code,
    Control,
    Description,
    Extent,
    JumpStep,
    Late,
    Loss,
    Needs,
    OpenCode,
    OpenTensor,
    Port,
    RoutineStep,
    SizerStep,
    Specialisation,
    Tensor,
    Value,
    upgraded,
)
from stages.errors import PipelineError, UnsupportedError, quoted
from stages.host import system
from stages.ir.dtypes import Array, DType
from stages.ir.function import Extension
from stages.ir.graph import Signature, TensorType
from stages.ir.metadata import ModelMetadata
from stages.ir.routine import StateLayout
from stages.ir.target import best_instruction_set, lacking_features
from stages.run.control import ControlLayout, LateOutput
from stages.run.device import Jump
from stages.run.executable import Layout
from stages.run.open_executable import HEAD, OpenLayout

#: How kernels and the thread pool are called. Every release must go on running each one that there has been.
ABI = 1
_CONTROL = "control"
#: The names in a file's `requires` that this release knows.
ABILITIES = frozenset({_CONTROL})

_ELF = b"\x7fELF"
_MOST_SIZES = 1 << 24  # in a state


def write_saved(bundle: Bundle, path: Path) -> None:
    """Equal bundles give equal bytes."""
    checks = {each.name: each.self_check for each in bundle.extensions}
    code = bundle.runtime, *bundle.objects, *checks.values()
    pieces = [*(each.data for each in bundle.weights), *(memoryview(each) for each in code)]
    extents = iter(container.extents(pieces))
    description = Description(
        device="cpu",
        abi=ABI,
        system=_system_of(bundle),
        architecture=bundle.architecture,
        features=bundle.features,
        requires=(_CONTROL,) * bundle.has_control,
        name=bundle.name,
        target=bundle.target,
        tuning=dict(bundle.tuning),
        precision=Loss(**vars(bundle.precision)) if bundle.precision else None,
        metadata=About(**vars(bundle.metadata)) if bundle.metadata else None,
        inputs=_ports(bundle.inputs),
        outputs=_ports(bundle.outputs),
        dims=dict(bundle.dims),
        seed=bundle.seed,
        weights=[next(extents) for _ in bundle.weights],
        runtime=next(extents),
        objects=[next(extents) for _ in bundle.objects],
        self_checks=dict(zip(checks, extents, strict=True)),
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
        steps=[*_steps(image)],
        control=_control(layout.control),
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
        steps=[SizerStep(image.sizer.object, image.sizer.symbol, layout.guards), *_steps(image)],
        control=_control(layout.control),
    )


def _steps(image: Image | OpenImage) -> Iterator[AnyStep]:
    routines = {*image.layout.control.routines} if image.layout.control else ()
    for number, call in enumerate(image.calls):
        if isinstance(call, Jump):
            yield JumpStep(call.slot, int(call.unless), call.target)
        elif number in routines:
            yield RoutineStep(call.object, call.symbol, call.slots, call.origins[0], call.origins[1:])
        else:
            yield CallStep(call.object, call.symbol, call.slots, call.origins)


def _control(layout: ControlLayout | None) -> Control | None:
    if layout is None:
        return None
    late = [Late(name, each.slot, sorted(each.words.items())) for name, each in layout.late.items()]
    return Control(layout.state.sizes, layout.state_slot, layout.table_slot, layout.blocks, late)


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
    bundle = Bundle(
        name=description.name,
        target=description.target,
        architecture=description.architecture,
        features=description.features,
        inputs={each.name: Signature(each.shape, DType(each.dtype)) for each in description.inputs},
        outputs={each.name: Signature(each.shape, DType(each.dtype)) for each in description.outputs},
        dims=description.dims,
        tuning=description.tuning,
        precision=Precision(**msgspec.structs.asdict(description.precision)) if description.precision else None,
        metadata=ModelMetadata(**msgspec.structs.asdict(description.metadata)) if description.metadata else None,
        images=tuple(_image(each, description) for each in description.specialisations),
        open_images=tuple(_open_image(each, description) for each in description.open),
        runtime=bytes(piece(description.runtime)),
        objects=tuple(bytes(piece(each)) for each in description.objects),
        weights=tuple(np.frombuffer(piece(each), np.uint8) for each in description.weights),
        seed=description.seed,
        extensions=tuple(Extension(name, bytes(piece(each))) for name, each in description.self_checks.items()),
    )
    if bundle.has_control and not (_CONTROL in description.requires and b"tuneline_resume" in bundle.runtime):
        raise ValueError("it has control, and does not say so or has a thread pool without it")
    return bundle


def _call(step: AnyStep) -> KernelCall | Jump:
    match step:
        case CallStep():
            return KernelCall(step.object, step.symbol, step.slots, step.origins)
        case RoutineStep():
            return KernelCall(step.object, step.symbol, step.slots, (step.culprit, *step.problems))
        case JumpStep():
            return Jump(step.slot, step.unless, step.target)
    raise ValueError("a sizer is out of place")


def _calls(
    code: Code, steps: Sequence[AnyStep], given: Sequence[int], whole: Description
) -> tuple[KernelCall | Jump, ...]:
    """`given` are the slots that each run fills."""
    calls = tuple(map(_call, steps))
    used = {*given, *(slot for call in calls for slot in ([call.slot] if isinstance(call, Jump) else call.slots))}
    if control := code.control:
        used |= {control.state_slot, control.table_slot, *control.blocks, *(each.slot for each in control.late)}
    if code.slots != len(used) or any(slot >= code.slots for slot in (*used, *dict(code.weights + code.in_arena))):
        raise ValueError("the slots do not add up")
    if any(number >= len(whole.weights) for _, number in code.weights):
        raise ValueError("a weight is missing")
    if any(step.object >= len(whole.objects) for step in code.steps if not isinstance(step, JumpStep)):
        raise ValueError("an object file is missing")
    if any(call.target > len(calls) for call in calls if isinstance(call, Jump)):
        raise ValueError("a jump leads nowhere")
    return calls


def _control_layout(
    code: Specialisation | OpenCode, steps: Sequence[AnyStep], axes: Mapping[str, Container[int]], given_sizes: int = 0
) -> ControlLayout | None:
    """`axes` are those of each output that data may decide."""
    if not (control := code.control):
        if not all(isinstance(each, CallStep) for each in steps):
            raise ValueError("a jump or a routine is out of place")
        return None
    routines = {number: each for number, each in enumerate(steps) if isinstance(each, RoutineStep)}
    own = control.table_slot, control.state_slot, *control.blocks
    others = {*range(len(code.inputs) + len(code.outputs)), *dict(code.weights + code.in_arena)}
    if not control.blocks or len({*own} - others) != len(own):
        raise ValueError("the blocks do not add up")
    if not given_sizes <= control.sizes < _MOST_SIZES or any(each.slots[-2:] != own[:2] for each in routines.values()):
        raise ValueError("the state does not add up")
    for each in control.late:
        allowed = axes.get(each.name, ())
        if not each.words or any(axis not in allowed or word >= control.sizes for axis, word in each.words):
            raise ValueError("an output whose size data decides does not add up")
    return ControlLayout(
        state=StateLayout(control.sizes, len(control.blocks)),
        state_slot=control.state_slot,
        table_slot=control.table_slot,
        blocks=control.blocks,
        routines=tuple(routines),
        late={each.name: LateOutput(each.slot, dict(each.words)) for each in control.late},
    )


def _image(saved: Specialisation, whole: Description) -> Image:
    calls = _calls(saved, saved.steps, range(len(saved.inputs) + len(saved.outputs)), whole)
    if {each.name for each in (*saved.inputs, *saved.values)} != {each.name for each in whole.inputs}:
        raise ValueError("the inputs do not add up")
    empty = {each.name: [axis for axis, size in enumerate(each.shape) if not size] for each in saved.outputs}
    layout = Layout(
        inputs=_types(saved.inputs),
        outputs=_types(saved.outputs),
        slots=saved.slots,
        in_arena=dict(saved.in_arena),
        scratch_offset=saved.scratch_offset,
        shared_scratch=saved.shared_scratch,
        thread_scratch=saved.thread_scratch,
        is_parallel=saved.parallel,
        control=_control_layout(saved, saved.steps, empty),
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
    if saved.control and saved.control.state_slot != saved.sizes_slot:
        raise ValueError("the state does not add up")
    given_sizes = sum(each.rank for each in saved.inputs) + len(saved.scalars)
    layout = OpenLayout(
        inputs={each.name: (each.rank, DType(each.dtype)) for each in saved.inputs},
        outputs={each.name: (each.rank, DType(each.dtype)) for each in saved.outputs},
        scalars=saved.scalars,
        slots=saved.slots,
        sizes_slot=saved.sizes_slot,
        in_arena=dict(saved.in_arena),
        answers=saved.answers,
        guards=sizer.guards,
        control=_control_layout(saved, steps, {each.name: range(each.rank) for each in saved.outputs}, given_sizes),
    )
    return OpenImage(layout, KernelCall(sizer.object, sizer.symbol, (0, 1), ()), calls, dict(saved.weights))


def _types(tensors: Sequence[Tensor]) -> dict[str, TensorType]:
    return {each.name: TensorType(each.shape, DType(each.dtype)) for each in tensors}


def _array(value: Value) -> Array:
    return np.frombuffer(bytes.fromhex(value.hex), DType(value.dtype).numpy).reshape(value.shape)
