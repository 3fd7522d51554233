"""What a second version of a real program adds to the disk, caches included, beside pipx."""

import shutil

from benchmarks.tools import Moorage, Pipx
from benchmarks.updates import APPS
from support import system


def measure(machine):
    for app, *versions in APPS:
        ours = _sizes(machine, Moorage, app, versions, lambda version: [])
        theirs = _sizes(machine, Pipx, app, versions, lambda version: [f"--suffix={version}"])
        yield f"{app}: a first version", *(f"{s[0] / 1e6:.1f} MB" for s in (ours, theirs)), ""
        shares = (f"{(s[1] - s[0]) / 1e6:.1f} MB, {s[1] / s[0] - 1:.0%}" for s in (ours, theirs))
        yield f"{app}: a second one", *shares, "70%"


def _sizes(machine, kind, app, versions, options):
    """After each version has been installed and started."""
    tool, sizes = kind(machine.root / "disk", machine.command("moorage")), []
    for version in versions:
        tool.machine.run(*tool.installing(f"{app}=={version}"), *options(version))
        start = [f"{app}{version}"] if kind is Pipx else [app, f"+{version}"]
        tool.machine.run(tool.machine.bin / start[0], *start[1:], "--version")
        sizes.append(system.disk_use(tool.machine.root))
    shutil.rmtree(tool.machine.root)
    return sizes
