"""What was typed, seen or done outlasts a failure and a stop."""

import re
import threading

import pytest

from moorage_runtime import records as r
from moorage_runtime.sessions.questions import permission_verdict, resolve_choice
from support.conversations import AUTO, Peer, configure, shell, until
from support.machine import wait_for
from support.model_server import ModelServer, Refusal, Reply


@pytest.fixture
def peer(machine, model):
    """Its `do` calls a method of its one conversation."""
    made = Peer.on_stdio(machine)
    session = made.call("session.create", directory=str(machine.work))["session"]
    made.do = lambda method, **params: made.call(f"session.{method}", session=session, **params)
    return made


@pytest.mark.slow
def test_a_failed_turn_is_set_aside_and_the_model_learns_which_files_it_changed(machine, model):
    machine.moorage("-p", "one")
    model.script(Reply(calls=[("write", {"path": "a", "content": "x"})]), Refusal(400, "no luck"))
    machine.moorage("-c", *AUTO, "-p", "the poisonous prompt", status=1)
    machine.moorage("-c", "-p", "three")
    assert b"poisonous" not in model.requests[-1].raw
    assert f"changed {machine.work / 'a'}" in model.requests[-1].prompt
    shown = machine.moorage("sessions", "show", "last").stdout
    assert "not sent: the poisonous prompt" in shown and "called write a" in shown
    assert "> three\n\nYou said" in shown

    assert "+x" in machine.moorage("-c", "-p", "/diff").stdout
    machine.moorage("-c", "-p", "/resend")
    assert model.requests[-1].extends(model.requests[-2])
    assert model.requests[-1].results == ["Created a."]
    assert "not sent" not in machine.moorage("sessions", "show", "last").stdout


@pytest.mark.slow
def test_a_session_says_which_server_it_uses_and_how_to_change_that(machine, model):
    machine.env.pop("MOORAGE_BASE_URL")
    with ModelServer(lambda _: Refusal(404)) as wrong:
        configure(machine, f"[model]\nbase_url = '{wrong.url}'\n")
        machine.moorage("-p", "hello", status=1)
        machine.moorage("config", "set", "model.base_url", model.url)
        said = machine.moorage("-c", "-p", "/retry", status=1).stderr
    assert f"uses scripted at {wrong.url}" in said and "send:  /model default" in said
    assert model.url in machine.moorage("-c", "-p", "/model default").stdout
    assert machine.moorage("-c", "-p", "/retry").stdout == "You said: hello\n"


def test_a_stop_keeps_the_text_and_says_which_call_never_ran(model, peer):
    model.script(Reply("seen unseen", hold=threading.Event()), shell("touch made"))
    for prompt, event in ("one", "delta"), ("two", "question"):
        peer.do("prompt", text=prompt)
        peer.next_event(event)
        peer.do("cancel")
        peer.next_event("end")
    assert "The user saw this:\nseen" in model.requests[-1].prompt
    peer.do("prompt", text="three")
    peer.next_event("end")
    assert model.requests[-1].texts("result")[0].startswith("Not run")


@pytest.mark.parametrize(
    ("choices", "typed", "meant"),
    [
        (["4", "8", "16"], "2", "2"),
        (["4", "8", "16"], "b", "8"),
        (["3.12", "3.13"], "1", "1"),
        (["1 file", "a folder"], "a", "a"),
        (["red", "blue"], "2", "blue"),
    ],
)
def test_an_answer_is_taken_for_a_label_only_where_it_can_mean_nothing_else(choices, typed, meant):
    assert resolve_choice(r.Question("question", "?", "c", choices=choices), typed) == meant


@pytest.mark.parametrize(
    ("typed", "verdict"),
    [
        *((x, "yes") for x in ["yes please", "Yes.", "OK, go ahead", "sure, thanks"]),
        *((x, None) for x in ["yes, but not on main", "yesterday's build", "ok?"]),
        ("no thanks", "no"),
        ("yes, always", "always"),
    ],
)
def test_a_permission_is_read_as_people_give_it(typed, verdict):
    assert permission_verdict(typed) == verdict


def test_a_message_comes_after_the_round_once_and_in_order(machine, model, peer):
    peer.do("permissions", mode="auto")
    model.script(shell(until("go")))
    assert not peer.do("steer", text="start").get("queued")
    peer.next_event("started")
    sent = [peer.do("steer", text=text, key=text) for text in ("a", "b", "c", "a")]
    assert sent[0] == sent[3] and sent[0]["queued"]
    assert peer.do("withdraw", queued=sent[1]["seq"]) == {"text": "b"}
    (machine.work / "go").touch()
    peer.next_event("end")
    assert model.requests[-1].texts("user") == ["start", "a\n\nc"]
    assert model.requests[-1].extends(model.requests[0])
    assert not peer.do("steer", text="a", key="a")["queued"] and len(model.requests) == 2


@pytest.mark.slow
def test_agents_reply_steers_and_a_kill_loses_no_waiting_message(machine, model):
    model.script(shell(until("go")), shell(f"{until('die')}; kill -9 $PPID"))
    agent = machine.moorage("--bg", *AUTO, "-p", "start").stdout.strip()
    assert "after the round" in machine.moorage("agents", "reply", agent[-4:], "first").stderr
    (machine.work / "go").touch()
    wait_for((machine.work / "die.reached").exists)
    assert model.requests[-1].prompt == "first"
    machine.moorage("agents", "reply", "last", "second")
    (machine.work / "die").touch()
    machine.moorage("agents", "wait", agent, status=1)
    assert "not sent: second" in machine.moorage("agents", "logs", agent).stdout


@pytest.mark.slow
def test_what_is_set_aside_stays_in_order_and_resend_takes_the_newest(machine, model):
    (machine.work / "a").write_text("the file's text")
    model.script(*[Refusal(400)] * 4)
    machine.moorage("-p", "one", status=1)
    for prompt in "two", "three @a":
        machine.moorage("-c", "-p", prompt, status=1)
    machine.moorage("-c", "-p", "four", status=1)
    machine.moorage("-c", "-p", "works")
    model.script(Refusal(400))
    machine.moorage("-c", "-p", "/resend", status=1)
    machine.moorage("-c", "-p", "works too")
    exported = machine.moorage("sessions", "export", "last").stdout
    assert re.findall("## Not sent\n\n(.*)", exported) == ["one", "two", "three @a", "four"]
    for _ in range(2):
        machine.moorage("-c", "-p", "/resend")
    assert (
        model.requests[-1].prompt.startswith("three") and "file's text" in model.requests[-1].prompt
    )
