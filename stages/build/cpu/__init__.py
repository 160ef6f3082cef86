"""The CPU target: templates, and LLVM to turn their kernels into machine code."""

from collections.abc import Mapping
from typing import Any

from stages.build.cpu import contraction, map, rows, serial, window
from stages.build.template import Template

_TEMPLATES: tuple[Template[Any], ...] = (
    map.TEMPLATE,
    rows.TEMPLATE,
    serial.TEMPLATE,
    window.TEMPLATE,
    contraction.TEMPLATE,
)
TEMPLATES: Mapping[str, Template[Any]] = {template.name: template for template in _TEMPLATES}
