import json

import numpy as np
import pytest

from stages.build import source_of
from stages.create.partition.tasks import plan_of
from stages.errors import UnsupportedError
from stages.ir import Target, Task
from tests.support.drawn_graphs import mixed_model
from tests.support.drawn_models import map_model
from tests.support.kernels import normal, only_task


def through_json(task):
    return Task.from_json(json.loads(json.dumps(task.to_json(), allow_nan=False)))


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("model", [map_model, mixed_model])
def test_a_task_from_json_has_the_same_key_and_code(model, seed):
    for task in plan_of(model(seed)).tasks.values():
        again = through_json(task)
        assert (again.key, again.graph.types, again.parameters) == (task.key, task.graph.types, task.parameters)
        assert source_of(again, Target.parse()) == source_of(task, Target.parse())


@pytest.mark.parametrize(
    ("value", "dtype"),
    [(np.inf, "float32"), (np.nan, "float32"), (-0.0, "float32"), (0.1, "float64"), (2**64 - 1, "uint64")],
)
def test_embedded_constants_survive_json_bit_for_bit(value, dtype):
    (constant,) = through_json(only_task(lambda b, x: b.add(x, value), (3,), dtype=dtype)).graph.constants.values()
    assert constant.tobytes() == np.array(value, dtype).tobytes()


def test_an_operator_from_a_later_release_is_unsupported():
    data = only_task(lambda b, x: b.neg(x), (3,)).to_json()
    data["nodes"][0]["op"] = "later"
    with pytest.raises(UnsupportedError, match="unknown operator later"):
        Task.from_json(data)


def test_a_multiply_add_is_two_flops():
    assert only_task(lambda b, x: b.relu(b.matmul(x, normal(5, 7))), (3, 5)).flops == 2 * 3 * 5 * 7 + 3 * 7


def test_each_task_forks_its_own_seed():
    tasks = [only_task(lambda b, x: b.neg(x), (size,)) for size in (3, 4)]
    assert len({task.seed(seed) for task in tasks for seed in (0, 1)}) == 4
