"""Constants that are quantised in blocks, and what can be computed from them without dequantising them first."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stages.create.builder import GraphBuilder
from stages.ir.dtypes import DType
from stages.ir.operators.blocks import BLOCK_MULTIPLE
from stages.ir.scalar.index import ceil_div, round_up


def bits_of(emit: GraphBuilder, codes: str) -> int:
    """How many bits they had before they were unpacked, if they were."""
    while (node := emit.producers.get(codes)) and node.op in ("reshape", "transpose"):
        codes = node.inputs[0]
    return int(node.attrs["bits"]) if node and node.op == "unpack" else 8 * emit.type(codes).dtype.itemsize


def unpacked(emit: GraphBuilder, packed: str, bits: int, count: int, signed: bool = False) -> str:
    """The first `count` codes along the last axis."""
    is_plain = (bits, count, signed) == (8, emit.type(packed).shape[-1], False)
    return packed if is_plain else emit("unpack", packed, bits=bits, count=count, signed=signed)


@dataclass(frozen=True)
class Blocks:
    """The operands and attributes of a `dequantize_blocks`."""

    codes: str
    scales: str
    zeros: str
    axis: int
    block: int

    def dequantized(self, emit: GraphBuilder) -> str:
        return emit("dequantize_blocks", self.codes, self.scales, self.zeros, axis=self.axis, block=self.block)

    def transposed(self, emit: GraphBuilder, order: Sequence[int]) -> Blocks:
        codes, scales, zeros = (
            emit.transpose(each, order) if emit.type(each).rank else each
            for each in (self.codes, self.scales, self.zeros)
        )
        return Blocks(codes, scales, zeros, list(order).index(self.axis), self.block)

    def gathered(self, emit: GraphBuilder, indices: str, axis: int) -> str:
        """Only what is picked out is dequantised."""

        def picked(x: str, places: str) -> str:
            node = emit.producers.get(x)
            if node and node.op == "unpack" and axis < emit.type(x).rank - 1:
                return emit("unpack", emit("gather", node.inputs[0], places, axis=axis), **node.attrs)
            return emit("gather", x, places, axis=axis) if emit.type(x).rank else x

        codes, places, block = picked(self.codes, indices), indices, self.block
        if axis == self.axis:
            places = emit.cast(indices, DType.INT64)
            places = emit("mod", places, emit.scalar(emit.type(self.codes).shape[axis], places))
            places, block = emit("div", places, emit.scalar(block, places)), 1
        along = self.axis + (emit.type(indices).rank - 1) * (self.axis > axis)
        scales, zeros = picked(self.scales, places), picked(self.zeros, places)
        if block == 1:
            return emit("dequantize", codes, scales, emit.cast(zeros, emit.type(codes).dtype))
        return Blocks(codes, scales, zeros, along, block).dequantized(emit)

    def suit_a_product(self, emit: GraphBuilder) -> bool:
        """As its right operand."""
        codes = emit.type(self.codes)
        fits = codes.rank == 2 and self.axis == 0 and codes.dtype.itemsize == 1 and codes.size > 0
        is_single = emit.type(self.scales).dtype.compute is DType.FLOAT32
        return fits and is_single and (self.block % BLOCK_MULTIPLE == 0 or self.block >= codes.shape[0])

    def product(self, emit: GraphBuilder, x: str, rounds: bool = False) -> str:
        """`matmul(x, dequantized)`, if they `suit_a_product`."""
        bits, type, by_column = bits_of(emit, self.codes), emit.type(self.codes), self.transposed(emit, (1, 0))
        (length, columns), middle = type.shape, (1 << bits - 1) * type.dtype.is_signed
        block = min(round_up(self.block, BLOCK_MULTIPLE), round_up(length, BLOCK_MULTIPLE))
        blocks = ceil_div(length, block)

        def unsigned(name: str) -> str:
            """Both the cast and the sum wrap round."""
            name = emit.cast(name, DType.UINT8)
            return emit("add", name, emit.scalar(middle, name)) if middle else name

        codes = unsigned(by_column.codes)
        if filling := blocks * block - length:
            codes = emit("pad", codes, emit.constant(np.zeros((), np.uint8)), before=(0, 0), after=(0, filling))
        codes = emit.reshape(codes, (columns, blocks, block))
        codes = codes if bits == 8 else emit("pack", codes, bits=bits)
        zeros = by_column.zeros if emit.type(self.zeros).dtype.is_float else unsigned(by_column.zeros)
        return emit("block_matmul", x, codes, by_column.scales, zeros, bits=bits, rounds=rounds)
