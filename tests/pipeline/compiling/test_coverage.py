"""`strict` and the warning, for models with open dimensions and logs for single sizes."""

import warnings

import anyio
import msgspec
import numpy as np
import pytest

import pipeline
from pipeline import PipelineError, TuningWarning
from store import read_events
from store.events import RunStarted
from tests.support.history import write
from tests.support.open_models import assert_agrees_at
from tests.support.small_models import one_operator, perceptron


def without_shapes(source, log):
    """As format 1 has it."""
    events = list(read_events(source))
    old = {"shapes": None, "format": 1}
    events = [msgspec.structs.replace(each, **old) if isinstance(each, RunStarted) else each for each in events]
    anyio.run(write, log, events)
    return log


@pytest.mark.parametrize("is_old", [False, True])
def test_a_tuned_size_satisfies_strict_and_is_prepared_and_open_code_serves_the_rest(tuned, log, is_old):
    model, log = perceptron("batch"), without_shapes(tuned.log, log) if is_old else tuned.log
    with pytest.warns(TuningWarning, match="with open sizes") as caught:
        compiled = pipeline.compile(model, log=log, threads=1, strict=True)
    assert [warning.filename for warning in caught] == [__file__]
    assert compiled.prepared == [{"x": (8, 96)}]
    assert compiled.schedules == {task.key: task.adopted for task in tuned.result.tasks}
    with warnings.catch_warnings(action="error"):
        for rows in (8, 64, 1):
            assert_agrees_at(compiled, model, {"x": np.ones((rows, 96), np.float32)})
        compiled.prepare(dims={"batch": 3})


@pytest.mark.parametrize("passes", [[], [lambda graph: graph]], ids=["open", "one compile for each size"])
def test_strict_fails_in_compile_if_no_size_of_the_model_is_tuned(tuned, passes):
    with pytest.raises(PipelineError, match="no adopted schedule"):
        pipeline.compile(one_operator("Relu", ("n", 96)), log=tuned.log, threads=1, strict=True, passes=passes)


def test_where_each_size_is_compiled_later_calls_never_fail_and_warn_once(tuned):
    compiled = pipeline.compile(perceptron("batch"), log=tuned.log, threads=1, strict=True, passes=[lambda each: each])
    assert compiled.tuning["adopted"] == 2
    with pytest.warns(TuningWarning) as caught:
        for rows in (2, 3):
            compiled.run({"x": np.ones((rows, 96), np.float32)})
    assert len(caught) == 1


def test_a_log_that_does_not_say_its_shapes_gets_the_benefit_of_the_doubt(tuned, log):
    with pytest.warns(TuningWarning):
        compiled = pipeline.compile(
            one_operator("Relu", ("n", 4)), log=without_shapes(tuned.log, log), threads=1, strict=True
        )
    assert compiled.prepared == []
