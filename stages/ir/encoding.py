"""A Function as bytes, for files. They are MessagePack, so reading them runs nothing and checks every type."""

from __future__ import annotations

import dataclasses
import typing
from typing import Any

import msgspec

from stages.ir.function import Function, Operand, Part
from stages.ir.libraries import Conv, Gemm
from store.errors import PipelineError

_FIELDS = {name: type for name, type in typing.get_type_hints(Function).items() if name != "parts"}
_LIBRARY_CALLS: dict[str, Any] = {kind.__name__: kind for kind in (Gemm, Conv)}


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
    return {name: getattr(function, name) for name in _FIELDS} | {"parts": parts}


def _function(plain: dict[str, Any]) -> Function:
    parts = {
        symbol: Part(
            _function(callee) if kind == Function.__name__ else msgspec.convert(callee, _LIBRARY_CALLS[kind]),
            msgspec.convert(operands, tuple[Operand, ...]),
            msgspec.convert(nodes, tuple[int, ...]),
        )
        for symbol, (kind, callee, operands, nodes) in plain["parts"].items()
    }
    return Function(**{name: msgspec.convert(plain[name], type) for name, type in _FIELDS.items()}, parts=parts)
