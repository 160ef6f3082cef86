import numpy as np
import pytest
from onnx import TensorProto

import pipeline
from tests.support.onnx_models import OnnxBuilder, onnxruntime_outputs

WIDTH, HEADS, F = 24, 3, np.float32


def transformer(opset):
    """A causal, masked block as exporters write it, with all shapes computed from the input's."""
    b = OnnxBuilder(opset)
    ids, mask = (b.input(name, ("batch", "length"), "int64") for name in ("ids", "mask"))

    def unsqueeze(x, *axes):
        return b("Unsqueeze", x, list(axes)) if opset >= 13 else b("Unsqueeze", x, axes=axes)

    def dense(x, inputs=WIDTH, outputs=WIDTH):
        return b("Add", b("MatMul", x, b.normal(inputs, outputs, spread=inputs**-0.5)), b.normal(outputs, spread=0.1))

    def norm(x):
        scale, bias = b.normal(2, WIDTH, spread=1)
        if opset >= 17:
            return b("LayerNormalization", x, scale, bias)
        centred = b("Sub", x, b("ReduceMean", x, axes=[-1]))
        spread = b("Sqrt", b("Add", b("ReduceMean", b("Pow", centred, F(2)), axes=[-1]), F(1e-5)))
        return b("Add", b("Mul", b("Div", centred, spread), scale), bias)

    def gelu(x):
        if opset >= 20:
            return b("Gelu", x)
        return b("Mul", b("Mul", x, b("Add", b("Erf", b("Div", x, F(2**0.5))), F(1))), F(0.5))

    def heads(x, order):
        return b("Transpose", b("Reshape", x, b("Concat", b("Shape", ids), [HEADS, -1], axis=0)), perm=order)

    positions = b("Range", 0, b("Gather", b("Shape", ids), 1), 1)
    tokens, places = b.normal(50, WIDTH, spread=1), b.normal(40, WIDTH, spread=1)
    x = norm(b("Add", b("Gather", tokens, ids), b("Gather", places, positions)))
    past = b("Not", b("Greater", positions, unsqueeze(positions, 1)))
    seen = b("And", past, unsqueeze(b("Cast", mask, to=TensorProto.BOOL), 1, 2))
    scores = b("MatMul", heads(dense(x), [0, 2, 1, 3]), heads(dense(x), [0, 2, 3, 1]))
    weights = b("Softmax", b("Where", seen, b("Div", scores, F((WIDTH / HEADS) ** 0.5)), F(-np.inf)), axis=3)
    mixed = b("Transpose", b("MatMul", weights, heads(dense(x), [0, 2, 1, 3])), perm=[0, 2, 1, 3])
    x = norm(b("Add", x, dense(b("Reshape", mixed, [0, 0, WIDTH]))))
    return b.model(b("Add", x, dense(gelu(dense(x, outputs=40)), inputs=40)))


@pytest.mark.slow
@pytest.mark.parametrize("opset", [11, 20])
def test_a_transformer_agrees_with_onnxruntime_at_every_length_from_one_computation(opset):
    model = transformer(opset)
    computation = pipeline.compile(model)
    for batch, length in ((1, 1), (1, 7), (2, 33)):
        feed = {"ids": np.random.default_rng(0).integers(0, 50, (batch, length)), "mask": np.ones((batch, length), int)}
        feed["mask"][-1, 5:] = 0
        (ours,), (theirs,) = computation.run(feed).values(), onnxruntime_outputs(model, feed).values()
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-4 * abs(theirs).max(), strict=True)
