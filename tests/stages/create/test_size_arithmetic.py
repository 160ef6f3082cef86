"""What exporters compute from shapes stays open, and agrees with ONNX Runtime at every size."""

import numpy as np
import pytest
from onnx import TensorProto, numpy_helper

from stages.create.frontends import open_model
from tests.support.kernels import normal
from tests.support.onnx_models import OnnxBuilder, onnxruntime_outputs
from tests.support.open_cases import OpenReference
from tests.support.open_models import assert_agrees_at, compile_open


def ints(*values):
    return np.array(values, np.int64)


def floats(b, n):
    return b("Cast", n, to=TensorProto.FLOAT)


def whole(b, x):
    return b("Cast", x, to=TensorProto.INT64)


def first(b, x, count):
    return b("Slice", x, ints(0), count, ints(1))


def rolled(b, x, n):
    cut = b("Mod", ints(-3), n)
    return b("Concat", b("Slice", x, cut, ints(2**62), ints(1)), first(b, x, cut), axis=1)


def floor_divided(b, x, n):
    """As TorchScript writes `(n - 4) // 3`."""
    a = b("Sub", n, ints(4))
    signs = b("Xor", b("Less", a, ints(0)), b("Less", ints(3), ints(0)))
    rounds = b("And", signs, b("Not", b("Equal", b("Mod", a, ints(3)), ints(0))))
    return b("Mul", x, floats(b, b("Sub", b("Div", a, ints(3)), whole(b, rounds))))


def expanded(b, x, n):
    """TorchScript's `expand`, to the length of a convolution's result."""
    y = b("Conv", b("Unsqueeze", x, ints(1)), normal(1, 1, 3), strides=[2], pads=[1, 1])
    shape = b("Concat", ints(-1, 4), b("Gather", b("Shape", y), ints(2)), axis=0)
    return b("Expand", y, b("Where", b("Equal", shape, ints(-1)), ints(1, 1, 1), shape))


ONE = numpy_helper.from_array(ints(1))
IDIOMS = {
    "roll": rolled,
    "floor division": floor_divided,
    "expand": expanded,
    "a choice that is only data": lambda b, x, n: b("Where", b("Greater", n, ints(1)), x, b("Neg", x)),
    "a flag that is only data": lambda b, x, n: b("Mul", x, floats(b, b("Equal", n, ints(1)))),
    "ceil": lambda b, x, n: first(b, x, whole(b, b("Ceil", b("Div", floats(b, n), np.float32(3))))),
    "a ratio": lambda b, x, n: first(b, x, whole(b, b("Div", np.float32(9), floats(b, n)))),
    "the least": lambda b, x, n: first(b, x, b("ReduceMin", b("Shape", x))),
    "half steps": lambda b, x, n: b("Range", np.float32(0.5), floats(b, b("Squeeze", n)), np.float32(0.25)),
    "backwards": lambda b, x, n: b("Range", np.int64(9), np.int64(0), b("Neg", b("Squeeze", n))),
    "an old range": lambda b, x, n: b("NonZero", b("ConstantOfShape", n, value=ONE)),
    "an empty part": lambda b, x, n: b("Concat", x, b("Slice", x, ints(2), ints(2), ints(0)), axis=0),
    "relative positions": lambda b, x, n: b("Slice", normal(99), b("Sub", ints(50), n), b("Add", ints(49), n)),
    "an empty result": lambda b, x, n: b("Neg", b("Slice", x, ints(2), ints(2), ints(0))),
    "pooling": lambda b, x, n: b("GlobalLpPool", b("Unsqueeze", x, ints(1))),
    "a real signal": lambda b, x, n: b("STFT", b("Pad", x, ints(0, 4, 0, 4)), np.int64(2), normal(8)),
}


@pytest.mark.parametrize("name", IDIOMS)
def test_an_idiom_stays_open_at_every_length(name):
    b = OnnxBuilder()
    x = b.input("x", ("batch", "length"))
    model = b.model(IDIOMS[name](b, x, b("Gather", b("Shape", x), ints(1))))
    run = OpenReference(open_model(model))
    for shape in ((1, 1), (2, 2), (3, 1), (1, 3), (4, 7), (2, 12)):
        inputs = {"x": normal(*shape)}
        (ours,), (theirs,) = run(inputs).values(), onnxruntime_outputs(model, inputs).values()
        np.testing.assert_allclose(ours, theirs, atol=1e-4, strict=True)


def test_a_size_that_a_float_would_round_is_not_served():
    b = OnnxBuilder()
    x = b.input("x", (1, "length"))
    run = OpenReference(open_model(b.model(first(b, x, whole(b, floats(b, b("Gather", b("Shape", x), ints(1))))))))
    assert run({"x": normal(1, 5)})
    assert run({"x": np.broadcast_to(np.float32(0), (1, 2**24 + 1))}) is None


def test_a_part_that_is_empty_at_usual_lengths_is_compiled_too():
    b = OnnxBuilder()
    model = b.model(b("Neg", b("Slice", b.input("x", (2, "length", 3)), ints(700), ints(2**62), ints(1))))
    compiled = compile_open(model, threads=1)
    for length in (5, 703):
        assert_agrees_at(compiled, model, {"x": normal(2, length, 3)})
