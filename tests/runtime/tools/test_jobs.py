"""Commands that run beside a conversation, and end with it."""

import os
import re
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


@pytest.mark.slow
@pytest.mark.parametrize("how", ["stop", "kill"])
def test_no_process_of_a_job_escapes_and_a_resumed_model_is_told(machine, model, how):
    escapes = {
        "group": "timeout 600 sh -c 'echo $$ >group; exec sleep 600' &",
        "daemon": "(setsid sh -c 'echo $$ >daemon; exec sleep 600' >/dev/null 2>&1 &)",
        "deaf": "sh -c 'trap \"\" TERM; echo $$ >deaf; sleep 600' &",
        "bare": "setsid env -i sh -c 'echo $$ >bare; exec sleep 600' & wait",
    }
    job = Reply(calls=[("start_job", {"command": "\n".join(escapes.values()), "wait": 0})])
    model.script(job, shell(until("never")))
    agent = machine.moorage("--bg", *AUTO, "-p", "go").stdout.strip()
    wait_for((machine.work / "never.reached").exists)
    pids = [pid_in(machine, name) for name in escapes]
    if how == "stop":
        machine.moorage("agents", "stop", agent)
    else:
        os.kill(sessions(machine)[0]["pid"], signal.SIGKILL)
    wait_for(lambda: all(map(is_gone, pids)))
    for prompt in "and now?", "again":
        machine.moorage("-r", agent, "-p", prompt)
    told = [re.findall("stopped job 1|Job 1 ended", x) for x in model.requests[-1].texts("user")]
    assert [*map(len, told)] == [0, 1, 0]


@pytest.mark.slow
def test_a_jobs_log_and_its_number_outlast_its_process(machine, model):
    def start(command, wait):
        return Reply(calls=[("start_job", {"command": command, "wait": wait})])

    model.script(start("seq 30", 60), start(f"echo serving; {until('never')}", 0))
    model.script(shell("until [ -e never.reached ]; do sleep 0.1; done; sleep 0.5"))
    machine.moorage(*AUTO, "-p", "go")
    first = machine.moorage("-c", "-p", "/jobs 1").stdout
    assert "exit status 0" in first and "\n  1\n" in first and "\n  30" in first
    model.script(Reply(calls=[("read_job", {"job": 2})]), start("true", 60))
    machine.moorage("-c", *AUTO, "-p", "look")
    assert "Job 2 ended (stopped with its conversation)" in model.requests[-1].prompt
    assert model.requests[-1].results == ["serving\n\n[Job 2: stopped.]", "[Job 3: exit status 0.]"]
