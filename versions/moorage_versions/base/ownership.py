"""A home belongs to one user. Files that another wrote there would lock the owner out."""

import contextlib
import os
import pwd
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

from moorage_versions.base.home import Home, default_root
from moorage_versions.base.messages import Failure

SET_ASIDE = ".set-aside-"  # begins the name of what is out of use, and only root can delete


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
    program = os.path.abspath(sys.argv[0])
    if (stub := home.apps / "moorage/current/bin/moorage").exists():
        program = str(stub)
    place = ["env", f"MOORAGE_HOME={home.root}"] * bool(os.environ.get("MOORAGE_HOME"))
    again = shlex.join(["sudo", "-H", "-u", user_name(owner), *place, program, *sys.argv[1:]])
    advice = [f"run it as the owner:  {again}"]
    if (own := default_root()) != home.root:
        setup = f"MOORAGE_HOME={shlex.quote(str(own))} {shlex.quote(program)} setup"
        advice.append(f"or install a Moorage of your own:  {setup}")
    raise Failure(
        f"{home.root} belongs to the user {user_name(owner)}, and only its owner may change it",
        *advice,
        f"or, if it is meant to be yours:  {chown_command(home)}",
    )


def left_by_others(home: Home) -> list[Path]:
    """What other users own in this user's home. A folder stands for all that is in it."""
    user, found, folders = os.geteuid(), [], [home.root]
    if user == 0 or not home.apps.exists() or home.apps.stat().st_uid != user:
        return []
    while folders:
        with contextlib.suppress(OSError), os.scandir(folders.pop()) as entries:
            for entry in entries:
                if entry.stat(follow_symlinks=False).st_uid != user:
                    found.append(Path(entry))
                elif entry.is_dir(follow_symlinks=False) and not entry.name.startswith(SET_ASIDE):
                    folders.append(Path(entry))
    return sorted(p for p in found if not p.name.startswith((SET_ASIDE, "lost+found")))


@contextlib.contextmanager
def explaining_denials(home: Home) -> Iterator[None]:
    try:
        yield
    except (PermissionError, Failure) as error:
        if "Permission denied" not in str(error) or not (others := left_by_others(home)):
            raise
        raise Failure(
            f"another user has left files in {home.root}, such as {others[0]}",
            *ways_to_reclaim(home),
        ) from None


def ways_to_reclaim(home: Home) -> tuple[str, str]:
    return (
        f"take them back:  {chown_command(home)}",
        "or, as far as that is possible without root:  moorage doctor --fix",
    )


def chown_command(home: Home) -> str:
    return f"sudo chown -hR {os.geteuid()}:{os.getegid()} {shlex.quote(str(home.root))}"


def user_name(uid: int) -> str:
    """As sudo takes it."""
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return f"#{uid}"
