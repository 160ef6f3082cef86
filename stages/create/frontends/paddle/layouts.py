"""Finding a model's files, from its folder, its program or the prefix that they share."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterable
from pathlib import Path

from stages.create.frontends.files import reading
from stages.errors import PipelineError, quoted

_PARAMETERS = ".pdiparams"
_OLD_PROGRAM, _OLD_PARAMETERS = "__model__", ("__params__", "params")
_START = 4096  # bytes
# A protobuf program opens with block 0. JSON has one of these keys near its start, in whatever order they are.
_PROTOBUF = re.compile(rb"\n[\x80-\xff]{0,4}[\0-\x7f]\x08\0\x10")
_JSON = re.compile(rb'(\xef\xbb\xbf)?\s*\{\s*"(base_code|program)"')


def is_paddle(path: str | os.PathLike[str]) -> bool:
    """Whether this path is meant as a Paddle model, sound or not."""
    path = Path(path)
    if os.path.isfile(path):
        named = path.name == _OLD_PROGRAM or path.suffix.lower() in (".json", ".pdmodel", _PARAMETERS)
        return named or _looks_like_program(path)
    return bool(
        _programs_at(path) or _with_prefix(path, _PARAMETERS) or _programs_in(path) or _ending(path, _PARAMETERS)
    )


def is_json(path: Path, data: bytes) -> bool:
    return bool(_JSON.match(data)) or (path.suffix.lower() == ".json" and not _PROTOBUF.match(data))


def find_program(path: Path) -> Path:
    is_parameters = os.path.isfile(path) and path.suffix.lower() == _PARAMETERS
    if os.path.isfile(path) and not is_parameters:
        return path
    found = _programs_in(path) or _programs_at(path.with_suffix("") if is_parameters else path)[:1]
    if len(found) > 1:
        listed = ", ".join(quoted(each.name) for each in found)
        raise PipelineError(f"the folder {quoted(str(path))} holds several Paddle models: {listed}. Name one of them.")
    if not found:
        raise PipelineError(
            f"{quoted(str(path))} has Paddle's parameters but no program. "
            f"Keep NAME.json or NAME.pdmodel beside NAME{_PARAMETERS}."
        )
    return found[0]


def combined_parameters(program: Path) -> Path | None:
    """The file that has all of a program's parameters, if there is one."""
    names = [each.name for each in _with_prefix(program.with_suffix(""), _PARAMETERS)]
    names += [name for name in _OLD_PARAMETERS if os.path.isfile(program.with_name(name))]
    return program.with_name(names[0]) if names else None


def usual_parameters(program: Path) -> str:
    """What the combined file would be called."""
    return _OLD_PARAMETERS[0] if program.name == _OLD_PROGRAM else program.stem + _PARAMETERS


def _ending(folder: Path, suffix: str) -> list[Path]:
    """The files with this suffix, in upper or lower case, but for the "._NAME" that macOS adds to an archive."""
    with contextlib.suppress(OSError, ValueError):
        names = [name for name in os.listdir(folder) if name.lower().endswith(suffix) and not name.startswith("._")]
        return [folder / name for name in sorted(names) if os.path.isfile(folder / name)]
    return []


def _with_prefix(prefix: Path, suffix: str) -> list[Path]:
    return [each for each in _ending(prefix.parent, suffix) if each.stem == prefix.name]


def _programs_at(prefix: Path) -> list[Path]:
    """Where one model has both formats, JSON comes first, as in Paddle 3."""
    return [*_json_programs(prefix.parent, _with_prefix(prefix, ".json")), *_with_prefix(prefix, ".pdmodel")]


def _programs_in(folder: Path) -> list[Path]:
    jsons = _json_programs(folder, _ending(folder, ".json"))
    old = [folder / _OLD_PROGRAM] * os.path.isfile(folder / _OLD_PROGRAM)
    old += [each for each in _ending(folder, "model") if each.name == "model" and _looks_like_program(each)]
    return sorted({each.stem: each for each in (*old, *_ending(folder, ".pdmodel"), *jsons)}.values())


def _json_programs(folder: Path, files: Iterable[Path]) -> list[Path]:
    """Other JSON, such as a tokeniser or a report, is common. It is a damaged program if parameters have no other."""
    orphans = {each.stem for each in _ending(folder, _PARAMETERS)} - {each.stem for each in _ending(folder, ".pdmodel")}
    return [each for each in files if each.stem in orphans or _looks_like_program(each)]


def _looks_like_program(path: Path) -> bool:
    with contextlib.suppress(PipelineError), reading(path, "the model"), path.open("rb") as file:
        start = file.read(_START)
        return bool(_PROTOBUF.match(start) or _JSON.match(start))
    return False
