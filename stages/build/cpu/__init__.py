"""The CPU target: templates, and LLVM to turn their kernels into machine code."""

from typing import Any

from stages.build.cpu import (
    attention,
    bins,
    contraction,
    costs,
    depthwise,
    grouped,
    lines,
    map,
    narrow,
    parts,
    planes,
    pool,
    recurrent,
    rows,
    serial,
    span,
    split,
    transpose,
    transposed_attention,
    wide_grouped,
    window,
    winograd,
    winograd_1d,
)
from stages.build.cpu.contraction import dotted
from stages.build.cpu.llvm import machine, printer
from stages.build.cpu.winograd_1d import small
from stages.build.template import Backend, Template

_SINGLE: list[Template[Any]] = [
    map.TEMPLATE,
    transpose.TEMPLATE,
    rows.TEMPLATE,
    split.TEMPLATE,
    span.TEMPLATE,
    serial.TEMPLATE,
    recurrent.TEMPLATE,
    window.TEMPLATE,
    planes.TEMPLATE,
    depthwise.TEMPLATE,
    contraction.TEMPLATE,
    dotted.INTEGERS,
    dotted.BFLOAT16,
    winograd.TEMPLATE,
    winograd_1d.TEMPLATE,
    small.TEMPLATE,
    grouped.TEMPLATE,
    wide_grouped.TEMPLATE,
    bins.TEMPLATE,
]

BACKEND = Backend(
    templates=(
        *_SINGLE,
        narrow.TEMPLATE,
        attention.TEMPLATE,
        transposed_attention.TEMPLATE,
        lines.TEMPLATE,
        lines.WINOGRAD,
        parts.template_of(_SINGLE),
    ),
    cycles_per_ms=costs.CYCLES_PER_MS,
    print=printer.print_module,
    source=lambda modules, target: printer.text_of(*modules),
    machine_code=lambda text, target: machine.object_code(
        text, target.instructions.architecture, target.instructions.llvm_cpu
    ),
    assembly=lambda text, target: machine.assembly(
        text, target.instructions.architecture, target.instructions.llvm_cpu
    ),
    runtime=lambda target: pool.runtime(target.instructions.architecture),
    toolchain=lambda target: machine.VERSION,
)
