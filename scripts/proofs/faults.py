"""Every fault at every point of every scenario, on all cores."""

import multiprocessing
import os
import sys
import tempfile
import traceback

from support import faults, strace
from support.machine import Machine

SCENARIOS = {scenario.__name__: scenario for scenario in faults.SCENARIOS}


def main(names):
    """A name is a scenario, or a scenario with one fault, as in `Update:kill`."""
    chosen = [name.partition(":")[::2] for name in names or SCENARIOS]
    jobs = [(name, fault) for name, only in chosen for fault in ([only] if only else strace.FAULTS)]
    if any(name not in SCENARIOS or fault not in strace.FAULTS for name, fault in jobs):
        return f"error: choose from {', '.join(SCENARIOS)}, and from {', '.join(strace.FAULTS)}"
    print("| Scenario | Fault | Points | Struck | Broke a promise |\n|---|---|---|---|---|")
    broken = 0
    with multiprocessing.Pool(os.cpu_count()) as pool:
        for row in pool.imap_unordered(at_every_point, jobs):
            print("|", " | ".join(map(str, row)), "|", flush=True)
            broken += row[-1]
    return bool(broken)


def at_every_point(job):
    name, fault = job
    struck = broken = 0
    with tempfile.TemporaryDirectory(prefix="moorage-faults-") as root:
        machine = Machine(root)
        try:
            scenario = SCENARIOS[name](machine)
            for point in (points := scenario.points()):
                try:
                    struck += scenario.suffer(point, fault)
                except (AssertionError, OSError):
                    traceback.print_exc()
                    struck, broken = struck + 1, broken + 1
        finally:
            machine.close()
    return name, fault, len(points), struck, broken


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
