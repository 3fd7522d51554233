"""The example app's notebooks are opened and resumed, while it updates and rolls itself back."""

import collections
import itertools
import random
import re
import threading
from concurrent.futures import ThreadPoolExecutor

from support import wheels

SOURCE = (wheels.CHECKOUT / "docs/example/notes.py").read_text()
KEPT_NOTEBOOKS = 3
KINDS = ["update", "prune", "update", "broken", "update", "rollback", "update", "killed", "damaged"]


class NotesSoak:
    """Each answer reads the version from the build's files, so a mixed or pruned build shows."""

    def __init__(self, machine, operations):
        self.machine, self.operations = machine, operations
        self.counts, self.problems, self.over = collections.Counter(), [], threading.Event()
        self.folder = machine.user / ".local/share/notes"

    def run(self):
        self.machine.install_moorage("1.0")
        self.machine.moorage("install", self.wheel("1.0"))
        with ThreadPoolExecutor() as pool:
            workers = [pool.submit(self.keep_one_open), pool.submit(self.open_and_resume)]
            try:
                for number, kind in zip(range(1, self.operations + 1), itertools.cycle(KINDS)):
                    self.operate(kind, f"1.{number}")
                    self.counts[kind] += 1
            finally:
                self.over.set()
            for worker in workers:
                worker.result()
        for notebook in self.folder.iterdir():
            notebook.unlink()
        self.machine.moorage("prune", "--app", "notes", "--keep", 0)
        if len(left := self.machine.versions("notes")) != 1:
            self.problems.append(f"with no notebook left, these are kept: {left}")
        return self

    def wheel(self, version, start=""):
        files = {"notes.py": f"{SOURCE}\n{start}\n# {version}\n"}
        options = {"commands": {"notes": "notes:main"}, "requires": ["platformdirs"]}
        return wheels.write(self.machine.root / "wheels", "notes", version, files, **options)

    def operate(self, kind, version):
        run, before = self.machine.run, self.machine.active("notes")
        if kind == "prune":
            self.machine.moorage("prune", "--app", "notes", "--keep", 0)
        elif kind == "rollback":
            run("notes", "rollback")
        elif kind == "broken":
            run(
                "notes",
                "update",
                "--from",
                self.wheel(version, "1 / 0"),
                status=1,
                traceback="quoted",
            )
        elif kind == "damaged":  # as a build that passes its trial, and then no longer loads
            (mark := self.machine.root / f"sound {version}").touch()
            run(
                "notes",
                "update",
                "--from",
                self.wheel(
                    version,
                    f"'open' in sys.argv or Path({str(mark)!r}).exists() or __import__('gone')",
                ),
            )
            mark.unlink()
            run("notes", "--version")
        else:
            if kind == "killed":
                update = self.machine.start(
                    "moorage", "update", "notes", "--from", self.wheel(version)
                )
                self.over.wait(random.Random(version).uniform(0.2, 1.5))
                update.kill()
            run("notes", "update", "--from", self.wheel(version))
        if kind in ("broken", "damaged") and self.machine.active("notes") != before:
            self.problems.append(f"{version} cannot start, and is active")

    def keep_one_open(self):
        session = self.machine.start("notes", "open", "long")
        version = session.stdout.readline().split()[1]
        while not self.over.wait(0.2):
            print("a line", file=session.stdin, flush=True)
            if (answer := session.stdout.readline()).split()[:3] != ["Noted", "by", version]:
                self.problems.append(f"the session on {version} said {answer!r}")
            self.counts["lines"] += 1
        session.communicate("")

    def open_and_resume(self):
        begun = {}
        for number in itertools.takewhile(lambda _: not self.over.is_set(), itertools.count()):
            for name in [*begun, f"n{number}"]:
                done = self.machine.run("notes", "open", name, input="a line\n", status=None)
                seen = set(re.findall(r"^(?:notes|Noted by) (\S+)", done.stdout, re.M))
                self.counts["resumed" if name in begun else "opened"] += 1
                if done.returncode or len(seen) != 1 or seen != begun.setdefault(name, seen):
                    self.problems.append(
                        f"{name}, of {begun.get(name)}: {done.stdout}{done.stderr}"
                    )
            if len(begun) > KEPT_NOTEBOOKS:
                del begun[oldest := next(iter(begun))]
                (self.folder / f"{oldest}.txt").unlink()
