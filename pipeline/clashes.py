"""Tuneline's packages have common names, and a module of the user's can hide one."""

from __future__ import annotations

import importlib.util
from pathlib import Path


def clash() -> str | None:
    """What is in the way, in words. No PipelineError can say it, since that class lives in one of those packages."""
    for name in ("stages", "store"):
        spec, ours = importlib.util.find_spec(name), Path(__file__).resolve().parents[1] / name / "__init__.py"
        if spec and spec.origin and Path(spec.origin).resolve() != ours:
            return (
                f"{spec.origin} hides Tuneline's own package `{name}`. "
                "Rename it, or use the `tuneline` command, which imports nothing from the working folder."
            )
    return None
