"""use, rollback, pin and unpin."""

from typing import Annotated

import typer

from moorage_launcher.builds import version_of
from moorage_versions.base.messages import result
from moorage_versions.cli.options import AppArgument, AppOption, complete_version, one_app
from moorage_versions.store.apps import App

app = typer.Typer()


@app.command()
def use(
    version: Annotated[
        str, typer.Argument(help="A version or a build id.", autocompletion=complete_version)
    ],
    app_option: AppOption = None,
) -> None:
    """Make an installed version active, and hold it until the next update."""
    from moorage_versions.install import switch

    chosen = one_app(app_option)
    _tell("Switched", chosen, *switch.use(chosen, version))


@app.command()
def rollback(name: AppArgument = None, app_option: AppOption = None) -> None:
    """Go back to the version that was active before, and hold it."""
    from moorage_versions.install import switch

    chosen = one_app(name, app_option)
    _tell("Rolled back", chosen, *switch.rollback(chosen))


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
) -> None:
    """Tie this folder, and those below it, to a version."""
    from moorage_versions.store import folder_pins

    chosen = one_app(app_option)
    path, wanted, build = folder_pins.pin(chosen, version)
    result(f"Pinned {chosen.name} to {wanted} in {path}; here that is {build}")


@app.command()
def unpin(app_option: AppOption = None) -> None:
    """Remove the app from the nearest .moorage.toml that pins it."""
    from moorage_versions.store import folder_pins

    chosen = one_app(app_option)
    result(f"Unpinned {chosen.name} in {folder_pins.unpin(chosen)}")


def _tell(verb: str, chosen: App, before: str | None, after: str) -> None:
    if before and version_of(before) != version_of(after):
        before, after = version_of(before), version_of(after)
    change = f"{verb} {chosen.name} {before} -> {after}"
    result(change if before != after else f"{chosen.name} {after} stays active")
    result(f"It is held until you run:  moorage update {chosen.name}")
