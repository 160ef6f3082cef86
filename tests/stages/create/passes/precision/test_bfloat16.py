"""bfloat16 as a layer's precision."""

import numpy as np
import pytest

import pipeline
from stages.create.partition.tasks import plan_of
from stages.create.passes.precision.layers import layers_of, precisions_for
from stages.create.passes.precision.lowering import Lowering
from stages.create.passes.precision.scales import Observed, Reader, noises, scales_for
from stages.ir import DType, Target
from stages.ir.workload import FIXED
from tests.support.kernels import graph_of, normal

X, W = normal(200, 71) + 3, normal(71, 48)
GRAPH = plan_of(graph_of(lambda b, x: b.matmul(x, W), X.shape)).graph


@pytest.mark.parametrize("name", ["cpu:avx512+vnni+bf16", "cpu:avx512+vnni", "cpu:avx2", "cpu:neon+dot"])
def test_it_is_offered_only_with_its_instruction(name):
    (layer,) = layers_of(GRAPH)
    assert ("bfloat16" in precisions_for(GRAPH, layer, FIXED.timed, Target.parse(name))) == ("bf16" in name)


def test_a_layer_rounds_both_operands_keeps_its_mean_and_has_the_noise_that_was_foretold():
    seen, readers = Observed(by_rows=True), [Reader(W)]
    seen.add(X)
    scales = scales_for(seen, readers, "bfloat16")
    lowered, _ = Lowering({0: ("bfloat16", scales)}, [W.shape])(GRAPH)
    result = pipeline.compile(lowered).run({"x0": X})["y"]
    x, w = (each.astype(DType.BFLOAT16.numpy).astype(np.float64) for each in (X, W))
    np.testing.assert_allclose(result, x @ w + scales.mean @ (W - w), atol=1e-4)
    ((of_x, of_w),) = noises(seen, readers, "bfloat16", scales)
    assert np.square(result - X.astype(np.float64) @ W).sum(1).mean() == pytest.approx(of_x + of_w, rel=0.1)
