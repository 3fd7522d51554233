"""Commands that run beside a conversation, and end with it."""

import os
import signal

import pytest

from support.conversations import AUTO, is_gone, sessions, shell, until
from support.machine import wait_for
from support.model_server import Reply


def pid_in(machine, name):
    return int(wait_for(lambda: (path := machine.work / name).exists() and path.read_text()))


def test_a_job_is_started_read_and_stopped(machine, run):
    command = f"sleep 600 & echo $! >child; echo up; {until('go')}; echo later; wait"
    first = run("start_job", command=command, wait=0)
    wait_for((machine.work / "go.reached").exists)
    (machine.work / "go").touch()
    read = []
    wait_for(lambda: read.append(run("read_job", job=1)) or "later" in read[-1])
    assert "".join([first, *read]).count("up") == 1 and read[-1].endswith("[Job 1: running.]")
    assert run("stop_job", job=1).endswith("[Job 1: stopped.]")
    wait_for(lambda: is_gone(pid_in(machine, "child")))
    assert run("start_job", command="exit 4", wait=60) == "[Job 2: exit status 4.]"


@pytest.mark.slow
@pytest.mark.parametrize("how", ["stop", "kill", "end"])
def test_what_a_command_left_running_ends_with_the_conversation(machine, model, how):
    job = Reply(calls=[("start_job", {"command": "echo $$ >job; sleep 602", "wait": 0})])
    model.script(shell("sleep 601 & echo $! >stray"), job, shell(until("go")))
    agent = machine.moorage("--bg", *AUTO, "-p", "go").stdout.strip()
    wait_for((machine.work / "go.reached").exists)
    assert "is job 1" in model.requests[-1].results[0]
    pids = pid_in(machine, "stray"), pid_in(machine, "job")
    assert not any(map(is_gone, pids))
    if how == "stop":
        machine.moorage("agents", "stop", agent)
    elif how == "kill":
        os.kill(sessions(machine)[0]["pid"], signal.SIGKILL)
    else:
        (machine.work / "go").touch()
    wait_for(lambda: all(map(is_gone, pids)))
