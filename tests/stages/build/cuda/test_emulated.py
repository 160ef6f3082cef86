"""The text that NVRTC gets, run on the host by the emulator."""

import ml_dtypes
import numpy as np
import pytest

from stages.build import space_of
from stages.check.comparison import mismatch, model_tolerance
from stages.ir import Target
from stages.ir.reference import reference
from stages.run.random_inputs import fill_arguments
from tests.emulator.jobs import KernelError
from tests.emulator.kernels import assert_all_right, assert_right, emulate, function_of, run_model
from tests.stages.build.cuda.families import FAMILIES, cnn, transformer_block
from tests.support.kernels import graph_of, normal, only_task

TARGET = Target.parse("cuda:sm_90")


def emulated(make, *arrays, target="cuda:sm_90"):
    graph = graph_of(make, *(array.shape for array in arrays), dtype=arrays[0].dtype)
    return run_model(graph, dict(zip(graph.inputs, arrays, strict=True)), target)["y"]


def schedule_with(task, target, template, **knobs):
    return next(
        each
        for each in space_of(task, target)
        if each.template == template and knobs.items() <= dict(each.knobs).items()
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", FAMILIES)
def test_drawn_schedules_of_drawn_tasks_match_the_reference(name):
    family = FAMILIES[name]
    assert_all_right([trial for seed in range(family.seeds) for trial in family.trials(seed)])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("dtype", "target"),
    [("float32", "cuda:sm_90"), ("float16", "cuda:sm_80"), ("bfloat16", "cuda:sm_90"), ("float32", "cuda:sm_90+tf32")],
)
def test_a_split_reduction_and_the_largest_tiles_match_the_reference(dtype, target):
    """The sizes are aligned, so the operands move as whole vectors, and no multiples of a tile."""
    task = only_task(lambda b, x, w, c: b.relu(b.add(b.matmul(x, w), c)), (136, 200), (200, 264), (264,), dtype=dtype)
    target = Target.parse(target)
    template = "contraction" if dtype == "float32" and not target.tf32 else "tensor_cores"
    space = {each: dict(each.knobs) for each in space_of(task, target) if each.template == template}
    most_split = max(space, key=lambda each: space[each]["split"])
    largest = max(space, key=lambda each: np.prod([size for knob, size in space[each].items() if knob != "split"]))
    assert space[most_split]["split"] > 2
    assert_all_right([(task, target, most_split), (task, target, largest)])


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize("network", [cnn, transformer_block])
def test_a_whole_network_matches_the_reference(network, dtype):
    graph = network(dtype)
    inputs = fill_arguments(graph, 0)
    assert mismatch(run_model(graph, inputs), reference(graph, inputs), model_tolerance(graph)) is None


@pytest.mark.parametrize("dtype", ["uint8", "int8"])
def test_a_quantised_network_equals_its_meaning(dtype):
    """Its scales are powers of two, so nothing but the quantisers rounds."""

    def make(b, x):
        def rounded(x, scale):
            return b.dequantize(b.quantize(x, scale, 40, dtype), scale, 40)

        x = b.conv(rounded(x, 1 / 16), b.dequantize((normal(8, 4, 3, 3) * 30).astype(np.int8), 1 / 128), pads=1)
        return rounded(b.average_pool(rounded(b.add(rounded(x, 1 / 16), 0.25), 1 / 8), 2, strides=2), 1 / 8)

    graph, inputs = graph_of(make, (1, 4, 6, 6)), {"x0": normal(1, 4, 6, 6)}
    np.testing.assert_array_equal(run_model(graph, inputs)["y"], reference(graph, inputs)["y"])


@pytest.mark.parametrize(
    ("make", "dtype", "template", "knobs"),
    [
        (lambda b, x: b.softmax(x), "float32", "rows", {"team": 128, "lanes": 1}),
        (lambda b, x: b.matmul(x, b.transpose(x)), "float32", "contraction", {"warps_down": 2, "split": 1}),
        (lambda b, x: b.matmul(x, b.transpose(x)), "float16", "tensor_cores", {"warps_down": 2, "split": 1}),
    ],
)
def test_a_kernel_fails_without_any_one_of_its_barriers(make, dtype, template, knobs):
    task = only_task(make, (40, 200), dtype=dtype)
    schedule = schedule_with(task, TARGET, template, **knobs)
    barrier = "__syncthreads();"
    pieces = function_of(task, TARGET, schedule).code.decode().split(barrier)
    assert len(pieces) > 1
    assert_right(task, TARGET, schedule)
    for cut in range(1, len(pieces)):
        without = barrier.join(pieces[:cut]) + barrier.join(pieces[cut:])
        with pytest.raises((KernelError, AssertionError), match=r"race|is wrong"):
            assert_right(task, TARGET, schedule, edit=lambda _, text=without: text)


def test_float32_is_rounded_to_tf32_only_when_asked_and_then_to_the_nearest():
    x, identity = np.full((256, 256), 1 + 3 * 2.0**-12, np.float32), np.eye(256, dtype=np.float32)
    assert (emulated(lambda b, x, w: b.matmul(x, w), x, identity) == x).all()
    assert (emulated(lambda b, x, w: b.matmul(x, w), x, identity, target="cuda:sm_90+tf32") == 1 + 2.0**-10).all()


@pytest.mark.parametrize(("dtype", "target"), [("float16", "cuda:sm_80"), ("float32", "cuda:sm_80+tf32")])
def test_rounded_operands_before_a_saturating_epilogue_do_not_count_as_a_fault(dtype, target):
    task = only_task(lambda b, x, w: b.tanh(b.matmul(x, b.add(w, 1.1))), (16, 1024), (1024, 16), dtype=dtype)
    target = Target.parse(target)
    schedule = schedule_with(task, target, "tensor_cores", split=1)
    assert_right(task, target, schedule)
    with pytest.raises(AssertionError, match="is wrong"):
        assert_right(task, target, schedule, edit=lambda text: text.replace("  mma_", "  if (0) mma_", 1))


@pytest.mark.parametrize("dtype", [np.float32, ml_dtypes.bfloat16])
def test_the_tail_of_a_reduction_does_not_spread_an_infinity(dtype):
    x, w = np.ones((5, 19), dtype), np.ones((19, 7), dtype)
    x[4, 18] = w[18, 6] = np.inf
    expected = np.full((5, 7), 19.0)
    expected[4] = expected[:, 6] = np.inf
    np.testing.assert_array_equal(emulated(lambda b, x, w: b.matmul(x, w), x, w).astype(float), expected)


@pytest.mark.parametrize("axis", [0, 1])
def test_a_nan_anywhere_reaches_the_maximum(axis):
    x = normal(37, 37)
    x[range(36), range(36)] = np.nan
    np.testing.assert_array_equal(emulated(lambda b, x: b.reduce_max(x, axis), x), x.max(axis))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_masked_entry_of_a_softmax_is_exactly_zero(dtype):
    x = np.array([[1000, 1000], [-np.inf, 3], [3, -800]], dtype)
    assert emulated(lambda b, x: b.softmax(x), x).tolist() == [[0.5, 0.5], [0, 1], [1, 0]]


def test_a_float32_denormal_counts_as_zero():
    assert emulated(lambda b, x: b.log(x), np.float32([1e-40, 1])).tolist() == [-np.inf, 0]


def test_reducing_nothing_gives_the_neutral_value():
    assert emulated(lambda b, x: b.reduce_max(x, 1), normal(2, 0)).tolist() == [-np.inf, -np.inf]
    assert emulated(lambda b, x, w: b.matmul(x, w), normal(2, 0), normal(0, 3)).tolist() == [[0, 0, 0]] * 2


def test_an_index_out_of_range_sets_the_status_and_reads_nothing_there():
    task = only_task(lambda b, x: b.gather(x, b.input("at", (3,), "int64"), 0), (5, 8))
    function = function_of(task, TARGET)
    calls = [(function, [normal(5, 8), np.array([0, at, 1])], "") for at in (-5, 4, 5, -6, 2**40)]
    assert [status for _, status in emulate(calls)] == [0, 0, 1, 1, 1]
