"""The README and every page in docs/: their examples run, their links resolve, and they name the whole interface.

A page's `python` and `sh` blocks run in order, in a folder of its own, and its Python blocks share names and may
use `await`. The folder starts with the small stand-ins that `_stand_ins` writes; add one there if a page needs it.
Commands of Tuneline run in this process, unless they are piped or redirected. Any other line goes to bash. A tuning run
starts no worker processes, and if it names no number of trials it is cut short after a few, whatever its budget.

What a page can say about a block:

- A first line that is a comment with only a file's name, `# mine.py` or `/* main.c */`: the block is saved under that
  name, and not run. This works for any language.
- A first line `# Needs ...`, such as `# Needs a GPU.`: the block is not run. Its Python must still parse, and its
  commands must have the flags that it gives them. The same goes, unmarked, for commands that install something, run
  the tests or run a script in tests/, which must exist.
- A `text` block directly after it, with no prose between: that is what it prints. `...` stands for any text. A
  command's numbers and spacing may differ too. A command must succeed, unless that text starts with `error:`.
"""

import ast
import contextlib
import functools
import inspect
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import warnings
from dataclasses import dataclass
from pathlib import Path

import anyio
import click
import numpy as np
import pytest
from markdown_it import MarkdownIt

import pipeline
from pipeline.cli import main
from pipeline.cli.commands import tuneline
from pipeline.workers import DEFAULT_WORKERS
from tests.support import inline
from tests.support.processes import ENVIRONMENT, PATIENCE
from tests.support.small_models import classifier, perceptron, saved

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)

_FEW_TRIALS = 2
_FILE_NAME = re.compile(r"(?:#|//|/\*) ([\w-]+\.\w+)(?: \*/)?\n")
_TUNELINE = re.compile(r"(?:\.venv/bin/)?(?:tuneline|python3? -m pipeline) (.*)")
_INSTALLS_OR_TESTS = re.compile(r"pip install|-m venv|pytest|\.ci/run|python (?:-m tests\.|tests/)")
_SHELL_SYNTAX = re.compile(r"[|<>$;&]")


@dataclass(frozen=True)
class Block:
    line: int
    language: str
    source: str
    shown: str | None


@functools.cache
def tokens_of(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text())


def blocks_of(page):
    tokens = tokens_of(page)
    for token, following in zip(tokens, [*tokens[1:], None], strict=True):
        if token.type == "fence":
            shown = following.content if following and following.info == "text" else None
            yield Block(token.map[0] + 1, token.info, token.content, shown)


def commands_of(block):
    lines = [re.sub(r"(^|\s)#.*", "", line).strip() for line in block.source.replace("\\\n", " ").splitlines()]
    return [command for line in lines if line for command in line.split(" && ")]


def is_run(block):
    return not block.source.startswith("# Needs ")


@pytest.fixture(scope="module")
def _stand_ins(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stand-ins")
    saved(perceptron("batch"), folder / "net.onnx")
    np.save(folder / "x.npy", np.ones((8, 96), np.float32))
    # A file called resnet18 takes the place of the built-in model.
    for name in ("resnet50.onnx", "resnet18"):
        (folder / name).write_bytes(classifier().SerializeToString())
    (folder / "inference").mkdir()
    for suffix in ("json", "pdiparams"):
        shutil.copy(ROOT / f"tests/support/paddle_models/files/json/blocks.{suffix}", folder / "inference")
    anyio.run(functools.partial(inline.tune, folder / "net.onnx", folder / "tuning.db", dims={"batch": 8}, trials=4))
    return folder


@pytest.fixture
def _folder(_stand_ins, tmp_path, monkeypatch):
    shutil.copytree(_stand_ins, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    start = pipeline.Tuner.__init__

    def briefly(self, model, *, trials=None, workers=DEFAULT_WORKERS, **keywords):
        workers = inline.inline_workers if workers == DEFAULT_WORKERS else workers
        start(self, model, trials=_FEW_TRIALS if trials is None else trials, workers=workers, **keywords)

    monkeypatch.setattr(pipeline.Tuner, "__init__", briefly)
    monkeypatch.setattr("pipeline.tuning.adoption.confirmation._CONFIRMING_SECONDS", 0.05)
    monkeypatch.setattr("pipeline.cli.bench._BLOCK_SECONDS", 0.002)
    monkeypatch.setattr("pipeline.cli.bench._PAUSE_SECONDS", 0)
    yield
    for each in tmp_path.glob("*.py"):
        sys.modules.pop(each.stem, None)


def run_python(code, names):
    """Only a block that awaits gets an event loop, so that another may start its own."""
    if pending := eval(code, names):
        anyio.run(lambda: pending)


def run_command(command, monkeypatch):
    """Its exit status."""
    if (ours := _TUNELINE.fullmatch(command)) and not _SHELL_SYNTAX.search(command):
        monkeypatch.setattr(sys, "argv", ["tuneline", *shlex.split(ours[1])])
        with pytest.raises(SystemExit) as ended, contextlib.ExitStack() as undo:
            undo.callback(signal.signal, signal.SIGTERM, signal.getsignal(signal.SIGTERM))
            main()
        return ended.value.code
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    program = shlex.split(command)[0]
    if program == "sqlite3" and not shutil.which(program):
        pytest.skip("the sqlite3 shell is not installed")
    return subprocess.run(["bash", "-c", command], env=ENVIRONMENT | path, timeout=PATIENCE).returncode


def says(printed, shown):
    return re.fullmatch(".*".join(map(re.escape, shown.split("..."))), printed, re.DOTALL)


def wording(text):
    """Without what depends on the machine or the model: numbers, keys and the widths of columns."""
    return " ".join(re.sub(r"\b[0-9a-f]{8,}\b|-?\d+(?:[.,]\d+)*(?:e[-+]\d+)?", "0", text).split())


@pytest.mark.filterwarnings("ignore::stages.errors.TuningWarning")
@pytest.mark.usefixtures("_folder")
@each_page
def test_the_examples_run_and_print_what_the_page_shows(page, capfd, monkeypatch):
    names = {"__name__": "__main__"}
    if page.stem == "pytorch":
        pytest.importorskip("torch")
        pytest.importorskip("onnxscript")
    for block in filter(is_run, blocks_of(page)):
        where = f"{page.name}:{block.line}"
        if named := _FILE_NAME.match(block.source):
            Path(named[1]).write_text(block.source)
        elif block.language == "python":
            run_python(compile("\n" * block.line + block.source, page, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names)
            printed = capfd.readouterr().out
            assert block.shown is None or says(printed, block.shown), f"{where} printed:\n{printed}"
        elif block.language == "sh":
            with warnings.catch_warnings():
                commands = [each for each in commands_of(block) if not _INSTALLS_OR_TESTS.search(each)]
                statuses = [run_command(command, monkeypatch) for command in commands]
            out, err = capfd.readouterr()
            fails = (block.shown or "").startswith("error:")
            assert any(statuses) == fails, f"{where} ended with {statuses}:\n{out}{err}"
            printed = err if fails else out
            assert block.shown is None or says(wording(printed), wording(block.shown)), f"{where} printed:\n{printed}"


@each_page
def test_the_examples_that_cannot_run_here_are_well_formed(page):
    for block in blocks_of(page):
        if block.language == "python":
            compile(block.source, page, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
        for command in commands_of(block) if block.language == "sh" else ():
            if ours := _TUNELINE.fullmatch(_SHELL_SYNTAX.split(command)[0]):
                name, *arguments = shlex.split(ours[1])
                flags = {each for each in arguments if each.startswith("--")}
                assert flags <= {"--help", *flags_of(*options_of(name))}, command
            for name in re.findall(r"(?<= )tests[./][\w./]+", command):
                path = ROOT / name.removesuffix(".py").replace(".", "/")
                assert path.is_dir() or path.with_suffix(".py").exists(), command


def options_of(command):
    return [each for each in tuneline.commands[command].params if isinstance(each, click.Option)]


def flags_of(*options):
    return {flag for each in options for flag in (*each.opts, *each.secondary_opts)}


def anchors_of(page):
    """As GitHub makes them of headings."""
    tokens = tokens_of(page)
    headings = [tokens[at + 1].content for at, token in enumerate(tokens) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(page):
    inner = [child for token in tokens_of(page) for child in token.children or ()]
    return [link for child in inner if (link := child.attrs.get("href") or child.attrs.get("src"))]


@each_page
def test_every_link_leads_to_a_file_and_a_heading(page):
    def resolves(link):
        name, _, anchor = link.partition("#")
        path = (page.parent / name).resolve() if name else page
        return path.exists() and (not anchor or anchor in anchors_of(path))

    assert [link for link in links_of(page) if "://" not in link and not resolves(link)] == []


@each_page
def test_every_source_file_that_is_named_exists(page):
    named = re.findall(r"`((?:pipeline|stages|store|tests|docs)/[\w./-]+)`", page.read_text())
    assert [name for name in named if not (ROOT / name).exists()] == []


def test_every_keyword_and_member_is_on_the_python_page():
    classes = pipeline.Computation, pipeline.Instruction, pipeline.Scope, pipeline.AccuracyChecker, pipeline.Tuner
    members = {name for each in classes for name in vars(each) if not name.startswith("_")} - {"failure"}
    keywords = {name for each in (pipeline.compile, pipeline.Tuner) for name in inspect.signature(each).parameters}
    assert (members | keywords) - set(re.findall(r"\w+", (ROOT / "docs/python.md").read_text())) == set()


@pytest.mark.parametrize("name", tuneline.commands)
def test_every_flag_is_on_the_commands_page(name):
    page = ROOT / "docs/commands.md"
    assert name in anchors_of(page)
    named = set(re.findall(r"--[\w-]+", page.read_text()))
    assert [each.opts for each in options_of(name) if named.isdisjoint(flags_of(each))] == []


def test_the_readme_lists_every_page():
    readme, *others = PAGES
    assert {f"docs/{page.name}" for page in others} <= set(links_of(readme))


def test_no_message_points_to_a_page_since_a_wheel_has_none():
    for source in (file for package in ("pipeline", "stages", "store") for file in (ROOT / package).rglob("*.py")):
        if re.search(pointer := r"docs/|\w\.md\b|README", text := source.read_text()):
            nodes = list(ast.walk(ast.parse(text)))
            is_help = source.parent.name == "cli"  # a command's docstring is printed
            docstrings = [] if is_help else [node.value for node in nodes if isinstance(node, ast.Expr)]
            texts = [str(node.value) for node in nodes if isinstance(node, ast.Constant) and node not in docstrings]
            assert [each for each in texts if re.search(pointer, each)] == [], source
