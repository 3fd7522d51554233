"""The ways to name, list and search sessions."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from moorage_runtime.sessions.merge import merged
from support.conversations import sessions, shell
from support.model_server import Reply


def found(machine, *words):
    return [
        x["title"]
        for x in json.loads(machine.moorage("sessions", "search", "--json", *words).stdout)
    ]


@pytest.mark.slow
def test_list_last_and_the_end_of_an_id(machine, model):
    assert machine.moorage("fix the tests").stdout == "You said: fix the tests\n"
    machine.moorage("instal", status=2)
    machine.moorage("-p", "second")
    machine.moorage("-p", "elsewhere", cwd=machine.user)
    newer, older = (row["id"] for row in sessions(machine))
    assert machine.moorage("sessions", "list").stdout == machine.moorage("sessions").stdout
    assert machine.moorage("agents", "list", "--json").stdout == "[]\n"
    machine.moorage("sessions", "rename", older[-9:], "A", "title")
    assert machine.moorage("sessions", "export", older[-9:]).stdout.startswith("# A title\n")
    assert machine.moorage("sessions", "show", "last").stdout.startswith(newer)
    machine.moorage("-c", "go on with it")
    assert model.requests[-1].texts("user") == ["second", "go on with it"]


@pytest.mark.slow
def test_search_follows_the_files(machine, model):
    model.script(shell("echo only-in-output"), Reply("Die STRASSE ist 100% lang."))
    machine.moorage("--permissions", "auto", "-p", "first")
    assert found(machine, "straße", "100%") == ["first"] and not found(machine, "only-in-output")
    machine.moorage("-c", "-p", "about otters")
    machine.moorage("-p", "otters again")
    machine.moorage("-c", "-p", "more")
    assert found(machine, "otters") == ["otters again", "first"]
    assert "about otters" in machine.moorage("sessions", "search", "otters").stdout
    (cache,) = machine.home.glob("sessions/.said*")
    machine.moorage("sessions", "delete", "last")
    assert b"otters again" not in cache.read_bytes()
    cache.write_bytes(b"damaged" * 1000)
    assert found(machine, "otters") == ["first"]


@pytest.mark.registry
def test_a_pin_does_not_make_a_session_the_newest(machine, model):
    machine.install_moorage("1.0")
    for prompt in "older", "newer":
        machine.moorage("-p", prompt)
    machine.moorage("sessions", "pin", sessions(machine)[1]["id"])
    machine.moorage("-r", "last", "-p", "more")
    assert model.requests[-1].texts("user") == ["newer", "more"]


TEXT = st.lists(st.sampled_from("abcdef"), unique=True).map(lambda x: "".join(f"{y}\n" for y in x))


@given(TEXT, TEXT, TEXT)
def test_a_merge_loses_no_new_line_and_invents_none(base, mine, theirs):
    lines = set(merged(base, mine, theirs).split())
    assert set((mine + theirs).split()) - set(base.split()) <= lines <= set((mine + theirs).split())
    assert merged(base, mine, base) == mine and merged(base, base, theirs) == theirs


@pytest.mark.slow
def test_questions_answers_and_reasons_are_searched(machine, model):
    asking = Reply(calls=[("ask_user", {"question": "Which harbour?", "choices": ["Lisbon"]})])
    model.script(asking, shell("true"), Reply("Fine."))
    agent = machine.moorage("--bg", "-p", "go").stdout.strip()
    for answer in "Valparaiso", "too stormy":
        machine.moorage("agents", "wait", agent, status=3)
        machine.moorage("agents", "reply", agent, answer)
    machine.moorage("agents", "wait", agent)
    assert agent in machine.moorage("sessions", "search", "harbour lisbon valparaiso stormy").stdout
