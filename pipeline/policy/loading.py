"""A run's scheduler and search: finding them by name, naming them for the log, and blaming them when they fail."""

from __future__ import annotations

import contextlib
import functools
import importlib
import inspect
import math
import traceback
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from pipeline.policy.scheduler import POLICIES
from pipeline.policy.search import SEARCHES
from stages.errors import PipelineError
from store.events import Json

#: A built-in name, `module:Name`, a function or other callable, or a class that makes one with no arguments.
PolicySpec: TypeAlias = str | Callable[..., Any]

_BUILT_IN: Mapping[str, Mapping[str, Callable[..., Any]]] = {"scheduler": POLICIES, "search": SEARCHES}


@dataclass(frozen=True)
class Policy:
    role: str  # scheduler or search
    name: str
    settings: Json
    function: Callable[..., Any]

    def __str__(self) -> str:
        return f"the {self.role} {self.name}"


def policy_of(role: str, spec: PolicySpec) -> Policy:
    built_in = _BUILT_IN[role]
    if name := next((name for name, each in built_in.items() if spec is each or spec == name), None):
        return Policy(role, name, {}, built_in[name])
    if isinstance(spec, str) and ":" in spec:
        name, found = spec, _imported(role, spec)
    elif callable(spec):
        name, found = name_of(spec), spec
    else:
        raise PipelineError(
            f"unknown {role} {spec!r}. Choose from {', '.join(built_in)}, or name your own as module:Name."
        )
    if isinstance(found, type):
        with blaming(f"the {role} {name}", "Give the class defaults for its arguments, or pass an instance."):
            found = found()
    if not callable(found):
        raise PipelineError(f"the {role} {name} cannot be called. Name a function, or a class with `__call__`.")
    return Policy(role, name, _settings_of(found), found)


def _imported(role: str, name: str) -> Any:
    module, _, path = name.partition(":")
    with blaming(f"importing the {role} {name}", "Its module must be in the working folder or on PYTHONPATH."):
        return functools.reduce(getattr, path.split("."), importlib.import_module(module))


def name_of(policy: Any) -> str:
    while isinstance(policy, functools.partial):
        policy = policy.func
    named = policy if hasattr(policy, "__qualname__") else type(policy)
    return f"{named.__module__}:{named.__qualname__}"


def _settings_of(policy: Any) -> Json:
    """An object's public attributes, or a partial's keywords, as far as they are plain values."""
    if isinstance(policy, functools.partial):
        found = policy.keywords
    else:
        found = dict(inspect.getmembers_static(policy)) if not inspect.isroutine(policy) else {}
        found = {
            name: getattr(policy, name, None) if inspect.ismemberdescriptor(it) else it for name, it in found.items()
        }
    return {
        name: repr(value) if isinstance(value, float) and not math.isfinite(value) else value
        for name, value in sorted(found.items())
        if not name.startswith("_") and type(value) in (bool, int, float, str)
    }


@contextlib.contextmanager
def blaming(
    culprit: str, advice: str = "All that was measured is kept; put that right and run again."
) -> Iterator[None]:
    """Whatever a user's code raises becomes one message that says where."""
    try:
        yield
    except PipelineError as error:
        raise PipelineError(f"{culprit} failed: {error}") from error
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        theirs = [each for each in frames if "importlib" not in each.filename and each.filename != __file__]
        place = "".join(f" in {each.name} ({each.filename}:{each.lineno})" for each in theirs[-1:])
        raise PipelineError(f"{culprit} raised {type(error).__name__}{place}: {error}. {advice}") from error
