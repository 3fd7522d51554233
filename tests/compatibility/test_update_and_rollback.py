"""Promises 7 and 8: any release updates to this checkout, and the latest takes turns with it."""

import json

import pytest

from support import editions, released
from support.conversations import AUTO, records, sessions
from support.machine import wait_for
from support.model_server import Reply
from support.servers import Files
from support.terminal import CTRL_D, Terminal
from support.toy import Toy, whole

pytestmark = [pytest.mark.registry, pytest.mark.system, pytest.mark.slow]


def begin_and_update(machine, model, first, second):
    model.respond = editions.tell_which
    first.install_itself(machine)
    user = User(machine, model, first.version)
    user.store_things()
    user.leave_things_running()

    user.update(second)
    user.find_things_as_they_were()
    user.go_on_working()
    user.answer_the_agent()
    user.pin_the_free_session()
    user.store_more()
    return user


def test_the_first_release_updates_while_it_works(machine, model, packaged):
    user = begin_and_update(machine, model, packaged(released.FIRST), packaged(None))
    user.go_on_working()
    user.terminal.quit()


@pytest.mark.parametrize("start", ["release first", "checkout first"])
def test_each_works_with_all_that_the_other_left(machine, model, neighbours, start):
    first, second = neighbours if start == "release first" else reversed(neighbours)
    user = begin_and_update(machine, model, first, second)

    user.roll_back()
    user.find_things_as_they_were()
    user.unpin_the_free_session()
    user.go_on_working()
    user.store_more()

    user.update(second)
    user.find_things_as_they_were()
    user.go_on_working()
    turns = [x for x in records(user.file_of(user.free)) if x["type"] == "turn"]
    ran = [first, second, second, first, second]
    assert [turn["version"] for turn in turns] == [code.version for code in ran]

    user.terminal.quit()
    user.says("rollback")
    needed = sorted({first.version, neighbours[1].version})  # the newer one manages the versions
    wait_for(lambda: editions.prune(machine) or machine.versions() == needed)
    assert "Nothing is wrong" in user.says("doctor")


class User:
    """Someone who began on the version `first`, and expects to lose nothing."""

    def __init__(self, machine, model, first):
        self.machine, self.model, self.toy = machine, model, Toy(machine)
        self.first = self.active = first
        self.repository = machine.root / "repository"
        self.notes, self.toys, self.last_request = [], [], {}

    def says(self, *arguments, **options):
        done = self.machine.moorage(*arguments, **options)
        assert "warning" not in done.stderr
        return done.stdout.strip()

    def file_of(self, session):
        return self.machine.home / f"sessions/{session}.jsonl"

    def resume(self, session, word):
        """The version that answers. Its request must start with the bytes of the one before."""
        answer = self.says("-r", session, "-p", word)
        assert self.model.requests[-1].extends(self.last_request[session])
        self.last_request[session] = self.model.requests[-1]
        return answer.removeprefix(f"{word} ran code ")

    def begin(self, *arguments):
        self.says(*arguments)
        session = sessions(self.machine)[0]["id"]
        self.last_request[session] = self.model.requests[-1]
        return session

    def store_things(self):
        made = self.says("release", "init", self.repository)
        fingerprint = made.partition("Fingerprint: ")[2].split()[0]
        self.publish()
        served = self.machine.servers.enter_context(Files(self.repository))
        self.says("install", served.url, "--fingerprint", fingerprint)
        self.says("install", self.toy.wheel("7.0", name="other"))
        self.says("pin", cwd=self.machine.user)
        self.says("pin", "--app", "toy", cwd=self.machine.user)
        self.remember()
        self.free = self.begin("-p", "free")
        self.pinned = self.begin("--pin", "-p", "pinned")

    def store_more(self):
        """With the keys, the repository and the memory that the other version made."""
        self.says("release", "rotate", self.repository)
        self.publish()
        self.says("config", "set", "updates.keep", len(self.toys))
        self.remember()

    def publish(self):
        self.toys.append(f"{len(self.toys) + 1}.0")
        wheel, hollow = self.toy.wheel(self.toys[-1]), self.toy.wheel("0", name="moorage")
        self.says("release", "publish", self.repository, wheel, "--installer", hollow)

    def remember(self):
        self.notes.append(f"Note {len(self.notes)} is from {self.active}.")
        self.model.script(Reply(calls=[("remember", {"note": self.notes[-1]})]), Reply("Noted."))
        self.noting = self.begin(*AUTO, "-p", "remember")

    def leave_things_running(self):
        self.agent = self.says("--bg", "-p", "job after true")
        self.says("agents", "wait", self.agent, status=3)
        self.running_toy = self.toy.hold()
        self.terminal = Terminal(self.machine).ready().enter("open")
        self.terminal.sees(f"open ran code {self.first}").ready()
        self.open = sessions(self.machine)[0]["id"]

    def update(self, code):
        self.switch(code.version, "update", "--from", code.wheel)

    def roll_back(self):
        self.switch(self.first, "rollback")

    def switch(self, version, *command):
        self.before = self.everything()
        self.says(*command)
        self.says("prune", "--all", "--keep", 0)
        self.previous, self.active = self.active, version
        assert self.says("--version") == f"moorage {version}"

    def everything(self):
        """What the active version reads. Of a newer version's fields, an older one sees some."""
        fields = "id", "title", "directory", "state", "version", "pin"
        rows = sessions(self.machine, "--all")
        shown = json.loads(self.says("sessions", "show", self.noting, "--json"))
        history = json.loads(self.says("versions", "toy", "--history", "--json"))
        return {
            # In no order, since 0.1.0 takes a session that was just pinned for the newest.
            "sessions": sorted([row[field] for field in fields] for row in rows),
            "messages": [(x["seq"], x["role"]) for x in shown if x["type"] == "message"],
            "history": [(entry["build"], entry["reason"]) for entry in history],
            "setting": self.says("config", "get", "updates.keep"),
            "files": [self.file_of(session).read_bytes() for session in self.last_request],
        }

    def find_things_as_they_were(self):
        assert self.everything() == self.before
        assert self.says("--version", cwd=self.machine.user) == f"moorage {self.first}"
        assert self.toy.version(cwd=self.machine.user) == "1.0"
        assert self.machine.run("other", "all").stdout == whole("7.0")
        assert "Nothing is wrong" in self.says("doctor")

    def go_on_working(self):
        assert self.resume(self.pinned, "pinned") == self.first
        assert self.resume(self.free, "free") == self.active
        assert self.resume(self.noting, "noting") == self.active

        assert self.says("--no-session", "-p", "new") == f"new ran code {self.active}"
        system = self.model.requests[-1].system
        assert all(text in system for text in [f"edition {self.active} ", *self.notes])

        self.says("update", "toy")
        assert self.toy.version() == self.toys[-1]

        # Still its own process on its own version, which the active version's terminal joins.
        word = f"joined{len(self.model.requests)}"
        joined = Terminal(self.machine, "agents", "attach", self.open).ready().enter(word)
        for terminal in joined, self.terminal:
            terminal.sees(f"{word} ran code {self.first}").ready()
        assert joined.press(CTRL_D).ends() == 0

    def answer_the_agent(self):
        follower = self.machine.start("moorage", "agents", "logs", "-f", "--json", self.agent)
        while json.loads(follower.stdout.readline())["type"] != "question":
            pass
        self.says("agents", "reply", self.agent, "yes")
        assert f"job ran code {self.first}" in follower.stdout.read()
        assert self.running_toy.communicate("\n")[0] == whole("1.0")

    def pin_the_free_session(self):
        self.says("sessions", "pin", self.free)

    def unpin_the_free_session(self):
        assert self.resume(self.free, "held") == self.previous
        self.says("sessions", "unpin", self.free)
