"""What an update leaves for later commands to say: news, known updates and yanks."""

import contextlib
from collections.abc import Mapping

from moorage_versions.base.files import make_folder, names_in, remove, replace_file
from moorage_versions.base.messages import inert
from moorage_versions.base.names import version_of
from moorage_versions.store import history
from moorage_versions.store.apps import App


def leave(app: App, line: str | None) -> None:
    """For the next start on a terminal."""
    if line:
        replace_file(app.path / "news", f"{inert(line)}\n".encode())
    else:
        remove(app.path / "news")


def add(app: App, line: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        line = (app.path / "news").read_text("utf-8", "replace") + line
    leave(app, line)


def note_newest(app: App, version: str | None, *, is_active: bool = False) -> None:
    """What the source was last seen to offer, and which build it would have replaced then."""
    line = f"{version} {'-' if is_active else app.active}\n" if version else ""
    with contextlib.suppress(OSError):  # only `list` misses it
        (app.path / "newest").write_text(line)


def known_update(app: App) -> str | None:
    """A higher version, or the active one if it has newer dependencies."""
    from packaging.version import Version

    with contextlib.suppress(OSError, ValueError):
        version, instead_of = (app.path / "newest").read_text().split()
        if instead_of == app.active or Version(version) > Version(version_of(app.active or "")):
            return version
    return None


def last_check(app: App) -> str | None:
    """When its source last answered."""
    with contextlib.suppress(OSError):
        return history.timestamp((app.path / "newest").stat().st_mtime)
    return None


def record_yanked(app: App, yanked: Mapping[str, str]) -> None:
    """Only for installed versions, so that usually there is no folder for a launch to look in."""
    folder = app.path / "yanked"
    installed = set(map(version_of, app.builds())) & yanked.keys()
    for version in set(names_in(folder)) - installed:
        remove(folder / version)
    for version in installed:
        reason = f": {yanked[version]}" if yanked[version] else ""
        make_folder(folder)
        line = inert(f"{_about(app, version)}yanked by its publisher{reason}")
        replace_file(folder / version, f"{line}\n".encode())
    with contextlib.suppress(OSError):
        folder.rmdir()


def yank_warning(app: App, version: str) -> str:
    with contextlib.suppress(OSError):
        return (app.path / "yanked" / version).read_text("utf-8", "replace").strip()
    return ""


def why_yanked(app: App, version: str) -> str | None:
    return yank_warning(app, version).removeprefix(_about(app, version)) or None


def yanked(app: App) -> dict[str, str]:
    """The publisher's reason for each installed version that is withdrawn. It may be empty."""
    versions = (name for name in names_in(app.path / "yanked") if name[0] != ".")
    return {version: (why_yanked(app, version) or "").partition(": ")[2] for version in versions}


def _about(app: App, version: str) -> str:
    return f"warning: {app.name} {version} was "
