"""A model as a shared library for C, with its header."""

from __future__ import annotations

import os
import re
import tempfile
import unicodedata
from pathlib import Path

from pipeline.export.bundle import Bundle
from pipeline.export.files import replacing
from pipeline.export.library import source
from pipeline.export.library.linking import find_compiler, link
from stages.errors import JobError, PipelineError, quoted

# With these, a name of ours would be the system's or the pool's: timer_create, sem_destroy, X_OK, tuneline_run.
_TAKEN = re.compile(r"\d.*|(posix|pthread)(_.*)?|argz|cnd|epoll|memfd|mtx|sem|thrd|timer|timerfd|tss|tuneline|[frwx]")


def prefix_of(path: Path) -> str:
    """What the library's names begin with."""
    letters = unicodedata.normalize("NFKD", path.stem.removeprefix("lib") or path.stem).lower()
    spelt = "".join(f"u{ord(each):04x}" if each.isalnum() and not each.isascii() else each for each in letters)
    prefix = "_".join(re.findall("[a-z0-9]+", "".join(each for each in spelt if not unicodedata.combining(each))))
    return f"model_{prefix}" if _TAKEN.fullmatch(prefix) else prefix or "model"


def write_library(bundle: Bundle, path: Path) -> None:
    """Neither file is replaced until both are whole."""
    compiler, prefix, header_path = find_compiler(bundle.architecture), prefix_of(path), path.with_suffix(".h")
    with replacing(header_path) as new_header:
        _require_generated(header_path)
        with new_header.open("w") as file:
            print(source.header(bundle, prefix), end="", file=file, flush=True)
            os.fsync(file.fileno())  # so that only its renaming is left to do once the library has been replaced
        with replacing(path) as new_library:
            try:
                with tempfile.TemporaryDirectory(prefix="tuneline-") as folder:
                    link(compiler, bundle, prefix, Path(folder), path.name, new_library)
            except OSError as error:
                raise JobError(
                    f"cannot link {quoted(str(path))} in the temporary folder: {error.strerror}. "
                    "Name another with TMPDIR."
                ) from None


def _require_generated(header: Path) -> None:
    """The caller named only the library, and may not have thought of a header of their own beside it."""
    if header.exists() and not source.MARK.startswith(header.read_bytes()[: len(source.MARK)]):
        raise PipelineError(
            f"the library's header would replace {quoted(str(header))}, which Tuneline did not write. "
            "Move that file, or give the library another name."
        )
