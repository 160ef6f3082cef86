"""The real NVRTC, which needs no GPU."""

import random
import subprocess
import sys

import pytest

from stages.build import build_function, source_of, space_of
from stages.build.compiler import source_of_all
from stages.create.frontends import load_graph
from stages.create.partition.tasks import plan_of
from stages.ir import Target
from tests.emulator.processes import ROOT
from tests.stages.build.cuda.families import FAMILIES, transformer_block
from tests.support.kernels import only_task
from tests.support.ptxas import ARCHITECTURES, usages

pytest.importorskip("cupy")

_WITHOUT_CUPY = """
import runpy, sys
sys.modules["cupy"] = sys.modules["cupy_backends"] = None
runpy.run_module("pipeline", run_name="__main__")
"""


def assert_nothing_spills(source, architecture):
    kernels = usages(source, architecture)
    assert not {symbol: usage for symbol, usage in kernels.items() if usage.spilled_bytes or usage.stack_bytes}
    return kernels


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(len(ARCHITECTURES)), ids=ARCHITECTURES)
@pytest.mark.parametrize("name", FAMILIES)
def test_default_and_drawn_schedules_compile_and_fit_the_gpu(name, seed):
    family = FAMILIES[name]
    target = Target.parse(f"cuda:{ARCHITECTURES[seed]}{'+tf32' * family.tf32}")
    task, _, _ = family.trials(seed)[0]
    space = [each for each in space_of(task, target) if each.template == family.template]
    # The benchmark models below have the defaults of the contractions, which are slow to compile.
    defaults = [] if family.template in ("contraction", "tensor_cores") else space[:1]
    for schedule in {*defaults, random.Random(f"{name} {seed}").choice(space)}:
        function = build_function(task, target, schedule)
        assert function.code.startswith(b"\x7fELF")
        for symbol, launch in function.launches.items():
            assert symbol.encode() in function.code
            assert launch.shared_bytes <= target.l1_bytes


@pytest.mark.slow
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_inspect_needs_no_cupy_to_print_resnet18_as_one_file_that_spills_nothing(architecture):
    command = [sys.executable, "-c", _WITHOUT_CUPY, "inspect", "resnet18", "--code", "--target", f"cuda:{architecture}"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "#include" not in done.stdout
    kernels = assert_nothing_spills(done.stdout, architecture)
    assert {f"task_{key}_0" for key in plan_of(load_graph("resnet18"), target=Target.parse("cuda:sm_90")).tasks} <= set(
        kernels
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("dtype", "target", "sizes"),
    [
        ("float32", "cuda:sm_90", (128, 384, 12)),
        ("float32", "cuda:sm_80", (197, 768, 12)),
        ("float16", "cuda:sm_90", (197, 768, 12)),
    ],
    ids=["MiniLM", "ViT", "ViT in float16"],
)
def test_the_default_kernels_of_a_transformer_spill_nothing(dtype, target, sizes):
    target = Target.parse(target)
    tasks = plan_of(transformer_block(dtype, *sizes), target=target).tasks
    assert_nothing_spills(source_of_all(tasks.values(), target), target.isa)


@pytest.mark.parametrize(
    ("dtype", "target", "instruction"),
    [
        ("float32", "cuda:sm_90", "fma.rn.ftz.f32"),
        ("float32", "cuda:sm_90+tf32", "mma.sync.aligned.m16n8k8.row.col.f32.tf32"),
        ("float16", "cuda:sm_80", "mma.sync.aligned.m16n8k16.row.col.f32.f16"),
        ("bfloat16", "cuda:sm_80", "mma.sync.aligned.m16n8k16.row.col.f32.bf16"),
    ],
)
def test_a_large_matmul_spills_nothing_and_has_tensor_cores_only_where_it_may(dtype, target, instruction):
    task, target = (
        only_task(lambda b, x, w: b.matmul(x, w), (4096, 4096), (4096, 4096), dtype=dtype),
        Target.parse(target),
    )
    assert_nothing_spills(source_of(task, target), target.isa)
    ptx = source_of(task, target, assembly=True)
    assert instruction in ptx
    assert ("mma.sync" in ptx) == instruction.startswith("mma.sync")


def test_a_spill_would_be_seen():
    source = """extern "C" __global__ void __launch_bounds__(1024) crowded(volatile float* x) {
      float held[80];
      _Pragma("unroll") for (int i = 0; i < 80; i++) held[i] = x[i];
      _Pragma("unroll") for (int i = 0; i < 80; i++) x[79 - i] = held[i];
    }"""
    assert usages(source, "sm_90")["crowded"].spilled_bytes
