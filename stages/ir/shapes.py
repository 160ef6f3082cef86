"""Giving a size to every dimension of a model's inputs."""

from __future__ import annotations

import re
import shlex
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias, TypeGuard

from stages.errors import PipelineError, quoted
from stages.ir.graph import Declared, Shape, shape_of

#: A range in place of a size leaves the dimension open, and says which sizes to tune it for.
Dims: TypeAlias = Mapping[str, int | range]
Shapes: TypeAlias = Mapping[str, Sequence[int | range]]

_LARGEST = 1 << 40  # in a range
# What exporters write for a dimension that has no name, such as "?", "-1" or "None". Two of them need not be equal.
_PLACEHOLDER = re.compile(r"[\W_]*(-\d+|none|null|nan|unk|unknown|undefined|dyn|dynamic|any)?[\W_]*", re.IGNORECASE)


def bind_shapes(declared: Mapping[str, Declared], shapes: Shapes, dims: Dims) -> dict[str, Shape]:
    """A dimension that `shapes` gives a size has it in the other inputs too."""
    bound, sizes = _given(declared, shapes, dims)
    return {name: _fill(name, shape, sizes) for name, shape in {**declared, **bound}.items()}


def narrow_shapes(declared: Mapping[str, Declared], shapes: Shapes, dims: Dims) -> dict[str, Declared]:
    """As `bind_shapes`, but a dimension that gets no size stays open."""
    bound, sizes = _given(declared, shapes, dims)
    return {
        name: shape and tuple(sizes.get(dim, dim) if isinstance(dim, str) else dim for dim in shape)
        for name, shape in {**declared, **bound}.items()
    }


def has_ranges(shapes: Shapes | None, dims: Dims | None) -> bool:
    require_mappings(shapes=shapes, dims=dims)
    listed = (shape for shape in (shapes or {}).values() if isinstance(shape, list | tuple))
    return any(isinstance(size, range) for sizes in (*listed, (dims or {}).values()) for size in sizes)


def ranges_of(
    declared: Mapping[str, Declared], shapes: Shapes, dims: Dims
) -> dict[tuple[str, int], tuple[Hashable, range]]:
    """By input and axis, each range after what it varies with. Dimensions with one name and range vary together."""
    bound, sizes = _given(declared, shapes, dims)
    own = {(name, axis): size for name in shapes for axis, size in enumerate(shapes[name]) if isinstance(size, range)}
    axes = {(name, axis): dim for name, shape in {**declared, **bound}.items() for axis, dim in enumerate(shape or ())}
    named: dict[object, range] = {axes[place]: each for place, each in own.items() if is_name(axes[place])}
    named |= {name: each for name, each in dims.items() if isinstance(each, range)}
    if both := next((name for name in sizes if name in named), None):
        raise PipelineError(
            f"dimension {quoted(both)} is given as both {sizes[both]} and {spelt_size(named[both])}. Choose one."
        )
    found = {place: each for place, dim in axes.items() if (each := own.get(place) or named.get(dim))}
    return {place: ((axes[place], each) if is_name(axes[place]) else place, each) for place, each in found.items()}


def spelt_size(size: int | range | Sequence[int | range]) -> str:
    """A size or a shape, as the flags take it."""
    if isinstance(size, range):
        return f"{size[0]}..{size[-1]}" + f" in steps of {size.step}" * (size.step > 1)
    return "x".join(map(spelt_size, size)) if isinstance(size, Iterable) else str(size)


def require_mappings(**keywords: object) -> None:
    for keyword, given in keywords.items():
        if not isinstance(given, Mapping | None):
            raise PipelineError(f"{keyword} must be a mapping by name, not {type(given).__name__}.")


def _given(declared: Mapping[str, Declared], shapes: Shapes, dims: Dims) -> tuple[dict[str, Declared], dict[str, int]]:
    """The inputs in `shapes`, as open as their ranges leave them; and the sizes of named dimensions."""
    require_mappings(shapes=shapes, dims=dims)
    symbols = dict.fromkeys(dim for shape in declared.values() for dim in shape or () if isinstance(dim, str))
    _require_known("input", shapes, declared)
    _require_known("named dimension", dims, symbols)
    given = {name: _checked([size], f"dimension {quoted(name)}")[0] for name, size in dims.items()}
    sizes, bound = {name: size for name, size in given.items() if isinstance(size, int)}, dict[str, Declared]()
    for name in shapes:
        _match(name, declared[name], shape := _checked(shapes[name], f"input {quoted(name)}"), sizes)
        pairs = zip(declared[name] or [None] * len(shape), shape, strict=True)
        bound[name] = tuple(dim if isinstance(size, range) else size for dim, size in pairs)
    return bound, sizes


def _checked(sizes: Any, owner: str) -> Sequence[int | range]:
    if not (isinstance(sizes, list | tuple) and any(isinstance(each, range) for each in sizes)):
        return shape_of(sizes, owner)
    for each in sizes:
        if isinstance(each, range) and not (each.step > 0 and 0 <= each.start < each.stop <= _LARGEST):
            raise PipelineError(
                f"a range for {owner} must hold sizes that rise from 0 or more, such as range(4, 257), not {each}."
            )
    return [each if isinstance(each, range) else shape_of([each], owner)[0] for each in sizes]


def _require_known(kind: str, given: Iterable[str], known: Iterable[str]) -> None:
    for name in given:
        if name not in known:
            listed = ", ".join(map(quoted, known)) or "none"
            raise PipelineError(f"the model has no {kind} {quoted(name)}. It has: {listed}.")


def is_name(dim: int | str | None) -> TypeGuard[str]:
    return isinstance(dim, str) and not _PLACEHOLDER.fullmatch(dim)


def _spelt(shape: Sequence[int | str | None]) -> str:
    return f"({', '.join('?' if dim is None else str(dim) for dim in shape)})"


def _match(name: str, declared: Declared, shape: Sequence[int | range], sizes: dict[str, int]) -> None:
    if declared is None:
        return
    pairs = list(zip(declared, shape, strict=False))
    if len(declared) != len(shape) or any(isinstance(dim, int) and dim != size for dim, size in pairs):
        given = _spelt([*map(spelt_size, shape)])
        raise PipelineError(
            f"input {quoted(name)} has shape {_spelt(declared)}, which {given} does not fit. "
            "Only named or blank dimensions can be chosen."
        )
    for dim, size in pairs:
        if is_name(dim) and isinstance(size, int) and sizes.setdefault(dim, size) != size:
            raise PipelineError(f"dimension {quoted(dim)} is given as both {sizes[dim]} and {size}. Choose one.")


def _fill(name: str, declared: Declared, sizes: Mapping[str, int]) -> Shape:
    if declared is None:
        raise PipelineError(f"input {quoted(name)} has no shape.\nPass --shape {shlex.quote(name + '=1x3x224x224')}.")
    shape = [sizes.get(dim, dim) if isinstance(dim, str) else dim for dim in declared]
    if all(isinstance(dim, int) for dim in shape):
        return tuple(dim for dim in shape if isinstance(dim, int))
    names = list(dict.fromkeys(dim for dim in shape if isinstance(dim, str)))
    example = "x".join(str(dim if isinstance(dim, int) else 1) for dim in shape)
    advice = f"--shape {shlex.quote(f'{name}={example}')}"
    if is_named := None not in shape and all(map(is_name, names)):
        advice = " ".join(f"--dim {shlex.quote(f'{dim}=1')}" for dim in names) + f" or {advice}"
    lacking = quoted(names[0]) if is_named else "a dimension"
    raise PipelineError(
        f"input {quoted(name)} has shape {_spelt(declared)}, and {lacking} has no size.\n"
        f"Pass {advice}, with the sizes you need (in Python, dims= or shapes=)."
    )
