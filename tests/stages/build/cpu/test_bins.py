import random

import pytest

from stages.create import NetBuilder
from tests.support.kernels import assert_drawn_schedules_are_right


@pytest.mark.parametrize("seed", range(12))
def test_drawn_schedules_of_drawn_tasks_match_the_reference(seed):
    b, dice = NetBuilder(), random.Random(seed)
    dtype, count = dice.choice(("float32", "float32", "float64", "float16")), dice.choice((1, 9))
    shape = dice.randint(1, 3), dice.choice((1, 7, 30)), dice.choice((2, 19, 40)), dice.choice((1, 5, 16, 70))
    x, attrs = b.input("x", shape, dtype), {"shape": (dice.randint(1, 3), dice.randint(1, 3))}
    operands = x, b.input("boxes", (count, 4), x.dtype.compute), b.input("images", (count,), "int64")
    if seed % 4:
        attrs |= {"ratio": dice.choice((0, 0, 2)), "half_pixel": dice.random() < 0.5, "is_max": dice.random() < 0.4}
    y = b._apply("roi_align" if seed % 4 else "roi_pool", *operands, dtype=x.dtype.compute.value, **attrs)
    y = b.add(y, b.input("bias", shape[3:], dtype)) if dice.random() < 0.4 else y
    assert_drawn_schedules_are_right(b.build({"y": y}), "bins", seed)
