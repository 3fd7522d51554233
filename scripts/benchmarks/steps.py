"""Where an update spends its time, by when each of its messages appears."""

import itertools
import shutil
import statistics
import time

from benchmarks.timing import timed
from benchmarks.tools import Moorage, UvTool
from benchmarks.updates import APPS

STEPS = ["Python and imports", "resolving", "unpacking", "trial and switch", "first start"]
ENDS = "Resolving", "Building", "Trying"  # the first word of the message that ends each step


def measure(machine):
    for app, old, new in APPS:
        rounds = [_round(machine, app, f"{app}=={old}", f"{app}=={new}") for _ in range(3)]
        *ours, update, start = (1000 * statistics.median(c) for c in zip(*rounds, strict=True))
        steps = ", ".join(f"{step} {ms:.0f}" for step, ms in zip(STEPS, ours, strict=True))
        yield f"{app}, in ms", steps, f"uv {update:.0f}, first start {start:.0f}", ""


def _round(machine, app, old, new):
    ours, theirs = (
        kind(machine.root / "round" / kind.name, machine.bin / "moorage")
        for kind in (Moorage, UvTool)
    )
    for tool in ours, theirs:
        tool.install(old)
        tool.machine.run(app, "--version")
    marks = [time.perf_counter()]
    updating = ours.machine.start(*ours.updating(app, new))
    marks += [time.perf_counter() for line in updating.stderr if line.startswith(ENDS)]
    assert updating.wait() == 0
    marks.append(time.perf_counter())
    times = [end - start for start, end in itertools.pairwise(marks)]
    times.append(timed(lambda: ours.machine.run(app, "--version")))
    times.append(timed(lambda: theirs.machine.run(*theirs.updating(app, new))))
    times.append(timed(lambda: theirs.machine.run(app, "--version")))
    shutil.rmtree(machine.root / "round")
    return times
