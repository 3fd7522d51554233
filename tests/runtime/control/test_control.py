"""The control protocol, spoken by a client that shares no code with the product."""

import os
import signal
import stat
import threading
from pathlib import Path

import pytest

from moorage_runtime import __version__
from moorage_runtime.control.server import MAX_BACKLOG
from support.conversations import Peer, is_gone, sessions, shell, until
from support.machine import wait_for
from support.model_server import Reply


@pytest.fixture
def peer(machine, model):
    return Peer.on_stdio(machine)


@pytest.mark.slow
def test_a_conversation_from_handshake_to_resume(machine, model, peer):
    greeting = peer.call("initialize", protocol=99, unheard_of=True)
    assert (greeting["protocol"], greeting["version"]) == (1, __version__)
    status = peer.call("session.create", directory=str(machine.user))
    session = status["session"]
    model.script(shell("pwd -P"))
    begun = peer.call("session.prompt", session=session, text="where?")
    assert peer.next_event("turn")["seq"] == begun["seq"]
    question = peer.next_event("question")
    assert peer.ask("session.prompt", session=session, text="too")["error"]["code"] == 2
    peer.call("session.answer", session=session, question=question["seq"], text="yes")
    assert "error" in peer.ask(
        "session.answer", session=session, question=question["seq"], text="no"
    )
    assert peer.next_event("end")["outcome"] == "done"
    assert model.requests[-1].results == [f"{machine.user}\n"]
    assert peer.call("session.list", directory=str(machine.work))["sessions"] == []
    assert [row["pid"] for row in peer.call("session.list")["sessions"]] == [status["pid"]]
    assert peer.ask("session.create", session=session)["error"]["code"] == 2

    peer.call("session.detach", session=session)
    wait_for(lambda: is_gone(status["pid"]))
    message = peer.ask("session.resume", session=session)["error"]["message"]
    assert "session.create" in message and "session.attach" in message
    peer.events.clear()
    resumed = peer.call("session.create", session=session[:-1])
    assert (resumed["session"], resumed["totals"]["input"]) == (session, 200)
    assert [event["role"] for event in peer.events if "role" in event] == ["user", "assistant"] * 2


@pytest.mark.everywhere
def test_cancel_and_editing_a_prompt(machine, model, peer):
    session = peer.call("session.create")["session"]
    model.script(Reply("ok"), Reply("a b", hold=threading.Event()))
    peer.call("session.prompt", session=session, text="one")
    peer.next_event("end")
    peer.call("session.prompt", session=session, text="two")
    second = peer.next_event("message")
    peer.next_event("delta")
    peer.call("session.cancel", session=session)
    assert peer.next_event("end") | {"seq": 0, "detail": ""} == {
        "type": "end", "outcome": "interrupted", "partial": "a", "seq": 0, "detail": "",
    }  # fmt: skip
    assert (
        peer.ask("session.prompt", session=session, text="x", replace=5)["error"]["code"] == -32602
    )
    peer.call("session.prompt", session=session, text="2b", replace=second["seq"])
    peer.next_event("end")
    peer.call("session.detach", session=session)
    machine.moorage("-c", "-p", "three")
    assert model.requests[-1].texts("user") == ["one", "2b", "three"]
    assert '"two"' in Path(sessions(machine)[0]["path"]).read_text()


@pytest.mark.everywhere
def test_a_client_that_reconnects_gets_what_it_missed_once_and_in_order(machine, model, peer):
    status = peer.call("session.create", options={"permissions": "auto"})
    model.script(*[Reply("word " * 30, [("shell", {"command": "true"})], pace=0.003)] * 4)
    flaky = Peer.on_socket(status["socket"])
    flaky.call("session.attach")
    peer.call("session.prompt", session=status["session"], text="go")
    seen = []
    while not seen or seen[-1]["type"] != "end":
        while not flaky.events:
            flaky._read()
        seen += flaky.events[:7]
        flaky.close()
        flaky = Peer.on_socket(status["socket"])
        flaky.call("session.attach", after=seen[-1]["seq"])
    peer.next_event("end")
    assert seen == peer.events and len(seen) > 120


def test_a_turn_outlives_its_client_whose_cursor_outlives_the_process(machine, model, peer):
    status = peer.call("session.create", options={"permissions": "auto"})
    model.script(shell(until("go")))
    peer.call("session.prompt", session=status["session"], text="go")
    cursor = peer.next_event("running")["seq"]
    peer.process.kill()
    (machine.work / "go").touch()
    wait_for(lambda: is_gone(status["pid"]))
    later = Peer.on_stdio(machine)
    new = later.call("session.attach", session=status["session"], after=cursor)
    assert [event["type"] for event in later.events] == ["message", "message", "usage", "end"]
    os.kill(new["pid"], signal.SIGKILL)
    assert later.next_other()["params"] == {"session": status["session"]}
    assert later.call("session.attach", session=status["session"])["pid"] != new["pid"]


def test_a_foreground_client_takes_along_only_its_own_turn(machine, model, peer):
    status = peer.call("session.create")
    for owner, outcome in ("other", "done"), ("leaver", "interrupted"):
        model.script(Reply("a b", hold=(gate := threading.Event())))
        leaver = Peer.on_socket(status["socket"])
        leaver.call("session.attach", foreground=True)
        (leaver if owner == "leaver" else peer).call(
            "session.prompt", session=status["session"], text="go"
        )
        peer.next_event("delta")
        leaver.leave()
        gate.set()
        assert peer.next_event("end")["outcome"] == outcome


@pytest.mark.slow
def test_a_client_that_never_reads_is_cut_off_and_stalls_nothing(machine, model, peer):
    status = peer.call("session.create")
    session = status["session"]
    stuck = Peer.on_socket(status["socket"])
    stuck.call("session.attach")
    model.script(Reply(["x" * 100] * (MAX_BACKLOG + 6000)))
    peer.call("session.prompt", session=session, text="go")
    peer.call("session.detach", session=session)
    machine.moorage("agents", "wait", session)
    wait_for(lambda: is_gone(status["pid"]))
    assert b'"end"' not in stuck.reader.read()


@pytest.mark.parametrize("transport", ["stdio", "socket"])
def test_bad_messages_get_errors_and_the_conversation_goes_on(machine, model, peer, transport):
    status = peer.call("session.create")
    if transport == "socket":
        peer = Peer.on_socket(status["socket"])
        peer.call("session.attach")
    head = b'{"jsonrpc":"2.0","id":1,"method":'
    for message, code in [
        (b"{nonsense", -32700),
        (head + b'"\xff"}', -32700),
        (head + b'"initialize","params":' + b"[" * 100_000, -32700),
        (b"[1, 2]", -32600),
        (b'{"id":1,"method":"initialize"}', -32600),
        (b'"' + b"x" * (17 << 20) + b'"', -32600),
        (head + b'"session.fly"}', -32601),
        (head + b'"session.prompt","params":{"text":5}}', -32602),
        (head + b'"session.attach","params":{"session":"../../x"}}', 3),
    ]:
        peer.send(message)
        assert peer.response()["error"]["code"] == code, message[:60]
    peer.send(b'{"jsonrpc":"2.0","method":"a notification gets no response"}')
    peer.call("session.prompt", session=status["session"], text="still there?")
    assert peer.next_event("end")["outcome"] == "done"


@pytest.mark.parametrize("home", ["h", "long " * 40])
def test_the_socket_is_private_however_long_the_home(machine, model, tmp_path_factory, home):
    peer = Peer.on_stdio(
        machine, env={"MOORAGE_HOME": tmp_path_factory.mktemp("h") / home}, umask=0
    )
    status = peer.call("session.create")
    path = Path(status["socket"])
    assert [stat.S_IMODE(x.stat().st_mode) for x in (path, path.parent)] == [0o600, 0o700]
    other = Peer.on_socket(str(path))
    assert other.call("session.attach")["session"] == status["session"]
    other.close()
    peer.writer.close()
    wait_for(lambda: is_gone(status["pid"]))
    assert not path.exists()


def test_a_session_runs_in_its_own_directory_or_not_at_all(machine, model, peer):
    (place := machine.root / "place").mkdir()
    machine.moorage("-p", "one", cwd=place)
    place.rmdir()
    session = sessions(machine, "--all")[0]["id"]
    peer.call("session.attach", session=session, directory=str(machine.work))
    assert "is gone" in peer.ask("session.prompt", session=session, text="two")["error"]["message"]
    assert "does not exist" in peer.ask("session.create", directory=str(place))["error"]["message"]
    assert len(model.requests) == 1
