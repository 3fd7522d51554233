"""Take an update without leaving: which version is ready, and how a process becomes it."""

import os
import tempfile
from typing import NamedTuple

import msgspec

from moorage_launcher import system as launcher
from moorage_runtime.base import this_process
from moorage_runtime.profile import Profile
from moorage_runtime.settings import HandedJob, Options
from moorage_versions.base.names import MOORAGE, version_of

_VARIABLE = "_MOORAGE_HANDOVER"  # the number of an open file. Other versions read it too


class Handover(msgspec.Struct):
    """What a terminal keeps through the move, and no flag can say."""

    granted: dict[str, list[str]] = {}
    queued: list[str] = []
    text: str = ""
    is_shown: bool = False  # the conversation so far is on the screen already
    jobs: list[HandedJob] = []


class Ready(NamedTuple):
    version: str | None  # of the build that a new start would get, if that is another
    why: str


def ready(profile: Profile, build: str | None, folder: str = "") -> Ready:
    from moorage_versions.store import listing
    from moorage_versions.store.apps import App

    app = App(profile.home, MOORAGE)
    if not (build and app.active):
        return Ready(None, "this copy of Moorage is no installed version")
    chosen, why = listing.applies_here(app, folder)
    if chosen and chosen != build:
        return Ready(version_of(chosen), why)
    if chosen == app.active:
        return Ready(None, f"{version_of(build)} is the active version already")
    return Ready(None, f"it stays on {version_of(build)}, since {why}")


def move_terminal(profile: Profile, session: str | None, options: Options, kept: Handover) -> None:
    """What flags can say goes in flags, which every version knows."""
    flags = {
        "resume": session,
        "permissions": options.permissions,
        "model": options.model,
        "api": options.api,
        "base-url": options.base_url,
        "max-rounds": options.max_rounds,
    }
    words = [f"--{name}={value}" for name, value in flags.items() if value]
    with tempfile.TemporaryFile(buffering=0) as file:
        file.write(msgspec.json.encode(kept))
        file.seek(0)
        os.set_inheritable(file.fileno(), True)
        os.environ[_VARIABLE] = f"{os.getpid()} {file.fileno()}"
        start_anew(profile, [*words, *(f"--allow={pattern}" for pattern in options.allow)])


def received() -> Handover:
    pid, _, descriptor = os.environ.pop(_VARIABLE, "").partition(" ")
    if not (pid and launcher.has_become_us(int(pid))):
        return Handover()
    with open(int(descriptor), "rb") as file:
        return msgspec.json.decode(file.read(), type=Handover)


def start_anew(profile: Profile, words: list[str]) -> None:
    """Become the version that the launcher chooses in the working folder."""
    os.environ.update(this_process.home_variable(profile.home))
    this_process.restart(
        profile.home, [*words, *[f"--profile={profile.name}"] * bool(profile.name)]
    )
