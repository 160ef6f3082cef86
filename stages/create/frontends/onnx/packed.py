"""ONNX's integers of 2 and 4 bits. A constant of them is kept as its bytes, which an `unpack` makes int8 or uint8."""

from __future__ import annotations

import math

import onnx

from stages.create.builder import GraphBuilder
from stages.ir.graph import Shape
from stages.ir.scalar.index import ceil_div

# The bits of each, and whether it is signed. Older releases of onnx lack some.
_KINDS = {"INT4": (4, True), "UINT4": (4, False), "INT2": (2, True), "UINT2": (2, False)}
PACKED = {code: _KINDS[name] for name, code in onnx.TensorProto.DataType.items() if name in _KINDS}

# The operators for which it makes no difference, or whose converters know.
READERS = {
    *("DequantizeLinear", "QuantizeLinear", "Cast", "Reshape", "Transpose"),
    *(f"com.microsoft.{name}" for name in ("DequantizeLinear", "QuantizeLinear", "GatherBlockQuantized")),
}


def shape_of_bytes(tensor: onnx.TensorProto) -> Shape:
    """Rows stay apart if each is whole bytes."""
    (bits, _), (*outer, last) = PACKED[tensor.data_type], tensor.dims or (1,)
    return (*outer, last * bits // 8) if last * bits % 8 == 0 else (ceil_div(math.prod(tensor.dims) * bits, 8),)


def value_of(emit: GraphBuilder, tensor: onnx.TensorProto, constant: str) -> str:
    """What operators see of the `constant` that was read from a tensor."""
    if tensor.data_type not in PACKED:
        return constant
    bits, signed = PACKED[tensor.data_type]
    count = tensor.dims[-1] if emit.type(constant).rank > 1 else math.prod(tensor.dims)
    return emit.reshape(emit("unpack", constant, bits=bits, count=count, signed=signed), tuple(tensor.dims))
