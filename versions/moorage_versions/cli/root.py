"""`moorage` with no command, where the installer is all there is."""

from importlib import metadata

import typer

from moorage_versions import __version__
from moorage_versions.base.home import Home
from moorage_versions.base.messages import result
from moorage_versions.base.names import CORE
from moorage_versions.store import carried


def root_command(context: typer.Context) -> None:
    """Install Python programs, and update them while they run."""
    if context.invoked_subcommand:
        return
    result(f"Moorage {__version__} installs programs, and updates them while they run.")
    if apps := [app.name for app in carried.carriers(Home.locate())]:
        result(f"It came with {' and '.join(apps)}, and goes when the last app is uninstalled.")
    result("  see the apps:      moorage list\n  see the commands:  moorage --help\n")
    result(str(metadata.metadata(CORE)["Description"]).strip())
