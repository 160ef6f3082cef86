import threading

import pytest

from stages.host.threads import in_threads, out_of_turn

PATIENCE = 120  # seconds, after which a test gives up rather than hang


def test_threads_overlap_only_out_of_turn():
    together, in_turn = threading.Barrier(3, timeout=PATIENCE), threading.Lock()

    def work(item):
        assert in_turn.acquire(blocking=False)
        threading.Event().wait(0.005)
        in_turn.release()
        with out_of_turn():
            together.wait()
        return -item

    assert in_threads(work, range(6), 3) == {item: -item for item in range(6)}


def test_the_first_error_ends_the_work_and_reaches_the_caller():
    begun = []
    with pytest.raises(ZeroDivisionError):
        in_threads(lambda item: begun.append(item) or 1 / item, [2, 0, 1, 3], 2)
    assert begun == [2, 0]


def test_the_caller_does_it_all_if_no_thread_can_start(monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    assert in_threads(str, [1, 2], 2) == {1: "1", 2: "2"}
