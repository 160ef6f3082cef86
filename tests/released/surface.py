"""The public surface as lines of text, and whether a program that relies on a line still works.

    python -m tests.released.surface

adds what is new to `surface.txt`. It never removes a line, and nobody else may: each is a promise.
"""

import ast
import contextlib
import dataclasses
import enum
import functools
import importlib
import inspect
import re
import sqlite3
import typing
from pathlib import Path

import click
import msgspec

from pipeline.cli.commands import tuneline
from store.events import AnyEvent
from store.format import creation_script

RECORD = Path(__file__).with_name("surface.txt")
PAGE = Path(__file__).parents[2] / "docs" / "compatibility.md"
PACKAGES = ("pipeline", "store", *(f"stages.{each}" for each in ("ir", "create", "build", "run", "check", "record")))
MODULES = (*PACKAGES, "pipeline.backend")
OURS = ("pipeline", "stages", "store")
MADE_FOR_USERS = ("pipeline.Computation", "pipeline.SavedModel")
PROTOCOLS = ("__call__", "__aiter__", "__iter__", "__getitem__", "__len__", "__contains__")


class _Unspoken:
    def __repr__(self):
        return "..."


def recorded():
    return RECORD.read_text().splitlines()


def current():
    return list(dict.fromkeys([*_python(), *_commands(), *_log()]))


def _python():
    homes = {}
    rows = re.findall(r"^\| `([\w.]+)` \|.*\| (`.*`) \|$", PAGE.read_text(), re.MULTILINE)
    listed = {path: re.findall(r"`(\w+)`", members) for path, members in rows}
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            if not (inspect.isclass(value) or inspect.isroutine(value)):
                yield f"name {path}"
            elif homes.setdefault(value, path) != path:
                yield f"name {path} is {homes[value]}"
            else:
                yield from _class(path, value, listed.get(path)) if inspect.isclass(value) else [_function(path, value)]


def _class(path, kind, listed):
    """`listed` are its public members, if the manual says that not all are."""
    yield f"class {path}"
    if issubclass(kind, BaseException):
        yield from (f"class {path} is a {each.__name__}" for each in kind.__mro__[1:-2])
        return
    if issubclass(kind, enum.Enum):
        yield from (f"name {path}.{each.name} = {each.value!r}" for each in kind)
    elif not (listed or path in MADE_FOR_USERS or getattr(kind, "_is_protocol", False)):
        yield _function(path, kind)
    ours = [each for each in kind.__mro__ if each.__module__.partition(".")[0] in OURS]
    members = {name for each in ours for name in (*vars(each), *_attributes(each))}
    public = {name for name in members if not name.startswith("_") and (not listed or name in listed)}
    for name in sorted(public | (members & {*PROTOCOLS})):
        member = inspect.getattr_static(kind, name, None)
        if isinstance(member, staticmethod | classmethod) or inspect.isfunction(member):
            yield _function(f"{path}.{name}", getattr(kind, name))
        elif not isinstance(member, enum.Enum):
            yield f"name {path}.{name}"
    assert members >= {*(listed or ())}, f"the manual lists a member that {path} lacks"


def _attributes(kind):
    """Its fields, and what its methods assign to `self`."""
    stores = (node for node in ast.walk(ast.parse(inspect.getsource(kind))) if isinstance(node, ast.Attribute))
    own = (node.attr for node in stores if isinstance(node.ctx, ast.Store) and ast.unparse(node.value) == "self")
    return [*inspect.get_annotations(kind), *own]


def _function(path, function):
    def plain(parameter):
        default = parameter.default
        is_plain = default is parameter.empty or default in (None, ()) or type(default) in (bool, int, float, str)
        return parameter.replace(annotation=parameter.empty, default=default if is_plain else _Unspoken())

    parameters = [plain(each) for each in inspect.signature(function).parameters.values() if each.name != "self"]
    return f"{'async ' * inspect.iscoroutinefunction(function)}def {path}{inspect.Signature(parameters)}"


def _commands():
    context = click.Context(tuneline)
    for name in tuneline.list_commands(context):
        parameters = tuneline.get_command(context, name).params
        arguments = [each for each in parameters if isinstance(each, click.Argument)]
        for number, each in enumerate(arguments):
            yield f"command {name} argument {number}"
            yield from [f"command {name} argument {number} may be left out"] * (not each.required)
            yield from [f"command {name} argument {number} may be repeated"] * (each.nargs == -1)
        for each in (each for each in parameters if isinstance(each, click.Option)):
            for flag in (*each.opts, *each.secondary_opts):
                yield f"command {name} {flag}{' VALUE' * (not each.is_flag)}"
                yield from [f"command {name} {flag} may be repeated"] * each.multiple
                yield from [f"command {name} {flag} is needed"] * each.required


def _log():
    def fields(path, struct):
        for field in msgspec.structs.fields(struct):
            yield f"event {path}.{field.encode_name}"
            for inner in (field.type, *typing.get_args(field.type)):
                if inspect.isclass(inner) and issubclass(inner, msgspec.Struct):
                    yield from fields(f"{path}.{field.encode_name}", inner)

    for event in typing.get_args(AnyEvent):
        yield from fields(event.__struct_config__.tag, event)
    with contextlib.closing(sqlite3.connect(":memory:")) as log:
        log.executescript(creation_script())
        query = "SELECT view.name, its.name FROM sqlite_master AS view, pragma_table_info(view.name) AS its"
        yield from (f"view {view}.{column}" for view, column in log.execute(f"{query} WHERE view.type = 'view'"))


@dataclasses.dataclass(frozen=True)
class _Signature:
    positional: list
    keywords: set
    defaults: dict
    needed: set
    stars: set

    @staticmethod
    @functools.cache
    def of(line):
        given = ast.parse(f"def f({line.partition('(')[2]}: ...").body[0].args
        positional, only = [each.arg for each in (*given.posonlyargs, *given.args)], len(given.posonlyargs)
        named = [each.arg for each in given.kwonlyargs]
        pairs = (
            *zip(positional[::-1], given.defaults[::-1], strict=False),
            *zip(named, given.kw_defaults, strict=True),
        )
        defaults = {name: ast.unparse(value) for name, value in pairs if value}
        stars = {star for star, each in (("*", given.vararg), ("**", given.kwarg)) if each}
        keywords = {*positional[only:], *named}
        return _Signature(positional, keywords, defaults, {*positional, *named} - defaults.keys(), stars)

    def serves(self, old):
        """Whether every call of `old` is a call of this one, with the same meaning."""
        return (
            self.positional[: len(old.positional)] == old.positional
            and self.keywords >= old.keywords
            and self.defaults.items() >= old.defaults.items()
            and self.needed <= old.needed
            and self.stars >= old.stars
        )


def broken(promised, lines):
    """Those of `promised` that `lines` do not keep, and what `lines` newly demand of a command that was promised."""
    functions = {line.partition("(")[0]: line for line in lines if line.startswith(("def ", "async def "))}

    def is_kept(line):
        now = functions.get(line.partition("(")[0])
        return _Signature.of(now).serves(_Signature.of(line)) if now else line in lines or line.endswith(" is needed")

    commands = {tuple(line.split()[:2]) for line in promised}
    demands = [line for line in lines if line.endswith(" is needed") and tuple(line.split()[:2]) in commands]
    return [line for line in promised if not is_kept(line)] + [line for line in demands if line not in promised]


if __name__ == "__main__":
    known = recorded() if RECORD.exists() else []
    RECORD.write_text("".join(f"{line}\n" for line in dict.fromkeys([*known, *current()])))
