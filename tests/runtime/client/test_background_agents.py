"""Background agents."""

import json
import os
import signal

import psutil
import pytest

from support.conversations import AUTO, agents, is_gone, shell, until
from support.machine import wait_for
from support.model_server import Refusal, Reply


def launch(machine, *flags):
    return machine.moorage("--bg", *flags, "-p", "job").stdout.removesuffix("\n")


@pytest.mark.slow
def test_an_agent_runs_on_its_own_and_is_waited_for(machine, model):
    machine.moorage("-p", "no agent")
    model.script(shell(until("go"), "Starting."))
    run = machine.moorage("--bg", *AUTO, "-p", "job")
    agent = run.stdout.strip()
    assert (run.stdout, run.stderr) == (f"{agent}\n", "")
    (row,) = agents(machine).values()
    assert (row["id"], row["state"], row["directory"]) == (agent, "running", str(machine.work))
    assert os.getsid(row["pid"]) == row["pid"]
    assert (
        "still running"
        in machine.moorage("agents", "wait", agent, "--timeout", 0.1, status=1).stderr
    )
    follower = machine.start("moorage", "agents", "logs", "-f", agent)
    while "● shell" not in follower.stdout.readline():
        assert follower.poll() is None
    (machine.work / "go").touch()
    assert machine.moorage("agents", "wait", agent, cwd=machine.user).stdout == "done\n"
    assert "You said: job" in follower.stdout.read() and follower.wait() == 0
    wait_for(lambda: is_gone(row["pid"]))
    assert "Starting." in machine.moorage("agents", "logs", agent).stdout
    assert "is done" in machine.moorage("agents", "continue", agent, status=1).stderr

    model.script(shell("pwd -P"))
    machine.moorage("agents", "reply", agent, "one", "more", cwd=machine.user)
    machine.moorage("agents", "wait", agent)
    assert (model.requests[-1].prompt, model.requests[-1].results) == (
        "one more",
        [f"{machine.work}\n"],
    )


@pytest.mark.slow
def test_an_agent_blocks_instead_of_being_denied(machine, model):
    model.script(shell("touch made"), Reply(calls=[("ask_user", {"question": "Colour?"})]))
    run = machine.moorage("--bg", "-p", "job")
    assert "will block" in run.stderr
    agent = run.stdout.strip()
    assert (
        machine.moorage("agents", "wait", agent, status=3).stdout == "blocked: shell(touch made)\n"
    )
    assert agents(machine)[agent]["state"] == "blocked" and not (machine.work / "made").exists()
    machine.moorage("agents", "reply", agent, "yes")
    assert "Colour?" in machine.moorage("agents", "wait", agent, status=3).stdout
    machine.moorage("agents", "reply", agent, "blue")
    machine.moorage("agents", "wait", agent)
    assert model.requests[-1].results == ["[No output.]", "blue"]


@pytest.mark.slow
def test_a_stopped_killed_or_failed_agent_goes_on_from_its_last_round(machine, model):
    model.script(
        shell("echo 1 >>log"), shell(f"echo $$ >pid; {until('a')}"), shell(until("b")), Refusal(400)
    )
    agent = launch(machine, *AUTO)
    wait_for((machine.work / "a.reached").exists)
    machine.moorage("agents", "stop", agent)
    assert is_gone(int((machine.work / "pid").read_text()))
    assert machine.moorage("agents", "wait", agent, status=1).stdout.startswith("stopped")
    assert "was not running" in machine.moorage("agents", "stop", agent).stdout

    machine.moorage("agents", "continue", agent)
    wait_for((machine.work / "b.reached").exists)
    os.kill(agents(machine)[agent]["pid"], signal.SIGKILL)
    assert machine.moorage("agents", "wait", agent, status=1).stdout.startswith("failed: died")
    assert "killed, or the machine restarted" in machine.moorage("agents").stdout

    machine.moorage("agents", "continue", agent)
    assert "answered 400" in machine.moorage("agents", "wait", agent, status=1).stdout
    machine.moorage("agents", "continue", agent)
    machine.moorage("agents", "wait", agent)
    assert [text[:11] for text in model.requests[-1].results] == [
        "[No output.",
        "[Interrupte",
        "Interrupted",
    ]
    assert (machine.work / "log").read_text() == "1\n"
    lines = machine.moorage("agents", "logs", "--json", agent).stdout.splitlines()
    assert json.loads(lines[-1])["outcome"] == "done"


def test_a_shutdown_stops_an_agent_cleanly(machine, model):
    model.script(shell(until("never")))
    agent = launch(machine, *AUTO)
    wait_for((machine.work / "never.reached").exists)
    os.kill(pid := agents(machine)[agent]["pid"], signal.SIGTERM)
    wait_for(lambda: is_gone(pid))
    assert agents(machine)[agent]["state"] == "stopped"
    assert not list(machine.home.glob("live/*"))


@pytest.mark.slow
def test_deleting_a_blocked_agents_file_ends_it(machine, model):
    model.script(shell("true"))
    agent = launch(machine)
    machine.moorage("agents", "wait", agent, status=3)
    row = agents(machine)[agent]
    assert "agents stop" in machine.moorage("sessions", "delete", agent, status=1).stderr
    os.unlink(row["path"])
    wait_for(lambda: agents(machine) == {} and not list(machine.home.rglob(f"{agent}*")))
    wait_for(lambda: is_gone(row["pid"]))


@pytest.mark.slow
def test_a_launch_that_cannot_work_fails_at_once(machine, model):
    assert "not a pattern" in machine.moorage("--bg", "--allow", "?", "-p", "x", status=2).stderr
    machine.moorage("--bg", status=2)
    machine.moorage("--bg", "-p", "x", env={"MOORAGE_MODEL": None}, status=1)
    assert agents(machine) == {} and not list(machine.home.glob("live/*"))


@pytest.mark.slow
def test_an_agent_does_not_keep_the_requests_that_it_has_sent(machine, model):
    question = Reply(calls=[("ask_user", {"question": "Go on?"})])
    model.script(question, *[shell("true")] * 60, question)
    agent = machine.moorage("--bg", *AUTO, "-p", "job", input="word " * 200_000).stdout.strip()

    def megabytes_when_blocked():
        machine.moorage("agents", "wait", agent, status=3)
        return psutil.Process(agents(machine)[agent]["pid"]).memory_info().rss / 1e6

    before = megabytes_when_blocked()
    machine.moorage("agents", "reply", agent, "yes")
    assert megabytes_when_blocked() - before < 15
    assert len(model.requests) == 62
