"""LLVM IR to machine code."""

from __future__ import annotations

import contextlib
import functools
import sys
from collections.abc import Iterator
from typing import Any

import llvmlite.binding as llvm

from stages.ir import system


@functools.cache
def _initialise() -> None:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()


@contextlib.contextmanager
def _compiler(text: str, architecture: str, cpu: str) -> Iterator[tuple[Any, Any]]:
    _initialise()
    for_linux = sys.platform == "linux" or architecture != system.architecture()
    triple = f"{architecture}-unknown-linux-gnu" if for_linux else llvm.get_process_triple()
    target = llvm.Target.from_triple(triple)
    # A context of its own, because the global one keeps a part of everything that it has parsed.
    with (
        target.create_target_machine(cpu=cpu, opt=2, reloc="pic", codemodel="small") as machine,
        llvm.create_context() as context,
        llvm.parse_assembly(text, context) as module,
    ):
        module.triple, module.data_layout = triple, str(machine.target_data)
        module.verify()
        yield machine, module


def object_code(text: str, architecture: str, cpu: str) -> bytes:
    with _compiler(text, architecture, cpu) as (machine, module):
        return bytes(machine.emit_object(module))


def assembly(text: str, architecture: str, cpu: str) -> str:
    with _compiler(text, architecture, cpu) as (machine, module):
        return str(machine.emit_assembly(module))
