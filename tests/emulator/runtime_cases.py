"""What only the stand-in can tell: which calls were made, and what happens when something is missing."""

import asyncio
import importlib.metadata
import math
import pickle
import sys

import cupy
import numpy as np
import pytest
from cupy._context import counts
from cupy.cuda import nvrtc, runtime

import pipeline
from pipeline import NetBuilder, PipelineError, TuningWarning, UnsupportedError
from pipeline.policy.search import SEARCHES, propose
from pipeline.workers import local
from stages.build import build_function, source_of, space_of
from stages.check.comparison import task_mismatch
from stages.create.partition.tasks import plan_of
from stages.create.passes import Passes
from stages.host import system
from stages.host.gpu import find_gpu, is_installed
from stages.ir import Built, Candidate, Schedule, Target
from stages.run import Runner
from stages.run.random_inputs import fill_arguments
from store.events import Adopted, Adoption
from store.writer import LogWriter
from tests.gpu.test_libraries import convolution, program_with
from tests.support.kernels import graph_of, normal, only_task
from tests.support.small_models import perceptron, perceptron_output

CUBLAS = Schedule.of("cublas")
PRODUCT = graph_of(NetBuilder.matmul, (8, 16), (16, 8))


@pytest.fixture(autouse=True)
def fresh_answers():
    yield
    for cached in (find_gpu, is_installed, space_of):
        cached.cache_clear()


def calls_of(function):
    before = counts.copy()
    function()
    return counts - before


def test_a_model_is_one_graph_and_arrays_on_the_gpu_never_meet_the_host():
    model, x, y = pipeline.compile(perceptron(), target="cuda"), normal(8, 96), cupy.zeros((8, 80), np.float32)
    kept, others = cupy.asarray(x), [cupy.asarray(x) for _ in range(3)]
    for call, copies in (
        (lambda: model.run({"x": x}), {"to device": 1, "to host": 1}),
        (lambda: model.run({"x": others.pop()}), {"on device": 2, "allocation": 1}),
        (lambda: model.execute({"x": kept, "y": y}), {}),
    ):
        call(), call()
        made = calls_of(call)
        assert made.pop("kernel") >= 3 and made == {"graph launch": 1, **copies}


def test_a_named_architecture_has_this_gpus_figures_only_if_it_is_this_gpus():
    assert Target.parse("cuda:sm_90") == Target.parse("cuda")
    assert Target.parse("cuda+tf32").name == "cuda:sm_90+tf32/Emulated GPU"
    assert Target.parse("cuda:sm_80").processor == "generic"
    with pytest.raises(PipelineError, match="is sm_90, and cannot run cuda:sm_80"):
        pipeline.compile(PRODUCT, target="cuda:sm_80")


def test_a_model_for_the_gpu_is_not_saved(tmp_path):
    with pytest.raises(pipeline.UnsupportedError, match="only code for a CPU"):
        pipeline.compile(PRODUCT, target="cuda").save(tmp_path / "net.tuneline")


def _lacks_nvrtc():
    raise RuntimeError("CuPy failed to load libnvrtc.so.12")


@pytest.mark.parametrize(
    ("remove", "message"),
    [
        (lambda patch: patch.setitem(sys.modules, "cupy", None), "needs CuPy"),
        (lambda patch: patch.setattr(runtime, "driverGetVersion", lambda: 0), "there is no driver"),
        (lambda patch: patch.setattr(runtime, "runtimeGetVersion", lambda: 13000), "Update the driver, or .* cuda12"),
        (lambda patch: patch.setenv("CUDA_VISIBLE_DEVICES", ""), "shows no GPU"),
        (lambda patch: patch.setitem(runtime.PROPERTIES, "major", 7), "is sm_70, and Tuneline needs sm_80"),
        (lambda patch: patch.setitem(runtime.PROPERTIES, "major", 20), "cannot compile for sm_200"),
        (lambda patch: patch.setattr(nvrtc, "getVersion", _lacks_nvrtc), "needs NVRTC"),
    ],
)
def test_one_message_says_what_is_missing(monkeypatch, remove, message):
    remove(monkeypatch)
    for start in (pipeline.compile, lambda *model, **keywords: asyncio.run(pipeline.tune(*model, **keywords))):
        with pytest.raises(PipelineError, match=message):
            start(PRODUCT, target="cuda")
    assert source_of(only_task(NetBuilder.relu, (4,)), Target.parse("cuda:sm_90"))


def test_memory_that_the_gpu_lacks_is_one_message():
    with pytest.raises(PipelineError, match=r"cannot allocate 16\.0 GiB on the GPU"):
        pipeline.Scope("cuda").declare("x", (1 << 32,))


@pytest.mark.parametrize("version", ["2.0.2", "2.1.1"])
def test_bfloat16_with_a_numpy_too_old_for_cupy_is_one_message(monkeypatch, version):
    halves = graph_of(NetBuilder.relu, (4,), dtype="bfloat16")
    monkeypatch.setattr(np, "__version__", version)
    with pytest.raises(PipelineError, match=rf"NumPy 2\.1\.2 or newer, and this is {version}"):
        pipeline.compile(halves, target="cuda")
    with pytest.raises(PipelineError, match="Update NumPy"):
        pipeline.Scope("cuda").set("x", np.ones(4, halves.types["y"].dtype.numpy))
    assert pipeline.compile(PRODUCT, target="cuda").functions
    monkeypatch.setattr(np, "__version__", "2.1.2")
    assert pipeline.compile(halves, target="cuda").functions


def test_bindings_too_new_for_the_driver_are_named_before_cudnn_plans(monkeypatch):
    graph, target = convolution("forward", (1, 2, 5, 7), (3, 2, 2, 2), {}), Target.parse("cuda")
    real, bindings = importlib.metadata.version, {"cuda-bindings": "13.0.1"}
    monkeypatch.setattr(importlib.metadata, "version", lambda name: bindings.get(name) or real(name))
    with pytest.raises(UnsupportedError, match=r"serves only CUDA 12\. Run `pip install 'cuda-bindings<13'`"):
        program_with("cudnn", graph, target)
    bindings["cuda-bindings"] = "12.9.2"
    assert program_with("cudnn", graph, target)


@pytest.mark.parametrize(("cores", "timing"), [(3, []), (4, [2, 3]), (16, [14, 15])])
async def test_the_worker_that_times_is_never_pinned_to_one_core(monkeypatch, cores, timing):
    started = []

    class Unstarted:
        def __init__(self, main, cpus, *threads):
            started.append(sorted(cpus))

        async def end(self):
            pass

    monkeypatch.setattr(local, "WorkerProcess", Unstarted)
    monkeypatch.setattr(system, "physical_cores", lambda: [frozenset({core}) for core in range(cores)])
    monkeypatch.setattr(system, "cpu_quota", lambda: math.inf)
    async with local.local_workers(target="cuda"):
        assert started[-1] == timing and not set(started[0]) & set(timing)


def test_a_library_is_proposed_first_and_once():
    (task,), target = plan_of(PRODUCT).tasks.values(), Target.parse("cuda")
    default = space_of(task, target).default
    assert propose(SEARCHES["guided"], task, target, {}, [default], 3, 0)[0] == CUBLAS
    assert CUBLAS not in propose(SEARCHES["guided"], task, target, {default: 1.0}, [CUBLAS], 3, 0)
    assert (
        rest := propose(SEARCHES["guided"], task, target, {default: 1.0, CUBLAS: 0.5}, [], 3, 0)
    ) and CUBLAS not in rest


def test_integers_have_no_library():
    assert CUBLAS not in space_of(only_task(NetBuilder.matmul, (4, 4), (4, 4), dtype="int32"), Target.parse("cuda"))


async def test_an_adopted_library_is_used_and_a_missing_one_only_removes_its_schedule(monkeypatch, tmp_path):
    plan, target, log = plan_of(PRODUCT), Target.parse("cuda"), tmp_path / "tuning.db"
    (task,) = plan.tasks.values()
    adopted = {task.key: Adopted(CUBLAS.to_json(), build_function(task, target, CUBLAS).digest)}
    async with LogWriter.open(log) as writer:
        await writer.append([Adoption(plan.key, target.name, True, None, adopted, 2.0, 1.0, [])])
    assert pipeline.compile(PRODUCT, target="cuda", log=log, strict=True).schedules == {task.key: CUBLAS}

    before = set(space_of(task, target))
    monkeypatch.setitem(sys.modules, "nvmath.bindings.cublas", None)
    is_installed.cache_clear(), space_of.cache_clear()
    assert set(space_of(task, target)) == before - {CUBLAS}
    with pytest.warns(TuningWarning, match="cublas, which is not installed"):
        pipeline.compile(PRODUCT, target="cuda", log=log)
    assert "Gemm(" in source_of(task, target, CUBLAS)


def test_tf32_fails_the_check_of_a_target_that_does_not_allow_it():
    inputs, asked = fill_arguments(PRODUCT, 0), Target.parse("cuda+tf32")
    outputs = program_with("cublas", PRODUCT, asked).run(inputs)
    assert task_mismatch(PRODUCT, inputs, outputs, Target.parse("cuda"))


async def test_a_convolution_that_cudnn_declines_is_a_failed_build():
    async def here(function, *arguments, limit=None):
        return function(*arguments)

    graph = convolution("forward", (1, 2, 9, 9), (2, 2, 3, 3), {"strides": 2, "dilations": 2})
    (task,) = plan_of(graph, Passes(default_passes=False)).tasks.values()
    candidate = Candidate(task, Target.parse("cuda"), Schedule.of("cudnn"))
    failed = await Runner(here).measure(
        Built(candidate, (build_function(task, candidate.target, candidate.schedule),), 0)
    )
    assert failed.outcome == "build_failed" and "No valid engine" in failed.reason


def test_a_session_runs_where_it_says():
    cpu, cuda, x = "CPUExecutionProvider", "CUDAExecutionProvider", normal(8, 96)
    assert (pipeline.get_available_providers(), pipeline.get_device()) == ([cuda, cpu], "GPU")

    def opened(**keywords):
        return pipeline.InferenceSession(perceptron().SerializeToString(), **keywords)

    def assert_runs_on(provider, session):
        assert session.get_providers() == list(session.get_provider_options()) == [provider]
        assert bool(calls_of(lambda: session.run(None, {"x": x}))) == (provider == cuda)
        np.testing.assert_allclose(*session.run(None, {"x": x}), perceptron_output(perceptron(), x), atol=1e-5)

    assert_runs_on(cpu, opened())
    assert_runs_on(cuda, session := opened(providers=[(cuda, {"device_id": 0}), cpu]))
    assert_runs_on(cuda, pickle.loads(pickle.dumps(session)))
    session.set_providers([cpu, cuda])
    assert_runs_on(cpu, session)
    with pytest.warns(UserWarning, match=f"{cpu} is not the one .* runs on the GPU"):
        assert_runs_on(cuda, opened(target="cuda", providers=[cpu]))
    with pytest.raises(PipelineError, match="CUDA_VISIBLE_DEVICES"):
        opened(providers=[cuda], provider_options=[{"device_id": 1}])
