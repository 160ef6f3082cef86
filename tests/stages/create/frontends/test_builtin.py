import numpy as np
import pytest

from stages.create.frontends import load_graph
from stages.create.partition.tasks import plan_of
from tests.support.kernels import assert_compiles_to_the_reference


@pytest.mark.slow
def test_resnet18_compiles_to_the_reference():
    assert_compiles_to_the_reference(load_graph("resnet18"))


def test_resnet18_has_the_published_size():
    graph = load_graph("resnet18")
    plan = plan_of(graph)
    running_statistics = 2 * 4800
    assert sum(array.size for array in graph.constants.values()) - running_statistics == 11_689_512
    assert round(sum(plan.tasks[key].flops * count for key, count in plan.counts.items()) / 2e9, 1) == 1.8
    assert len(plan.tasks) < len(plan.steps)


def test_resnet18_has_the_same_weights_every_time():
    first, second = (load_graph("resnet18").constants for _ in range(2))
    assert all(np.array_equal(first[name], second[name]) for name in first)
