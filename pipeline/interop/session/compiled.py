"""A session's model on Tuneline, whose errors are those that ONNX Runtime has for the same mistakes."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from pipeline.compiling.computation import Computation, compile
from pipeline.export.container import is_saved
from pipeline.export.files import replacing
from pipeline.interop.session.errors import error, raising, refusal, translated
from pipeline.interop.session.options import SessionOptions, require_supported
from pipeline.interop.session.providers import CPU, TARGETS, ProviderOptions, Providers, choose, provider_of
from pipeline.interop.session.values import NodeArg, type_name
from pipeline.serving.loaded import SavedModel, load
from stages.create.frontends import output_names
from stages.create.frontends.blueprint import Blueprint
from stages.errors import PipelineError, UnsupportedError, quoted
from stages.ir.dtypes import Array
from stages.ir.graph import Signature, TensorType, tensor_name
from stages.ir.metadata import ModelMetadata
from stages.run.executable import OUT_OF_RANGE

if TYPE_CHECKING:
    from stages.create.frontends.onnx import Source

ModelFile: TypeAlias = str | bytes | os.PathLike[str]
_VARIANTS = 4  # sets of overridden initialisers whose compiled models are kept
_SAVED_KEYWORDS = {"threads", "seed"}


class CompiledModel:
    """`own` are the session's keywords of `compile`. They win over `shared`, which are meant for many models.

    Of those, a model takes what applies to it. With `is_strict`, an array of another dtype is refused, not converted.
    """

    def __init__(
        self,
        model: ModelFile,
        options: SessionOptions,
        providers: Providers,
        provider_options: ProviderOptions,
        own: Mapping[str, Any],
        shared: Mapping[str, Any],
        is_strict: bool,
    ) -> None:
        require_supported(options)
        self.keywords = keywords = {"threads": options.intra_op_num_threads or None, **shared, **own}
        saved = model if is_saved(model) and not isinstance(model, bytes) else None
        self._fixed = CPU if saved else provider_of(keywords["target"]) if "target" in keywords else None
        provider = choose(providers, provider_options, self._fixed)
        self._model: Computation | SavedModel
        self._declared: Blueprint | SavedModel
        self.source: Source | None = None
        self._overridable: Mapping[str, Signature] = {}
        self._sizes: dict[Any, int] = {}
        if saved:
            if others := sorted(own.keys() - _SAVED_KEYWORDS):
                raise error("InvalidArgument", f"a saved model is compiled already. Leave out {others[0]}=.")
            with raising(_unreadable(saved)):
                self._model = self._declared = load(saved, **{key: keywords.get(key) for key in _SAVED_KEYWORDS})
        else:
            self._open(model, options, own)
            self._compile(provider)
        if options.optimized_model_filepath:
            self._copy(model, Path(options.optimized_model_filepath))
        self._dtypes = {name: each.dtype.numpy for name, each in self._declared.inputs.items() if is_strict}

    def _open(self, model: ModelFile, options: SessionOptions, own: Mapping[str, Any]) -> None:
        from stages.create.frontends.onnx import OnnxBlueprint, Source  # onnx is slow to import

        with raising(_unreadable(model)):
            self.source = source = Source.read(model)
        _size_denoted(source, options._denoted)
        keywords = self.keywords
        try:
            self._declared = blueprint = OnnxBlueprint(source, output_names(keywords.pop("outputs", None)))
            self._overridable = blueprint.overridable()
        except PipelineError as cause:
            raise translated(_fault_of(source, cause), cause) from None
        symbols = {dim for each in blueprint.inputs.values() for dim in each.shape or ()}
        if "dims" not in own:
            dims = {**options._dims, **(keywords.get("dims") or {})}
            keywords["dims"] = {name: size for name, size in dims.items() if name in symbols}
        if "shapes" not in own:
            shapes = keywords.get("shapes") or {}
            keywords["shapes"] = {name: shape for name, shape in shapes.items() if name in blueprint.inputs}
        self._sizes = {name: size for name, size in dict(keywords["dims"] or {}).items() if not isinstance(size, range)}

    def _compile(self, provider: str) -> None:
        assert self.source and not isinstance(self._declared, SavedModel)
        keywords = self.keywords if self._fixed else {**self.keywords, "target": TARGETS[provider]}
        try:
            self._model, self.keywords = compile(self._declared, **keywords), keywords
        except PipelineError as cause:
            raise translated(_fault_of(self.source, cause), cause) from None
        vars(self).pop("_variant", None)

    def _copy(self, model: ModelFile, path: Path) -> None:
        """Programs open the optimised model later on, and the model itself gives the same results."""
        if (data := self.whole_file(model)) is None:
            raise refusal("optimized_model_filepath needs a model that is one ONNX file. Leave it out.")
        with raising("Fail"), replacing(path) as partial:
            partial.write_bytes(data)

    def whole_file(self, model: Any) -> bytes | None:
        """The bytes of what was opened, unless it is a saved model or has weights in other files."""
        if self.source is None or self.source.has_external_data:
            return None
        if isinstance(model, str | os.PathLike):
            return Path(model).read_bytes() if os.path.isfile(model) else None  # a pipe can be read only once
        return bytes(model.SerializeToString() if hasattr(model, "SerializeToString") else model)

    @functools.cached_property
    def _variant(self) -> Callable[[frozenset[str]], Computation]:
        """Initialisers are folded and packed, so those that the caller feeds need a model in which they are inputs."""
        from stages.create.frontends.onnx import OnnxBlueprint

        source, outputs, keywords = self.source, list(self._declared.outputs), self.keywords
        assert source
        return functools.lru_cache(_VARIANTS)(
            lambda overridden: compile(OnnxBlueprint(source, outputs, overridden), **keywords)
        )

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_variant"}

    def run(self, names: Sequence[str] | None, feed: Mapping[str, Any]) -> list[Array]:
        known = self._declared.outputs
        try:
            for name in names or ():
                if tensor_name(name) not in known:
                    listed = ", ".join(map(quoted, known))
                    raise error("InvalidArgument", f"the model has no output {quoted(name)}. It has: {listed}.")
            for name, dtype in self._dtypes.items():
                if type(array := feed.get(name)) is np.ndarray and array.dtype != dtype:
                    raise error("InvalidArgument", f"{quoted(name)} must be {dtype}, and is {array.dtype}.")
            overridden = self._overridable and frozenset(self._overridable).intersection(feed)
            outputs = (self._variant(frozenset(overridden)) if overridden else self._model).run(feed)
        except PipelineError as cause:
            raise translated(self._mistake_in(feed, cause), cause) from None
        return [outputs[name] for name in names or known]

    def _mistake_in(self, feed: Mapping[str, Any], cause: PipelineError) -> str:
        """A feed that breaks the model's declarations is an invalid argument. One that an operator refuses fails."""
        if isinstance(cause, UnsupportedError):
            return "NotImplemented"
        if not feed.keys() >= self._declared.inputs.keys():
            return "ValueError"
        declared = {**self._overridable, **self._model.inputs}
        fits = all(name in declared and _fits(value, declared[name]) for name, value in feed.items())
        return "Fail" if fits and not str(cause).endswith(OUT_OF_RANGE) else "InvalidArgument"

    def get_inputs(self) -> list[NodeArg]:
        is_sized = self.keywords.get("shapes")
        return self._arguments(self._model.inputs if is_sized else self._declared.inputs)

    def get_outputs(self) -> list[NodeArg]:
        return self._arguments(self._declared.outputs)

    def get_overridable_initializers(self) -> list[NodeArg]:
        return self._arguments(self._overridable)

    def _arguments(self, signatures: Mapping[str, Signature | TensorType]) -> list[NodeArg]:
        return [
            NodeArg(name, type_name(each.dtype), [self._sizes.get(dim, dim) for dim in each.shape or ()])
            for name, each in signatures.items()
        ]

    def get_modelmeta(self) -> ModelMetadata:
        if self._declared.metadata is None:
            raise refusal("the saved model has no metadata. Compile it again, from an ONNX file.")
        return self._declared.metadata

    def get_providers(self) -> list[str]:
        """Only one, since no operator falls back to another."""
        return [provider_of(self._model.target)]

    def set_providers(self, providers: Providers, provider_options: ProviderOptions) -> None:
        if (provider := choose(providers, provider_options, self._fixed)) not in self.get_providers():
            self._compile(provider)


def _size_denoted(source: Source, sizes: Mapping[str, int]) -> None:
    for each in source.proto.graph.input:
        for dim in each.type.tensor_type.shape.dim:
            if dim.denotation.lower() in sizes and not dim.HasField("dim_value"):
                dim.dim_value = sizes[dim.denotation.lower()]


def _unreadable(model: object) -> str:
    """The kind of error for a model that cannot be read."""
    if isinstance(model, str | os.PathLike):
        return "InvalidProtobuf" if os.path.exists(model) else "NoSuchFile"
    if isinstance(model, bytes | bytearray | memoryview):
        return "InvalidProtobuf" if len(model) else "InvalidArgument"
    return "InvalidGraph" if hasattr(model, "SerializeToString") else "TypeError"


def _fault_of(source: Source, cause: PipelineError) -> str:
    """The kind of error for a model that was read. What ONNX does not define is told from what Tuneline lacks."""
    from onnx import defs

    model, local = source.proto, {key[:2] for key in source.functions}
    if not isinstance(cause, UnsupportedError):
        made = {"", *(each.name for each in model.graph.input), *(each.name for each in model.graph.initializer)}
        made.update(name for node in model.graph.node for name in node.output)
        return "Fail" if all(made.issuperset(node.input) for node in model.graph.node) else "InvalidArgument"
    if any(not each.domain and each.version > defs.onnx_opset_version() for each in model.opset_import):
        return "Fail"
    for node in model.graph.node:
        is_defined = defs.has(node.op_type, node.domain) or (node.domain, node.op_type) in local
        if not is_defined and node.domain != "com.microsoft":
            return "Fail" if node.domain else "InvalidGraph"
    return "NotImplemented"


def _fits(value: Any, declared: Signature | TensorType) -> bool:
    if not isinstance(value, np.ndarray):
        try:
            value = np.asarray(value, declared.dtype.numpy)
        except (TypeError, ValueError, OverflowError, RuntimeError):
            return False
    if declared.shape is None:
        return bool(value.dtype == declared.dtype.numpy)
    sizes = zip(value.shape, declared.shape, strict=False)
    is_shaped = value.ndim == len(declared.shape) and all(a == b for a, b in sizes if isinstance(b, int))
    return is_shaped and bool(value.dtype == declared.dtype.numpy)
