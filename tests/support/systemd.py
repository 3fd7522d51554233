"""A real systemd for a scratch machine's user, which sees only a control group made for it."""

import contextlib
import os
from pathlib import Path

import psutil

from support import system
from support.machine import wait_for

_START = """
echo $$ >"$1/cgroup.procs"
exec unshare --mount --cgroup sh -ec '
    mount -t tmpfs tmpfs /sys/fs/cgroup
    mount -t cgroup2 cgroup2 /sys/fs/cgroup
    mount -t tmpfs tmpfs /run/systemd
    mkdir /run/systemd/system
    exec "$0" --user' "$2"
"""


@contextlib.contextmanager
def of_the_user(machine):
    """Within it, `systemctl --user` works on the machine."""
    program = system.program("/lib/systemd/systemd")
    mounts = [each.mountpoint for each in psutil.disk_partitions(True) if each.fstype == "cgroup2"]
    if not (mounts and os.access(mounts[0], os.W_OK)):
        system.missing("root, to make a control group")
    (group := Path(mounts[0], f"moorage-test-{os.getpid()}")).mkdir()
    (runtime := machine.root / "run").mkdir(0o700)
    machine.env["XDG_RUNTIME_DIR"] = str(runtime)
    manager = machine.start("sh", "-ec", _START, "sh", group, program)
    try:
        wait_for(lambda: (runtime / "systemd/private").exists() or manager.poll() is not None)
        assert manager.poll() is None, manager.stderr.read()
        yield
    finally:
        (group / "cgroup.kill").write_text("1")
        manager.wait()
        wait_for(lambda: "populated 0" in (group / "cgroup.events").read_text())
        for folder, *_ in os.walk(group, topdown=False):
            os.rmdir(folder)
