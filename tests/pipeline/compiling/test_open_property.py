import dataclasses
import random

import pytest

from stages.ir import Target
from tests.support.kernels import RUNNABLE
from tests.support.open_models import assert_is_right_at_drawn_sizes, drawn_model


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(24))
def test_a_drawn_graph_is_right_at_drawn_sizes(seed, monkeypatch):
    monkeypatch.setattr("stages.create.partition.chains._WIDE_BYTES", 0)
    if seed % 3:
        monkeypatch.setattr("stages.build.cpu.stealing._WORTH_STEALING", 0)
    dice = random.Random(seed)
    target = Target.parse(RUNNABLE[seed // 4 % len(RUNNABLE)], threads=dice.randint(1, 4))
    target = dataclasses.replace(
        target, l1_bytes=dice.choice([1 << 10, 32 << 10]), l2_bytes=dice.choice([16 << 10, 1 << 20])
    )
    assert_is_right_at_drawn_sizes(*drawn_model(seed), target, seed)
