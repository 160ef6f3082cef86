"""Loading a saved model, and running it. It must be ready at once, so nothing of the compiler is imported here."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NoReturn

import numpy as np
import numpy.typing as npt

from pipeline.export.files import path_of
from pipeline.export.image import Bundle
from pipeline.export.saved import read_saved
from stages.ir.dtypes import Array
from stages.ir.graph import Declared, Shape, Signature, TensorType, quoted, tensor_name
from stages.ir.system import require_memory
from stages.ir.target import thread_count
from stages.run import native
from stages.run.arrays import as_array, inputs_among, readable, require_inputs, require_names
from stages.run.executable import Arenas, Executable
from stages.run.host import HOST
from store.errors import PipelineError, UnsupportedError

if TYPE_CHECKING:
    from stages.run.scope import Scope

_VALUES_SHOWN = 8


@dataclass(frozen=True, eq=False)
class Variant:
    """The code for one set of shapes."""

    shapes: Mapping[str, Shape]  # of every input, in the model's order
    values: Mapping[str, Array]  # of those inputs that decided a shape
    executable: Executable

    def takes(self, arrays: Mapping[str, Array]) -> bool:
        return all(
            name in arrays and readable(name, arrays[name], TensorType.of(value)).tobytes() == value.tobytes()
            for name, value in self.values.items()
        )


def load(path: str | os.PathLike[str], *, threads: int | None = None) -> SavedModel:
    """Open what `save` or `compile -o` wrote. Nothing is compiled, and processes share the file's weights.

    The file holds machine code, so load only one that you would trust as a program.
    `threads` is by default one for each core that this process may use.
    """
    threads = thread_count(threads)
    return SavedModel(read_saved(path_of(path)), threads)


class SavedModel:
    """A model from `load`. It is used like a Computation, but has only the shapes that were saved, and no graph."""

    def __init__(self, bundle: Bundle, threads: int) -> None:
        self._bundle = bundle
        self.target: str = bundle.target
        self._declared = {name: each.shape for name, each in bundle.inputs.items()}
        self._variants = _variants(bundle, threads)
        self._by_shapes: dict[tuple[Shape, ...], list[Variant]] = {}
        for variant in self._variants:
            self._by_shapes.setdefault(tuple(variant.shapes.values()), []).append(variant)
        first = self._variants[0]
        is_open = first.values or self._declared != first.shapes
        self._sole = None if is_open or len(self._variants) > 1 else first.executable

    @property
    def inputs(self) -> Mapping[str, TensorType | Signature]:
        """Each has a `shape` and a `dtype`. An open dimension is a name, or None if the model leaves it blank."""
        return self._sole.inputs if self._sole else self._bundle.inputs

    @property
    def outputs(self) -> Mapping[str, TensorType | Signature]:
        """As `inputs`. If the model has open shapes, these are only what it declares."""
        return self._sole.outputs if self._sole else self._bundle.outputs

    @property
    def prepared(self) -> list[dict[str, Shape]]:
        """The inputs' shapes in each specialisation that was saved."""
        return [dict(variant.shapes) for variant in self._variants]

    @property
    def tuning(self) -> Mapping[str, int]:
        """As the model said when it was saved."""
        return dict(self._bundle.tuning)

    def run(
        self, inputs: Mapping[str, npt.ArrayLike], *, check: bool = False, stream: object = None
    ) -> dict[str, Array]:
        """The outputs by name, in the model's order. They are new arrays that the caller owns."""
        if check:
            _lacks("reference to check against")
        if stream is not None:
            HOST.on(stream)
        executable, inputs = self._for_inputs(inputs)
        return executable.run(inputs)

    async def run_async(self, inputs: Mapping[str, npt.ArrayLike], *, stream: object = None) -> dict[str, Array]:
        """As `run`, in a thread of the event loop's executor."""
        import asyncio  # whoever awaits this has it already

        return await asyncio.to_thread(self.run, inputs, stream=stream)

    def execute(self, buffers: Mapping[str, Array] | None = None, *, stream: object = None) -> None:
        """Run on the model's own scope; or on the caller's buffer for every input and output, with no copy."""
        if stream is not None:
            HOST.on(stream)
        if buffers is None:
            self._execute_in_scope()
            return
        executable, inputs = self._for_inputs(inputs_among(buffers, self.inputs, self.outputs))
        executable.run_into(inputs, {name: buffers[name] for name in self.outputs if name not in self.inputs})

    def prepare(
        self,
        shapes: Mapping[str, Sequence[int]] | None = None,
        dims: Mapping[str, int] | None = None,
        values: Mapping[str, npt.ArrayLike] | None = None,
    ) -> None:
        """All is prepared already, so this only raises what a `run` with those shapes would."""
        from stages.create.shapes import bind_shapes, require_mappings

        require_mappings(shapes=shapes, dims=dims, values=values)
        arrays = {name: as_array(name, value, "numbers") for name, value in (values or {}).items()}
        shapes = {**{name: array.shape for name, array in arrays.items()}, **(shapes or {})}
        self._find(bind_shapes(self._declared, shapes, self._open_among(dims or {})), arrays)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the same model again, as `Computation.save` does."""
        from pipeline.export.writers import write

        write(self._bundle, path)

    def _for_inputs(self, inputs: Mapping[str, npt.ArrayLike]) -> tuple[Executable, Mapping[str, npt.ArrayLike]]:
        """Also those of the inputs that it takes."""
        if self._sole:
            return self._sole, inputs
        declared = self._bundle.inputs
        require_inputs(inputs, declared)
        arrays = {name: as_array(name, inputs[name], each.dtype) for name, each in declared.items()}
        found = self._find({name: array.shape for name, array in arrays.items()}, arrays)
        return found.executable, {name: arrays[name] for name in found.executable.inputs} if found.values else arrays

    def _find(self, shapes: Mapping[str, Shape], arrays: Mapping[str, Array]) -> Variant:
        for variant in self._by_shapes.get(tuple(shapes.values()), ()):
            if not variant.values or variant.takes(arrays):
                return variant
        deciding = {name: arrays[name] for each in self._variants for name in each.values if name in arrays}
        raise self._miss(shapes, deciding)

    def _open_among(self, dims: Mapping[str, int]) -> dict[str, int]:
        """A caller may repeat the sizes that the model was compiled with."""
        sized = self._bundle.dims
        for name, size in dims.items():
            if sized.get(name, size) != size:
                raise PipelineError(
                    f"the saved model has code only for {quoted(name)} = {sized[name]}, not {size!r}. "
                    "Use that size, or compile the model for this one."
                )
        return {name: size for name, size in dims.items() if name not in sized}

    def _miss(self, shapes: Mapping[str, Declared], values: Mapping[str, Array]) -> PipelineError:
        listed = "".join(f"\n  {_spelt(each.shapes, each.values)}" for each in self._variants)
        return PipelineError(
            f"the saved model has no code for {_spelt(shapes, values)}. It has code for:{listed}\n"
            "Use one of those, or prepare this one too and save the model again."
        )

    @property
    def tensor_names(self) -> list[str]:
        """All that `tensor` can give: the inputs and the outputs."""
        return list({**self.inputs, **self.outputs})

    @cached_property
    def scope(self) -> Scope:
        """The inputs, and the outputs of a bare `execute`. It is for one thread at a time."""
        from stages.run.scope import Scope

        scope = Scope()
        for name, type in ({**self._sole.inputs, **self._sole.outputs} if self._sole else {}).items():
            scope.declare(name, type.shape, type.dtype)
        return scope

    def tensor(self, name: str) -> Array:
        """An input or output in the model's own scope, as a view."""
        require_names([tensor_name(name)], self.tensor_names, "input or output", every=False)
        if name not in self.scope:
            raise PipelineError(f"{quoted(name)} has no data yet. `set` the inputs, and then `execute`.")
        return self.scope[name]

    def get(self, name: str) -> Array:
        """A copy of `tensor(name)`."""
        return self.tensor(name).copy()

    def set(self, name: str, data: npt.ArrayLike) -> None:
        """Copy `data` into an input. Parameters are packed, and cannot be changed."""
        require_names([tensor_name(name)], self.inputs, "input", every=False)
        dtype = self.inputs[name].dtype
        if not self._sole:
            data = as_array(name, data, dtype)
            data = readable(name, data, TensorType(data.shape, dtype))
            self._shape(name, TensorType.of(data))
        self.scope.set(name, data)

    def _shape(self, name: str, type: TensorType) -> None:
        """Give the scope such a tensor. One that has the type already keeps its memory."""
        if name not in self.scope or TensorType.of(self.scope[name]) != type:
            self.scope.discard(name)
            self.scope.declare(name, type.shape, type.dtype)

    def _execute_in_scope(self) -> None:
        executable, inputs = self._for_inputs({name: self.tensor(name) for name in self.inputs})
        results = {name: type for name, type in executable.outputs.items() if name not in self.inputs}
        for name, type in results.items():
            self._shape(name, type)
        executable.run_into(inputs, {name: self.scope[name] for name in results})

    @property
    def functions(self) -> NoReturn:
        _lacks("functions of single tasks")

    @property
    def schedules(self) -> NoReturn:
        _lacks("schedules")


def first_fitting(model: SavedModel, shapes: Mapping[str, Sequence[int]], dims: Mapping[str, int]) -> Variant:
    """The first that was saved of those that agree with these sizes, which may leave others open."""
    from stages.create.shapes import narrow_shapes

    wanted = narrow_shapes(model._declared, shapes, model._open_among(dims))
    for variant in model._variants:
        if all(shape is None or _fits(variant.shapes[name], shape) for name, shape in wanted.items()):
            return variant
    raise model._miss(wanted, {})


def _fits(shape: Shape, wanted: Sequence[int | str | None]) -> bool:
    return len(shape) == len(wanted) and all(
        size == dim for size, dim in zip(shape, wanted, strict=True) if isinstance(dim, int)
    )


def _lacks(what: str) -> NoReturn:
    raise UnsupportedError(f"a saved model holds only code and weights, and no {what}. Use `compile` for that.")


def _variants(bundle: Bundle, threads: int) -> list[Variant]:
    symbols: list[set[str]] = [set() for _ in bundle.objects]
    for image in bundle.images:
        needed = image.layout.arena_bytes(threads) + sum(type.nbytes for type in image.layout.outputs.values())
        require_memory(needed, "the model")
        for call in image.calls:
            symbols[call.object].add(call.symbol)
    try:
        native.POOL.offer(bundle.runtime, is_saved=True)
        libraries = native.load_together(zip(bundle.objects, symbols, strict=True))
    except RuntimeError as error:
        raise PipelineError(f"the saved model's code cannot be linked here ({error}). Compile it again.") from None
    arenas, variants = Arenas(), []
    for image in bundle.images:
        calls = native.Calls([(libraries[each.object], each.symbol, each.slots) for each in image.calls])
        weights = {slot: bundle.weights[number] for slot, number in image.weights.items()}
        executable = Executable(image.layout, calls, weights, [each.origins for each in image.calls], threads, arenas)
        tensors: dict[str, TensorType | Array] = {**image.layout.inputs, **image.values}
        variants.append(Variant({name: tensors[name].shape for name in bundle.inputs}, image.values, executable))
    return variants


def _spelt(shapes: Mapping[str, Declared], values: Mapping[str, Array]) -> str:
    def value(name: str) -> str:
        numbers = np.array2string(values[name].ravel(), threshold=_VALUES_SHOWN, separator=", ", max_line_width=1000)
        return f" = {numbers}"

    return ", ".join(f"{quoted(name)} {shape}{value(name) if name in values else ''}" for name, shape in shapes.items())
