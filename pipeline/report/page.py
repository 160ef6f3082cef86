"""Findings as one HTML file, with all that draws them inside it."""

from __future__ import annotations

import base64
import hashlib
import html
import re
import string
from importlib import resources

import msgspec
from plotly.offline import get_plotlyjs

from pipeline.report.findings import Findings

_SCRIPTS = ("text.js", "axes.js", "charts.js", "summary.js", "tasks.js", "detail.js", "precisions.js", "page.js")
_ENDS_A_SCRIPT = re.compile(r"<(?=/script|!--)", re.IGNORECASE)


def page_of(findings: Findings, log_name: str) -> bytes:
    """A log's text enters only as JSON, which no browser runs. The policy lets only these very scripts run."""
    library = _ENDS_A_SCRIPT.sub(r"\\x3c", get_plotlyjs())
    script = "\n".join(['"use strict";', *map(_asset, _SCRIPTS)])
    page = string.Template(_asset("page.html")).substitute(
        hashes=" ".join(map(_hash, (library, script))),
        log=html.escape(log_name),
        style=_asset("page.css"),
        findings=msgspec.json.encode(findings).decode().replace("<", "\\u003c"),
        library=library,
        script=script,
    )
    return page.encode(errors="replace")  # a file's name need not be Unicode


def _asset(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text(encoding="utf-8")


def _hash(script: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"
