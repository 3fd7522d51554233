"""Run each module's `measure(machine)` on a scratch machine with Moorage, and print its rows."""

import importlib
import os
import platform
import sys
import tempfile
from pathlib import Path

from support import places
from support.machine import Machine

HERE = Path(__file__).parent
NAMES = sorted(path.stem for path in HERE.glob("*.py") if "\ndef measure(" in path.read_text())


def main(names):
    if unknown := set(names) - set(NAMES):
        return f"error: no benchmark {', '.join(unknown)}; there are {', '.join(NAMES)}"
    python = platform.python_version()
    print(f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, Python {python}")
    # Not in the system's temporary folder, which may be memory and make every flush free.
    (scratch := HERE.parents[1] / ".cache").mkdir(exist_ok=True)
    for name in names or NAMES:
        load = "" if places.IS_WINDOWS else f" (load {os.getloadavg()[0]:.1f})"
        print(f"\n{name}{load}\n")
        print("| Measure | Result | Beside | Target |\n|---|---|---|---|")
        with tempfile.TemporaryDirectory(prefix="bench-", dir=scratch) as root:
            machine = Machine(root)
            os.chdir(machine.work)
            try:
                machine.install_moorage("1.0")
                for row in importlib.import_module(f"benchmarks.{name}").measure(machine):
                    print("|", " | ".join(map(str, row)), "|", flush=True)
            finally:
                os.chdir(scratch)
                machine.close()
    return 0


sys.exit(main(sys.argv[1:]))
