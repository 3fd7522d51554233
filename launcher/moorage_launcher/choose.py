"""Which version applies here: `+VERSION`, then MOORAGE_VERSION, then the nearest pin file."""

from __future__ import annotations

import contextlib
import os
import sys
from collections import namedtuple

from . import builds
from .launch import ARGUMENT, FOLDER, VARIABLE, Launch, Refusal, active_build, pin_files

Wish = namedtuple("Wish", ["wanted", "reason", "origin"])


def choose_for(launch: Launch) -> tuple[str, str] | None:
    """The build and the reason for it, or None where nothing speaks against the active one."""
    if launch.wanted:
        wish: Wish | None = Wish(launch.wanted, ARGUMENT, "+" + launch.wanted)
    else:
        try:
            wish = wish_here(launch.name)
        except ImportError:  # no tomllib before Python 3.11, but Moorage's own Python has it
            moorage = launch.home + "/apps/moorage"
            with contextlib.suppress(OSError):
                launch.restart(active_build(moorage) or "", app=moorage)
            raise Refusal(
                f"reading {pin_files()[0]} needs Python 3.11, and {launch.name} runs on "
                f"{sys.version.split()[0]}\n  let Moorage lend its own:  moorage setup"
            ) from None
    if wish is None:
        return None
    build = resolve(launch.app, wish)
    if wish.reason == FOLDER:
        from . import pin_records

        # A file that came with a clone protects its version from its first use on.
        with contextlib.suppress(OSError):  # a read-only home is not pruned either
            pin_records.write(launch.app, wish.origin, build)
    return build, wish.reason


def wish_here(name: str) -> Wish | None:
    """MOORAGE_VERSION is `1.2` for whatever app starts, or `moorage@1.2 black@26.1.0`."""
    variable = os.environ.get("MOORAGE_VERSION", "").strip()
    if variable and "@" not in variable:
        return Wish(variable, VARIABLE, "MOORAGE_VERSION")
    for app, _, wanted in (entry.partition("@") for entry in variable.split()):
        if app.lower().replace("_", "-") == name:
            return Wish(wanted, VARIABLE, "MOORAGE_VERSION")
    return folder_wish(name)


def folder_wish(name: str) -> Wish | None:
    for path in pin_files():
        from . import pin_file

        if wanted := pin_file.read(path).get(name):
            return Wish(wanted, FOLDER, path)
    return None


def resolve(app: str, wish: Wish) -> str:
    """A missing version is an error, never a substitute."""
    name = os.path.basename(app)
    try:
        if build := builds.find(app, wish.wanted):
            return build
    except ValueError:
        raise Refusal(
            f"{wish.origin} asks for {name} {wish.wanted!r}, which is not a version\n"
            f"  see the installed ones:  moorage versions {name}"
        ) from None
    other_way = {
        ARGUMENT: f"or, if that argument is for {name} itself, put +current before it",
        VARIABLE: "or, if it is meant for another app, say which:  MOORAGE_VERSION=APP@VERSION",
        FOLDER: f"or unpin:    moorage unpin --app {name}",
    }
    raise Refusal(
        f"{wish.origin} asks for {name} {wish.wanted}, which is not installed\n"
        f"  install it:  {install_command(name, wish.wanted)}\n  {other_way[wish.reason]}"
    )


def install_command(name: str, wanted: str) -> str:
    import shlex

    from .specifiers import is_range

    if builds.is_build_id(wanted):
        wanted = builds.version_of(wanted) or wanted
    wanted = "".join(wanted.split())
    requirement = name + ("==" if wanted[0].isalnum() else "") + wanted
    return f"moorage install {'--no-switch ' * is_range(wanted)}{shlex.quote(requirement)}"
