"""What a kind of target brings: its templates, and the way from their kernels to machine code."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from stages.build.kernel import Module
from stages.build.template import Template
from stages.ir.function import Launch


@dataclass(frozen=True)
class Printed:
    """One module as source text."""

    definitions: tuple[str, ...]
    declarations: dict[str, str]  # that the definitions need, by name
    kernels: tuple[str, ...]
    packers: dict[str, str]  # each symbol with its body
    read: frozenset[int]  # arguments that the kernels touch
    shared_scratch: int
    thread_scratch: int
    launches: Mapping[str, Launch] = field(default_factory=dict)


@dataclass(frozen=True)
class Backend:
    """Each function takes the target last."""

    templates: Sequence[Template[Any]]
    cycles_per_ms: float
    print: Callable[[Module, str, Any], Printed]  # under a prefix for its symbols
    source: Callable[[Sequence[Printed], Any], str]  # one file
    machine_code: Callable[[str, Any], bytes]
    assembly: Callable[[str, Any], str]
    runtime: Callable[[Any], bytes]
    toolchain: Callable[[Any], str]  # which release of it makes the machine code
