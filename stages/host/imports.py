"""A package's public names, imported on first use.

A saved model needs a few small modules of each package, and must not wait for the others.
"""

from __future__ import annotations

import importlib
import sys
from collections.abc import Callable, Mapping, Sequence


def lazily(package: str, homes: Mapping[str, Sequence[str]]) -> tuple[Callable[[str], object], Callable[[], list[str]]]:
    """The package's `__getattr__` and `__dir__`. `homes` are modules, each with the names that it gives."""
    names = vars(sys.modules[package])
    home_of = {name: module for module, given in homes.items() for name in given}

    def get(name: str) -> object:
        if name not in home_of:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        names[name] = getattr(importlib.import_module(home_of[name]), name)
        return names[name]

    return get, lambda: sorted({*names, *home_of})
