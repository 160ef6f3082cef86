"""The CUDA target: templates, and NVRTC to turn their kernels into machine code."""

from stages.build.cuda import contraction, costs, map, nvrtc, printer, rows, serial, window
from stages.build.template import Backend

BACKEND = Backend(
    templates=(map.TEMPLATE, rows.TEMPLATE, serial.TEMPLATE, window.TEMPLATE, *contraction.TEMPLATES),
    cycles_per_ms=costs.CYCLES_PER_MS,
    print=lambda module, prefix, target: printer.print_module(module, prefix),
    source=lambda modules, target: printer.text_of(modules),
    machine_code=lambda text, target: nvrtc.cubin(text, target.isa)[0],
    assembly=lambda text, target: nvrtc.ptx(text, target.isa),
    runtime=lambda target: b"",
    toolchain=lambda target: nvrtc.version(),
)
