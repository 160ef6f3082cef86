"""Which kind of file a path asks for."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from pathlib import Path

from pipeline.export.bundle import Bundle
from pipeline.export.container import SUFFIX
from pipeline.export.files import path_of
from pipeline.export.library import write_library
from pipeline.export.saved import write_saved
from stages.errors import PipelineError, quoted

WRITERS: Mapping[str, Callable[[Bundle, Path], None]] = {SUFFIX: write_saved, ".so": write_library}

# A saved model under such a name would pass for what it is not, and a later release may write the real thing.
_OTHER_KIND = re.compile(r"\.(a|dll|dylib|framework|h|lib|o|obj|onnx|wasm|so(\.\d+)+)$")


def write(bundle: Bundle, given: object) -> None:
    """As a saved model, unless the path has the suffix of another kind."""
    path = path_of(given)
    if found := _OTHER_KIND.search(path.name):
        raise PipelineError(
            f"cannot write {quoted(str(path))}: {found[0]} is another kind of file. "
            f"End the name in {SUFFIX} for a saved model, or in .so for a C library."
        )
    WRITERS.get(path.suffix, write_saved)(bundle, path)
