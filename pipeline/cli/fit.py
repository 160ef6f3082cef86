"""The `fit` command."""

from __future__ import annotations

import click

from pipeline.cli.options import json_option, target_option, threads_option
from pipeline.cli.output import print_json, print_table, printable
from pipeline.tuning import fitting
from pipeline.tuning.fitting.probes import probes
from stages.errors import JobError
from stages.ir.target import Target


@click.command("fit")
@target_option
@threads_option
@click.option("--forget", is_flag=True, help="Measure nothing, and go back to the built-in constants.")
@json_option
def command(target: str, threads: int | None, forget: bool, as_json: bool) -> None:
    """Measure this processor once, so that the default schedules of all models suit it. It takes about a minute."""
    machine = Target.parse(target, threads)
    fit = None if forget else fitting.measure(machine, probes(), lambda name: click.echo(f"timing {name}", err=True))
    if fit and fit.is_disturbed and not fit.wins:
        raise JobError("other work disturbed the timings, so nothing was changed. Fit again when the machine is quiet.")
    is_kept = bool(fit and fit.wins)
    path = fitting.keep(machine, fit.constants if fit and is_kept else ())
    constants = dict(fit.constants) if fit else {}
    speed_ups = {name: round(1 / each.value, 3) for name, each in fit.ratios.items()} if fit else {}
    if as_json:
        print_json({"target": machine.name, "kept": is_kept, "constants": constants, "speed_ups": speed_ups})
        return
    if fit:
        print_table(["network", ">speed-up"], [(name, f"{each:.3f}") for name, each in speed_ups.items()])
        click.echo(", ".join(f"{name}={value:g}" for name, value in constants.items()))
    if is_kept:
        click.echo(f"These constants are kept in {printable(path)}, and models now compile with them.")
    else:
        click.echo(f"{'They gain nothing clear. ' * bool(fit)}Models compile with the built-in constants.")
