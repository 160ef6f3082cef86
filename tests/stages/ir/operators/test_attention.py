import numpy as np
import pytest

from stages.ir.reference import reference
from tests.support.kernels import computed, graph_of, normal


def by_definition(q, k, v, allowed, bias=0):
    scores = np.einsum("...qd,...kd->...qk", q, k, dtype=np.float64) / np.sqrt(q.shape[-1]) + bias
    weights = np.exp(scores) * allowed
    return weights / np.maximum(weights.sum(-1, keepdims=True), 1e-300) @ v


@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("kind", ["none", "bool", "float"])
def test_attention_follows_the_definition(kind, causal):
    q, k, v = normal(2, 3, 7, 20), normal(2, 1, 19, 20), normal(2, 1, 19, 33)
    mask = {"none": None, "bool": normal(2, 1, 7, 19) > 0, "float": normal(7, 19)}[kind]
    if kind == "bool":
        mask[0, 0, 3] = False
    allowed = (mask if kind == "bool" else 1) * (np.tri(7, 19) if causal else 1)
    expected = by_definition(q, k, v, allowed, mask if kind == "float" else 0)

    def make(b, q, k, v):
        return b.attention(q, k, v, mask, causal=causal)

    np.testing.assert_allclose(computed(make, q, k, v), expected, rtol=0, atol=1e-5)
    meaning = reference(graph_of(make, q.shape, k.shape, v.shape), {"x0": q, "x1": k, "x2": v})["y"]
    np.testing.assert_allclose(meaning, expected, rtol=0, atol=1e-12)
