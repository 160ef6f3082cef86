import pytest

from stages.create import NetBuilder
from stages.create.partition.tasks import plan_of
from tests.support.kernels import graph_of, normal, only_task


def layers(prefix, seed, channels):
    b = NetBuilder(prefix)
    x = b.input(f"{prefix}_in", (1, channels, 6, 6))
    for layer in range(3):
        weights = b.constant(normal(channels, channels, 3, 3, seed=seed + layer), f"{prefix}_w{layer}")
        x = b.relu(b.conv(x, weights, normal(channels, seed=seed + layer), pads=1))
    return plan_of(b.build({f"{prefix}_out": x}))


@pytest.mark.parametrize("channels", [1, 4])
def test_keys_do_not_depend_on_names_or_weights(channels):
    first, second = layers("a", 0, channels), layers("b", 7, channels)
    assert (list(first.tasks), first.key) == (list(second.tasks), second.key)


def test_equal_groups_are_one_task_with_a_count():
    plan = plan_of(
        graph_of(lambda b, x: b.matmul(b.matmul(b.matmul(x, normal(8, 8)), normal(8, 8)), normal(8, 3)), (4, 8))
    )
    assert list(plan.counts.values()) == [2, 1]


def test_whatever_changes_the_code_changes_the_key():
    tasks = [
        only_task(lambda b, x: b.clip(x, 0, 6), (4, 4)),
        only_task(lambda b, x: b.clip(x, 0, 1), (4, 4)),
        only_task(lambda b, x: b.pow(x, 2), (4, 4)),
        only_task(lambda b, x: b.pow(x, 3), (4, 4)),
        only_task(lambda b, x: b.pow(x, 3), (4, 5)),
        only_task(lambda b, x: b.pow(x, 3), (4, 4), dtype="float64"),
        only_task(lambda b, x: b.matmul(x, x), (4, 4)),
        only_task(lambda b, x, y: b.matmul(x, y), (4, 4), (4, 4)),
        only_task(lambda b, x: b.matmul(x, normal(4, 4)), (4, 4)),
        only_task(lambda b, x: b.softmax(x, 0), (4, 4)),
        only_task(lambda b, x: b.softmax(x, 1), (4, 4)),
    ]
    assert len({task.key for task in tasks}) == len(tasks)


def test_the_order_in_which_a_model_lists_its_nodes_does_not_change_the_key():
    def backwards(b, x, y):
        right = b.tanh(y)
        return b.sub(b.exp(x), right)

    assert only_task(backwards, (4,), (4,)) == only_task(lambda b, x, y: b.sub(b.exp(x), b.tanh(y)), (4,), (4,))
