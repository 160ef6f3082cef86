"""Reading ONNX files and the tensors in them."""

from __future__ import annotations

import contextlib
import copy
import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError, Message

from stages.create.frontends.files import EXPORT, beside, lookalike, placeholder, read_file, reading, text_of
from stages.create.frontends.onnx.packed import PACKED, shape_of_bytes
from stages.create.frontends.onnx.parsing import FunctionKey, densify, merge_in_pieces, require_bounded
from stages.create.limits import MOST_NESTING, MOST_RANK, require_memory, require_nesting, require_shape
from stages.errors import PipelineError, UnsupportedError, quoted
from stages.host import spill
from stages.ir.dtypes import Array, DType

NO_STRINGS = (
    "Strings are not supported: encode text as numbers before the model, and give classes integer labels. "
    "Or cut strings off its end with --outputs (in Python, outputs=)."
)
_LARGEST_FILE = 2**31 - 1  # that protobuf can parse
_TENSOR_DATA: tuple[Any, ...] = ("raw_data", "float_data", "double_data", "int32_data", "int64_data", "uint64_data")
_CHECKPOINTS = (".pdparams", ".pt", ".pth", ".safetensors")
_FLOAT_BYTES = 4  # near enough for any dtype, in telling what is large


@dataclass(frozen=True)
class Source:
    proto: onnx.ModelProto
    name: str
    path: Path | None  # beside which external weights are
    # By the identity of the proto, which the entry keeps alive. All graphs of the model share these arrays.
    arrays: dict[int, tuple[onnx.TensorProto, Array]] = field(default_factory=dict, repr=False)

    @staticmethod
    def read(model: object) -> Source:
        path = None
        if isinstance(model, onnx.ModelProto):
            # Graphs are made from it for as long as the model is in use, and the caller may edit it meanwhile.
            proto = copy.deepcopy(model)
        elif isinstance(model, bytes | bytearray | memoryview):
            proto = _parse(bytes(model), "the model")
        elif isinstance(model, str | os.PathLike):
            proto = _parse(_contents(path := Path(model)), quoted(str(path)))
        else:
            raise PipelineError(
                f"a model is a path, ONNX bytes, a ModelProto, a Graph or a NetBuilder, not {type(model).__name__}."
            )
        _mend_text(proto)
        name = text_of(os.fsencode(path.stem)) if path else proto.graph.name or "model"
        source = Source(proto, name, path and path.absolute())
        require_bounded(proto.graph, source.functions)
        densify(proto, lambda tensor: source._decode(not_packed(tensor)))
        return source._without_weights()

    def __reduce__(self) -> tuple[Callable[..., Source], tuple[object, ...]]:
        """With every array that has been read, since its file may be gone. Identities do not last, and places do."""
        entries = enumerate(self.arrays.get(id(tensor)) for tensor in _tensors(self.proto))
        return _restored, (self.proto, self.name, self.path, {number: entry[1] for number, entry in entries if entry})

    def _without_weights(self) -> Source:
        """The same model, whose large tensors are in a spill file and no longer in the proto."""
        tensors = list(_weights(self.proto.graph))
        arrays = self._spilled((number, each) for number, each in enumerate(tensors) if not each.external_data)
        if not arrays:
            return self
        for number in arrays:
            for name in _TENSOR_DATA:
                tensors[number].ClearField(name)
        proto = copy.deepcopy(self.proto)  # protobuf frees nothing before the whole message
        tensors = list(_weights(proto.graph))
        entries = {id(tensors[number]): (tensors[number], array) for number, array in arrays.items()}
        return Source(proto, self.name, self.path, entries)

    def _spilled(self, numbered: Iterable[tuple[int, onnx.TensorProto]]) -> dict[int, Array]:
        """Leaves out what is small, and what cannot be read: that is an error only if the tensor is needed."""
        sizes = ((number, each, _FLOAT_BYTES * math.prod(each.dims[:MOST_RANK])) for number, each in numbered)
        large = [(number, each, nbytes) for number, each, nbytes in sizes if nbytes >= spill.LEAST_BYTES_EACH]

        def decoded() -> Iterator[tuple[int, Array]]:
            for number, tensor, _ in large:
                with contextlib.suppress(PipelineError):
                    yield number, self._decode(tensor)

        return spill.spilled(decoded()) if sum(nbytes for _, _, nbytes in large) >= spill.LEAST_BYTES else {}

    def load(self, tensors: Iterable[onnx.TensorProto]) -> None:
        """Read these ahead of `array`, together, so that those from other files go in a spill file too."""
        new = [each for each in tensors if id(each) not in self.arrays]
        for number, array in self._spilled(enumerate(new)).items():
            self.arrays.setdefault(id(new[number]), (new[number], array))

    @property
    def has_external_data(self) -> bool:
        return any(each.data_location == onnx.TensorProto.EXTERNAL for each in _tensors(self.proto))

    @cached_property
    def functions(self) -> dict[FunctionKey, onnx.FunctionProto]:
        return {(each.domain, each.name, each.overload): each for each in self.proto.functions}

    def array(self, tensor: onnx.TensorProto) -> Array:
        entry = self.arrays.get(id(tensor)) or self.arrays.setdefault(id(tensor), (tensor, self._decode(tensor)))
        return entry[1]

    def _decode(self, tensor: onnx.TensorProto) -> Array:
        owner = f"the tensor {quoted(tensor.name)}"
        is_packed = tensor.data_type in PACKED
        dtype = DType.UINT8 if is_packed else dtype_of(tensor.data_type, owner)
        require_shape(tensor.dims, dtype.itemsize, owner)
        shape = shape_of_bytes(tensor) if is_packed else tuple(tensor.dims)
        if tensor.data_location != onnx.TensorProto.EXTERNAL:
            try:
                if is_packed:
                    return np.frombuffer(tensor.raw_data or bytes(tensor.int32_data), np.uint8).reshape(shape)
                return onnx.numpy_helper.to_array(tensor)
            except (ValueError, TypeError, OverflowError):
                problem = f"its data is not that of {dtype}{list(shape)}"
                raise PipelineError(f"cannot read {owner}: {problem}.\nExport the model again.") from None
        if self.path is None:
            raise PipelineError("the model keeps its weights in other files. Pass its path, so that they can be found.")
        return _external(self.path, tensor, math.prod(shape) * dtype.itemsize, owner).view(dtype.numpy).reshape(shape)


def _restored(proto: onnx.ModelProto, name: str, path: Path | None, arrays: Mapping[int, Array]) -> Source:
    tensors, spilled = list(_tensors(proto)), spill.spilled_if_large(arrays)
    return Source(proto, name, path, {id(tensors[number]): (tensors[number], spilled[number]) for number in arrays})


def _tensors(message: Message) -> Iterator[onnx.TensorProto]:
    """Also those of attributes, branches and functions."""
    if isinstance(message, onnx.TensorProto):
        yield message
        return
    for descriptor, value in message.ListFields():
        if descriptor.type == descriptor.TYPE_MESSAGE:
            for each in [value] if isinstance(value, Message) else value:
                yield from _tensors(each)


def _weights(graph: onnx.GraphProto) -> Iterator[onnx.TensorProto]:
    """Some exporters write them as Constant nodes."""
    yield from graph.initializer
    for node in graph.node:
        if node.op_type == "Constant":
            yield from (each.t for each in node.attribute if each.HasField("t"))


def not_packed(tensor: onnx.TensorProto) -> onnx.TensorProto:
    """Refuses integers of less than a byte, for a reader that would take their bytes for them."""
    dtype_of(tensor.data_type, f"the tensor {quoted(tensor.name)}")
    return tensor


def dtype_of(code: int, owner: str) -> DType:
    try:
        return DType.of(onnx.helper.tensor_dtype_to_np_dtype(code))
    except (KeyError, UnsupportedError):
        known = code in onnx.TensorProto.DataType.values()
        name = onnx.TensorProto.DataType.Name(code).lower() if known else f"number {code}"
        advice = NO_STRINGS if code == onnx.TensorProto.STRING else f"Supported are: {', '.join(DType)}."
        advice = "That is supported only for the model's weights." if code in PACKED else advice
        raise UnsupportedError(f"{owner} has the dtype {name}. {advice}") from None


def _external(model: Path, tensor: onnx.TensorProto, nbytes: int, owner: str) -> Array:
    """Its bytes. They are read and not mapped, so that the file may be replaced while the model is in use."""
    entries = {each.key: each.value for each in tensor.external_data}
    try:
        location, offset, length = entries["location"], int(entries.get("offset", 0)), int(entries.get("length", 0))
    except (KeyError, ValueError):
        location, offset, length = "", 0, 0
    if not location or offset < 0 or length not in (0, nbytes):
        raise PipelineError(f"{owner} has {nbytes} bytes, which cannot lie at {entries}. Export the model again.")
    path = beside(model, location)
    with reading(path, "the weight file", "Keep it in the model's folder."), path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        problem = placeholder(file.read(64))
        if not problem and offset + nbytes > size:
            problem = f"is cut off: it has {size:,} bytes, and {owner} ends at {offset + nbytes:,}. Download it again"
        if problem:
            raise PipelineError(f"the weight file {quoted(str(path))} {problem}.")
        require_memory(nbytes, owner)
        file.seek(offset)
        return np.fromfile(file, np.uint8, nbytes)


def _contents(path: Path) -> bytes:
    with reading(path, "the model", "Give the path of an ONNX file or a Paddle model."):
        if path.is_dir():
            names = sorted(os.listdir(path))
            models = [name for name in names if name.lower().endswith(".onnx")]
            if not models and (checkpoints := [name for name in names if name.lower().endswith(_CHECKPOINTS)]):
                raise OSError(f"it is a folder with the checkpoint {quoted(checkpoints[0])} and no graph. {EXPORT}")
            held = f", which holds {', '.join(map(quoted, models[:8]))}" if models else " with no model in it"
            raise OSError(f"it is a folder{held}")
        if path.stat().st_size > _LARGEST_FILE:
            with path.open("rb") as file:
                too_large = "is over 2 GB, which no ONNX file can be. Export the model with external weights"
                raise PipelineError(f"{quoted(str(path))} {lookalike(file.read(1024)) or too_large}.")
    return read_file(path, "the model")


def _parse(data: bytes, label: str) -> onnx.ModelProto:
    proto = onnx.ModelProto()
    try:
        merge_in_pieces(proto, data)
        if proto.graph.output and proto.opset_import:
            return proto
    except DecodeError as error:
        if "depth" in str(error).lower() and not lookalike(data):  # protobuf's own limit, which lies above ours
            require_nesting(MOST_NESTING + 1, label)
    raise PipelineError(
        f"{label} {lookalike(data) or 'is not an ONNX model, or is cut off. Export or download it again'}."
    )


def _mend_text(model: onnx.ModelProto) -> None:
    """Protobuf gives a string that is not UTF-8 as bytes. Such names become text, and stay distinct."""
    pending: list[Message] = [model]
    while pending:
        message = pending.pop()
        fields: Iterable[tuple[Any, Any]]
        if isinstance(message, onnx.TensorProto):  # listing all of its fields would copy its data
            fields = [(each, getattr(message, each.name)) for each in _TENSOR_TEXT]
        else:
            fields = message.ListFields()
        for descriptor, value in fields:
            if descriptor.type == descriptor.TYPE_MESSAGE:
                pending += [value] if isinstance(value, Message) else value
            elif descriptor.type != descriptor.TYPE_STRING or isinstance(value, str):
                continue
            elif isinstance(value, bytes):
                setattr(message, descriptor.name, text_of(value))
            elif bytes in map(type, value):
                value[:] = list(map(text_of, value))


_TENSOR_TEXT = [onnx.TensorProto.DESCRIPTOR.fields_by_name[name] for name in ("name", "external_data")]
