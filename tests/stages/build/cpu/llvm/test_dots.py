"""Every dot instruction and its plain model, held to int64 or float64 arithmetic; and the self-checks of extensions."""

import dataclasses
import functools
import itertools
import re
import subprocess

import numpy as np
import pytest

from stages.build import cpu
from stages.build.compiler import function_of
from stages.build.cpu.llvm import dots, self_check
from stages.build.cpu.llvm.writer import constant
from stages.build.kernel.builder import Module
from stages.build.kernel.fused import Fused
from stages.build.kernel.nodes import Dot, Load, Repeated
from stages.errors import PipelineError
from stages.ir import DType, Target, TensorType
from stages.ir.dots import DOTS, PAIRS
from stages.ir.function import Extension
from stages.ir.graph import Graph, Node
from stages.ir.scalar.index import lanes
from stages.ir.task import Task
from stages.run.cpu import load, require_extensions
from tests.support import aarch64
from tests.support.kernels import RUNNABLE, run_fenced

WIDTHS, SPAN, TURNS = (1, 2, 3, 4, 5, 8, 13, 16, 32), 32, 100
ALL = DOTS | {"pairs": PAIRS}
OFFERED = [pytest.param(dot, isa, id=f"{name}-{isa}") for name, dot in ALL.items() for isa, _ in dot.sets]
EXTENSIONS = sorted({each for dot in DOTS.values() for each in dot.sets if each[1]})
HOST = Target.parse(RUNNABLE[0], 1)


def target_with(dot, isa):
    return dataclasses.replace(Target.parse(f"cpu:{isa}", 1), extensions=tuple(filter(None, [dict(dot.sets)[isa]])))


def total_of(dot):
    return DType.INT16 if (dot.left, dot.terms) == (PAIRS.left, PAIRS.terms) else dot.total


def module_of(dot):
    """For each width, with all of `right` and with its first group repeated. Lanes past the width keep their total."""
    count = len(WIDTHS) * 2 * TURNS * SPAN
    types = {name: TensorType((count,), total_of(dot)) for name in ("total", "y")}
    types |= {name: TensorType((count * dot.terms,), getattr(dot, name)) for name in ("left", "right")}
    nodes = (Node("identity", ("total",), "y", {}),)
    task = Task(Graph("dot", ("total", "left", "right"), ("y",), nodes, types, {}), frozenset())
    module, fused = Module(task), Fused(task)
    kernel, (total, left, right) = module.kernel(), (fused.homes[name].buffer for name in task.graph.inputs)
    for case, (width, repeats) in enumerate(itertools.product(WIDTHS, (False, True))):
        with kernel.loop(0, TURNS) as turn:
            at = (case * TURNS + turn) * SPAN
            kernel.store(fused.output, at + lanes(SPAN), Load(total, at + lanes(SPAN)))
            terms = at * dot.terms + lanes(width * dot.terms)
            factor = Repeated(Load(right, at * dot.terms + lanes(dot.terms)), width) if repeats else Load(right, terms)
            sums = Dot(dot, Load(total, at + lanes(width)), Load(left, terms), factor)
            kernel.store(fused.output, at + lanes(width), sums)
    return module


@functools.cache
def case_of(dot):
    """Operands of which most are at an end of their range, and their sums."""
    random, shape = np.random.default_rng(0), (len(WIDTHS), 2, TURNS, SPAN)

    def drawn(dtype, *more):
        if dtype.is_float:  # with all 8 bits of a bfloat16, and so near in size that no sum is rounded
            return random.integers(-255, 256, (*shape, *more)) * 2.0 ** random.integers(-2, 1, (*shape, *more))
        lo, hi = dtype.limits
        anywhere = random.integers(lo, hi, (*shape, *more), endpoint=True)
        return np.where(random.random(anywhere.shape) < 0.7, random.choice([lo, hi], anywhere.shape), anywhere)

    total, left, right = drawn(total_of(dot)), drawn(dot.left, dot.terms), drawn(dot.right, dot.terms)
    products = left * np.stack([right[:, 0], np.broadcast_to(right[:, 1, :, :1], right[:, 1].shape)], 1)
    if dot.saturates:
        products = (products[..., ::2] + products[..., 1::2]).clip(-(2**15), 2**15 - 1)
    sums = total + products.sum(-1) * (np.arange(SPAN) < np.reshape(WIDTHS, (-1, 1, 1, 1)))
    typed = zip((total, left, right), (total_of(dot), dot.left, dot.right), strict=True)
    return [each.astype(dtype.numpy).ravel() for each, dtype in typed], sums.astype(total_of(dot).numpy).ravel()


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    return aarch64.build_driver(tmp_path_factory.mktemp("neon"))


@pytest.mark.parametrize("dot", ALL.values(), ids=ALL)
def test_a_model_sums_as_numpy_does(dot):
    operands, sums = case_of(dot)
    function = function_of(module_of(dataclasses.replace(dot, sets=())), HOST)
    assert not function.extensions
    np.testing.assert_array_equal(run_fenced(function, operands, 1), sums)


@pytest.mark.parametrize(("dot", "isa"), OFFERED)
def test_an_instruction_sums_as_numpy_does(dot, isa):
    if (target := target_with(dot, isa)).is_foreign:
        pytest.skip(f"needs {target.short_name}")
    operands, sums = case_of(dot)
    np.testing.assert_array_equal(run_fenced(function_of(module_of(dot), target), operands, 1), sums)


@aarch64.needs_qemu
@pytest.mark.parametrize("target", ["cpu:neon", "cpu:neon+dot"])
@pytest.mark.parametrize("dot", [each for each in DOTS.values() if "neon" in dict(each.sets)], ids=lambda dot: dot.name)
def test_an_instruction_of_aarch64_sums_as_numpy_does(driver, tmp_path, dot, target):
    operands, sums = case_of(dot)
    function = function_of(module_of(dot), Target.parse(target, 1))
    np.testing.assert_array_equal(aarch64.emulated(driver, tmp_path, function, operands, 1), sums)


@pytest.mark.parametrize(("dot", "isa"), OFFERED)
def test_a_function_has_the_instruction_and_names_its_extension(dot, isa):
    target, module = target_with(dot, isa), module_of(dot)
    assembly = cpu.BACKEND.assembly(cpu.BACKEND.source([cpu.BACKEND.print(module, "f", target)], target), target)
    found = re.findall(rf"(?m)^\t(\S*)\t?\bv?{dot.name}\b", assembly)
    # AVX-VNNI and AVX-512 VNNI spell an instruction alike, and encode it differently.
    assert set(found) == {"{vex}" * (target.extensions == ("avxvnni",))}
    assert tuple(each.name for each in function_of(module, target).extensions) == target.extensions


def off_by_one(out, dot, total, left, right):
    """Wrong only where a sum wraps round, as an instruction that saturates would be. Floats are off by a last bit."""
    sums = dots.modelled(out, dot, total, left, right)
    if dot.total.is_float:
        return out.binary("fmul", sums, constant(1 + 2.0**-23, sums.type))
    products = out.binary("sub", sums, total)
    wraps = out.compare("icmp ne", sums, out.intrinsic("sadd.sat", total, products))
    return out.select(wraps, out.binary("add", sums, constant(1, sums.type)), sums)


def right(out, dot, *operands):
    return dots.modelled(out, dot, *operands)


def host_check(monkeypatch, instruction, isa, name):
    """The self-check of an extension in code that any processor runs, with a stand-in for its instructions."""
    monkeypatch.setattr(dots, "native", instruction)
    monkeypatch.setattr("stages.run.cpu.lacking_features", lambda features: [])
    text = self_check.source(name, isa).replace(f'"target-features"="+{name}"', "")
    return Extension(name, cpu.BACKEND.machine_code(text, HOST))


@pytest.mark.parametrize(("isa", "name"), EXTENSIONS)
def test_code_is_refused_if_its_instructions_differ_from_their_models(monkeypatch, isa, name):
    require_extensions([host_check(monkeypatch, right, isa, name)])
    function = function_of(module_of(dataclasses.replace(DOTS["smlal"], sets=())), HOST)
    faulty = dataclasses.replace(function, extensions=(host_check(monkeypatch, off_by_one, isa, name),))
    with pytest.raises(PipelineError, match=f"gives wrong sums in a test of its {name} instructions. Compile"):
        load(faulty)


def test_code_is_refused_before_its_self_check_if_the_processor_lacks_the_extension(monkeypatch):
    monkeypatch.setattr("stages.ir.target._host_features", frozenset)
    with pytest.raises(PipelineError, match="uses avxvnni, which this processor lacks"):
        require_extensions([Extension("avxvnni", b"no code")])


@aarch64.needs_qemu
def test_sdot_passes_its_self_check(tmp_path):
    (tmp_path / "check.o").write_bytes(self_check.extension_of("dotprod", "neon").self_check)
    (tmp_path / "main.c").write_text(
        "int tuneline_check_dotprod(void); int main() { return tuneline_check_dotprod(); }"
    )
    subprocess.run([aarch64.COMPILER, "main.c", "check.o"], cwd=tmp_path, check=True)
    assert subprocess.run([*aarch64.emulator(has_sdot=True), tmp_path / "a.out"]).returncode == 0
