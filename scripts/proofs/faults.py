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
    if unknown := set(names) - SCENARIOS.keys():
        return f"error: no scenario {', '.join(unknown)}; there are {', '.join(SCENARIOS)}"
    print("| Scenario | Fault | Points | Struck | Broke a promise |\n|---|---|---|---|---|")
    jobs = [(name, fault) for name in names or SCENARIOS for fault in strace.FAULTS]
    broken = 0
    with multiprocessing.Pool(os.cpu_count()) as pool:
        for row in pool.imap(at_every_point, jobs):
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
                except AssertionError:
                    traceback.print_exc()
                    struck, broken = struck + 1, broken + 1
        finally:
            machine.close()
    return name, fault, len(points), struck, broken


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
