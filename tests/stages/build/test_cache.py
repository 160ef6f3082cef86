import dataclasses
import multiprocessing
import os
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import pipeline
from stages.build import build_function, cache, compiler, cpu, space_of
from stages.build.cache import SIZE_VARIABLE, Cache, generator_digest
from stages.build.compiler import build_afresh, default_of, is_legal, shortlist
from stages.build.stage import _timed_build
from stages.errors import PipelineError
from stages.ir import Schedule, Target
from tests.support.faults import TARGET, only_task, relu_model
from tests.support.kernels import graph_of, normal

MEGABYTE = 1 << 20


def forget():
    """As a new process would have."""
    for remembering in (build_function, shortlist, space_of):
        remembering.cache_clear()


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))
    forget()
    return tmp_path / "home/tuneline/kernels"


def entries(folder):
    return sorted(folder.glob("*.kernel"))


def assert_relu_runs():
    forget()
    x = normal(1024)
    np.testing.assert_array_equal(pipeline.compile(relu_model()).run({"x": x})["y"], np.maximum(x, 0))


def test_a_warm_compile_needs_no_template_and_no_llvm(folder, monkeypatch):
    assert_relu_runs()
    templates = [dataclasses.replace(each, space=None, lower=None) for each in cpu.BACKEND.templates]
    monkeypatch.setattr(cpu, "BACKEND", dataclasses.replace(cpu.BACKEND, templates=templates, machine_code=None))
    assert_relu_runs()
    task, target = only_task(relu_model()), Target.parse()
    assert is_legal(task, target, default_of(task, target))


def test_task_target_schedule_toolchain_and_generator_each_have_entries_of_their_own(folder, monkeypatch):
    task, other = only_task(relu_model()), only_task(relu_model(77))
    first, *_, last = space_of(task, TARGET)
    for request in [(task, TARGET, first), (task, TARGET, last), (other, TARGET), (task, Target.parse("cpu:neon"))] * 2:
        forget()
        assert build_function(*request) == build_afresh(*request)
    for change in [
        (cpu, "BACKEND", dataclasses.replace(cpu.BACKEND, toolchain=lambda target: "a newer LLVM")),
        (cache, "_GENERATOR", "edited"),
    ]:
        before = entries(folder)
        monkeypatch.setattr(*change), forget(), build_function(task, TARGET)
        assert len(entries(folder)) > len(before)


def test_any_edit_of_the_generating_source_changes_its_digest(tmp_path):
    assert generator_digest(tmp_path) is None
    digests = set()
    for name, text in [("ir/a.py", "1"), ("ir/a.py", "2"), ("build/cpu/pool.ll", ""), ("build/cpu/pool.ll", ";")]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
        digests.add(generator_digest(tmp_path))
    assert len(digests) == 4


DAMAGES = {
    "emptied": lambda path: path.write_bytes(b""),
    "cut": lambda path: path.write_bytes(path.read_bytes()[:-1]),
    "flipped": lambda path: path.write_bytes(path.read_bytes().replace(b"ELF", b"ELG").replace(b"map", b"mop")),
    "writable by others": lambda path: path.chmod(0o666),
    "a pipe": lambda path: (path.unlink(), os.mkfifo(path)),
}


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_entry_is_built_again_and_replaced(folder, damage):
    assert_relu_runs()
    sound = {path: (path.stat().st_mode, path.read_bytes()) for path in entries(folder)}
    assert len(sound) == 2
    for path in sound:
        DAMAGES[damage](path)
    assert_relu_runs()
    assert {path: (path.stat().st_mode, path.read_bytes()) for path in entries(folder)} == sound


def test_an_entry_under_another_name_is_a_miss(tmp_path):
    store = Cache(tmp_path, MEGABYTE)
    store.write("a", b"1"), store.write("b", b"2")
    first, second = entries(tmp_path)
    second.write_bytes(first.read_bytes())
    assert (store.read("a"), store.read("b")) in [(b"1", None), (None, b"2")]


def test_a_folder_that_cannot_be_made_is_no_error(folder):
    folder.parents[1].write_text("a file")
    assert_relu_runs()


def test_a_failed_write_leaves_nothing_behind(tmp_path):
    store = Cache(tmp_path, MEGABYTE)
    store.write("a", b"1")
    (path,) = entries(tmp_path)
    path.unlink(), path.mkdir()
    store.write("a", b"1")
    assert (entries(tmp_path), store.read("a")) == ([path], None)


def test_the_variable_turns_it_off_or_is_refused(folder, monkeypatch):
    monkeypatch.setenv(SIZE_VARIABLE, "0")
    assert_relu_runs()
    assert not folder.exists()
    monkeypatch.setenv(SIZE_VARIABLE, "1G")
    with pytest.raises(PipelineError, match=f"{SIZE_VARIABLE} must be a whole number"):
        assert_relu_runs()


@pytest.mark.parametrize("variable", ["", "relative"])
def test_without_an_absolute_xdg_cache_home_it_is_in_the_home_folder(tmp_path, monkeypatch, variable):
    monkeypatch.setenv("XDG_CACHE_HOME", variable), monkeypatch.setenv("HOME", str(tmp_path))
    assert Cache.of_user().folder == tmp_path / ".cache/tuneline/kernels"


def test_it_stays_within_its_limit_and_keeps_what_is_used(tmp_path):
    store, draw = Cache(tmp_path, MEGABYTE), random.Random(0)
    (tmp_path / "notes.txt").write_text("not ours")
    store.write("used", b"often")
    for number in range(150):
        store.write(str(number), draw.randbytes(draw.randrange(60_000)))
        assert store.read("used") == b"often"
        assert sum(path.stat().st_size for path in entries(tmp_path)) <= MEGABYTE
    assert store.read("0") is None and store.read("149") and (tmp_path / "notes.txt").exists()


def _churn(folder, seed):
    store, draw = Cache(folder, MEGABYTE // 2), random.Random(seed)
    for key in (draw.randrange(40) for _ in range(100)):
        content = random.Random(key).randbytes(20_000)
        assert store.read(str(key)) in (None, content)
        store.write(str(key), content)


def _churn_in_threads(folder, seed):
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(_churn, [folder] * 2, [seed, seed + 100]))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_processes_and_threads_that_write_and_evict_at_once_read_only_whole_entries(tmp_path):
    start = multiprocessing.get_context("fork").Process
    processes = [start(target=_churn_in_threads, args=(tmp_path, seed)) for seed in range(3)]
    [each.start() for each in processes], [each.join() for each in processes]
    assert [each.exitcode for each in processes] == [0] * 3
    assert 0 < sum(path.stat().st_size for path in entries(tmp_path)) < MEGABYTE


def test_trials_are_not_kept(folder):
    task = only_task(relu_model())
    default_of(task, TARGET), space_of(task, TARGET)
    before = entries(folder)
    for schedule in space_of(task, TARGET):
        _timed_build(task, TARGET, schedule)
    assert entries(folder) == before


@pytest.mark.parametrize("rows", [1, 37, 300])
def test_the_shortlist_is_the_best_of_each_packing_in_the_order_of_the_space(rows):
    task, best = only_task(graph_of(lambda b, x: b.matmul(x, normal(384, 200)), (rows, 384))), {}
    for schedule in space_of(task, TARGET):
        best.setdefault(compiler.packing_of(schedule, TARGET), schedule)
    assert list(shortlist(task, TARGET)) == list(best.values())
    assert not is_legal(task, TARGET, Schedule.of("contraction", rows=99))
