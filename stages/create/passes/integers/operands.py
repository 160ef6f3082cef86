"""The integers that a tensor stands for, and operators that can work on those instead."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from stages.create.builder import GraphBuilder
from stages.ir.dtypes import DType
from stages.ir.graph import Node, Shape
from stages.ir.sizes import surely

VIEWS = ("reshape", "transpose")
#: Each result is one of the first operand's elements, or padding.
MOVES = (*VIEWS, "slice", "extend", "resize_nearest", "gather", "pad", "max_pool")
_EXTREME = 2.0**40  # three scales within this factor of 1 multiply and divide without leaving float32's range


@dataclass(frozen=True)
class Quantised:
    """`(values - zero) * scale`. Both parameters broadcast to the values, and vary along one axis at most."""

    values: str
    zero: str
    scale: str | None  # None where the model itself computes in int32

    def with_parameters(self, change: Callable[[str], str]) -> Quantised:
        return Quantised(self.values, change(self.zero), self.scale and change(self.scale))

    @property
    def parameters(self) -> list[str]:
        return [self.zero, *filter(None, [self.scale])]


def made_by(emit: GraphBuilder, name: str, *ops: str) -> Node | None:
    node = emit.producers.get(name)
    return node if node and node.op in ops else None


def is_all(emit: GraphBuilder, name: str, value: float | None) -> bool:
    return value is not None and emit.is_constant(name) and bool((emit.value(name) == value).all())


def is_moderate(emit: GraphBuilder, scale: str) -> bool:
    """Whether it is a constant that is not huge. A tiny one can only lose results that are tiny too."""
    return emit.is_constant(scale) and bool((np.abs(emit.value(scale)) <= _EXTREME).all())


def is_ordinary(emit: GraphBuilder, scale: str) -> bool:
    """Whether it is a constant that keeps the order of what it multiplies, and that can be divided by."""
    return is_moderate(emit, scale) and bool((emit.value(scale) >= 1 / _EXTREME).all())


def zero_of(emit: GraphBuilder, dtype: DType) -> str:
    return emit.constant(np.zeros((), dtype.numpy))


def as_parameter(emit: GraphBuilder, name: str) -> str:
    """A constant with no axis is embedded in code. With one, layers that differ only in its value are one task."""
    return emit.reshape(name, (1,)) if emit.is_constant(name) and not emit.type(name).rank else name


def flipped(emit: GraphBuilder, x: str) -> str:
    earlier = made_by(emit, x, "flip_sign_bit")
    return earlier.inputs[0] if earlier else emit("flip_sign_bit", x)


def with_sign(emit: GraphBuilder, x: Quantised, is_signed: bool) -> Quantised:
    if emit.type(x.values).dtype.is_signed == is_signed:
        return x
    return Quantised(flipped(emit, x.values), flipped(emit, x.zero), x.scale)


def varying(emit: GraphBuilder, x: Quantised) -> set[int]:
    """The axes along which a parameter varies, counted from the end."""
    shapes = (emit.type(name).shape for name in x.parameters)
    return {axis for shape in shapes for axis in range(-len(shape), 0) if shape[axis] != 1}


def _checked(emit: GraphBuilder, x: Quantised, name: str) -> Quantised | None:
    values = emit.type(x.values)
    if values.shape != emit.type(name).shape or emit.type(x.zero).dtype is not values.dtype:
        return None

    def compact(zero: str) -> str:
        """Quantisers repeat a zero point for each channel."""
        is_uniform = emit.is_constant(zero) and is_all(emit, zero, emit.value(zero).flat[0])
        return emit.constant(np.array(emit.value(zero).flat[0])) if emit.type(zero).rank and is_uniform else zero

    return replace(x, zero=compact(x.zero)) if len(varying(emit, x)) <= 1 else None


def dequantised(emit: GraphBuilder, name: str) -> Quantised | None:
    """If a `dequantize` makes it, in float32."""
    if not (node := made_by(emit, name, "dequantize")) or emit.type(name).dtype is not DType.FLOAT32:
        return None
    values, scale, zero = node.inputs
    return _checked(emit, Quantised(values, zero, scale), name)


def narrow(emit: GraphBuilder, name: str) -> Quantised | None:
    """An operand of a product, if it is integers of 8 or 16 bits: dequantised, or widened to int32."""
    if emit.type(name).dtype is DType.INT32:
        found = _centred(emit, name)
    elif (node := made_by(emit, name, "mul")) and not emit.type(factor := node.inputs[1]).rank:
        found = dequantised(emit, node.inputs[0]) if is_moderate(emit, factor) else None
        found = replace(found, scale=emit("mul", found.scale, factor)) if found and found.scale else None
    else:
        found = dequantised(emit, name)
    return found if found and emit.type(found.values).dtype.itemsize <= 2 else None


def _centred(emit: GraphBuilder, name: str) -> Quantised | None:
    def widened(name: str) -> str | None:
        node = made_by(emit, name, "cast")
        return node.inputs[0] if node and emit.type(node.inputs[0]).dtype.is_integer else None

    if node := made_by(emit, name, *VIEWS):
        inner = _centred(emit, node.inputs[0])
        return inner and _moved(emit, node, inner)
    if node := made_by(emit, name, "sub"):
        values, zero = map(widened, node.inputs)
        return _checked(emit, Quantised(values, zero, None), name) if values and zero else None
    return Quantised(values, zero_of(emit, emit.type(values).dtype), None) if (values := widened(name)) else None


def sunk(emit: GraphBuilder, node: Node) -> str | None:
    """One of `MOVES` or a `dequantize`, with the widening or the change of sign that came before it done after it."""
    first, *others = node.inputs
    if (flip := made_by(emit, first, "flip_sign_bit")) and not emit.is_constant(first):
        if node.op in ("pad", "dequantize"):
            others[-1] = flipped(emit, others[-1])
        result = emit(node.op, flip.inputs[0], *others, **node.attrs)
        return result if node.op == "dequantize" else flipped(emit, result)
    x = dequantised(emit, first) if node.op in MOVES else None
    if not x or (emit.type(x.values).dtype.itemsize > 2 and not emit.is_constant(first)):
        return None
    x = _moved(emit, node, x)
    return emit("dequantize", x.values, x.scale, x.zero) if x and x.scale else None


def _moved(emit: GraphBuilder, node: Node, x: Quantised) -> Quantised | None:
    shape, others = emit.type(x.values).shape, node.inputs[1:]
    axis = next((each + len(shape) for each in varying(emit, x)), None)
    if node.op == "max_pool" and not (x.scale and is_ordinary(emit, x.scale) and _sees_input(node)):
        return None
    if node.op == "pad":
        if axis is not None or not is_all(emit, others[0], 0):
            return None
        others = (emit.reshape(x.zero, (1,) * bool(shape)),)
    values = emit(node.op, x.values, *others, **node.attrs)
    result = emit.type(values).shape
    is_picked = node.op == "gather" and axis == node.attrs["axis"]
    if axis is not None and not is_picked and (axis := _new_axis(node, axis, shape, result)) is None:
        return None

    def along(parameter: str) -> str:
        if (size := emit.type(parameter).size) == 1:
            return emit.reshape(parameter, ())
        assert axis is not None
        if is_picked:
            return emit("gather", emit.reshape(parameter, (size, *[1] * (len(shape) - 1 - axis))), *others, axis=0)
        return emit.reshape(parameter, (size, *[1] * (len(result) - 1 - axis)))

    return replace(x.with_parameters(along), values=values)


def _sees_input(pool: Node) -> bool:
    """In every window. The greatest of nothing is not the same for integers."""
    reach = 1 if max(pool.attrs["dilations"]) > 1 else min(pool.attrs["kernel"])
    return all(surely(each < reach) for each in pool.attrs["pads"])


def _new_axis(node: Node, axis: int, old: Shape, new: Shape) -> int | None:
    """What becomes of an axis, if it stays whole."""
    if node.op == "transpose":
        return int(node.attrs["order"].index(axis))
    if node.op == "gather":
        return axis if axis < node.attrs["axis"] else axis + len(new) - len(old)
    tails = ((at, new[at], math.prod(new[at:])) for at in range(len(new)) if node.op == "reshape")
    return next((at for at, *tail in tails if tail == [old[axis], math.prod(old[axis:])]), None)
