"""The code by which a processor shows that an extension's dot instructions compute what their plain models do.

    for each total, left and right among a few rows of bytes
        for each of the extension's instructions, at each width of vector
            if instruction(total, left, right) != model(total, left, right): return 1
    return 0

It is an object file that needs nothing else, so saved models and C libraries take it with them.
"""

from __future__ import annotations

import functools
import hashlib

from stages.build.cpu.llvm import dots, machine
from stages.build.cpu.llvm.printer import ATTRIBUTES
from stages.build.cpu.llvm.writer import I32, Type, Value, Writer, constant
from stages.ir.dots import DOTS, DotInstruction
from stages.ir.dtypes import DType
from stages.ir.function import Extension
from stages.ir.target import INSTRUCTION_SETS

_ROW = 64  # bytes, of the widest vector
# The ends of every operand's range, where a sum would saturate or a sign be mistaken; then bytes that tell lanes apart.
_ROWS = (
    *(each * (_ROW // len(each)) for each in (b"\x7f", b"\x80", b"\xff", b"\xff\x7f", b"\x00\x80")),
    *(hashlib.sha512(bytes([seed])).digest() for seed in range(3)),
)
_OPERANDS = "ptr %total, ptr %left, ptr %right"


@functools.cache
def extension_of(name: str, isa: str) -> Extension:
    instructions = INSTRUCTION_SETS[isa]
    return Extension(name, machine.object_code(source(name, isa), instructions.architecture, instructions.llvm_cpu))


def source(name: str, isa: str) -> str:
    widths = [each for each in (4, 8, 16) if each * DType.INT32.itemsize <= INSTRUCTION_SETS[isa].vector_bytes]
    cases = [(dot, lanes) for dot in DOTS.values() if (isa, name) in dot.sets for lanes in widths]
    loop, declarations, definitions = Writer(), dict[str, str](), []
    differs = Value(Type("i1"), "false")
    for dot, lanes in cases:
        sums = []
        # The model is in a function without the extension, or LLVM might find the instruction in it.
        for write, features in ((dots.native, f'"target-features"="+{name}"'), (dots.modelled, "")):
            out, symbol = Writer(), f"{write.__name__}_{dot.name}_{lanes}"
            result = write(out, dot, *_operands(out, dot, lanes))
            out.do(f"ret {result}")
            definitions.append(_defined(f"internal {result.type} @{symbol}({_OPERANDS}) noinline {features}", out))
            declarations |= out.declarations
            sums.append(loop.fresh(result.type, f"call {result.type} @{symbol}({_OPERANDS})"))
        differs = loop.binary(
            "or", differs, loop.any(loop.compare("fcmp une" if dot.total.is_float else "icmp ne", *sums))
        )
    table = "".join(f"\\{byte:02X}" for row in _ROWS for byte in row)
    rows = f'@rows = private constant [{len(_ROWS) * _ROW} x i8] c"{table}", align {_ROW}'
    entry = _defined(f"{I32} @{Extension.symbol_of(name)}()", _for_all_rows(loop, differs))
    return "\n".join([rows, *definitions, entry, *(declarations | loop.declarations).values(), ""])


def _operands(out: Writer, dot: DotInstruction, lanes: int) -> list[Value]:
    types = Type("i32", lanes), *(Type.of(each, lanes * dot.terms) for each in (dot.left, dot.right))
    loaded = [out.fresh(type, f"load {type}, {at}") for type, at in zip(types, _OPERANDS.split(", "), strict=True)]
    if not dot.total.is_float:
        return loaded
    total, left, right = (_moderate(out, each) for each in loaded)
    return [out.convert("bitcast", total, "float"), left, right]


def _moderate(out: Writer, bits: Value) -> Value:
    """A bfloat16 of a size from 1/2 to 2, in the top bits. Then no sum is rounded, whatever the caller's mode."""
    shift = int(bits.type.element[1:]) - 16
    kept, exponent = (constant(each << shift, bits.type) for each in (0x80FF, 0x3F00))
    return out.binary("or", out.binary("and", bits, kept), exponent)


def _for_all_rows(body: Writer, differs: Value) -> Writer:
    """The three digits of one counter choose the rows."""
    out, count = Writer(), len(_ROWS)
    out.do("br label %turn")
    out.start("turn")
    out.do("%number = phi i64 [0, %entry], [%next, %same]")
    for place, operand in enumerate(("total", "left", "right")):
        out.do(f"%{operand}.digits = udiv i64 %number, {count**place}")
        out.do(f"%{operand}.row = urem i64 %{operand}.digits, {count}")
        out.do(f"%{operand} = getelementptr [{_ROW} x i8], ptr @rows, i64 %{operand}.row")
    out.lines += body.lines
    out.do(f"br {differs}, label %end, label %same")
    out.start("same")
    out.do("%next = add i64 %number, 1")
    out.do(f"%is_last = icmp eq i64 %next, {count**3}")
    out.do("br i1 %is_last, label %end, label %turn")
    out.start("end")
    out.do("%status = phi i32 [1, %turn], [0, %same]")
    out.do("ret i32 %status")
    return out


def _defined(signature: str, out: Writer) -> str:
    return "\n".join([f"define {signature} {ATTRIBUTES} {{", "entry:", *out.lines, "}", ""])
