"""NVRTC's calls, answered by g++ and the shim. A "cubin" is the architecture, a newline, and a shared object."""

from dataclasses import dataclass

from cupy import _context
from tests.emulator import toolchain

_ARCHITECTURE = "--gpu-architecture="


class NVRTCError(RuntimeError):
    def __init__(self, status):
        super().__init__({5: "NVRTC_ERROR_INVALID_OPTION (5)", 6: "NVRTC_ERROR_COMPILATION (6)"}[status])
        self.status = status

    def __reduce__(self):
        return type(self), (self.status,)


@dataclass
class _Program:
    source: str
    cubin: bytes = b""
    log: str = ""


_programs = {}


def getVersion():
    return 12, 9


def getSupportedArchs():
    return 50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90, 100, 101, 103, 120, 121


def createProgram(src, name, headers, include_names):
    if not (isinstance(src, str) and isinstance(name, str)):
        raise TypeError("the source and its name must be str")
    _programs[prog := next(_context.handles)] = _Program(src)
    return prog


def compileProgram(prog, options):
    program = _programs[prog]
    named = [each.removeprefix(_ARCHITECTURE) for each in options if each.startswith(_ARCHITECTURE)]
    if len(named) != 1 or named[0] not in [f"sm_{number}" for number in getSupportedArchs()]:
        program.log = "nvrtc: error: invalid value for --gpu-architecture (-arch)"
        raise NVRTCError(5)
    try:
        program.cubin = f"{named[0]}\n".encode() + toolchain.library([program.source], sanitised=False).read_bytes()
    except toolchain.CompileError as error:
        program.log = str(error)
        raise NVRTCError(6) from None


def getCUBIN(prog):
    return _programs[prog].cubin


def getProgramLog(prog):
    return _programs[prog].log


def destroyProgram(prog):
    del _programs[prog]
