import contextlib
import importlib
import sys

import onnxruntime  # noqa: F401 (the real one, which tests compare with, must be imported before it is hidden)
import pytest

import pipeline


@pytest.fixture
def replace(monkeypatch):
    """Gives what `import onnxruntime` gives to a program that has begun with `replace_onnxruntime`."""
    for name in [name for name in sys.modules if name.partition(".")[0] == "onnxruntime"]:
        monkeypatch.delitem(sys.modules, name)
    with contextlib.ExitStack() as stack:

        def replace(**options):
            stack.enter_context(pipeline.replace_onnxruntime(**options))
            return importlib.import_module("onnxruntime")

        yield replace
