"""Each dot instruction of `stages.ir.dots` as LLVM spells it, and the plain model that says what it must compute."""

from __future__ import annotations

import functools

from stages.build.cpu.llvm.writer import Type, Value, Writer, constant, vector_constant
from stages.ir.dots import PAIRS, DotInstruction
from stages.ir.dtypes import DType

_PMADDWD = {128: "sse2.pmadd.wd", 256: "avx2.pmadd.wd", 512: "avx512.pmaddw.d.512"}
_PMADDUBSW = {128: "ssse3.pmadd.ub.sw.128", 256: "avx2.pmadd.ub.sw", 512: "avx512.pmaddubs.w.512"}
_FEWEST_BITS = 128


def native(out: Writer, dot: DotInstruction, total: Value, left: Value, right: Value) -> Value:
    if dot.terms == 1:  # LLVM finds a widening multiply-add by itself
        return modelled(out, dot, total, left, right)
    lanes = total.type.lanes
    width = 16 if dot == PAIRS else 32
    whole = max(1 << (lanes - 1).bit_length(), _FEWEST_BITS // width)
    total, left, right = (_resized(out, each, each.type.lanes // lanes * whole) for each in (total, left, right))
    bits, type = width * whole, total.type

    def call(result: Type, name: str, *arguments: Value) -> Value:
        return out.pure(result, out.call(result, f"llvm.{name}", *arguments))

    if dot.name == "sdot":
        total = call(type, f"aarch64.neon.sdot.{type.suffix}.{left.type.suffix}", total, left, right)
    elif dot == PAIRS:
        total = out.binary("add", total, call(type, f"x86.{_PMADDUBSW[bits]}", left, right))
    elif dot.name in ("vpdpbusd", "vpdpwssd"):
        total = call(type, f"x86.avx512.{dot.name}.{bits}", total, left, right)
    elif dot.name == "vdpbf16ps":
        halves = Type("bfloat", left.type.lanes)
        operands = (out.pure(halves, f"bitcast {each} to {halves}") for each in (left, right))
        total = call(type, f"x86.avx512bf16.dpbf16ps.{bits}", total, *operands)
    else:
        if dot.saturates:
            left = call(Type("i16", 2 * whole), f"x86.{_PMADDUBSW[bits]}", left, right)
            right = constant(1, left.type)
        total = out.binary("add", total, call(type, f"x86.{_PMADDWD[bits]}", left, right))
    return _resized(out, total, lanes)


def modelled(out: Writer, dot: DotInstruction, total: Value, left: Value, right: Value) -> Value:
    """In arithmetic that every processor has. It saturates where the instruction does."""
    if dot.total.is_float:
        return _modelled_in_floats(out, dot, total, left, right)

    def widened(value: Value, dtype: DType, term: int) -> Value:
        picked = value if dot.terms == 1 else _picked(out, value, list(range(term, value.type.lanes, dot.terms)))
        return out.convert("sext" if dtype.is_signed else "zext", picked, "i32")

    add = functools.partial(out.binary, "add")
    terms = [out.binary("mul", widened(left, dot.left, n), widened(right, dot.right, n)) for n in range(dot.terms)]
    if dot.saturates:
        lo, hi = (constant(bound, terms[0].type) for bound in DType.INT16.limits)
        terms = [
            out.intrinsic("smin", out.intrinsic("smax", pair, lo), hi) for pair in map(add, terms[::2], terms[1::2])
        ]
    return functools.reduce(add, (out.convert("trunc", each, total.type.element) for each in terms), total)


def _modelled_in_floats(out: Writer, dot: DotInstruction, total: Value, left: Value, right: Value) -> Value:
    """The last term first. Each product is exact. The instruction flushes denormals, as all kernels do anyway."""

    def widened(value: Value, term: int) -> Value:
        bits = out.convert("zext", _picked(out, value, list(range(term, value.type.lanes, dot.terms))), "i32")
        return out.convert("bitcast", out.binary("shl", bits, constant(16, bits.type)), "float")

    for term in reversed(range(dot.terms)):
        total = out.binary("fadd", total, out.binary("fmul", widened(left, term), widened(right, term)))
    return total


def _picked(out: Writer, vector: Value, lanes: list[int]) -> Value:
    type = Type(vector.type.element, len(lanes))
    if len(lanes) == 1:
        return out.pure(type, f"extractelement {vector}, i32 {lanes[0]}")
    return out.pure(type, f"shufflevector {vector}, {vector.type} poison, {vector_constant(lanes, 'i32')}")


def _resized(out: Writer, value: Value, lanes: int) -> Value:
    """Lanes that it gains hold anything."""
    if value.type.lanes in (1, lanes):
        return out.broadcast(value, lanes)
    return _picked(out, value, [min(lane, value.type.lanes) for lane in range(lanes)])
