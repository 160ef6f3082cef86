"""The command line. Results go to stdout; progress, warnings and errors go to stderr."""

from __future__ import annotations

import os
import signal
import sys
from typing import NoReturn

from pipeline.clashes import clash


def main() -> NoReturn:
    if problem := clash():
        print(f"error: {problem}", file=sys.stderr)
        sys.exit(2)
    # Loading takes a while and leaves nothing to clean up. An exception in the middle of it could come out of an
    # extension module as an ImportError.
    on_interrupt = signal.getsignal(signal.SIGINT)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, frame: os._exit(128 + number))
    from pipeline.cli.commands import execute

    signal.signal(signal.SIGINT, on_interrupt)
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    sys.exit(execute())
