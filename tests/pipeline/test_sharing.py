import numpy as np

import pipeline
from pipeline.compiling.compiler import prefer_held_packing
from stages.build.compiler import default_of, packing_of
from stages.ir import Schedule
from tests.support.faults import TARGET, only_task
from tests.support.kernels import graph_of, normal
from tests.support.onnx_models import OnnxBuilder


def contraction(vectors, rows=1):
    return Schedule.of("contraction", vectors=vectors, depth=64, rows=rows)


def test_a_further_copy_must_gain_more_the_more_there_are():
    estimates = {contraction(1): 100, contraction(2): 105, contraction(3): 115, contraction(4): 200}

    def chosen(*held):
        packings = {packing_of(contraction(vectors, rows=9), TARGET) for vectors in held}
        return dict(prefer_held_packing(estimates, packings, TARGET).knobs)["vectors"]

    assert [chosen(), chosen(2), chosen(3), chosen(3, 4), chosen(2, 3), chosen(4, 5)] == [1, 2, 1, 3, 2, 1]


def test_shapes_whose_defaults_pack_differently_come_to_share_a_packing():
    b, weights, batches = OnnxBuilder(), normal(96, 384), range(100, 140)
    model = pipeline.compile(b.model(b("MatMul", b.input("x", ("n", 96)), weights)), threads=1)
    tasks = {n: only_task(graph_of(lambda b, x: b.matmul(x, weights), (n, 96))) for n in batches}
    differing = {packing_of(default_of(task, TARGET), TARGET): n for n, task in tasks.items()}
    assert len(differing) > 1
    for batch in differing.values():
        (y,) = model.run({"x": normal(batch, 96)}).values()
        np.testing.assert_allclose(y, normal(batch, 96) @ weights, atol=1e-4)
    assert len({packing.layout for each in model.functions.values() for packing in each.packings}) < len(differing)
