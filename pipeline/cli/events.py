"""The `events` command."""

from __future__ import annotations

import json

import anyio
import click

from store import Event, follow_events, read_events


@click.command("events")
@click.argument("log")
@click.option("--follow", is_flag=True, help="Go on printing for as long as a run is writing.")
def command(log: str, follow: bool) -> None:
    """Print LOG's events as JSON lines."""
    if follow:
        anyio.run(_follow, log)
    else:
        for event in read_events(log):
            _print(event)


async def _follow(log: str) -> None:
    async for event in follow_events(log):
        _print(event)


def _print(event: Event) -> None:
    click.echo(json.dumps(event.to_json()))
