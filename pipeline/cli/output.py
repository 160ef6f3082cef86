"""How the commands print."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterable, Sequence
from typing import Any

import click
import structlog
from rich.console import Console
from rich.table import Table
from rich.text import Text

log: structlog.typing.FilteringBoundLogger = structlog.get_logger()

_UNLIMITED = 1000  # columns


def configure_logging() -> None:
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="%H:%M:%S", utc=False),
            structlog.dev.ConsoleRenderer(colors=False, sort_keys=False, pad_event_to=0, pad_level=False),
        ],
        logger_factory=lambda *names: structlog.PrintLogger(sys.stderr),
    )


def complain(message: str, kind: str = "error") -> None:
    lines = map(printable, message.split("\n"))
    click.echo(f"{kind}: " + ("\n" + " " * (len(kind) + 2)).join(lines), err=True)


def print_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=2))


def printable(text: str) -> str:
    """A user's text, with nothing in it that a terminal would obey."""
    return "".join(each if each.isprintable() else each.encode("unicode_escape").decode() for each in text)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def how_often(count: float) -> str:
    return f"{count:.0f}" if count >= 100 else f"{count:.3g}"


def ms(value: float | None) -> str:
    return "-" if value is None else f"{value:.4f}" if value < 0.1 else f"{value:.3f}" if value < 10 else f"{value:.1f}"


def table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> Table:
    """A column whose title starts with `>` is aligned right. Only a column `task` gives way in a narrow terminal."""
    result = Table(box=None, pad_edge=False)
    for title in columns:
        result.add_column(title.lstrip(">"), justify="right" if title[0] == ">" else "left", no_wrap=title != "task")
    for row in rows:
        result.add_row(*(Text(printable(str(cell)), no_wrap=True, overflow="ellipsis") for cell in row))
    return result


def print_table(columns: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """In a terminal that is too narrow for a last column `schedule`, each schedule goes under its row."""
    lines = _lines(columns, rows, Console(width=_UNLIMITED))
    terminal = Console()
    if sys.stdout.isatty() and max(map(len, lines)) > terminal.width:
        if columns[-1] == "schedule":
            title, *rest = _lines(columns[:-1], [row[:-1] for row in rows], terminal)
            lines = [title, *(f"{line}\n  {printable(str(row[-1]))}" for line, row in zip(rest, rows, strict=False))]
        else:
            lines = _lines(columns, rows, terminal)
    click.echo("\n".join(lines))


def _lines(columns: Sequence[str], rows: Sequence[Sequence[object]], console: Console) -> list[str]:
    lines = console.render_lines(table(columns, rows), pad=False)
    return ["".join(segment.text for segment in line).rstrip() for line in lines]
