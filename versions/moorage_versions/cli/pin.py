"""pin, unpin and sync."""

from typing import Annotated

import typer

from moorage_versions.base.home import Home
from moorage_versions.base.messages import WrongCall, result
from moorage_versions.cli.batches import Batch
from moorage_versions.cli.options import AppOption, complete_version, one_app
from moorage_versions.store import folder_pins
from moorage_versions.store.apps import App

app = typer.Typer()


@app.command()
def pin(
    version: Annotated[
        str | None,
        typer.Argument(
            help="A version or a specifier. [default: the active version]",
            autocompletion=complete_version,
        ),
    ] = None,
    app_option: AppOption = None,
    lock: Annotated[
        bool | None,
        typer.Option("--lock/--no-lock", help="Also write the exact wheels, or remove that file."),
    ] = None,
    full_urls: Annotated[
        bool,
        typer.Option("--full-urls", help="Put the paths of private indexes into the lock too."),
    ] = False,
) -> None:
    """Tie this folder, and those below it, to a version.

    With --lock and no version, it locks the build that applies here. With no app either, it does
    so for each that the nearest .moorage.toml names. A pin that has a lock keeps one.
    """
    names = [app_option]
    if lock and not (version or app_option):
        names = list(folder_pins.nearest()[1]) or names
    for chosen in map(one_app, names):
        if lock or (lock is None and folder_pins.lock_here(chosen).exists()):
            from moorage_versions.team import locking

            pinned = locking.lock(chosen, version, as_it_applies=bool(lock), full_urls=full_urls)
        elif full_urls:
            raise WrongCall("--full-urls is for a lock", "give --lock too")
        else:
            pinned = folder_pins.pin(chosen, version)
        result(
            f"Pinned {chosen.name} to {pinned.wanted} in {pinned.file}; here that is {pinned.build}"
        )
        if pinned.written:
            result(f"Locked its wheels. Commit these too: {', '.join(pinned.written)}")


@app.command()
def unpin(app_option: AppOption = None) -> None:
    """Remove the app from the nearest .moorage.toml that pins it, with its lock."""
    chosen = App.named(Home.locate(), app_option) if app_option else one_app()
    result(f"Unpinned {chosen.name} in {folder_pins.unpin(chosen)}")


@app.command("sync")
def sync_command(
    check: Annotated[
        bool, typer.Option("--check", help="Change nothing, and fail if anything is missing.")
    ] = False,
    yes: Annotated[
        bool, typer.Option("--yes", help="Accept foreign sources, and hiding other programs.")
    ] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Move aside whatever has a command's place, unasked.")
    ] = False,
) -> None:
    """Install what the nearest .moorage.toml names, from its locks where it has some.

    No app's active version changes.
    """
    from moorage_versions.team import sync

    home, batch = Home.locate(), Batch()
    file, pins = sync.pins_here()
    for name, wanted in pins.items():
        with batch.item(name):
            pinned = sync.Pinned(App.named(home, name), wanted, file)
            was_there = pinned.installed()
            build = sync.require(pinned) if check else sync.sync(pinned, yes=yes, force=force)
            heading = "In place" if was_there else "Installed"
            result(f"{heading}: {name} {build}")
            batch.note(name, heading)
    batch.finish(f"{file} pins nothing", always=False)
