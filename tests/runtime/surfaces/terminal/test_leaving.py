"""A terminal that is lost or left, and the other conversations that it tells of."""

import signal

import pytest

from support.conversations import AUTO, agents, is_gone, sessions, shell, until
from support.machine import wait_for
from support.model_server import Reply
from support.terminal import CTRL_C, ENTER, UP, Terminal

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("arguments", "how"),
    [(["go on"], "closed"), (["go on"], "killed"), (["-p", "go on"], "closed")],
)
def test_a_turn_whose_terminal_is_lost_goes_on_in_the_background(machine, model, arguments, how):
    machine.moorage("-p", "an older conversation")
    model.script(shell(f"{until('go')}; echo whole"))
    terminal = Terminal(machine, *AUTO, *arguments).sees("shell")
    wait_for((machine.work / "go.reached").exists)
    session = sessions(machine)[0]["id"]
    other = Terminal(machine, "agents", "attach", session).sees("working")
    if how == "closed":
        terminal.process.ptyproc.fileobj.close()
    else:
        terminal.process.kill(signal.SIGKILL)
    wait_for(lambda: session in agents(machine))
    back = Terminal(machine, "-r", "last").sees("working")
    (machine.work / "go").touch()
    other.sees("You said: go on")
    back.sees("You said: go on")
    assert model.requests[-1].results == ["whole\n"]


def test_quitting_stops_the_turn_and_its_process(machine, model):
    model.script(shell(f"echo $$ >pid; {until('never')}"))
    terminal = Terminal(machine, *AUTO, "go on").sees("shell")
    wait_for((machine.work / "never.reached").exists)
    pids = sessions(machine)[0]["pid"], int((machine.work / "pid").read_text())
    assert terminal.enter("/quit").ends() == 0
    wait_for(lambda: all(map(is_gone, pids)))
    assert sessions(machine)[0]["state"] == "stopped" and not agents(machine)


def test_a_job_runs_on_while_the_terminal_is_elsewhere(machine, model):
    model.script(Reply(calls=[("start_job", {"command": "sleep 600", "wait": 0})]))
    terminal = Terminal(machine, *AUTO, "serve it").sees("You said").ready()
    terminal.enter("/new other words").sees("job 1: sleep 600").sees("You said: other").ready()
    terminal.enter("/agents").sees("Find:").press("serve it").press(ENTER).sees("1 job ·")
    terminal.enter("/jobs").sees("job 1, running").enter("/quit").sees("stopped job 1").ends()
    wait_for(lambda: not any(row["pid"] for row in sessions(machine)))


def test_last_passes_over_an_agent_at_work_of_which_the_status_line_tells(machine, model):
    machine.moorage("-p", "my conversation")
    model.script(shell("true"))
    agent = machine.moorage("--bg", "-p", "the agent's task").stdout.strip()
    terminal = Terminal(machine, "-r", "last").sees("You said: my conversation")
    terminal.sees("1 agent blocked: /agents")
    Terminal(machine, "-r", agent).sees("Allow shell(true)?").enter("y").sees("You said").quit()
    terminal.sees("1 agent done: /agents").quit()


def test_earlier_input_belongs_to_its_project_and_goes_with_its_session(machine, model):
    machine.moorage("-p", "older words")
    machine.moorage("-p", "another project's", cwd=machine.user)
    terminal = Terminal(machine).ready().enter("doomed words").sees("You said")
    terminal.ready().enter("/rename doomed title").sees("renamed").quit()
    Terminal(machine).ready().press(UP).sees("> /rename doomed").press(CTRL_C).quit()
    machine.moorage("sessions", "delete", "last")
    Terminal(machine).ready().press(UP).sees("> older words").press(CTRL_C).quit()
    assert not any(b"doomed" in x.read_bytes() for x in machine.home.rglob("*") if x.is_file())
