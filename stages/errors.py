"""The errors that a user can cause."""

from __future__ import annotations

import json
from collections.abc import Iterable

_QUOTING = json.JSONEncoder(ensure_ascii=False)


class PipelineError(Exception):
    """Something the caller can put right. The message names the cause and the way out."""


class UnsupportedError(PipelineError):
    """The request is valid, but Tuneline does not implement it."""


class LogError(PipelineError):
    """A tuning log cannot be read or written."""


class JobError(PipelineError):
    """The call was right, but the work failed: a full disk, a worker that cannot start."""


class AccuracyError(JobError):
    """A checked run found an instruction whose result is not the reference's."""


class TuningWarning(UserWarning):
    """A model was compiled with a log that does not fully cover it."""


class SizeWarning(UserWarning):
    """A model with open dimensions has to be compiled for each size, within the first call that brings it."""


class FallbackWarning(UserWarning):
    """Tuneline refuses a model, which runs on ONNX Runtime, as `fallback=True` allows."""


def quoted(name: str) -> str:
    """A user's name as it appears in a message: in quotes and on one line."""
    return _QUOTING.encode(name)


def nearest_first(name: str, names: Iterable[str], most: int = 12) -> str:
    """Names for a message, beginning with those that `name` may be a misspelling of."""
    import difflib  # a saved model should not wait for it

    ranked = sorted(names, key=lambda each: -difflib.SequenceMatcher(None, str(name), each).ratio())
    return ", ".join(map(quoted, ranked[:most])) + (", ..." if len(ranked) > most else "") or "none"
