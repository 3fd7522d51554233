"""MCP servers, over stdio and HTTP."""

import json
import socket

import pytest

from support import editions, mcp_server
from support.conversations import AUTO, configure, shell
from support.model_server import Reply
from support.terminal import Terminal

pytestmark = pytest.mark.slow
OWN = f"[mcp.own]\ncommand = {json.dumps(mcp_server.COMMAND)}\nstart_timeout = 120\n"


def call(tool, **arguments):
    return Reply(calls=[(f"mcp__{tool}", arguments)])


def offered(request):
    names = (tool["function"]["name"] for tool in request.body["tools"])
    return [name.removeprefix("mcp__") for name in names if name.startswith("mcp__")]


@pytest.mark.everywhere
def test_a_tool_needs_permission_and_its_schema_is_frozen_until_a_refresh(machine, model):
    configure(machine, OWN)
    model.script(call("own__add", a=1, b=2), call("own__add", a=1, b=2))
    machine.moorage("-p", "add", status=3)
    (machine.work / "more-tools").touch()
    machine.moorage("-c", "--allow", "mcp__own__*", "-p", "/retry")
    assert model.requests[-1].results[-1] == "3"
    assert model.requests[-1].extends(model.requests[0])
    assert offered(model.requests[-1]) == ["own__add", "own__crash", "own__wait"]
    machine.moorage("-c", "-p", "/refresh")
    machine.moorage("-c", "-p", "again")
    assert "own__extra" in offered(model.requests[-1])


def test_a_server_over_http(machine, model):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        machine.start(*mcp_server.COMMAND, listener.fileno(), pass_fds=[listener.fileno()])
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
    configure(machine, f"[mcp.far]\nurl = '{url}'\nstart_timeout = 120\n")
    model.script(call("far__add", a=20, b=22))
    machine.moorage(*AUTO, "-p", "add")
    assert model.requests[-1].results == ["42"]


def test_a_dead_or_slow_server_gives_a_message_and_blocks_nothing_else(machine, model):
    absent = "[mcp.absent]\ncommand = ['no-such-program']\n"
    mute = "[mcp.mute]\ncommand = ['sleep', '600']\nstart_timeout = 1\n"
    configure(machine, f"{OWN}timeout = 3\n{absent}{mute}")
    model.script(call("own__crash"), call("own__add", a=1, b=1), call("own__wait", seconds=600))
    model.script(shell("echo still here"))
    said = machine.moorage(*AUTO, "-p", "go").stderr
    assert "server absent failed" in said and "server mute gave no list of tools in 1 s" in said
    crashed, added, waited, shelled = model.requests[-1].results
    assert "failed" in crashed and "no answer in 3 seconds" in waited
    assert (added, shelled) == ("2", "still here\n")


@pytest.mark.registry
def test_a_whole_day_with_a_real_server_that_moorage_installed(machine, model):
    editions.install(machine, "1.0")
    machine.moorage("install", "mcp-server-time")
    (build,) = machine.builds("mcp-server-time")
    configure(machine, "[mcp.time]\ncommand = ['mcp-server-time']\nstart_timeout = 120\n")
    ask = call("time__get_current_time", timezone="Asia/Tokyo")
    job = Reply(calls=[("start_job", {"command": "while :; do echo tick; sleep 0.2; done"})])
    model.script(
        job, ask, Reply("First done."), ask, Reply(calls=[("read_job", {"job": 1, "wait": 1})])
    )
    terminal = Terminal(machine, *AUTO).ready().enter("one").sees("First done.").ready()
    assert "+09:00" in model.requests[-1].results[-1]

    machine.moorage("update", "mcp-server-time", "--with", "iniconfig")
    editions.update(machine, "2.0")
    assert machine.active("mcp-server-time") != build and build.exists()
    terminal.enter("/update").sees("moorage 2.0 in").ready().enter("two").sees("You said: two")
    time, log = model.requests[-1].results
    assert "+09:00" in time and log.endswith("tick\n\n[Job 1: running.]")
    assert model.requests[-1].extends(model.requests[0])
    editions.prune(machine)
    assert build.exists() and machine.versions() == ["2.0"]
    assert terminal.ready().enter("/quit").ends() == 0
