"""The commands that change what is stored, and what must hold after each was broken midway."""

import json
import shutil

from support import audit_hook, places, released, strace, system, wheels
from support.conversations import AUTO, only_session, sessions, shell
from support.model_server import ModelServer, Reply
from support.other_tools import OtherTools
from support.pythons import Mirror
from support.releases import Publisher
from support.snapshots import copy_into
from support.toy import Toy, whole

tracer = audit_hook if places.IS_WINDOWS else strace


class Scenario:
    """`prepare` sets the machine up and gives the command. It takes `old` to `new`."""

    program, installer = "moorage", ("moorage",)
    old = new = None
    status = 0  # with no fault
    written = ()  # the texts of files beside the code, the active build's first

    def __init__(self, machine):
        self.machine, self.toy = machine, Toy(machine)
        machine.env |= {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(self.toy.wheels)}
        wheels.write(self.toy.wheels, "shared", "1.0", {"shared.py": ""})
        self.arguments = self.prepare()
        self.changing = [machine.home, machine.bin, machine.work, machine.user]
        self.changing.append(share := machine.root / "share")
        share.mkdir(exist_ok=True)
        (saved := machine.root / "saved").mkdir()
        machine.home.mkdir(exist_ok=True)
        copy_into(self.changing, saved)

    def wheel(self, version):
        binary = {f"toy-{version}.data/scripts/toy-binary": f"#!/bin/sh\necho {version}\n"}
        page = {f"toy-{version}.data/data/share/man/man1/toy.1": version}
        return self.toy.wheel(version, requires=["shared"], files=binary | page)

    def history(self, *versions):
        """The first version is pinned from another folder."""
        for version in versions:
            self.machine.run(*self.installer, "install", self.wheel(version))
        self.machine.run(*self.installer, "pin", versions[0], "--app", "toy", cwd=self.machine.user)
        self.toy.version(cwd=self.machine.user)  # leaves an answer, which must never mislead

    def write_beside_the_code(self, only_in):
        """A file that must go on, and a module of the version `only_in` that must be kept."""
        self.written = "in the active build", "# in one build"
        (self.toy.file("toy") / "notes.db").write_text(self.written[0])
        build = next(b for b in self.machine.builds("toy") if b.name.startswith(only_in))
        self.toy.file("shared.py", build).write_text(self.written[1])

    def points(self):
        # A first run writes bytecode in the checkout, which would shift the count of later calls.
        self._restore()
        self.machine.run(self.program, *self.arguments, status=self.status)
        self._restore()
        return tracer.points(self.machine, self.program, *self.arguments)

    def suffer(self, point, fault):
        """Returns whether the fault struck."""
        self._restore()
        shown = ""
        try:
            command = [self.program, *self.arguments]
            done, trace, struck = tracer.inject(self.machine, point, fault, *command)
            shown = done.stderr + trace[-1500:]
            self.check(done.returncode == 0)
            self.repeat()
            self.check(True)
            self.check_tidy()
        except (AssertionError, OSError) as error:  # The latter, if a command is gone.
            error.add_note(f"{type(self).__name__}: {fault} at {point}\n{shown}")
            raise
        return struck

    def check(self, finished):
        launch = self.machine.run("toy", "all")
        assert launch.stderr == ""
        if self.written:
            assert self.toy.file("toy/notes.db").read_text() == self.written[0]
            files = (
                path for name in ("notes.db", "shared.py") for path in self.machine.home.rglob(name)
            )
            assert set(self.written) <= {path.read_text() for path in files}
        assert launch.stdout in [whole(self.new)] + [whole(self.old or self.new)] * (not finished)
        if (self.machine.bin / "toy-binary").exists():
            assert self.machine.run("toy-binary").stdout.split() == launch.stdout.split()[:1]
        if (self.machine.user / ".moorage.toml").exists():
            assert self.machine.run("toy", "all", cwd=self.machine.user).stdout == whole("1.0")
            if not places.IS_WINDOWS:  # where a script for sh is no command
                assert self.machine.run("toy-binary", cwd=self.machine.user).stdout == "1.0\n"

    def repeat(self):
        self.machine.run(self.program, *self.arguments, status=self.status)

    def check_tidy(self):
        self.machine.moorage("prune", "--all")
        self.machine.moorage("doctor")

    def _restore(self):
        self.machine.end_detached()
        for folder in self.changing:
            shutil.rmtree(folder)
        saved = [self.machine.root / "saved" / folder.name for folder in self.changing]
        copy_into(saved, self.machine.root)


class Install(Scenario):
    new = "1.0"

    def prepare(self):
        return ["install", self.wheel("1.0")]

    def check(self, finished):
        if finished or self.machine.stub("toy").exists():
            super().check(finished)


class Update(Scenario):
    old, new = "2.0", "3.0"

    def prepare(self):
        self.history("1.0", "2.0")
        self.write_beside_the_code("2.0")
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


class PythonUpdate(Scenario):
    """The release brings another Python, and the old one is removed."""

    old, new = "1.0", "2.0"

    def prepare(self):
        publisher = Publisher(self.machine.root)
        with Mirror(self.machine) as mirror:
            mirror.offer("3.12"), mirror.offer("3.14")
            publisher.machine.env |= mirror.env
            publisher.publish(self.toy.wheel("1.0"), "--ship-python", "--python=3.12")
            self.machine.moorage("install", publisher.folder)
            publisher.publish(self.toy.wheel("2.0"), "--python=3.14")
        (self.machine.home / "config.toml").write_text("updates.keep = 0")
        return ["update", "toy"]

    def check_tidy(self):
        super().check_tidy()
        assert len(list(self.machine.home.glob("signed-pythons/*"))) == 1


class OtherPython(Scenario):
    """The same version moves to another Python, and the app's `start/` with it."""

    new = "1.0"

    def prepare(self):
        self.history("1.0")
        return ["update", "toy", "--python", system.newer_python(), "--no-upgrade"]

    def check_tidy(self):
        assert json.loads(self.machine.run("toy", "facts").stdout)["python"] > [3, 11]
        super().check_tidy()


class HealthRollback(Scenario):
    """The new version fails its health check. Whatever happens, it must not stay."""

    new, status = "2.0", 1

    def prepare(self):
        self.history("1.0", "2.0")
        self.write_beside_the_code("2.0")
        (self.machine.home / "config.toml").write_text(
            "updates.keep = 0\n[apps.toy]\nhealth = 'test $MOORAGE_NEW_VERSION != 3.0'\n"
            "health_timeout = 0.1\nbefore_switch = 'true'\nafter_switch = 'true'\n"
        )
        return ["update", "toy", "--from", self.wheel("3.0")]

    def check(self, finished):
        """A launch would set off the verdict in the background, so a command comes first."""
        self.machine.moorage("list")
        super().check(True)

    def check_tidy(self):
        self.machine.moorage("update", "toy")
        self.machine.moorage("doctor", "--fix")  # after_switch may have met the fault
        self.check(True)


class Rollback(Scenario):
    old, new = "3.0", "2.0"

    def prepare(self):
        self.history("1.0", "2.0", "3.0")
        self.written = "newer", "older"
        for build, text in zip(self.machine.builds("toy")[::-1], self.written, strict=False):
            (self.toy.file("toy", build) / "notes.db").write_text(text)
        return ["rollback", "toy"]

    def repeat(self):
        if self.toy.version() == self.old:  # or it would go further back
            super().repeat()


class Prune(Scenario):
    new = "3.0"

    def prepare(self):
        self.history("1.0", "2.0", "3.0")
        self.write_beside_the_code("2.0")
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


class PinnedLaunch(Scenario):
    """The first launch under a pin, which records the pin and leaves an answer."""

    program, new = "toy", "2.0"

    def prepare(self):
        self.history("1.0", "2.0", "3.0")
        (self.machine.work / ".moorage.toml").write_text('[versions]\ntoy = "2.0"\n')
        return ["--version"]

    def check(self, finished):
        super().check(finished)
        self.toy.prune(cwd=self.machine.root)
        super().check(finished)


class Lock(Scenario):
    old, new = "3.0", "2.0"

    def prepare(self):
        self.history("1.0", "2.0", "3.0")
        return ["pin", "2.0", "--lock", "--app", "toy"]

    def check_tidy(self):
        self.toy.prune(cwd=self.machine.root)
        self.machine.moorage("sync", "--check")
        super().check_tidy()


class Sync(Scenario):
    """The lock has another build of the active version."""

    new = "1.0"

    def prepare(self):
        self.wheel("1.0")
        self.machine.moorage("install", "toy")
        self.machine.moorage("pin", "--lock", "--app", "toy")
        self.machine.moorage("uninstall", "toy")
        wheels.write(self.toy.wheels, "shared", "2.0", {"shared.py": ""})
        self.machine.moorage("install", "toy", cwd=self.machine.user)
        return ["sync"]

    def check(self, finished):
        assert self.toy.packages(cwd=self.machine.user) == ["shared==2.0", "toy==1.0"]
        launch = self.machine.run("toy", "packages", status=0 if finished else None)
        assert launch.stdout == "shared==1.0 toy==1.0\n" or "moorage sync" in launch.stderr

    def check_tidy(self):
        self.toy.prune(cwd=self.machine.root)
        self.check(True)
        self.machine.moorage("doctor")


class Adopt(Scenario):
    """The command works throughout, as uv's or as ours."""

    new = "1.0"

    def prepare(self):
        self.others = OtherTools(self.machine)
        self.wheel("1.0")
        self.others.install("uv", "toy", "--no-index", "--find-links", self.toy.wheels)
        self.wheel("2.0")
        return ["adopt", "toy", "--yes"]

    def check_tidy(self):
        assert not self.others.has("uv", "toy") and self.toy.installed == ["1.0"]
        super().check_tidy()


class Migration(Scenario):
    """The first command in a home that the latest release left."""

    release, new = released.LATEST, "3.0"

    def prepare(self):
        self.installer = released.command_of(self.release, self.machine)
        self.history("1.0", "2.0", "3.0")
        return ["list"]

    def check_tidy(self):
        assert len((self.machine.bin / "toy").read_text().splitlines()) == 2
        assert not (self.machine.home / "migrating").exists()
        self.toy.prune()
        assert self.toy.installed == ["1.0", "3.0"]
        super().check_tidy()


class FirstMigration(Migration):
    release = released.FIRST


class FirstTurn(Scenario):
    """A new session's turn of three rounds."""

    earlier = b""

    def prepare(self):
        self.model = self.machine.servers.enter_context(ModelServer(self.respond))
        self.machine.env |= self.model.env
        return [*AUTO, "-p", "work"]

    @staticmethod
    def respond(request):
        more = request.prompt == "work" and len(request.results) < 2
        return shell(f"echo {len(request.results)}", "One more.") if more else Reply("All done.")

    def check(self, finished):
        rows = sessions(self.machine)
        assert rows or not (finished or self.earlier or self.model.requests)
        assert all(row["state"] != "damaged" for row in rows)
        if rows:
            assert only_session(self.machine).read_bytes().startswith(self.earlier)
        if finished:
            shown = self.machine.moorage("sessions", "show", rows[0]["id"]).stdout
            assert shown.count("All done.") > bool(self.earlier)

    def repeat(self):
        """A request proves the rounds before it, so the next one must hold them all."""
        sent, rows = list(self.model.requests), sessions(self.machine)
        prompt = "/retry" if rows and rows[0]["state"] == "failed" else "go on"
        self.machine.moorage(*AUTO, *["-c"] * bool(rows), "-p", prompt)
        assert not self.model.problems
        assert not sent or self.model.requests[-1].extends(sent[-1])

    def check_tidy(self):
        assert sessions(self.machine)[0]["state"] == "done"
        assert not only_session(self.machine).with_suffix(".journal").exists()

    def _restore(self):
        super()._restore()
        self.model.requests.clear()


class LaterTurn(FirstTurn):
    def prepare(self):
        arguments = super().prepare()
        self.machine.moorage("-p", "an earlier turn")
        self.earlier = only_session(self.machine).read_bytes()
        return ["-c", *arguments]


SCENARIOS = [Install, Update, SignedUpdate, PythonUpdate, OtherPython, HealthRollback, Rollback]
SCENARIOS += [Prune, Pin, PinnedLaunch, Lock, Sync, Adopt, Migration, FirstMigration]
SCENARIOS += [FirstTurn, LaterTurn]
if places.IS_WINDOWS:
    SCENARIOS = [Install, Update, SignedUpdate, Rollback, Prune, Pin, Lock, Sync]
