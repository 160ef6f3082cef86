"""A session's model on the real ONNX Runtime, which is imported where no other code can see it."""

from __future__ import annotations

import builtins
import contextlib
import enum
import functools
import importlib.util
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

import numpy as np

from pipeline.interop.session.errors import CAPI, error
from pipeline.interop.session.options import SessionOptions
from pipeline.interop.session.providers import ProviderOptions, Providers
from pipeline.interop.session.values import NodeArg, OrtValue
from stages.host.forks import unforked
from stages.ir.dtypes import Array
from stages.ir.metadata import ModelMetadata

PACKAGE = "onnxruntime"
_lock = threading.Lock()
_modules: dict[str, ModuleType] = {}  # in place of sys.modules, where other threads must go on finding the stand-in


def installed() -> ModuleSpec | None:
    spec = PathFinder.find_spec(PACKAGE)
    return spec if spec and spec.origin else None


def real_onnxruntime() -> Any:
    """Raises ImportError if it is not installed."""
    with unforked(), _lock:
        imported = sys.modules.get(PACKAGE)
        is_real = isinstance(getattr(imported, "__loader__", None), SourceFileLoader)
        return imported if is_real else _load(PACKAGE)


def _load(name: str) -> ModuleType:
    parent, _, last = name.rpartition(".")
    path = getattr(_load(parent), "__path__", []) if parent else None
    if name in _modules:
        return _modules[name]
    if not (spec := PathFinder.find_spec(name, path) if parent else installed()) or not spec.loader:
        raise ModuleNotFoundError(f"No module named {name!r}", name=name)
    public = sys.modules.get(name)
    _modules[name] = module = importlib.util.module_from_spec(spec)
    if sys.modules.get(name) is module and public:  # an extension module may enter itself
        sys.modules[name] = public
    vars(module)["__builtins__"] = {**vars(builtins), "__import__": _import}
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del _modules[name]
        raise
    if parent:
        setattr(_modules[parent], last, module)
    return module


def _import(name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> ModuleType:
    """The import statement of the private modules."""
    absolute = importlib.util.resolve_name("." * level + name, globals["__package__"]) if level else name
    if absolute.partition(".")[0] != PACKAGE:
        return builtins.__import__(name, globals, locals, fromlist, level)
    module = _load(absolute)
    for member in fromlist or ():
        if member != "*" and not hasattr(module, member):
            with contextlib.suppress(ModuleNotFoundError):  # the statement itself then says what is missing
                _load(f"{absolute}.{member}")
    return module if fromlist else _modules[PACKAGE]


@contextlib.contextmanager
def _with_our_errors() -> Iterator[None]:
    """The caller catches the stand-in's classes."""
    try:
        yield
    except Exception as cause:
        kind = type(cause).__name__
        if kind in CAPI or type(cause) in (ValueError, TypeError, RuntimeError):
            raise error(kind, str(cause)) from None
        raise


class FallbackModel:
    def __init__(
        self, model: Any, options: SessionOptions, providers: Providers, provider_options: ProviderOptions
    ) -> None:
        self._arguments, self._real = (model, options, providers, provider_options), real_onnxruntime()
        with _with_our_errors():
            self._options, self._borrowed = self._real_options(options)
            self._session = self._real.InferenceSession(model, self._options, providers, provider_options)

    def __reduce__(self) -> tuple[Any, ...]:
        return FallbackModel, self._arguments

    def _real_options(self, ours: SessionOptions) -> tuple[Any, list[Any]]:
        """Also the values whose memory they only borrow."""
        theirs = self._real.SessionOptions()
        for name, value in vars(ours).items():
            if not name.startswith("_") and name != "enable_profiling" and hasattr(theirs, name):
                is_member = isinstance(value, enum.Enum)
                setattr(theirs, name, getattr(type(getattr(theirs, name)), value.name) if is_member else value)
        calls = [
            *(("add_free_dimension_override_by_name", each) for each in ours._dims.items()),
            *(("add_free_dimension_override_by_denotation", each) for each in ours._denoted.items()),
            *(("add_session_config_entry", each) for each in ours._entries.items()),
            *((method, [self._real_value(each) for each in arguments]) for method, arguments in ours._foreign),
        ]
        for method, arguments in calls:
            getattr(theirs, method)(*arguments)
        return theirs, calls

    def _real_value(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._real_value(each) for each in value]
        return self._real.OrtValue.ortvalue_from_numpy(value.numpy()) if isinstance(value, OrtValue) else value

    def run(self, names: Sequence[str] | None, feed: Mapping[str, Any]) -> list[Array]:
        arrays = {name: np.asarray(each) if isinstance(each, OrtValue) else each for name, each in feed.items()}
        with _with_our_errors():
            return list(self._session.run(names, arrays))

    def get_inputs(self) -> list[NodeArg]:
        return _described(self._session.get_inputs())

    def get_outputs(self) -> list[NodeArg]:
        return _described(self._session.get_outputs())

    def get_overridable_initializers(self) -> list[NodeArg]:
        return _described(self._session.get_overridable_initializers())

    def get_modelmeta(self) -> ModelMetadata:
        theirs = functools.partial(getattr, self._session.get_modelmeta())
        return ModelMetadata(*map(theirs, ModelMetadata.__dataclass_fields__))

    def get_providers(self) -> list[str]:
        return list(self._session.get_providers())

    def set_providers(self, providers: Providers, provider_options: ProviderOptions) -> None:
        with _with_our_errors():
            self._session.set_providers(providers, provider_options)
        self._arguments = (*self._arguments[:2], providers, provider_options)


def _described(arguments: Sequence[Any]) -> list[NodeArg]:
    return [NodeArg(each.name, each.type, each.shape) for each in arguments]
