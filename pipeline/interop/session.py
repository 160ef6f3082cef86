"""A stand-in for ONNX Runtime's Python interface: `import pipeline as onnxruntime`."""

from __future__ import annotations

import contextlib
import copy
import enum
import functools
import inspect
import itertools
import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy.typing as npt

from pipeline.compiling.computation import Computation, compile
from pipeline.export.container import is_saved
from pipeline.serving.loaded import SavedModel, load
from stages.create.frontends.blueprint import Blueprint
from stages.errors import PipelineError, UnsupportedError, quoted
from stages.host.gpu import find_gpu
from stages.ir.dtypes import Array, DType
from stages.ir.graph import Signature, TensorType, tensor_name

if TYPE_CHECKING:
    from stages.create.frontends.onnx import Source

_CPU, _CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
_TARGETS = {_CPU: "cpu", _CUDA: "cuda"}
_Providers: TypeAlias = Sequence[str | tuple[str, Mapping[Any, Any]]] | None
_TYPE_NAMES = {DType.FLOAT32: "float", DType.FLOAT64: "double"}
_COMPILE_OPTIONS = inspect.signature(compile).parameters.keys() - {"model"}
_VARIANTS = 4  # sets of overridden initialisers whose compiled models are kept


class GraphOptimizationLevel(enum.IntEnum):
    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(enum.IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


@dataclass
class RunOptions:
    """Accepted, and without effect."""

    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""

    def add_run_config_entry(self, key: str, value: str) -> None:
        pass


@dataclass
class SessionOptions:
    """The thread count and the sizes of free dimensions are honoured. The rest steers only ONNX Runtime's insides."""

    intra_op_num_threads: int = 0
    inter_op_num_threads: int = 0
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_profiling: bool = False
    log_severity_level: int = -1
    _dims: dict[str, int] = field(default_factory=dict, init=False)
    _entries: dict[str, str] = field(default_factory=dict, init=False)

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        self._dims[name] = size

    def add_session_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        if key not in self._entries:
            raise PipelineError(f"the session options have no entry {quoted(key)}.")
        return self._entries[key]


@dataclass(frozen=True)
class NodeArg:
    name: str
    type: str
    shape: list[int | str | None]


@dataclass(frozen=True)
class ModelMetadata:
    producer_name: str
    graph_name: str
    graph_description: str
    domain: str
    description: str
    version: int
    custom_metadata_map: dict[str, str]


def get_available_providers() -> list[str]:
    with contextlib.suppress(PipelineError):
        find_gpu()
        return [_CUDA, _CPU]
    return [_CPU]


def get_device() -> str:
    """The best that a session can have here. Its own `get_providers` says what it uses."""
    return "GPU" if _CUDA in get_available_providers() else "CPU"


def _provider_of(target: object) -> str:
    return _CUDA if str(target).startswith("cuda") else _CPU


def _choose(providers: _Providers, options: Sequence[Mapping[Any, Any]] | None, fixed: str | None) -> str:
    """The `fixed` one, or else the first that is available. It warns of those that it passes over."""
    listed = () if providers is None else providers if isinstance(providers, list | tuple) else [providers]
    asked: dict[str, Any] = {}
    for provider, own in itertools.zip_longest(listed, list(options or ())[: len(listed)]):
        name, *rest = provider if isinstance(provider, list | tuple) and provider else [provider]
        if not isinstance(name, str):
            raise PipelineError(f"a provider is a name, or a pair of a name and options, not {provider!r:.60}.")
        asked[name] = rest[0] if rest else own
    available = get_available_providers() if _CUDA in asked else [_CPU]
    chosen = fixed or next((name for name in asked if name in available), _CPU)
    if chosen == _CUDA and isinstance(own := asked.get(_CUDA), Mapping) and str(own.get("device_id", 0)) != "0":
        raise UnsupportedError("Tuneline runs on GPU 0. Leave out device_id, and choose with CUDA_VISIBLE_DEVICES.")
    for name in itertools.takewhile(chosen.__ne__, asked):
        why = "is not the one that the model is compiled for" if name in available else "is not available"
        where = "GPU" if chosen == _CUDA else "CPU"
        warnings.warn(f"the provider {name} {why}, so the model runs on the {where}.", stacklevel=3)
    return chosen


def set_default_logger_severity(severity: int) -> None:
    """Accepted, and without effect: a session logs nothing."""


class InferenceSession:
    def __init__(
        self,
        path_or_bytes: str | bytes | os.PathLike[str],
        sess_options: SessionOptions | None = None,
        providers: _Providers = None,
        provider_options: Sequence[Mapping[Any, Any]] | None = None,
        **kwargs: Any,
    ) -> None:
        """`sess_options` may be ONNX Runtime's own. The keywords of `compile`, such as `log`, are passed on.

        The path may also be a saved model's. That, or else `target`, or else `providers` decide where it runs.
        """
        saved = path_or_bytes if is_saved(path_or_bytes) and not isinstance(path_or_bytes, bytes) else None
        self._fixed = _CPU if saved else _provider_of(kwargs["target"]) if "target" in kwargs else None
        provider = _choose(providers, provider_options, self._fixed)
        if "outputs" in kwargs:
            raise PipelineError("a session has the model's own outputs. To choose others, use pipeline.compile.")
        self._options = sess_options or SessionOptions()
        if not hasattr(self._options, "intra_op_num_threads"):
            raise PipelineError(f"sess_options must be SessionOptions, not {sess_options!r}. Did you mean providers=?")
        keywords = {
            "threads": self._options.intra_op_num_threads or None,
            **{key: kwargs[key] for key in kwargs.keys() & _COMPILE_OPTIONS},
        }
        self._model: Computation | SavedModel
        self._declared: Blueprint | SavedModel
        self._source: Source | None = None
        self._overridable: Mapping[str, Signature] = {}
        self._sizes: dict[Any, int] = {}
        if saved:
            if others := sorted(keywords.keys() - {"threads", "seed"}):
                raise PipelineError(f"a saved model is compiled already. Leave out {others[0]}=.")
            self._model = self._declared = load(saved, **keywords)
        else:
            self._open(path_or_bytes, keywords)
            self._compile(provider)

    def _open(self, model: str | bytes | os.PathLike[str], keywords: dict[str, Any]) -> None:
        from stages.create.frontends.onnx import OnnxBlueprint, Source  # onnx is slow to import

        self._source = source = Source.read(model)
        self._declared = blueprint = OnnxBlueprint(source)
        self._overridable = blueprint.overridable()
        symbols = {dim for each in blueprint.inputs.values() for dim in each.shape or ()}
        dims = {name: size for name, size in getattr(self._options, "_dims", {}).items() if name in symbols}
        given = dict(keywords.setdefault("dims", dims) or {})
        self._sizes = {name: size for name, size in given.items() if not isinstance(size, range)}
        self._keywords = keywords

    def _compile(self, provider: str) -> None:
        assert not isinstance(self._declared, SavedModel)
        keywords = self._keywords if self._fixed else {**self._keywords, "target": _TARGETS[provider]}
        self._model, self._keywords = compile(self._declared, **keywords), keywords
        vars(self).pop("_variant", None)

    @functools.cached_property
    def _variant(self) -> Callable[[frozenset[str]], Computation]:
        """Initialisers are folded and packed, so those that the caller feeds need a model in which they are inputs."""
        from stages.create.frontends.onnx import OnnxBlueprint

        source, keywords = self._source, self._keywords
        assert source
        return functools.lru_cache(_VARIANTS)(
            lambda overridden: compile(OnnxBlueprint(source, overridden=overridden), **keywords)
        )

    def __getstate__(self) -> dict[str, Any]:
        state = {name: value for name, value in vars(self).items() if name != "_variant"}
        if not isinstance(options := self._options, SessionOptions):  # ONNX Runtime's own cannot be pickled
            state["_options"] = SessionOptions(options.intra_op_num_threads)
        return state

    def __deepcopy__(self, memo: object) -> Self:
        """Nothing alters a session's model, so copies share it."""
        return copy.copy(self)

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, npt.ArrayLike],
        run_options: RunOptions | None = None,
    ) -> list[Array]:
        """The outputs that are named, or all of them."""
        known = self._declared.outputs
        if isinstance(output_names, str) or not isinstance(input_feed, Mapping):
            raise PipelineError("run takes a list of output names, or None, and then a mapping from name to array.")
        for name in output_names or ():
            if tensor_name(name) not in known:
                raise PipelineError(f"the model has no output {quoted(name)}. It has: {', '.join(map(quoted, known))}.")
        overridden = frozenset(self._overridable).intersection(input_feed)
        outputs = (self._variant(overridden) if overridden else self._model).run(input_feed)
        return [outputs[name] for name in output_names or known]

    def get_inputs(self) -> list[NodeArg]:
        return self._arguments(self._declared.inputs)

    def get_outputs(self) -> list[NodeArg]:
        return self._arguments(self._declared.outputs)

    def get_overridable_initializers(self) -> list[NodeArg]:
        return self._arguments(self._overridable)

    def _arguments(self, signatures: Mapping[str, Signature | TensorType]) -> list[NodeArg]:
        return [
            NodeArg(
                name,
                f"tensor({_TYPE_NAMES.get(each.dtype, each.dtype)})",
                [self._sizes.get(dim, dim) for dim in each.shape or ()],
            )
            for name, each in signatures.items()
        ]

    def get_modelmeta(self) -> ModelMetadata:
        if self._source is None:
            raise UnsupportedError("a saved model does not keep the ONNX file's metadata. Read that from the file.")
        model = self._source.proto
        return ModelMetadata(
            model.producer_name,
            model.graph.name,
            model.graph.doc_string,
            model.domain,
            model.doc_string,
            model.model_version if model.HasField("model_version") else 2**63 - 1,  # as ONNX Runtime says "none"
            {each.key: each.value for each in model.metadata_props},
        )

    def get_providers(self) -> list[str]:
        """Only one, since no operator falls back to another."""
        return [_provider_of(self._model.target)]

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {name: {"device_id": "0"} if name == _CUDA else {} for name in self.get_providers()}

    def set_providers(
        self, providers: _Providers = None, provider_options: Sequence[Mapping[Any, Any]] | None = None
    ) -> None:
        """The model is compiled again if that moves it to another device."""
        if (provider := _choose(providers, provider_options, self._fixed)) not in self.get_providers():
            self._compile(provider)

    def get_session_options(self) -> SessionOptions:
        return self._options
