"""Which kind of file a path asks for."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path

from pipeline.export.files import path_of
from pipeline.export.image import Bundle
from pipeline.export.library import write_library
from pipeline.export.saved import write_saved
from stages.ir.saved import SUFFIX

WRITERS: Mapping[str, Callable[[Bundle, Path], None]] = {SUFFIX: write_saved, ".so": write_library}


def write(bundle: Bundle, given: object) -> None:
    """As a saved model, unless the path has the suffix of another kind."""
    path = path_of(given)
    WRITERS.get(path.suffix, write_saved)(bundle, path)
