"""`/diff` and `/undo`."""

import pytest

from support.conversations import AUTO
from support.model_server import Reply

pytestmark = pytest.mark.slow


def write(path, content):
    return "write", {"path": path, "content": content}


def test_turn_after_turn_is_put_back_and_the_model_is_told(machine, model):
    (old := machine.work / "old").write_bytes(b"one\r\n")
    old.chmod(0o751)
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
    assert (old.read_bytes(), old.stat().st_mode & 0o777) == (b"one\r\n", 0o751)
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
