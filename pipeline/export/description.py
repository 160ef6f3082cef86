"""The JSON in a saved model, which says what its other bytes are.

Files outlive releases, so these records are the format's own, and no change to the compiler's classes reaches them.
A reader ignores fields that it does not know, so a new field needs a default. What an older reader must not ignore,
such as a new kind of step or a new dtype, gets a name in `requires`, in the files that use it. Those alone are then
refused, and the format's number can stay.
"""

# Annotations are not postponed here: msgspec would have to compile each one while a model is loading.
from typing import Annotated, Any, TypeAlias

from msgspec import Meta, Struct, field

Count: TypeAlias = Annotated[int, Meta(ge=0)]
Extent: TypeAlias = tuple[Count, Count]  # an offset into the file's data, and a number of bytes


class Port(Struct):
    """An input or output as the model declares it."""

    name: str
    dtype: str
    shape: tuple[int | str | None, ...] | None


class Tensor(Struct):
    name: str
    dtype: str
    shape: tuple[Count, ...]


class Value(Tensor):
    """What an input that decides a shape must be."""

    hex: str  # its bytes


class OpenTensor(Struct):
    name: str
    dtype: str
    rank: Count


class Step(Struct, tag_field="kind"):
    """They are numbered from 0, without the sizer."""


class CallStep(Step, tag="call"):
    object: Count
    symbol: str
    slots: tuple[Count, ...]
    origins: tuple[str, ...]


class SizerStep(Step, tag="sizer"):
    """Works out the answer from the sizes, for the steps after it."""

    object: Count
    symbol: str
    guards: tuple[str, ...]


class RoutineStep(Step, tag="routine"):
    object: Count
    symbol: str
    slots: tuple[Count, ...]
    culprit: str  # what it grows blocks for
    problems: tuple[str, ...]


class JumpStep(Step, tag="jump"):
    slot: Count
    unless: Annotated[int, Meta(ge=0, le=2)]
    target: Count


AnyStep: TypeAlias = CallStep | SizerStep | RoutineStep | JumpStep


class Late(Struct):
    """An output of which data decides a size."""

    name: str
    slot: Count
    words: list[tuple[Count, Count]]  # an axis, and where the state has its size


class Control(Struct):
    sizes: Count  # the words of the state that come before its head
    state_slot: Count
    table_slot: Count
    blocks: tuple[Count, ...]
    late: list[Late]


class Code(Struct, kw_only=True, omit_defaults=True):
    slots: Count
    weights: list[tuple[Count, Count]]  # slot and number
    in_arena: list[tuple[Count, Count]]  # slot and offset, or in open code the offset's place in the answer
    steps: list[AnyStep]
    control: Control | None = None


class Specialisation(Code):
    inputs: list[Tensor]
    outputs: list[Tensor]
    values: list[Value]
    scratch_offset: Count
    shared_scratch: Count
    thread_scratch: Count
    parallel: bool


class OpenCode(Code):
    inputs: list[OpenTensor]
    outputs: list[OpenTensor]
    scalars: tuple[str, ...]
    sizes_slot: Count
    answers: Count


class Loss(Struct):
    """Of a model that was compiled with a limit on the error."""

    error: float
    worst_error: float
    measure: str
    speedup: float
    layers: dict[str, int]


class About(Struct):
    """The metadata of an ONNX model."""

    producer_name: str
    graph_name: str
    graph_description: str
    domain: str
    description: str
    version: int
    custom_metadata_map: dict[str, str]


class Needs(Struct):
    """What it takes to run the code. It is read alone first, so the rest may differ with the device."""

    device: str
    abi: int
    system: str
    architecture: str
    features: tuple[str, ...]
    requires: tuple[str, ...]


class Description(Needs):
    name: str
    target: str
    tuning: dict[str, int]
    inputs: list[Port]
    outputs: list[Port]
    runtime: Extent
    objects: list[Extent]
    weights: list[Extent]
    specialisations: list[Specialisation]
    open: list[OpenCode]
    dims: dict[str, Count] = field(default_factory=dict)
    seed: Annotated[int, Meta(ge=-(1 << 63), le=(1 << 63) - 1)] | None = None
    self_checks: dict[str, Extent] = field(default_factory=dict)  # by feature
    precision: Loss | None = None
    metadata: About | None = None


def upgraded(plain: Any, format: int) -> Any:
    """The JSON of a file of that format, as today's would have it."""
    if format > 1:
        return plain
    plain = {"requires": [], "open": [], **plain}
    for each in plain["specialisations"]:
        each["steps"] = [{"kind": "call", **call} for call in each["calls"]]
    return plain
