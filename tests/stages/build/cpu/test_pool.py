import ctypes
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from stages.build.cpu.pool import runtime
from stages.host import system
from stages.run.cpu import POOL, address
from tests.support.processes import PATIENCE

Kernel = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int64, ctypes.c_int64)


def team_of(threads, meanwhile=lambda: None):
    """The size of the team that a call gets. Its leader calls `meanwhile`."""
    members = []

    @Kernel
    def kernel(buffers, scratch, thread, team):
        members.append((thread, team))
        if not thread:
            meanwhile()
        return 0

    steps = np.array([1, ctypes.cast(kernel, ctypes.c_void_p).value, 1, 0, 0], np.uint64)
    POOL.offer(runtime(system.architecture()))
    assert not POOL.run(address(steps), address(steps), None, threads, None)
    assert sorted(members) == [(thread, len(members)) for thread in range(len(members))]
    return len(members)


def test_a_call_gets_workers_only_for_cores_that_no_other_call_is_using():
    room = max(system.usable_cores(), 2)
    entered, may_leave = threading.Event(), threading.Event()

    def stay():
        entered.set()
        may_leave.wait(PATIENCE)

    with ThreadPoolExecutor(1) as other:
        started = []

        def start_another():
            started.append(other.submit(team_of, room, stay))
            entered.wait(PATIENCE)

        first = team_of(room, start_another)
        beside_one = team_of(room)  # every worker is idle by now, and one core is not
        may_leave.set()
    assert (first, started[0].result(), beside_one, team_of(room)) == (room, 1, room - 1, room)
