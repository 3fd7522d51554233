"""Installs, updates and rollbacks of real programs, beside `uv tool`."""

import shutil
import statistics

from benchmarks.timing import launch, medians, row, timed
from benchmarks.tools import Moorage, UvTool
from support.releases import Publisher
from support.servers import Files

APPS = [
    ("llm", "0.35", "0.36"),
    ("httpie", "3.2.3", "3.2.4"),
    ("black", "26.10.1", "26.12.0"),
    ("ruff", "0.17.7", "0.17.8"),
]


class Signed(Moorage):
    """From a release repository on the loopback address."""

    url = None

    def installing(self, source):
        return [self.moorage, "install", self.url]

    def updating(self, app, source):
        return [self.moorage, "update", app, "--channel", "next"]


def measure(machine):
    for app, old, new in APPS:
        yield from compare(machine, app, f"{app}=={old}", f"{app}=={new}")


def compare(machine, app, old, new, runs=3):
    publisher = Publisher(machine.root / app)
    publisher.publish(old)
    publisher.publish(new, "--channel", "next")
    with Files(publisher.folder) as server:
        Signed.url = server.url
        rounds = [list(_round(machine, app, old, new)) for _ in range(runs)]
    ours, signed, theirs = (
        [statistics.median(times) for times in zip(*column, strict=True)]
        for column in zip(*rounds, strict=True)
    )
    yield row(f"{app}: first install and start / `uv tool`", ours[0], theirs[0], "1.5x")
    yield row(f"{app}: update and start / `uv tool`", ours[1], theirs[1], "1.5x")
    yield row(f"{app}: the same from a release repository", signed[1], theirs[1], "1.5x")
    yield from _going_back(machine, app, old, new)


def _round(machine, app, old, new):
    """Each tool begins with an empty cache."""
    for kind in Moorage, Signed, UvTool:
        tool = kind(machine.root / "round", machine.bin / "moorage")

        def then_start(*command, tool=tool):
            return timed(lambda: (tool.machine.run(*command), tool.machine.run(app, "--version")))

        first = then_start(*tool.installing(old))
        yield first, then_start(*tool.updating(app, new))
        shutil.rmtree(machine.root / "round")


def _going_back(machine, app, old, new):
    machine.moorage("install", old)
    machine.moorage("update", app, "--from", new)
    script = min(machine.builds(app), key=lambda build: build == machine.active(app)) / "bin" / app

    newer = machine.active(app).name

    def rollback():
        machine.moorage("use", newer, "--app", app)
        return launch(machine.env, machine.bin / "moorage", "rollback", app)()

    whole, trial = medians(rollback, launch(machine.env, script, "--version"), runs=7)
    beyond = f"{(whole - trial) * 1000:.0f} ms"
    yield f"{app}: rollback, beyond its trial", beyond, f"{trial * 1000:.0f} ms", "100 ms"
