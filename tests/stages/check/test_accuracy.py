import numpy as np
import pytest

from pipeline import AccuracyChecker, PipelineError, Scope, UnsupportedError
from stages.ir import DType

FLOATS = [dtype for dtype in DType if dtype.is_float]


def printed(line):
    return line[line.index("data=[") + 6 : line.rindex("]")].split(", ")


def test_the_line_of_a_scopes_tensor_and_of_a_buffer():
    scope, x = Scope(), np.arange(1, 13, dtype=np.float32).reshape(2, 6) / 2
    scope.set("x", x)
    line = "name=x, dtype=float32, shape={2, 6}, data=[0.5, 1.0, 1.5, 2.0, 2.5, ... , 4.0, 4.5, 5.0, 5.5, 6.0], OK"
    assert AccuracyChecker(scope)("x") == AccuracyChecker()("x", x) == line
    assert AccuracyChecker()("x", np.asfortranarray(x.astype(">f4"))) == line


@pytest.mark.parametrize(
    ("n", "size", "data"),
    [(2, 4, "0, 1, 2, 3"), (2, 5, "0, 1, ... , 3, 4"), (-1, 12, str([*range(12)])[1:-1]), (0, 3, "..."), (5, 0, "")],
)
def test_the_first_and_last_n_values_are_printed(n, size, data):
    assert f"data=[{data}], OK" in AccuracyChecker(n=n)("x", np.arange(size))


def test_a_scalar_has_an_empty_shape_and_a_name_stays_on_one_line():
    assert AccuracyChecker()("a\nb", np.int8(1)) == r'name="a\nb", dtype=int8, shape={}, data=[1], One'


@pytest.mark.parametrize("dtype", DType)
def test_printed_values_read_back_exactly(dtype):
    random = np.random.default_rng(0)
    values = random.integers(0, 2 if dtype is DType.BOOL else 256, 300 * dtype.itemsize, np.uint8).view(dtype.numpy)
    with np.errstate(all="ignore"), np.printoptions(precision=2, legacy="1.13"):
        if dtype.is_float:
            values = np.append(values[~np.isnan(values)], np.array([-0.0, dtype.largest, np.inf], dtype.numpy))
        line = AccuracyChecker(n=-1)("x", values)
    parse = float if dtype.is_float else int if dtype.is_integer else {"True": True, "False": False}.get
    assert f"dtype={dtype.value}," in line
    assert np.array(list(map(parse, printed(line))), dtype.numpy).tobytes() == values.tobytes()


@pytest.mark.parametrize("dtype", FLOATS)
def test_values_are_no_longer_than_they_need_be(dtype):
    assert printed(AccuracyChecker()("x", np.array([0.1, -3], dtype.numpy))) == ["0.1", "-3.0"]


@pytest.mark.parametrize("dtype", DType)
@pytest.mark.parametrize(("values", "verdict"), [([0, 0], "Zero"), ([1, 1], "One"), ([0, 1], "OK"), ([], "OK")])
def test_all_zero_and_all_one_are_told_apart_from_the_rest(dtype, values, verdict):
    assert AccuracyChecker().verdict("x", np.array(values, dtype.numpy)) == verdict


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(("first", "second", "verdict"), [(np.nan, np.inf, "NaN"), (-np.inf, np.nan, "Inf")])
def test_nan_or_infinity_is_whichever_comes_first_even_if_it_is_not_printed(dtype, first, second, verdict):
    values = np.zeros((6, 6), dtype.numpy, order="F")
    values[2, 3], values[3, 2] = first, second
    assert AccuracyChecker()("x", values).endswith(f"0.0], {verdict}")


def test_what_is_no_tensor_is_refused():
    for checker in (AccuracyChecker(), AccuracyChecker({}), AccuracyChecker(Scope())):
        with pytest.raises(PipelineError, match='no tensor "x"'):
            checker("x")
    with pytest.raises(UnsupportedError, match="complex"):
        AccuracyChecker()("x", np.ones(2, complex))
