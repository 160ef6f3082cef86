import numpy as np
import pytest

from stages.errors import PipelineError
from stages.run import Scope


def test_a_declared_tensor_is_zero_and_indexing_gives_its_memory():
    scope = Scope()
    scope.declare("x", (2,), "int32")[0] = 5
    assert (scope["x"].tolist(), scope["x"].dtype, list(scope), len(scope)) == ([5, 0], np.int32, ["x"], 1)


def test_set_copies_into_the_same_memory():
    scope, data = Scope(), np.ones(2, np.float32)
    scope.set("x", data)
    memory = scope["x"]
    scope.set("x", [2, 3])
    assert (memory.tolist(), data.tolist()) == ([2, 3], [1, 1])


def test_an_unknown_name_suggests_the_nearest_and_behaves_as_a_missing_key():
    scope = Scope()
    scope.set("bias", 1), scope.set("weights", 1)
    with pytest.raises(PipelineError, match='It has: "weights", "bias"'):
        scope["wieghts"]
    assert scope.get("wieghts") is None and "wieghts" not in scope


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda scope: scope.declare("x", (2,)), "already"),
        (lambda scope: scope.set("x", [1, 2, 3]), r"must be float32\[2\]"),
        (lambda scope: scope.declare("y", (-1, 2)), "whole numbers, none below 0"),
        (lambda scope: scope.declare("y", (1.5,)), "whole numbers, none below 0"),
        (lambda scope: scope.set("y", [[1], [2, 3]]), "must be an array"),
    ],
)
def test_misuse_is_a_pipeline_error(misuse, message):
    scope = Scope()
    scope.declare("x", (2,))
    with pytest.raises(PipelineError, match=message):
        misuse(scope)
