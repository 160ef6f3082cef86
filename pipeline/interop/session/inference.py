"""The session, which gives one model all of ONNX Runtime's ways to be called."""

from __future__ import annotations

import contextlib
import copy
import functools
import inspect
import os
import sys
import warnings
import weakref
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, Self

import numpy.typing as npt

from pipeline.compiling.computation import compile
from pipeline.compiling.selection import callers_level
from pipeline.interop.session import environment
from pipeline.interop.session.compiled import CompiledModel, ModelFile
from pipeline.interop.session.errors import CAPI, error
from pipeline.interop.session.fallback import FallbackModel
from pipeline.interop.session.options import RunOptions, SessionOptions, own_options, terminable
from pipeline.interop.session.profiling import Profiler
from pipeline.interop.session.providers import CUDA, ProviderOptions, Providers
from pipeline.interop.session.sampling import Sampler, Sampling
from pipeline.interop.session.values import IOBinding, NodeArg, OrtValue
from stages.errors import FallbackWarning, JobError, LogError, PipelineError, UnsupportedError, quoted
from stages.host.forks import unforked
from stages.ir.dtypes import Array
from stages.ir.metadata import ModelMetadata

COMPILE_OPTIONS = inspect.signature(compile).parameters.keys() - {"model"}
#: These are the caller's to mend, and no reason to fall back.
_NO_REFUSALS = LogError, JobError, TypeError, CAPI["NoSuchFile"]
_ASYNC_THREADS = 4


@dataclass(frozen=True)
class Settings:
    """What `replace_onnxruntime` gives to every session."""

    keywords: Mapping[str, Any] = field(default_factory=dict)  # of `compile`
    fallback: bool = False
    sampling: Sampling | None = None


class InferenceSession:
    _is_strict = False  # about the dtypes of inputs, as ONNX Runtime is

    def __init__(
        self,
        path_or_bytes: ModelFile,
        sess_options: SessionOptions | None = None,
        providers: Providers = None,
        provider_options: ProviderOptions = None,
        **kwargs: Any,
    ) -> None:
        """`sess_options` may be ONNX Runtime's own. The keywords of `compile`, such as `log`, are passed on.

        The path may also be a saved model's. That, or else `target`, or else `providers` decide where it runs.
        """
        settings, model = self._settings(), path_or_bytes
        own = {key: kwargs[key] for key in kwargs.keys() & COMPILE_OPTIONS}
        shared = {**environment.defaults, **settings.keywords}
        keywords = shared | own
        self._sess_options = options = own_options(sess_options)
        self._model_path = os.fspath(model) if isinstance(model, str | os.PathLike) else None
        self._sampler: Sampler | None = None
        self._profiler = Profiler(options.profile_file_prefix) if options.enable_profiling else None
        self._fallback: Callable[[], FallbackModel] | None = None
        if settings.fallback and "outputs" not in own:
            lasting = os.path.abspath(self._model_path) if self._model_path else model
            theirs = copy.copy(options)
            theirs.intra_op_num_threads = keywords.get("threads") or options.intra_op_num_threads
            self._fallback = functools.partial(FallbackModel, lasting, theirs, providers, provider_options)
        with self._timing("session_initialization"):
            try:
                self._use(CompiledModel(model, options, providers, provider_options, own, shared, self._is_strict))
            except PipelineError as cause:
                may_be_a_gap = keywords.get("strict") and isinstance(cause, CAPI["Fail"])  # in the log
                if isinstance(cause, _NO_REFUSALS) or (may_be_a_gap and not isinstance(cause, UnsupportedError)):
                    raise
                self._use(self._fall_back(cause))
        if settings.sampling and isinstance(self._engine, CompiledModel) and self._engine.source:
            outputs = [each.name for each in self.get_outputs() if "outputs" in own]
            self._sampler = Sampler(settings.sampling, model, self._engine, outputs)
        if self._profiler:
            self._write_profile = weakref.finalize(self, self._profiler.write)

    def _settings(self) -> Settings:
        return Settings()

    def _timing(self, name: str) -> contextlib.AbstractContextManager[None]:
        return profiler.timing(name) if (profiler := self._profiler) else contextlib.nullcontext()

    def _use(self, engine: CompiledModel | FallbackModel) -> None:
        """Libraries read these private attributes of ONNX Runtime's session, and `_model_path`."""
        self._engine = engine
        self._providers, self._provider_options = self.get_providers(), self.get_provider_options()

    def _fall_back(self, cause: PipelineError) -> FallbackModel:
        """Raises `cause` unless there is a fallback that takes the model."""
        if not self._fallback:
            raise cause
        try:
            engine = self._fallback()
        except ImportError as problem:
            cause.args = (f"{cause}\nThere is nothing to fall back to ({problem}). Run pip install onnxruntime.",)
            raise cause from None
        except PipelineError as problem:
            cause.args = (f"{cause}\nONNX Runtime refuses it too: {problem}",)
            raise cause from None
        name, why = quoted(self._model_path) if self._model_path else "a model", str(cause).partition("\n")[0]
        warnings.warn(f"{name} runs on ONNX Runtime, because {why}", FallbackWarning, stacklevel=callers_level())
        return engine

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_write_profile"} | {"_profiler": None}

    def __copy__(self) -> Self:
        """Nothing alters a session's model, so copies share it."""
        other = object.__new__(type(self))
        vars(other).update(InferenceSession.__getstate__(self))
        return other

    def __deepcopy__(self, memo: object) -> Self:
        return self.__copy__()

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, npt.ArrayLike],
        run_options: RunOptions | None = None,
    ) -> list[Array]:
        """The outputs that are named, or all of them."""
        if isinstance(output_names, str) or not (type(input_feed) is dict or isinstance(input_feed, Mapping)):
            raise error("TypeError", "run takes a list of output names, or None, and a mapping from name to array.")
        if run_options is None and not self._profiler:
            outputs = self._run(output_names, input_feed)
        else:
            with terminable(run_options), self._timing("model_run"):
                outputs = self._run(output_names, input_feed)
        if sampler := self._sampler:
            sampler.offer(input_feed)
        return outputs

    def _run(self, names: Sequence[str] | None, feed: Mapping[str, Any]) -> list[Array]:
        engine = self._engine
        try:
            return engine.run(names, feed)
        except UnsupportedError as cause:  # a model that is compiled for each size may be refused only now
            if self._engine is engine:
                self._use(self._fall_back(cause))
                self._sampler = None
            return self._engine.run(names, feed)

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        feed = {name: each.numpy() for name, each in input_dict_ort_values.items()}
        return list(map(OrtValue, InferenceSession.run(self, output_names, feed, run_options)))

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, npt.ArrayLike],
        callback: Callable[[list[Array], Any, str], object],
        user_data: Any,
        run_options: RunOptions | None = None,
    ) -> None:
        """Another thread calls `callback(outputs, user_data, error)`. The error is a message, or empty."""
        feed = dict(input_feed)

        def call() -> None:
            try:
                outputs, problem = InferenceSession.run(self, output_names, feed, run_options), ""
            except Exception as cause:
                outputs, problem = [], str(cause) or repr(cause)
            try:
                callback(outputs, user_data, problem)
            except Exception as cause:  # nobody waits for this thread's result
                sys.excepthook(type(cause), cause, cause.__traceback__)

        with unforked():
            _executor(os.getpid()).submit(call)

    def io_binding(self) -> IOBinding:
        return IOBinding(self)

    def run_with_iobinding(self, iobinding: IOBinding, run_options: RunOptions | None = None) -> None:
        if not (names := list(iobinding._buffers)):
            raise error("RuntimeError", "no output is bound. Call bind_output first.")
        try:
            outputs = InferenceSession.run(self, names, iobinding._inputs, run_options)
        except PipelineError as cause:
            ours = UnsupportedError if isinstance(cause, UnsupportedError) else PipelineError
            raise error("RuntimeError", str(cause), ours) from None
        iobinding._deliver(dict(zip(names, outputs, strict=True)))

    def get_inputs(self) -> list[NodeArg]:
        return self._engine.get_inputs()

    def get_outputs(self) -> list[NodeArg]:
        return self._engine.get_outputs()

    def get_overridable_initializers(self) -> list[NodeArg]:
        return self._engine.get_overridable_initializers()

    def get_modelmeta(self) -> ModelMetadata:
        return copy.deepcopy(self._engine.get_modelmeta())

    def get_providers(self) -> list[str]:
        return self._engine.get_providers()

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {name: {"device_id": "0"} if name == CUDA else {} for name in self.get_providers()}

    def set_providers(self, providers: Providers = None, provider_options: ProviderOptions = None) -> None:
        """The model is compiled again if that moves it to another device."""
        engine = copy.copy(self._engine)  # the session's copies stay where they are
        engine.set_providers(providers, provider_options)
        self._use(engine)

    def get_session_options(self) -> SessionOptions:
        return self._sess_options

    def disable_fallback(self) -> None:
        """Accepted, and without effect: a session never moves to another provider by itself."""

    def enable_fallback(self) -> None:
        """Accepted, and without effect."""

    def end_profiling(self) -> str:
        """Write the profile and give its path, which is empty if none is being taken."""
        profiler, self._profiler = self._profiler, None
        return (self._write_profile() or "") if profiler else ""

    def get_profiling_start_time_ns(self) -> int:
        return self._profiler.start_ns if self._profiler else 0


@functools.cache
def _executor(process: int) -> ThreadPoolExecutor:
    """A forked child has none of its parent's threads."""
    return ThreadPoolExecutor(_ASYNC_THREADS, "tuneline-session")
