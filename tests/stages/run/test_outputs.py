import gc
import weakref

import numpy as np
import pytest

import pipeline
from stages.run.cpu import address
from stages.run.outputs import Recycler

SHAPE, SINGLE = (64, 100), np.dtype(np.float32)


@pytest.mark.parametrize("keep", [lambda y: y, lambda y: y[3:].T, memoryview, lambda y: y.base, np.from_dlpack])
def test_memory_is_used_again_only_once_nothing_can_see_it(keep):
    recycler = Recycler()
    first = address(y := recycler.empty("y", SHAPE, SINGLE))
    kept = keep(y)
    del y
    assert address(second := recycler.empty("y", SHAPE, SINGLE)) != first
    del kept
    assert address(recycler.empty("y", (65, 100), SINGLE)) == first != address(second)


def test_a_small_output_does_not_hold_on_to_a_large_one_s_memory():
    recycler = Recycler()
    large = weakref.ref(recycler.empty("y", (1000, 100), SINGLE).base.base.obj)
    assert large() is not None
    recycler.empty("y", SHAPE, SINGLE)
    assert large() is None


def test_outputs_keep_their_values_through_later_calls_and_outlive_their_model():
    b = pipeline.NetBuilder()
    x = b.input("x", SHAPE)
    model = pipeline.compile(b.build({f"y{number}": b.add(x, float(number)) for number in range(3)}))
    kept = [model.run({"x": np.full(SHAPE, call, SINGLE)})[f"y{call % 3}"][1:] for call in range(7)]
    del model
    gc.collect()
    assert [np.unique(each).tolist() for each in kept] == [[call + call % 3] for call in range(7)]
    assert all(each.flags.carray for each in kept)
