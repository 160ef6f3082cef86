"""The kernel cache: what was built once, in the user's cache folder.

An entry is one file, which appears whole by a rename and begins with a checksum of its key and content. So nobody
needs a lock, and whatever is wrong with a file or with the folder is a miss. The content is MessagePack, so reading
it runs nothing and checks every type.
"""

from __future__ import annotations

import contextlib
import dataclasses
import hashlib
import os
import stat
import sys
import tempfile
import typing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from stages.errors import PipelineError
from stages.host import system
from stages.ir.dtypes import DType
from stages.ir.function import Conv, Function, Gemm, Operand, Part
from stages.ir.graph import TensorType
from stages.ir.scalar.index import ceil_div
from stages.ir.sizes import from_plain, to_plain

SIZE_VARIABLE = "TUNELINE_CACHE_MB"
_DEFAULT_MEGABYTES = 256
_BLOCK = 4096  # bytes that a file takes at least
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_SUFFIX = ".kernel"  # of entries, finished or not. No other file is ever removed
_TALLY = "tally"  # grows by one byte for each block that any process writes
_SWEEPS = 8  # in the time in which the cache fills once
_SIZED = ("inputs", "outputs", "shared_scratch", "thread_scratch")  # the fields that may hold open sizes
_FIELDS = {name: type for name, type in typing.get_type_hints(Function).items() if name not in ("parts", *_SIZED)}
_LIBRARY_CALLS: dict[str, Any] = {kind.__name__: kind for kind in (Gemm, Conv)}
_GENERATING = ("build", "ir", "host")  # the packages of `stages` that have a say in generated code


def generator_digest(root: Path = Path(__file__).parents[1]) -> str | None:
    """Of the generator's source. None if the package was installed without it."""
    digest, sources = hashlib.sha256(f"{sys.platform} {np.__version__}".encode()), 0
    try:
        for path in sorted(path for package in _GENERATING for path in (root / package).rglob("*.*")):
            if "__pycache__" not in path.parts:
                digest.update(path.relative_to(root).as_posix().encode() + hashlib.sha256(path.read_bytes()).digest())
                sources += path.suffix == ".py"
    except OSError:
        return None
    return digest.hexdigest() if sources else None


# Now, since an upgrade may replace the files of a process that goes on running the old ones.
_GENERATOR = generator_digest()


@dataclass(frozen=True)
class Cache:
    folder: Path
    limit: int  # bytes

    @staticmethod
    def of_user() -> Cache | None:
        text = os.environ.get(SIZE_VARIABLE, "").strip() or str(_DEFAULT_MEGABYTES)
        if not text.isdecimal():
            raise PipelineError(
                f"{SIZE_VARIABLE} must be a whole number of megabytes, or 0 for no kernel cache, not {text!r}."
            )
        folder = system.cache_folder()
        return Cache(folder / "kernels", int(text) << 20) if folder and int(text) and _GENERATOR else None

    def read(self, key: str) -> bytes | None:
        path = self._path(key)
        try:
            with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
                data = file.read() if self._is_trusted(os.fstat(file.fileno())) else b""
        except OSError:
            return None
        if data[:_CHECKSUM_BYTES] != _checksum(path, content := data[_CHECKSUM_BYTES:]):
            return None
        with contextlib.suppress(OSError):
            os.utime(path)  # what was used longest ago goes first
        return content

    def write(self, key: str, content: bytes) -> None:
        path = self._path(key)
        data = _checksum(path, content) + content
        if len(data) > self.limit // _SWEEPS:
            return
        with contextlib.suppress(OSError):
            self.folder.mkdir(0o700, parents=True, exist_ok=True)
            self._make_room(ceil_div(len(data), _BLOCK))
            descriptor, unfinished = tempfile.mkstemp(_SUFFIX, dir=self.folder)
            try:
                with open(descriptor, "wb") as file:
                    file.write(data)
                os.replace(unfinished, path)
            except BaseException:
                with contextlib.suppress(OSError):  # which would take the place of a Ctrl-C, and be ignored
                    os.unlink(unfinished)
                raise

    def _path(self, key: str) -> Path:
        return self.folder / (hashlib.sha256(f"{_GENERATOR} {key}".encode()).hexdigest()[:32] + _SUFFIX)

    def _is_trusted(self, status: os.stat_result) -> bool:
        """Entries are run, so one that another user could have written does not count."""
        is_own = status.st_uid in (os.geteuid(), 0) and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
        return is_own and stat.S_ISREG(status.st_mode) and status.st_size <= self.limit

    def _make_room(self, blocks: int) -> None:
        """Listing a full folder is slow, so each sweep frees enough for all that is written before the next."""
        allowance = self.limit // _SWEEPS
        with open(self.folder / _TALLY, "ab", buffering=0) as tally:
            if (os.fstat(tally.fileno()).st_size + blocks) * _BLOCK > allowance:
                tally.truncate(0)
                self._sweep(self.limit - allowance)
            tally.write(bytes(blocks))

    def _sweep(self, room: int) -> None:
        entries = []
        for name in os.listdir(self.folder):
            with contextlib.suppress(OSError):
                if name.endswith(_SUFFIX):
                    status = os.lstat(path := os.path.join(self.folder, name))
                    entries.append((status.st_mtime_ns, ceil_div(status.st_size, _BLOCK) * _BLOCK, path))
        for _, nbytes, path in sorted(entries, reverse=True):
            if (room := room - nbytes) < 0:
                with contextlib.suppress(OSError):
                    os.unlink(path)


def _checksum(path: Path, content: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + content).digest()


def encode_function(function: Function) -> bytes:
    """Equal functions give equal bytes. There is no checksum: that is for the file which holds them."""
    return msgspec.msgpack.encode(_plain(function), order="deterministic")


def decode_function(data: bytes | memoryview) -> Function:
    try:
        return _function(msgspec.msgpack.decode(data))
    except (msgspec.MsgspecError, LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
        raise PipelineError(f"stored code is damaged, or from another release ({error}). Compile again.") from None


def _plain(function: Function) -> dict[str, Any]:
    parts = {
        symbol: (
            type(part.callee).__name__,
            _plain(part.callee) if isinstance(part.callee, Function) else dataclasses.asdict(part.callee),
            part.operands,
            part.nodes,
        )
        for symbol, part in function.parts.items()
    }
    types = [[(to_plain(each.shape), each.dtype) for each in side] for side in (function.inputs, function.outputs)]
    sized = *types, to_plain(function.shared_scratch), to_plain(function.thread_scratch)
    return (
        {name: getattr(function, name) for name in _FIELDS} | dict(zip(_SIZED, sized, strict=True)) | {"parts": parts}
    )


def _function(plain: dict[str, Any]) -> Function:
    parts = {
        symbol: Part(
            _function(callee) if kind == Function.__name__ else msgspec.convert(callee, _LIBRARY_CALLS[kind]),
            msgspec.convert(operands, tuple[Operand, ...]),
            msgspec.convert(nodes, tuple[int, ...]),
        )
        for symbol, (kind, callee, operands, nodes) in plain["parts"].items()
    }
    fields = {name: msgspec.convert(plain[name], type) for name, type in _FIELDS.items()}
    fields |= {name: tuple(_type(*each) for each in plain[name]) for name in _SIZED[:2]}
    return Function(**fields, **{name: _size(plain[name]) for name in _SIZED[2:]}, parts=parts)


def _size(plain: Any) -> Any:
    return from_plain(plain) if isinstance(plain, dict) else msgspec.convert(plain, int)


def _type(shape: Any, dtype: str) -> TensorType:
    return TensorType(tuple(map(_size, shape)), DType(dtype))
