import json

import pytest

from stages.errors import PipelineError, UnsupportedError
from stages.host import system
from stages.ir import DType, Target
from tests.support.kernels import RUNNABLE, RUNNABLE_WITH_DOTS


def test_cpu_is_the_best_instruction_set_on_the_usable_cores():
    best = max((name for name in RUNNABLE_WITH_DOTS if name.startswith(RUNNABLE[0])), key=len)
    assert Target.parse("cpu") == Target.parse(best, system.usable_cores())


@pytest.mark.parametrize(
    ("name", "feature"),
    [
        ("cpu:avx512+vnni", "avx512vnni"),
        ("cpu:avx512+bf16", "avx512bf16"),
        ("cpu:avx2+vnni", "avxvnni"),
        ("cpu:neon+dot", "dotprod"),
    ],
)
def test_an_extension_is_had_only_by_name_and_shares_the_results_of_its_set(name, feature):
    extended, plain = Target.parse(name), Target.parse(name.partition("+")[0])
    assert (extended.extensions, plain.extensions) == ((feature,), ())
    assert extended.name == plain.name and extended.short_name == name
    assert Target.from_json(json.loads(json.dumps(extended.to_json()))) == extended != plain


def test_a_processor_without_the_extension_cannot_run_its_target(monkeypatch):
    monkeypatch.setattr("stages.ir.target._host_instruction_sets", lambda: ("avx2", "sse4"))
    monkeypatch.setattr("stages.ir.target._host_features", lambda: frozenset(["avx512vnni"]))
    assert Target.parse("cpu").short_name == "cpu:avx2"
    with pytest.raises(PipelineError, match=r"cannot run cpu:avx2\+vnni code"):
        Target.parse("cpu:avx2+vnni").require_runnable()


@pytest.mark.parametrize(("name", "lanes"), [("cpu:avx512", 16), ("cpu:avx2", 8), ("cpu:sse4", 4), ("cpu:neon", 4)])
def test_an_instruction_set_decides_the_lanes(name, lanes):
    target = Target.parse(name)
    assert (target.lanes(DType.FLOAT32), target.lanes(DType.FLOAT64)) == (lanes, lanes // 2)


def test_results_are_filed_by_instruction_set_and_threads():
    assert len({Target.parse(name, threads).name for name in ("cpu:avx2", "cpu:neon") for threads in (1, 2)}) == 4


def test_another_architecture_is_not_named_after_this_processor():
    other = "cpu:neon" if system.architecture() == "x86_64" else "cpu:avx2"
    assert Target.parse(other, 4).name == f"{other}/generic/4t"


def test_a_target_survives_json():
    target = Target.parse("cpu:avx2", 3)
    assert Target.from_json(json.loads(json.dumps(target.to_json()))) == target


@pytest.mark.parametrize("text", ["gpu", "cpu:avx", "", "CPU", "cpu+vnni", "cpu:sse4+vnni", "cpu:avx2+dot"])
def test_an_unknown_target_lists_the_choices(text):
    with pytest.raises(PipelineError, match="Choose from: cpu, cpu:avx512"):
        Target.parse(text)


def test_a_cuda_architecture_needs_no_gpu_and_survives_json():
    target = Target.parse("cuda:sm_90+tf32")
    assert target.name.startswith("cuda:sm_90+tf32/") and Target.from_json(target.to_json()) == target
    with pytest.raises(UnsupportedError, match="sm_80"):
        Target.parse("cuda:sm_70")


@pytest.mark.parametrize("threads", [0, -1, 1.5, "2", 100_000])
def test_a_bad_thread_count_is_refused(threads):
    with pytest.raises(PipelineError, match="threads must be a whole number"):
        Target.parse("cpu", threads)


def test_another_architecture_cannot_be_run():
    with pytest.raises(PipelineError, match="cannot run"):
        Target.parse("cpu:avx2" if "cpu:neon" in RUNNABLE else "cpu:neon").require_runnable()
