"""Reading a log while it grows."""

from __future__ import annotations

import os
from collections.abc import AsyncIterator
from numbers import Integral

import anyio
import anyio.lowlevel
import anyio.to_thread

from stages.errors import LogError
from store.claims import file_of, is_claimed
from store.events import Event
from store.format import Log
from store.reader import read_page

_POLL_SECONDS = 0.1


async def follow_events(path: Log, /, *, after: int = 0, forever: bool = False) -> AsyncIterator[Event]:
    """The events with `seq > after` in the file's order, and then each new one that any process commits.

    It ends when it has given them all and nobody is writing, however the last run ended. With `forever` it waits for
    the next run, and for a log that does not exist yet. It holds one page of events and no lock or connection, so it
    can be as slow as it likes, or be dropped.
    """
    if not isinstance(after, Integral):
        raise LogError(f"after is an event's seq, not {after!r}.")
    while True:
        is_live, events = await anyio.to_thread.run_sync(_look, path, int(after), forever)
        for event in events:
            yield event
            await anyio.lowlevel.checkpoint()
        if events:
            after = events[-1].seq
        elif is_live:
            await anyio.sleep(_POLL_SECONDS)
        else:
            return


def _look(path: Log, after: int, forever: bool) -> tuple[bool, list[Event]]:
    """The writer is looked for first, so that nothing can be committed between the last page and its end."""
    is_live, file = forever or is_claimed(path), file_of(path)
    if is_live and file and not os.path.exists(file):
        return True, []
    return is_live, read_page(path, after)
