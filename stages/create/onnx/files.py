"""Reading ONNX files and the tensors in them."""

from __future__ import annotations

import copy
import os
from dataclasses import dataclass, field
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError

from stages.ir.dtypes import Array, DType
from stages.ir.graph import quoted
from store.errors import PipelineError, UnsupportedError

_LOOKALIKES = {
    b"version https://git-lfs": "is a Git LFS pointer. Fetch the real file with `git lfs pull`",
    b"<": "is a web page. Download the raw model file instead",
    b"PK\x03\x04": "is a zip archive, perhaps a PyTorch checkpoint. Export the model with torch.onnx.export",
    b"\x80": "is a Python pickle, perhaps a checkpoint. Export the model to ONNX",
    b"SQLite format": "is an SQLite database. A tuning log is passed with --log",
}


@dataclass(frozen=True)
class Source:
    proto: onnx.ModelProto
    name: str
    folder: Path | None  # where external weights are
    # By the identity of the proto, which the entry keeps alive. All graphs of the model share these arrays.
    arrays: dict[int, tuple[onnx.TensorProto, Array]] = field(default_factory=dict, repr=False)

    @staticmethod
    def read(model: object) -> Source:
        if isinstance(model, onnx.ModelProto):
            # Graphs are made from it for as long as the model is in use, and the caller may edit it meanwhile.
            return Source(copy.deepcopy(model), model.graph.name or "model", None)
        if isinstance(model, bytes | bytearray | memoryview):
            proto = _parse(bytes(model), "the model")
            return Source(proto, proto.graph.name or "model", None)
        if not isinstance(model, str | os.PathLike):
            raise PipelineError(
                f"a model is a path, ONNX bytes, a ModelProto, a Graph or a NetBuilder, not {type(model).__name__}."
            )
        path = Path(model)
        try:
            data = path.read_bytes()
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", None) or error
            raise PipelineError(
                f"cannot read the model {quoted(str(path))}: {reason}. Give the path of an ONNX file."
            ) from None
        return Source(_parse(data, quoted(str(path))), path.stem, path.absolute().parent)

    def array(self, tensor: onnx.TensorProto) -> Array:
        entry = self.arrays.get(id(tensor)) or self.arrays.setdefault(id(tensor), (tensor, self._decode(tensor)))
        return entry[1]

    def _decode(self, tensor: onnx.TensorProto) -> Array:
        dtype_of(tensor.data_type, f"the tensor {quoted(tensor.name)}")
        external = tensor.data_location == onnx.TensorProto.EXTERNAL
        if external and self.folder is None:
            raise PipelineError("the model keeps its weights in other files. Pass its path, so that they can be found.")
        try:
            return onnx.numpy_helper.to_array(tensor, str(self.folder or ""))
        except (OSError, ValueError, TypeError, onnx.checker.ValidationError) as error:
            advice = "Keep the weight files in the model's folder" if external else "Export the model again"
            raise PipelineError(f"cannot read the tensor {quoted(tensor.name)}: {error}\n{advice}.") from None


def dtype_of(code: int, owner: str) -> DType:
    try:
        return DType.of(onnx.helper.tensor_dtype_to_np_dtype(code))
    except (KeyError, UnsupportedError):
        known = code in onnx.TensorProto.DataType.values()
        name = onnx.TensorProto.DataType.Name(code).lower() if known else f"number {code}"
        raise UnsupportedError(f"{owner} has the dtype {name}. Supported are: {', '.join(DType)}.") from None


def _parse(data: bytes, label: str) -> onnx.ModelProto:
    proto = onnx.ModelProto()
    try:
        proto.ParseFromString(data)
        if proto.graph.output and proto.opset_import:
            return proto
    except DecodeError:
        pass
    start = data[:256].lstrip()
    unknown = (
        "is not an ONNX model, or is cut off. Export or download it again" if data else "is empty. Export it again"
    )
    raise PipelineError(
        f"{label} {next((text for magic, text in _LOOKALIKES.items() if start.startswith(magic)), unknown)}."
    )
