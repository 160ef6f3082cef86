"""Giving a size to every dimension of a model's inputs."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeGuard

from stages.errors import PipelineError, quoted
from stages.ir.graph import Declared, Shape, shape_of

# What exporters write for a dimension that has no name, such as "?", "-1" or "None". Two of them need not be equal.
_PLACEHOLDER = re.compile(r"[\W_]*(-\d+|none|null|nan|unk|unknown|undefined|dyn|dynamic|any)?[\W_]*", re.IGNORECASE)


def bind_shapes(
    declared: Mapping[str, Declared], shapes: Mapping[str, Sequence[int]], dims: Mapping[str, int]
) -> dict[str, Shape]:
    """A dimension that `shapes` gives a size has it in the other inputs too."""
    bound, sizes = _given(declared, shapes, dims)
    return {name: bound[name] if name in bound else _fill(name, shape, sizes) for name, shape in declared.items()}


def narrow_shapes(
    declared: Mapping[str, Declared], shapes: Mapping[str, Sequence[int]], dims: Mapping[str, int]
) -> dict[str, Declared]:
    """As `bind_shapes`, but a dimension that gets no size stays open."""
    bound, sizes = _given(declared, shapes, dims)
    return {
        name: shape and tuple(sizes.get(dim, dim) if isinstance(dim, str) else dim for dim in shape)
        for name, shape in {**declared, **bound}.items()
    }


def require_mappings(**keywords: object) -> None:
    for keyword, given in keywords.items():
        if not isinstance(given, Mapping | None):
            raise PipelineError(f"{keyword} must be a mapping by name, not {type(given).__name__}.")


def _given(
    declared: Mapping[str, Declared], shapes: Mapping[str, Sequence[int]], dims: Mapping[str, int]
) -> tuple[dict[str, Shape], dict[str, int]]:
    require_mappings(shapes=shapes, dims=dims)
    symbols = dict.fromkeys(dim for shape in declared.values() for dim in shape or () if isinstance(dim, str))
    _require_known("input", shapes, declared)
    _require_known("named dimension", dims, symbols)
    sizes = {name: shape_of([size], f"dimension {quoted(name)}")[0] for name, size in dims.items()}
    bound = {name: shape_of(shape, f"input {quoted(name)}") for name, shape in shapes.items()}
    for name, shape in bound.items():
        _match(name, declared[name], shape, sizes)
    return bound, sizes


def _require_known(kind: str, given: Iterable[str], known: Iterable[str]) -> None:
    for name in given:
        if name not in known:
            listed = ", ".join(map(quoted, known)) or "none"
            raise PipelineError(f"the model has no {kind} {quoted(name)}. It has: {listed}.")


def is_name(dim: int | str | None) -> TypeGuard[str]:
    return isinstance(dim, str) and not _PLACEHOLDER.fullmatch(dim)


def _spelt(shape: Sequence[int | str | None]) -> str:
    return f"({', '.join('?' if dim is None else str(dim) for dim in shape)})"


def _match(name: str, declared: Declared, shape: Shape, sizes: dict[str, int]) -> None:
    if declared is None:
        return
    pairs = list(zip(declared, shape, strict=False))
    if len(declared) != len(shape) or any(isinstance(dim, int) and dim != size for dim, size in pairs):
        raise PipelineError(
            f"input {quoted(name)} has shape {_spelt(declared)}, which {_spelt(shape)} does not fit. "
            "Only named or blank dimensions can be chosen."
        )
    for dim, size in pairs:
        if is_name(dim) and sizes.setdefault(dim, size) != size:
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
