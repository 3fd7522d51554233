"""What a program that is built on the installer can add to its command line."""

from moorage_versions import cli

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from moorage_versions.base import config
    from moorage_versions.base.home import Home


class Program:
    """One command line of the installer alone. A program that is built on it overrides these."""

    modules = cli.MODULES  # by command; each has a typer `app`
    root_module = f"{cli.__name__}.root"  # has `root_command`, which runs if no command is named
    packages: tuple[str, ...] = "moorage_launcher", "moorage_versions"  # a trial loads them
    not_in_trial: tuple[str, ...] = ()

    def __init__(self, arguments: list[str]) -> None:
        self.arguments = arguments

    def own_work(self) -> "Callable[[], int] | None":
        """For a command line that needs no parser."""
        return None

    def prepare(self) -> None:
        """Called once the modules for this command line are loaded."""

    @property
    def command(self) -> str | None:
        return next((word for word in self.arguments[:1] if word in self.modules), None)

    def config_files(self, home: "Home") -> "list[config.File[Any]]":
        from moorage_versions.base import settings

        return [settings.file_of(home)]
