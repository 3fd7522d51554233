"""Which version runs a session, and the pins that keep that version installed."""

import contextlib
from pathlib import Path

from moorage_runtime import __version__
from moorage_runtime import records as r
from moorage_runtime.base import system, this_process
from moorage_runtime.profile import Profile
from moorage_versions.base.home import own_build
from moorage_versions.base.messages import Failure
from moorage_versions.base.names import MOORAGE, version_of
from moorage_versions.store import news
from moorage_versions.store.apps import App


def turn_record() -> r.Turn:
    """The start of a turn that this process runs."""
    return r.Turn(__version__, running_build())


def running_build() -> str | None:
    """The id of this process's build; None outside the store, as in a checkout."""
    build = own_build()
    return build.name if build else None


def require_running_build() -> str:
    if not (build := own_build()):
        raise Failure(
            "this copy of Moorage is no installed version, so nothing can be pinned to it",
            "install it:  moorage setup",
        )
    return build.name


def yank_warning(profile: Profile) -> str:
    """If the publisher has withdrawn this process's version."""
    return news.yank_warning(App(profile.home, MOORAGE), __version__)


def hold_for_session(profile: Profile, session: str, version: str) -> r.Pin:
    """Keep `version` for as long as the session's file exists."""
    from moorage_versions.store import pins

    build = pins.add(
        App.managed(profile.home, MOORAGE),
        profile.session_file(session),
        version,
        f"session {session}",
    )
    return r.Pin(version_of(build), build)


def hold_for_agent(profile: Profile, session: str) -> None:
    """Keep this process's version for as long as the turn's journal exists."""
    if build := running_build():
        from moorage_versions.store import pins

        pins.add(
            App.managed(profile.home, MOORAGE), profile.journal(session), build, f"agent {session}"
        )


def release(profile: Profile, owner: Path) -> None:
    from moorage_versions.store import pins

    pins.remove(App(profile.home, MOORAGE), owner)


def required_build(
    profile: Profile, session: str, wanted: str | None, pin: str | None
) -> str | None:
    """The installed build for a session that is held to `wanted`. Never a substitute."""
    if wanted is None:
        return None
    if build := this_process.installed(profile.home, wanted):
        return build
    version = version_of(wanted)
    if pin != version:
        raise Failure(
            f"agent {session} is in the middle of a turn on {wanted}, which is not installed",
            *_advice_to_resume(profile, session, version),
        )
    is_there = this_process.installed(profile.home, version)
    raise Failure(
        f"session {session} is pinned to {f'the build {wanted}' if is_there else version}, "
        "which is not installed",
        *advice_to_pin(profile, session, version),
        f"or unpin:  {profile.command(f'sessions unpin {session}')}",
    )


def advice_for_newer_session(profile: Profile, session: str, needs: str) -> list[str]:
    with contextlib.suppress(Failure):  # A session's file can hold any text.
        if build := this_process.installed(profile.home, f">={needs}"):
            return _advice_to_resume(profile, session, version_of(build))
    update = f"update to {needs} or later:  moorage update"
    return [update, *(f"or {line}" for line in _advice_to_resume(profile, session, needs)[:1])]


def _advice_to_resume(profile: Profile, session: str, version: str) -> list[str]:
    return _take(profile, version, f"{system.quote('+' + version)} -r {session}")


def advice_to_pin(profile: Profile, session: str, version: str) -> list[str]:
    return _take(profile, version, f"sessions pin {session} {system.quote(version)}")


def _take(profile: Profile, version: str, arguments: str) -> list[str]:
    from moorage_versions.store import missing

    try:
        return missing.take(App(profile.home, MOORAGE), version, profile.command(arguments))
    except ValueError:  # The session's file names no version.
        return []
