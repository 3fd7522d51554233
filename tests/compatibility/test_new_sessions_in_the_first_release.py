"""The first release opens, follows and continues sessions that hold what it does not know."""

import pytest

from support import released
from support.conversations import AUTO, only_session, shell, until
from support.machine import wait_for
from support.model_server import Refusal, Reply
from support.terminal import Terminal

pytestmark = [pytest.mark.system, pytest.mark.slow]


@pytest.fixture
def old(machine):
    command = released.command_of_the_first_release(machine)
    return lambda *arguments, **options: machine.run(*command, *arguments, **options)


def test_it_does_not_damage_a_session_of_the_responses_api(machine, model, old):
    model.script(Reply("Hello.", thinking="Hm."))
    machine.moorage("--api", "responses", "-p", "one")
    before = only_session(machine).read_bytes()
    assert "Hello." in old("sessions", "show", only_session(machine).stem).stdout
    assert "'responses' is not an API" in old("-c", "-p", "two", status=1).stderr
    assert only_session(machine).read_bytes() == before
    machine.moorage("-c", "-p", "two")
    assert model.requests[-1].extends(model.requests[0]) and len(model.requests) == 2


def test_its_own_session_keeps_its_api_and_gets_new_tools_at_a_refresh(machine, model, old):
    old("-p", "one")
    machine.moorage("-c", "-p", "two")
    assert (
        model.requests[-1].extends(model.requests[0]) and b"start_job" not in model.requests[-1].raw
    )
    machine.moorage("-c", "-p", "/refresh")
    machine.moorage("-c", "-p", "three")
    assert b"start_job" in model.requests[-1].raw and model.requests[-1].api == "openai"


def test_it_attaches_to_and_resumes_one_that_was_steered_undone_and_set_aside(machine, model, old):
    write = Reply(calls=[("write", {"path": "a", "content": "x"})])
    model.script(write, Reply("Written."), Refusal(400), shell(f"echo live; {until('go')}"))
    machine.moorage(*AUTO, "-p", "one")
    machine.moorage("-c", "-p", "/undo")
    machine.moorage("-c", "-p", "failed", status=1)
    agent = machine.moorage("-c", "--bg", *AUTO, "-p", "two").stdout.strip()
    wait_for((machine.work / "go.reached").exists)
    machine.moorage("agents", "reply", agent, "steered")
    follower = machine.start(
        *released.command_of_the_first_release(machine), "agents", "logs", "-f", agent
    )
    while "● shell" not in follower.stdout.readline():
        assert follower.poll() is None
    (machine.work / "go").touch()
    assert "You said: steered" in follower.stdout.read() and follower.wait() == 0

    before = model.requests[-1]
    old("-c", "-p", "three")
    machine.moorage("-c", "-p", "/resend")
    assert model.requests[-1].extends(model.requests[-2]) and model.requests[-2].extends(before)
    assert model.requests[-1].prompt == "failed"


@pytest.mark.registry
def test_a_conversation_on_it_gets_a_message_after_its_turn(machine, model, both):
    model.script(shell(until("go")))
    agent = machine.run(both[0].copy, "--bg", *AUTO, "-p", "old").stdout.strip()
    terminal = Terminal(machine, "agents", "attach", agent, *AUTO).sees("● shell")
    terminal.enter("/diff").sees("which has no /diff").enter("next").sees("waiting: next")
    (machine.work / "go").touch()
    terminal.sees("You said: next").ready()
    strict = Terminal(machine, "agents", "attach", agent, "--permissions", "strict").ready()
    strict.enter("wider").sees("cannot become this terminal's strict")
    terminal.quit()
    assert model.requests[-1].prompt == "next"
