from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from stages.build import build_function
from stages.errors import PipelineError, UnsupportedError
from stages.ir import Target
from stages.run import Instruction, Scope
from stages.run.arrays import writable
from stages.run.cpu import CPU
from tests.support.kernels import normal, only_task

X, W = np.round(normal(2, 9, 9) * 4)


@pytest.fixture(scope="module")
def product():
    task = only_task(lambda b, x: b.matmul(x, W), X.shape)
    return Instruction(build_function(task, Target.parse(threads=2)), ["x", "w"], ["y"]).finalise()


@pytest.mark.parametrize("threads", [None, 1, 3])
def test_an_instruction_reads_and_writes_a_scope_on_any_team(product, threads):
    scope = Scope()
    scope.set("x", X), scope.declare("y", X.shape)
    for weights in (W, -W):
        scope.set("w", weights)
        product.run(scope, threads)
        np.testing.assert_array_equal(scope["y"], X @ weights)


@pytest.mark.parametrize(
    ("outputs", "message"),
    [
        ({}, 'no array was given for the argument "y"'),
        ({"y": X}, 'overlaps "x"'),
        ({"y": np.zeros((9, 9))}, "writable, C-contiguous"),
        ({"y": np.zeros((9, 8), np.float32)}, "writable, C-contiguous"),
        ({"y": np.zeros((9, 9), np.float32, order="F")}, "writable, C-contiguous"),
        ({"y": np.frombuffer(X.tobytes(), np.float32).reshape(9, 9)}, "writable, C-contiguous"),
    ],
)
def test_an_output_that_cannot_be_written_in_place_is_refused(product, outputs, message):
    with pytest.raises(PipelineError, match=message):
        product.run({"x": X, "w": W, **outputs})


@pytest.mark.parametrize("threads", [0, -1, 1.5, 100_000])
def test_a_bad_thread_count_is_refused(product, threads):
    with pytest.raises(PipelineError, match="threads must be a whole number"):
        product.run({"x": X, "w": W, "y": np.zeros_like(X)}, threads)


def test_every_argument_needs_a_name(product):
    with pytest.raises(PipelineError, match="2 inputs and 1 outputs"):
        Instruction(product.function, ["x"], ["y"])


def buffers():
    return {"x": X.copy(), "w": W.copy(), "y": np.zeros_like(X)}


@pytest.mark.parametrize("dry_run", [False, True])
def test_an_instruction_refuses_to_run_before_it_is_finalised(product, dry_run):
    with pytest.raises(PipelineError, match="not been finalised"):
        Instruction(product.function, ["x", "w"], ["y"]).run(buffers(), dry_run=dry_run)


def test_a_dry_run_checks_the_arguments_and_writes_nothing(product):
    given = buffers()
    product.run(given, dry_run=True)
    assert not given["y"].any()
    with pytest.raises(PipelineError, match=r'"x" must be float32\[9x9\]'):
        product.run(given | {"x": X[:3]}, dry_run=True)


@pytest.mark.parametrize("stream", [0, object()])
def test_the_cpu_has_no_stream(product, stream):
    with pytest.raises(UnsupportedError, match="stream=None"):
        product.run(buffers(), stream=stream)


@pytest.mark.parametrize(("cache", "checks"), [(True, 1), (False, 3)])
def test_the_cache_skips_the_checks_unless_it_is_turned_off(product, monkeypatch, cache, checks):
    fresh, given, seen = Instruction(product.function, ["x", "w"], ["y"]).finalise(), buffers(), []
    monkeypatch.setattr(CPU, "writable", lambda *arguments: seen.append(1) or writable(*arguments))
    for _ in range(3):
        fresh.run(given, cache=cache)
    assert len(seen) == checks


def test_the_cache_never_serves_stale_buffers(product):
    scope = Scope()
    for name, array in buffers().items():
        scope.attach(name, array)
    changes = [
        lambda: None,
        lambda: scope.set("w", -W),
        lambda: scope.attach("x", 2 * X),
        lambda: scope.attach("y", np.zeros_like(X)),
        lambda: scope.attach("x", scope["x"].T),
        lambda: scope["x"].fill(3),
        lambda: scope.attach("w", W.astype(np.float64)),
        lambda: scope["w"].fill(2),
    ]
    for change in changes:
        change()
        product.run(scope)
        np.testing.assert_array_equal(scope["y"], scope["x"] @ scope["w"])


@pytest.mark.parametrize("spoil", [lambda y: y.resize(3, refcheck=False), lambda y: y.setflags(write=False)])
def test_a_buffer_that_was_changed_in_place_is_checked_again(product, spoil):
    given = buffers()
    product.run(given)
    spoil(given["y"])
    with pytest.raises(PipelineError, match="writable, C-contiguous"):
        product.run(given)


def test_threads_may_share_an_instruction(product):
    def work(factor):
        given = buffers() | {"w": W * factor}
        for _ in range(50):
            product.run(given)
            np.testing.assert_array_equal(given["y"], X @ W * factor)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
