"""A home belongs to one user. Files that another wrote there would lock the owner out.

Whether others may run its apps depends on the mode of the home's own folder alone. What is
installed below it is readable whatever the umask, and each file that may hold a secret is private.
"""

import contextlib
import os
import sys
from collections.abc import Iterator

from moorage_versions.base import system
from moorage_versions.base.files import make_folder
from moorage_versions.base.home import Home, default_root
from moorage_versions.base.messages import Failure

USERS_UMASK = os.umask(0o077)  # which can only be read by setting it
os.umask(USERS_UMASK)


@contextlib.contextmanager
def writing(home: Home) -> Iterator[None]:
    """Around what makes files in the store."""
    require_own(home)
    make_folder(home.root)
    with readable_by_others():
        yield


def readable_by_others() -> contextlib.AbstractContextManager[None]:
    return _umask(USERS_UMASK & ~0o055)


def writing_elsewhere() -> contextlib.AbstractContextManager[None]:
    """Within `writing`, for files of the user's."""
    return _umask(USERS_UMASK)


@contextlib.contextmanager
def _umask(mask: int) -> Iterator[None]:
    before = os.umask(mask)
    try:
        yield
    finally:
        os.umask(before)


def other_owner(home: Home) -> str | None:
    """The user whose home this is, unless this process may change it."""
    # The home's own folder may be a volume that was made for the user by somebody else.
    for place in home.apps, home.root:
        with contextlib.suppress(OSError):
            return system.other_owner(place)
    return None


def is_own(home: Home) -> bool:
    return other_owner(home) is None


def require_own(home: Home) -> None:
    if (name := other_owner(home)) is None:
        return
    program = os.path.abspath(sys.argv[0])
    if (stub := system.scripts(home.apps / "moorage/current") / "moorage").exists():
        program = str(stub)
    place = ["env", f"MOORAGE_HOME={home.root}"] * bool(os.environ.get("MOORAGE_HOME"))
    again = system.join(["sudo", "-H", "-u", name, *place, program, *sys.argv[1:]])
    advice = [f"run it as the owner:  {again}"]
    if (own := default_root()) != home.root:
        setup = f"MOORAGE_HOME={system.quote(str(own))} {system.quote(program)} setup"
        advice.append(f"or install a Moorage of your own:  {setup}")
    raise Failure(
        f"{home.root} belongs to the user {name}, and only its owner may change it",
        *advice,
        f"or, if it is meant to be yours:  {system.to_take_over(home.root)}",
    )
