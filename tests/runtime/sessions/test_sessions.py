"""Saved conversations: finding them, resuming them, and what damage does."""

import json
import os
import re
import subprocess
import threading

import pytest

from moorage_runtime.agent.conversation import Conversation
from moorage_runtime.profile import Profile
from moorage_runtime.settings import Options
from support.conversations import (
    APIS,
    AUTO,
    is_gone,
    only_session,
    records,
    sessions,
    shell,
)
from support.machine import wait_for
from support.model_server import Refusal, Reply


def write_session(machine, session, directory, *more, age=0):
    lines = [
        {"type": "meta", "format": 1, "id": session, "directory": directory and str(directory)},
        *more,
    ]
    path = machine.home / "sessions" / f"{session}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    os.utime(path, (1e9 - age, 1e9 - age))
    return path


def said(role, text):
    return {"type": "message", "role": role, "content": text}


@pytest.mark.slow
def test_the_listing_is_this_directorys_newest_twenty_and_needs_no_model(machine):
    for n in range(25):
        write_session(machine, f"s{n:02}", machine.work, {"type": "title", "title": f"T{n}"}, age=n)
    write_session(machine, "other", machine.user)
    write_session(machine, "nowhere", None, said("user", "homeless words"))
    assert [row["id"] for row in sessions(machine)] == [f"s{n:02}" for n in range(20)]
    assert sessions(machine, "--here", "--limit", 2) == sessions(machine)[:2]
    assert len(sessions(machine, "--all", "--limit", 0)) == 27
    table = machine.moorage("sessions", "--all").stdout
    assert f"{machine.user}\n  other" in table and "No directory\n  nowhere" in table
    assert "homeless words" in machine.moorage("sessions", "show", "now").stdout


@pytest.mark.parametrize("seq", [10**18, 10**24])
def test_a_journal_from_the_far_future_spoils_no_listing(machine, seq):
    path = write_session(machine, "a", machine.work)
    write_session(machine, "b", machine.work)
    path.with_suffix(".journal").write_text(
        json.dumps({"type": "turn", "version": "1.0", "seq": seq}) + "\n"
    )
    assert re.findall(r"^ *([ab]) ", machine.moorage("sessions").stdout, re.M) == ["a", "b"]


def test_the_index_is_only_a_cache(machine):
    path = write_session(machine, "a", machine.work)
    write_session(machine, "b", machine.work).rename(machine.root / "b.jsonl")
    assert len(sessions(machine)) == 1
    (machine.root / "b.jsonl").rename(path.with_stem("b"))
    with path.open("a") as file:
        file.write('{"type":"title","title":"New"}\n')
    assert [row["title"] for row in sessions(machine)] == ["New", ""]
    (index,) = path.parent.glob(".index*")
    index.write_bytes(b"rubbish")
    path.unlink()
    assert [row["id"] for row in sessions(machine)] == ["b"]


@pytest.mark.slow
def test_a_session_belongs_to_its_directory(machine, model):
    write_session(
        machine, "aa1", machine.work, said("user", "first"), said("assistant", "ok"), age=9
    )
    write_session(machine, "aa2", machine.work, age=99)
    write_session(machine, "aa1x", machine.user)
    write_session(machine, "none", None)
    (machine.root / "link").symlink_to(machine.work)

    def refusal(name):
        return machine.moorage("-r", name, "-p", "x", status=1).stderr

    assert "aa1" in (ambiguous := refusal("aa")) and "aa2" in ambiguous
    assert f"belongs to {machine.user}" in refusal("aa1x")
    assert "moorage sessions move none" in refusal("none")
    assert "no session" in refusal("../sessions/aa1")
    assert "no session in" in machine.moorage("-c", "-p", "x", cwd=machine.bin, status=1).stderr
    for way in ["-r"], ["-c", "last"], ["--resume", "aa1"]:
        machine.moorage(*way, "-p", "-r", cwd=machine.root / "link")
    assert model.requests[-1].texts("user") == ["first", "-r", "-r", "-r"]


@pytest.mark.slow
def test_a_renamed_folders_sessions_can_be_brought_along(machine, model):
    old, new = machine.root / "old", machine.root / "new"
    old.mkdir()
    for prompt in "one", "two":
        machine.moorage("-p", prompt, cwd=old)
    old.rename(new)
    old.symlink_to(new)
    assert len(sessions(machine, cwd=new)) == 2
    old.unlink()
    assert f"{old} (gone)" in machine.moorage("sessions", "--all", cwd=new).stdout
    machine.moorage("sessions", "move", sessions(machine, "--all")[1]["id"], cwd=new)
    assert len(sessions(machine, cwd=new)) == 1
    machine.moorage("sessions", "move", old, new)
    assert len(sessions(machine, cwd=new)) == 2
    model.script(shell("pwd -P"))
    machine.moorage("-c", *AUTO, "-p", "where?", cwd=new)
    assert model.requests[-1].results == [f"{new}\n"]


@pytest.mark.slow
def test_killed_during_a_tool_call(machine, model):
    model.script(shell("echo $$ >pid; echo ran >>log; sleep 600"))
    process = machine.start("moorage", *AUTO, "-p", "go", stdin=subprocess.DEVNULL)
    wait_for((machine.work / "log").exists)
    assert sessions(machine)[0]["state"] == "running"
    second = machine.moorage("-c", "-p", "me too", status=1).stderr
    assert f"process {process.pid}" in second and "moorage agents attach" in second
    assert (
        "open in"
        in machine.moorage("sessions", "delete", only_session(machine).stem, status=1).stderr
    )
    process.kill()
    process.wait()
    assert sessions(machine)[0]["state"] == "stopped"
    wait_for(lambda: is_gone(int((machine.work / "pid").read_text())))
    machine.moorage("-c", *AUTO, "-p", "and now?")
    assert model.requests[-1].texts("result")[0].startswith("Interrupted")
    assert (machine.work / "log").read_text() == "ran\n"


def test_a_newer_versions_journal_is_saved_as_it_was_written(machine, model):
    path = write_session(machine, "a", machine.work)
    lines = [
        {"type": "first"},
        {"type": "turn", "version": "9", "seq": 5, "new": True},
        {"type": "message", "role": "user", "content": "hi", "seq": 6},
        {"type": "mood", "seq": 7},
    ]
    path.with_suffix(".journal").write_text("".join(json.dumps(line) + "\n" for line in lines))
    machine.moorage("-c", "-p", "again")
    assert records(path)[1:5] == lines


def test_streamed_text_is_recovered_and_marked(machine, model):
    model.script(Reply("half of it, lost rest", hold=threading.Event()))
    process = machine.start("moorage", "-p", "go", stdin=subprocess.DEVNULL)
    assert process.stdout.read(11) == "half of it,"
    process.kill()
    process.wait()
    machine.moorage("-c", "-p", "/retry")
    assert model.requests[1].raw == model.requests[0].raw
    shown = machine.moorage("sessions", "show", only_session(machine).stem).stdout
    assert "half of it,\n\ninterrupted" in shown


@pytest.mark.slow
@pytest.mark.everywhere
def test_a_failed_turn_leaves_the_file_as_it_was(machine, model):
    machine.moorage("-p", "one")
    path = only_session(machine)
    before = path.read_bytes()
    model.script(shell("echo ran >>log"), Refusal(400), Refusal(400))
    machine.moorage("-c", *AUTO, "-p", "two", status=1)
    machine.moorage("-c", "-p", "/retry", status=1)
    assert path.read_bytes() == before and sessions(machine)[0]["state"] == "failed"
    machine.moorage("-c", "-p", "/retry")
    assert model.requests[-1].raw == model.requests[2].raw
    assert (machine.work / "log").read_text() == "ran\n"
    assert '"failed"' not in path.read_text()

    model.script(shell("echo set aside"), Refusal(400))
    machine.moorage("-c", *AUTO, "-p", "three", status=1)
    assert "not sent: three" in machine.moorage("-c", "-p", "four").stderr
    assert model.requests[-1].texts("user") == ["one", "two", "four"]
    assert b"set aside" not in model.requests[-1].raw and "set aside" in path.read_text()


@pytest.mark.slow
def test_a_hundred_resumes_change_nothing(machine, model):
    machine.moorage("-p", "one")
    model.script(shell("kill -9 $PPID"))
    machine.moorage("-c", *AUTO, "-p", "crash", status=-9)
    path, profile = only_session(machine), Profile.locate(None)
    before = path.read_bytes(), path.with_suffix(".journal").read_bytes()
    for _ in range(100):
        Conversation.open(profile, profile.settings(), Options(), path.stem, None).close()
    assert (path.read_bytes(), path.with_suffix(".journal").read_bytes()) == before


def test_a_failed_first_turn_does_not_fix_a_wrong_model(machine, model):
    model.script(Refusal(404))
    machine.moorage("--model", "typo", "-p", "one", status=1)
    machine.moorage("-c", "-p", "two")
    assert model.requests[1].body["model"] == "scripted"


@pytest.mark.slow
@pytest.mark.everywhere
def test_a_torn_last_line_costs_nothing_else(machine, model):
    machine.moorage("-p", "one")
    path = only_session(machine)
    whole = path.read_bytes()
    path.write_bytes(torn := whole[: whole.rindex(b"You said")])
    assert sessions(machine)[0]["state"] == "done"
    for prompt in "two", "three":
        assert machine.moorage("-c", "-p", prompt).stderr == ""
    assert model.requests[-1].texts("user") == ["one", "two", "three"]
    assert path.read_bytes().startswith(torn) and sessions(machine)[0]["state"] == "done"


@pytest.mark.slow
def test_damage_is_named_and_never_hidden(machine, model):
    model.script(shell("echo hi"))
    machine.moorage(*AUTO, "-p", "one")
    path = only_session(machine)
    lines = path.read_bytes().split(b"\n")
    (number,) = (n for n, line in enumerate(lines, 1) if b'"tool_result"' in line)
    lines[number - 1] = b"\xff{broken"
    path.write_bytes(b"\n".join(lines))
    path.with_stem("empty").touch()
    path.with_stem("stray").write_text("shopping\n" + "[" * 100_000 + "\n")
    path.with_stem("folder").mkdir()
    path.with_name("notes.txt").write_text("not a session")
    write_session(machine, "fine", machine.work)
    states = {row["id"]: row["state"] for row in sessions(machine)}
    assert states == dict.fromkeys([path.stem, "empty", "stray", "folder"], "damaged") | {
        "fine": "done"
    }
    warnings = machine.moorage("sessions").stderr
    assert (
        f"line {number} is damaged" in warnings
        and "is empty" in warnings
        and "lines 1, 2" in warnings
    )
    assert f"line {number} is damaged" in machine.moorage("-c", "-p", "two").stderr
    assert "lost" in model.requests[-1].texts("result")[0]
    machine.moorage("sessions", "delete", "empty", "stray")
    assert len(sessions(machine)) == 3


@pytest.mark.parametrize("api", APIS)
def test_any_tool_output_is_saved_and_resumed(machine, model, api):
    emojis = "printf x; yes 🎉 | tr -d '\\n' | head -c 100000"
    model.script(shell(r"printf 'a\342\200\250b\0c\377\360\237'"), shell(emojis))
    machine.moorage("--api", api, *AUTO, "-p", "go")
    machine.moorage("-c", "-p", "again")
    odd, cut = model.requests[-1].texts("result")
    assert odd == "a\u2028b\0c\ufffd\ufffd" and "🎉\ufffd\n[" in cut
    assert model.requests[-1].extends(model.requests[-2])


@pytest.mark.slow
@pytest.mark.parametrize("full_for", ["journal", "file"])
def test_a_full_disk_is_told_at_once_and_harms_no_earlier_turn(machine, model, full_for):
    import resource

    machine.moorage("-p", "one " * 5000)
    path = only_session(machine)
    before = path.read_bytes()
    limit = {"journal": 4000, "file": len(before) + 100}[full_for]
    model.script(shell("yes | head -c 9000"))
    run = machine.moorage(
        *("-c", *AUTO, "-p", "two"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
        status=1,
    )
    assert "cannot save the turn: File too large" in run.stderr
    assert len(model.requests) == {"journal": 2, "file": 3}[full_for]
    assert path.read_bytes() == before
    machine.moorage("-c", "-p", "three" if full_for == "file" else "/retry")
    assert model.requests[-1].extends(model.requests[1])


def test_the_prefix_is_frozen_until_a_refresh(machine, model):
    (machine.work / "AGENTS.md").write_text("old rule")
    machine.moorage("-p", "one")
    (machine.work / "AGENTS.md").write_text("new rule")
    machine.moorage("-c", "-p", "two", env={"TZ": "UTC-23"})
    assert model.requests[1].extends(model.requests[0])
    assert "one cache miss" in machine.moorage("-c", "-p", "/refresh").stderr
    machine.moorage("-c", "-p", "three")
    assert "new rule" in model.requests[2].system and "old rule" not in model.requests[2].system
    assert "already" in machine.moorage("-c", "-p", "/refresh").stderr


def test_newer_records_are_skipped_and_kept_unless_they_say_otherwise(machine, model):
    blocks = [{"type": "hologram", "depth": 3}, {"type": "text", "text": "look", "tone": "kind"}]
    newer = [
        {"type": "mood", "seq": "x"},
        {"type": "message", "role": "user", "blocks": blocks, "new": 1},
    ]
    path = write_session(machine, "a", machine.work, *newer)
    before = path.read_bytes()
    assert machine.moorage("-c", "-p", "hello").stderr == ""
    assert model.requests[0].texts("user") == ["look", "hello"]
    assert path.read_bytes().startswith(before)
    path = write_session(machine, "b", machine.work, {"type": "redaction", "needs": "9.1.0"})
    before = path.read_bytes()
    assert "moorage +9.1.0 -r b" in machine.moorage("-r", "b", "-p", "x", status=1).stderr
    assert path.read_bytes() == before and len(sessions(machine)) == 2


@pytest.mark.slow
def test_deleting_the_file_deletes_the_session_and_branches_live_on(machine, model):
    machine.moorage("-p", "one")
    machine.moorage("-c", "-p", "two")
    model.script(Refusal(400))
    machine.moorage("-c", "-p", "three", status=1)
    path = only_session(machine)
    before = path.read_bytes()
    machine.moorage("sessions", "branch", path.stem, "--at", 1, status=2)
    branch = machine.moorage(
        "sessions", "branch", path.stem, "--at", 2, "--prompt", "2b"
    ).stdout.strip()
    assert path.read_bytes() == before
    path.unlink()
    assert [(row["id"], row["branched_from"]) for row in sessions(machine)] == [(branch, path.stem)]
    assert not list(machine.home.rglob(f"{path.stem}*"))
    machine.moorage("-r", branch, "-p", "/retry")
    assert model.requests[-1].texts("user") == ["one", "2b"]
    assert model.requests[-1].extends(model.requests[0])


def test_octos_sessions_are_imported_and_left_alone(machine, model):
    def message(role, *blocks, **more):
        body = {"role": role, "created_at": "0001-01-01T00:00:00Z", "blocks": list(blocks) or None}
        return {"type": "message", "message": body | more}

    lines = [
        {
            "type": "meta",
            "id": "20260813-084212-a3f1c09e",
            "created_at": "2026-08-13T08:42:12.123456789+08:00",
            "model": "m",
            "title": "*Octo Agent",
            "working_dir": "/gone",
        },
        message("system", content="their prompt"),
        message("user", content="plain string"),
        message(
            "assistant",
            {"type": "thinking", "thinking": "hm", "signature": "theirs"},
            {"type": "tool_use", "id": "t1", "name": "terminal", "input": {"cmd": "ls"}},
            {"type": "tool_use", "id": "t2", "name": "now"},
        ),
        message(
            "user",
            {"type": "tool_result", "tool_use_id": "t1", "result": "a.txt"},
            {"type": "tool_result", "tool_use_id": "t2"},
            {"type": "image", "image_path": "a.png", "image_description": "a cat"},
        ),
        {"type": "lease", "id": 5},
        {"type": "working_dir", "working_dir": str(machine.work)},
    ]
    folder = machine.user / ".octo" / "sessions"
    folder.mkdir(parents=True)
    text = "".join(json.dumps(line) + "\n" for line in lines) + '{"type":"message","mess'
    (folder / "a.jsonl").write_text(text)
    (folder / "bare.jsonl").write_text(
        json.dumps(lines[2]) + "\n" + json.dumps(message("User")) + "\n"
    )
    assert "line 2 is damaged" in machine.moorage("sessions", "import").stderr
    assert (folder / "a.jsonl").read_text() == text
    found = {(row["id"], row["title"], row["directory"]) for row in sessions(machine, "--all")}
    assert found == {
        (lines[0]["id"], "plain string", str(machine.work)),
        ("bare", "plain string", None),
    }
    machine.moorage("--api", "anthropic", "-c", "-p", "go on")
    assert model.requests[0].texts("result") == ["a.txt", ""]
    assert b"a cat" in model.requests[0].raw and b"theirs" not in model.requests[0].raw
    (folder / "out.jsonl").write_text(
        json.dumps({"type": "meta", "id": "../out"}) + "\n" + json.dumps(lines[2])
    )
    again = machine.moorage("sessions", "import", folder, status=1)
    assert again.stdout.count("here already") == 2 and "cannot name a file" in again.stderr
    assert records(sessions(machine)[0]["path"])[-1]["outcome"] == "done"


def test_the_line_ends_of_windows_are_not_spelled_out(machine, model):
    (machine.work / "notes").write_bytes(b"one\r\ntwo\r\n")
    model.script(Reply(calls=[("read", {"path": "notes"})]))
    machine.moorage("-p", "look")
    for verb in "show", "export":
        shown = machine.moorage("sessions", verb, "last").stdout
        assert "two\n" in shown and "\\r" not in shown
