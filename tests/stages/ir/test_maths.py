import numpy as np
import pytest

from tests.kernels import RUNNABLE, computed

SPECIAL = [0.0, -0.0, 1, -1, 0.5, -0.5, 2, -2, 3, -3, 2.5, 1e-30, -1e-30, 1e30, -1e30, np.inf, -np.inf, np.nan]
EXACT = {"exp": np.exp, "log": np.log, "tanh": np.tanh, "sqrt": np.sqrt, "sigmoid": lambda x: 1 / (1 + np.exp(-x))}

pytestmark = [
    pytest.mark.parametrize("dtype", ["float32", "float64"]),
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),
]


def assert_within(result, exact, epsilons):
    """Relative to each value by itself. Denormal results may be zero."""
    limits = np.finfo(result.dtype)
    np.testing.assert_allclose(result, exact.astype(result.dtype), epsilons * limits.eps, limits.tiny)


@pytest.mark.parametrize("target", RUNNABLE)
@pytest.mark.parametrize("name", EXACT)
def test_functions_are_right_to_a_few_roundings_over_the_whole_range(name, dtype, target):
    limits = np.finfo(dtype)
    sizes, reach = np.geomspace(float(limits.tiny), float(limits.max) / 2, 3001), np.log(limits.max) * 1.1
    x = np.concatenate([SPECIAL, sizes, -sizes, np.linspace(-reach, reach, 4001), np.linspace(-3, 3, 4001)])
    x = x.astype(dtype)
    assert_within(computed(lambda b, x: getattr(b, name)(x), x, target=target), EXACT[name](x.astype(float)), 4)


@pytest.mark.parametrize("target", RUNNABLE)
def test_pow_has_the_special_values_of_c(dtype, target):
    values = np.array(SPECIAL, dtype)
    result = computed(lambda b, x, y: b.pow(x, y), values[:, None], values, target=target)
    exact = np.power(*np.broadcast_arrays(values[:, None].astype(float), values.astype(float)))
    # In float64 the logarithm's rounding is multiplied by the logarithm of the result, which here reaches 208.
    assert_within(result, exact, 1 if dtype == "float32" else 2 * 208)
    numbers = ~np.isnan(exact)
    np.testing.assert_array_equal(np.signbit(result[numbers]), np.signbit(exact[numbers]))


@pytest.mark.parametrize("exponent", [0, 1, 2, 3, -1, -2, 7, 16])
def test_small_constant_powers_are_right(dtype, exponent):
    x = np.concatenate([SPECIAL, np.linspace(-3, 3, 101)]).astype(dtype)
    assert_within(computed(lambda b, x: b.pow(x, exponent), x), x.astype(float) ** exponent, max(abs(exponent), 1))
