"""setup, install, update and uninstall."""

import os
import re
import sys
from typing import Annotated

import typer

from moorage_versions.base.home import MOORAGE, Home, own_build
from moorage_versions.base.messages import Failure, WrongCall, notice, result
from moorage_versions.cli.options import AppArgument, AppOption, chosen_apps, one_app
from moorage_versions.install import summary, update
from moorage_versions.install.update import Order
from moorage_versions.sources import spec as sources
from moorage_versions.store import folder_pins, stubs
from moorage_versions.store.apps import App

app = typer.Typer()

From = Annotated[
    str | None, typer.Option("--from", metavar="SOURCE", help="Use this source, and remember it.")
]
Python = Annotated[
    str | None,
    typer.Option("--python", metavar="PYTHON", help="The interpreter: a path, or a version."),
]
Channel = Annotated[
    str | None, typer.Option(metavar="NAME", help="Follow this channel of a release repository.")
]


def _hexadecimal(text: str | None) -> str | None:
    if text is not None and not re.fullmatch("[0-9a-f]{64}", text := text.strip().lower()):
        raise WrongCall("a fingerprint has 64 hexadecimal digits")
    return text


Fingerprint = Annotated[
    str | None,
    typer.Option(
        metavar="HASH",
        help="Trust a release repository only if it has this.",
        callback=_hexadecimal,
    ),
]
Force = Annotated[
    bool,
    typer.Option("--force", "--yes", help="Move aside whatever has a command's place, unasked."),
]


@app.command(context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False})
def setup(
    arguments: Annotated[list[str] | None, typer.Argument(help="For the agent.")] = None,
    source: From = None,
    start: Annotated[bool, typer.Option("--start/--no-start", help="Start the agent.")] = True,
    channel: Channel = None,
    fingerprint: Fingerprint = None,
    python: Python = None,
    force: Force = False,
) -> None:
    """Install Moorage behind its launcher, then start it.

    Without --from, it comes from where this copy came.
    """
    moorage = App(Home.locate(), MOORAGE)
    order = Order(channel=channel, fingerprint=fingerprint, python=python, force=force)
    order = _with_source(order, source)
    if not source and not (own_build() and moorage.is_managed):
        from moorage_versions.sources.origin import own_source

        order = order._replace(source=own_source())
    # When the agent starts, standard output is the agent's.
    summary.tell(update.update(moorage, order), notice if start else result)
    if start:
        stub = stubs.bin_folder(moorage, moorage.state()) / MOORAGE
        sys.stdout.flush()
        os.execv(stub, [str(stub), *(arguments or [])])


@app.command()
def install(
    source: Annotated[
        str, typer.Argument(help="A requirement, wheel, folder, git URL or release repository.")
    ],
    channel: Channel = None,
    fingerprint: Fingerprint = None,
    python: Python = None,
    switch: Annotated[
        bool, typer.Option("--switch/--no-switch", help="Make it the active version.")
    ] = True,
    force: Force = False,
) -> None:
    """Manage a Python command-line program.

    For an app that is managed already, NAME==VERSION adds that version without switching.
    """
    order = Order(None, None, channel, fingerprint, python, switch=switch, force=force)
    outcome = update.install(Home.locate(), sources.parse(source), order)
    folder_pins.note(outcome.app)
    summary.tell(outcome)


@app.command("update")
def update_command(
    name: AppArgument = None,
    app_option: AppOption = None,
    everything: Annotated[bool, typer.Option("--all", help="Update every app.")] = False,
    check: Annotated[bool, typer.Option("--check", help="Only say what there is.")] = False,
    version: Annotated[
        str | None, typer.Option("--to", metavar="VERSION", help="Go to this one, and hold it.")
    ] = None,
    source: From = None,
    channel: Channel = None,
    fingerprint: Fingerprint = None,
    python: Python = None,
    force: Force = False,
    # The launcher passes this, whichever version is active, so it is for ever.
    scheduled: Annotated[bool, typer.Option("--scheduled", hidden=True)] = False,
) -> None:
    """Build the newest version beside the others, and switch to it."""
    if scheduled:
        from moorage_versions.install import automatic

        return automatic.check(one_app(name))
    if everything and (version or source or channel or fingerprint):
        raise WrongCall("--to, --from, --channel and --fingerprint are for one app, not for --all")
    order = Order(
        None, version, channel, fingerprint, python, hold=bool(version), force=force, check=check
    )
    order = _with_source(order, source)
    failed = False
    for chosen in chosen_apps(everything, name, app_option):
        try:
            folder_pins.note(chosen)
            summary.tell(update.update(chosen, order))
        except Failure as failure:
            notice(f"error: {failure}")
            failed = True
    raise typer.Exit(failed)


@app.command()
def uninstall(name: AppArgument = None, app_option: AppOption = None) -> None:
    """Remove an app's versions and commands. Sessions and settings stay."""
    from moorage_versions.install.uninstall import uninstall

    chosen = one_app(name, app_option)
    uninstall(chosen)
    result(f"Uninstalled {chosen.name}")


def _with_source(order: Order, source: str | None) -> Order:
    if not source:
        return order
    request = sources.parse(source)
    return order._replace(source=request.source, version=order.version or request.version)
