"""The full soak. It fails if anything went wrong, or if the second half needed much more."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from support import system
from support.machine import Machine
from support.notes_soak import NotesSoak
from support.soak import Sample, Soak
from support.wheels import CHECKOUT

GROWTH = 1.25  # what the second half's peak may be, as a multiple of the first half's


def notes():
    with tempfile.TemporaryDirectory(prefix="moorage-soak-") as root:
        machine = Machine(root)
        try:
            soak = NotesSoak(machine, operations=180).run()
        finally:
            machine.close()
    print(", ".join(f"{count} {what}" for what, count in sorted(soak.counts.items())))
    print(f"\n{len(soak.problems)} problems", *soak.problems, sep="\n", flush=True)
    return bool(soak.problems)


def main():
    start = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="moorage-soak-") as root:
        machine = Machine(root)
        try:
            soak = Soak(machine, launches=10_000, operations=200).run()
        finally:
            machine.close()
    counts = ", ".join(f"{count} {what}" for what, count in sorted(soak.counts.items()))
    print(f"{soak.launched} launches, {counts}, in {time.monotonic() - start:.0f} s\n")
    print(", ".join(f"{count} {kind}" for kind, count in soak.kinds.items()), end="\n\n")
    print("| Peak | First half | Second half |\n|---|---|---|")
    half = len(soak.samples) // 2
    columns = dict(zip(Sample._fields, zip(*soak.samples, strict=True), strict=True))
    for name in Sample._fields[2:]:
        first, second = max(columns[name][:half]), max(columns[name][half:])
        print(f"| {name.replace('_', ' ')} | {first} | {second} |")
        if second > first * GROWTH + 1:
            soak.problems.append(f"{name} did not level off")
    print(f"\n{len(soak.problems)} problems", *soak.problems, sep="\n", flush=True)
    plot = [system.UV, "run", "-q", "--system-certs", "--no-project", "--script"]
    plot += [Path(__file__).with_name("plot.py"), CHECKOUT / "docs/images/soak.png"]
    subprocess.run(plot, input=json.dumps(columns), text=True, check=True)
    return bool(soak.problems)


sys.exit(notes() if sys.argv[1:] == ["notes"] else main())
