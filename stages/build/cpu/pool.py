"""The native thread pool as an object file. `pool.ll` has all of it but these few instructions."""

from __future__ import annotations

import functools
import signal
import string
import sys
import time
from importlib import resources

from stages.build.cpu.llvm.machine import object_code
from stages.ir.target import MAX_THREADS

# Read on import, like the Python beside it: an upgrade may replace the file under a running process.
_SOURCE = string.Template(resources.files(__package__).joinpath("pool.ll").read_text())

# Long enough to bridge the Python code between two calls, and short enough to be no load on an idle machine.
_SPIN_NANOSECONDS = 1_000_000

# As soon as a person can tell, and seldom enough that taking the GIL each time costs a long call little.
_PAUSE_NANOSECONDS = 200_000_000
_QUICK_CLOCK = 6 if sys.platform == "linux" else time.CLOCK_MONOTONIC  # CLOCK_MONOTONIC_COARSE, read after each kernel

_FAULTS = signal.SIGSEGV, signal.SIGBUS, signal.SIGILL, signal.SIGFPE  # left unblocked, for a crash handler's sake

# Kernels round to nearest, trap nothing and flush denormals, whatever the caller has set. `enter_float_mode` returns
# the mode that it replaced.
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

define internal i64 @enter_float_mode() nounwind {
  %word = alloca i64
  store i64 0, ptr %word
  call void @llvm.x86.sse.stmxcsr(ptr %word)
  %mode = load i64, ptr %word
  call void @set_float_mode(i64 u0x9FC0)  ; flush to zero, every exception masked, and denormals are zero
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

define internal i64 @enter_float_mode() nounwind {
  %mode = call i64 @llvm.aarch64.get.fpcr()
  call void @set_float_mode(i64 u0x1000000)  ; flush to zero
  ret i64 %mode
}
""",
}


@functools.cache
def runtime(architecture: str) -> bytes:
    blocked = sum(1 << (each - 1) for each in signal.valid_signals() if each not in _FAULTS)
    text = _SOURCE.substitute(
        WORKERS=MAX_THREADS,
        CLOCK=time.CLOCK_MONOTONIC,
        QUICK_CLOCK=_QUICK_CLOCK,
        PAUSE_NANOSECONDS=_PAUSE_NANOSECONDS,
        SPIN_NANOSECONDS=_SPIN_NANOSECONDS,
        SET_MASK=int(signal.SIG_SETMASK),
        NOT_FAULTS=f"i64 u0x{blocked:X}" + ", i64 0" * 15,
    )
    return object_code(text + _PROCESSOR_PARTS[architecture], architecture, "generic")
