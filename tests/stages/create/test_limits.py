import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from onnx import TensorProto, helper

import pipeline
from pipeline import PipelineError
from stages.create import limits
from stages.create.frontends import load_graph
from stages.create.partition.tasks import plan_of
from stages.host import system
from stages.ir import reference
from stages.ir.graph import Place, tracer
from stages.run.random_inputs import fill_arguments
from tests.support import chains
from tests.support.onnx_models import OnnxBuilder, single_node

HUGE = 10**10
OPSETS = [helper.make_opsetid("", 17), helper.make_opsetid("own", 1)]


def calling(levels, calls):
    """Each function calls the next so many times, and the last negates."""
    model = single_node("f0", (3,), domain="own")
    model.opset_import.append(OPSETS[1])
    for level in range(levels):
        op, domain = (f"f{level + 1}", "own") if level < levels - 1 else ("Neg", "")
        nodes = [helper.make_node(op, [f"v{n}"], [f"v{n + 1}"], domain=domain) for n in range(calls)]
        model.functions.append(helper.make_function("own", f"f{level}", ["v0"], [f"v{calls}"], nodes, OPSETS))
    return model


def looping(levels, trips):
    """Loops within loops, around an operator that adds no node."""
    model = single_node("Identity", (3,))
    model.graph.initializer.append(helper.make_tensor("trips", TensorProto.INT64, (), [trips]))
    node = model.graph.node[0]
    for level in range(levels):
        node.op_type, node.input[:] = "Loop", ["trips", "", node.input[0]]
        body = node.attribute.add(name="body", type=5).g
        body.input.extend(map(helper.make_empty_tensor_value_info, (f"i{level}", f"go{level}", f"a{level}")))
        body.output.extend(map(helper.make_empty_tensor_value_info, (f"go{level}", f"b{level}")))
        node = body.node.add(op_type="Identity", input=[f"a{level}"], output=[f"b{level}"])
    return model


def built(make):
    b = OnnxBuilder()
    return b.model(make(b))


def doubled(b):
    x = [1]
    for _ in range(34):
        x = b("Concat", x, x, axis=0)
    return x


def declaring(*dims):
    model = single_node("Add", (1,), np.ones(1, np.float32))
    model.graph.initializer[0].dims[:] = dims
    return model


BEYOND = {
    "rank of an input": (lambda: single_node("Neg", (1,) * 33), "33 dimensions"),
    "rank of a result": (lambda: single_node("Reshape", (1,), [1] * 70), "70 dimensions"),
    "size of an input": (lambda: single_node("Neg", (2**30, 2**30)), "1 TiB"),
    "size of an empty tensor": (lambda: single_node("Expand", (0,), [2**62, 0]), "1 TiB|fit each other"),
    "size of a weight": (lambda: declaring(2**31, 2**31), "1 TiB"),
    "size beyond a weight's data": (lambda: declaring(HUGE), "cannot read the tensor"),
    "size below 0": (lambda: declaring(-1), "below 0"),
    "range": (lambda: single_node("Range", 0, HUGE, 1), "when compiling"),
    "identity matrix": (lambda: single_node("EyeLike", (10**5, 10**5)), "when compiling"),
    "folded constant": (lambda: built(lambda b: b("ReduceSum", b("ConstantOfShape", [HUGE]))), "when compiling"),
    "doubled constant": (lambda: built(doubled), "when compiling"),
    "constant that decides a shape": (
        lambda: built(lambda b: b("Reshape", b.input("x", (1,)), b("ReduceMax", doubled(b)))),
        "when compiling",
    ),
    "output": (lambda: single_node("Expand", (1,), [2**37]), "the model needs 512.0 GiB"),
    "arena": (
        lambda: built(lambda b: b("ReduceSum", b("MatMul", b.input("x", (2**19, 16)), b.input("y", (16, 2**18))))),
        "the model needs 512",
    ),
    "parts of a split": (lambda: single_node("Split", (4,), opset=18, num_outputs=HUGE), "200,000 operators"),
    "operands of a sum": (lambda: single_node("Einsum", *[(2,)] * 65, equation=",".join("a" * 65)), "64 operands"),
    "functions": (lambda: calling(20, 3), "200,000 operators"),
    "nested functions": (lambda: calling(2000, 1), "24 levels"),
    "nested loops": (lambda: looping(25, 1).SerializeToString(), "24 levels"),
    "nested beyond protobuf": (lambda: looping(40, 1).SerializeToString(), "24 levels"),
}


@pytest.mark.parametrize("case", BEYOND)
def test_past_a_limit_a_model_is_refused_before_anything_is_allocated(case, monkeypatch):
    make, message = BEYOND[case]
    model = make()
    monkeypatch.setattr(system, "usable_memory", lambda: 64 << 30)
    pipeline.compile(single_node("Neg", (1,)))  # so that no import is traced
    tracemalloc.start()
    try:
        with pytest.raises(PipelineError, match=message):
            pipeline.compile(model)
        assert tracemalloc.get_traced_memory()[1] < 32 << 20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("model", "x", "sign"),
    [
        (calling(limits.MOST_NESTING, 1), np.arange(3), -1),
        (looping(limits.MOST_NESTING, 1), np.arange(3), 1),
        (single_node("Neg", (2,) * 4 + (1,) * 28), np.arange(16).reshape((2,) * 4 + (1,) * 28), -1),
    ],
    ids=["functions", "loops", "rank"],
)
def test_at_a_limit_a_model_runs(model, x, sign):
    np.testing.assert_array_equal(pipeline.compile(model.SerializeToString()).run({"x0": x})["t0"], sign * x)


def test_loops_that_would_unroll_past_the_limit_are_refused_in_their_first_turns():
    with pytest.raises(PipelineError, match="200,000 operators"):
        load_graph(looping(3, 1000), with_control=False)


@pytest.mark.parametrize("through", chains.THROUGH)
def test_the_limit_on_nodes_counts_the_models_and_not_those_of_passes(through, monkeypatch):
    monkeypatch.setattr(limits, "MOST_NODES", 14)
    assert len(plan_of(load_graph(chains.THROUGH[through]("mixed", 14))).graph.nodes) > 14
    with pytest.raises(PipelineError, match="more than 14 operators"):
        load_graph(chains.THROUGH[through]("mixed", 15))


def test_random_inputs_are_not_made_beyond_the_memory(monkeypatch):
    monkeypatch.setattr(system, "usable_memory", lambda: 1 << 20)
    with pytest.raises(PipelineError, match="input needs"):
        fill_arguments(load_graph(single_node("Neg", (1 << 20,))), 0)


@pytest.mark.parametrize(
    ("group", "file"), [("0::/a/b", "a/memory.max"), ("4:memory:/a", "memory/memory.limit_in_bytes")]
)
def test_a_cgroup_bounds_the_memory(tmp_path, group, file):
    for name, text in {
        "proc/self/cgroup": group,
        "sys/fs/cgroup/memory.max": "max",
        f"sys/fs/cgroup/{file}": "4096",
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert system.usable_memory(tmp_path) == 4096


def test_the_docs_state_the_limits():
    text = (Path(__file__).parents[3] / "docs/input.md").read_text()
    sizes = f"{limits.MOST_TENSOR_BYTES >> 40} TiB", f"{limits.MOST_COMPUTED_BYTES >> 30} GiB"
    assert all(
        f"| {each}" in text for each in (f"{limits.MOST_NODES:,}", limits.MOST_RANK, limits.MOST_NESTING, *sizes)
    )


@pytest.mark.parametrize(
    ("kind", "through"), [*zip(chains.KINDS, ["onnx", "netbuilder", "onnx", "netbuilder", "onnx"], strict=True)]
)
def test_a_chain_longer_than_the_stack_is_deep_compiles(kind, through):
    length = sys.getrecursionlimit() + 50
    (result,) = pipeline.compile(chains.THROUGH[through](kind, length)).run({"x": chains.X}).values()
    np.testing.assert_allclose(result, chains.expected(kind, length), rtol=1e-3, atol=1e-4)


def test_a_chain_of_constants_is_computed_once(monkeypatch):
    evaluated, evaluate = [], reference.evaluate_node
    monkeypatch.setattr(reference, "evaluate_node", lambda *given: evaluated.append(given[0]) or evaluate(*given))
    pipeline.compile(chains.through_onnx("constants", 200))
    assert len(evaluated) == 100


def test_a_chain_of_moves_whose_indices_do_not_simplify_compiles():
    b, random = pipeline.NetBuilder(), np.random.default_rng(0)
    x, expected = b.input("x", (420,)), np.arange(420)
    for _ in range(16):
        shape, order = random.permutation([3, 4, 5, 7]), random.permutation(4)
        x, expected = (
            b.transpose(b.reshape(x, shape.tolist()), order.tolist()),
            expected.reshape(shape).transpose(order),
        )
    np.testing.assert_array_equal(*pipeline.compile(b).run({"x": np.arange(420)}).values(), expected)


def test_every_link_of_a_chain_of_views_is_one_move_from_its_memory():
    graph = load_graph(chains.through_netbuilder("reshapes", 50))
    traced = tracer({node.output: node for node in graph.nodes}, {"x"})
    for node in reversed(graph.nodes):
        assert traced(Place(node.output)) == Place("x", (node,))
