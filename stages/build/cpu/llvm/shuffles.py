"""What processors do to bytes in a few shuffles, and LLVM would not find: packing vectors, and reading a table."""

from __future__ import annotations

from collections.abc import Sequence

from stages.build.cpu.llvm.writer import POINTER, Type, Value, Writer, constant, vector_constant
from stages.ir.dtypes import DType
from stages.ir.target import Target

_PACKS = {4: "sse2.{}.128", 8: "avx2.{}", 16: "avx512.{}.512"}  # by the lanes of a vector
_GROUP = 4  # lanes. Packing works within each such block of a vector
_BYTE_SHUFFLES = {16: "x86.ssse3.pshuf.b.128", 32: "x86.avx2.pshuf.b", 64: "x86.avx512.pshuf.b.512"}
_ROW = 16  # bytes, among which those pick


def can_pack(lanes: int, target: Target) -> bool:
    return target.instructions.architecture == "x86_64" and lanes in _PACKS and lanes <= target.lanes(DType.INT32)


def packed(out: Writer, vectors: Sequence[Value], dtype: DType) -> Value:
    """Two to four vectors of int32, saturated to bytes."""
    lanes = vectors[0].type.lanes

    def pack(name: str, a: Value, b: Value, element: str) -> Value:
        type = Type(element, 2 * a.type.lanes)
        return out.pure(type, out.call(type, f"llvm.x86.{_PACKS[lanes].format(name)}", a, b))

    halves = [pack("packssdw", vectors[at], vectors[at : at + 2][-1], "i16") for at in range(0, len(vectors), 2)]
    mixed = pack("packsswb" if dtype.is_signed else "packuswb", halves[0], halves[-1], "i8")
    places = [
        lane // _GROUP * 4 * _GROUP + number * _GROUP + lane % _GROUP for number in range(4) for lane in range(lanes)
    ]
    return _picked(out, _picked(out, mixed, places), range(lanes * len(vectors)))


def looked_up(out: Writer, table: Value, places: Value, target: Target) -> Value:
    """The bytes of a table of 256. The low half of a place picks from each row of 16, and the high half among rows."""
    lanes = places.type.lanes
    width = max(1 << (lanes - 1).bit_length(), _ROW)
    places, type = _picked(out, places, [min(lane, lanes) for lane in range(width)]), Type("i8", width)
    columns = out.binary("and", places, constant(_ROW - 1, type))
    name = _BYTE_SHUFFLES[width] if target.instructions.architecture == "x86_64" else "aarch64.neon.tbl1.v16i8"

    def among(first: int, count: int) -> Value:
        if count == _ROW:
            start = out.pure(POINTER, f"getelementptr i8, {table}, i64 {first}")
            row = out.fresh(Type("i8", _ROW), f"load {Type('i8', _ROW)}, {start}, align 1")
            repeated = _picked(out, row, [lane % _ROW for lane in range(width)])
            return out.pure(type, out.call(type, f"llvm.{name}", repeated, columns))
        raised = places  # until the bit that decides is the sign
        for _ in range((256 // count).bit_length() - 1):
            raised = out.binary("add", raised, raised)
        lower, upper = among(first, count // 2), among(first + count // 2, count // 2)
        return out.select(out.compare("icmp slt", raised, constant(0, type)), upper, lower)

    return _picked(out, among(0, 256), range(lanes))


def _picked(out: Writer, vector: Value, lanes: Sequence[int]) -> Value:
    type = Type(vector.type.element, len(lanes))
    return out.pure(type, f"shufflevector {vector}, {vector.type} poison, {vector_constant(lanes, 'i32')}")
