"""What a second version of a real program adds to the disk, caches included, beside pipx."""

import shutil

from benchmarks.tools import Moorage, Pipx
from benchmarks.updates import APPS
from support import system


def measure(machine):
    for app, *versions in APPS:
        ours, build = _with_moorage(machine, app, versions)
        for backend in "pip", "uv":
            theirs = _with_pipx(machine, app, versions, backend)
            yield f"{app}: beside pipx with {backend}", _growth(*ours), _growth(*theirs), "70%"
        share = f"{(ours[1] - ours[0]) / build:.0%}"
        yield f"{app}: as a share of the first build alone", share, f"{build / 1e6:.0f} MB", ""


def _growth(first, second):
    return f"{first / 1e6:.0f} MB + {(second - first) / 1e6:.0f} MB, {second / first - 1:.0%}"


def _with_moorage(machine, app, versions):
    tool, sizes = Moorage(machine.root / "disk", machine.command("moorage")), []
    for version in versions:
        release = f"{app}=={version}"
        tool.machine.run(*(tool.updating(app, release) if sizes else tool.installing(release)))
        tool.machine.run(app, "--version")
        sizes.append(system.disk_use(tool.machine.root))
    build = system.disk_use(min(tool.machine.builds(app), key=tool.machine.active(app).__eq__))
    shutil.rmtree(tool.machine.root)
    return sizes, build


def _with_pipx(machine, app, versions, backend):
    tool, sizes = Pipx(machine.root / "disk", None), []
    for version in versions:
        options = f"--suffix={version}", f"--backend={backend}"
        tool.machine.run(*tool.installing(f"{app}=={version}"), *options)
        tool.machine.run(f"{app}{version}", "--version")
        sizes.append(system.disk_use(tool.machine.root))
    shutil.rmtree(tool.machine.root)
    return sizes
