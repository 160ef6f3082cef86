import re
from fractions import Fraction

import numpy as np
import pytest

from stages.build import source_of
from stages.ir import DType, Target
from stages.ir.dtypes import converted
from stages.ir.target import INSTRUCTION_SETS
from tests.support.kernels import RUNNABLE, computed, only_task

HALVES = [DType.FLOAT16, DType.BFLOAT16]

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def every_value(dtype):
    return np.arange(1 << 16, dtype=np.uint16).view(dtype.numpy)


def assert_same_bits(result, expected):
    nan = np.isnan(expected.astype(float))
    np.testing.assert_array_equal(np.isnan(result.astype(float)), nan)
    np.testing.assert_array_equal(*(each.view(f"u{each.itemsize}")[~nan] for each in (result, expected)))


@pytest.mark.parametrize("target", RUNNABLE)
@pytest.mark.parametrize("dtype", HALVES)
def test_every_value_widens_exactly(dtype, target):
    x = every_value(dtype)
    assert_same_bits(computed(lambda b, x: b.cast(x, "float32"), x, target=target), x.astype(np.float32))


@pytest.mark.parametrize("dtype", HALVES)
def test_copies_keep_every_bit(dtype):
    x = every_value(dtype).reshape(256, 256)
    np.testing.assert_array_equal(computed(lambda b, x: b.transpose(x, (1, 0)), x).view(np.uint16), x.T.view(np.uint16))


@pytest.mark.parametrize("target", RUNNABLE)
@pytest.mark.parametrize("source", ["float32", "float64"])
@pytest.mark.parametrize("dtype", HALVES)
def test_floats_at_and_beside_every_tie_round_once(dtype, source, target):
    top = int(np.array(np.inf, dtype.numpy).view(np.uint16))
    # Narrowing float64 to a denormal of float32's range counts as arithmetic, which flushes.
    bits = np.arange(0x80 if (dtype, source) == (DType.BFLOAT16, "float64") else 0, top, dtype=np.uint16)
    below = bits.view(dtype.numpy).astype(float)
    ties = ((below + np.append(below[1:], 2 * below[-1] - below[-2])) / 2).astype(source)
    x = np.concatenate(
        [np.nextafter(ties, 0), ties, np.nextafter(ties, np.inf), [np.finfo(source).max, np.inf, np.nan]]
    )
    expected = np.concatenate([bits, bits + bits % 2, bits + 1, [top, top, top + 1]]).astype(np.uint16)
    x, expected = np.append(x, -x).astype(source), np.append(expected, expected | 0x8000).view(dtype.numpy)
    assert_same_bits(computed(lambda b, x: b.cast(x, dtype), x, target=target), expected)
    assert_same_bits(converted(x, dtype), expected)


@pytest.mark.parametrize("target", RUNNABLE)
@pytest.mark.parametrize("source", ["int32", "int64", "uint64"])
@pytest.mark.parametrize(("dtype", "digits"), [(DType.BFLOAT16, 8), (DType.FLOAT32, 24)])
def test_integers_beside_a_tie_round_once(dtype, digits, source, target):
    limits = np.iinfo(source)
    ties = [((1 << digits) + odd) << shift for odd in (1, 3) for shift in range(64)]
    values = [sign * (tie + step) for tie in ties for step in (-1, 0, 1) for sign in (1, -1)]
    values = [value for value in [*values, limits.min, limits.max] if limits.min <= value <= limits.max]
    units = [1 << max(abs(value).bit_length() - digits, 0) for value in values]
    expected = np.array([float(round(Fraction(value, unit)) * unit) for value, unit in zip(values, units, strict=True)])
    x = np.array(values, source)
    np.testing.assert_array_equal(computed(lambda b, x: b.cast(x, dtype), x, target=target).astype(float), expected)
    np.testing.assert_array_equal(converted(x, dtype).astype(float), expected)


@pytest.mark.parametrize("size", [1, 37])
@pytest.mark.parametrize("isa", INSTRUCTION_SETS)
def test_no_target_calls_a_library(isa, size):
    def conversions(b, x):
        for dtype in ("bfloat16", "float16", "uint64", "float16", "float64", "bfloat16", "int64", "bfloat16", "bool"):
            x = b.cast(x, dtype)
        return b.cast(b.cast(x, "float16"), "float64")

    def functions(b, x):
        return b.rem(b.floor(b.sin(b.gelu(x))), b.round(b.pow(x, x)))

    for make, dtype in ((conversions, "float64"), (functions, "float16")):
        code = source_of(only_task(make, (size,), dtype=dtype), Target.parse(f"cpu:{isa}"), assembly=True)
        assert not re.search(r"^\s*(callq?|blr?)\s", code, re.MULTILINE)
