"""This checkout goes on with the first release's sessions, and the latest one with ours."""

import contextlib

import httpx
import pytest

from support import released
from support.conversations import AUTO, shell, until
from support.machine import wait_for
from support.model_server import Refusal, Reply
from support.serving import Serving
from support.terminal import Terminal

pytestmark = [pytest.mark.system, pytest.mark.slow]


def test_an_old_session_keeps_its_api_and_gets_new_tools_at_a_refresh(machine, model):
    released.runner(released.FIRST, machine)("-p", "one")
    machine.moorage("-c", "-p", "two")
    assert (
        model.requests[-1].extends(model.requests[0]) and b"start_job" not in model.requests[-1].raw
    )
    machine.moorage("-c", "-p", "/refresh")
    machine.moorage("-c", "-p", "three")
    assert b"start_job" in model.requests[-1].raw and model.requests[-1].api == "openai"


def test_the_release_follows_and_resumes_one_that_was_steered_undone_and_set_aside(machine, model):
    write = Reply(calls=[("write", {"path": "a", "content": "x"})])
    model.script(write, Reply("Written."), Refusal(400), shell(f"echo live; {until('go')}"))
    machine.moorage(*AUTO, "-p", "one")
    machine.moorage("-c", "-p", "/undo")
    machine.moorage("-c", "-p", "failed", status=1)
    agent = machine.moorage("-c", "--bg", *AUTO, "-p", "two").stdout.strip()
    wait_for((machine.work / "go.reached").exists)
    machine.moorage("agents", "reply", agent, "steered")
    follower = machine.start(
        *released.command_of(released.LATEST, machine), "agents", "logs", "-f", agent
    )
    while "● shell" not in follower.stdout.readline():
        assert follower.poll() is None
    (machine.work / "go").touch()
    assert "You said: steered" in follower.stdout.read() and follower.wait() == 0

    before = model.requests[-1]
    released.runner(released.LATEST, machine)("-c", "-p", "three")
    machine.moorage("-c", "-p", "/resend")
    assert model.requests[-1].extends(model.requests[-2]) and model.requests[-2].extends(before)
    assert model.requests[-1].prompt == "failed"


@pytest.mark.registry
def test_our_terminal_joins_a_turn_on_a_release_and_loses_nothing_typed(machine, model, both):
    model.script(shell(until("go")))
    agent = machine.run(both[0].copy, "--bg", *AUTO, "-p", "old").stdout.strip()
    terminal = Terminal(machine, "agents", "attach", agent, *AUTO).sees("● shell")
    terminal.enter("next").sees("next")
    (machine.work / "go").touch()
    if both[0].version == "0.1.0":  # which cannot be steered, so the text comes back
        terminal.sees("You said: old").sees("> next").enter("")
    terminal.sees("You said: next").ready()
    terminal.quit()
    assert model.requests[-1].prompt == "next"


def test_the_release_takes_up_a_session_with_jobs_and_a_redo(machine, model):
    calls = [("write", {"path": "a", "content": "x"}), ("start_job", {"command": "true"})]
    model.script(Reply(calls=calls))
    machine.moorage(*AUTO, "-p", "one")
    for command in "/undo", "/redo":
        machine.moorage("-c", "-p", command)
    release = released.runner(released.LATEST, machine)
    assert "a is removed" in release("-c", "-p", "/undo").stdout
    assert "damaged" not in release("-c", "-p", "two").stderr
    assert model.requests[-1].extends(model.requests[-2])
    assert "an older version" in machine.moorage("-c", "-p", "/redo", status=1).stderr


@pytest.mark.registry
def test_the_server_restarts_on_the_other_version_and_back(machine, neighbours):
    def serves(code):
        token = (machine.home / "serve" / "token").read_text().strip()
        serving.authorization = {"authorization": f"Bearer {token}"}
        with contextlib.suppress(httpx.TransportError):
            return serving.request("GET", "/api/sessions").json().get("version") == code.version

    old, new = neighbours
    old.install_itself(machine)
    serving = Serving(machine)
    for code, words in (new, ["update", "--from", new.wheel]), (old, ["rollback"]):
        machine.moorage(*words)
        serving.post("update")
        wait_for(lambda code=code: serves(code))
