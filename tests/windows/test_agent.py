"""The agent's shell, jobs, paths and pipe on Windows."""

import contextlib
import ctypes
import json
import shutil
import sys
import threading

import httpx
import psutil
import pytest

from moorage_runtime import tools
from moorage_runtime.base.interrupts import Interrupts
from moorage_runtime.records import ToolUse
from moorage_runtime.tools import secret_files
from moorage_runtime.tools.action import ToolError, Workspace
from moorage_runtime.tools.permissions import Permissions
from moorage_versions.base.home import Home
from support import editions, system
from support.conversations import AUTO, Peer, agents, is_gone, shell, until
from support.machine import wait_for
from support.model_server import Reply
from support.serving import Serving
from support.terminal import CTRL_C, ESCAPE, Terminal

SLEEPER = "import os, sys, time; open(sys.argv[1], 'w').write(str(os.getpid())); time.sleep(600)"


def sleeper(name):
    return f"& '{sys.executable}' -c \"{SLEEPER}\" {name}"


def pid_in(machine, name):
    return int(wait_for(lambda: (path := machine.work / name).exists() and path.read_text()))


@pytest.fixture
def plan(machine):
    workspace = Workspace(machine.work, secret_files=secret_files.globs(Home(machine.home)))
    yield lambda name, **given: tools.parse(ToolUse("1", name, json.dumps(given))).plan(workspace)
    workspace.jobs.stop(*workspace.jobs.running)


def test_the_shell_gives_text_statuses_and_ends_what_it_started(machine, plan):
    def run(name, **given):
        return plan(name, **given).run(Interrupts())

    assert run("shell", command="echo 'é \"漢\" $x' # a comment").strip() == 'é "漢" $x'
    with pytest.raises(ToolError, match="Exit status 7"):
        run("shell", command="cmd /c exit 7")
    with pytest.raises(ToolError, match="Stopped after 8 seconds"):
        run("shell", command=sleeper("slow"), timeout=8)
    assert is_gone(pid_in(machine, "slow"))
    run("start_job", command=f"echo up; {sleeper('job')}", wait=0)
    pid = pid_in(machine, "job")
    assert run("stop_job", job=1) == "up\n\n[Job 1: stopped.]" and is_gone(pid)


def test_no_spelling_of_a_path_gets_past_a_rule(machine, plan):
    (machine.work / "Private Notes").mkdir()
    (machine.work / ".git").mkdir()
    for name in ".env", "Private Notes/diary.txt":
        (machine.work / name).write_text("a secret")
    shutil.copy(system.UV, machine.work / "git.exe")
    rules = Permissions("ask", ["write(*)"], deny=["read(private notes)"], directory=machine.work)

    def verdict(tool, path, **more):
        return rules.decide(tool, plan(tool, path=str(path), **more))

    def short(name):
        found = ctypes.create_unicode_buffer(300)
        assert ctypes.windll.kernel32.GetShortPathNameW(str(machine.work / name), found, 300)
        return found.value

    for path in "PRIVATE NOTES\\Diary.TXT", short("Private Notes/diary.txt"):
        assert verdict("read", path) == "refuse"
    for path in ".ENV", short(".env"):
        assert verdict("read", path) == "ask"
    for path in ".GIT\\config", short(".git") + "\\config", "..\\outside", "\\outside":
        assert verdict("write", path, content="") == "ask"
    assert verdict("write", "src\\new.py", content="") == "run"
    streams = ".env::$DATA", "a.txt:hidden", ".git::$INDEX_ALLOCATION\\config"
    for path in *streams, ".env.", ".git \\config", "nul", f"\\\\?\\{machine.work}\\.env":
        with pytest.raises(ToolError, match="cannot be used"):
            plan("read", path=path)
    found = plan("search", pattern="secret").run(Interrupts())
    assert found.startswith("Private Notes/diary.txt:1:") and "denied: .env" in found


def test_a_killed_agent_takes_its_commands_along_and_a_stop_ends_a_silent_request(machine, model):
    job = Reply(calls=[("start_job", {"command": sleeper("job"), "wait": 0})])
    model.script(job, shell(sleeper("command")))
    agent = machine.moorage("--bg", *AUTO, "-p", "go").stdout.strip()
    pids = pid_in(machine, "job"), pid_in(machine, "command")
    assert "Commands run in" in model.requests[0].system
    row = agents(machine)[agent]
    assert Peer.on_socket(row["socket"]).call("session.attach")["session"] == agent
    psutil.Process(row["pid"]).kill()
    wait_for(lambda: all(map(is_gone, [*pids, row["pid"]])))

    model.script(Reply(["Begun", " never"], hold=(hold := threading.Event())))
    sent = len(model.requests)
    machine.moorage("agents", "continue", agent)
    wait_for(lambda: len(model.requests) > sent)
    machine.moorage("agents", "stop", agent)
    assert agents(machine)[agent]["state"] == "stopped"
    hold.set()


@pytest.mark.registry
def test_a_terminal_and_a_server_take_an_update_and_a_job_comes_along(machine, model):
    editions.install(machine, "1.0")
    job = Reply(calls=[("start_job", {"command": f"{until('go')}; echo later; {sleeper('job')}"})])
    held = [Reply([word, " never"], hold=threading.Event()) for word in ("Begun", "Again")]
    model.script(job, Reply("First done."), *held)
    server = Serving(machine)
    terminal = (
        Terminal(machine, *AUTO, columns=400).sees("0 out").enter("first").sees("First done.")
    )
    terminal.enter("second").sees("Begun").press(CTRL_C).sees("interrupted")
    terminal.enter("more").sees("Again").press(ESCAPE).sees("interrupted", 2)
    before = model.requests[0]
    editions.update(machine, "2.0")

    terminal.sees("ready: /update").enter("/update").sees("moorage 2.0 in")
    (machine.work / "go").touch()
    pid = pid_in(machine, "job")
    model.script(Reply(calls=[editions.WHICH, ("read_job", {"job": 1})]), Reply("Third done."))
    terminal.enter("third").sees("Third done.")
    which, log = model.requests[-1].results[-2:]
    assert model.requests[-1].extends(before) and which.strip() == "code 2.0" and "later" in log
    assert terminal.enter("/quit").ends() == 0
    wait_for(lambda: is_gone(pid))

    assert server.post("update") == {"version": "2.0"}

    def is_back():
        with contextlib.suppress(httpx.TransportError):
            return server.get("update")["build"].startswith("2.0")

    wait_for(is_back)
    model.script(Reply("From the page."))
    server.when(server.begin("hello"), "done")
