"""Loading a saved model, and running it. It must be ready at once, so nothing of the compiler is imported here."""

from __future__ import annotations

import dataclasses
import functools
import os
import shlex
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import NoReturn, final

import numpy as np
import numpy.typing as npt

from pipeline.export.bundle import Bundle, Image, KernelCall, OpenImage, Precision
from pipeline.export.files import path_of
from pipeline.export.saved import arrived, read_saved
from pipeline.serving.dispatch import Dispatch, Sizings, misfit
from pipeline.serving.model import Runnable
from pipeline.serving.workspace import Workspace
from stages.errors import PipelineError, UnsupportedError, quoted
from stages.host.system import require_memory
from stages.ir.dtypes import Array
from stages.ir.graph import Declared, Shape, TensorType
from stages.ir.metadata import ModelMetadata
from stages.ir.shapes import bind_shapes, narrow_shapes
from stages.ir.target import thread_count
from stages.run import cpu
from stages.run.arrays import readable, require_names
from stages.run.control import Dice
from stages.run.cpu import CPU
from stages.run.device import Jump
from stages.run.executable import Arenas, Executable
from stages.run.open_executable import MisfitError, OpenExecutable, SizedExecutable

_VALUES_SHOWN = 8


@dataclass(frozen=True, eq=False)
class Variant:
    """The code for one set of shapes."""

    shapes: Mapping[str, Shape]  # of every input, in the model's order
    values: Mapping[str, Array]  # of those inputs that decided a shape
    program: Executable

    def takes(self, arrays: Mapping[str, Array]) -> bool:
        return all(
            name in arrays and readable(name, arrays[name], TensorType.of(value)).tobytes() == value.tobytes()
            for name, value in self.values.items()
        )


@dataclass(frozen=True, eq=False)
class _OpenVariant:
    program: OpenExecutable

    def at(self, program: SizedExecutable) -> Variant:
        return Variant({name: type.shape for name, type in program.inputs.items()}, {}, program)


def load(path: str | os.PathLike[str], *, threads: int | None = None, seed: int | None = None) -> SavedModel:
    """Open what `save` or `compile -o` wrote. Nothing is compiled, and processes share the file's weights.

    The file holds machine code, so load only one that you would trust as a program.
    `threads` is by default one for each core that this process may use.
    A `seed` for the model's random operators replaces any that it was compiled with.
    """
    threads, seed, bundle = thread_count(threads), Dice(seed).seed, read_saved(path_of(path))
    return SavedModel(bundle if seed is None else dataclasses.replace(bundle, seed=seed), threads)


@final
class SavedModel(Runnable[Variant]):
    """A model from `load`. It is used like a Computation, but has only the code that was saved, and no graph.

    Its scope has only the inputs and the outputs. Parameters are packed, and cannot be changed.
    """

    def __init__(self, bundle: Bundle, threads: int) -> None:
        self._bundle, self._threads, self._variants = bundle, threads, Variants(bundle, threads)
        super().__init__(self._variants, CPU, bundle.target)

    @property
    def tuning(self) -> Mapping[str, int]:
        """As the model said when it was saved."""
        return dict(self._bundle.tuning)

    @property
    def precision(self) -> Precision | None:
        """As the model said when it was saved."""
        return self._bundle.precision

    @property
    def metadata(self) -> ModelMetadata | None:
        """That of the ONNX model from which it was compiled."""
        return self._bundle.metadata

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the same model again, as `Computation.save` does."""
        from pipeline.export.writers import write

        write(self._bundle, path)

    @property
    def tensor_names(self) -> list[str]:
        """All that `tensor` can give."""
        return list({**self.inputs, **self.outputs})

    @property
    def functions(self) -> NoReturn:
        _lacks("functions of single tasks")

    @property
    def schedules(self) -> NoReturn:
        _lacks("schedules")

    def _run_checked(self, inputs: Mapping[str, npt.ArrayLike]) -> NoReturn:
        _lacks("reference to check against")

    def _new_workspace(self) -> Workspace[Variant]:
        return _Ports(self._variants)

    def _maker(self) -> Callable[[], SavedModel]:
        return functools.partial(_reloaded, self._bundle, self._threads)


def _reloaded(bundle: Bundle, threads: int) -> SavedModel:
    return SavedModel(arrived(bundle), threads)


class _Ports(Workspace[Variant]):
    def __init__(self, variants: Variants) -> None:
        super().__init__(variants, CPU)
        self._hold(variants.sole.program.outputs if variants.sole else {})

    def tensor(self, name: str) -> Array:
        require_names([name], {**self._inputs, **self._dispatch.outputs}, "input or output", every=False)
        if name not in self._scope:
            raise PipelineError(f"{quoted(name)} has no data yet. `set` the inputs, and then `execute`.")
        return self._scope[name]

    def set(self, name: str, data: npt.ArrayLike) -> None:
        require_names([name], self._inputs, "input", every=False)
        super().set(name, data)

    def execute(self) -> None:
        variant, inputs = self._code()
        results = {name: type for name, type in variant.program.outputs.items() if name not in self._inputs}
        if variant.program.late:
            arrays = variant.program.run(inputs)
            self._hold({name: TensorType.of(arrays[name]) for name in results})
            for name in results:
                self._scope.set(name, arrays[name])
        else:
            self._hold(results)
            variant.program.run_into(inputs, {name: self._scope[name] for name in results})


class Variants(Dispatch[Variant]):
    """The specialisations that were saved, in that order, and then the code for open sizes."""

    def __init__(self, bundle: Bundle, threads: int) -> None:
        self.inputs, self.outputs, self._sized = bundle.inputs, bundle.outputs, bundle.dims
        self._declared = {name: each.shape for name, each in bundle.inputs.items()}
        self._variants, general = _linked(bundle, threads)
        self._general, self._listed = Sizings(general), self._variants[: len(bundle.variants)]
        self._by_shapes: dict[Hashable, list[Variant]] = {}
        for variant in self._variants:
            self._by_shapes.setdefault(tuple(variant.shapes.values()), []).append(variant)
        first = self._variants[0] if len(self._variants) == 1 and not general else None
        self.is_open = not first or bool(first.values) or self._declared != first.shapes
        self.sole = None if self.is_open else first

    def shapes(self) -> list[dict[str, Shape]]:
        return [dict(variant.shapes) for variant in self._listed]

    def first_fitting(
        self, shapes: Mapping[str, Sequence[int]], dims: Mapping[str, int], values: Mapping[str, Array]
    ) -> Variant:
        """Of those that agree with these sizes, which may leave others open. Code for open sizes needs them all."""
        wanted = narrow_shapes(self._declared, shapes, self._open_among(dims))
        for variant in self._variants:
            if all(shape is None or _fits(variant.shapes[name], shape) for name, shape in wanted.items()):
                return variant
        if not self._general.variants:
            raise self._miss(wanted, {})
        bound = self._bound(shapes, dims)
        if lacking := [name for name in self._general.scalars if name not in values]:
            raise values_needed(lacking)
        return self._find(bound, values, for_good=False)

    def _bound(self, shapes: Mapping[str, Sequence[int]], dims: Mapping[str, int]) -> dict[str, Shape]:
        return bind_shapes(self._declared, shapes, self._open_among(dims))

    def _look_up(self, key: Hashable) -> Variant | None:
        first = self._by_shapes[key][0] if key in self._by_shapes else None
        return None if first and first.values else first

    def _find(self, shapes: Mapping[str, Shape], arrays: Mapping[str, Array], for_good: bool) -> Variant:
        for variant in self._by_shapes.get(tuple(shapes.values()), ()):
            if variant.takes(arrays):
                return variant
        if self._general.variants:
            try:
                return self._general.find(shapes, arrays)
            except MisfitError as problem:
                try:
                    bind_shapes(self._declared, shapes, {})
                except PipelineError as error:  # no code could take these
                    raise misfit(shapes, error) from None
                advice = "If the original model takes these, prepare them and save it again."
                raise PipelineError(f"{misfit(shapes, problem)} {advice}") from None
        deciding = {name: arrays[name] for each in self._variants for name in each.values if name in arrays}
        raise self._miss(shapes, deciding)

    def _open_among(self, dims: Mapping[str, int]) -> dict[str, int]:
        """A caller may repeat the sizes that the model was compiled with."""
        sized = self._sized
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


def _fits(shape: Shape, wanted: Sequence[int | str | None]) -> bool:
    return len(shape) == len(wanted) and all(
        size == dim for size, dim in zip(shape, wanted, strict=True) if isinstance(dim, int)
    )


def values_needed(names: Sequence[str]) -> PipelineError:
    """For the commands."""
    flags = " ".join(f"--input {shlex.quote(f'{name}=FILE.npy')}" for name in names)
    return PipelineError(f"the value of {', '.join(map(quoted, names))} decides a shape.\nPass {flags}.")


def _lacks(what: str) -> NoReturn:
    raise UnsupportedError(f"a saved model holds only code and weights, and no {what}. Use `compile` for that.")


def _linked(bundle: Bundle, threads: int) -> tuple[list[Variant], list[_OpenVariant]]:
    symbols: list[set[str]] = [set() for _ in bundle.objects]
    for image in bundle.images:
        needed = image.layout.arena_bytes(threads) + sum(type.nbytes for type in image.layout.outputs.values())
        require_memory(needed, "the model")
    for object, symbol in bundle.kernels:
        symbols[object].add(symbol)
    try:
        cpu.require_extensions(bundle.extensions)
        cpu.POOL.offer(bundle.runtime, is_saved=True)
        libraries = cpu.load_together(zip(bundle.objects, symbols, strict=True))
    except RuntimeError as error:
        raise PipelineError(f"the saved model's code cannot be linked here ({error}). Compile it again.") from None

    def linked(calls: Sequence[KernelCall | Jump]) -> cpu.Calls:
        return cpu.Calls(
            [each if isinstance(each, Jump) else (libraries[each.object], each.symbol, each.slots) for each in calls]
        )

    def parts(image: Image | OpenImage) -> tuple[cpu.Calls, dict[int, Array], list[tuple[str, ...]], int, Arenas]:
        weights = {slot: bundle.weights[number] for slot, number in image.weights.items()}
        origins = [() if isinstance(each, Jump) else each.origins for each in image.calls]
        return linked(image.calls), weights, origins, threads, arenas

    arenas, dice, variants = Arenas(), Dice(bundle.seed), []
    for image in bundle.images:
        shapes = dict(zip(bundle.inputs, image.shapes(bundle.inputs), strict=True))
        variants.append(Variant(shapes, image.values, Executable(image.layout, *parts(image), dice=dice)))
    general = (OpenExecutable(x.layout, linked([x.sizer]), *parts(x), dice=dice) for x in bundle.open_images)
    return variants, list(map(_OpenVariant, general))


def _spelt(shapes: Mapping[str, Declared], values: Mapping[str, Array]) -> str:
    def value(name: str) -> str:
        numbers = np.array2string(values[name].ravel(), threshold=_VALUES_SHOWN, separator=", ", max_line_width=1000)
        return f" = {numbers}"

    return ", ".join(f"{quoted(name)} {shape}{value(name) if name in values else ''}" for name, shape in shapes.items())
