import numpy as np
import pytest

import pipeline
from stages.errors import PipelineError, UnsupportedError
from tests.support.microsoft_models import Case, Given, weights, whole

CALLS = {"b": 2, "s": 5}, {"b": 1, "s": 1}, {"b": 3, "s": 12}
IDS, FIRST, TABLES = whole(("b", "s"), 0, 29, "int64"), whole((1,), 0, 9, "int64"), weights(2, 30, 4)


@pytest.mark.parametrize("interleaved", [0, 1])
@pytest.mark.parametrize(
    ("shape", "ids", "attributes"),
    [
        (("b", "s", 24), FIRST, {}),
        (("b", 3, "s", 8), IDS, {}),
        (("b", "s", 26), IDS, {"num_heads": 2, "rotary_embedding_dim": 8}),
    ],
)
def test_rotation_agrees_with_onnxruntime(shape, ids, attributes, interleaved):
    Case("RotaryEmbedding", shape, ids, *TABLES, interleaved=interleaved, **attributes).check(*CALLS)


def test_what_rotation_does_not_honour_is_refused():
    with pytest.raises(UnsupportedError, match="a scale other than 1"):
        pipeline.compile(Case("RotaryEmbedding", ("b", "s", 8), IDS, *TABLES, scale=2.0).model)
    with pytest.raises(PipelineError, match="a column in its caches for each pair"):
        pipeline.compile(Case("RotaryEmbedding", ("b", 1, "s", 16), IDS, *TABLES).model)


@pytest.mark.parametrize("is_bidirectional", [0, 1])
def test_distances_fall_into_the_buckets_of_t5(is_bidirectional):
    def bucket(ahead):
        count, distance = (16, abs(ahead)) if is_bidirectional else (32, max(-ahead, 0))
        near = count // 2
        # In whole numbers: (distance / near) ** near >= (128 / near) ** step
        far = near + sum(distance**near * near**step >= 128**step * near**near for step in range(1, near))
        return (distance if distance < near else far) + 16 * (is_bidirectional and ahead > 0)

    def truth(length, _):
        buckets = np.array([bucket(ahead) for ahead in range(-length, length)])
        return [table.reshape(3, 32)[None, :, buckets[np.arange(length) - np.arange(length)[:, None] + length]]]

    table, length = weights(32, 3), Given((), "int64", lambda _, __, sizes: sizes["s"])
    case = Case("RelativePositionBias", table, length, length, max_distance=128, is_bidirectional=is_bidirectional)
    case.check({"s": 150}, {"s": 1}, truth=truth)


def test_queries_gate_a_position_bias():
    shift, w, bias, eco = weights(12), weights(4, 6), weights(6), weights(1, 3, 1, 1)

    def truth(x, relative):
        terms = (x + shift).reshape(*x.shape[:2], 3, 4).swapaxes(1, 2) @ w + bias
        update, reset = (1 / (1 + np.exp(-half.sum(3, keepdims=True))) for half in np.split(terms, 2, 3))
        return [(update * (reset * eco - 1) + 2) * relative]

    Case("GatedRelativePositionBias", ("b", "s", 12), shift, (1, 3, "s", "s"), w, bias, eco, num_heads=3).check(
        *CALLS, truth=truth
    )
