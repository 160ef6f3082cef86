"""The bytes of a saved model: a header, a description, and from the next page on the data. See docs/deploying.md."""

from __future__ import annotations

import itertools
import os
import stat
import struct
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import xxhash

from pipeline.export.files import replacing
from stages.errors import PipelineError, UnsupportedError, quoted
from stages.host import system

SUFFIX = ".tuneline"
MAGIC = b"\x89TUNELINE\r\n\x1a"  # as PNG's, it does not survive a transfer as text
FORMAT = 2

_HEADER = struct.Struct(f"<{len(MAGIC)}sIQQ")  # magic, format, the bytes of the file and those of its description
_CHECKSUM_BYTES = 16  # which end the file: XXH3-128 of all before them
_PAGE, _HUGE_PAGE = 4096, 2 << 20
ALIGNMENT = 64  # of each piece of data


def damaged(path: Path, how: str) -> PipelineError:
    return PipelineError(f"the saved model {quoted(str(path))} is damaged: {how}. Copy it again, or save it again.")


def _data_start(description_bytes: int) -> int:
    end = _HEADER.size + description_bytes
    return end + -end % _PAGE


def extents(pieces: Sequence[memoryview]) -> list[tuple[int, int]]:
    """Where in the data `write` puts each, and its size."""
    offsets = itertools.accumulate((len(each) + -len(each) % ALIGNMENT for each in pieces), initial=0)
    return [(offset, len(each)) for offset, each in zip(offsets, pieces, strict=False)]


def write(path: Path, description: bytes, pieces: Sequence[memoryview]) -> None:
    checksum = xxhash.xxh3_128()
    with replacing(path) as partial, partial.open("wb") as file:
        for chunk in _chunks(_parts(description, pieces)):
            checksum.update(chunk)
            file.write(chunk)
        file.write(checksum.digest())


def _parts(description: bytes, pieces: Sequence[memoryview]) -> Iterator[bytes | memoryview]:
    start, paddings = _data_start(len(description)), [bytes(-len(each) % ALIGNMENT) for each in pieces]
    size = start + sum(map(len, pieces)) + sum(map(len, paddings)) + _CHECKSUM_BYTES
    yield (_HEADER.pack(MAGIC, FORMAT, size, len(description)) + description).ljust(start, b"\0")
    for piece, padding in zip(pieces, paddings, strict=True):
        yield piece
        yield padding


def _chunks(parts: Iterable[bytes | memoryview]) -> Iterator[bytearray]:
    """The same bytes, a huge page at a time. Linux caches a file in the units of its writes, and maps it so."""
    chunk = bytearray()
    for part in parts:
        rest = memoryview(part)
        while len(rest) >= (room := _HUGE_PAGE - len(chunk)):
            chunk += rest[:room]
            yield chunk
            chunk, rest = bytearray(), rest[room:]
        chunk += rest
    yield chunk


def read(path: Path) -> tuple[int, bytes, memoryview]:
    """The format, the description, and the data as a read-only mapping of the file. Every byte has been checked."""
    whole = _mapped(path)
    if whole[: len(MAGIC)] != MAGIC:
        raise PipelineError(
            f"{quoted(str(path))} is not a saved model, or its start is damaged. "
            "Make one with `save` or `compile -o`. To run an ONNX or Paddle model, use `compile`."
        )
    if len(whole) < _HEADER.size:
        raise damaged(path, f"it has only {len(whole)} bytes")
    _, format, size, description_bytes = _HEADER.unpack_from(whole)
    if format > FORMAT:  # before the checksum, which a later format may compute in another way
        raise UnsupportedError(
            f"the saved model {quoted(str(path))} has the newer format {format}, and this release reads up to "
            f"{FORMAT}. Upgrade Tuneline. If no later release wrote it, the file is damaged."
        )
    if size != len(whole):
        raise damaged(path, f"it has {len(whole):,} bytes, and should have {size:,}")
    if xxhash.xxh3_128_digest(whole[:-_CHECKSUM_BYTES]) != whole[-_CHECKSUM_BYTES:]:
        raise damaged(path, "its checksum does not match")
    description = whole[_HEADER.size : _HEADER.size + description_bytes]
    return format, bytes(description), whole[_data_start(description_bytes) : -_CHECKSUM_BYTES]


def _mapped(path: Path) -> memoryview:
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)  # or a pipe would wait for its writer
        try:
            status = os.fstat(descriptor)
            if not stat.S_ISREG(status.st_mode):
                raise PipelineError(f"{quoted(str(path))} is not a file. Name one that `save` or `compile -o` wrote.")
            if not status.st_size:
                raise damaged(path, "it is empty")
            return memoryview(system.map_file(descriptor))
        finally:
            os.close(descriptor)
    except OSError as error:
        raise PipelineError(f"cannot read the saved model {quoted(str(path))}: {error.strerror}.") from None


def is_saved(model: object) -> bool:
    """Whether it is the bytes of one, or a path with the suffix of one or to a file that starts like one."""
    if not isinstance(model, str | os.PathLike):
        return isinstance(model, bytes) and model.startswith(MAGIC)
    if os.fsdecode(model).endswith(SUFFIX):
        return True
    if not os.path.isfile(model):  # a pipe can be read only once
        return False
    try:
        with open(model, "rb") as file:
            return file.read(len(MAGIC)) == MAGIC
    except OSError:
        return False
