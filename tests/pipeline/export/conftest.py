import pytest

import pipeline
from tests.support.c_libraries import Library


@pytest.fixture
def shipped(tmp_path, monkeypatch):
    """Gives a compiled model as a loaded one and as a library."""
    monkeypatch.setenv("CC", "cc -Wall -Wextra -pedantic -Werror")
    libraries = []

    def ship(compiled):
        compiled.save(tmp_path / "net.tuneline")
        compiled.save(tmp_path / "net.so")
        libraries.append(Library(tmp_path / "net.so", threads=3))
        return pipeline.load(tmp_path / "net.tuneline", threads=3), libraries[-1]

    yield ship
    for library in libraries:
        library.__exit__()
