"""Telling a user's functions apart, where one's results must not be taken for another's."""

from __future__ import annotations

import functools
import hashlib
import itertools
import types
from collections.abc import Callable, Iterable, Set
from numbers import Number
from typing import Any

import numpy as np

from stages.ir.task import digest_of

_DEPTH = 5  # to which the data is looked into


def fingerprint(function: Callable[..., Any]) -> str:
    """Of its code, the data that it holds, and what it uses of its own module. A pickle would differ by process."""
    return digest_of(_essence(function, _DEPTH))[:8]


def _essence(value: Any, depth: int) -> Any:
    if isinstance(value, np.ndarray | np.generic) and value.dtype != object:
        return hashlib.sha256(value.tobytes()).hexdigest()
    if isinstance(value, Number | str | bytes | None):
        return repr(value)
    if isinstance(value, Set):
        return sorted((_essence(each, depth) for each in value), key=repr)
    if isinstance(value, types.CodeType):
        return [value.co_code.hex(), value.co_names, [_essence(each, depth) for each in value.co_consts]]
    parts: Iterable[Any]
    if not depth or isinstance(value, types.ModuleType | type):
        return None
    if isinstance(value, types.FunctionType):
        names = [name for name in _names(value.__code__) if name in value.__globals__]
        used = [value.__globals__[name] for name in names]
        own = (each for each in used if getattr(each, "__module__", value.__module__) == value.__module__)
        held = (cell.cell_contents for cell in value.__closure__ or () if cell != types.CellType())
        parts = value.__code__, value.__defaults__, value.__kwdefaults__, *held, *own
    elif isinstance(value, functools.partial):
        parts = value.func, value.args, value.keywords
    elif isinstance(value, types.MethodType):
        parts = value.__func__, value.__self__
    elif isinstance(value, list | tuple | dict):
        parts = itertools.chain(*value.items()) if isinstance(value, dict) else value
    else:
        parts = getattr(value, "__dict__", None), vars(type(value)).get("__call__"), getattr(value, "__name__", None)
    return [_essence(each, depth - 1) for each in parts]


def _names(code: types.CodeType) -> list[str]:
    inner = (name for each in code.co_consts if isinstance(each, types.CodeType) for name in _names(each))
    return [*code.co_names, *inner]
