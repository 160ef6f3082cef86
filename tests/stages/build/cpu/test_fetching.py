import pytest

from stages.build.cpu.fetching import fetch_runs
from stages.build.kernel.builder import Kernel
from stages.build.kernel.nodes import Buffer, Load, Memory
from stages.ir import DType
from stages.ir.scalar.expr import Computed
from stages.ir.scalar.index import ZERO, Index, lanes, variable
from tests.support.kernels import fixed_target

FAR = Buffer(Memory.ARGUMENT, 0, DType.FLOAT32, 1 << 20)


def fetched(buffer, index):
    fetch_runs(kernel := Kernel(), [Load(buffer, index) + 1], fixed_target())
    return [statement.index for statement in kernel.body]


@pytest.mark.parametrize(("pitch", "count", "most"), [(16, 16, 1), (8, 24, 2), (8, 32, 3), (58, 24, 3), (64, 64, 4)])
def test_every_line_of_a_run_is_fetched_with_as_few_hints_as_its_alignment_allows(pitch, count, most):
    start = variable(16) * pitch
    offsets = [(index - start).offset for index in fetched(FAR, start + lanes(count))]
    assert len(offsets) == most
    for first in range(0, 16 * pitch, pitch):
        assert {(first + each) // 16 for each in offsets} == {(first + each) // 16 for each in range(count)}


def test_what_is_near_or_scattered_is_not_fetched():
    assert not fetched(Buffer(Memory.ARGUMENT, 0, DType.FLOAT32, 1024), lanes(16))
    assert not fetched(Buffer(Memory.PRIVATE, 0, DType.FLOAT32, 1 << 20), lanes(16))
    assert not fetched(FAR, lanes(16) * 100)


def test_no_index_is_loaded_for_a_hint():
    row = Index.of(Computed(Load(Buffer(Memory.ARGUMENT, 1, DType.INT64, 4), ZERO), 0, 99))
    assert not fetched(FAR, row * 16 + lanes(16))
