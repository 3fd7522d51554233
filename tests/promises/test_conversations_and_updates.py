"""Promises 1, 3, 4, 7 and 8 for conversations, through the real launcher."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from support import advice, wheels
from support.conversations import AUTO, Peer, agents, is_gone, records, sessions, until
from support.editions import edits, install, prune, tell_which, update
from support.machine import wait_for
from support.terminal import ENTER, Terminal

pytestmark = pytest.mark.registry


@pytest.fixture(autouse=True)
def first_version(machine, model):
    model.respond = tell_which
    install(machine, "1.0")


def reached(machine, name):
    wait_for((machine.work / f"{name}.reached").exists, 180)


def launch(machine, prompt, *before):
    return machine.moorage(*before, "--bg", *AUTO, "-p", prompt).stdout.strip()


def last_words(machine, agent):
    machine.moorage("agents", "wait", agent)
    path = machine.home / "sessions" / f"{agent}.jsonl"
    return [x for x in records(path) if x["type"] == "message"][-1]["blocks"][0]["text"]


def over_control(peer, text, **params):
    session = peer.call("session.create", **params)["session"]
    peer.events.clear()
    peer._taken = 0
    peer.call("session.prompt", session=session, text=text)
    peer.next_event("end")
    peer.call("session.detach", session=session)
    return [event for event in peer.events if event["type"] == "message"][-1]["blocks"][0]["text"]


def pruned_to(machine, versions):
    wait_for(lambda: prune(machine) or machine.versions() == versions)


@pytest.mark.everywhere
def test_who_runs_what_after_an_update(machine, model):
    machine.moorage("-p", "saved")
    earlier = model.requests[-1]
    machine.moorage("--pin", "-p", "pinned")
    pinned, saved = (row["id"] for row in sessions(machine))
    running = machine.start(
        "moorage", *AUTO, "-p", f"running after {until('a')}", stdin=subprocess.DEVNULL
    )
    agent = launch(machine, f"agent after {until('b')}")
    reached(machine, "a")
    reached(machine, "b")
    pid = agents(machine)[agent]["pid"]

    update(machine, "2.0")

    assert machine.moorage("-p", "next").stdout == "next ran code 2.0\n"
    assert "edition 2.0" in model.requests[-1].system
    resumed = machine.moorage("-r", saved, "-p", "resumed")
    assert resumed.stdout == "resumed ran code 2.0\n"
    assert "resuming on moorage 2.0; it last ran on 1.0" in resumed.stderr
    assert model.requests[-1].extends(earlier)
    assert agents(machine)[agent]["pid"] == pid
    for name in "ab":
        (machine.work / name).touch()
    assert running.communicate()[0] == "running ran code 1.0\n"
    assert last_words(machine, agent) == "agent ran code 1.0"

    wait_for(lambda: is_gone(pid))
    prune(machine)
    assert machine.versions() == ["1.0", "2.0"]
    assert f"session {pinned}" in machine.moorage("versions").stdout
    assert machine.moorage("-r", pinned, "-p", "pinned").stdout == "pinned ran code 1.0\n"
    machine.moorage("sessions", "unpin", pinned)
    assert machine.moorage("-r", pinned, "-p", "freed").stdout == "freed ran code 2.0\n"
    pruned_to(machine, ["2.0"])


def test_every_way_of_resuming_obeys_a_pin(machine, model):
    Terminal(machine).ready().enter("mine").sees("ran code 1.0").ready().enter("/pin").sees(
        "pinned to 1.0"
    ).quit()
    session = sessions(machine)[0]["id"]
    old_control = Peer.on_stdio(machine)
    old_control.call("initialize")
    update(machine, "2.0")

    for way in ["-r", session], ["-r", session[:-1]], ["-c", "last"], ["-r"]:
        assert (
            machine.moorage(*way, input="piped", env={"MOORAGE_VERSION": "2.0"}).stdout
            == "piped ran code 1.0\n"
        )
    assert last_words(machine, launch(machine, "agent", "-r", session)) == "agent ran code 1.0"
    wait_for(lambda: sessions(machine)[0]["pid"] is None)
    assert (
        over_control(Peer.on_stdio(machine), "control", session=session) == "control ran code 1.0"
    )
    assert machine.moorage("+2.0", "-r", session, "-p", "forced").stdout == "forced ran code 2.0\n"

    # An old server starts new conversations on the new version.
    assert over_control(old_control, "fresh") == "fresh ran code 2.0"
    terminal = (
        Terminal(machine, "-r").sees("pinned 1.0").press("mine" + ENTER).sees("(pinned to 1.0)")
    )
    terminal.ready().enter("picked").sees("picked ran code 1.0").ready()
    terminal.enter("/agents").sees("Find:").press("fresh" + ENTER).sees(
        "fresh ran code 2.0"
    ).ready()
    terminal.enter("switched").sees("switched ran code 2.0").quit()
    terminal = Terminal(machine).ready().enter("/resume").sees("Find:").press("mine" + ENTER)
    terminal.sees("picked ran").ready().enter("back").sees("back ran code 1.0").quit()

    (machine.work / ".moorage.toml").write_text('[versions]\nmoorage = "1.0"\n')
    elsewhere = Peer.on_stdio(machine, cwd=machine.user)
    assert over_control(elsewhere, "folder", directory=str(machine.work)) == "folder ran code 1.0"


def test_a_pin_is_never_a_substitute_and_lapses_with_its_file(machine, model):
    machine.moorage("-p", "one")
    (row,) = sessions(machine)
    session, path = row["id"], Path(row["path"])
    machine.moorage("sessions", "pin", session, "7.0", status=1)
    assert "pinned to 1.0" in machine.moorage("sessions", "pin", session).stdout
    update(machine, "2.0")
    assert machine.versions() == ["1.0", "2.0"]
    path.rename(machine.root / "away")
    pruned_to(machine, ["2.0"])
    (machine.root / "away").rename(path)
    refused = machine.moorage("-r", session, "-p", "two", status=1)
    assert f"moorage sessions unpin {session}" in advice.commands(refused)
    assert (
        "not installed"
        in Peer.on_stdio(machine).ask("session.create", session=session)["error"]["message"]
    )
    advice.follow(machine, refused, "install")
    assert machine.moorage("-r", session, "-p", "two").stdout == "two ran code 1.0\n"
    machine.moorage("sessions", "pin", session, "2.0")
    assert machine.moorage("-r", session, "-p", "two").stdout == "two ran code 2.0\n"


def test_a_killed_agent_keeps_its_version_and_continues_on_it(machine, model):
    agent = launch(machine, f"agent after {until('never')}")
    reached(machine, "never")
    os.kill(pid := agents(machine)[agent]["pid"], 9)
    wait_for(lambda: is_gone(pid))
    update(machine, "2.0")
    assert machine.versions() == ["1.0", "2.0"]
    assert f"agent {agent}" in machine.moorage("versions").stdout
    machine.moorage("agents", "continue", agent)
    assert last_words(machine, agent) == "agent ran code 1.0"
    pruned_to(machine, ["2.0"])


def test_versions_append_in_turn_and_talk_to_each_other(machine, model):
    newer = {
        "moorage_runtime/records.py": (
            "Stored = (\n",
            "class Mood(Record):\n    mood: str\n\n\nStored = (\n    Mood |\n",
        ),
        "moorage_runtime/agent/turn.py": (
            "self.recorder.emit(reply, usage)",
            'self.recorder.emit(r.Mood("fine"))\n            self.recorder.emit(reply, usage)',
        ),
    }
    machine.moorage("--pin", "-p", "keeps the old version")
    update(machine, "1.1", newer)
    del model.requests[:]
    machine.moorage("-p", "one")
    machine.moorage("rollback")
    assert machine.moorage("-c", "-p", "two").stdout == "two ran code 1.0\n"
    machine.moorage("use", "1.1")
    machine.moorage("-c", "-p", "three")
    assert all(map(lambda a, b: b.extends(a), model.requests, model.requests[1:]))
    saved = records(sessions(machine)[0]["path"])
    assert [x["version"] for x in saved if x["type"] == "turn"] == ["1.1", "1.0", "1.1"]
    assert sum(x["type"] == "mood" for x in saved) == 4

    for runs, watches in ("1.1", "1.0"), ("1.0", "1.1"):
        agent = machine.moorage(f"+{runs}", "--bg", "-p", "job after true").stdout.strip()
        machine.moorage(f"+{watches}", "agents", "wait", agent, status=3)
        follower = machine.start("moorage", f"+{watches}", "agents", "logs", "-f", "--json", agent)
        while json.loads(follower.stdout.readline())["type"] != "question":
            pass
        machine.moorage(f"+{watches}", "agents", "reply", agent, "yes")
        assert f"job ran code {runs}" in follower.stdout.read() and follower.wait() == 0


def test_twenty_agents_run_through_updates_a_rollback_and_prunes(machine, model):
    expected = {}

    def launch_on(version, count):
        for _ in range(count):
            expected[launch(machine, "job after until [ -e go ]; do sleep 0.5; done")] = version

    launch_on("1.0", 3)
    for version in "1.1", "1.2", "1.3", "1.4", "1.5":
        update(machine, version)
        launch_on(version, 3)
    machine.moorage("rollback")
    prune(machine)
    launch_on("1.4", 2)
    listed = agents(machine)
    assert {agent: (row["state"], row["version"]) for agent, row in listed.items()} == {
        agent: ("running", version) for agent, version in expected.items()
    }
    assert len(expected) == 20 and len(machine.versions()) == 6

    (machine.work / "go").touch()
    prune(machine)  # While they finish.
    for agent, version in expected.items():
        assert last_words(machine, agent) == f"job ran code {version}"
    assert sum(text.startswith("Interrupted") for x in model.requests for text in x.results) == 0
    pruned_to(machine, ["1.4"])


def test_each_conversation_on_a_yanked_version_is_warned_once_and_goes_on(machine, publisher):
    for version in "1.1", "1.2":
        publisher.publish(wheels.moorage(machine.work, version, edits(version)))
    machine.moorage("update", "--from", publisher.folder)
    machine.moorage("--pin", "-p", "pinned")
    (pinned,) = (row["id"] for row in sessions(machine))
    terminal = Terminal(machine).ready()
    publisher.release("yank", "1.2", "--reason", "loses data")
    machine.moorage("update")
    warning = "moorage 1.2 was yanked by its publisher: loses data"

    for prompt in "first", "second":
        terminal.enter(prompt).sees(f"{prompt} ran code 1.2").ready()
    assert terminal.text.count(warning) == 1
    terminal.quit()
    resumed = machine.moorage("-r", pinned, "-p", "again")
    assert (resumed.stdout, resumed.stderr.count(warning)) == ("again ran code 1.2\n", 1)
    status = Peer.on_stdio(machine).call("session.create", session=pinned)
    assert status["notices"] == [f"warning: {warning}"]
    assert "yanked" not in machine.moorage("-p", "new").stderr
