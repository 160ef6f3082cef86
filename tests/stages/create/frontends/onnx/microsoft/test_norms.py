import numpy as np
import pytest

import pipeline
from stages.errors import PipelineError
from tests.support.microsoft_models import Case, weights, whole

CALLS = {"b": 2, "s": 5}, {"b": 1, "s": 1}, {"b": 3, "s": 12}
X, GAMMA, BETA, BIAS = ("b", "s", 20), *weights(3, 20)
IDS, TABLES = whole(("b", "s"), 0, 29), (weights(30, 20), weights(12, 20))

CASES = {
    "skip": Case("SkipLayerNormalization", X, X, GAMMA, BETA, BIAS, outputs=4, epsilon=0.1),
    "one skip for all": Case("SkipLayerNormalization", X, ("s", 20), GAMMA),
    "simplified skip": Case("SkipSimplifiedLayerNormalization", X, (1, "s", 20), GAMMA, BIAS, outputs=4),
    "simplified": Case("SimplifiedLayerNormalization", X, GAMMA, domain="", opset=14, outputs=2, epsilon=0.1),
    "before opset 17": Case("LayerNormalization", X, GAMMA, BETA, domain="", opset=11),
    "embedding": Case(
        "EmbedLayerNormalization",
        IDS,
        whole(("b", "s"), 0, 1),
        *TABLES,
        weights(2, 20),
        GAMMA,
        BETA,
        whole(("b", "s"), 0, 2),
        outputs=3,
    ),
    "given positions": Case(
        "EmbedLayerNormalization", IDS, None, *TABLES, None, GAMMA, BETA, None, whole((1, "s"), 0, 11), outputs=2
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_norms_agree_with_onnxruntime_at_any_size(name):
    CASES[name].check(*CALLS)


def test_halves_agree_with_onnxruntime():
    Case("SkipLayerNormalization", X, X, *weights(3, 20, dtype="float16"), dtype="float16").check(
        CALLS[0], tolerance=1e-3
    )


def test_a_sequence_beyond_the_embeddings_is_refused():
    case = CASES["embedding"]
    with pytest.raises(PipelineError, match="no more than 12 positions"):
        pipeline.compile(case.model).run(case.inputs(b=1, s=13))


def group_norm(x):
    groups = x.astype(np.float64).reshape(len(x), -1, 4, 5)
    centred = groups - groups.mean((1, 3), keepdims=True)
    return (centred / np.sqrt(centred.var((1, 3), keepdims=True) + 1e-5)).reshape(x.shape) * GAMMA + BETA


def test_group_norm_takes_channels_first():
    case = Case("GroupNorm", ("b", 20, "s", 3), GAMMA, BETA, groups=4, activation=0, channels_last=0)
    case.check(*CALLS, truth=lambda x: [np.moveaxis(group_norm(np.moveaxis(x, 1, 3)), 3, 1)])


@pytest.mark.parametrize("skip", [("b", 20), ("b", "s", 3, 20)])
def test_group_norm_adds_a_skip_and_applies_silu(skip):
    def truth(x, skip):
        y = group_norm(total := x + BIAS + (skip[:, None, None] if skip.ndim == 2 else skip))
        return y / (1 + np.exp(-y)), total

    Case("SkipGroupNorm", ("b", "s", 3, 20), GAMMA, BETA, skip, BIAS, groups=4, activation=1, outputs=2).check(
        *CALLS, truth=truth
    )
