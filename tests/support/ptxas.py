"""What the real NVRTC makes of CUDA C, by the report of its assembler."""

import re
from dataclasses import dataclass

from stages.build.cuda.nvrtc import cubin

ARCHITECTURES = ("sm_80", "sm_90")

_REPORT = re.compile(
    r"Function properties for (\w+)\n.*?(\d+) bytes stack frame, (\d+) bytes spill stores, (\d+) bytes spill loads\n"
    r".*?Used (\d+) registers"
)


@dataclass(frozen=True)
class Usage:
    stack_bytes: int
    spilled_bytes: int
    registers: int


def usages(source, architecture):
    """By symbol, for every kernel of the source."""
    code, log = cubin(source, architecture, ("--ptxas-options=-v",))
    found = {
        symbol: Usage(int(stack), int(stores) + int(loads), int(registers))
        for symbol, stack, stores, loads, registers in _REPORT.findall(log)
    }
    assert code.startswith(b"\x7fELF")
    assert len(found) == source.count("__global__"), log
    return found
