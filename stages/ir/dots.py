"""The table of dot instructions, from which products of narrow operands take their tiles and their packing.

Each adds `terms` products to every lane of a vector: of narrow integers to int32, or of bfloat16 to float32. A name
stands for the whole sequence that does so: `pmaddwd` is followed by an addition, and `pmaddubsw` by both.
"""

from __future__ import annotations

from dataclasses import dataclass

from stages.ir.dtypes import DType
from stages.ir.target import Target


@dataclass(frozen=True)
class DotInstruction:
    name: str
    left: DType
    right: DType
    terms: int
    cost: float  # in float32 multiply-adds of a vector as wide, unless the estimates know the core better
    latency: int  # cycles from one total to the next
    spare: int  # vector registers that it needs beside its operands
    sets: tuple[tuple[str, str | None], ...]  # the instruction sets that have it, each with the extension that it takes
    saturates: bool = False  # the sum of each pair of products, to 16 bits

    @property
    def total(self) -> DType:
        return DType.FLOAT32 if self.left.is_float else DType.INT32

    def extension(self, target: Target) -> str | None:
        return dict(self.sets).get(target.isa)

    def is_offered(self, target: Target) -> bool:
        return target.isa in dict(self.sets) and self.extension(target) in (None, *target.extensions)


_X86 = ("sse4", None), ("avx2", None), ("avx512", None)
_VNNI = ("avx2", "avxvnni"), ("avx512", "avx512vnni")
_BF16 = (("avx512", "avx512bf16"),)

# The quickest first.
DOTS = {
    each.name: each
    for each in (
        DotInstruction("vpdpbusd", DType.UINT8, DType.INT8, 4, cost=1, latency=5, spare=0, sets=_VNNI),
        DotInstruction("sdot", DType.INT8, DType.INT8, 4, cost=1, latency=3, spare=0, sets=(("neon", "dotprod"),)),
        DotInstruction("vpdpwssd", DType.INT16, DType.INT16, 2, cost=1, latency=5, spare=0, sets=_VNNI),
        DotInstruction("pmaddubsw", DType.UINT8, DType.INT8, 4, cost=2, latency=2, spare=2, sets=_X86, saturates=True),
        DotInstruction("pmaddwd", DType.INT16, DType.INT16, 2, cost=1.4, latency=2, spare=1, sets=_X86),
        DotInstruction("smlal", DType.INT16, DType.INT16, 1, cost=1, latency=3, spare=0, sets=(("neon", None),)),
        DotInstruction("vdpbf16ps", DType.BFLOAT16, DType.BFLOAT16, 2, cost=3, latency=8, spare=0, sets=_BF16),
    )
}

# That instruction alone, which adds to lanes of int16. It serves operands so small that many products fit one.
PAIRS = DotInstruction("pmaddubsw", DType.UINT8, DType.INT8, 2, cost=1, latency=1, spare=1, sets=_X86, saturates=True)


def offered(target: Target, total: DType = DType.INT32) -> list[DotInstruction]:
    """Those that the target has, the quickest first, without any that another with the same operands makes needless."""
    best: dict[tuple[DType, DType], DotInstruction] = {}
    for each in DOTS.values():
        if each.total is total and each.is_offered(target):
            best.setdefault((each.left, each.right), each)
    return list(best.values())


def quickest(target: Target, bits: int) -> DotInstruction | None:
    """Of those that take integers of so many bits. A GPU has none."""
    return next((each for each in offered(target) if 8 * each.left.itemsize >= bits), None)
