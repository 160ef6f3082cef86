import pytest

import pipeline
import stages.ir
import stages.run
import store


def test_every_public_name_loads_and_no_other_does():
    assert [getattr(pipeline, name).__name__ for name in pipeline.__all__] == pipeline.__all__
    assert set(pipeline.__all__) <= set(dir(pipeline))
    assert not hasattr(pipeline, "missing")


@pytest.mark.parametrize("package", [store, stages.ir, stages.run])
def test_the_other_packages_whose_names_load_on_first_use_have_them_all(package):
    assert all(hasattr(package, name) and name in dir(package) for name in package.__all__)
    assert not hasattr(package, "missing")
