"""A Debian root that has no Python, with one scratch folder as its user's home."""

import os
import subprocess

from support import system

_ENTER = """
root=$1 home=$2 authority=$3
mount --rbind "$root" "$root"
mount --rbind /dev "$root/dev"
mount --rbind /proc "$root/proc"
mount -t tmpfs tmpfs "$root/tmp"
mount --bind "$home" "$root/root"
[ -z "$authority" ] || mount --bind "$authority" "$root/etc/ssl/certs/ca-certificates.crt"
exec chroot "$root" sh -c 'echo ready; read _'
"""


class Bare:
    """All its commands share one set of namespaces, so that they see each other."""

    def __init__(self, machine, *, authority="", has_network=True):
        self.machine, self.home = machine, machine.root / "bare"
        self.home.mkdir()
        kinds = ["--mount", *([] if has_network else ["--net"])]
        places = system.prepared("bare-debian"), self.home, authority
        words = *system.in_namespaces(*kinds), "sh", "-ec", _ENTER, "sh", *places
        holder = machine.start(*words, env={"PATH": f"{os.defpath}:/usr/sbin"})
        assert holder.stdout.readline() == "ready\n", holder.stderr.read()
        self._words = [
            *(system.program("nsenter"), f"--target={holder.pid}", "--preserve-credentials"),
            *("--user", *kinds, "--root", "--wd", "/usr/bin/env", "-i", "-C", "/root"),
            *(
                "HOME=/root",
                "PATH=/root/.local/bin:/usr/bin:/bin",
                "MOORAGE_UPDATES=off",
                "sh",
                "-ec",
            ),
        ]

    def run(self, script, **options):
        done = self.machine.run(*self._words, script, **options)
        return done.stdout + done.stderr

    def start(self, script):
        return self.machine.start(*self._words, script, stderr=subprocess.STDOUT)

    def files(self):
        found = (path for path in self.home.rglob("*") if path.is_symlink() or not path.is_dir())
        return sorted(str(path.relative_to(self.home)) for path in found)
