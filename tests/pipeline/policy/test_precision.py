"""The choice of precisions, on made-up models whose errors and times are known."""

import itertools
import math
import random

import msgspec
import pytest

from pipeline.policy.precision import Probe, next_step, savings_of, within
from store.events import EXACT, Calibration, LayerRecord, Mix, Sensitivity
from store.study import Study

NOISE = {"int16": 1e-3, "int8": 2.0}
SAVED = {EXACT: 0, "int16": 0.3, "int8": 0.6}


class Model:
    """Its errors add up to `excess` times what the probes suggest."""

    def __init__(self, seed, count=20, excess=1.0, saved=SAVED):
        dice = random.Random(seed)
        self.errors = [0.004 * dice.lognormvariate(0, 1) for _ in range(count)]
        self.ms, self.excess, self.saved = [dice.uniform(0.2, 2) for _ in range(count)], excess, saved

    def error(self, precisions):
        return self.excess * math.sqrt(
            sum(NOISE.get(p, 0) * e**2 for p, e in zip(precisions, self.errors, strict=True))
        )

    def savings(self, precisions):
        return [self.saved[each] * ms for each, ms in zip(precisions, self.ms, strict=True)]

    def studied(self, limit, rate=0.0, measured=lambda error: error):
        layers = [LayerRecord("", [], 0, NOISE) for _ in self.ms]
        study = Study(Calibration("m", "t", "", "", "", [], layers, [], 0))
        while step := next_step(study, limit, "relative", rate):
            if isinstance(step, Probe):
                study.sensitivities += [Sensitivity("m", "t", ("", 0), [n], self.errors[n], 0) for n in step.layers[:7]]
                continue
            errors, savings = [measured(self.error(step.precisions))] * 5, self.savings(step.precisions)
            about = "m", "t", ("", 0), list(step.precisions), "", "relative", step.aim, errors, errors
            study.mixes.append(Mix(*about, sum(self.ms), sum(self.ms) - sum(savings), savings, False, 5))
            assert len(study.mixes) < 24
        return study


@pytest.mark.parametrize("seed", range(12))
def test_it_comes_near_the_best_of_all_mixes_within_the_limit(seed):
    model = Model(seed, count=8, excess=(0.5, 1, 2)[seed % 3])
    limit = model.error(["int8"] * 8) / 2
    allowed = (each for each in itertools.product(SAVED, repeat=8) if model.error(each) <= limit * 0.95)
    best, found = max(sum(model.savings(each)) for each in allowed), model.studied(limit).fastest(limit, "relative")
    assert found.error <= limit
    assert sum(found.savings_ms) >= 0.95 * best


def test_one_run_serves_other_limits_too():
    study = Model(0, count=40).studied(0.05)
    ratios = [study.fastest(limit, "relative").ratio for limit in (0.005, 0.01, 0.02, 0.05)]
    assert ratios == sorted(set(ratios), reverse=True)


@pytest.mark.parametrize("seed", range(4))
def test_another_limit_is_served_although_the_cheapest_layers_cost_more_than_they_seemed(seed):
    model = Model(seed, count=40)
    study = model.studied(0.5, measured=lambda error: error**0.65 * 0.04**0.35)
    assert study.fastest(0.01, "relative").error > 0.007


@pytest.mark.parametrize("limit", [0.01, 0.05], ids=["the run's own", "for the record"])
def test_a_layer_whose_probe_clipped_does_not_end_the_search(limit):
    """Its int16 then seems to cost more than the int8 of all the others."""

    class Clipping(Model):
        def error(self, precisions):
            return math.hypot(super().error([EXACT, *precisions[1:]]), 0.03 * (precisions[0] == "int8"))

    model, saved = Clipping(0, count=40), []
    for model.errors[0] in (0.02, 3):
        saved.append(sum(model.studied(limit).fastest(0.01, "relative").savings_ms))
    assert saved[1] > 0.9 * saved[0]


def test_the_worst_samples_are_probed():
    study = Model(0).studied(0.05)
    errors = [0.003, 0.001, 0.002], [0.1, 0.4, 0.2], [1e6]  # the last ran out of time
    study.mixes = [msgspec.structs.replace(mix, choosing=each) for mix, each in zip(study.mixes, errors, strict=False)]
    study.sensitivities.clear()
    assert next_step(study, 0.05, "relative", 0) == Probe(list(range(20)), [1, 2, 0])


def study_of(layers, *mixes):
    """A mix is its precisions, its savings in a model of 100 ms, and the errors that choose and that confirm."""
    study = Study(Calibration("m", "t", "", "", "", [], layers, [], 0))
    study.sensitivities += [Sensitivity("m", "t", ("", 0), [number], 1e-4, 0) for number in range(len(layers))]
    for precisions, savings, *errors in mixes:
        about = "m", "t", ("", 0), precisions, "", "relative", None, *(errors or [[1e-4] * 5] * 2)
        study.add(Mix(*about, 100, 100 - sum(savings), savings, False, 5))
    return study


def test_layers_that_are_one_task_save_the_same():
    layers = [LayerRecord("", [], 0, NOISE, task) for task in ("a", "a", "b", "", "")]
    savings = savings_of(study_of(layers, (["int8"] * 5, [-2, 6, 1, 3, 5])))
    assert list(savings.values()) == pytest.approx([0.02, 0.02, 0.01, 0.03, 0.05])


@pytest.mark.parametrize(("saving", "step"), [(1, None), (20, (EXACT, "weights4"))])
def test_a_rare_precision_is_not_tried_for_layers_that_take_no_time(saving, step):
    layers = [LayerRecord("", [], 0, {"int8": 1}), LayerRecord("", [], 0, {"weights8": 1, "weights4": 100})]
    found = next_step(study_of(layers, (["int8", "weights8"], [40, saving])), 0.05, "relative", 0)
    assert (found and found.precisions) == step


def test_a_mix_whose_mean_is_confirmed_only_by_luck_is_not_picked():
    layers, confirming = [LayerRecord("", [], 0, NOISE)], [0.03, 0.04] * 10
    assert study_of(layers, (["int8"], [50], confirming[:14], confirming)).fastest(0.05, "relative")
    assert not study_of(layers, (["int8"], [50], [0.04] * 11 + [0.18] * 3, confirming)).fastest(0.05, "relative")


def test_a_retreat_that_misses_is_followed_by_the_next():
    layers, outlier = [LayerRecord("", [], 0, NOISE)] * 20, [0.03] * 7 + [0.25]
    study = study_of(
        layers,
        (["int8"] * 20, [3] * 20, [0.045] * 5, outlier),
        (["int16"] * 20, [1] * 20),
        (["int16", *["int8"] * 19], [1, *[3] * 19], [0.043] * 5, outlier),
    )
    study.mixes[-1] = msgspec.structs.replace(study.mixes[-1], aim=0.05 * 0.8)
    step = next_step(study, 0.05, "relative", 0)
    assert (step.aim, step.is_optional) == (0.05 * 0.6, False)


def test_a_metric_that_jumps_is_met_from_below():
    model = Model(1)
    edge = model.error(["int8"] * 20) / 3
    found = model.studied(0.1, measured=lambda error: float(error > edge)).fastest(0.1, "relative")
    assert found.error == 0
    assert "int8" in found.precisions


def test_nothing_is_probed_or_chosen_where_nothing_is_faster():
    study = Model(0, saved={EXACT: 0, "int16": -0.1, "int8": -0.05}).studied(0.05)
    assert (len(study.mixes), study.sensitivities, study.fastest(0.05, "relative")) == (2, [], None)


def test_the_time_goes_to_schedules_if_they_promise_more():
    assert not [each for each in Model(0).studied(0.012, rate=1).mixes if each.aim == 0.012]
    assert [each for each in Model(0).studied(0.012).mixes if each.aim == 0.012]


def test_the_samples_that_confirm_choose_no_layer():
    study, limit = Model(2).studied(0.012), 0.012
    del study.mixes[2:]
    step = next_step(study, limit, "relative", 0)
    study.mixes = [msgspec.structs.replace(each, confirming=[9.0] * 5) for each in study.mixes]
    assert next_step(study, limit, "relative", 0) == step


def test_a_layer_that_does_not_fit_leaves_room_for_others():
    costs, savings = (
        {(0, "int8"): 10, (1, "int8"): 2, (2, "int8"): 1},
        {(0, "int8"): 50, (1, "int8"): 2, (2, "int8"): -1},
    )
    assert within(5, costs, savings, 3) == (EXACT, "int8", EXACT)
