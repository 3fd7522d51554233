"""Permissions as a state machine: whatever happens in between, a call follows the latest choices.

A seeded walk drives real processes through the control protocol, as the page does, beside a model
of what the user has chosen. `WALKS=50 pytest` walks further than CI does.
"""

import json
import os
import random
import signal
import threading
from collections import defaultdict

import pytest
import tomlkit

from support.conversations import Peer, is_gone, shell
from support.machine import wait_for
from support.model_server import Refusal, Reply

pytestmark = pytest.mark.slow
MODES = ["strict", "ask", "auto"]
COMMANDS = ["touch one", "touch two"]


class Walk:
    def __init__(self, machine, model, seed):
        self.machine, self.model, self.random = machine, model, random.Random(seed)
        self.peer, self.steps = Peer.on_stdio(machine), []
        # What the user has chosen.
        self.configured, self.denied, self.chosen, self.limit = "ask", [], None, None
        self.always, self.saved = set(), defaultdict(set)
        self.directory, self.session = machine.work, None
        self.open()
        self.peer.call("session.prompt", session=self.session, text="begin")
        self.peer.next_event("end")

    @property
    def mode(self):
        return min(self.chosen or self.configured, self.limit or "auto", key=MODES.index)

    def expected(self, command):
        holds = self.always if self.mode != "strict" or self.chosen == "strict" else set()
        if command in self.denied:
            return "refused"
        if self.mode == "auto" or command in holds | self.saved[self.directory]:
            return "ran"
        return "refused" if self.mode == "strict" else "asked"

    def call(self, method, **params):
        return self.peer.call(f"session.{method}", session=self.session, **params)

    def open(self):
        options = {"between_requests": True}
        status = self.call("create", options=options, directory=str(self.directory), last=0)
        self.session, self.pid = status["session"], status["pid"]
        self.peer.skip_events()

    def close(self):
        self.call("detach")
        wait_for(lambda: is_gone(self.pid))

    # Choices, which may come at any time.

    def choose_a_mode(self):
        self.chosen, self.limit = self.random.choice(MODES), None
        self.call("permissions", mode=self.chosen)

    def remove_a_rule(self):
        for command in sorted(self.always | self.saved[self.directory])[:1]:
            self.call("permissions", remove=f"shell({command})")
            self.always.discard(command)
            self.saved[self.directory].discard(command)

    def edit_the_config(self):
        self.configured = self.random.choice(MODES)
        self.denied = self.random.choice([[], [], COMMANDS[:1]])
        path = self.machine.home / "config.toml"
        config = tomlkit.parse(path.read_text() if path.exists() else "").unwrap()
        rules = {"mode": self.configured, "deny": [f"shell({x})" for x in self.denied]}
        config.setdefault("permissions", {}).update(rules)
        path.write_text(tomlkit.dumps(config))

    def maybe_choose(self):
        for _ in range(self.random.randrange(3)):
            self.take(self.choose_a_mode, self.remove_a_rule, self.edit_the_config)

    # What happens in between.

    def turn(self):
        command, before, after = self.random.choice(COMMANDS), threading.Event(), threading.Event()
        ending, asked = (
            self.random.choice(["done", "fail", "fail", "stop", "kill"]),
            len(self.model.requests),
        )
        self.steps.append(f"{command}, {ending}")
        (made := self.directory / command.split()[1]).unlink(missing_ok=True)
        call, last = shell(command, "a b"), Reply("a b", hold=after)
        call.hold = before
        self.model.script(call, Refusal(400) if ending == "fail" else last)
        self.call("prompt", text="go")
        self.maybe_choose()
        expected = self.expected(command)
        before.set()
        self.peer.next_event("running")
        event = self.peer.next_event("question", "message")
        seen = "asked" if event["type"] == "question" else "ran" if made.exists() else "refused"
        assert seen == expected, self.steps
        if seen == "asked":
            self.answer(event, command)
        wait_for(lambda: self.model.requests[asked + 1 :])
        self.maybe_choose()
        self.end(ending, after)

    def answer(self, question, command):
        self.steps.append(text := self.random.choice(["yes", "no", "always", "always", "save"]))
        self.call("answer", question=question["seq"], text=text)
        {"always": self.always, "save": self.saved[self.directory]}.get(text, set()).add(command)

    def end(self, ending, hold):
        if ending == "kill":
            os.kill(self.pid, signal.SIGKILL)
            wait_for(lambda: is_gone(self.pid))
            self.open()
            return
        self.call("cancel") if ending == "stop" else hold.set()
        self.peer.next_event("end")

    def stopped_compaction(self):
        asked = len(self.model.requests)
        self.model.script(Reply("a b", hold=(never := threading.Event())))
        self.call("compact")
        wait_for(lambda: self.model.requests[asked:])
        self.take(self.choose_a_mode, self.remove_a_rule)
        self.end("stop", never)

    def resume(self):
        self.close()
        self.open()

    def run_in_a_terminal(self):
        """Its flag is a choice. With none, it gets no wider mode than was chosen."""
        flag = self.random.choice([None, *MODES])
        self.close()
        words = ["-r", self.session, *["--permissions", flag] * bool(flag), "-p", "/permissions"]
        said = self.machine.moorage(*words, cwd=self.directory).stdout
        assert (
            f"mode: {flag or min(self.configured, self.chosen or 'auto', key=MODES.index)}" in said
        )
        self.limit = flag or self.limit
        self.open()

    def branch(self):
        self.close()
        self.session = self.machine.moorage("sessions", "branch", self.session).stdout.strip()
        self.chosen = self.mode if self.chosen or self.mode != self.configured else None
        self.always, self.limit = set(), None
        self.open()

    def move(self):
        self.close()
        (self.directory, self.always) = self.machine.root / f"place-{len(self.steps)}", set()
        self.directory.mkdir()
        self.machine.moorage("sessions", "move", self.session, self.directory)
        self.open()

    def take(self, *steps):
        self.steps.append((step := self.random.choice(steps)).__name__)
        step()


@pytest.mark.parametrize("seed", range(int(os.getenv("WALKS", "4"))))
def test_a_call_follows_the_latest_choices(machine, model, seed):
    walk = Walk(machine, model, seed)
    between = walk.stopped_compaction, walk.resume, walk.run_in_a_terminal, walk.branch, walk.move
    for _ in range(25):
        walk.take(*[walk.turn] * 8, walk.maybe_choose, *between)
        assert walk.call("status")["permissions"] == walk.mode, json.dumps(walk.steps)
