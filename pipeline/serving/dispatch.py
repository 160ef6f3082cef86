"""Finding the code for a call's shapes."""

from __future__ import annotations

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from typing import Generic, Protocol, TypeVar

import numpy.typing as npt

from stages.errors import PipelineError, quoted
from stages.ir.dtypes import Array
from stages.ir.graph import Shape, Signature, TensorType
from stages.run.arrays import as_tensor, readable, require_inputs
from stages.run.executable import Executable
from stages.run.open_executable import MisfitError, OpenExecutable, SizedExecutable


class Specialised(Protocol):
    """The code for one set of shapes."""

    @property
    def program(self) -> Executable: ...


Code = TypeVar("Code", bound=Specialised)
Made = TypeVar("Made", bound=Specialised, covariant=True)
_INPUTS_NAMED = 6
_SIZES_KEPT = 256  # for each, a table of addresses


class General(Protocol[Made]):
    """The code for all sizes that its guards allow."""

    @property
    def program(self) -> OpenExecutable: ...

    def at(self, program: SizedExecutable) -> Made: ...


class Sizings(Generic[Code]):
    """A model's general code: one for each way through its branches on sizes. It remembers the latest sizes."""

    def __init__(self, variants: Sequence[General[Code]] = ()) -> None:
        self.variants, self.recent = variants, dict[Hashable, Code]()
        self.latest: dict[int, Code] = {}  # of each variant that has served a call, by its number
        self.scalars = variants[0].program.layout.scalars if variants else ()

    def find(self, shapes: Mapping[str, Shape], arrays: Mapping[str, Array]) -> Code:
        """Raises MisfitError from the variant in whose guards the sizes get furthest."""
        scalars, misfits = list[int](), list[MisfitError]()
        for name in self.scalars:
            if name not in arrays or arrays[name].size != 1:
                raise MisfitError(f"{quoted(name)} must be given as one number")
            dtype = self.variants[0].program.layout.inputs[name][1]
            scalars.append(int(readable(name, arrays[name], TensorType(arrays[name].shape, dtype)).item()))
        for number, variant in enumerate(self.variants):
            try:
                found = variant.at(variant.program.at([*shapes.values()], scalars))
            except MisfitError as misfit:
                misfits.append(misfit)
                continue
            if len(self.recent) >= _SIZES_KEPT:
                with contextlib.suppress(KeyError, RuntimeError, StopIteration):  # another thread may be at it too
                    del self.recent[next(iter(self.recent))]
            self.recent[(*shapes.values(), *scalars)] = found
            self.latest = {**self.latest, number: found}
            return found
        raise max(misfits, key=lambda each: each.passed)


def misfit(shapes: Mapping[str, Shape], problem: object) -> PipelineError:
    listed = ", ".join(f"{quoted(name)} {shape}" for name, shape in list(shapes.items())[:_INPUTS_NAMED])
    more = ", ..." * (len(shapes) > _INPUTS_NAMED)
    cause = str(problem).partition(". ")[0].rstrip(".")  # what follows is advice on flags
    return PipelineError(f"the model cannot take the inputs {listed}{more}: {cause}. Use sizes that fit it.")


class Dispatch(ABC, Generic[Code]):
    """Code for exactly the call's shapes comes first, then general code. A compiled model makes what it still lacks."""

    inputs: Mapping[str, Signature]
    outputs: Mapping[str, Signature]
    is_open: bool  # whether there can be more than one
    sole: Code | None  # that of a model that is not open, while it is up to date
    _general: Sizings[Code]

    def only(self) -> Code:
        """Of a model that is not open."""
        return self.sole or self.for_sizes({}, {}, {})

    def for_sizes(
        self, shapes: Mapping[str, Sequence[int]], dims: Mapping[str, int], values: Mapping[str, npt.ArrayLike]
    ) -> Code:
        """It is kept for good. `values` must have each input that decides a shape."""
        arrays = {name: as_tensor(name, value, "numbers") for name, value in values.items()}
        shapes = {**{name: array.shape for name, array in arrays.items()}, **shapes}
        return self._find(self._bound(shapes, dims), arrays, for_good=True)

    def for_inputs(self, inputs: Mapping[str, npt.ArrayLike]) -> tuple[Code, Mapping[str, npt.ArrayLike]]:
        """Also those of the inputs that its program takes."""
        if sole := self.sole:
            return sole, inputs
        try:
            # Only a program that takes every input is filed under shapes alone, and it checks the rest itself.
            key, general = tuple([inputs[name].shape for name in self.inputs]), self._general  # type: ignore[union-attr]
            scalars = [inputs[name].item() for name in general.scalars]  # type: ignore[union-attr]
            if known := general.recent.get((*key, *scalars)) or self._look_up(key):
                return known, inputs
        except (LookupError, AttributeError, TypeError, ValueError):
            pass
        require_inputs(inputs, self.inputs)
        arrays = {name: as_tensor(name, inputs[name], each.dtype) for name, each in self.inputs.items()}
        found = self._find({name: array.shape for name, array in arrays.items()}, arrays, for_good=False)
        return found, {name: arrays[name] for name in found.program.input_names}

    @abstractmethod
    def shapes(self) -> list[dict[str, Shape]]:
        """Of the inputs, for each that is held."""

    @abstractmethod
    def _bound(self, shapes: Mapping[str, Sequence[int]], dims: Mapping[str, int]) -> dict[str, Shape]:
        """Every input's shape, from these sizes and those that the model was compiled with."""

    @abstractmethod
    def _look_up(self, key: Hashable) -> Code | None: ...

    @abstractmethod
    def _find(self, shapes: Mapping[str, Shape], arrays: Mapping[str, Array], for_good: bool) -> Code: ...
