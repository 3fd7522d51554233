"""export and import."""

import contextlib
import os
import sys
from typing import Annotated

import typer

from moorage_versions.base import ownership, system
from moorage_versions.base.home import Home
from moorage_versions.base.messages import counted, notice, require_consent, result
from moorage_versions.base.names import MOORAGE, version_of
from moorage_versions.cli.batches import FAILED, Batch
from moorage_versions.cli.options import chosen_apps
from moorage_versions.doctor import repair
from moorage_versions.install import summary
from moorage_versions.team import app_list, exporting, importing

app = typer.Typer()


@app.command("export")
def export_command(
    full_urls: Annotated[
        bool, typer.Option("--full-urls", help="Write the paths of private indexes too.")
    ] = False,
) -> None:
    """Print every app but Moorage as TOML, for import. It holds no password."""
    entries, batch = {}, Batch()
    for chosen in (each for each in chosen_apps(True) if each.name != MOORAGE):
        with batch.item(chosen.name):
            entries[chosen.name] = exporting.entry_of(chosen, full_urls=full_urls)
            exporting.warn_of_losses(chosen, entries[chosen.name])
    sys.stdout.buffer.write(app_list.as_text(entries).encode())
    raise typer.Exit(FAILED in batch.names)


@app.command("import")
def import_command(
    file: Annotated[str, typer.Argument(help="A file that export has written.")],
    latest: Annotated[
        bool, typer.Option("--latest", help="Take the newest versions, but of apps on hold.")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Do not show the list and ask.")] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Move aside whatever has a command's place, unasked.")
    ] = False,
) -> None:
    """Install the apps that a file lists. Those that are installed stay as they are."""
    home, batch, plans, tables = Home.locate(), Batch(), [], app_list.read(file)
    ownership.require_own(home)
    with contextlib.chdir(os.path.dirname(os.path.abspath(file))):
        for name, table in tables.items():
            with batch.item(name):
                entry = app_list.entry_of(name, table)
                plans.append(importing.plan(home, name, entry, latest=latest))
    if not yes and (new := [plan for plan in plans if not plan.app.active]):
        notice("\n".join(map(str, new)))
        again = system.join(["moorage", *sys.argv[1:], "--yes"])
        require_consent(f"Install {counted(len(new), 'app')}?", "nothing was installed", again)
    repair.after_a_move(home)
    for plan in plans:
        with batch.item(plan.app.name):
            batch.note(plan.app.name, _import(plan, force))
    batch.finish(f"{file} lists no app")


def _import(plan: importing.Plan, force: bool) -> str:
    """Gives its heading in the summary."""
    if not (active := plan.app.active):
        summary.show(importing.install(plan, force=force))
        return "Installed"
    if different := importing.finish(plan):
        result(
            f"{plan.app.name} {version_of(active)} stays, though the file differs in "
            f"{', '.join(different)}. To get that, uninstall it first"
        )
    return "Installed otherwise" if different else "In place"
