"""One slice of the fault sweep, on all cores. It goes on where the last one stopped."""

import collections
import contextlib
import functools
import hashlib
import multiprocessing
import os
import shutil
import subprocess
import sys
import tempfile
import time
import traceback

import psutil

from support import fault_plan, faults, scratch, strace
from support.machine import Machine
from support.wheels import CHECKOUT

SCENARIOS = {scenario.__name__: scenario for scenario in faults.SCENARIOS}
# What begins by then ends within ten minutes, even if one command hangs.
LAST_SCENARIO, LAST_FAULT, COMMAND_SECONDS = 420, 500, 60
FREE_MEMORY, FREE_DISK = 1 << 30, 2 << 30  # for each core
MORE_TO_DO = 3


def main(names):
    if set(names) - SCENARIOS.keys():
        return f"error: choose from {', '.join(SCENARIOS)}"
    names, cores, began = names or list(SCENARIOS), os.cpu_count(), time.time()
    if psutil.virtual_memory().available < FREE_MEMORY * cores:
        return f"error: it needs {FREE_MEMORY * cores >> 30} GiB of free memory"
    if shutil.disk_usage(scratch.place()).free < FREE_DISK * cores:
        return f"error: it needs {FREE_DISK * cores >> 30} GiB free in {scratch.place()}"
    (folder := CHECKOUT / ".cache/faults" / digest_of_the_code()).mkdir(parents=True, exist_ok=True)
    with multiprocessing.Pool(cores) as pool:
        pool.map(functools.partial(sweep, folder, began), names, chunksize=1)
    records = {name: fault_plan.Record(folder / name) for name in names}
    report(records)
    print(f"\nThis slice took {time.time() - began:.0f} s. The record is in {folder}")
    if not all(record.is_done for record in records.values()):
        print("Run it again for the rest")
        return MORE_TO_DO
    return any("broken" in record.outcomes.values() for record in records.values())


def digest_of_the_code():
    digest = hashlib.sha256()
    for folder in "launcher", "versions", "runtime", "tests/support":
        for path in sorted((CHECKOUT / folder).rglob("*.py")):
            digest.update(path.read_bytes())
    return f"{sys.platform}-{digest.hexdigest()[:12]}"


def sweep(folder, began, name):
    record = fault_plan.Record(folder / name)
    if record.is_done or time.time() > began + LAST_SCENARIO:
        return
    with (
        tempfile.TemporaryDirectory(prefix="moorage-faults-", dir=scratch.place()) as root,
        contextlib.closing(Machine(root)) as machine,
    ):
        scenario = SCENARIOS[name](machine)
        points = scenario.points()  # also for its first run, which writes bytecode
        if record.plan is None:
            record.note(plan=fault_plan.of(name, points), points=len(points))
        machine.patience = COMMAND_SECONDS
        for number in record.pending:
            if time.time() > began + LAST_FAULT:
                return
            record.begin(number)
            try:
                has_struck = scenario.suffer(*record.plan[number])
                outcome, detail = "struck" if has_struck else "missed", ""
            except (AssertionError, OSError, subprocess.TimeoutExpired):
                outcome, detail = "broken", traceback.format_exc()
                print(detail, file=sys.stderr)
            record.note(number=number, outcome=outcome, detail=detail)


def report(records):
    columns = ["Scenario", "Points", *strace.FAULTS, "missed", "broken", "left out", "to do"]
    print("|", " | ".join(columns), "|\n" + "|---" * len(columns) + "|")
    for name, record in records.items():
        counts = collections.Counter(record.outcomes.values())
        counts.update(record.plan[n][1] for n, what in record.outcomes.items() if what == "struck")
        to_do = "all" if record.plan is None else len(record.pending)
        row = [name, record.points, *(counts[column] for column in columns[2:-1]), to_do]
        print("|", " | ".join(map(str, row)), "|")


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
