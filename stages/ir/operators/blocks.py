"""Weights that are quantised in blocks: whole-number *codes* of a few bits, with a scale and a zero point a block.

Codes narrower than a byte are packed along the last axis of a tensor of uint8, the first in the lowest bits.
"""

from __future__ import annotations

import functools
import operator

import numpy as np

from stages.ir.dtypes import Array, DType
from stages.ir.graph import TensorType
from stages.ir.operators.operator import BlockProduct, Domain, Operand, Operator, float_dtype, require
from stages.ir.scalar.expr import Expr, IndexValue
from stages.ir.scalar.index import Position, ceil_div

BITS = (2, 4, 8)
BLOCK_MULTIPLE = 16  # of a product's blocks, so that each is whole words of 32 bits
LARGEST_ACTIVATION = 127
LEAST_RANGE = 2.0**-120  # a block of smaller activations is rounded to zeros, since its factor would overflow


def _per_byte(x: TensorType, bits: int) -> int:
    require(bits in BITS, f"codes have 2, 4 or 8 bits, not {bits}")
    require(x.rank > 0 and x.dtype is DType.UINT8, "its codes must be uint8 with at least one axis")
    return 8 // bits


def _unpacked_type(x: TensorType, bits: int, count: int, signed: bool) -> TensorType:
    require(count <= _per_byte(x, bits) * x.shape[-1], f"its last axis does not hold {count} codes of {bits} bits")
    return TensorType((*x.shape[:-1], count), DType.INT8 if signed else DType.UINT8)


def _unpacked(x: Array, bits: int, count: int, signed: bool) -> Array:
    highest = np.stack([x << shift for shift in range(8 - bits, -1, -bits)], -1)
    codes = highest.view(np.int8 if signed else np.uint8) >> 8 - bits
    return np.asarray(codes.reshape(*x.shape[:-1], x.shape[-1] * 8 // bits)[..., :count])


def _unpacked_element(position: Position, x: Operand, bits: int, count: int, signed: bool) -> Expr:
    byte, place = divmod(position[-1], 8 // bits)
    highest = x((*position[:-1], byte)).cast(DType.UINT32) << IndexValue(32 - bits - place * bits).cast(DType.UINT32)
    return (highest.bitcast(DType.INT32 if signed else DType.UINT32) >> 32 - bits).cast(
        DType.INT8 if signed else DType.UINT8
    )


def _packed_type(x: TensorType, bits: int) -> TensorType:
    count = _per_byte(x, bits)
    require(x.shape[-1] % count == 0, "its last axis must fill whole bytes")
    return TensorType((*x.shape[:-1], x.shape[-1] // count), x.dtype)


def _packed(x: Array, bits: int) -> Array:
    fields = ((x[..., place :: 8 // bits] & (1 << bits) - 1) << place * bits for place in range(8 // bits))
    return functools.reduce(operator.or_, fields)


def _packed_element(position: Position, x: Operand, bits: int) -> Expr:
    codes = (x((*position[:-1], position[-1] * (8 // bits) + place)) for place in range(8 // bits))
    return functools.reduce(operator.or_, ((code & (1 << bits) - 1) << n * bits for n, code in enumerate(codes)))


def _dequantized_type(codes: TensorType, scales: TensorType, zeros: TensorType, axis: int, block: int) -> TensorType:
    require(codes.dtype.is_integer and codes.dtype.itemsize <= 2, "its codes must be integers of up to 16 bits")
    require(zeros.dtype is codes.dtype or zeros.dtype.is_float, "its zero points must have the dtype of its codes")
    require(block > 0, "its blocks must not be empty")
    shape = (*codes.shape[:axis], ceil_div(codes.shape[axis], block), *codes.shape[axis + 1 :])
    require(scales.shape == shape and zeros.shape in (shape, ()), f"its scales and zero points need the shape {shape}")
    return TensorType(codes.shape, float_dtype(scales))


def _dequantized(codes: Array, scales: Array, zeros: Array, axis: int, block: int) -> Array:
    which = np.arange(codes.shape[axis]) // block
    values = codes.astype(scales.dtype)
    values -= zeros.take(which, axis) if zeros.ndim else zeros
    values *= scales.take(which, axis)
    return values


def _dequantized_element(
    position: Position, codes: Operand, scales: Operand, zeros: Operand, axis: int, block: int
) -> Expr:
    at = (*position[:axis], position[axis] // block, *position[axis + 1 :])
    scale = scales(at)
    return (codes(position).cast(scale.dtype) - zeros(at[: zeros.type.rank]).cast(scale.dtype)) * scale


def _product_type(
    x: TensorType, codes: TensorType, scales: TensorType, zeros: TensorType, bits: int, rounds: bool
) -> TensorType:
    require(x.rank > 0 and codes.rank == 3, "it needs rows, and codes by column, block and byte")
    require(all(float_dtype(each).compute is DType.FLOAT32 for each in (x, scales)), "it cannot compute in float64")
    block, (columns, blocks, _) = _per_byte(codes, bits) * codes.shape[2], codes.shape
    require(block > 0 and block % BLOCK_MULTIPLE == 0, f"its blocks must be a multiple of {BLOCK_MULTIPLE} codes long")
    require(ceil_div(int(x.shape[-1]), block) == blocks > 0, f"its rows are not {blocks} blocks of {block}")
    problem = f"its scales and zero points need the shape {(columns, blocks)}"
    require(scales.shape == (columns, blocks) and zeros.shape in (scales.shape, ()), problem)
    require(zeros.dtype is DType.UINT8 or zeros.dtype.is_float, "its zero points must be uint8 or floating point")
    return TensorType((*x.shape[:-1], columns), x.dtype)


def _rounded(x: Array, block: int) -> Array:
    """Each step is in float32, as in generated code, so that both round every element the same way."""
    *outer, length = x.shape
    padded = np.pad(x.astype(np.float32), [*((0, 0) for _ in outer), (0, -length % block)])
    blocks = padded.reshape(*outer, ceil_div(length, block), block)
    largest = np.abs(blocks).max(-1, keepdims=True)
    steps = np.rint(blocks * np.where(largest < LEAST_RANGE, 0, LARGEST_ACTIVATION / largest))
    return np.asarray((steps.astype(x.dtype) * (largest / LARGEST_ACTIVATION)).reshape(padded.shape)[..., :length])


def _product(x: Array, codes: Array, scales: Array, zeros: Array, bits: int, rounds: bool) -> Array:
    block, (columns, blocks, size) = codes.shape[2] * 8 // bits, codes.shape
    unpacked = _unpacked(codes.reshape(columns, blocks * size), bits, x.shape[-1], signed=False)
    return np.asarray((_rounded(x, block) if rounds else x) @ _dequantized(unpacked, scales, zeros, 1, block).T)


def _product_form(x: TensorType, codes: TensorType, *others: TensorType, bits: int, rounds: bool) -> BlockProduct:
    return BlockProduct(x.shape[:-1], codes.shape[0], x.shape[-1], codes.shape[2] * 8 // bits, bits, rounds)


OPERATORS = (
    Operator("unpack", _unpacked_type, _unpacked, element=_unpacked_element),
    Operator("pack", _packed_type, _packed, element=_packed_element, rereads=True),  # of each code, the lowest bits
    Operator("dequantize_blocks", _dequantized_type, _dequantized, element=_dequantized_element),
    Operator(
        "block_matmul",
        _product_type,
        _product,
        block_product=_product_form,
        domains={1: Domain.CODES, 2: Domain.STEP, 3: Domain.INDEX},
        index_limit=lambda *types, bits, rounds: 1 << bits,
    ),
)
