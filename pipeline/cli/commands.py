"""The commands as one group, and the exit status for each way in which one can end."""

from __future__ import annotations

import os
import signal
import sys
import warnings
from typing import Any

import click

from pipeline.cli import bench, compile, fit, infer, inspect, logs, run
from pipeline.cli.output import complain, configure_logging
from stages.errors import JobError, PipelineError


class _Commands(click.Group):
    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if args[0] == "tune":
            raise click.UsageError("the command that tunes is `run`.", ctx)
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        """Caught here, since click would make a closed pipe look like a failed job."""
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            _drop_unwritten_output()
            return 128 + signal.SIGPIPE


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="tuneline")
def tuneline() -> None:
    """Compile a neural network to machine code, and tune that code for this machine.

    \b
    Tune a model, then compare it with ONNX Runtime:
      tuneline run net.onnx
      tuneline bench net.onnx --log tuning.db --against onnxruntime
    """


for _module in (run, inspect, infer, bench, compile, fit):
    tuneline.add_command(_module.command)
for _command in (logs.replay_command, logs.show_command, logs.events_command, logs.merge_command, logs.report_command):
    tuneline.add_command(_command)


def execute() -> int:
    configure_logging()
    warnings.showwarning = lambda message, *args, **kwargs: complain(str(message), "warning")
    try:
        return int(tuneline.main(standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return 2
    except click.UsageError as error:
        advice = f"\nSee `{error.ctx.command_path} --help`." if error.ctx else ""
        complain(error.format_message() + advice)
        return 2
    except PipelineError as error:
        complain(str(error))
        return 1 if isinstance(error, JobError) else 2
    except (click.Abort, KeyboardInterrupt):
        return 128 + signal.SIGINT
    except MemoryError:
        complain("there is not enough memory. Use smaller shapes or more memory.")
        return 1
    except OSError as error:
        complain(f"{error if error.filename else error.strerror or error}.")
        _drop_unwritten_output()
        return 1


def _drop_unwritten_output() -> None:
    """Or the interpreter tries again as it exits, and fails aloud."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
