"""Renaming what an object file defines.

Two shapes of a model may build one task in two ways, under the same symbols. objcopy could part them, but it is one
more program to find, and knows only its own processor.
"""

from __future__ import annotations

import struct

# Of 64-bit little-endian ELF, only the fields that are needed.
_FILE = struct.Struct("<40xQ12xH")  # where the sections' headers are, and how many
_SECTION = struct.Struct("<4xI16xQQII16x")  # type, offset, size, link, info
_EXTENT, _EXTENT_AT = struct.Struct("<QQ"), 24  # a section's offset and size
_SYMBOL = struct.Struct("<I2xH16x")  # where its name is, and its section or 0
_SYMBOL_TABLE = 2


def with_suffix(code: bytes, suffix: str) -> bytes:
    """The same object, with `suffix` after the name of each global symbol that it defines."""
    first, count = _FILE.unpack_from(code)
    sections = [_SECTION.unpack_from(code, first + number * _SECTION.size) for number in range(count)]
    _, table, size, link, locals = next(each for each in sections if each[0] == _SYMBOL_TABLE)
    _, start, length, _, _ = sections[link]
    patched, names = bytearray(code), bytearray(code[start : start + length])
    for at in range(table + locals * _SYMBOL.size, table + size, _SYMBOL.size):
        name, section = _SYMBOL.unpack_from(code, at)
        if section:
            struct.pack_into("<I", patched, at, len(names))
            names += names[name : names.index(0, name)] + suffix.encode() + b"\0"
    _EXTENT.pack_into(patched, first + link * _SECTION.size + _EXTENT_AT, len(code), len(names))
    return bytes(patched + names)
