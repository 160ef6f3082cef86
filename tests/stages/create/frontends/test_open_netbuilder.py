import pickle

import numpy as np
import pytest

import pipeline
from pipeline import NetBuilder
from stages.create.frontends import open_model
from tests.support.kernels import normal
from tests.support.open_cases import OpenReference
from tests.support.open_models import compile_open, compiling_nothing


def centred():
    b = NetBuilder()
    x, y = b.input("x", ("batch", None, 3)), b.input("y", ("batch", 3))
    batch, length, _ = x.shape
    mean = b.div(b.reduce_sum(x, 1), length)
    ramp = b.unsqueeze(b.arange(length, dtype="float32"), 1)
    return b.build({"z": b.reshape(b.add(x, ramp), (batch, length * 3)), "m": b.sub(mean, y)})


def assert_is_centred(model, batch, length):
    x, y = normal(batch, length, 3), normal(batch, 3)
    outputs = model.run({"x": x, "y": y})
    np.testing.assert_allclose(outputs["z"], (x + np.arange(length)[:, None]).reshape(batch, length * 3), atol=1e-5)
    np.testing.assert_allclose(outputs["m"], x.sum(1) / length - y, atol=1e-5)


def test_a_built_graph_is_compiled_once_for_all_sizes():
    model = compile_open(pickle.loads(pickle.dumps(centred())), threads=1)
    with compiling_nothing():
        for sizes in ((1, 1), (0, 4), (3, 17)):
            assert_is_centred(model, *sizes)
    with pytest.raises(pipeline.PipelineError, match="batch"):
        model.run({"x": normal(2, 4, 3), "y": normal(3, 3)})


def test_its_dimensions_can_be_given_sizes_and_be_prepared():
    assert [each.shape for each in open_model(centred()).inputs.values()] == [("batch", None, 3), ("batch", 3)]
    assert [each.shape for each in open_model(centred(), ["m"]).outputs.values()] == [("batch", 3)]
    model = compile_open(centred(), dims={"batch": 2}, threads=1)
    model.prepare(shapes={"x": (2, 5, 3)})
    with compiling_nothing():
        assert_is_centred(model, 2, 5)
        assert_is_centred(model, 2, 6)
    assert_is_centred(pipeline.compile(centred(), shapes={"x": (4, 2, 3)}, threads=1), 4, 2)


def test_sizes_that_an_operator_cannot_take_are_refused():
    b = NetBuilder()
    b.conv(b.input("x", (1, 2, "length")), normal(4, 2, 5))
    with pytest.raises(pipeline.PipelineError, match="kernel is larger"):
        pipeline.compile(b, dims={"length": 3})


def test_a_setting_that_needs_a_number_says_so():
    b = NetBuilder()
    x = b.input("x", (1, 2, "length"))
    with pytest.raises(pipeline.UnsupportedError, match="kernel cannot depend on an open dimension"):
        b.max_pool(x, x.shape[2])


CALLS = {
    "fill": lambda b, x: b.fill(x.shape, 2),
    "tile": lambda b, x: b.tile(x, (1, 1, 2, x.shape[0])),
    "repeat": lambda b, x: b.repeat(x, 2, 3),
    "split": lambda b, x: b.split(x, (1, x.shape[3] - 1), 3)[1],
    "slice": lambda b, x: b.slice(x, np.s_[:, :, ::-2, 1 : x.shape[2]]),
    "slice_assign": lambda b, x: b.slice_assign(x, np.s_[:, :, ::-2, 1:], 5),
    "pad": lambda b, x: b.pad(x, [(0, 0), (0, 0), (-1, 2), (0, x.shape[3] % 2)], mode="edge"),
    "squeeze": lambda b, x: b.squeeze(b.reduce_max(x, 1, keepdims=True), 1),
    "resize": lambda b, x: b.resize(x, x.shape[:1:-1], mode="linear"),
    "one_hot": lambda b, x: b.one_hot(b.argmax(x, 3), x.shape[3]),
    "einsum": lambda b, x: b.einsum("bchw,bdhv->bcd", x, x),
    "attention": lambda b, x: b.attention(x, x, x, scale=0.5, causal=True),
    "average": lambda b, x: b.adaptive_average_pool(x, (3, 2)),
    "maximum": lambda b, x: b.adaptive_max_pool(x, (1, 4)),
    "group_norm": lambda b, x: b.group_norm(x, 2, normal(4), normal(4)),
    "random": lambda b, x: b.random_uniform_like(x, seed=1),
    "add_grad": lambda b, x: b.add_grad(x, x, b.reduce_max(x, 3, keepdims=True))[1],
    "pool_grad": lambda b, x: b.average_pool_grad(x, b.max_pool(x, 3, pads=1), 3, pads=1),
    "conv_grad": lambda b, x: b.conv_backward_data(
        b.conv(x, w := normal(4, 4, 1, 1), strides=2), w, x.shape, strides=2
    ),
    "norm_grad": lambda b, x: b.batch_norm_grad(x, x, *[np.ones(4, np.float32)] * 3)[0],
}


@pytest.mark.parametrize("name", CALLS)
def test_a_method_means_the_same_with_open_sizes(name):
    def built(shape):
        b = NetBuilder()
        return OpenReference(open_model(b.build({"y": CALLS[name](b, b.input("x", shape))})))

    run = built(("batch", 4, None, None))
    for shape in ((1, 4, 2, 1), (2, 4, 2, 2), (3, 4, 7, 5)):
        inputs = {"x": normal(*shape)}
        np.testing.assert_allclose(run(inputs)["y"], built(shape)(inputs)["y"], atol=1e-5, strict=True)
