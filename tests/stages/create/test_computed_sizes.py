"""Sizes that a model computes from open ones, which must need no code of their own at any size."""

import itertools

import numpy as np
import pytest

from stages.create.frontends import open_model
from stages.ir.sizes import SizeNeededError
from tests.support.control_models import assert_as_onnxruntime, floats
from tests.support.kernels import normal
from tests.support.onnx_models import OnnxBuilder, onnxruntime_outputs
from tests.support.open_cases import OpenReference


def ints(*values):
    return np.array(values, np.int64)


def assert_stays_open(model, all_shapes):
    run = OpenReference(open_model(model))
    for shapes in all_shapes:
        inputs = {name: normal(*shape) for name, shape in shapes.items()}
        actual = run(inputs)
        assert actual is not None, shapes
        for name, expected in onnxruntime_outputs(model, inputs).items():
            np.testing.assert_array_equal(actual[name], expected, str(shapes), strict=True)


def in_floats(b, size, op, factor, rounding=None):
    result = b(op, b("Cast", size, to=1), np.float32(factor))
    return b("Cast", b(rounding, result) if rounding else result, to=7)


def divides(b, size, divisor):
    return b("Equal", b("Mod", size, ints(divisor)), ints(0))


def floor_division(b, size, divisor):
    """As PyTorch's older exporter spells it."""
    is_short = b("And", b("Less", size, ints(0)), b("Not", divides(b, size, divisor)))
    quotient = b("Div", size, ints(divisor))
    return b("Where", is_short, b("Sub", quotient, ints(1)), quotient)


SIZES = {
    "least": lambda b, n, k: b("Where", b("Less", n, k), n, k),
    "at least 5": lambda b, n, k: b("Where", b("Less", n, ints(5)), ints(5), n),
    "either": lambda b, n, k: b("Where", b("Greater", n, k), b("Add", n, n), k),
    "made even": lambda b, n, k: b("Where", divides(b, n, 2), n, b("Add", n, ints(1))),
    "and": lambda b, n, k: b("Cast", b("And", divides(b, n, 2), divides(b, k, 3)), to=7),
    "or": lambda b, n, k: b("Cast", b("Or", divides(b, n, 2), divides(b, k, 3)), to=7),
    "xor": lambda b, n, k: b("Cast", b("Xor", divides(b, n, 2), b("Less", n, k)), to=7),
    "floor division": lambda b, n, k: floor_division(b, b("Sub", n, ints(1)), 2),
    "square": lambda b, n, k: b("Pow", n, ints(2)),
    "float square": lambda b, n, k: in_floats(b, b("Min", n, ints(60)), "Pow", 2),
    "rounded half": lambda b, n, k: in_floats(b, n, "Div", 2, "Round"),
    "rounded sixth": lambda b, n, k: in_floats(b, n, "Div", 6, "Round"),
    "truncated": lambda b, n, k: in_floats(b, n, "Mul", 0.3),
    "floor": lambda b, n, k: in_floats(b, n, "Mul", 0.7, "Floor"),
    "ceiling": lambda b, n, k: in_floats(b, n, "Mul", 0.1, "Ceil"),
    "rounded": lambda b, n, k: in_floats(b, n, "Mul", 0.8, "Round"),
    "over": lambda b, n, k: in_floats(b, n, "Div", 0.7, "Floor"),
}


def of_size(size):
    b = OnnxBuilder()
    return b.model(b("ConstantOfShape", size(b, b("Shape", b.input("x", ("n",))), b("Shape", b.input("z", ("k",))))))


@pytest.mark.parametrize("name", SIZES)
def test_a_computed_size_is_right_for_all_sizes(name):
    pairs = itertools.product((1, 2, 3, 4, 5, 7, 9, 10, 15, 50, 70), (3, 4))
    assert_stays_open(of_size(SIZES[name]), ({"x": (n,), "z": (k,)} for n, k in pairs))


def test_a_float_is_not_taken_for_a_ratio_that_rounds_otherwise():
    """In float32, 50 times 0.3 is above 15."""
    model = of_size(lambda b, n, k: in_floats(b, n, "Mul", 0.3, "Ceil"))
    shapes = [{name: (size,) * len(each.shape) for name, each in open_model(model).inputs.items()} for size in (49, 50)]
    assert_as_onnxruntime(model, *({name: floats(*shape) for name, shape in each.items()} for each in shapes))


@pytest.mark.parametrize(
    "bounds",
    [
        lambda b, frames: (ints(-1), ints(-(2**62)), ints(2), ints(-1)),
        lambda b, frames: (ints(-3), ints(-(2**62)), ints(2), ints(-2)),
        lambda b, frames: (b("Neg", frames), ints(2**62), ints(2)),
    ],
)
def test_a_bound_counts_from_the_end_of_what_a_long_stride_has_shortened(bounds):
    b = OnnxBuilder()
    y = b("MaxPool", b.input("x", (1, 1, "n")), kernel_shape=[400], strides=[320])
    model = b.model(b("Slice", y, *bounds(b, b("Shape", y, start=2))))
    assert_stays_open(model, ({"x": (1, 1, n)} for n in (400, 720, 3000)))


def test_an_axis_that_is_an_open_size_is_no_fault_of_the_model():
    b = OnnxBuilder()
    model = b.model(b("ReduceSum", b.input("x", (2, 3)), b("Shape", b.input("z", ("k",)))))
    with pytest.raises(SizeNeededError, match=r"^ReduceSum \S+ needs the value of an open size\.$"):
        OpenReference(open_model(model))
