import os
import subprocess
import threading

import pytest

from pipeline.workers.process import WorkerProcess

pytestmark = pytest.mark.filterwarnings("ignore:This process")


def in_child(action):
    if not (child := os.fork()):
        try:
            action()
        finally:
            os._exit(0)
    os.waitpid(child, 0)


@pytest.mark.slow
async def test_a_fork_waits_until_a_worker_has_started_and_the_child_cannot_end_it(monkeypatch):
    start, forking, had_to_wait = subprocess.Popen, threading.Thread(target=in_child, args=[int]), []

    def slow_start(*arguments, **options):
        forking.start()
        forking.join(0.3)
        had_to_wait.append(forking.is_alive())
        return start(*arguments, **options)

    monkeypatch.setattr(subprocess, "Popen", slow_start)
    worker = WorkerProcess("pipeline.workers.process", [])
    try:
        forking.join()
        in_child(worker.kill)
        assert (had_to_wait, await worker.call(abs, (-1,), None)) == ([True], 1)
    finally:
        worker.kill()
