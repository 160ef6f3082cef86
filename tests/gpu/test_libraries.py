import contextlib

import numpy as np
import pytest

from pipeline import NetBuilder, PipelineError, UnsupportedError
from pipeline.compiling.compiler import program_of
from stages.build import build_function, source_of, space_of
from stages.check.comparison import mismatch, model_tolerance, task_mismatch
from stages.create.partition.tasks import plan_of
from stages.create.passes import Passes
from stages.host.gpu import LIBRARIES, is_installed
from stages.ir import DType, Schedule, Target
from stages.ir.reference import reference
from stages.run.random_inputs import fill_arguments
from stages.run.timing import make_inputs, measure
from tests.stages.build.cuda.families import gradient_model
from tests.support.drawn_models import convolution_model, matmul_model
from tests.support.kernels import graph_of, normal

pytestmark = pytest.mark.gpu

FLOATS = [dtype for dtype in DType if dtype.is_float]
PRODUCTS = {
    "batches": (NetBuilder.matmul, (2, 3, 5, 7), (2, 3, 7, 4)),
    "one right matrix": (NetBuilder.matmul, (3, 5, 7), (7, 4)),
    "one left matrix": (NetBuilder.matmul, (5, 7), (3, 7, 4)),
    "broadcast batches": (NetBuilder.matmul, (2, 1, 5, 7), (3, 7, 4)),
    "transposed": (lambda b, x, y: b.matmul(b.transpose(x, (0, 2, 1)), b.transpose(y, (1, 0))), (3, 7, 5), (4, 7)),
    "prologue and epilogue": (lambda b, x, y, z: b.relu(b.add(b.matmul(b.abs(x), y), z)), (5, 7), (7, 4), (4,)),
}
GEOMETRIES = {
    "plain": ((2, 4, 7, 6), (6, 4, 3, 3), {"pads": 1}),
    "strided groups": ((1, 4, 8, 7), (6, 2, 3, 2), {"strides": 2, "pads": (0, 1, 1, 1), "groups": 2}),
    "more padding after": ((2, 4, 8, 6), (6, 4, 3, 3), {"strides": 2, "pads": (0, 0, 1, 1)}),
    "uneven line": ((2, 3, 9), (4, 3, 3), {"pads": (2, 1)}),
    "dilated line": ((2, 3, 9), (4, 3, 2), {"dilations": 2}),
    "volume": ((1, 2, 4, 5, 3), (3, 2, 2, 3, 1), {}),
}


def require(library):
    if not is_installed(library):
        pytest.skip(f"{library} is not installed")


def program_with(library, graph, target, passes=None):
    require(library)
    plan, schedule = plan_of(graph, passes, target), Schedule.of(library)
    served = {key for key, task in plan.tasks.items() if schedule in space_of(task, target)}
    assert served and all(space_of(task, target).default.template not in LIBRARIES for task in plan.tasks.values())
    functions = {
        key: build_function(task, target, schedule if key in served else None) for key, task in plan.tasks.items()
    }
    return program_of(plan, functions, target)


def assert_right_with(library, graph, target, passes=None):
    """Launched one by one, and then replayed."""
    program = program_with(library, graph, target, passes)
    for seed in range(2):
        inputs = fill_arguments(graph, seed)
        assert task_mismatch(graph, inputs, program.run(inputs), target) is None


def convolution(form, x, w, geometry, dtype="float32"):
    y = graph_of(lambda b, x, w: b.conv(x, w, **geometry), x, w).types["y"].shape
    make, *shapes = {
        "forward": (lambda b, x, w: b.conv(x, w, **geometry), x, w),
        "data": (lambda b, y, w: b.conv_backward_data(y, w, x, **geometry), y, w),
        "filter": (lambda b, x, y: b.conv_backward_filter(x, y, w[2:], **geometry), x, y),
    }[form]
    return graph_of(make, *shapes, dtype=dtype)


@pytest.mark.parametrize("name", PRODUCTS)
def test_cublas_serves_every_kind_of_product(target, name):
    assert_right_with("cublas", graph_of(*PRODUCTS[name]), target)


@pytest.mark.parametrize("dtype", FLOATS)
def test_cublas_serves_every_float(target, dtype):
    assert_right_with("cublas", graph_of(NetBuilder.matmul, (2, 16, 64), (2, 64, 24), dtype=dtype), target)


@pytest.mark.parametrize("dtype", FLOATS)
def test_cudnn_serves_every_float(target, dtype):
    graph = convolution("forward", (2, 8, 6, 6), (8, 8, 3, 3), {}, dtype)
    assert_right_with("cudnn", graph, target, Passes(default_passes=False))


@pytest.mark.parametrize("form", ["forward", "data", "filter"])
@pytest.mark.parametrize("name", GEOMETRIES)
def test_cudnn_serves_every_form(target, form, name):
    assert_right_with("cudnn", convolution(form, *GEOMETRIES[name]), target, Passes(default_passes=False))


@pytest.mark.parametrize("form", ["forward", "data", "filter"])
@pytest.mark.parametrize("name", ["plain", "more padding after"])
def test_cudnn_serves_channels_last(target, form, name):
    assert_right_with("cudnn", convolution(form, *GEOMETRIES[name]), target)


def test_constant_filters_are_rearranged_once(target):
    w, bias = normal(6, 4, 3, 3), normal(6)
    graph = graph_of(lambda b, x: b.relu(b.conv(x, w, bias)), (1, 4, 5, 5))
    assert_right_with("cudnn", graph, target)
    (task,) = (task for task in plan_of(graph).tasks.values() if task.anchor)
    function = build_function(task, target, Schedule.of("cudnn"))
    assert function.unread == {function.packings[0].source} and "rhs" not in function.kernels
    assert "__global__" in source_of(task, target, Schedule.of("cudnn"))


@pytest.mark.parametrize("library", LIBRARIES)
def test_tf32_is_taken_only_when_asked_for(target, library):
    if library == "cublas":
        graph = graph_of(NetBuilder.matmul, (128, 64), (64, 128))
    else:
        graph = convolution("forward", (2, 32, 8, 8), (32, 32, 3, 3), {})
    inputs, asked = fill_arguments(graph, 0), Target.parse("cuda+tf32")
    exact, rounded = (
        program_with(library, graph, each, Passes(default_passes=False)).run(inputs) for each in (target, asked)
    )
    assert task_mismatch(graph, inputs, exact, target) is None
    assert task_mismatch(graph, inputs, rounded, asked) is None
    assert mismatch(rounded, reference(graph, inputs), model_tolerance(graph, asked)) is None
    assert library == "cudnn" or not np.array_equal(exact["y"], rounded["y"])  # cuDNN may prefer an exact engine


def test_an_index_in_a_prologue_names_its_operator(target):
    b = NetBuilder()
    rows = b.gather(b.input("table", (5, 4)), b.input("at", (3,), "int64"))
    program = program_with("cublas", b.build({"y": b.matmul(b.neg(rows), normal(4, 2))}), target)
    with pytest.raises(PipelineError, match=r"gather.* out of range"):
        program.run({"table": normal(5, 4), "at": [0, 9, 1]})


def test_what_cudnn_cannot_do_is_unsupported_and_never_wrong(target):
    graph = convolution("data", (1, 2, 9, 9), (2, 2, 3, 3), {"strides": 2, "dilations": 2})
    try:
        assert_right_with("cudnn", graph, target, Passes(default_passes=False))
    except UnsupportedError as error:
        assert "cuDNN" in str(error)


@pytest.mark.parametrize("draw", [matmul_model, convolution_model, gradient_model])
@pytest.mark.parametrize("seed", range(4))
def test_drawn_tasks_are_right_with_a_library(target, draw, seed):
    require("cublas" if draw is matmul_model else "cudnn")
    for task in plan_of(draw(seed), target=target).tasks.values():
        for schedule in (each for each in space_of(task, target) if each.template in LIBRARIES):
            inputs = make_inputs(task, seed, {})
            with contextlib.suppress(UnsupportedError):
                outputs = measure(task, target, [build_function(task, target, schedule)], inputs, 1, False).outputs
                problem = outputs.breach() or task_mismatch(task.graph, inputs.arrays(), outputs.arrays(), target)
                assert problem is None, f"{problem}\n{task.graph}"
