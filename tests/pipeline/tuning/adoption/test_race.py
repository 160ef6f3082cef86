import numpy as np
import pytest

from pipeline.tuning.adoption.race import Times, race, ratio_of

STEPS = np.linspace(0.1, 1, 20)  # ms
CHANGED = np.arange(20) >= 15


def times(rng, steps, hit):
    shape = (30, 1, len(steps))
    return Times(steps * np.exp(rng.normal(0, 0.02, shape)) + (rng.random(shape) < hit) * rng.uniform(1, 25, shape))


@pytest.mark.parametrize("hit", [0, 0.02, 0.3, 0.6, 0.9])
@pytest.mark.parametrize("factor", [1, 0.7])
def test_other_work_on_the_machine_inflates_no_gain(hit, factor):
    rng, faster = np.random.default_rng(0), np.where(CHANGED, factor * STEPS, STEPS)
    truth = faster.sum() / STEPS.sum()
    found = [ratio_of(times(rng, faster, hit), times(rng, STEPS, hit), CHANGED) for _ in range(100)]
    measured, stated = np.array([(each.value, each.believable) for each in found]).T
    assert np.quantile(stated, 0.02) > truth / 1.03
    assert hit > 0.6 or np.median(measured) == pytest.approx(truth, abs=0.02)
    assert hit > 0.3 or np.median(stated) == pytest.approx(truth, abs=0.02)


@pytest.mark.parametrize("hit", [0, 0.5])
def test_a_model_s_time_is_that_of_its_undisturbed_steps(hit):
    found = times(np.random.default_rng(0), STEPS, hit)
    assert (found.is_disturbed, found.call_ms) == (bool(hit), pytest.approx(STEPS.sum(), rel=0.02))


def test_a_gain_that_held_only_at_the_machine_s_best_moments_is_not_stated():
    rng = np.random.default_rng(0)
    ours, theirs = times(rng, STEPS, 0.3), times(rng, STEPS, 0.3)
    ours.ms[:22] *= 0.8
    found = ratio_of(ours, theirs)
    assert found.value < 0.85 and found.believable > 0.98


def test_programs_with_different_numbers_of_steps_are_raced(monkeypatch):
    class Program(list):
        def run(self, inputs):
            return self

        def time(self, inputs):
            return sum(self)

    monkeypatch.setattr("time.perf_counter", lambda: 0.0)
    long, short = race([Program([1.0] * 6), Program([0.5] * 3)], {}, 1.0, Program.run)
    assert (ratio_of(short, long).value, ratio_of(long, short).value) == pytest.approx((0.25, 4))
