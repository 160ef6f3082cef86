"""The `events` command."""

from __future__ import annotations

import json
import time

import click

from store.events import RunFinished
from store.reader import read_events

_POLL_SECONDS = 0.25


@click.command("events")
@click.argument("log")
@click.option("--follow", is_flag=True, help="Go on printing until the run has finished.")
def command(log: str, follow: bool) -> None:
    """Print LOG's events as JSON lines."""
    last = None
    while True:
        for event in read_events(log, after=last.seq if last else 0):
            click.echo(json.dumps(event.to_json()))
            last = event
        if not follow or isinstance(last, RunFinished):
            return
        time.sleep(_POLL_SECONDS)
