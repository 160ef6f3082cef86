import numpy as np
import pytest
from onnx import TensorProto

import pipeline
from stages.create import NetBuilder
from stages.create.frontends import load_graph
from stages.create.partition.tasks import plan_of
from stages.ir import DType, Target
from tests.support.kernels import normal
from tests.support.narrow_models import weight_bytes
from tests.support.onnx_models import OnnxBuilder
from tests.support.open_models import compile_open

HALF = np.float16
WEIGHTS = [(normal(48, 48 + number)[:, :48] / 4).astype(HALF) for number in range(4)]


def network(rows="rows"):
    b = OnnxBuilder()
    x = b.input("x", (rows, 48), HALF)
    for weights in WEIGHTS:
        x = b("LayerNormalization", b("Add", x, b("Softmax", b("MatMul", x, weights))), np.ones(48, HALF))
    return b.model(x)


def test_a_network_rounds_only_its_output_and_keeps_its_weights_narrow():
    compiled, x = compile_open(network()), normal(30, 48).astype(HALF)
    truth = x.astype(np.float64)
    for weights in WEIGHTS:
        shares = np.exp(truth @ weights.astype(np.float64))
        truth = truth + shares / shares.sum(1, keepdims=True)
        truth = (truth - truth.mean(1, keepdims=True)) / np.sqrt(truth.var(1, keepdims=True) + 1e-5)
    (y,) = compiled.run({"x": x}).values()
    assert y.dtype == HALF
    assert (y == truth.astype(HALF)).mean() > 0.98
    assert weight_bytes(compiled) < 1.3 * sum(each.nbytes for each in WEIGHTS)


def test_a_gpu_keeps_its_halves():
    graph = plan_of(load_graph(network(5)), target=Target.parse("cuda:sm_90")).graph
    assert {graph.types[node.output].dtype for node in graph.nodes if node.op == "matmul"} == {DType.FLOAT16}


def test_a_cache_that_is_only_extended_is_not_widened():
    b = NetBuilder()
    new = b.matmul(b.matmul(b.input("x", (1, 48), "float16"), WEIGHTS[0]), WEIGHTS[1])
    plan = plan_of(b.build({"cache": b.concat([b.input("past", (20, 48), "float16"), new], 0)}))
    assert all(type.size <= 48 for type in plan.graph.types.values() if type.dtype is DType.FLOAT32)


@pytest.mark.parametrize(("is_cast", "expected"), [(False, 1 + 2**-10), (True, 1)])
def test_a_cast_of_the_models_own_still_rounds(is_cast, expected):
    """Halfway through, the value is 1 + 2**-12, which float16 does not hold."""
    b = OnnxBuilder()
    y = b("MatMul", b.input("x", (1, 2), HALF), np.array([[1, 0], [2**-12, 0]], HALF))
    y = b("Cast", b("Cast", y, to=TensorProto.FLOAT), to=TensorProto.FLOAT16) if is_cast else y
    y = b("Sub", b("MatMul", y, np.array([[4, 4], [0, 0]], HALF)), HALF(3))
    (result,) = pipeline.compile(b.model(y)).run({"x": np.ones((1, 2), HALF)}).values()
    assert result.tolist() == [[expected] * 2]
