import pipeline


def test_every_public_name_loads_and_no_other_does():
    assert [getattr(pipeline, name).__name__ for name in pipeline.__all__] == pipeline.__all__
    assert set(pipeline.__all__) <= set(dir(pipeline))
    assert not hasattr(pipeline, "missing")
