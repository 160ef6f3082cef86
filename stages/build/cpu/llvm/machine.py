"""LLVM IR to machine code."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import sys
from collections.abc import Iterator
from typing import Any

import llvmlite
import llvmlite.binding as llvm
from llvmlite.binding import ffi

from stages.host import system
from stages.host.forks import unforked
from stages.host.threads import out_of_turn

VERSION = f"llvmlite {llvmlite.__version__}, LLVM {llvm.llvm_version_info}"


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


@unforked()
def object_code(text: str, architecture: str, cpu: str) -> bytes:
    with _compiler(text, architecture, cpu) as (machine, module):
        return _emit_unlocked(machine, module)


def _emit_unlocked(machine: Any, module: Any) -> bytes:
    """As `machine.emit_object`, which holds llvmlite's one lock throughout.

    LLVM lets threads work at once on contexts and machines of their own. Under the lock, builds would take turns,
    and any thread that loads or frees code would wait for them.
    """
    emit = getattr(ffi.lib.LLVMPY_TargetMachineEmitToMemory, "_cfn", None)
    if emit is None or len(emit.argtypes) != 4:  # a release of llvmlite that is laid out in another way
        return bytes(machine.emit_object(module))
    with ffi.OutputString() as message:
        with out_of_turn():
            buffer = emit(machine, module, True, message)
        if not buffer:
            raise RuntimeError(str(message))
    try:
        return ctypes.string_at(ffi.lib.LLVMPY_GetBufferStart(buffer), ffi.lib.LLVMPY_GetBufferSize(buffer))
    finally:
        ffi.lib.LLVMPY_DisposeMemoryBuffer(buffer)


@unforked()
def assembly(text: str, architecture: str, cpu: str) -> str:
    with _compiler(text, architecture, cpu) as (machine, module):
        return str(machine.emit_assembly(module))
