"""A compiled model as plain data: object code, calls, slots and packed weights, with no graph, task or schedule."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from stages.ir.dtypes import Array
from stages.ir.function import Extension
from stages.ir.graph import Shape, Signature, TensorType
from stages.ir.metadata import ModelMetadata
from stages.run.device import Jump
from stages.run.executable import Layout
from stages.run.open_executable import OpenLayout


@dataclass(frozen=True)
class KernelCall:
    """One call of `int32 kernel(void **buffers, void *scratch, int64 thread, int64 threads)` by each thread of a team.

    A status `n` above 0 means f"{origins[n - 1]} {OUT_OF_RANGE}", unless the call is among a ControlLayout's routines.
    """

    object: int  # among the bundle's
    symbol: str  # unique only within its object
    slots: tuple[int, ...]  # of its buffers
    origins: tuple[str, ...]  # what the model calls each node that it computes


@dataclass(frozen=True, eq=False)
class Image:
    """The code for one shape of every input."""

    layout: Layout
    calls: tuple[KernelCall | Jump, ...]
    weights: Mapping[int, int]  # by slot, the number of a weight among the bundle's
    values: Mapping[str, Array]  # of the model's inputs that decided a shape. The layout need not have those

    @property
    def inputs(self) -> dict[str, TensorType]:
        """All of the model's, in no order."""
        return {**self.layout.inputs, **{name: TensorType.of(value) for name, value in self.values.items()}}

    def shapes(self, names: Iterable[str]) -> tuple[Shape, ...]:
        inputs = self.inputs
        return tuple(inputs[name].shape for name in names)


@dataclass(frozen=True, eq=False)
class OpenImage:
    """The code for all sizes that its guards allow."""

    layout: OpenLayout
    sizer: KernelCall  # with a table of its own: the answer, and the call's sizes
    calls: tuple[KernelCall | Jump, ...]
    weights: Mapping[int, int]


@dataclass(frozen=True)
class Precision:
    """How `max_error` has made a model less exact, and what that was measured to do."""

    error: float  # the mean, over the samples that confirmed it
    worst_error: float
    measure: str  # `relative`, or the name of a user's metric
    speedup: float  # over the exact model, both with their default schedules
    layers: dict[str, int]  # how many have each precision

    def __str__(self) -> str:
        counts = ", ".join(f"{count} {name}" for name, count in self.layers.items())
        by = "" if self.measure == "relative" else f" by the {self.measure}"
        return f"layers in {counts}, with a mean error of {self.error:.3%}{by} on the samples"


@dataclass(frozen=True, eq=False)
class Bundle:
    """All the code of a model, which is at least one image of either kind. They share equal objects and weights.

    The first of `all_images` that takes a call's sizes and values serves it.
    """

    name: str
    target: str  # as `Computation.target`
    architecture: str
    features: tuple[str, ...]  # all that the code may use, in LLVM's names
    inputs: Mapping[str, Signature]  # as `Computation.inputs`, so perhaps with open dimensions
    outputs: Mapping[str, Signature]
    dims: Mapping[str, int]  # the named dimensions that are no longer open in `inputs`
    tuning: Mapping[str, int]
    images: tuple[Image, ...]  # the `variants` come first
    runtime: bytes = field(repr=False)  # the thread pool, as an object file
    objects: tuple[bytes, ...] = field(repr=False)  # position-independent object files
    weights: tuple[Array, ...] = field(repr=False)  # bytes, packed, which kernels need aligned to ALIGNMENT
    open_images: tuple[OpenImage, ...] = ()
    seed: int | None = None  # an int64
    extensions: tuple[Extension, ...] = ()  # which are among the `features` too
    precision: Precision | None = None  # unless it is exact
    metadata: ModelMetadata | None = None

    @property
    def variants(self) -> list[Image]:
        """The images that callers know. The others only serve the values that these were not made for."""
        keyed = [(image.shapes(self.inputs), image.values.keys(), image) for image in self.images]
        return [
            image
            for shapes, names, image in keyed
            if not any(names < more and shapes == same for same, more, _ in keyed)
        ]

    @property
    def has_control(self) -> bool:
        return any(image.layout.control for image in self.all_images)

    @property
    def all_images(self) -> tuple[Image | OpenImage, ...]:
        return *self.images, *self.open_images

    @property
    def kernels(self) -> list[tuple[int, str]]:
        """The object and the symbol of each that is called, once."""
        calls = [call for image in self.all_images for call in image.calls] + [each.sizer for each in self.open_images]
        return list(dict.fromkeys((call.object, call.symbol) for call in calls if not isinstance(call, Jump)))
