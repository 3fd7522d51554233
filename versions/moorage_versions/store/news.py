"""The files by which the updater speaks to later launches, which only look at them."""

import contextlib
import os
import time
from collections.abc import Mapping

from moorage_launcher import notices as tidings
from moorage_versions.base.files import make_folder, names_in, remove, replace_file
from moorage_versions.base.messages import inert, notice
from moorage_versions.base.settings import MODES, StoreSettings
from moorage_versions.sources.spec import BUNDLE, RELEASES
from moorage_versions.store.apps import App

JITTER = 0.25  # so that a fleet that was installed together does not check together


def mode(app: App, settings: StoreSettings, kind: str) -> str:
    if from_environment := tidings.mode_from_environment():
        if from_environment in MODES:
            return from_environment
        notice(f"warning: MOORAGE_UPDATES is not one of {', '.join(MODES)}, so it counts as off")
        return "off"
    own = settings.apps[app.name].updates if app.name in settings.apps else None
    return own or settings.updates.mode or {RELEASES: "auto", BUNDLE: "off"}.get(kind, "notify")


def plan_next_check(app: App, settings: StoreSettings) -> None:
    """The time is the file's own, which costs a launch one stat."""
    share = int.from_bytes(os.urandom(2)) / 65535
    due = time.time() + settings.updates.interval_hours * 3600 * (1 + JITTER * share)
    (app.path / "next-check").touch()
    os.utime(app.path / "next-check", (due, due))


def leave_news(app: App, line: str | None) -> None:
    """For the next start on a terminal."""
    if line:
        replace_file(app.path / "news", f"{inert(line)}\n".encode())
    else:
        (app.path / "news").unlink(missing_ok=True)


def note_yanked(app: App, yanked: Mapping[str, str]) -> None:
    """Only for installed versions, so that usually there is no folder for a launch to look in."""
    folder = app.path / "yanked"
    installed = {build.rpartition("-")[0] for build in app.builds()} & yanked.keys()
    for version in set(names_in(folder)) - installed:
        remove(folder / version)
    for version in installed:
        reason = f": {yanked[version]}" if yanked[version] else ""
        make_folder(folder)
        line = inert(f"warning: {app.name} {version} was yanked by its publisher{reason}")
        replace_file(folder / version, f"{line}\n".encode())
    with contextlib.suppress(OSError):
        folder.rmdir()


def yank_warning(app: App, version: str) -> str:
    return tidings.yank_warning(str(app.path), version).strip()
