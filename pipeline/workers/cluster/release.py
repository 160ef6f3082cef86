"""Telling installations apart. Calls travel as pickles, which only the very same source may read.

LLVM counts too, since nodes that built different code for one schedule would keep timing it anew.
"""

from __future__ import annotations

import contextlib
import functools
import hashlib
import importlib.metadata
from pathlib import Path

import llvmlite

_PACKAGES = ("pipeline", "stages", "store")
_SOURCES = (".py", ".ll", ".cuh")


@functools.cache
def identity() -> str:
    """Coordinators of other releases call this too, so its place and its type must stay."""
    root, digest, version = Path(__file__).parents[3], hashlib.sha256(), "unknown"
    for path in sorted(path for package in _PACKAGES for path in (root / package).rglob("*")):
        if path.suffix in _SOURCES:
            digest.update(path.relative_to(root).as_posix().encode() + hashlib.sha256(path.read_bytes()).digest())
    with contextlib.suppress(importlib.metadata.PackageNotFoundError):
        version = importlib.metadata.version("tuneline")
    return f"{version}+{digest.hexdigest()[:12]} with llvmlite {llvmlite.__version__}"


def is_same(ours: str, theirs: str) -> bool:
    """A copy of the source that was never installed has no version."""
    return ours.partition("+")[2] == theirs.partition("+")[2]
