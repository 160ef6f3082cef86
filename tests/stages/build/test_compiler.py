import re

import pytest

from stages.build import build_function, source_of, space_of
from stages.build.compiler import build_afresh
from stages.create.builder import GraphBuilder
from stages.create.partition.tasks import plan_of
from stages.errors import PipelineError
from stages.ir import DType, Schedule, Target, TensorType
from stages.ir.sizes import symbol
from stages.ir.task import Task
from tests.support import drawn_models
from tests.support.kernels import fixed_target, graph_of, normal

# Sizes are prime, so that tails are part of what is looked at.
GRAPHS = {
    "map": graph_of(lambda b, x, y: b.relu(b.add(b.mul(x, y), x)), (37, 131), (131,)),
    "rows": graph_of(lambda b, x: b.softmax(x), (37, 131)),
    "window": graph_of(lambda b, x: b.conv(x, normal(67, 1, 3, 3), groups=67, pads=1), (1, 67, 13, 13)),
    "contraction": graph_of(lambda b, x: b.relu(b.matmul(x, normal(131, 67))), (37, 131)),
}
X86_SCALAR = r"\bv?(?:add|mul|fmadd\d+)ss\b"
# Whole-register arithmetic, and arithmetic on one element.
ARITHMETIC = {
    "cpu:avx512": (r"\bv(?:add|mul|fmadd\d+)ps\b.*zmm", X86_SCALAR),
    "cpu:avx2": (r"\bv(?:add|mul|fmadd\d+)ps\b.*ymm", X86_SCALAR),
    "cpu:sse4": (r"\b(?:add|mul)ps\b.*xmm", X86_SCALAR),
    "cpu:neon": (r"\bf(?:add|mul|mla)\s+v\d+\.4s", r"\bf(?:add|mul|madd)\s+s\d"),
}


def task_of(template):
    tasks = plan_of(GRAPHS[template]).tasks.values()
    return next(task for task in tasks if space_of(task, fixed_target()).default.template == template)


@pytest.mark.parametrize("target", ARITHMETIC)
@pytest.mark.parametrize("template", GRAPHS)
def test_default_kernels_are_vector_code_that_calls_nothing(template, target):
    assembly = source_of(task_of(template), fixed_target(target.removeprefix("cpu:")), assembly=True)
    vector, scalar = (len(re.findall(pattern, assembly)) for pattern in ARITHMETIC[target])
    assert vector > 0
    # A row's total ends as one element.
    assert scalar <= (2 if template == "rows" else 0)
    assert not re.search(r"^\s+(callq?|bl)\s", assembly, re.MULTILINE)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("family", ["map", "rows", "window", "convolution", "matmul"])
def test_drawn_tasks_compile_to_aarch64_objects(family, seed):
    tasks = plan_of(getattr(drawn_models, f"{family}_model")(seed)).tasks.values()
    functions = [build_function(task, Target.parse("cpu:neon")) for task in tasks]
    headers = {(code[:4], code[18]) for function in functions for code in (function.code, function.runtime)}
    assert headers == {(b"\x7fELF", 183)}


@pytest.mark.parametrize("template", GRAPHS)
def test_building_again_gives_the_same_bytes(template):
    first, second = (build_afresh(task_of(template), Target.parse()) for _ in range(2))
    assert first.code == second.code


@pytest.mark.parametrize("template", GRAPHS)
def test_a_space_offers_a_choice_in_order_of_promise(template):
    space = space_of(task_of(template), Target.parse(threads=2))
    estimates = list(space.estimates.values())
    assert len(estimates) > 1 and estimates[0] > 0 and estimates == sorted(estimates)
    assert all(Schedule.from_json(schedule.to_json()) == schedule for schedule in space)


def test_a_schedule_from_outside_the_space_is_refused():
    with pytest.raises(PipelineError, match="is not a schedule of"):
        build_function(task_of("map"), Target.parse(), space_of(task_of("rows"), Target.parse()).default)


def test_tasks_with_one_key_have_one_code_however_their_sizes_were_added_up():
    """Or `compile` would not know the code that a worker has timed."""

    def task_of(*numbers):
        emit = GraphBuilder("task")
        x = emit.input("x", TensorType((sum(symbol(number, 20) for number in numbers),), DType.FLOAT32))
        return Task(emit.finish({"y": emit("relu", x)}), frozenset())

    tasks = task_of(1, 8), task_of(8, 1)
    assert tasks[0].key == tasks[1].key
    assert source_of(tasks[0], Target.parse()) == source_of(tasks[1], Target.parse())
