import numpy as np
import pytest

from pipeline.policy.fit import Observed, fitted_terms


@pytest.mark.parametrize("seed", range(3))
def test_the_fitted_terms_pick_what_the_true_ones_would(seed):
    dice, start, truth = np.random.default_rng(seed), np.ones(4), np.array([1, 3, 0.4, 1])
    slopes = dice.uniform(0, 1, (60, 4, 12))
    slopes[:, 3] = 0  # the times say nothing of this one

    def regret(terms):
        return np.mean([(truth @ each)[(terms @ each).argmin()] / (truth @ each).min() for each in slopes[30:]]) - 1

    observed = [Observed(1, truth @ each, start @ each, each) for each in slopes[:30]]
    terms = fitted_terms(observed, start, start, np.full(4, np.inf))
    assert regret(terms) < regret(start) / 4
    assert terms[3] == 1
    assert fitted_terms(observed, start, start, np.full(4, 1.1)).max() <= 1.1
