"""Several vectors of int32, saturated to bytes in one. x86 does that in a step for each, which LLVM does not find."""

from __future__ import annotations

from collections.abc import Sequence

from stages.build.cpu.llvm.writer import Type, Value, Writer, vector_constant
from stages.ir.dtypes import DType
from stages.ir.target import Target

_PACKS = {4: "sse2.{}.128", 8: "avx2.{}", 16: "avx512.{}.512"}  # by the lanes of a vector
_GROUP = 4  # lanes. Packing works within each such block of a vector


def can_pack(lanes: int, target: Target) -> bool:
    return target.instructions.architecture == "x86_64" and lanes in _PACKS and lanes <= target.lanes(DType.INT32)


def packed(out: Writer, vectors: Sequence[Value], dtype: DType) -> Value:
    """Of two to four vectors."""
    lanes = vectors[0].type.lanes

    def pack(name: str, a: Value, b: Value, element: str) -> Value:
        type = Type(element, 2 * a.type.lanes)
        return out.pure(type, out.call(type, f"llvm.x86.{_PACKS[lanes].format(name)}", a, b))

    halves = [pack("packssdw", vectors[at], vectors[at : at + 2][-1], "i16") for at in range(0, len(vectors), 2)]
    mixed = pack("packsswb" if dtype.is_signed else "packuswb", halves[0], halves[-1], "i8")
    places = [
        lane // _GROUP * 4 * _GROUP + number * _GROUP + lane % _GROUP for number in range(4) for lane in range(lanes)
    ]
    ordered = out.pure(mixed.type, f"shufflevector {mixed}, {mixed.type} poison, {vector_constant(places, 'i32')}")
    type = Type("i8", lanes * len(vectors))
    return out.pure(type, f"shufflevector {ordered}, {mixed.type} poison, {vector_constant(range(type.lanes), 'i32')}")
