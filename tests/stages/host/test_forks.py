import os
import subprocess
import sys
import textwrap

import pytest

from store import read_events
from tests.support.history import started, write, writing
from tests.support.processes import ENVIRONMENT, PATIENCE, eventually, is_running

PRELUDE = """
import os, signal, sys, threading, time
def in_child(check):
    if not (child := os.fork()):
        signal.alarm(50)
        os._exit(0 if check() else 1)
    return os.waitpid(child, 0)[1]
"""


def output(script, *arguments):
    command = [sys.executable, "-W", "ignore:This process", "-c", PRELUDE + textwrap.dedent(script), *arguments]
    done = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True, timeout=3 * PATIENCE)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.split()


@pytest.mark.slow
def test_a_child_compiles_and_runs_whatever_other_threads_were_compiling_and_running_at_the_fork():
    script = """
    import itertools, numpy as np, pipeline
    from tests.support.small_models import one_operator
    model = pipeline.compile(one_operator("Neg", ("n",)), cache_size=1)
    sizes, now, is_done = itertools.count(2), 1, False
    def is_right(size):
        return (model.run({"x": np.ones(size, "f4")})["y"] == -1).all()
    def compiling():
        global now
        while not is_done:
            assert is_right(now := next(sizes))
    def running():
        while not is_done:
            model.prepared
    for thread in (threads := [threading.Thread(target=work) for work in (compiling, compiling, running)]):
        thread.start()
    for turn in range(8):
        time.sleep(0.003 * turn)
        print(in_child(lambda: is_right(now) and is_right(now + 100)))
    is_done = True
    for thread in threads:
        thread.join()

    import stages.host.forks
    stages.host.forks._PATIENCE = 3600
    def forks(graph):
        other.start()  # which needs the same shape, and so waits for this pass
        time.sleep(0.1)
        print(in_child(lambda: True))
        return graph
    other = threading.Thread(target=is_right, args=[3])
    model = pipeline.compile(one_operator("Neg", ("n",)), passes=[forks])
    assert is_right(3)"""
    assert output(script) == ["0"] * 9


def test_a_fork_waits_for_other_threads_but_not_for_its_own_work():
    script = """
    from stages.host.forks import fork_safe, unforked
    lock, entered, done = fork_safe(threading.Lock()), threading.Barrier(3), []
    def work(guard):
        with guard:
            entered.wait()
            time.sleep(0.1)
            done.append(True)
    for guard in (unforked(), lock):
        threading.Thread(target=work, args=[guard]).start()
    with unforked():
        entered.wait()
        print(in_child(lambda: len(done) == 2 and not lock.locked()), lock.locked())"""
    assert output(script) == ["0", "False"]


def test_a_fork_does_not_hold_what_the_work_that_it_waits_for_needs():
    script = """
    from stages.host.forks import unforked
    import logging
    from concurrent.futures import ThreadPoolExecutor
    entered, done = threading.Event(), []
    def work():
        with unforked(), ThreadPoolExecutor() as executor:
            entered.set()
            time.sleep(0.1)
            done.append(executor.submit(logging.getLogger, "new").result())
    threading.Thread(target=work).start()
    entered.wait()
    print(in_child(lambda: done))"""
    assert output(script) == ["0"]


def test_threads_that_fork_in_the_middle_of_their_work_do_not_wait_for_each_other():
    script = """
    from stages.host import forks
    forks._PATIENCE, entered, statuses = 3600, threading.Barrier(2), []
    def work():
        with forks.unforked():
            entered.wait()
            statuses.append(in_child(lambda: True))
    (other := threading.Thread(target=work)).start()
    work()
    other.join()
    print(*statuses)"""
    assert output(script) == ["0", "0"]


async def test_a_forked_child_does_not_hold_the_log_of_its_killed_parent(tmp_path):
    with writing(log := tmp_path / "log.db") as parent:
        print("child = os.fork() or __import__('time').sleep(600); print(child, end='')", file=parent.stdin)
        child = int(parent.stdout.readline())
        parent.kill()
    try:
        assert len(await write(log, [started()])) == 1
        assert is_running(child)
        assert (len(list(read_events(log))), os.listdir(tmp_path)) == (3, [log.name])
    finally:
        os.kill(child, 9)
        eventually(lambda: not is_running(child))


def test_a_forked_child_reads_the_log_may_not_write_it_and_ends_without_harming_it(tmp_path):
    script = """
    import anyio, store
    from tests.support.history import started
    async def main(log):
        async with store.LogWriter.open(log) as writer:
            await writer.append([started()])
            if not (child := os.fork()):
                try:
                    store.merge(log, [])
                except store.LogError as error:
                    print(f"process {os.getppid()} " in str(error), len(list(store.read_events(log))), flush=True)
                try:
                    await writer.append([started()])
                except store.LogError as error:
                    print("forked" in str(error), flush=True)
            else:
                os.waitpid(child, 0)
                await writer.append([started()])
                print(os.path.exists(log + ".lock"))
        if not child:
            os._exit(0)
    anyio.run(main, sys.argv[1])"""
    assert output(script, log := tmp_path / "log.db") == ["True", "1", "True", "True"]
    assert (len(list(read_events(log))), os.listdir(tmp_path)) == (2, [log.name])
