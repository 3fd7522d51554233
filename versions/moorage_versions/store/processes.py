"""Which processes use a build. The lease is the truth, and this list only adds to it.

It names who holds a lease. It also finds those that have none: an interpreter that is just
starting, or a bundled binary whose parent has left.
"""

import contextlib
import os
import re
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from moorage_versions.base import system
from moorage_versions.base.home import own_build
from moorage_versions.store import leases

if TYPE_CHECKING:
    import psutil


class Holder(NamedTuple):
    pid: int
    command: str  # without arguments, which may be private


def holders(
    versions: Path, builds: Iterable[str], *, by_open_files: bool = False
) -> dict[str, list[Holder]]:
    """The other processes whose program, arguments or mapped files are in each build."""
    found: dict[str, list[Holder]] = {build: [] for build in builds}
    if not found:
        return found
    import psutil

    inside = re.escape(os.path.normcase(f"{versions}/"))
    pattern = re.compile(rf"{inside}([^/\\\s]+)[/\\]")
    names, own = {os.path.normcase(build): build for build in found}, system.own_pids()
    for pid in (pid for pid in psutil.pids() if pid not in own):
        with contextlib.suppress(psutil.Error, OSError):
            words = (process := psutil.Process(pid)).cmdline()
            traces = os.path.normcase("\n".join(_traces(process, words, by_open_files)))
            for name in names.keys() & pattern.findall(traces):
                found[names[name]].append(Holder(pid, _command(process, words, traces, versions)))
    return found


def running(
    versions: Path, builds: Collection[str], *, also_unleased: bool = False
) -> dict[str, list[Holder]]:
    """The builds that other processes use, each with those of them that can be seen."""
    held = [build for build in builds if leases.is_held(versions / build)]
    found = holders(versions, builds if also_unleased else held)
    # Open files are slow to look through.
    found |= holders(versions, [build for build in held if not found[build]], by_open_files=True)
    return {b: found[b] for b in found if found[b] or (b in held and versions / b != own_build())}


def open_files(versions: Path, build: str) -> set[str]:
    """Those of the processes that use the build."""
    import psutil

    found: set[str] = set()
    for holder in holders(versions, [build])[build]:
        with contextlib.suppress(psutil.Error, OSError):
            found.update(file.path for file in psutil.Process(holder.pid).open_files())
    return found


def describe(processes: list[Holder]) -> str:
    named = [f"{process.pid} ({process.command})" for process in processes[:8]]
    more = f" and {len(processes) - 8} more" if len(processes) > 8 else ""
    return f"pid {', '.join(named)}{more}" if named else "a process that cannot be seen from here"


def _traces(process: "psutil.Process", words: list[str], by_open_files: bool) -> list[str]:
    import psutil

    traces, program = [*words], ""
    with contextlib.suppress(psutil.Error, OSError):
        traces.append(program := process.exe() if words else "")
        traces += system.traces(process, program)
    if by_open_files and system.may_hold_a_lease(program):
        traces += (file.path for file in process.open_files())
    return traces


def _command(process: "psutil.Process", words: list[str], traces: str, versions: Path) -> str:
    """A command's interpreter is that of the app's `start/`, or that of one of its builds."""
    app, script = versions.parent.name, next((word for word in words[1:3] if word[:1] != "-"), "")
    if os.path.basename(script) == "launcher.py" and app in words[:-1]:
        return words[words.index(app) + 1]
    if script and (script.endswith(".exe") or f"{versions.parent}/start/" in traces):
        return system.command_name(os.path.basename(script))
    named = [word for word in words[:2] if word.startswith(f"{versions}{os.sep}")]
    return system.command_name(os.path.basename(named[-1]) if named else process.name())
