"""The exceptions of `onnxruntime.capi`, and errors that are both one of those and one of Tuneline's."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator
from typing import Any, cast

from stages.errors import PipelineError, UnsupportedError

#: By name. Some are never raised here, and exist for the libraries that import them.
CAPI: dict[str, type[PipelineError]] = {
    name: type(name, (PipelineError,), {"__module__": __name__})
    for name in (
        *("Fail", "InvalidArgument", "NoSuchFile", "InvalidProtobuf", "InvalidGraph", "NotImplemented"),
        *("RuntimeException", "NoModel", "EngineError", "ModelLoaded", "EPFail", "ModelLoadCanceled"),
        *("ModelRequiresCompilation", "NotFound", "DeviceReset"),
    )
}
globals().update(CAPI)  # where pickle looks for them
_KINDS = {**CAPI, "ValueError": ValueError, "TypeError": TypeError, "RuntimeError": RuntimeError}


def error(kind: str, message: str, ours: type[PipelineError] = PipelineError) -> PipelineError:
    """`kind` names the class that ONNX Runtime raises in this case."""
    return _both(kind, cast(Any, ours))(message)


def refusal(message: str) -> PipelineError:
    return error("NotImplemented", message, UnsupportedError)


def translated(kind: str, cause: PipelineError) -> PipelineError:
    """The same error, which is also of that kind, unless it has one already."""
    if isinstance(cause, tuple(_KINDS.values())):
        return cause
    made = error(kind, str(cause), type(cause))
    vars(made).update(vars(cause))
    return made.with_traceback(cause.__traceback__)


@contextlib.contextmanager
def raising(kind: str) -> Iterator[None]:
    """What Tuneline lacks is `NotImplemented`, and any other error of the block is of this kind."""
    try:
        yield
    except PipelineError as cause:
        raise translated("NotImplemented" if isinstance(cause, UnsupportedError) else kind, cause) from None


@functools.cache
def _both(kind: str, ours: type[PipelineError]) -> type[PipelineError]:
    if ours is PipelineError and kind in CAPI:
        return CAPI[kind]

    def reduce(self: PipelineError) -> tuple[Any, ...]:
        return error, (kind, str(self), ours), vars(self)

    return type(kind, (ours, _KINDS[kind]), {"__module__": __name__, "__reduce__": reduce})
