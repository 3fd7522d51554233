"""What `import moorage` does for the program that runs in this process.

Every build has a copy of that module, which calls these functions by name, so they never change.
"""

from __future__ import annotations

import contextlib
import errno
import json
import os
import sys
from collections.abc import Sequence

from . import (
    PIN_FILE,
    RESUMED,
    Refusal,
    build_folder,
    handover,
    lock_beside,
    names_version,
    read_manifest,
    record_of,
    system,
)
from .asking import ask, installers
from .launch import look_up

_APP = os.path.dirname(os.path.dirname(sys.prefix))
_NAME, _BUILD = os.path.basename(_APP), os.path.basename(sys.prefix)

# Holds the pid of a process that has moved for a pin.
_MOVED = "_MOORAGE_RESUMED"
_has_moved = system.has_become_us(int(os.environ.pop(_MOVED, -1)))


def waiting() -> str | None:
    build = _next_build()
    return build.rpartition("-")[0] if build != _BUILD else None


def restart(args: Sequence[str] | None = None) -> None:
    command, same = _command_line()
    if args is None and not command:
        handover.replace_process(_APP, _same_words_on(_next_build()))
    if same and names_version(same[0]):
        same = ["+current", *same]
    arguments = same if args is None else _words(args)
    handover.replace_process(_APP, handover.new_start(_APP, command or _commands()[0], arguments))


def pin(path: str | os.PathLike[str]) -> None:
    if not os.path.exists(owner := _owner(path)):
        raise FileNotFoundError(errno.ENOENT, "cannot pin what does not exist", os.fspath(path))
    if _pinned_build(owner) != _BUILD and installers(_APP):  # with none, nothing is pruned
        _ask_for_a_build("pin", owner, _BUILD)


def unpin(path: str | os.PathLike[str]) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(record_of(_APP, _owner(path)))


def resume(path: str | os.PathLike[str]) -> None:
    if not os.path.exists(owner := _owner(path)):
        with contextlib.suppress(OSError):  # or the pin would pass to the next file of that name
            unpin(owner)
    elif _pinned_build(owner) not in (None, _BUILD):
        if (build := _ask_for_a_build("resume", owner)) == _BUILD:
            return
        if _has_moved:
            raise RuntimeError(
                f"{owner} is pinned to {_NAME} {build}, and this process has moved to {_BUILD} "
                "for another pin\n  open it with a command of its own"
            )
        command, arguments = _command_line()
        os.environ[_MOVED] = str(os.getpid())
        if command:
            handover.become(_APP, build, RESUMED, command, arguments)
        handover.replace_process(_APP, _same_words_on(build))


def manage(args: Sequence[str], prog: str | None = None) -> int:
    import subprocess

    words, prog = _words(args), prog or _command_line()[0] or _NAME
    if not (found := installers(_APP)):
        print(f"error: {prog} needs Moorage for that, and it is not installed", file=sys.stderr)
        return 1
    # A stream that the program has replaced is no file that another process could write to.
    out = None if sys.stdout is sys.__stdout__ else subprocess.PIPE
    err = None if sys.stderr is sys.__stderr__ else subprocess.PIPE
    print(end="", flush=True)
    command = [*found[0], "--ask", _APP, "manage", prog, *words]
    done = subprocess.run(
        command, stdout=out, stderr=err, encoding=system.ENCODING, errors="replace"
    )
    print(done.stdout or "", end="")
    print(done.stderr or "", end="", file=sys.stderr)
    return done.returncode if done.returncode >= 0 else 128 - done.returncode


def _next_build() -> str:
    """This one, if a new start would fail."""
    with contextlib.suppress(Refusal):
        return look_up(_APP)[0]
    return _BUILD


def _pinned_build(owner: str) -> str | None:
    try:
        if system.guest_in(record := record_of(_APP, owner)):  # another user has put it there
            return None
        with open(record, "rb") as file:
            return str(json.load(file)["build"])
    except FileNotFoundError:
        return None
    except (ValueError, LookupError, TypeError):
        return ""  # Moorage will say what to do about it


def _ask_for_a_build(question: str, owner: str, *words: str) -> str:
    try:
        if answer := ask(_APP, question, owner, *words):
            return str(answer["build"])
    except Refusal as refusal:
        raise RuntimeError(str(refusal)) from None
    raise RuntimeError(f"the pin of {owner} needs Moorage, which does not answer")


def _words(args: Sequence[str]) -> list[str]:
    if isinstance(args, (str, bytes)):
        raise TypeError("args must be a list of arguments, not one string")
    return list(map(os.fsdecode, args))


def _owner(path: str | os.PathLike[str]) -> str:
    """One name, by whatever links it is reached."""
    if not os.fspath(path):
        raise ValueError("the path is empty")
    owner = os.path.realpath(os.fsdecode(path))
    if os.path.basename(owner) == PIN_FILE or owner == lock_beside(owner, _NAME):
        raise ValueError(f"{owner} is a folder's pin, which says itself what it keeps")
    return owner


def _commands() -> list[str]:
    return [
        key.partition(":")[2] for key in read_manifest(sys.prefix) if key.startswith("command:")
    ]


def _command_line() -> tuple[str, list[str]]:
    """The command is empty for an interpreter that runs something else."""
    if launch := getattr(sys, "_moorage_launch", None):
        return launch["command"], launch["arguments"]
    name = os.path.basename(sys.argv[0])
    is_ours = system.script(sys.prefix, name).startswith(sys.argv[0]) and name in _commands()
    return name if is_ours else "", sys.argv[1:]


def _same_words_on(build: str) -> list[str]:
    if not hasattr(sys, "orig_argv"):
        raise RuntimeError("on Python 3.9, only a command of the app can be started again")
    return [system.interpreter(build_folder(_APP, build)), *sys.orig_argv[1:]]
