import pytest

from tests.drawn_models import lines_model
from tests.kernels import assert_drawn_schedules_are_right

pytestmark = pytest.mark.usefixtures("small_images_are_chained")


@pytest.mark.parametrize("seed", range(14))
def test_drawn_schedules_match_the_reference(seed):
    assert_drawn_schedules_are_right(lines_model(seed), "lines", seed, schedules=1)


@pytest.mark.parametrize("seed", range(3))
def test_the_parts_run_one_by_one_match_the_reference(seed):
    assert_drawn_schedules_are_right(lines_model(seed), "parts", seed)
