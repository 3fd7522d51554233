"""Break a command at one system call, from outside, and check what it leaves.

A point is the nth call of one kind. Points of the command's main thread are exact. For its
threads and children, strace counts in each separately, and the fault hits whichever gets there.
"""

import collections
import re
import shutil
import subprocess
from typing import NamedTuple

from support import system, wheels
from support.releases import Publisher
from support.toy import Toy, whole

CALLS = (
    "openat,write,pwrite64,sendfile,copy_file_range,ftruncate,fchmod,chmod,fchmodat,utimensat,"
    "mkdir,mkdirat,rmdir,link,linkat,symlink,symlinkat,unlink,unlinkat,rename,renameat,renameat2,"
    "fsync,fdatasync,syncfs"
)
OPTIONAL_CALLS = ",".join(f"?{call}" for call in CALLS.split(","))  # not every processor has each
FAULTS = {"kill": "signal=KILL", "no space": "error=ENOSPC", "I/O error": "error=EIO"}


class Point(NamedTuple):
    call: str
    nth: int
    in_children: bool


class Scenario:
    """`prepare` sets the machine up and gives the command. It takes `old` to `new`."""

    old = new = None

    def __init__(self, machine):
        self.machine, self.toy = machine, Toy(machine)
        machine.env |= {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(self.toy.wheels)}
        wheels.write(self.toy.wheels, "shared", "1.0", {"shared.py": ""})
        self.arguments = self.prepare()
        self.changing = [machine.home, machine.bin, machine.work]
        (saved := machine.root / "saved").mkdir()
        machine.home.mkdir(exist_ok=True)
        subprocess.run(["cp", "-a", *self.changing, saved], check=True)

    def wheel(self, version):
        return self.toy.wheel(version, requires=["shared"])

    def history(self, *versions):
        """The first version is pinned from another folder."""
        for version in versions:
            self.machine.moorage("install", self.wheel(version))
        self.machine.moorage("pin", versions[0], "--app", "toy", cwd=self.machine.user)

    def points(self):
        """Every call that changes a file, in a run with no fault."""
        lines = self._traced("-f", "-y", "-e", f"trace={OPTIONAL_CALLS}")[1].splitlines()
        counts, found, main = collections.Counter(), set(), lines[0].split()[0]
        for line in lines:
            if call := re.match(r"(\d+) +(\w+)\(", line):
                counts[call.groups()] += 1
                is_main, is_open = call[1] == main, call[2] == "openat"
                changes = not is_open or (is_main and re.search("O_CREAT|O_TRUNC", line))
                if changes and str(self.machine.root) in line:
                    found.add(Point(call[2], counts[call.groups()], not is_main))
        return sorted(found)

    def suffer(self, point, fault):
        """Returns whether the fault struck."""
        injection = f"inject={point.call}:{FAULTS[fault]}:when={point.nth}"
        done, trace = self._traced(*["-f"] * point.in_children, "-e", point.call, "-e", injection)
        try:
            assert not re.search("^Traceback", done.stderr, re.M)
            self.check(done.returncode == 0)
            self.repeat()
            self.check(True)
            self.check_tidy()
        except AssertionError as error:
            error.add_note(
                f"{type(self).__name__}: {fault} at {point}\n{done.stderr}{trace[-1500:]}"
            )
            raise
        return "INJECTED" in trace or "SIGKILL" in trace

    def check(self, finished):
        launch = self.machine.run("toy", "all")
        assert launch.stderr == ""
        assert launch.stdout in [whole(self.new)] + [whole(self.old or self.new)] * (not finished)
        if (self.machine.user / ".moorage.toml").exists():
            assert self.machine.run("toy", "all", cwd=self.machine.user).stdout == whole("1.0")

    def repeat(self):
        self.machine.moorage(*self.arguments)

    def check_tidy(self):
        self.machine.moorage("prune", "--all")
        self.machine.moorage("doctor")

    def _traced(self, *options):
        for folder in self.changing:
            shutil.rmtree(folder)
        saved = [self.machine.root / "saved" / folder.name for folder in self.changing]
        subprocess.run(["cp", "-a", *saved, self.machine.root], check=True)
        log = self.machine.root / "trace"
        command = [system.program("strace"), "-o", log, *options, self.machine.command("moorage")]
        return self.machine.run(*command, *self.arguments, status=None), log.read_text()


class Install(Scenario):
    new = "1.0"

    def prepare(self):
        return ["install", self.wheel("1.0")]

    def check(self, finished):
        if finished or (self.machine.bin / "toy").exists():
            super().check(finished)


class Update(Scenario):
    old, new = "2.0", "3.0"

    def prepare(self):
        self.history("1.0", "2.0")
        (self.machine.home / "config.toml").write_text("updates.keep = 0")
        return ["update", "toy", "--from", self.wheel("3.0")]


class SignedUpdate(Scenario):
    old, new = "1.0", "2.0"

    def prepare(self):
        publisher = Publisher(self.machine.root)
        publisher.publish(self.toy.wheel("1.0"))
        self.machine.moorage("install", publisher.folder)
        publisher.release("rotate")
        publisher.publish(self.toy.wheel("2.0"))
        return ["update", "toy"]


class Rollback(Scenario):
    old, new = "3.0", "2.0"

    def prepare(self):
        self.history("1.0", "2.0", "3.0")
        return ["rollback", "toy"]

    def repeat(self):
        if self.toy.version() == self.old:  # or it would go further back
            super().repeat()


class Prune(Scenario):
    new = "3.0"

    def prepare(self):
        self.history("1.0", "2.0", "3.0")
        return ["prune", "--app", "toy", "--keep", 0]

    def check(self, finished):
        super().check(finished)
        if "2.0" in self.toy.installed:
            assert self.machine.run("toy", "+2.0", "all").stdout == whole("2.0")

    def check_tidy(self):
        assert self.toy.installed == ["1.0", "3.0"]
        super().check_tidy()


class Pin(Scenario):
    old, new = "3.0", "2.0"

    def prepare(self):
        self.history("1.0", "2.0", "3.0")
        (self.machine.work / ".moorage.toml").write_text('# ours\n[versions]\nother = "1"\n')
        return ["pin", "2.0", "--app", "toy"]

    def check(self, finished):
        assert (self.machine.work / ".moorage.toml").read_text().startswith("# ours\n")
        if finished:
            self.toy.prune(cwd=self.machine.root)
        super().check(finished)


SCENARIOS = [Install, Update, SignedUpdate, Rollback, Prune, Pin]
