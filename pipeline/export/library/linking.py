"""Joining the kernels, the pool, the weights and the runtime with the system's C compiler."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from pipeline.export.bundle import Bundle
from pipeline.export.library import source
from pipeline.export.library.symbols import with_suffix
from stages.errors import JobError, PipelineError, UnsupportedError, quoted
from stages.host import system
from stages.ir.function import ALIGNMENT

_HUGE_PAGE = 2 << 20
_SHOWN_LINES = 12  # of what a failed compiler says

# The linker puts this section last, so weights of any size keep no code from reaching its data.
_WEIGHTS = """\
.section .lrodata, "a", %progbits
.balign {alignment}
.globl tuneline_weights
tuneline_weights:
.incbin "weights"
.section .note.GNU-stack, "", %progbits
"""

_COMPILING = ("-std=gnu99", "-O2", "-fPIC", "-shared", "-pthread")
_LINKING = "-Wl,--version-script=exports,--as-needed,-z,defs,-z,text,-z,noexecstack,-z,relro,-z,now"
# The check of the processor must itself run on any, whatever the compiler would choose.
_OLDEST = {"x86_64": "-march=x86-64", "aarch64": "-march=armv8-a"}


def find_compiler(architecture: str) -> list[str]:
    """The command in CC, or else `cc`."""
    if sys.platform != "linux":
        raise UnsupportedError("a C library can be written only on Linux. Write a saved model (.tuneline) here.")
    given = os.environ.get("CC", "")
    if not given.strip() and architecture != system.architecture():
        raise PipelineError(
            f"a C library for {architecture} needs a cross compiler on this machine. Name one with CC, as in "
            f"CC={architecture}-linux-gnu-gcc. A saved model (.tuneline) needs none."
        )
    try:
        name, *options = shlex.split(given) or ["cc"]
    except ValueError as error:
        raise PipelineError(f"CC is {quoted(given)}, which is not a command: {str(error).lower()}.") from None
    if (found := shutil.which(name)) is None:
        raise PipelineError(
            f"linking a C library needs a C compiler, and {quoted(name)} was not found. Install gcc or clang, "
            "or name one with CC. A saved model (.tuneline) needs none."
        )
    return [os.path.abspath(found), *options]


def link(compiler: Sequence[str], bundle: Bundle, prefix: str, folder: Path, soname: str, output: Path) -> None:
    """`folder` is empty. The files in it have names of ours, so none of the user's is ever parsed."""
    objects = {f"{number}.o": with_suffix(code, source.suffix(number)) for number, code in enumerate(bundle.objects)}
    objects |= {f"{each.name}.o": each.self_check for each in bundle.extensions}
    objects["pool.o"] = bundle.runtime
    *offsets, end = source.weight_offsets(bundle)
    # A file can be mapped with huge pages only where it is aligned to them, which is worth the padding if it is large.
    alignment = _HUGE_PAGE if end >= 4 * _HUGE_PAGE else ALIGNMENT
    texts = source.sources(bundle, prefix) | {"weights.s": _WEIGHTS.format(alignment=alignment)}
    texts["exports"] = f"{{ global: {'; '.join(source.exports(prefix))}; local: *; }};\n"
    for name, data in (objects | {name: text.encode() for name, text in texts.items()}).items():
        (folder / name).write_bytes(data)
    with (folder / "weights").open("wb") as file:
        for offset, weight in zip(offsets, bundle.weights, strict=True):
            file.seek(offset)
            file.write(weight.data)
        file.truncate(end)

    options = *_COMPILING, _OLDEST[bundle.architecture], _LINKING, "-Xlinker", f"-soname={soname}"
    _run([*compiler, *options, "runtime.c", "weights.s", *objects, "-lm", "-o", str(output)], folder, output)


def _run(command: Sequence[str], folder: Path, output: Path) -> None:
    advice = "Name a gcc or clang for this processor with CC."
    try:
        done = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True)
    except OSError as error:
        raise JobError(f"the C compiler {quoted(command[0])} cannot start: {error.strerror}. {advice}") from None
    if done.returncode or not (output.exists() and output.stat().st_size):
        said = (done.stdout + done.stderr).decode(errors="replace").splitlines()[:_SHOWN_LINES]
        raise JobError(
            f"the C compiler {quoted(command[0])} made no library, and ended with status {done.returncode}. "
            + ("\n  ".join(["Nothing was changed. It said:", *said]) if said else advice)
        )
