"""Which version runs a session, and the pins that keep that version installed."""

from pathlib import Path

from moorage_launcher import notices as tidings
from moorage_runtime import __version__
from moorage_runtime import records as r
from moorage_runtime.profile import Profile
from moorage_versions.base.home import MOORAGE, own_build
from moorage_versions.base.messages import Failure
from moorage_versions.store import pins
from moorage_versions.store import this_process as launching


def own_turn() -> r.Turn:
    """The start of a turn that this process runs."""
    build = own_build()
    return r.Turn(__version__, build.name if build else None)


def own_build_id() -> str:
    if not (build := own_build()):
        raise Failure(
            "this copy of Moorage is no installed version, so nothing can be pinned to it",
            "install it:  moorage setup",
        )
    return build.name


def yank_warning(profile: Profile) -> str:
    """If the publisher has withdrawn this process's version."""
    return tidings.yank_warning(str(profile.home.apps / MOORAGE), __version__).strip()


def hold_for_session(profile: Profile, session: str, version: str) -> r.Pin:
    """Keep `version` for as long as the session's file exists."""
    build = pins.hold(profile.home, profile.session_file(session), version, f"session {session}")
    return r.Pin(_version_of(build), build)


def hold_for_agent(profile: Profile, session: str) -> None:
    """Keep this process's version for as long as the turn's journal exists."""
    if build := own_turn().build:
        pins.hold(profile.home, profile.journal(session), build, f"agent {session}")


def release(profile: Profile, owner: Path) -> None:
    pins.release(profile.home, owner)


def required_build(
    profile: Profile, session: str, wanted: str | None, pin: str | None
) -> str | None:
    """The installed build for a session that is held to `wanted`. Never a substitute."""
    if wanted is None:
        return None
    if build := launching.installed(profile.home, wanted):
        return build
    version = _version_of(wanted)
    if pin != version:
        raise Failure(
            f"agent {session} is in the middle of a turn on {wanted}, which is not installed",
            f"name a version to go on with:  {profile.command(f'+VERSION -r {session}')}",
        )
    if launching.installed(profile.home, version):
        raise Failure(
            f"session {session} is pinned to the build {wanted}, which is not installed",
            f"take the one that is:  {profile.command(f'sessions pin {session} {version}')}",
        )
    raise Failure(
        f"session {session} is pinned to {version}, which is not installed",
        f"install it:  moorage install moorage=={version}",
        f"or unpin:    {profile.command(f'sessions unpin {session}')}",
    )


def _version_of(build: str) -> str:
    return build.rpartition("-")[0]
