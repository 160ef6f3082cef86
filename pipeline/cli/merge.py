"""The `merge` command."""

from __future__ import annotations

import click

from pipeline.cli.options import json_option
from pipeline.cli.output import print_json, printable
from store.format import label
from store.merging import merge


@click.command("merge")
@click.argument("out")
@click.argument("logs", metavar="IN...", nargs=-1, required=True)
@json_option
def command(out: str, logs: tuple[str, ...], as_json: bool) -> None:
    """Add to the log OUT every event of the logs IN that it lacks. OUT is created if it does not exist."""
    added = merge(out, logs)
    if as_json:
        print_json({"added": added})
    else:
        click.echo(printable(f"{added} event{'s' * (added != 1)} added to {label(out)}"))
