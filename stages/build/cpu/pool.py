"""The native thread pool as an object file. `pool.ll` has all of it but these few instructions."""

from __future__ import annotations

import functools
import string
import time
from importlib import resources

from stages.build.cpu.llvm.machine import object_code
from stages.ir.target import MAX_THREADS

# Read on import, like the Python beside it: an upgrade may replace the file under a running process.
_SOURCE = string.Template(resources.files(__package__).joinpath("pool.ll").read_text())

# Long enough to bridge the Python code between two calls, and short enough to be no load on an idle machine.
_SPIN_NANOSECONDS = 1_000_000

# `flush_denormals` returns the mode that it replaced.
_PROCESSOR_PARTS = {
    "x86_64": """
define internal void @pause() nounwind {
  call void @llvm.x86.sse2.pause()
  ret void
}

define internal void @set_float_mode(i64 %mode) nounwind {
  %word = alloca i64
  store i64 %mode, ptr %word
  call void @llvm.x86.sse.ldmxcsr(ptr %word)
  ret void
}

define internal i64 @flush_denormals() nounwind {
  %word = alloca i64
  store i64 0, ptr %word
  call void @llvm.x86.sse.stmxcsr(ptr %word)
  %mode = load i64, ptr %word
  %flushing = or i64 %mode, u0x8040  ; flush to zero, and denormals are zero
  call void @set_float_mode(i64 %flushing)
  ret i64 %mode
}
""",
    "aarch64": """
define internal void @pause() nounwind {
  call void @llvm.aarch64.hint(i32 1)  ; yield
  ret void
}

define internal void @set_float_mode(i64 %mode) nounwind {
  call void @llvm.aarch64.set.fpcr(i64 %mode)
  ret void
}

define internal i64 @flush_denormals() nounwind {
  %mode = call i64 @llvm.aarch64.get.fpcr()
  %flushing = or i64 %mode, u0x1000000  ; flush to zero
  call void @set_float_mode(i64 %flushing)
  ret i64 %mode
}
""",
}


@functools.cache
def runtime(architecture: str) -> bytes:
    text = _SOURCE.substitute(WORKERS=MAX_THREADS, CLOCK=time.CLOCK_MONOTONIC, SPIN_NANOSECONDS=_SPIN_NANOSECONDS)
    return object_code(text + _PROCESSOR_PARTS[architecture], architecture, "generic")
