"""What `strace.py` does, for Windows: it breaks the checkout's `moorage` at a change of a file.

Python's audit events stand in for system calls. So it misses what uv does, and each single write.
"""

import collections
import sys

from support.strace import Point, kind_of

_MOORAGE = """
import ctypes, errno, itertools, os, sys
root, log, call, nth, fault = sys.argv[1:6]
sys.argv[:6] = ["moorage"]
log = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
changes = {"os.chmod", "os.link", "os.mkdir", "os.remove", "os.rename", "os.rmdir", "os.utime"}
count = itertools.count(1)

def hook(event, given):
    is_change = event in changes or (event == "open" and given[2] & (os.O_WRONLY | os.O_RDWR))
    if is_change and root in str(given[0]):
        os.write(log, f"{event} {given[0]}\\n".encode())
        if event == call and next(count) == int(nth):
            os.write(log, b"(INJECTED)\\n")
            if fault == "kill":
                ctypes.windll.kernel32.TerminateProcess(ctypes.c_void_p(-1), 9)
            number = errno.ENOSPC if fault == "no space" else errno.EIO
            raise OSError(number, os.strerror(number), given[0])

sys.addaudithook(hook)
from moorage_runtime.main import main
sys.exit(main())
"""


def points(machine, *command):
    trace = inject(machine, Point("", 0, False), "", *command)[1]
    counts, found = collections.Counter(), {}
    for call, _, path in (line.partition(" ") for line in trace.splitlines()):
        counts[call] += 1
        found[Point(call, counts[call], False)] = kind_of(path)
    return found


def inject(machine, point, fault, name, *arguments):
    assert name == "moorage"
    log = machine.root / "trace"
    words = machine.root, log, point.call, point.nth, fault, *arguments
    done = machine.run(sys.executable, "-c", _MOORAGE, *words, status=None)
    return done, (trace := log.read_text("utf-8")), "(INJECTED)" in trace
