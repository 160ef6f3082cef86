"""What a host may rely on, whatever it does and whenever it does it."""

import asyncio
import contextlib
import os
import random
import subprocess
import sys
import threading

import anyio
import numpy as np
import pytest

import pipeline
from pipeline.policy.verification import verify
from store import read_events
from tests.support import faults
from tests.support.faults import relu_model
from tests.support.inline import inline_workers
from tests.support.processes import ENVIRONMENT, PATIENCE, children
from tests.support.small_models import perceptron, perceptron_output, saved

POINTS = 8  # for each way to cancel


@pytest.fixture
def steps(monkeypatch):
    """Counts the steps of the event loop, and after each calls what `actions` has for its number."""

    class Steps:
        count, actions = 0, {}

    run = asyncio.Handle._run

    def counted(handle):
        run(handle)
        Steps.count += 1
        if action := Steps.actions.get(Steps.count):
            asyncio.get_running_loop().call_soon(action)

    monkeypatch.setattr(asyncio.Handle, "_run", counted)
    return Steps


@pytest.mark.slow
@pytest.mark.parametrize("how", ["scope", "task", "task again and again", "stop"])
async def test_cancelling_at_any_step_closes_the_log_ends_the_workers_and_leaves_no_task(
    tmp_path, monkeypatch, steps, how
):
    monkeypatch.setattr("pipeline.tuning.adoption.confirmation._CONFIRMING_SECONDS", 0.001)
    monkeypatch.setattr("pipeline.tuning.adoption.confirmation._SIFTING_SECONDS", 0.001)
    running, tasks, draw = [], asyncio.all_tasks(), random.Random(how)

    @contextlib.asynccontextmanager
    async def workers(**keywords):
        running.append(None)
        try:
            async with inline_workers(**keywords) as started:
                yield started
        finally:
            running.pop()

    async def host(scope, tuner, seen, on_event):
        with scope:
            async with tuner:
                async for event in tuner:
                    seen.append(event)
                    on_event(event.kind)

    async def cancelled_at(step, after=None):
        """The kind of the last event in the log. Steps count from the start, or from an event of the kind `after`."""

        def count_from(kind):
            if kind == after:
                numbers = range(step, step + (90 if "again" in how else 1), 3)
                steps.count, steps.actions = 0, dict.fromkeys(numbers, action)

        log, scope, seen = tmp_path / f"{after}{step}.db", anyio.CancelScope(), []
        tuner = pipeline.Tuner(relu_model(), log=log, threads=1, trials=2, repeat=1, workers=workers)
        task = asyncio.create_task(host(scope, tuner, seen, count_from))
        action = {"scope": scope.cancel, "stop": tuner.stop}.get(how, task.cancel)
        steps.actions = {}
        count_from(None)
        assert (await asyncio.wait([task], timeout=PATIENCE))[0]
        assert task.cancelled() or task.result() is None
        assert (asyncio.all_tasks(), running) == (tasks, [])
        assert {each.suffix for each in tmp_path.iterdir()} <= {".db"}
        assert not [each for each in os.scandir("/proc/self/fd") if os.path.realpath(each).startswith(str(tmp_path))]
        events = list(read_events(log)) if log.exists() else []
        assert events[: len(seen)] == seen
        assert not events or verify(log).difference is None
        if events and events[-1].kind != "run_finished":
            with pytest.raises(pipeline.PipelineError, match="was cancelled"):
                await tuner.wait()
        return events[-1].kind if events else None

    assert await cancelled_at(10**9) == "run_finished"
    length = steps.count
    points = [int((point + draw.random()) * length / POINTS) + 1 for point in range(POINTS)]
    ends = {await cancelled_at(step) for step in [1, *points]}
    ends |= {await cancelled_at(step, after="adoption") for step in draw.sample(range(1, 12), 2)}  # as it closes
    assert ends == {"run_finished"} if how == "stop" else ends > {None, "run_finished"}


async def test_cancelling_waits_neither_for_a_model_that_loads_nor_for_a_kernel_that_hangs(log, monkeypatch):
    before, may_go_on = children(), threading.Event()

    async def cancelled_once(condition, call):
        with anyio.fail_after(PATIENCE):
            task = asyncio.create_task(call)
            await condition()
            task.cancel()
            await asyncio.wait([task])
        assert task.cancelled()
        assert children() == before

    for call in (pipeline.compile_async, pipeline.tune):
        is_loading = threading.Event()

        def slow(graph, is_loading=is_loading):
            is_loading.set()
            may_go_on.wait()
            raise pipeline.PipelineError("nobody hears of this")

        loading = call(relu_model(), passes=[slow], log=log if call is pipeline.tune else None)
        await cancelled_once(lambda event=is_loading: asyncio.to_thread(event.wait, PATIENCE), loading)
    may_go_on.set()
    assert not log.exists()

    is_built = anyio.Event()

    async def notice(inbox, outbox):
        async for message in inbox:
            await outbox.send(message)
            await anyio.sleep(0.2)
            is_built.set()

    faults.inject(monkeypatch, default=faults.hangs)
    hanging = pipeline.tune(relu_model(), log=log, threads=1, trials=1, timeout="1h", stages={"after_build": notice})
    await cancelled_once(is_built.wait, hanging)
    assert os.listdir(log.parent) == [log.name]


async def test_a_consumer_that_stalls_or_vanishes_holds_up_nothing_and_misses_nothing(log, monkeypatch):
    monkeypatch.setattr("pipeline.tuning.journal._EVENTS_KEPT", 2)
    with anyio.fail_after(PATIENCE):
        async with pipeline.Tuner(relu_model(), log=log, threads=1, trials=3, workers=inline_workers) as tuner:
            stalled, vanished = aiter(tuner), aiter(tuner)
            first = await anext(stalled)
            await anext(vanished)
            del vanished
            assert (await tuner.wait()).trials == 3
            assert [first, *[event async for event in stalled]] == list(read_events(log))


async def test_awaited_calls_give_the_same_results_and_errors_as_plain_ones(tmp_path):
    model, xs = await pipeline.compile_async(perceptron("batch")), [np.ones((n, 96), np.float32) for n in (1, 2, 1)]
    for x, outputs in zip(xs, await asyncio.gather(*(model.run_async({"x": x}) for x in xs)), strict=True):
        np.testing.assert_allclose(outputs["y"], perceptron_output(perceptron(), x), rtol=1e-4, atol=1e-5)
    model.prepare(dims={"batch": 1})
    model.save(tmp_path / "net.tuneline")
    loaded = await pipeline.load_async(tmp_path / "net.tuneline", threads=1)
    assert np.array_equal((await loaded.run_async({"x": xs[-1]}))["y"], model.run({"x": xs[-1]})["y"])
    with pytest.raises(pipeline.PipelineError, match='no input "z"'):
        await model.run_async({"z": xs[0]})
    with pytest.raises(pipeline.PipelineError, match=r"missing\.onnx"):
        await pipeline.compile_async("missing.onnx")


HOST = """
import asyncio, ctypes, gc, logging, os, pathlib, signal, sys, threading, warnings
import numpy as np

def settings():
    environ = ctypes.POINTER(ctypes.c_char_p).in_dll(ctypes.CDLL(None), "environ")  # native code goes past os.environ
    status = pathlib.Path("/proc/self/status").read_text().splitlines()
    blas = ctypes.CDLL(np._core._multiarray_umath.__file__)
    return {
        "environment": environ[: next(n for n, each in enumerate(environ) if not each)],
        "handlers": [signal.getsignal(each) for each in signal.valid_signals()],
        "native handlers": [line for line in status if line.startswith(("SigBlk", "SigIgn", "SigCgt"))],
        "logging": (logging.root.level, logging.root.handlers[:], logging.getLoggerClass(), "structlog" in sys.modules),
        "hooks": (sys.excepthook, threading.excepthook, sys.stdout, sys.stderr, warnings.showwarning, sys.path[:]),
        "threads": (sys.getswitchinterval(), threading.stack_size(), os.sched_getaffinity(0), os.nice(0)),
        "blas": getattr(blas, "scipy_openblas_get_num_threads64_", int)(),
        "collector": (gc.isenabled(), gc.get_threshold(), gc.get_freeze_count(), sys.getrecursionlimit()),
        "arithmetic": (np.geterr(), (np.float32(1e-39) * np.float32(1)).tobytes(), os.getcwd()),
    }

def require_unchanged(*_):
    assert (now := settings()) == before, {name: (before[name], now[name]) for name in now if now[name] != before[name]}

def watching(graph):
    from stages.create import rewrite
    return rewrite(graph, lambda emit, node: require_unchanged() or emit(node.op, *node.inputs, **node.attrs))

async def main():
    global before
    await asyncio.to_thread(int)  # with its first thread, the C library takes a signal for itself
    before = settings()
    import pipeline
    options = {"log": "tuning.db", "passes": [watching]}
    tuner = pipeline.Tuner("net.onnx", trials=1, **options)
    assert not {"llvmlite", "onnx", "aiosqlite", "stages.create"} & sys.modules.keys(), "imported on the event loop"
    async with tuner:
        async for event in tuner:
            require_unchanged()
    model = await pipeline.compile_async("net.onnx", **options)
    await model.run_async({"x": np.ones((8, 96))})
    model.run({"x": np.ones((8, 96))})
    require_unchanged()

asyncio.run(main())
"""


@pytest.mark.slow
def test_the_library_changes_no_setting_of_its_host_and_prints_nothing(tmp_path):
    saved(perceptron(), tmp_path / "net.onnx")
    command = [sys.executable, "-W", "error::ResourceWarning", "-c", HOST]
    ended = subprocess.run(command, cwd=tmp_path, env=ENVIRONMENT, capture_output=True, text=True, timeout=3 * PATIENCE)
    assert (ended.stderr, ended.stdout, ended.returncode) == ("", "", 0)
