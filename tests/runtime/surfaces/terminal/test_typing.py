"""Nothing typed is lost, and nothing is approved unseen. On a real pseudo-terminal."""

import threading
import time

import pytest

from support.conversations import AUTO, is_gone, sessions, shell, until
from support.machine import wait_for
from support.model_server import Reply
from support.terminal import CTRL_C, CTRL_D, ENTER, ESCAPE, UP, Terminal

pytestmark = pytest.mark.slow


def held_call(command):
    return Reply("About to ask", [("shell", {"command": command})], hold=threading.Event())


def test_a_message_steers_the_turn_and_can_be_taken_back(machine, model):
    model.script(shell(f"seq 7001 7003; {until('go')}"))
    terminal = Terminal(machine, *AUTO).ready().enter("start").sees("7002\n  7003\n  running for")
    terminal.enter("use tabs").sees("waiting: use tabs").press(UP).sees("> use tabs")
    terminal.enter(", not spaces").sees("waiting: use tabs, not spaces")
    (machine.work / "go").touch()
    terminal.sees("You said: use tabs, not spaces").quit()
    assert model.requests[-1].texts("user") == ["start", "use tabs, not spaces"]
    assert len(model.requests) == 2 and b"\a" in terminal.raw


def test_esc_ends_the_turn_and_keeps_what_was_seen_and_typed(machine, model):
    model.script(shell(f"seq 7001 7003; {until('never')}"))
    terminal = Terminal(machine, *AUTO).ready().enter("start").sees("7003\n  running for")
    terminal.enter("wait").sees("waiting: wait").press(ESCAPE).sees("interrupted").sees("> wait")
    terminal.press(ENTER).sees("You said: wait").quit()
    assert model.requests[-1].texts("result")[0].startswith("7001\n7002\n7003\n")


def test_keys_typed_as_a_question_comes_stay_in_the_draft(machine, model):
    model.script(reply := held_call("touch made"))
    terminal = Terminal(machine).ready().enter("start").sees("About to").press("sa").sees("> sa")
    reply.hold.set()
    terminal.sees("a question waits").press("y").sees("Allow shell(touch made)?")
    assert terminal.text.splitlines()[-2] == "y/n/a/s:"
    terminal.enter("n").sees("You said: start").sees("> say").press(CTRL_C).quit()
    assert not (machine.work / "made").exists()


@pytest.mark.parametrize("one_shot", [False, True])
def test_a_yes_typed_ahead_answers_nothing(machine, model, one_shot):
    model.script(reply := held_call("touch made"))
    terminal = Terminal(machine, *["-p"] * one_shot, "do it").sees("About to").enter("y")
    terminal.sees("About toy" if one_shot else "waiting: y")
    reply.hold.set()
    terminal.sees("Allow shell(touch made)?")
    time.sleep(0.5)
    terminal.enter("no").sees("You said")
    assert not (machine.work / "made").exists()


def test_a_yes_typed_before_an_attach_answers_nothing(machine, model):
    model.script(shell("touch made"))
    agent = machine.moorage("--bg", "-p", "go").stdout.strip()
    machine.moorage("agents", "wait", agent, status=3)
    terminal = Terminal(machine, "agents", "attach", "last").enter("y").sees("Allow shell")
    terminal.enter("no").sees("You said")
    assert not (machine.work / "made").exists()


def test_a_path_an_indent_and_a_mistyped_command_are_kept(machine, model):
    terminal = Terminal(machine).ready()
    typed = ["/tmp is full", "/usr/bin/env", "/healthz gives 500", "    a = 1\n    b = 2", "a\nb"]
    for count, keys in enumerate([*typed[:3], f"\x1b[200~{typed[3]}\x1b[201~", typed[4]], 1):
        terminal.enter(keys).sees("You said", count).ready()
    assert model.requests[-1].texts("user") == typed
    terminal.enter("/renam a long title").sees("did you mean /rename?").sees(
        "> /renam a long title"
    )
    terminal.press(CTRL_C).quit()


def test_ctrl_d_asks_before_it_ends_a_turn_and_keeps_what_waited(machine, model):
    model.script(shell(until("never")))
    terminal = Terminal(machine, *AUTO).ready().enter("start").sees("running for")
    terminal.enter("for later").sees("waiting: for later").press(CTRL_D).sees("Ctrl-D again")
    assert sessions(machine)[0]["state"] == "running"
    assert terminal.press(CTRL_D).sees("not sent: for later").ends() == 0
    assert "not sent: for later" in machine.moorage("sessions", "show", "last").stdout


@pytest.mark.parametrize("leave", ["/bg", "/new"])
def test_a_waiting_message_goes_along_into_the_background(machine, model, leave):
    model.script(shell(until("go")))
    terminal = Terminal(machine, *AUTO).ready().enter("start").sees("running for")
    terminal.enter("and then this").sees("waiting:").enter(leave).sees("goes on in the background")
    (machine.work / "go").touch()
    machine.moorage("agents", "wait", "last")
    assert model.requests[-1].texts("user") == ["start", "and then this"]


def test_a_strict_terminal_stays_strict_in_an_auto_agent(machine, model):
    machine.moorage("agents", "wait", machine.moorage("--bg", *AUTO, "-p", "done").stdout.strip())
    wait_for(lambda: not sessions(machine)[0]["pid"])
    model.script(shell("touch made"))
    terminal = Terminal(machine, "--permissions", "strict").ready().enter("/agents").sees("[agent]")
    terminal.press(ENTER).sees("You said: done").ready().sees("strict · ").enter("make it")
    terminal.sees("Refused").sees("You said: make it").ready()

    model.script(shell(until("go")), shell("touch made"))
    machine.moorage("--bg", *AUTO, "-p", "running")
    terminal.enter("/agents").sees("[agent] running").enter("running").sees("running for")
    terminal.sees("auto · ").enter("steer").sees("now this terminal's: strict")
    (machine.work / "go").touch()
    terminal.sees("Refused", 2).sees("You said: steer").quit()
    assert not (machine.work / "made").exists()


def test_files_complete_and_the_users_own_command_reaches_the_model(machine, model):
    (machine.work / "src").mkdir()
    (machine.work / "src" / "parser.py").write_text("the file's text\n")
    terminal = Terminal(machine, "--permissions", "strict").ready()
    terminal.enter("!expr 6 \\* 7").sees("You ran: expr").sees("  42").ready()
    assert not model.requests
    terminal.press("explain @pars").sees("src/parser.py").press("\t").sees("@src/parser.py")
    terminal.enter(" now").sees("You said").ready()
    prompt = model.requests[-1].prompt
    assert prompt.startswith("explain @src/parser.py now")
    assert "the file's text" in prompt and "\n42" in prompt
    terminal.quit()


def test_the_small_commands(machine, model):
    model.script(Reply(calls=[("start_job", {"command": "echo $$ >pid; sleep 600", "wait": 0.2})]))
    terminal = Terminal(machine, "serve it up").sees("save: ").enter("yes please").sees("You said")
    terminal.ready().sees("1 job").enter("/jobs").sees("job 1, running")
    terminal.enter("/rename The server").sees("renamed").enter("/model other").sees("other at")
    terminal.enter("/permissions strict").sees("mode: strict").enter("/export out.md").sees("wrote")
    terminal.enter("/status").sees("The server", 2).sees("1 running").ready()
    assert (machine.work / "out.md").read_text().startswith("# The server\n\n## You\n\nserve it up")
    terminal.press(CTRL_D).sees("stop 1 job?").enter("/new afresh").sees("You said: afresh").ready()
    assert model.requests[-1].texts("user") == ["afresh"] and "strict · " in terminal.text
    assert "These go on until you leave" in terminal.text
    job = int((machine.work / "pid").read_text())
    assert not is_gone(job)
    terminal.press(CTRL_D).sees("stop 1 job?", 2).press(CTRL_D).sees("stopped job 1").ends()
    wait_for(lambda: is_gone(job))
