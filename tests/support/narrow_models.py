"""Weights that are quantised in blocks, and models that have them."""

import random
from dataclasses import dataclass

import numpy as np
from onnx import TensorProto

from stages.create.builder import GraphBuilder
from stages.ir import DType, TensorType
from tests.support.microsoft_models import MicrosoftBuilder


def packed(codes, bits):
    """Along the last axis, the first code in the lowest bits."""
    each = np.unpackbits(codes.astype(np.uint8)[..., None], axis=-1, count=bits, bitorder="little")
    return np.packbits(each.reshape(*codes.shape[:-1], -1), axis=-1, bitorder="little")


@dataclass
class Weights:
    """By column. `zeros` is None for the middle of the codes."""

    codes: np.ndarray
    scales: np.ndarray
    zeros: np.ndarray | None
    bits: int
    block: int

    @staticmethod
    def drawn(length, columns, bits=4, block=32, zeros=None, dtype="float32", seed=0):
        rng, blocks = np.random.default_rng([seed, length, columns]), -(-length // block)
        scales = (rng.uniform(-2, 2, (columns, blocks)) / length**0.5 / 2**bits).astype(dtype)
        zeros = zeros and rng.uniform(0, 2**bits, scales.shape).astype(zeros)
        return Weights(rng.integers(0, 2**bits, (columns, length)), scales, zeros, bits, block)

    @property
    def blobs(self):
        columns, length = self.codes.shape
        filled = np.pad(self.codes, ((0, 0), (0, -length % self.block)), constant_values=2**self.bits - 1)
        return packed(filled.reshape(columns, -1, self.block), self.bits)

    def matrix(self, groups=None):
        """As the right operand, in float64."""
        groups = np.arange(self.codes.shape[1]) // self.block if groups is None else groups
        zeros = 2 ** (self.bits - 1) if self.zeros is None else self.zeros.astype(np.float64)[:, groups]
        return ((self.codes - zeros) * self.scales.astype(np.float64)[:, groups]).T

    def emit(self, emit, x, rounds):
        zeros = np.array(2 ** (self.bits - 1), np.uint8) if self.zeros is None else self.zeros
        operands = map(emit.constant, (self.blobs, self.scales, zeros))
        return emit("block_matmul", x, *operands, bits=self.bits, rounds=rounds)

    def node(self, b, x, groups=None, bias=None, **attributes):
        zeros = packed(self.zeros, self.bits) if self.zeros is not None and self.zeros.dtype == np.uint8 else self.zeros
        (columns, length), sizes = self.codes.shape, {"bits": self.bits, "block_size": self.block}
        operands = self.blobs, self.scales, zeros, groups, bias
        return b.own("MatMulNBits", x, *operands, **{"K": length, "N": columns, **sizes, **attributes})

    def model(self, *arguments, rows=("batch", "length"), **attributes):
        b = MicrosoftBuilder()
        x = b.input("x", (*rows, self.codes.shape[1]), self.scales.dtype)
        return b.model(self.node(b, x, *arguments, **attributes))


def drawn_product(seed, rows=None):
    """A graph of one task."""
    dice, emit = random.Random(f"narrow {seed}"), GraphBuilder("product")
    length, columns = dice.choice((7, 32, 75, 160, 544)), dice.choice((1, 5, 16, 41, 96))
    dtype, bits = dice.choice(("float32", "float32", "float16")), (4, 8, 4, 2)[seed % 4]
    zeros = dice.choice((None, None, "uint8", dtype))
    weights = Weights.drawn(length, columns, bits, dice.choice((16, 32, 32, 48, 128, 512)), zeros, dtype)
    rows = rows or dice.choice(((), (1,), (2,), (3, 5), (47,)))
    y = weights.emit(emit, emit.input("x", TensorType((*rows, length), DType(dtype))), rounds=seed % 3 > 0)
    if dice.random() < 0.5:
        y = emit("tanh", emit("add", y, emit.input("residual", emit.type(y))))
    return emit.finish({"y": y})


def sub_byte(b, codes, kind="INT4", is_raw=True):
    """The name of an initialiser of one of ONNX's integer types of less than a byte."""
    data = packed(codes.ravel(), int(kind[-1]))
    tensor = TensorProto(name=f"w{len(b.initializers)}", data_type=getattr(TensorProto, kind), dims=codes.shape)
    tensor.MergeFrom(TensorProto(raw_data=data.tobytes()) if is_raw else TensorProto(int32_data=data.tolist()))
    b.initializers.append(tensor)
    return tensor.name


def weight_bytes(compiled):
    """Of all that a compiled model's kernels read of its constants."""
    return compiled._specialisations._compile.weights.nbytes
