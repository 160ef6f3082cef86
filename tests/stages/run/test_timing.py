import itertools

import numpy as np
import pytest

from pipeline import NetBuilder
from stages.build import build_function
from stages.run.timing import packed_bytes, rotations
from tests.support.faults import TARGET, only_task


@pytest.mark.parametrize("model_bytes", [0, 8 << 20])
def test_rivals_come_back_to_no_weights_before_a_model_s_worth_has_been_read(model_bytes):
    builder = NetBuilder()
    builder.matmul(builder.input("x", (4, 128)), builder.constant(np.ones((128, 128), np.float32)))
    task = only_task(builder.build())
    function = build_function(task, TARGET)
    size = packed_bytes(function)
    turns = itertools.cycle(rotations(task, TARGET, [function] * 2, [], model_bytes))
    starts = sorted(next(next(turns))[1][0] for _ in range(max(model_bytes, TARGET.l2_bytes) // size - 1))
    assert np.diff(starts).min() >= size > 0
