"""How to tell a saved model from a model that is yet to be compiled."""

from __future__ import annotations

import os

from store.errors import PipelineError

SUFFIX = ".tuneline"
MAGIC = b"\x89TUNELINE\r\n\x1a"  # as PNG's, it does not survive a transfer as text


def is_saved(model: object) -> bool:
    """Whether it is the bytes of one, or a path with the suffix of one or to a file that starts like one."""
    if not isinstance(model, str | os.PathLike):
        return isinstance(model, bytes) and model.startswith(MAGIC)
    if os.fsdecode(model).endswith(SUFFIX):
        return True
    if not os.path.isfile(model):  # a pipe can be read only once
        return False
    try:
        with open(model, "rb") as file:
            return file.read(len(MAGIC)) == MAGIC
    except OSError:
        return False


def refuse_saved(model: object) -> None:
    if is_saved(model):
        raise PipelineError(
            "this is a saved model, which is compiled already. Open its file with `pipeline.load`, or run it with "
            "`infer` or `bench`. For anything else, name the model that it was made from."
        )
