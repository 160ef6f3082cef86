import pytest

from stages.ir import DType, Target
from tests.support.drawn_models import grouped_model
from tests.support.kernels import RUNNABLE, assert_drawn_schedules_are_right


@pytest.mark.parametrize("seed", range(12))
def test_drawn_schedules_match_the_reference(seed):
    wide_enough = [name for name in RUNNABLE if Target.parse(name).lanes(DType.FLOAT32) > 2 << seed % 3]
    if not wide_enough:
        pytest.skip("no vector of this processor holds two such groups")
    assert_drawn_schedules_are_right(grouped_model(seed), "grouped", seed, schedules=1, targets=wide_enough)
