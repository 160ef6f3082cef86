import pytest

from stages.build.kernel.fused import Fused
from stages.build.kernel.strips import Lines
from tests.support.kernels import only_task


@pytest.mark.parametrize(("length", "outer"), [(24, ()), ("n", (2,))])
def test_a_line_runs_across_the_parts_of_a_concatenation_unless_that_divides_by_an_open_size(length, outer):
    fused = Fused(only_task(lambda b, x: b.concat([x, b.neg(x)], 0), (1, length)))
    assert Lines.longest(fused.shape, 8, lambda position: [fused.value(fused.result, position)]).outer == outer
