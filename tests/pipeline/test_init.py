import sys

import pytest

import pipeline
import stages.ir
import stages.run
import store
from tests.support.small_models import perceptron


def test_every_public_name_loads_and_no_other_does():
    assert [getattr(pipeline, name).__name__ for name in pipeline.__all__] == pipeline.__all__
    assert set(pipeline.__all__) <= set(dir(pipeline))
    assert not hasattr(pipeline, "missing")


@pytest.mark.parametrize("package", [store, stages.ir, stages.run])
def test_the_other_packages_whose_names_load_on_first_use_have_them_all(package):
    assert all(hasattr(package, name) and name in dir(package) for name in package.__all__)
    assert not hasattr(package, "missing")


def test_pytorch_is_not_imported_for_other_models_which_take_no_example_and_cannot_be_called(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)  # importing it now fails
    model = perceptron()
    with pytest.raises(pipeline.PipelineError, match=r"Use run\("):
        pipeline.compile(model)(1)
    with pytest.raises(pipeline.PipelineError, match=r"example= is for a torch\.nn\.Module"):
        pipeline.compile(model, example=(1,))
