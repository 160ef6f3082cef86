import pytest

from stages.build import space_of
from tests.support.drawn_models import transpose_model
from tests.support.kernels import assert_drawn_schedules_are_right, fixed_target, only_task


@pytest.mark.parametrize("seed", range(12))
def test_drawn_schedules_match_the_reference(seed):
    assert_drawn_schedules_are_right(transpose_model(seed), "transpose", seed, schedules=1)


@pytest.mark.parametrize(("order", "template"), [((0, 2, 1), "transpose"), ((1, 0, 2), "map")])
def test_it_is_the_default_only_where_a_map_would_load_lane_by_lane(order, template):
    task = only_task(lambda b, x: b.transpose(x, order), (32, 64, 96))
    assert space_of(task, fixed_target()).default.template == template
