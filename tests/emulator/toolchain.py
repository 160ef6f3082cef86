"""CUDA C to host code, through g++ and the shim. What has been compiled is kept beside pytest's own cache."""

import functools
import hashlib
import os
import platform
import re
import subprocess
import tempfile
from pathlib import Path

from stages.build.cuda.nvrtc import OPTIONS

HERE = Path(__file__).parent
CACHE = HERE.parents[1] / ".pytest_cache" / "emulator"

_COMMON = ("-std=c++17", "-pipe", "-fPIC", "-fno-exceptions", "-fno-rtti", "-ffp-contract=off", f"-I{HERE}")
_MACHINE = ("-O2", "-fno-ipa-ra", "-fno-stack-protector", "-fcf-protection=none", HERE / "machine.cpp")
_KERNELS = (
    *("-shared", "-nostdlib", "-w", "-fno-strict-aliasing", "-fno-math-errno", "-fno-asynchronous-unwind-tables"),
    *("-ftrivial-auto-var-init=pattern", "-Wl,-Bsymbolic"),
    "-fno-gnu-unique",  # two schedules of a task have the same symbols, and one process loads both
    *(["-march=native"] if platform.machine() == "x86_64" else []),
)
# A thread's own arrays are checked by their bounds, since AddressSanitizer does not know the fibres' stacks.
_SANITISED = (
    *("-O0", "-fsanitize=address,alignment,bounds-strict,signed-integer-overflow", "-fno-sanitize-recover=all"),
    *("--param=asan-stack=0", "--param=asan-globals=0", "--param=asan-instrumentation-with-call-threshold=0"),
    "-fno-sanitize-address-use-after-scope",
)
_PLAIN = ("-Og", "-fsanitize=alignment", "-fsanitize-undefined-trap-on-error")
_KERNEL = re.compile(r'extern "C"\s+__global__\s+void\s+(?:__launch_bounds__\((\d+)[^)]*\)\s*)?(\w+)\s*\(')


class CompileError(Exception):
    pass


@functools.cache
def _version():
    return b"".join(path.read_bytes() for path in sorted(HERE.iterdir()) if path.suffix in (".h", ".cpp"))


def _made(suffix, *arguments, text=None):
    """The file that g++ makes. Several processes may ask for it at once."""
    key = hashlib.sha256(_version() + repr((arguments, text)).encode()).hexdigest()[:20]
    path = CACHE / f"{key}{suffix}"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as folder:
            source = () if text is None else ("-x", "c++", "-")
            command = ["g++", *_COMMON, *source, *arguments, "-o", f"{folder}/made"]
            done = subprocess.run(command, input=text or "", capture_output=True, text=True)
            if done.returncode:
                raise CompileError(done.stderr[:4000])
            os.replace(f"{folder}/made", path)
    return path


def _machine_object():
    return _made(".o", "-c", *_MACHINE)


def machine():
    """The library that runs plain kernels. Load it globally, before them."""
    return _made(".so", "-shared", _machine_object())


def driver():
    """The program that runs sanitised kernels."""
    libraries = ("-Wl,--no-as-needed", "-lasan", "-lubsan", "-ldl", "-lm")
    return _made("", "-rdynamic", HERE / "driver.cpp", _machine_object(), *libraries)


def exported(number, symbol):
    """The name of the `emulator::Kernel` for a symbol of the library's source `number`."""
    return f"kernel_{number}_{symbol}"


def library(sources, *, sanitised):
    """One shared object of many sources. Their text is not touched, and each may use the names that the others do."""
    lines = ['#include "shim.h"']
    for number, source in enumerate(sources):
        kernels = {symbol: threads or 1024 for threads, symbol in _KERNEL.findall(source)}
        lines += [f"#define {symbol} {symbol}_in_{number}" for symbol in kernels]
        lines += [f"namespace source_{number} {{", f'#line 1 "source_{number}.cu"', source, "}"]
        # A GPU flushes only float32, and the host both types or neither.
        flushes = int("--ftz=true" in OPTIONS and "double" not in source)
        for symbol, threads in kernels.items():
            lines.append(f"EXPORT_KERNEL({exported(number, symbol)}, source_{number}::{symbol}, {threads}, {flushes})")
        lines += [f"#undef {symbol}" for symbol in kernels]
    return _made(".so", *_KERNELS, *(_SANITISED if sanitised else _PLAIN), text="\n".join(lines))
