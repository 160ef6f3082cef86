import numpy as np
import pytest

from pipeline.compiling.compiler import Compiler, prefer_held_packing
from stages.build.compiler import default_of, packing_of
from stages.create.passes import Passes
from stages.ir import Schedule
from tests.support.faults import TARGET, only_task
from tests.support.kernels import fixed_target, graph_of, normal


def contraction(vectors, rows=1):
    return Schedule.of("contraction", vectors=vectors, depth=64, rows=rows)


def test_a_further_copy_must_gain_more_the_more_there_are():
    estimates = {contraction(1): 100, contraction(2): 105, contraction(3): 115, contraction(4): 200}

    def chosen(*held):
        packings = {packing_of(contraction(vectors, rows=9), TARGET) for vectors in held}
        return dict(prefer_held_packing(estimates, packings, TARGET).knobs)["vectors"]

    assert [chosen(), chosen(2), chosen(3), chosen(3, 4), chosen(2, 3), chosen(4, 5)] == [1, 2, 1, 3, 2, 1]


@pytest.mark.parametrize(("isa", "batches"), [("avx512", range(100, 140)), ("avx2", range(7, 20))])
def test_shapes_whose_defaults_pack_differently_come_to_share_a_packing(isa, batches):
    """A host that lacks the instructions runs the same loops and layouts in its own."""
    target, weights, layouts = fixed_target(isa, threads=1), normal(96, 384), set()
    graphs = {n: graph_of(lambda b, x: b.matmul(x, weights), (n, 96)) for n in batches}
    differing = {packing_of(default_of(only_task(graph), target), target): n for n, graph in graphs.items()}
    assert len(differing) > 1
    compiler = Compiler(target, Passes(), None, False)
    for batch in differing.values():
        code, x = compiler(graphs[batch]), normal(batch, 96)
        np.testing.assert_allclose(code.program.run({"x0": x})["y"], x @ weights, atol=1e-4)
        layouts |= {packing.layout for each in code.functions.values() for packing in each.packings}
    assert 0 < len(layouts) < len(differing)
