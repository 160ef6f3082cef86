"""A stand-in for ONNX Runtime's Python interface: `import pipeline as onnxruntime`."""

from __future__ import annotations

import enum
import functools
import inspect
import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy.typing as npt

from pipeline.compiling.computation import Computation, compile
from pipeline.export.container import is_saved
from pipeline.serving.loaded import SavedModel, load
from stages.create.frontends.blueprint import Blueprint
from stages.errors import PipelineError, UnsupportedError, quoted
from stages.ir.dtypes import Array, DType
from stages.ir.graph import Signature, TensorType, tensor_name

if TYPE_CHECKING:
    from stages.create.frontends.onnx import Source

_PROVIDER = "CPUExecutionProvider"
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
    return [_PROVIDER]


def get_device() -> str:
    return "CPU"


def set_default_logger_severity(severity: int) -> None:
    """Accepted, and without effect: a session logs nothing."""


class InferenceSession:
    def __init__(
        self,
        path_or_bytes: str | bytes | os.PathLike[str],
        sess_options: SessionOptions | None = None,
        providers: Sequence[str | tuple[str, Mapping[Any, Any]]] | None = None,
        provider_options: Sequence[Mapping[Any, Any]] | None = None,
        **kwargs: Any,
    ) -> None:
        """`sess_options` may be ONNX Runtime's own. The keywords of `compile`, such as `log`, are passed on.

        The path may also be a saved model's.
        """
        self.set_providers(providers)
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
        if is_saved(path_or_bytes) and not isinstance(path_or_bytes, bytes):
            if others := sorted(keywords.keys() - {"threads"}):
                raise PipelineError(f"a saved model is compiled already. Leave out {others[0]}=.")
            self._model = self._declared = load(path_or_bytes, **keywords)
        else:
            self._compile(path_or_bytes, keywords)

    def _compile(self, model: str | bytes | os.PathLike[str], keywords: dict[str, Any]) -> None:
        from stages.create.frontends.onnx import OnnxBlueprint, Source  # onnx is slow to import

        self._source = source = Source.read(model)
        self._declared = blueprint = OnnxBlueprint(source)
        self._overridable = blueprint.overridable()
        symbols = {dim for each in blueprint.inputs.values() for dim in each.shape or ()}
        dims = {name: size for name, size in getattr(self._options, "_dims", {}).items() if name in symbols}
        self._sizes = dict(keywords.setdefault("dims", dims) or {})
        self._model = compile(blueprint, **keywords)
        # Initialisers are folded and packed, so those that the caller feeds need a model in which they are inputs.
        self._variant = functools.lru_cache(_VARIANTS)(
            lambda overridden: compile(OnnxBlueprint(source, overridden=overridden), **keywords)
        )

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
        return [_PROVIDER]

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {_PROVIDER: {}}

    def set_providers(
        self,
        providers: Sequence[str | tuple[str, Mapping[Any, Any]]] | None = None,
        provider_options: Sequence[Mapping[Any, Any]] | None = None,
    ) -> None:
        """Like ONNX Runtime, it warns of providers that it lacks and goes on with the CPU."""
        listed = () if providers is None else providers if isinstance(providers, list | tuple) else [providers]
        for provider in listed:
            name = provider[0] if isinstance(provider, list | tuple) and provider else provider
            if not isinstance(name, str):
                raise PipelineError(f"a provider is a name, or a pair of a name and options, not {provider!r:.60}.")
            if name != _PROVIDER:
                warnings.warn(f"the provider {name} is not available, so the model runs on the CPU.", stacklevel=3)

    def get_session_options(self) -> SessionOptions:
        return self._options
