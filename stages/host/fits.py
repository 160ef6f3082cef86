"""What `tuneline fit` has found of this machine's cores: constants by name, in a file of the user's cache folder."""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import Annotated, TypeAlias

import msgspec

from stages.host import system

Constants: TypeAlias = tuple[tuple[str, float], ...]

LEAST, MOST = 1e-3, 1e3

_decode = msgspec.json.Decoder(dict[str, Annotated[float, msgspec.Meta(ge=LEAST, le=MOST)]]).decode


def path_of(processor: str, isa: str) -> Path | None:
    """Machines of several kinds may share a home folder."""
    folder = system.cache_folder()
    return folder / "cores" / f"{processor}.{isa}.json" if folder else None


def read(processor: str, isa: str) -> Constants:
    """As in the kernel cache, a file that is damaged counts as none. Constants can only make code slower."""
    with contextlib.suppress(OSError, msgspec.DecodeError):
        if path := path_of(processor, isa):
            return tuple(sorted(_decode(path.read_bytes()).items()))
    return ()
