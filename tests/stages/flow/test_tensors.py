import numpy as np
import pytest

from stages.flow.tensors import SharedTensors
from stages.ir import DType, TensorType

TYPES = {"a": TensorType((3, 5), DType.FLOAT32), "b": TensorType((1024,), DType.FLOAT64)}


def test_poison_is_nan_and_filling_it_is_no_breach():
    tensors = SharedTensors.poisoned(TYPES)
    for array in tensors.arrays(writable=True).values():
        assert np.isnan(array).all()
        array[...] = 0
    assert tensors.breach() is None


@pytest.mark.parametrize(("name", "at"), [("a", -1), ("a", 60), ("b", 8192)])
def test_one_byte_beside_a_tensor_is_a_breach(name, at):
    tensors = SharedTensors.poisoned(TYPES)
    tensors.region.map(writable=True)[tensors.places[name][0] + at] = 0
    assert tensors.breach() == name


def test_held_arrays_come_back_read_only():
    array = SharedTensors.holding({"x": np.arange(6).reshape(2, 3).T}).arrays()["x"]
    assert (array.tolist(), array.flags.writeable) == ([[0, 3], [1, 4], [2, 5]], False)
