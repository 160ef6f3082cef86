"""The `report` command."""

from __future__ import annotations

import os
from pathlib import Path

import click

from pipeline.cli.output import printable
from pipeline.export.files import replacing
from pipeline.report.findings import findings_of
from stages.ir.graph import quoted
from store.errors import PipelineError
from store.reader import history

_SUFFIXES = (".html", ".htm")


@click.command("report")
@click.argument("log")
@click.option("-o", "--output", default="report.html", show_default=True, metavar="FILE.html", help="What to write.")
def command(log: str, output: str) -> None:
    """Write what happened in LOG as one HTML file, which works offline."""
    from pipeline.report.page import page_of  # no other command needs Plotly

    if os.path.exists(log) and os.path.exists(output) and os.path.samefile(log, output):
        raise PipelineError(f"{quoted(output)} is the log itself. Name another file with -o.")
    if not output.lower().endswith(_SUFFIXES):  # which also keeps a slip from replacing a log or a model
        raise PipelineError(f"{quoted(output)} must end in .html, for a browser to open it. Name another file with -o.")
    page = page_of(findings_of(history(log)), Path(log).name)
    with replacing(Path(output)) as partial:
        partial.write_bytes(page)
    click.echo(printable(f"The report is in {output}. Open it in a browser."))
