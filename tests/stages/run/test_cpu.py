import contextlib
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from stages.build.cpu.llvm.machine import object_code
from stages.build.cpu.pool import _PAUSE_NANOSECONDS, runtime
from stages.host import system
from stages.run.cpu import POOL, Calls, Library, address
from stages.run.device import slots_of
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


@contextlib.contextmanager
def sigint(handler):
    before = signal.signal(signal.SIGINT, handler)
    yield
    signal.signal(signal.SIGINT, before)


class Steps:
    """Kernels in a row, of which `interrupt` sends SIGINT and lasts until a pause is due."""

    CODE = f"""
    declare i32 @kill(i32, i32)
    declare i32 @getpid()
    declare i32 @usleep(i32)
    define i32 @count(ptr %buffers, ptr %counts, i64 %thread, i64 %team) {{
      %at = getelementptr i64, ptr %counts, i64 %thread
      atomicrmw add ptr %at, i64 1 monotonic
      ret i32 0
    }}
    define i32 @fail() {{
      ret i32 3
    }}
    define i32 @interrupt(ptr %buffers, ptr %counts, i64 %thread, i64 %team) {{
      %leads = icmp eq i64 %thread, 0
      br i1 %leads, label %send, label %done
    send:
      %pid = call i32 @getpid()
      call i32 @kill(i32 %pid, i32 {int(signal.SIGINT)})
      call i32 @usleep(i32 {_PAUSE_NANOSECONDS // 900})
      br label %done
    done:
      ret i32 0
    }}"""

    def __init__(self, *kernels):
        POOL.offer(runtime(system.architecture()))
        library = Library(object_code(self.CODE, system.architecture(), "generic"), kernels)
        self._calls, self.counts = Calls([(library, each, [0]) for each in kernels]), np.zeros(2, np.int64)

    def run(self):
        return self._calls.run(slots_of([0]), address(self.counts), 2)


def test_ctrl_c_stops_the_whole_team_after_one_kernel_and_the_pool_goes_on():
    steps = Steps("count", "interrupt", "count", "count")
    for calls in (1, 2):
        with sigint(signal.default_int_handler), pytest.raises(KeyboardInterrupt):
            steps.run()
        assert steps.counts.tolist() == [calls, calls]


def test_after_a_handler_that_returns_each_kernel_has_run_once_and_a_failure_keeps_its_number():
    steps, seen = Steps("count", "interrupt", "count", "interrupt", "count", "fail"), []
    with sigint(lambda *_: seen.append(int(steps.counts[0]))):
        assert steps.run() == (5, 3)
    assert (seen, steps.counts.tolist()) == ([1, 2], [3, 3])


def test_a_call_on_another_thread_is_one_native_call_whatever_the_signals(monkeypatch):
    steps, outcomes, run = Steps("interrupt", "count"), [], POOL.run
    monkeypatch.setattr(POOL, "run", lambda *arguments: outcomes.append(run(*arguments)))
    with sigint(lambda *_: None), ThreadPoolExecutor(1) as other:
        other.submit(steps.run).result()
    assert (outcomes, steps.counts.tolist()) == ([0], [1, 1])
