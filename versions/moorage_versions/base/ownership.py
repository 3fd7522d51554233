"""A home belongs to one user. Files that another wrote there would lock the owner out."""

import contextlib
import os
import shlex
import sys

from moorage_versions.base import system
from moorage_versions.base.home import Home, default_root
from moorage_versions.base.messages import Failure


def other_owner(home: Home) -> int | None:
    """The user whose home this is, unless this process may change it."""
    # The home's own folder may be a volume that was made for the user by somebody else.
    for place in home.apps, home.root:
        with contextlib.suppress(OSError):
            owner = place.stat().st_uid
            # Nothing locks root out, and some file systems show every file as root's.
            is_open = owner == 0 and os.access(place, os.W_OK)
            return None if owner == os.geteuid() or is_open else owner
    return None


def is_own(home: Home) -> bool:
    return other_owner(home) is None


def require_own(home: Home) -> None:
    if (owner := other_owner(home)) is None:
        return
    name, program = system.user_name(owner), os.path.abspath(sys.argv[0])
    if (stub := system.scripts(home.apps / "moorage/current") / "moorage").exists():
        program = str(stub)
    place = ["env", f"MOORAGE_HOME={home.root}"] * bool(os.environ.get("MOORAGE_HOME"))
    again = shlex.join(["sudo", "-H", "-u", name, *place, program, *sys.argv[1:]])
    advice = [f"run it as the owner:  {again}"]
    if (own := default_root()) != home.root:
        setup = f"MOORAGE_HOME={shlex.quote(str(own))} {shlex.quote(program)} setup"
        advice.append(f"or install a Moorage of your own:  {setup}")
    raise Failure(
        f"{home.root} belongs to the user {name}, and only its owner may change it",
        *advice,
        f"or, if it is meant to be yours:  {chown_command(home)}",
    )


def chown_command(home: Home) -> str:
    return f"sudo chown -hR {os.geteuid()}:{os.getegid()} {shlex.quote(str(home.root))}"
