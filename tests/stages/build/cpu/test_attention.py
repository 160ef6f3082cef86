import numpy as np
import pytest

import pipeline
from stages.build import space_of
from stages.create.partition.tasks import plan_of
from stages.ir import Target
from tests.support.drawn_models import attention_model
from tests.support.kernels import assert_drawn_schedules_are_right, computed, graph_of, normal


@pytest.mark.parametrize("seed", range(10))
def test_drawn_schedules_match_the_reference(seed):
    assert_drawn_schedules_are_right(attention_model(seed), "attention", seed, schedules=1)


@pytest.mark.parametrize("seed", range(3))
def test_the_parts_run_one_by_one_match_the_reference(seed):
    assert_drawn_schedules_are_right(attention_model(seed), "parts", seed)


def test_a_query_that_sees_no_key_gives_zeros_and_spares_its_neighbours():
    q, k, v = (normal(2, 9, 16, seed=seed) for seed in range(3))
    mask = np.tri(9, k=-1, dtype=bool)
    scores = np.where(mask, q.astype(float) @ k.mT / 4, -np.inf)[:, 1:]
    weights = np.exp(scores - scores.max(-1, keepdims=True))
    result = computed(lambda b, *xs: b.attention(*xs), q, k, v, mask)
    assert not result[:, 0].any()
    np.testing.assert_allclose(result[:, 1:], weights / weights.sum(-1, keepdims=True) @ v, atol=1e-6)


def test_long_sequences_need_no_memory_for_all_their_scores():
    graph = graph_of(lambda b, *xs: b.attention(*xs), *[(4, 2048, 32)] * 3)
    (function,) = pipeline.compile(graph, threads=2).functions.values()
    assert function.scratch(2) < 4 * 2048 * 2048 * 4 / 10


def test_products_that_batch_differently_are_left_to_the_other_templates():
    graph = graph_of(lambda b, q, k, v: b.matmul(b.softmax(b.matmul(q, k)), v), (3, 5, 8), (8, 6), (3, 6, 4))
    (task,) = plan_of(graph).tasks.values()
    assert {each.template for each in space_of(task, Target.parse())} == {"parts", "transposed_attention"}
    for template in ("parts", "transposed_attention"):
        assert_drawn_schedules_are_right(graph, template, 0)
