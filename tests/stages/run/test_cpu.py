import subprocess
import sys

import pytest

from stages.build.cpu.pool import runtime
from stages.host import system
from tests.support.processes import ENVIRONMENT, PATIENCE

SCATTERED = """
import ctypes, mmap, sys
import numpy as np
from stages.run.cpu import Library

gap, holes = 3 << 30, 20
reserved = mmap.mmap(-1, holes * gap, flags=mmap.MAP_PRIVATE, prot=0)
start = np.frombuffer(reserved, np.uint8).ctypes.data
for number in range(1, holes):
    ctypes.CDLL(None).munmap(ctypes.c_void_p(start + number * gap), ctypes.c_size_t(mmap.PAGESIZE))
code = sys.stdin.buffer.read()
libraries = [Library(code, ["tuneline_run"]) for _ in range(100)]
"""


@pytest.mark.skipif(sys.platform != "linux", reason="relies on how Linux places mappings")
def test_code_loads_when_the_free_pages_lie_gigabytes_apart():
    code = runtime(system.architecture())
    subprocess.run([sys.executable, "-c", SCATTERED], input=code, env=ENVIRONMENT, timeout=PATIENCE, check=True)
