"""A model's files, whatever their format: reading them, telling what they are, and keeping names inside the folder."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from stages.create.limits import require_memory
from stages.errors import PipelineError, quoted

EXPORT = "Export the model with torch.onnx.export or paddle.jit.save"
_UNPACK = "Unpack it, and name the model in it"
_START = 512  # bytes that are enough to tell
_POINTER = "is a Git LFS pointer. Fetch the real file with `git lfs pull`"
_PAGE = "is a web page. Download the raw file instead"
# What people bring in place of a model, by how it starts. The first that matches is taken.
_LOOKALIKES = {
    rb"\Z": "is empty. Export or download it again",
    rb"version https://git-lfs": _POINTER,
    rb"\s*<\?xml[^>]*>\s*<net\b": "is an OpenVINO model. Bring the ONNX or Paddle model that it was made from",
    rb"\s*<[!?a-zA-Z][ -~]{3}": _PAGE,
    rb"PK\x03\x04.*\.npy": "is a NumPy archive of arrays. A model's inputs are passed with --input",
    rb"PK\x03\x04.*data(\.pkl|/)": f"is a PyTorch checkpoint, which has no graph. {EXPORT}",
    rb"PK\x03\x04": f"is a zip archive. {_UNPACK}",
    rb"\x1f\x8b\x08|BZh[1-9]1AY|\xfd7zXZ|\x28\xb5\x2f\xfd": f"is compressed. {_UNPACK}",
    rb".{257}ustar": f"is a tar archive. {_UNPACK}",
    rb"\x80[\x02-\x05][\x8a\x95}\](c]": f"is a pickle, such as a .pt or .pdparams checkpoint. {EXPORT}",
    rb'.{4}\0{4}\{\s*"': f"is a safetensors checkpoint, which holds weights and no graph. {EXPORT}",
    rb"GGUF": "is a GGUF file. Export the original model to ONNX",
    rb"\x89HDF": "is an HDF5 file, such as a Keras model. Export it to ONNX",
    rb".{4}TFL3": "is a TensorFlow Lite model. Convert it with tf2onnx",
    rb".{4}ORTM": "is in ONNX Runtime's own format. Bring the .onnx file that it was made from",
    rb"\x93NUMPY": "is a NumPy array. A model's inputs are passed with --input",
    rb"\x89TUNELINE": "is a saved model, which is compiled already. Open its file with `pipeline.load`, or run it with "
    "`infer` or `bench`. For anything else, name the model that it was made from",
    rb"SQLite format": "is an SQLite database. A tuning log is passed with --log",
}


def lookalike(data: bytes) -> str | None:
    """What these bytes are and what to bring instead, to follow the file's name in a message; None if unknown.

    Ask only about a file that has failed to parse: raw weights may start with anything.
    """
    return _told(data, _LOOKALIKES)


def placeholder(data: bytes) -> str | None:
    """As `lookalike`, for what a download leaves in place of a file. Raw weights never start so by chance."""
    return _told(data, {rb"version https://git-lfs": _POINTER, rb"(?i)\s*(<!doctype html|<html[ >]|<\?xml ver)": _PAGE})


def _told(data: bytes, kinds: Mapping[bytes, str]) -> str | None:
    start = bytes(data[:_START]).removeprefix(b"\xef\xbb\xbf")
    return next((text for magic, text in kinds.items() if re.match(magic, start, re.DOTALL)), None)


@contextlib.contextmanager
def reading(path: Path, role: str, advice: str = "") -> Iterator[None]:
    """Within it, a failure of the file system is an error that names the file. `role` is like `the model`."""
    try:
        yield
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise PipelineError(f"cannot read {role} {quoted(str(path))}: {reason}. {advice}".rstrip()) from None


def read_file(path: Path, role: str, advice: str = "") -> bytes:
    """All of a file, or of a pipe."""
    with reading(path, role, advice):
        if path.is_char_device():  # it may never end
            raise OSError("it is a device")
        require_memory(path.stat().st_size, f"{role} {quoted(str(path))}")
        return path.read_bytes()


def text_of(value: str | bytes) -> str:
    """A byte that is not UTF-8 becomes its escape, so that distinct names stay distinct."""
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else value


def beside(model: Path, name: str) -> Path:
    """The file that `name`, found inside the file `model`, stands for. It need not exist, and is never outside.

    Links are followed. They may also end where the model's own link does, as in a Hugging Face cache, which keeps
    every file as a link into a folder `blobs`.
    """
    path = model.absolute().parent / name
    with reading(path, "the model's file"):
        real, own = Path(os.path.realpath(path)), Path(os.path.realpath(model))
        store = next((folder for folder in own.parents[:2] if folder.name == "blobs"), own.parent)
        climbs = os.path.isabs(name) or Path(os.path.normpath(name)).parts[:1] == ("..",)
        if climbs or not any(map(real.is_relative_to, (Path(os.path.realpath(model.parent)), store))):
            how = "lies" if climbs else f"is a link to {quoted(str(real))},"
            raise PipelineError(
                f"the model names the file {quoted(name)}, which {how} outside its folder. "
                "Keep a model's files together, or export it again."
            )
        if real.exists() and not real.is_file():  # a pipe would be waited on for ever
            raise OSError("it is no regular file")
    return path
