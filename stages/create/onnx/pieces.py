"""Parsing a large model a piece at a time. Protobuf holds the GIL for a whole call, which stalls every other thread."""

from __future__ import annotations

from collections.abc import Iterator

import onnx
from google.protobuf.message import Message

_PIECE_BYTES = 2 << 20
_VARINT, _DELIMITED = 0, 2  # of the wire types, a model and a graph have only these
_GRAPH = onnx.ModelProto.GRAPH_FIELD_NUMBER << 3 | _DELIMITED


def merge_in_pieces(message: Message, data: bytes | memoryview) -> None:
    """As `MergeFromString`, which gives the same for a run of fields as for its parts one after another."""
    data, merged = memoryview(data), 0
    for tag, start, body, end in _fields(data) if len(data) > _PIECE_BYTES else ():
        if tag == _GRAPH and isinstance(message, onnx.ModelProto):
            message.MergeFromString(bytes(data[merged:start]))
            merge_in_pieces(message.graph, data[body:end])
            merged = end
        elif end - merged >= _PIECE_BYTES:
            message.MergeFromString(bytes(data[merged:end]))
            merged = end
    message.MergeFromString(bytes(data[merged:]))


def _fields(data: memoryview) -> Iterator[tuple[int, int, int, int]]:
    """Each one's tag, its start, and the two ends of its value. Whatever is odd is left for protobuf to judge."""
    start = 0
    while (tag := _varint(data, start)) and tag[0] & 7 in (_VARINT, _DELIMITED) and (size := _varint(data, tag[1])):
        end = size[1] + size[0] * (tag[0] & 7 == _DELIMITED)
        if end > len(data):
            return
        yield tag[0], start, size[1], end
        start = end


def _varint(data: memoryview, start: int) -> tuple[int, int] | None:
    """Its value and its end."""
    value = 0
    for count, byte in enumerate(data[start : start + 10]):
        value |= (byte & 0x7F) << 7 * count
        if byte < 0x80:
            return value, start + count + 1
    return None
