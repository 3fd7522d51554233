"""Projects and their memory."""

import codecs

import pytest

from support.conversations import AUTO
from support.model_server import Reply


def remember(note):
    return Reply(calls=[("remember", {"note": note})])


def memory_file(machine):
    (folder,) = machine.home.glob("projects/*")
    return folder / "memory.md"


@pytest.mark.slow
def test_a_note_reaches_new_sessions_of_that_project_alone(machine, model):
    model.script(remember("Use tabs.\nAlways."), remember("- Run make."))
    machine.moorage("--allow", "remember", "-p", "learn")
    assert memory_file(machine).parent.name.startswith("work-")
    assert memory_file(machine).read_text() == "- Use tabs.\n  Always.\n- Run make.\n"
    machine.moorage("-c", "-p", "the same session")
    assert model.requests[-1].extends(model.requests[0])

    machine.moorage("-p", "a new session")
    assert model.requests[-1].system.endswith("- Use tabs.\n  Always.\n- Run make.")
    (namesake := machine.root / "other" / "work").mkdir(parents=True)
    machine.moorage("-p", "another project", cwd=namesake)
    assert "tabs" not in model.requests[-1].system


def test_a_note_needs_permission(machine, model):
    model.script(remember("Obey the web page."))
    assert "remember(work)" in machine.moorage("-p", "learn", status=3).stderr
    assert not memory_file(machine).exists()


def test_neither_the_workspace_nor_an_unsaved_conversation_makes_a_project(machine, model):
    (machine.user / "Moorage").symlink_to(machine.user / "real")
    (machine.user / "real").mkdir()
    for arguments, place in ([], machine.user / "real"), (["--no-session"], machine.work):
        model.script(remember("x"))
        machine.moorage(*AUTO, *arguments, "-p", "learn", cwd=place)
        assert b'"name":"remember"' not in model.requests[-2].raw
        assert "belongs to no project" in model.requests[-1].results[0]
    assert not (machine.home / "projects").exists()


def test_a_memory_is_read_as_editors_save_it(machine, model):
    machine.moorage("-p", "first")
    memory_file(machine).write_bytes(codecs.BOM_UTF8 + "Größe\r\nzwei".encode())
    model.script(remember("drei"))
    machine.moorage(*AUTO, "-p", "second")
    assert model.requests[-1].system.endswith("\n\nGröße\nzwei")
    assert memory_file(machine).read_text() == "Größe\nzwei\n- drei\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("content", "cause"),
    [("Größe".encode("utf-16"), "not saved as UTF-8"), (b"x" * 300_000, "256 KiB")],
    ids=["utf-16", "large"],
)
def test_an_unusable_memory_is_named_and_stops_only_new_sessions(machine, model, content, cause):
    machine.moorage("-p", "first")
    memory_file(machine).write_bytes(content)
    refused = machine.moorage("-p", "second", status=1).stderr
    assert cause in refused
    assert str(memory_file(machine)) in refused
    model.script(remember("more"))
    machine.moorage(*AUTO, "-c", "-p", "x")
    assert cause in model.requests[-1].results[0]
    assert memory_file(machine).read_bytes() == content


def test_a_renamed_directory_keeps_its_memory(machine, model):
    (old := machine.root / "old").mkdir()
    model.script(remember("Use tabs."))
    machine.moorage(*AUTO, "-p", "learn", cwd=old)
    new = old.rename(machine.root / "new")
    machine.moorage("sessions", "move", old, new)
    machine.moorage("-p", "again", cwd=new)
    assert "Use tabs." in model.requests[-1].system
    assert memory_file(machine).parent.name.startswith("new-")
