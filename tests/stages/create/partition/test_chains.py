import numpy as np
import pytest

from stages.create import NetBuilder
from stages.create.partition.tasks import plan_of
from stages.ir import Target
from stages.ir.task import Task
from tests.support.control_models import assert_as_onnxruntime, parsed
from tests.support.kernels import assert_compiles_to_the_reference, graph_of, normal
from tests.support.onnx_models import OnnxBuilder
from tests.support.open_models import assert_agrees_at, compile_open


def anchors(graph, target=None):
    """Of each step, with those of a chain joined."""
    plan = plan_of(graph, target=target and Target.parse(target))
    tasks = (plan.tasks[step.task] for step in plan.steps)
    return [">".join(part.anchor.op for part in task.parts) for task in tasks if task.anchor]


def attention(b, q, k, v):
    return b.matmul(b.softmax(b.matmul(q, k)), v)


SQUARES = [(2, 8, 8)] * 3


def inverted_block(size, wide=96, shown=False):
    b = NetBuilder()
    expanded = b.relu(b.conv(b.input("x", (1, 16, size, size), "float32"), b.constant(normal(wide, 16, 1, 1))))
    mixed = b.relu(b.conv(expanded, b.constant(normal(wide, 1, 3, 3)), groups=wide, pads=1))
    return b.build({"y": b.conv(mixed, b.constant(normal(16, wide, 1, 1)))} | ({"seen": expanded} if shown else {}))


def test_attention_is_one_task_on_a_cpu_and_three_on_a_gpu():
    assert anchors(graph_of(attention, *SQUARES), "cpu") == ["matmul>reduce_max>matmul"]
    assert anchors(graph_of(attention, *SQUARES), "cuda:sm_90") == ["matmul", "reduce_max", "matmul"]


@pytest.mark.parametrize(
    "make",
    [
        lambda b, q, k, v: b.matmul(b.softmax(b.matmul(q, k), axis=1), v),
        lambda b, q, k, v: b.matmul(v, b.softmax(b.matmul(q, k))),
        lambda b, q, k, v: b.matmul(weights := b.softmax(b.matmul(q, k)), weights),
        lambda b, q, k, v: b.add(b.matmul(b.softmax(scores := b.matmul(q, k)), v), scores),
    ],
    ids=["along columns", "on the right", "on both sides", "scores read again"],
)
def test_what_needs_more_than_its_own_rows_is_no_chain(make):
    assert anchors(graph_of(make, *SQUARES)) == ["matmul", "reduce_max", "matmul"]


def test_attention_stores_its_heads_where_the_next_product_reads_them():
    def make(b, q, k, v, w):
        return b.matmul(b.reshape(b.transpose(attention(b, q, k, v), (1, 0, 2)), (8, 16)), w)

    _, projection = plan_of(graph_of(make, *SQUARES, (16, 4))).tasks.values()
    assert [node.op for node in projection.graph.nodes] == ["matmul"]


@pytest.mark.parametrize(
    ("then", "tasks"),
    [
        (lambda b, y: y, 1),
        (lambda b, y: b.matmul(y, b.matmul(normal(16, 8), y)), 3),
        (lambda b, y: b.transpose(y, (1, 0)), 2),
    ],
    ids=["an output", "several readers", "a move that splits vectors"],
)
def test_attention_takes_the_moves_that_would_be_a_task_of_their_own(then, tasks):
    def make(b, q, k, v):
        return then(b, b.reshape(b.transpose(attention(b, q, k, v), (1, 0, 2)), (8, 16)))

    graph = graph_of(make, *SQUARES)
    chained, *others = plan_of(graph).tasks.values()
    assert [node.op for node in chained.graph.nodes[-2:]] == ["transpose", "reshape"]
    assert 1 + len(others) == tasks
    assert_compiles_to_the_reference(graph)


@pytest.mark.parametrize("reader", ["Identity(r)", "MatMul(w, r)"])
def test_attention_takes_no_reshape_whose_sizes_are_found_after_it(reader):
    text = f"""g (float[2, 6, 8] q, float[2, 8, 6] k, float[3, 4] w, bool[8] mask) => (float[?, ?] y)
            <int64[2] four_rows = {{4, -1}}> {{
        scores = MatMul(q, k)
        weights = Softmax(scores)
        mixed = MatMul(weights, q)
        turned = Transpose<perm = [1, 0, 2]>(mixed)
        places = NonZero(mask)
        count = Shape<start = 1>(places)
        shape = Concat<axis = 0>(count, four_rows)
        r = Reshape(turned, shape)
        y = {reader}
    }}"""
    given = {"q": normal(2, 6, 8), "k": normal(2, 8, 6), "w": normal(3, 4)}
    assert_as_onnxruntime(parsed(text), *({**given, "mask": np.arange(8) < count} for count in (4, 8, 2)))


@pytest.mark.parametrize(("width", "tasks"), [(16, 1), (512, 3)])
def test_large_layers_round_a_norm_stay_tasks_that_can_be_tuned(width, tasks):
    def make(b, x):
        return b.matmul(b.softmax(b.matmul(x, b.constant(normal(128, width)))), b.constant(normal(width, 8)))

    assert len(anchors(graph_of(make, (8, 128)))) == tasks


def test_a_product_is_in_one_chain_only():
    graph = graph_of(lambda b, q, k, v: b.matmul(b.softmax(attention(b, q, k, v)), v), *SQUARES)
    assert anchors(graph) == ["matmul>reduce_max>matmul", "reduce_max", "matmul"]


def test_convolutions_are_chained_only_round_a_tensor_that_would_leave_the_cache():
    assert anchors(inverted_block(56)) == ["conv>conv>conv"]
    assert anchors(inverted_block(28)) == ["conv"] * 3
    assert anchors(inverted_block(56, shown=True)) == ["conv", "conv>conv"]


def test_a_chain_is_the_same_task_after_the_log():
    (task,) = (task for task in plan_of(inverted_block(56)).tasks.values() if task.cuts)
    again = Task.from_json(task.to_json())
    assert (again.key, again.parts) == (task.key, task.parts)


def test_attention_runs_where_only_a_guard_gives_keys_and_values_one_length():
    b, random = OnnxBuilder(), np.random.default_rng(0)
    lengths = {"k": 3, "old_k": 4, "v": 5, "old_v": 2, "q": 6}
    k, old_k, v, old_v, q = (b.input(name, (2, f"{name}_length", 8)) for name in lengths)
    scores = b("MatMul", q, b("Transpose", b("Concat", old_k, k, axis=1), perm=[0, 2, 1]))
    model = b.model(b("MatMul", b("Softmax", scores), b("Concat", old_v, v, axis=1)))
    inputs = {name: random.standard_normal((2, length, 8), np.float32) for name, length in lengths.items()}
    assert_agrees_at(compile_open(model), model, inputs)
