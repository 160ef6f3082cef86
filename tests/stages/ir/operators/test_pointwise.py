"""Generated code, constant folding and the reference, on the values where they could part."""

import inspect
import math

import numpy as np
import pytest

import pipeline
from stages.check.comparison import task_mismatch
from stages.create import NetBuilder
from stages.create.frontends.netbuilder.activations import Activations
from stages.create.frontends.netbuilder.functions import Functions
from stages.ir import DType
from stages.ir.dtypes import converted
from stages.ir.reference import reference
from stages.run.random_inputs import fill_arguments
from tests.support.kernels import RUNNABLE, computed, graph_of

FLOATS = [0.0, -0.0, 0.5, -0.5, 1, -1, 1.5, 2.5, -2.5, 3, -7, 0.1, 255.9, -129, 6e4, 2**31, 2**63, -1e30, 1e38]
FLOATS += [np.inf, -np.inf, np.nan]
COMPARISONS = ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"]
ARITHMETIC = ["neg", "abs", "sign", "floor", "round", "add", "sub", "mul", "div", "rem", "mod", "maximum", "minimum"]
BITWISE = ["bitwise_and", "bitwise_or", "bitwise_xor", "bitwise_not"]
EXACT = {
    "float": [*ARITHMETIC, *COMPARISONS, "ceil", "trunc", "is_nan", "is_inf", "is_finite", "isclose", "relu_grad"],
    "int": [*ARITHMETIC, *COMPARISONS, *BITWISE, "pow", "shift_left", "shift_right", "popcount", "clz", "prelu"],
    "bool": [*COMPARISONS, *BITWISE],
}
SMOOTH = [name for family in (Functions, Activations) for name in vars(family) if not name.startswith("_")]

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def edge_values(dtype):
    if dtype.is_float:
        return converted(np.array(FLOATS), dtype)
    lo, hi = dtype.limits
    width = 8 * dtype.itemsize
    values = [0, 1, -1, 2, -2, 3, -7, 5, width - 1, width, width + 1, lo, lo + 1, hi - 1, hi]
    return np.array([value for value in values if lo <= value <= hi], dtype.numpy)


def arity(name):
    parameters = inspect.signature(getattr(NetBuilder(), name)).parameters.values()
    return sum(each.default is each.empty for each in parameters)


def assert_all_three_agree(make, arrays, target="cpu"):
    """`make(builder, *tensors)` gives named results."""
    b, folder = NetBuilder(), NetBuilder()
    inputs = {f"x{number}": array for number, array in enumerate(arrays)}
    graph = b.build(make(b, *(b.input(name, array.shape, array.dtype) for name, array in inputs.items())))
    results = pipeline.compile(graph, target=target).run(inputs)
    folded = pipeline.compile(folder.build(make(folder, *map(folder.constant, arrays)))).run({})
    for name, truth in reference(graph, inputs).items():
        dtype = graph.types[name].dtype
        for other in (folded[name], converted(truth, dtype)):
            ours, other = (converted(each, dtype.compute) for each in (results[name], other))
            flushed = np.abs(other) < np.finfo(dtype.compute.numpy).tiny if dtype.is_float else False
            np.testing.assert_array_equal(ours, np.where(flushed, np.zeros_like(other), other), name, strict=True)


@pytest.mark.parametrize("dtype", DType)
def test_exact_operators_agree_on_edge_values(dtype):
    names = EXACT["float" if dtype.is_float else "int" if dtype.is_integer else "bool"]

    def make(b, *operands):
        # One kernel for each dtype of result, as a kernel for each operator would take ten times as long.
        results = [getattr(b, name)(*operands[: arity(name)]) for name in names]
        kinds = {each.dtype for each in results}
        return {kind.value: b.concat([each for each in results if each.dtype is kind], 0) for kind in kinds}

    operands = [each.reshape(1, -1) for each in np.meshgrid(*[edge_values(dtype)] * 2)]
    assert_all_three_agree(make, operands, RUNNABLE[list(DType).index(dtype) % len(RUNNABLE)])


@pytest.mark.slow
@pytest.mark.parametrize("source", DType)
def test_casts_between_all_dtypes_agree_on_edge_values(source):
    target = RUNNABLE[list(DType).index(source) % len(RUNNABLE)]
    assert_all_three_agree(lambda b, x: {to.value: b.cast(x, to) for to in DType}, [edge_values(source)], target)


@pytest.mark.parametrize(
    ("name", "a", "b", "expected"),
    [
        ("rem", [7, -7, 7, -128], [0, 2, -2, -1], [0, -1, 1, 0]),
        ("mod", [7, -7, 7, -128], [0, 2, -2, -1], [0, 1, -1, 0]),
        ("pow", [2, 0, -1, 1, 0, 3], [-1, -1, -3, -9, 0, 5], [0, 0, -1, 1, 1, 243 - 256]),
        ("shift_left", [1, 1, 1, -1], [7, 8, -1, 100], [-128, 0, 0, 0]),
        ("shift_right", [-8, -8, 8, -8], [1, 8, 8, -1], [-4, -1, 0, -1]),
    ],
)
def test_integer_edge_cases_have_their_documented_values(name, a, b, expected):
    assert computed(lambda builder, a, b: getattr(builder, name)(a, b), np.int8(a), np.int8(b)).tolist() == expected


@pytest.mark.parametrize("target", RUNNABLE)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_remainders_of_floats_are_exact_however_large_the_quotient(dtype, target):
    random, reach = np.random.default_rng(0), np.log(np.finfo(dtype).max) * 0.7
    a, b = (np.exp(random.uniform(-reach, reach, (2, 3001))) * random.choice([-1, 1], (2, 3001))).astype(dtype)
    result = computed(lambda builder, a, b: builder.rem(a, b), a, b, target=target)
    assert result.tolist() == [math.fmod(*pair) for pair in zip(a, b, strict=True)]


@pytest.mark.parametrize(
    ("source", "dtype"),
    [("float32", "int32"), ("uint64", "float64"), ("int16", "bfloat16"), ("float16", "bfloat16"), ("bool", "int8")],
)
def test_a_bitcast_keeps_every_bit(source, dtype):
    source, dtype = DType(source), DType(dtype)
    x = np.random.default_rng(0).integers(0, 2 if source is DType.BOOL else 256, 1 << 14, np.uint8).view(source.numpy)
    folder = NetBuilder()
    folded = pipeline.compile(folder.build({"y": folder.bitcast(x, dtype)})).run({})["y"]
    for result in (computed(lambda b, x: b.bitcast(x, dtype), x), folded):
        assert (result.dtype, result.tobytes()) == (dtype.numpy, x.tobytes())


@pytest.mark.parametrize("name", SMOOTH)
def test_trial_data_is_in_each_functions_domain_and_its_kernel_passes(name):
    dtype = ["float16", "bfloat16", "float32", "float64"][SMOOTH.index(name) % 4]
    graph = graph_of(lambda b, *operands: getattr(b, name)(*operands), *[(3, 67)] * arity(name), dtype=dtype)
    inputs = fill_arguments(graph, 0)
    outputs = pipeline.compile(graph).run(inputs)
    assert np.isfinite(outputs["y"].astype(float)).all()
    assert task_mismatch(graph, inputs, outputs) is None


def test_folding_and_the_reference_take_denormals_for_zero_as_generated_code_does():
    def make(b, x):
        return {"log": b.log(x), "sign": b.sign(x), "over": b.reciprocal(x), "true": b.cast(x, "bool")}

    assert_all_three_agree(make, [np.float32([1e-40, -1e-40, 1])])


def test_every_activation_passes_nan_on():
    names = [name for name in vars(Activations) if name in SMOOTH and arity(name) == 1 and name != "thresholded_relu"]
    assert np.isnan(
        computed(lambda b, x: b.concat([getattr(b, name)(x) for name in names], 0), np.float32([np.nan]))
    ).all()


@pytest.mark.parametrize("shape", [(), (0, 3)])
def test_scalars_and_empty_tensors_go_through(shape):
    def make(b, x):
        bits = b.clz(b.shift_right(b.bitcast(b.sin(x), "int16"), 3))
        return b.select(b.less(bits, 5), b.erf(x), b.rem(x, 2))

    result = computed(make, np.ones(shape, np.float16))
    np.testing.assert_array_equal(result, np.ones(shape, np.float16), strict=True)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda b, x: b.select(x, x, x), "condition must be bool"),
        (lambda b, x: b.bitwise_not(x), "integers or bool"),
        (lambda b, x: b.popcount(x), "must be integers"),
        (lambda b, x: b.bitcast(x, "int8"), "not as wide as int8"),
        (lambda b, x: b.gelu(x, "fast"), "one of none, tanh"),
        (lambda b, x: b.elu(x, "1"), "alpha must be a number"),
        (lambda b, x: b.leaky_relu(x, np.nan), "must be finite"),
        (lambda b, x: b.celu(x, 0), "must not be 0"),
        (lambda b, x: b.isclose(x, x, rtol=-1), "not negative"),
    ],
)
def test_a_wrong_call_says_what_is_wrong(make, message):
    with pytest.raises(pipeline.PipelineError, match=message):
        graph_of(make, (3,))
