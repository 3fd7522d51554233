"""setup."""

import sys
from typing import Annotated

import typer

from moorage_launcher import system as launcher
from moorage_versions.base import system
from moorage_versions.base.home import Home, own_build
from moorage_versions.base.messages import notice, result
from moorage_versions.base.names import MOORAGE
from moorage_versions.cli.install_options import (
    Channel,
    Fingerprint,
    Force,
    From,
    Python,
    with_source,
)
from moorage_versions.doctor import repair
from moorage_versions.install import health, stubs, summary, update
from moorage_versions.install.decisions import Goal, Switch
from moorage_versions.store.apps import App

app = typer.Typer()


@app.command(context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False})
def setup(
    arguments: Annotated[
        list[str] | None, typer.Argument(help="For `moorage`, once it starts.")
    ] = None,
    source: From = None,
    start: Annotated[
        bool, typer.Option("--start/--no-start", help="Run `moorage` afterwards.")
    ] = True,
    channel: Channel = None,
    fingerprint: Fingerprint = None,
    python: Python = None,
    force: Force = False,
) -> None:
    """Install Moorage behind its launcher, then start it.

    Without --from, it comes from where this copy came. In a home that has been moved, it first
    makes every app work there.
    """
    moorage = App(Home.locate(), MOORAGE)
    goal = with_source(Goal(channel=channel, fingerprint=fingerprint, python=python), source)
    repair.after_a_move(moorage.home, python, also_a_copy=True)
    if not source and not (own_build() and moorage.is_managed):
        from moorage_versions.sources.origin import own_source

        goal = goal._replace(source=own_source())
    # Standard output then belongs to what is started.
    outcome = update.update(moorage, goal, Switch.YES, force=force)
    summary.show(outcome, notice if start else result)
    health.settle(moorage, outcome.switched_to)
    if start:
        stub = system.command_file(stubs.bin_folder(moorage, moorage.state()), MOORAGE)
        sys.stdout.flush()
        launcher.become([str(stub), *(arguments or [])])
