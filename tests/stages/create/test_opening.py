"""ONNX's node tests with open dimensions: against the expected outputs, and at other sizes a fixed import."""

import contextlib
import random
import re

import numpy as np
import onnx
import pytest

from stages.create.frontends import open_model
from stages.errors import PipelineError
from stages.ir.graph import Signature
from stages.ir.reference import reference
from tests.support.node_suite import PINS, all_cases, as_array, compare
from tests.support.open_cases import OpenReference

LEFT_OUT = re.compile("bernoulli|dropout|expanded")  # the first two have no expected values
LEAST_OPEN = 0.9  # of the operators
OTHER_SIZES = 4


@pytest.mark.slow
def test_most_operators_stay_open_and_mean_the_same_at_any_size():
    cases, by_operator = all_cases(), {}
    for name in PINS.read_text().splitlines()[1:]:
        if name in cases and not LEFT_OUT.search(name):
            by_operator.setdefault(cases[name].model.graph.node[-1].op_type, []).append(name)
    dice = random.Random(0)
    closed = [op for op, names in by_operator.items() if not stays_open(dice.choice(names))]
    assert len(closed) <= (1 - LEAST_OPEN) * len(by_operator), closed


def opened(case, inputs):
    """With as many dimensions open as will stay so. Small integer inputs are settings, and become constants."""
    model = type(case.model)()
    model.CopyFrom(case.model)
    for number, each in reversed(list(enumerate(model.graph.input))):
        array = inputs[each.name]
        if number and array.ndim <= 1 and (array.dtype.kind in "iub" or each.name in ("scales", "roi", "depth")):
            model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(inputs.pop(each.name)), each.name))
            del model.graph.input[number]
    blueprint = open_model(model)
    for is_open in (lambda axis, extent: extent != 1, lambda axis, extent: axis == 0 and extent != 1):
        signatures = {
            name: Signature(
                tuple(None if is_open(axis, extent) else extent for axis, extent in enumerate(inputs[name].shape)),
                each.dtype,
            )
            for name, each in blueprint.inputs.items()
        }
        with contextlib.suppress(PipelineError):
            if (run := OpenReference(blueprint, signatures))(inputs) is not None:
                return blueprint, signatures, run
    return None


def stays_open(name):
    case, dice = all_cases()[name], random.Random(name)
    given, expected = ([np.asarray(as_array(each)) for each in part] for part in case.data_sets[0])
    inputs = dict(zip((each.name for each in case.model.graph.input), given, strict=True))
    if not (found := opened(case, inputs)):
        return False
    blueprint, signatures, run = found
    blueprint.inputs = signatures
    compare(case, list(run(inputs).values()), expected, by_value=True)
    for _ in range(OTHER_SIZES):
        new = {extent: dice.choice([0, 1, 1, 2, 3, 7, extent, extent]) for x in inputs.values() for extent in x.shape}
        shapes = {
            name: [dim or new[extent] for dim, extent in zip(each.shape, inputs[name].shape, strict=True)]
            for name, each in signatures.items()
        }
        assert_is_as_if_fixed(blueprint, run, {name: np.resize(inputs[name], shapes[name]) for name in shapes})
    return True


def assert_is_as_if_fixed(blueprint, run, inputs):
    """Wherever the guards hold. An index in the data may be out of range for other sizes."""
    try:
        expected = reference(graph := blueprint.graph({name: x.shape for name, x in inputs.items()}, {}), inputs)
    except PipelineError:
        return
    for name, ours in (run(inputs) or {}).items():
        with np.errstate(all="ignore"):
            theirs = expected[name].astype(graph.types[name].dtype.numpy)
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype), [x.shape for x in inputs.values()]
        tolerance = 1e-5 if ours.dtype.itemsize > 2 else 1e-2
        np.testing.assert_allclose(ours.astype(float), theirs.astype(float), tolerance, tolerance)
