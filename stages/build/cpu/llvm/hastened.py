"""The instructions of AVX-512 that take the place of short formulas."""

from __future__ import annotations

from collections.abc import Sequence

from stages.build.cpu.llvm.writer import I32, Type, Value, Writer, constant
from stages.ir.dtypes import DType
from stages.ir.scalar.expr import Hastened, Instruction
from stages.ir.target import Target

_LANES = 16
_DOWNWARDS = 0b1001  # and raise no flag
_CURRENT_ROUNDING = 4


def is_offered(expr: Hastened, target: Target) -> bool:
    return target.isa == "avx512" and (expr.dtype, expr.lanes) == (DType.FLOAT32, _LANES)


def written(out: Writer, instruction: Instruction, operands: Sequence[Value]) -> Value:
    x = operands[0]
    unmasked, rounding = (x, constant(-1, Type(f"i{_LANES}"))), constant(_CURRENT_ROUNDING, I32)

    def call(name: str, *arguments: Value) -> Value:
        return out.pure(x.type, out.call(x.type, f"llvm.x86.avx512.{name}.ps.512", *arguments))

    if instruction is Instruction.FRACTION:
        return call("mask.reduce", x, constant(_DOWNWARDS, I32), *unmasked, rounding)
    if instruction is Instruction.SCALE:
        return call("mask.scalef", *operands, *unmasked, rounding)
    guess = call("rcp14", x, *unmasked)
    error = out.intrinsic("fmuladd", out.pure(x.type, f"fneg {x}"), guess, constant(1, x.type))
    return out.intrinsic("fmuladd", guess, error, guess)
