"""The JSON in a saved model, which says what its other bytes are.

Files outlive releases, so these records are the format's own, and no change to the compiler's classes reaches them.
A reader ignores fields that it does not know. A new field therefore needs a default, and one that an older reader
must not ignore needs a new format number.
"""

# Annotations are not postponed here: msgspec would have to compile each one while a model is loading.
from typing import Annotated, TypeAlias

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


class SavedCall(Struct):
    object: Count
    symbol: str
    slots: tuple[Count, ...]
    origins: tuple[str, ...]


class Specialisation(Struct):
    inputs: list[Tensor]
    outputs: list[Tensor]
    values: list[Value]
    slots: Count
    in_arena: list[tuple[Count, Count]]  # slot and offset
    weights: list[tuple[Count, Count]]  # slot and number
    scratch_offset: Count
    shared_scratch: Count
    thread_scratch: Count
    parallel: bool
    calls: list[SavedCall]


class Needs(Struct):
    """What it takes to run the code. It is read alone first, so the rest may differ with the device."""

    device: str
    abi: int
    system: str
    architecture: str
    features: tuple[str, ...]


class Description(Needs):
    name: str
    target: str
    tuning: dict[str, int]
    inputs: list[Port]
    outputs: list[Port]
    runtime: Extent
    objects: list[Extent]
    weights: list[Extent]
    specialisations: Annotated[list[Specialisation], Meta(min_length=1)]
    dims: dict[str, Count] = field(default_factory=dict)
