"""The command line. Results go to stdout; progress, warnings and errors go to stderr."""

from __future__ import annotations

import os
import signal
import sys
import warnings
from typing import NoReturn

import click

from pipeline.cli import bench, events, infer, inspect, replay, run, show
from pipeline.cli.output import complain, configure_logging
from store.errors import JobError, PipelineError


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="tuneline")
def tuneline() -> None:
    """Compile a neural network to machine code, and tune that code for this machine."""


for _module in (run, replay, events, inspect, show, infer, bench):
    tuneline.add_command(_module.command)


def main() -> NoReturn:
    configure_logging()
    warnings.showwarning = lambda message, *args, **kwargs: complain(str(message), "warning")
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        status = tuneline.main(standalone_mode=False)
        sys.stdout.flush()
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        status = 2
    except click.UsageError as error:
        advice = f"\nSee `{error.ctx.command_path} --help`." if error.ctx else ""
        complain(error.format_message() + advice)
        status = 2
    except PipelineError as error:
        complain(str(error))
        status = 1 if isinstance(error, JobError) else 2
    except (click.Abort, KeyboardInterrupt):
        status = 128 + signal.SIGINT
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 128 + signal.SIGPIPE
    sys.exit(status or 0)
