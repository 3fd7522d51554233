"""`/diff` and `/undo`."""

import shutil
import threading

import pytest

from support.conversations import AUTO
from support.machine import wait_for
from support.model_server import Reply

pytestmark = pytest.mark.slow


def write(path, content):
    return "write", {"path": path, "content": content}


@pytest.mark.everywhere
def test_turn_after_turn_is_put_back_and_the_model_is_told(machine, model):
    (old := machine.work / "old").write_bytes(b"one\r\n")
    old.chmod(0o751)
    mode = old.stat().st_mode
    model.script(
        Reply(calls=[("read", {"path": "old"}), write("old", "two\n"), write("old", "three\n")])
    )
    machine.moorage(*AUTO, "-p", "first")
    model.script(Reply(calls=[write("old", "four\n"), write("deep/er/new", "x\n")]))
    machine.moorage("-c", *AUTO, "-p", "second")
    machine.moorage("-c", "-p", "only talk")

    shown = machine.moorage("-c", "-p", "/diff")
    assert "-three\n+four\n" in shown.stdout and "+++ deep/er/new" in shown.stdout
    said = machine.moorage("-c", "-p", "/undo").stdout
    assert "deep/er/new is removed" in said and "shell commands changed is not covered" in said
    assert [*machine.work.iterdir()] == [old] and old.read_bytes() == b"three\r\n"
    machine.moorage("-c", "-p", "/undo")
    assert (old.read_bytes(), old.stat().st_mode) == (b"one\r\n", mode)
    assert "nothing" in machine.moorage("-c", "-p", "/undo", status=1).stderr

    machine.moorage("-c", "-p", "go on")
    assert model.requests[-1].prompt.count("The user undid") == 2
    assert model.requests[-1].extends(model.requests[-2])
    machine.moorage("sessions", "delete", "last")
    assert not list(machine.home.glob("undo/*"))


def test_a_file_that_someone_has_changed_since_is_left_alone(machine, model):
    model.script(Reply(calls=[write("a", "agent\n"), write("b", "agent\n")]))
    machine.moorage(*AUTO, "-p", "go")
    (machine.work / "a").write_text("agent\nand the user\n")
    assert "a is left alone" in machine.moorage("-c", "-p", "/undo").stdout
    assert [x.read_text() for x in machine.work.iterdir()] == ["agent\nand the user\n"]


def test_piped_text_is_no_command_and_a_command_needs_its_session(machine, model):
    assert "-r last -p /undo" in machine.moorage("-p", "/undo", status=2).stderr
    for text in "/permissions auto", "!touch made":
        assert machine.moorage(input=text).stdout == f"You said: {text}\n"


def two_turns(machine, model):
    model.script(Reply(calls=[write("a", "one\n")]))
    machine.moorage(*AUTO, "-p", "first")
    model.script(Reply(calls=[write("a", "two\n"), write("new/b", "two\n")]))
    machine.moorage("-c", *AUTO, "-p", "second")


def contents(folder):
    return {x.name: x.read_text() for x in folder.rglob("*") if x.is_file()}


def test_redo_takes_undo_after_undo_back_and_spares_later_work(machine, model):
    two_turns(machine, model)
    states = [contents(machine.work)]
    for command in "/undo", "/undo", "/redo", "/redo":
        machine.moorage("-c", "-p", command)
        states.append(contents(machine.work))
    assert states[2] == {} and states == states[::-1] and states[1] == {"a": "one\n"}
    assert "no undo" in machine.moorage("-c", "-p", "/redo", status=1).stderr
    machine.moorage("-c", "-p", "/undo")
    (machine.work / "a").write_text("mine\n")
    assert "a is left alone" in machine.moorage("-c", "-p", "/redo").stdout
    assert contents(machine.work) == {"a": "mine\n", "b": "two\n"}


def test_an_undo_that_restores_nothing_does_not_count_and_names_the_turn_before(machine, model):
    for name in "ab":
        model.script(Reply(calls=[write(name, "agent\n")]))
        machine.moorage(*["-c"] * (name == "b"), *AUTO, "-p", f"make {name}")
    (machine.work / "b").write_text("mine\n")
    said = machine.moorage("-c", "-p", "/undo", status=1).stderr
    assert "nothing was undone for: make b" in said
    said = machine.moorage("-c", "-p", said.rpartition(":  ")[2].strip()).stdout
    assert "made for: make a" in said and "1 turn followed it" in said
    (machine.work / "b").write_text("agent\n")
    machine.moorage("-c", "-p", "/undo")
    assert contents(machine.work) == {}


def test_undo_redo_and_what_was_read_follow_a_session_that_is_moved(machine, model):
    two_turns(machine, model)
    shutil.copytree(machine.work, there := machine.root / "copy")
    before = contents(machine.work)
    machine.moorage("sessions", "move", "last", there)
    machine.moorage("-c", "-p", "/undo", cwd=there)
    assert (contents(there), contents(machine.work)) == ({"a": "one\n"}, before)
    there = there.rename(machine.root / "renamed")
    machine.moorage("sessions", "move", f"{machine.root}/copy/", there)
    machine.moorage("-c", "-p", "/redo", cwd=there)
    model.script(Reply(calls=[write("a", "three\n")]))
    machine.moorage("-c", *AUTO, "-p", "third", cwd=there)
    assert contents(there) == {"a": "three\n", "b": "two\n"}


def test_of_agents_that_create_one_file_at_once_just_one_does(machine, model):
    hold = threading.Event()
    model.script(*(Reply("a b", [write("NOTES", f"{n}")], hold=hold) for n in range(3)))
    started = [machine.moorage("--bg", *AUTO, "-p", "go").stdout.strip() for _ in range(3)]
    wait_for(lambda: len(model.requests) == 3)
    hold.set()
    for agent in started:
        machine.moorage("agents", "wait", agent)
    results = [request.results[0] for request in model.requests[3:]]
    assert sum(result.startswith(("Created", "Changed")) for result in results) == 1
