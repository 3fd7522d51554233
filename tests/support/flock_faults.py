"""Make locks in a machine's home behave as on a network file system, for every process there.

A small preloaded library does it, so it also reaches uv, trials and detached processes.
"""

import subprocess
import sys

from support import system

ENOLCK = "ENOLCK"  # NFS without its lock service
ENOSYS = "ENOSYS"  # Lustre mounted with noflock
NFS = "NFS"  # a shared lock needs a descriptor open for reading, an exclusive one for writing
IGNORED = "IGNORED"  # every lock is granted, as by some FUSE file systems
REFUSALS = [ENOLCK, ENOSYS]

_SOURCE = r"""
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <unistd.h>

int flock(int descriptor, int operation) {
    const char *fault = getenv("FLOCK_FAULT"), *folder = getenv("FLOCK_FAULT_IN");
    char link[64], path[4096] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    if (fault && folder && readlink(link, path, sizeof path - 1) > 0
            && !strncmp(path, folder, strlen(folder))) {
        int access = fcntl(descriptor, F_GETFL) & O_ACCMODE;
        int unfit = operation & LOCK_EX ? O_RDONLY : operation & LOCK_SH ? O_WRONLY : -1;
        if (!strcmp(fault, "IGNORED")) return 0;
        if (!strcmp(fault, "ENOLCK")) return errno = ENOLCK, -1;
        if (!strcmp(fault, "ENOSYS")) return errno = ENOSYS, -1;
        if (!strcmp(fault, "NFS") && access == unfit) return errno = EBADF, -1;
    }
    return syscall(SYS_flock, descriptor, operation);
}
"""


def environment(machine, fault, folder=None):
    """Variables for one command, or for `machine.env`. `folder` is by default the home."""
    if sys.platform != "linux":
        system.missing("Linux, for LD_PRELOAD")
    compiler, library = system.program("cc", "gcc"), machine.root / "flock-faults.so"
    if not library.exists():
        command = [compiler, "-shared", "-fPIC", "-o", library, "-x", "c", "-"]
        subprocess.run(command, input=_SOURCE, text=True, check=True)
    place = str(folder or machine.home)
    return {"LD_PRELOAD": str(library), "FLOCK_FAULT": fault, "FLOCK_FAULT_IN": place}
