"""Making `import onnxruntime` give Tuneline, in this process and in the workers that it starts."""

from __future__ import annotations

import importlib
import importlib.abc
import importlib.metadata
import multiprocessing
import os
import pickle
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any, Self, final

from pipeline.compiling.precision import Limit
from pipeline.interop import session
from pipeline.interop.session.environment import VERSION
from pipeline.interop.session.errors import CAPI
from pipeline.interop.session.fallback import PACKAGE, installed
from pipeline.interop.session.inference import COMPILE_OPTIONS, Settings
from pipeline.interop.session.sampling import Sampling
from stages.errors import PipelineError, nearest_first, quoted
from stages.host.forks import fork_safe
from stages.ir.target import thread_count

_OF_ONE_MODEL = {"outputs", "params_combined", "example"}
_lock = fork_safe(threading.Lock())
_active: list[Replacement] = []  # the last one counts


class InferenceSession(session.InferenceSession):
    """With the settings of the replacement that is in force when it is opened."""

    _is_strict = True

    def _settings(self) -> Settings:
        return next((each._settings for each in reversed(_active)), Settings())


_NAMES = {name: getattr(session, name) for name in session.__all__} | {"InferenceSession": InferenceSession}
_BUILD = {"__version__": VERSION, "package_name": PACKAGE}
_NATIVE = {**_NAMES, **CAPI, "SessionIOBinding": session.IOBinding}
#: What each module holds. Any other, such as `onnxruntime.quantization`, is the installed one, which then uses these.
_MODULES: dict[str, dict[str, Any]] = {
    PACKAGE: {**_NAMES, **_BUILD, "version": VERSION, "cuda_version": "", "SessionIOBinding": session.IOBinding},
    f"{PACKAGE}.capi": {},
    f"{PACKAGE}.capi.onnxruntime_pybind11_state": _NATIVE,
    f"{PACKAGE}.capi._pybind_state": _NATIVE,
    f"{PACKAGE}.capi.onnxruntime_inference_collection": {**_NAMES, "Session": InferenceSession},
    f"{PACKAGE}.capi.build_and_package_info": _BUILD,
}


class _Distribution(importlib.metadata.Distribution):
    def read_text(self, filename: str) -> str | None:
        about = f"Metadata-Version: 2.1\nName: {PACKAGE}\nVersion: {VERSION}\nSummary: {session.get_build_info()}\n"
        return {"METADATA": about, "top_level.txt": PACKAGE}.get(filename)

    def locate_file(self, path: str | os.PathLike[str]) -> Path:
        return Path(__file__).parent / path


class _Finder(importlib.metadata.DistributionFinder, importlib.abc.Loader):
    """Libraries ask `find_spec` and `importlib.metadata` whether there is an ONNX Runtime, before they import it."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in _MODULES:
            return None
        spec = ModuleSpec(name, self, origin=__file__, is_package=name in (PACKAGE, f"{PACKAGE}.capi"))
        if name == PACKAGE and (real := installed()):
            spec.submodule_search_locations = real.submodule_search_locations
        return spec

    def exec_module(self, module: ModuleType) -> None:
        vars(module).update(_MODULES[module.__name__], __file__=__file__)

    def find_distributions(self, context: Any = None) -> Iterator[importlib.metadata.Distribution]:
        name = getattr(context, "name", None)
        if name == PACKAGE or (name is None and not installed()):
            yield _Distribution()


_FINDER = _Finder()


@final
class Replacement:
    """What `replace_onnxruntime` has done. As a context manager, it is undone at the end of the block."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def undo(self) -> None:
        """Later imports give the real ONNX Runtime. Modules that have imported Tuneline in its place keep it."""
        with _lock:
            if self not in _active:
                return
            _active.remove(self)
            _hand_down()
            if not _active:
                sys.meta_path[:] = [each for each in sys.meta_path if each is not _FINDER]
                for name in [name for name in list(sys.modules) if name.partition(".")[0] == PACKAGE]:
                    del sys.modules[name]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *problem: object) -> None:
        self.undo()


def replace_onnxruntime(
    *,
    fallback: bool = False,
    keep_samples: str | os.PathLike[str] | None = None,
    max_samples: int = 64,
    max_sample_mb: float = 512,
    **options: Any,
) -> Replacement:
    """From now on `import onnxruntime` gives Tuneline, also in the processes that `multiprocessing` starts.

    `options` are keywords of `compile` for every session. Of `dims` and `shapes`, a model takes the names that it has.
    With `fallback`, a model that Tuneline refuses runs on the real ONNX Runtime, with a FallbackWarning.
    `keep_samples` is a folder in which to keep some calls of each model, within the two limits, and a script that
    tunes them all. A second replacement overrides the first until it is undone.
    """
    allowed = COMPILE_OPTIONS - _OF_ONE_MODEL
    for name in sorted(options.keys() - allowed):
        known = nearest_first(name, [*allowed, "fallback", "keep_samples", "max_samples", "max_sample_mb"])
        raise PipelineError(f"{name}= is not an option for every session. Expected: {known}.")
    thread_count(options.get("threads"))
    if options.get("max_error") is not None:
        Limit(options["max_error"], options.get("metric"), options.get("log"))  # libraries may swallow a later error
    if isinstance(options.get("log"), str | os.PathLike):
        options["log"] = os.path.abspath(options["log"])
    sampling = None if keep_samples is None else _sampling(keep_samples, max_samples, max_sample_mb)
    return _install(Settings(options, fallback, sampling))


def _sampling(folder: object, calls: object, megabytes: object) -> Sampling:
    if not isinstance(folder, str | os.PathLike):
        raise PipelineError(f"keep_samples is the path of a folder, not {folder!r:.60}.")
    if not (isinstance(calls, int) and calls > 0 and isinstance(megabytes, int | float) and 0 < megabytes < 1e12):
        raise PipelineError(f"max_samples and max_sample_mb are numbers above 0, not {calls!r} and {megabytes!r}.")
    return Sampling(Path(folder).absolute(), calls, int(megabytes * 1e6))


def _install(settings: Settings) -> Replacement:
    with _lock:
        if not _active:
            _require_unimported()
            sys.modules.pop(PACKAGE, None)  # None there would forbid the import
            sys.meta_path.insert(0, _FINDER)
        _active.append(replacement := Replacement(settings))
        _hand_down()
    for name in _MODULES:  # so that each is an attribute of its package, as in the real one
        importlib.import_module(name)
    return replacement


def _require_unimported() -> None:
    if (real := sys.modules.get(PACKAGE)) is None:
        return
    modules = {name: each for name, each in list(sys.modules.items()) if type(each) is ModuleType}
    held = {id(real), id(getattr(real, "InferenceSession", real))}
    users = {name.partition(".")[0] for name, each in modules.items() if held & set(map(id, list(vars(each).values())))}
    by = ", ".join(map(quoted, sorted(users - {PACKAGE})))
    raise PipelineError(
        f"onnxruntime has already been imported{f' by {by}' * bool(by)}, and whatever holds it would go on using it. "
        "Call replace_onnxruntime() before that import, at the top of the program. In a notebook, restart the kernel."
    )


class _Inherited:
    """Replaces ONNX Runtime in the process that unpickles it."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def __reduce__(self) -> tuple[Any, ...]:
        import cloudpickle  # a metric or a pass may be a lambda

        return _inherit, (cloudpickle.dumps(self._settings),)


def _inherit(settings: bytes) -> _Inherited:
    inherited = _Inherited(pickle.loads(settings))
    try:
        _install(inherited._settings)
    except PipelineError as error:
        warnings.warn(f"in a worker process, {error}", stacklevel=1)
    return inherited


def _hand_down() -> None:
    """A Process takes a copy of its parent's `_config`, which a spawned child unpickles before its target."""
    config = vars(multiprocessing.current_process())["_config"]
    config.pop(__name__, None)
    if _active:
        config[__name__] = _Inherited(_active[-1]._settings)
