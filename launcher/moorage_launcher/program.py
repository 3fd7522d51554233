"""What `import moorage` does for the program that runs in this process.

Every build has a copy of that module, which calls these functions by name, so they never change.
In a build that Moorage 0.1 made, the launcher offers these names in its place.
"""

from __future__ import annotations

import contextlib
import errno
import os
import shlex
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from . import builds, pin_records
from .hook import take_lease
from .inherited import identity
from .launch import HIDDEN, PIN_FILE, Refusal, active_build, names_version, pin_files, read_manifest

__all__ = ["app", "build", "manage", "pin", "restart", "resume", "unpin", "version", "waiting"]

_folder = os.path.dirname(os.path.dirname(sys.prefix))  # the app's
_home = os.path.dirname(os.path.dirname(_folder))
app, build = os.path.basename(_folder), os.path.basename(sys.prefix)
version = builds.version_of(build)

RESUMED = "resumed"
# Holds the pid, which an exec keeps, of a process that has moved for a pin.
_MOVED = "_MOORAGE_RESUMED"
_has_moved = os.environ.pop(_MOVED, "") == str(os.getpid())

_ASK = """
import importlib, sys
sys.path.insert(0, sys.argv[1])
print(importlib.import_module(sys.argv[2] + ".program").next_build(sys.argv[3]) or "")
"""


def waiting() -> str | None:
    try:
        chosen = next_build(_folder)
    except ImportError:  # no tomllib before Python 3.11, but Moorage's own Python has it
        import subprocess

        command = [_home + "/apps/moorage/current/bin/python", "-Ic", _ASK, _home, __package__]
        with contextlib.suppress(OSError):
            said = subprocess.run([*command, _folder], capture_output=True, text=True).stdout
            return builds.version_of(said.strip()) if said.strip() not in ("", build) else None
        return None
    return builds.version_of(chosen) if chosen and chosen != build else None


def next_build(folder: str) -> str | None:
    """None if a new start would fail."""
    if os.environ.get("MOORAGE_VERSION") or pin_files():
        from . import choose

        try:
            if request := choose.request_here(os.path.basename(folder)):
                return choose.resolve(folder, request)
        except Refusal:
            return None
    return active_build(folder)


def restart(args: Sequence[str] | None = None) -> NoReturn:
    command, same = _command_line()
    if args is None and not command:
        _exec([f"{_folder}/versions/{next_build(_folder) or build}/bin/python", *_own_words()])
    arguments = _keeping_a_plus(same) if args is None else _words(args)
    _exec(_launcher(build, app, command or _commands()[0], *arguments))


def pin(path: str | os.PathLike[str]) -> None:
    owner = _owner(path)
    if not os.path.exists(owner):
        raise FileNotFoundError(errno.ENOENT, "cannot pin what does not exist", os.fspath(path))
    if os.stat(_folder).st_uid != os.geteuid():
        raise PermissionError(errno.EPERM, f"only the user who installed {app} can pin it", _folder)
    pin_records.hold(_folder, owner, build)


def unpin(path: str | os.PathLike[str]) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(pin_records.path_of(_folder, _owner(path)))


def resume(path: str | os.PathLike[str]) -> None:
    owner = _owner(path)
    if not os.path.exists(owner):
        with contextlib.suppress(OSError):  # or the pin would pass to the next file of that name
            unpin(owner)
        return
    try:
        if not (record := pin_records.read(_folder, owner)):
            return
    except ValueError:
        damaged = pin_records.path_of(_folder, owner)
        raise RuntimeError(
            f"the pin of {owner} cannot be read\n  drop it:  rm {shlex.quote(damaged)}"
        ) from None
    if (wanted := pin_records.build_for(record, builds.committed(_folder))) == build:
        return
    if wanted and _has_moved:
        raise RuntimeError(
            f"{owner} is pinned to {app} {wanted}, and this process has moved to {build} for "
            "another pin\n  open it with a command of its own"
        )
    lease = _lease_on(wanted) if wanted else None
    if not wanted or lease is None:
        raise RuntimeError(_missing(owner, record["build"]))
    command, arguments = _command_line()
    if not command:
        _exec(
            [f"{_folder}/versions/{wanted}/bin/python", *_own_words()],
            {_MOVED: str(os.getpid())},
            lease,
        )
    arguments = ["+current", *arguments]
    words = _launcher(wanted, "--chosen", wanted, RESUMED, str(lease), app, command, *arguments)
    _exec(words, {_MOVED: str(os.getpid())}, lease)


def manage(args: Sequence[str], prog: str | None = None) -> int:
    from . import managing

    return managing.run(_home, app, _words(args), prog or _command_line()[0] or app)


def _words(args: Sequence[str]) -> list[str]:
    if isinstance(args, (str, bytes)):
        raise TypeError("args must be a list of arguments, not one string")
    return list(map(os.fsdecode, args))


def _owner(path: str | os.PathLike[str]) -> str:
    """One name, by whatever links it is reached."""
    if not os.fspath(path):
        raise ValueError("the path is empty")
    owner = os.path.realpath(os.fsdecode(path))
    if os.path.basename(owner) in (PIN_FILE, f"pylock.moorage-{app}.toml"):
        raise ValueError(f"{owner} is a folder's pin, which says itself what it keeps")
    return owner


def _missing(owner: str, wanted: str) -> str:
    from . import missing

    old = builds.version_of(wanted)
    what = f"{owner} is pinned to {app} {wanted}, which is not installed"
    if not builds.find(_folder, old):
        return "\n  ".join([what, *missing.how_to_get(_folder, old)])
    record = shlex.quote(pin_records.path_of(_folder, owner))
    return f"{what}; the {old} that is has other wheels\n  drop the pin:  rm {record}"


def _lease_on(wanted: str) -> int | None:
    with contextlib.suppress(OSError):
        lease = take_lease(f"{_folder}/versions/{wanted}")
        if os.path.exists(f"{_folder}/versions/{wanted}/manifest"):
            return lease
        os.close(lease)
    return None


def _commands() -> list[str]:
    keys = read_manifest(sys.prefix)
    return [key.partition(":")[2] for key in keys if key.startswith("command:")]


def _command_line() -> tuple[str, list[str]]:
    """The command is empty for an interpreter that runs something else."""
    launch: dict[str, Any] = getattr(sys, "_moorage_launch", {})
    if "command" in launch:
        return launch["command"], launch["arguments"]
    folder, name = os.path.split(sys.argv[0])
    return name if folder == sys.prefix + "/bin" and name in _commands() else "", sys.argv[1:]


def _own_words() -> list[str]:
    if not hasattr(sys, "orig_argv"):
        raise RuntimeError("on Python 3.9, only a command of the app can be started again")
    return sys.orig_argv[1:]


def _keeping_a_plus(arguments: list[str]) -> list[str]:
    return ["+current"] * any(map(names_version, arguments[:1])) + arguments


def _launcher(on: str, *words: str) -> list[str]:
    python = f"{_folder}/versions/{on}/bin/python"
    return [python, *["-I"] * (app == "moorage"), _home + "/launcher.py", *words]


def _exec(words: list[str], variables: dict[str, str] | None = None, lease: int = -1) -> NoReturn:
    """This build's lease ends with the exec."""
    for stream in sys.stdout, sys.stderr:
        with contextlib.suppress(AttributeError, OSError, ValueError):
            stream.flush()
    own = identity(sys.prefix + "/lease")
    for descriptor in map(int, os.listdir("/dev/fd")):
        if descriptor == lease or identity(descriptor) == own:
            # The launcher needs this build's interpreter, and lets go of it by itself.
            os.set_inheritable(
                descriptor, descriptor == lease or words[0].startswith(sys.prefix + "/")
            )
    environment = {"_MOORAGE_" * (k in HIDDEN) + k: v for k, v in os.environ.items()}
    os.execve(words[0], words, environment | (variables or {}))
