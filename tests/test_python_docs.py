import ast
import inspect
import re
from pathlib import Path

import pipeline
from tests.small_models import perceptron, saved

PAGE = (Path(__file__).parents[1] / "docs/python.md").read_text()


async def test_the_examples_run_and_print_what_the_page_shows(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    saved(perceptron("batch"), "net.onnx")
    examples, names = re.findall(r"```python\n(.*?)```\n(?:\n```text\n(.*?)```)?", PAGE, re.DOTALL), {}
    assert len(examples) == PAGE.count("```python")
    for source, shown in examples:
        if pending := eval(compile(source, "python.md", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names):
            await pending
        assert capsys.readouterr().out == shown


def test_every_keyword_and_member_is_on_the_page():
    classes = pipeline.Computation, pipeline.Instruction, pipeline.Scope, pipeline.AccuracyChecker, pipeline.Tuner
    members = {name for each in classes for name in vars(each) if not name.startswith("_")} - {"failure"}
    keywords = {name for each in (pipeline.compile, pipeline.Tuner) for name in inspect.signature(each).parameters}
    assert not (members | keywords) - set(re.findall(r"\w+", PAGE))
