"""A watch must give the same answers whether or not the system tracks pages."""

import mmap
import os

import numpy as np
import pytest

from stages.host import writes
from stages.host.writes import Watch

LARGE = 300_001


@pytest.fixture(params=["as the system allows", "by hashing"], autouse=True)
def _way(request, monkeypatch):
    if request.param == "by hashing":
        monkeypatch.setattr(writes, "_pages_of", lambda process: None)


@pytest.mark.parametrize("size", [1, 100, LARGE])
def test_one_byte_is_noticed_anywhere_and_its_neighbours_are_not(size):
    whole = np.zeros(size + 6, np.uint8)
    watch = Watch(array := whole[3:-3])
    whole[:3] = whole[-3:] = 1
    for at in (*range(0, size, 4001), size - 1):
        assert not watch.has_changed()
        array[at] = 1
        assert watch.has_changed()
        assert watch.has_changed()
        array[at] = 0


@pytest.mark.parametrize(
    "view", [lambda x: x.T, lambda x: x[::3, 1::2], lambda x: x[2, 3, ...], lambda x: x[:, 5], lambda x: x[:0]]
)
def test_a_view_is_watched_to_its_last_element(view):
    watch = Watch(array := view(np.zeros((300, 200), np.float32)))
    assert not watch.has_changed()
    array[(*[slice(-1, None)] * array.ndim, ...)] = 1
    assert watch.has_changed() == bool(array.size)


def test_watches_on_the_same_memory_do_not_hide_a_write_from_each_other():
    array = np.ones(LARGE, np.uint8)
    first, second = Watch(array), Watch(array[LARGE // 4 :])
    array[LARGE // 2] = 2
    later = Watch(array)
    assert [each.has_changed() for each in (first, second, later)] == [True, True, False]


def test_writes_by_the_kernel_and_through_another_mapping_are_noticed(tmp_path):
    (path := tmp_path / "weights").write_bytes(bytes(LARGE))
    private, shared = np.memmap(path, mode="c"), np.memmap(path, mode="r+")
    watches = Watch(private), Watch(shared)
    with open("/dev/urandom", "rb", buffering=0) as file:
        file.readinto(private[100_000:100_016])
    assert [each.has_changed() for each in watches] == [True, False]
    with path.open("r+b") as file, mmap.mmap(file.fileno(), 0) as other:
        other[200_000] = 1
    assert watches[1].has_changed()


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_watches_its_own_memory():
    watch = Watch(array := np.ones(LARGE, np.uint8))
    if not (child := os.fork()):
        answers = []
        try:
            answers.append(watch.has_changed())
            array[LARGE // 2] = 2
            answers.append(watch.has_changed())
        finally:
            os._exit(answers != [False, True])
    assert (os.waitpid(child, 0)[1], watch.has_changed()) == (0, False)
