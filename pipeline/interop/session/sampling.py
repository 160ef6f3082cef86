"""Keeping some of a model's calls as a folder for `--samples`, with the command that tunes it.

A call's file is named by a hash of its inputs, and the calls with the lowest hashes are kept. That is an even sample
of the distinct calls, whatever their order, and so threads, processes and later runs can all add to one folder. Once
it is full, nearly every call is turned away by its hash alone.
"""

from __future__ import annotations

import contextlib
import fcntl
import io
import os
import re
import shlex
import sys
import warnings
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from pipeline.compiling.selection import callers_level
from pipeline.export.files import replacing
from pipeline.interop.session.compiled import CompiledModel
from pipeline.interop.session.errors import raising
from stages.errors import PipelineError, quoted
from stages.host.forks import unforked
from stages.ir.dtypes import Array
from stages.run.arrays import as_array

SCRIPT = "tune.sh"
_HEADER = "#!/bin/sh\n# Tunes each model on its samples. Arguments, such as --max-error 1%, go to every command.\n"
_CALL = re.compile(r"[0-9a-f]{32}\.npz")
_ABOVE_ALL = "g"
_SWITCHES = {"decompose": True, "default_passes": True, "prerun": True, "direct": False}  # with their defaults


@dataclass(frozen=True)
class Sampling:
    """The limits are for each model."""

    folder: Path
    most_calls: int
    most_bytes: int


class Sampler:
    """Of one session. It has no lock of its own: the folder's serves threads as it does processes."""

    def __init__(self, sampling: Sampling, model: Any, compiled: CompiledModel, outputs: Sequence[str]) -> None:
        assert compiled.source
        self._sampling, self._inputs = sampling, [each.name for each in compiled.get_inputs()]
        self._bar = _ABOVE_ALL  # a call from this name on would not be kept
        self._has_warned = False
        data, flags = compiled.whole_file(model), _flags(compiled.keywords, outputs)
        original = compiled.source.path
        identity = xxhash.xxh3_64(data or os.fsencode(original or ""))
        identity.update(repr(flags).encode())
        stem = re.sub(r"[^\w.-]+", "_", compiled.source.name)[:60].strip(".") or "model"
        self._folder = sampling.folder / f"{stem}-{identity.hexdigest()[:8]}"
        path = self._folder / f"{stem}.onnx" if data else original
        log = compiled.keywords.get("log")
        log = os.path.abspath(log) if isinstance(log, str | os.PathLike) else sampling.folder / "tuning.db"
        command = shlex.join(map(str, ["tuneline", "run", path, "--samples", self._folder, "--log", log, *flags]))
        with raising("Fail"), _writing(sampling.folder):
            self._folder.mkdir(exist_ok=True)
            if data and path and not path.exists():  # a copy, since a library's own file may be temporary
                with replacing(path) as partial:
                    partial.write_bytes(data)
            _add_line(sampling.folder / SCRIPT, f'{command} "$@"\n')
        print(f"tuneline: keeping samples of {stem}. Tune it with: {command}", file=sys.stderr)

    def offer(self, feed: Mapping[str, Any]) -> None:
        """The inputs of a call that has succeeded. A failure here must not fail that call."""
        if not self._bar:
            return
        arrays = {name: _storable(as_array(name, feed[name], "numbers")) for name in self._inputs}
        if (name := f"{_digest(arrays)}.npz") >= self._bar:
            return
        if len(data := _archive(arrays)) > self._sampling.most_bytes:
            self._warn(f"a call is too large to keep in {quoted(str(self._folder))}. Raise max_sample_mb.")
            return
        try:
            with _writing(self._folder):
                self._keep(name, data)
        except PipelineError as cause:
            self._bar, self._has_warned = "", False
            self._warn(f"no more samples are kept: {cause}")

    def _keep(self, name: str, data: bytes) -> None:
        sizes = {each.name: each.stat().st_size for each in os.scandir(self._folder) if _CALL.fullmatch(each.name)}
        if name in sizes:
            return
        sizes[name], total = len(data), 0
        for count, each in enumerate(sorted(sizes), 1):
            total += sizes[each]
            if count > self._sampling.most_calls or total > self._sampling.most_bytes:
                self._bar = min(self._bar, each)
                (self._folder / each).unlink(missing_ok=True)
        if name < self._bar:
            with replacing(self._folder / name) as partial:
                partial.write_bytes(data)

    def _warn(self, message: str) -> None:
        if not self._has_warned:
            self._has_warned = True
            warnings.warn(message, stacklevel=callers_level())


@contextlib.contextmanager
def _writing(folder: Path) -> Iterator[None]:
    """For one thread of one process at a time. A child that was forked meanwhile would hold the lock for ever."""
    try:
        with unforked():
            folder.mkdir(parents=True, exist_ok=True)
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX)
                yield
            finally:
                os.close(descriptor)
    except OSError as cause:
        raise PipelineError(f"cannot write to {quoted(str(folder))}: {cause.strerror}. Name another folder.") from None


def _add_line(script: Path, line: str) -> None:
    text = script.read_bytes() if script.exists() else _HEADER.encode()
    if os.fsencode(line) not in text:
        with replacing(script) as partial:
            partial.write_bytes(text + os.fsencode(line))


def _storable(array: Array) -> Array:
    """A .npy file cannot name bfloat16 or an 8-bit float, and float32 holds them exactly."""
    return np.asarray(array, None if array.dtype.isbuiltin == 1 or array.dtype.kind in "biu" else np.float32, order="C")


def _archive(arrays: Mapping[str, Array]) -> bytes:
    """As numpy.savez writes it, which has keywords that an input may be named for."""
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                np.save(file, array, allow_pickle=False)
    return data.getvalue()


def _digest(arrays: Mapping[str, Array]) -> str:
    whole = xxhash.xxh3_128()
    for array in arrays.values():
        whole.update(f"{array.dtype.str}{array.shape}".encode())
        whole.update(array.reshape(-1).view(np.uint8).data)
    return whole.hexdigest()


def _flags(keywords: Mapping[str, Any], outputs: Sequence[str]) -> list[str]:
    """Those with which `run` tunes the very plan that the session has compiled."""

    def size(each: int | range) -> str:
        return f"{each[0]}..{each[-1]}" if isinstance(each, range) else str(each)

    flags = [f"--threads={keywords['threads']}"] * bool(keywords["threads"])
    flags += [f"--target={keywords['target']}"] * (keywords["target"] != "cpu")
    flags += [f"--dim={name}={size(each)}" for name, each in (keywords["dims"] or {}).items()]
    flags += [f"--shape={name}={'x'.join(map(size, each))}" for name, each in (keywords["shapes"] or {}).items()]
    flags += [f"--outputs={name}" for name in outputs]
    flags += [f"--pass={each}" for each in keywords.get("passes", ()) if isinstance(each, str)]
    changed = [name for name, usual in _SWITCHES.items() if bool(keywords.get(name, usual)) != usual]
    return flags + [f"--{'no-' * _SWITCHES[name]}{name.replace('_', '-')}" for name in changed]
