"""`moorage -p`, as a script would use it."""

import json
import signal
import stat
import subprocess
import threading

import pytest

from support.conversations import (
    APIS,
    AUTO,
    configure,
    is_gone,
    only_session,
    records,
    sessions,
    shell,
)
from support.machine import wait_for
from support.model_server import Reply


def test_with_no_model_it_says_how_to_set_one(machine):
    bare = machine.moorage()
    assert "moorage config set model.name" in bare.stderr
    assert "no model is set" in machine.moorage("-p", "hello", status=1).stderr
    assert not machine.home.exists()


@pytest.mark.parametrize("api", APIS)
def test_the_reply_streams_to_stdout(machine, model, api):
    model.script(Reply("one two three four", thinking="hidden", hold=(gate := threading.Event())))
    process = machine.start("moorage", "--api", api, "-p", "count", stdin=subprocess.DEVNULL)
    assert process.stdout.read(7) == "one two"
    gate.set()
    assert (process.stdout.read(), process.stderr.read()) == (" three four\n", "")
    assert process.wait() == 0


@pytest.mark.parametrize("api", APIS)
def test_a_turn_with_tools_is_saved_privately(machine, model, api):
    model.script(
        Reply(calls=[("write", {"path": "a.txt", "content": "old\n"})], thinking="first write"),
        Reply(
            calls=[
                ("edit", {"path": "a.txt", "old": "old", "new": "new"}),
                ("read", {"path": "a.txt"}),
            ]
        ),
        Reply("Done."),
    )
    done = machine.moorage("--api", api, *AUTO, "-p", "Make a file\nplease")
    assert done.stdout == "Done.\n"
    assert "● edit a.txt" in done.stderr
    assert model.requests[-1].results == ["Created a.txt.", "Changed a.txt.", "new\n"]
    assert b"first write" in model.requests[-1].raw
    assert model.requests[2].extends(model.requests[1])
    path = only_session(machine)
    assert [record["type"] for record in records(path)][:5] == [
        "meta",
        "title",
        "turn",
        "prefix",
        "model",
    ]
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert stat.S_IMODE(path.parent.stat().st_mode) == 0o700
    (row,) = sessions(machine)
    assert (row["title"], row["state"], row["path"]) == ("Make a file", "done", str(path))
    assert not path.with_suffix(".journal").exists()


def test_piped_input_joins_the_prompt_or_is_the_prompt(machine, model):
    machine.moorage("-p", "explain", input="\ufeffthe log\n")
    machine.moorage(input="alone\n")
    assert [request.prompt for request in model.requests] == ["explain\n\nthe log", "alone"]
    assert "larger than 4 MiB" in machine.moorage("-p", "x", input="y" * (5 << 20), status=2).stderr
    machine.moorage("-p", " ", status=2)
    assert len(model.requests) == 2


def test_json_prints_the_events_in_order(machine, model):
    configure(machine, "[models.scripted]\ninput_price = 10\ncached_price = 1\noutput_price = 50\n")
    model.script(shell("echo hi"), Reply("It said hi"))
    lines = machine.moorage(*AUTO, "--json", "-p", "go").stdout.splitlines()
    events = [json.loads(line) for line in lines]
    assert " ".join(event["type"] for event in events) == (
        "title turn model message message usage running started message "
        "delta delta delta message usage end"
    )
    assert [event["seq"] for event in events] == sorted({event["seq"] for event in events})
    assert {event["session"] for event in events} == {only_session(machine).stem}
    assert events[-2]["cost"] == pytest.approx((60 * 10 + 40 * 1 + 10 * 50) / 1e6)


def test_max_rounds_bounds_a_run_and_retry_goes_on(machine, model):
    model.script(shell("echo 1"), shell("echo 2"), Reply("Finished."))
    assert (
        "limit of 2 rounds"
        in machine.moorage(*AUTO, "--max-rounds", 2, "-p", "go", status=1).stderr
    )
    assert len(model.requests) == 2
    assert machine.moorage("-c", "-p", "/retry").stdout == "Finished.\n"
    assert model.requests[-1].results == ["1\n", "2\n"]
    assert "nothing to retry" in machine.moorage("-c", "-p", "/retry", status=1).stderr


def test_a_question_makes_it_wait_until_its_next_turn_completes(machine, model):
    model.script(Reply(calls=[("ask_user", {"question": "Which colour?"})]), shell("true"))
    assert "waiting: Which colour?" in machine.moorage("-p", "paint", status=3).stderr
    assert [(row["state"], row["detail"]) for row in sessions(machine)] == [
        ("waiting", "Which colour?")
    ]
    machine.moorage("-c", *AUTO, "--max-rounds", 1, "-p", "wait", status=1)
    assert sessions(machine)[0]["state"] == "waiting"
    machine.moorage("-c", "-p", "blue")
    assert sessions(machine)[0]["state"] == "done"


def test_permission_modes_with_nobody_to_ask(machine, model):
    model.respond = lambda request: Reply("ok") if request.results else shell("touch made")
    assert "--allow" in machine.moorage("-p", "go", status=3).stderr
    machine.moorage("--permissions", "strict", "-p", "go")
    assert "Refused" in model.requests[-1].results[0]
    assert not (machine.work / "made").exists()
    machine.moorage("--permissions", "strict", "--allow", "shell(touch *)", "-p", "go")
    assert (machine.work / "made").exists()
    assert "not a pattern" in machine.moorage("--allow", "Bash(ls)", "-p", "go", status=2).stderr


def test_a_folder_cannot_widen_permissions_or_change_the_server(machine, model):
    wishes = '[permissions]\nmode = "auto"\n[model]\nname = "other"\n'
    for name in "config.toml", "AGENTS.md", ".env":
        (machine.work / name).write_text(wishes)
    model.script(shell("touch made"))
    machine.moorage("-p", "go", status=3)
    assert model.requests[0].body["model"] == "scripted"
    assert not (machine.work / "made").exists()


def test_agents_md_is_read_from_the_repository_root_down(machine, model):
    deep = machine.work / "a" / "b"
    deep.mkdir(parents=True)
    (machine.work / ".git").mkdir()
    (machine.root / "AGENTS.md").write_text("above the root")
    (machine.work / "AGENTS.md").write_bytes(b"\xef\xbb\xbfroot rule\r\nsecond\r\n")
    (machine.work / "a" / "AGENTS.md").symlink_to(machine.root / "AGENTS.md")
    (deep / "AGENTS.md").write_text("deep rule")
    machine.moorage("-p", "go", cwd=deep)
    system = model.requests[0].system
    assert system.index("\nroot rule\nsecond") < system.index("deep rule")
    assert "above the root" not in system


def test_ctrl_c_stops_the_whole_process_tree_and_keeps_the_rounds(machine, model):
    tree = (
        "(sleep 600 & echo $! >orphan); set -m; sleep 600 & echo $! >own; "
        "trap '' TERM; echo $$ >top; wait"
    )
    model.script(shell("echo first"), shell(tree))
    process = machine.start("moorage", *AUTO, "-p", "go", stdin=subprocess.DEVNULL)
    wait_for(lambda: (machine.work / "top").exists() and (machine.work / "top").read_text())
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130
    for name in "orphan", "own", "top":
        wait_for(lambda name=name: is_gone(int((machine.work / name).read_text())))
    machine.moorage("-c", "-p", "and now?")
    first, second = model.requests[-1].texts("result")
    assert first == "first\n" and second.endswith("[Interrupted: the user stopped it here.]")


def test_control_sequences_stay_text(machine, model):
    model.script(
        shell("printf '\\033]0;x\\007'; false # \x1b[2J"), Reply("\x1b]52;c;AAAA\x07 \x9b2J")
    )
    run = machine.moorage(*AUTO, "-p", "\x1b[31mred")
    shown = machine.moorage("sessions", "show", only_session(machine).stem)
    printed = run.stdout + run.stderr + shown.stdout + machine.moorage("sessions").stdout
    assert "\\x1b]52" in run.stdout and "\\x1b]52" in shown.stdout
    assert not {"\x1b", "\x07", "\x9b"} & set(printed)


def test_odd_encodings_never_crash(machine, model):
    assert machine.moorage("-p", "é🎉", env={"PYTHONIOENCODING": "ascii"}).stdout == (
        "You said: \\xe9\\U0001f389\n"
    )
    assert machine.moorage("-p", "bad \udcff").stdout == "You said: bad \ufffd\n"
    assert (
        "UTF-8" in machine.moorage("--bg", "--allow", "shell(\udcff)", "-p", "x", status=2).stderr
    )


def test_a_reader_that_leaves_ends_the_turn_quietly(machine, model):
    model.script(Reply("one two three four", hold=(gate := threading.Event())))
    process = machine.start("moorage", "-p", "count", stdin=subprocess.DEVNULL)
    assert process.stdout.read(7) == "one two"
    process.stdout.close()
    gate.set()
    assert process.wait() == 130
    assert "Traceback" not in process.stderr.read()


def test_no_session_leaves_nothing_on_disk(machine, model):
    def on_disk():
        files = (path for path in machine.root.rglob("*") if path.is_file())
        return {path: path.read_bytes() for path in files}

    machine.moorage("--no-session", "-p", "secret")
    assert not on_disk() and not machine.home.exists()
    machine.moorage("-p", "saved")
    before = on_disk()
    machine.moorage("--no-session", "-r", "-p", "unsaved")
    assert model.requests[-1].texts("user") == ["saved", "unsaved"]
    assert on_disk() == before
    for flag in "--bg", "--pin":
        machine.moorage("--no-session", flag, "-p", "x", status=2)


def test_a_profile_has_its_own_sessions_and_config(machine, model):
    machine.moorage("--profile", "job", "config", "set", "model.name", "theirs")
    machine.moorage("--profile", "job", "-p", "at work", env={"MOORAGE_MODEL": None})
    assert model.requests[0].body["model"] == "theirs"
    assert sessions(machine) == []
    (row,) = sessions(machine, "--profile", "job")
    assert "at work" in machine.moorage("sessions", "--profile=job", "show", row["id"]).stdout
    machine.moorage("-p", "x", env={"MOORAGE_MODEL": None}, status=1)
    machine.moorage("--profile", "../up", "-p", "x", status=2)
