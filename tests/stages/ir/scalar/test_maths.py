import math

import numpy as np
import pytest

from tests.support.kernels import RUNNABLE, computed

SPECIAL = [0.0, -0.0, 1, -1, 0.5, -0.5, 2, -2, 3, -3, 2.5, 1e-30, -1e-30, 1e30, -1e30, np.inf, -np.inf, np.nan]
HARDEST_ANGLES = [
    6381956970095103 * 2.0**797,
    16367173 * 2.0**72,
]  # of their dtypes, the nearest to a multiple of pi / 2
WITH_AND_WITHOUT_FMA = list(dict.fromkeys([RUNNABLE[0], RUNNABLE[-1]]))


def gelu(x):
    """The rounding of erfc's argument would be multiplied by its square, so it is put right to first order."""
    exact = -np.clip(x, -40, 40) / np.sqrt(np.longdouble(2))
    rounded = exact.astype(float)
    erfc = np.vectorize(math.erfc)(rounded) - (exact - rounded) * 2 / math.sqrt(math.pi) * np.exp(-exact * exact)
    return np.where(x < -39, -0.0, x * np.abs(erfc) / 2)


EXACT = {
    **{name: getattr(np, name) for name in ("sqrt", "cbrt", "exp", "expm1", "log", "log2", "log10", "log1p")},
    **{name: getattr(np, name) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{f"a{name}": getattr(np, f"arc{name}") for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "softplus": lambda x: np.logaddexp(x, 0),
    "erf": np.vectorize(math.erf),
    "gelu": gelu,
}

pytestmark = [
    pytest.mark.parametrize("dtype", ["float32", "float64"]),
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),
]


def assert_within(result, exact, epsilons):
    """Relative to each value by itself, and with the same signs. Denormal results may be zero."""
    limits = np.finfo(result.dtype)
    np.testing.assert_allclose(result, exact.astype(result.dtype), epsilons * limits.eps, limits.tiny)
    numbers = ~np.isnan(exact)
    np.testing.assert_array_equal(np.signbit(result[numbers]), np.signbit(exact[numbers]))


@pytest.mark.slow
@pytest.mark.parametrize("target", WITH_AND_WITHOUT_FMA)
@pytest.mark.parametrize("name", EXACT)
def test_functions_are_right_to_a_few_roundings_over_the_whole_range(name, dtype, target):
    limits = np.finfo(dtype)
    sizes, reach = np.geomspace(4 * float(limits.tiny), float(limits.max) / 2, 3001), np.log(limits.max) * 1.1
    near_one, turns = np.geomspace(1e-17, 1, 200), np.arange(0, 2e6, 997) * (np.pi / 2)
    spans = [np.linspace(-each, each, 4001) for each in (3, 40, reach)]
    x = np.concatenate(
        [SPECIAL, HARDEST_ANGLES, sizes, -sizes, 1 + near_one, 1 - near_one, near_one - 1, turns, *spans]
    )
    x = x.astype(dtype)
    result = computed(lambda b, x: getattr(b, name)(x), x, target=target)
    assert_within(result, EXACT[name](x.astype(np.longdouble)), 4)


@pytest.mark.parametrize("target", WITH_AND_WITHOUT_FMA)
@pytest.mark.parametrize(("name", "exact"), [("pow", np.power), ("atan2", np.arctan2)])
def test_functions_of_two_have_the_special_values_of_c(name, exact, dtype, target):
    a, b = np.meshgrid(*[np.array(SPECIAL, dtype)] * 2)
    result = computed(lambda builder, a, b: getattr(builder, name)(a, b), a, b, target=target)
    assert_within(result, exact(a.astype(np.longdouble), b.astype(np.longdouble)), 2)


@pytest.mark.parametrize("target", WITH_AND_WITHOUT_FMA)
def test_pow_is_right_however_large_its_result(dtype, target):
    random, reach = np.random.default_rng(0), np.log(np.finfo(dtype).max)
    x = np.exp(random.choice([-1, 1], 20000) * np.geomspace(1e-6, reach * 0.95, 20000)).astype(dtype)
    y = (random.uniform(-reach, reach, x.size) / np.log(x)).astype(dtype)
    result = computed(lambda b, x, y: b.pow(x, y), x, y, target=target)
    assert_within(result, np.power(x.astype(np.longdouble), y.astype(np.longdouble)), 2)


@pytest.mark.parametrize("exponent", [0, 0.5, 1, 2, 3, -1, -2, -4, 7, 16])
def test_constant_powers_are_right(dtype, exponent):
    x = np.concatenate([SPECIAL, np.linspace(-3, 3, 101)]).astype(dtype)
    exact = np.power(x.astype(np.longdouble), np.full(x.shape, exponent, np.longdouble))
    assert_within(computed(lambda b, x: b.pow(x, exponent), x), exact, 2)
