"""The interactive terminal, on a real pseudo-terminal."""

import json
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from moorage_runtime.surfaces.terminal.markdown import Blocks
from support.conversations import (
    AUTO,
    agents,
    configure,
    only_session,
    sessions,
    shell,
    until,
)
from support.machine import wait_for
from support.model_server import Refusal, Reply
from support.terminal import CTRL_C, CTRL_O, DOWN, ENTER, ESCAPE, UP, Terminal


@pytest.mark.slow
def test_a_days_work_and_its_replay(machine, model):
    configure(machine, "[models.scripted]\ninput_price = 1000\noutput_price = 0\n")
    (machine.work / "a.py").write_text("one\ntwo\n")
    model.script(
        Reply(calls=[("edit", {"path": "a.py", "old": "two", "new": "zwei"})]),
        shell("seq 101 130"),
        shell("touch refused"),
        Reply("It is **done** for `List<T>` and Map<K>."),
    )
    terminal = Terminal(machine).ready().enter("change it").sees("Allow edit(a.py)?")
    assert (terminal.colour_of("-two"), terminal.colour_of("+zwei")) == ("red", "green")
    assert (machine.work / "a.py").read_text() == "one\ntwo\n"
    assert sessions(machine)[0]["state"] == "waiting"
    terminal.enter("y").sees("Allow shell(seq").enter("yes").sees("Allow shell(touch").enter(
        "not that"
    )
    terminal.sees("It is done for List<T> and Map<K>.").sees("25 earlier lines").sees("$0.40")
    assert "  101" not in terminal.text and "  130\n  [Exit status 0.]" in terminal.text
    terminal.press(CTRL_O).sees("  101").quit()
    assert model.requests[-1].results[-1] == "The user refused this call: not that"
    assert f"moorage -r {only_session(machine).stem}" in terminal.text

    before = only_session(machine).read_bytes()
    again = Terminal(machine, "-c", "last").sees("It is done").sees("$0.40")
    assert again.colour_of("+zwei") == "green"
    again.enter("/expand 1").sees("  101").quit()
    assert only_session(machine).read_bytes() == before
    Terminal(machine, "-c", "last").ready().enter("more").sees("You said: more").sees(
        "$0.50"
    ).quit()


def test_a_long_session_replays_its_end_and_collapses_the_rest(machine, model):
    machine.moorage("-p", "the first prompt")
    with only_session(machine).open("a") as file:
        for n in range(60):
            text = f"**reply {n}**\n" + "filler\n" * 4000 * (n < 59) + f"end of {n}."
            file.write(json.dumps({"type": "message", "role": "assistant", "content": text}) + "\n")
    terminal = (
        Terminal(machine, "-c", "last", rows=400).sees("22 earlier messages").sees("reply 59 end")
    )
    assert "end of 58" not in terminal.text and "first prompt" not in terminal.text
    terminal.sees("(/expand 39)").quit()


@pytest.mark.slow
def test_ctrl_c_ends_the_turn_and_not_the_program(machine, model):
    model.script(Reply("Shown early. Never sent.", hold=threading.Event()), shell(until("never")))
    terminal = Terminal(machine, *AUTO).ready().enter("one").sees("Shown early.")
    terminal.press(CTRL_C).sees("interrupted").ready().enter("two")
    wait_for((machine.work / "never.reached").exists)
    terminal.press(CTRL_C).sees("interrupted", 2).ready().press(CTRL_C).sees("Ctrl-D or /quit")
    terminal.enter("three").sees("You said: three").quit()
    assert terminal.text.count("Shown early.") == 1


@pytest.mark.slow
def test_input_of_several_lines_history_and_typing_ahead(machine, model):
    model.script(Reply("first half", hold=(gate := threading.Event())))
    terminal = (
        Terminal(machine).ready().press("a\\\rb\x1b\rc\x1b[200~\rpasted\x1b[201~\r").sees("first")
    )
    terminal.enter("typed ahead").sees("1 queued")
    gate.set()
    terminal.sees("You said: typed ahead").enter("/nothing").sees("no command").enter("/help").sees(
        "/compact"
    ).quit()
    assert model.requests[-1].texts("user") == ["a\nb\nc\npasted", "typed ahead"]
    later = Terminal(machine).ready().press(UP).sees("> /help").press(UP + UP).sees("> typed ahead")
    later.press(CTRL_C).quit()
    assert [x.stat().st_mode & 0o777 for x in machine.home.glob("sessions/*.typed")] == [0o600]
    assert len(sessions(machine)) == 1


@pytest.mark.slow
def test_the_picker_lists_filters_and_resumes(machine, model):
    for prompt in "apples", "pears", "plums":
        machine.moorage("-p", prompt)
    machine.moorage("-p", "elsewhere", cwd=machine.user)
    terminal = Terminal(machine, "-r").sees("apples")
    assert "elsewhere" not in terminal.text
    terminal.press(DOWN + ENTER).sees("You said: pears").quit()
    Terminal(machine, "-r").sees("apples").press("APP" + ENTER).sees("You said: apples").quit()
    assert Terminal(machine, "-r").sees("apples").press(ESCAPE).ends() == 0


@pytest.mark.slow
def test_a_replay_looks_as_the_live_turn_did(machine, model):
    model.script(Reply("# Done\n\n```python\nx = 1\n```\n\n- one\n- two\n\n|a|\n|-|\n|1|\n\nLast."))
    live = Terminal(machine).ready().enter("show").sees("Last.").ready()
    screen = live.text
    live.quit()
    assert Terminal(machine, "-r", "last").sees("Last.").ready().text == screen


@pytest.mark.slow
def test_a_failed_turn_is_retried_or_set_aside_and_taken_up_again(machine, model):
    model.script(shell("echo first"), Refusal(400))
    terminal = Terminal(machine, *AUTO).ready().enter("one").sees("answered 400").ready()
    terminal.enter("/retry").sees("You said: one").ready()
    model.script(shell("echo second"), Refusal(400))
    terminal.enter("two").sees("answered 400", 2).ready().enter("three").sees("not sent: two")
    terminal.sees("You said: three").ready()
    assert model.requests[-1].texts("result") == ["first\n"]
    terminal.enter("/resend").sees("You said: two").ready()
    assert model.requests[-1].texts("result") == ["first\n", "second\n"]
    terminal.enter("/compact").sees("compacted").quit()


def test_a_narrow_window_loses_no_text_and_obeys_no_output(machine, model):
    words = " ".join(f"word{n}" for n in range(30))
    model.script(shell(r"printf '\033]0;title\007'"), Reply(f"{words}\n\n\x1b[2J &#27;[2J end"))
    terminal = Terminal(machine, *AUTO, columns=24).ready().enter("go").sees("end")
    assert words in " ".join(terminal.text.split())
    assert terminal.screen.title == "" and b"\x1b[2J" not in terminal.raw
    assert terminal.enter("/quit").ends() == 0


def test_no_session_leaves_no_history_either(machine, model):
    Terminal(machine, "--no-session").ready().enter("secret").sees("You said: secret").quit()
    assert not machine.home.exists()


@pytest.mark.slow
def test_a_second_terminal_is_told_to_attach_and_can(machine, model):
    model.script(Reply(calls=[("ask_user", {"question": "Colour?", "choices": ["red", "blue"]})]))
    first = Terminal(machine).ready().enter("paint").sees("2. blue")
    session = only_session(machine).stem
    assert Terminal(machine, "-c", "last").sees(f"moorage agents attach {session}").ends() == 1
    Terminal(machine, "agents", "attach", session).sees("2. blue").enter("2").sees(
        "You said"
    ).quit()
    first.sees("You said: paint").quit()
    assert model.requests[-1].results == ["blue"]


@pytest.mark.slow
def test_bg_leaves_a_turn_running_and_agents_switches_to_it(machine, model):
    model.script(shell(until("go")))
    terminal = Terminal(machine, *AUTO).ready().enter("long job")
    wait_for((machine.work / "go.reached").exists)
    assert terminal.enter("/bg").sees("goes on in the background").ends() == 0
    assert [row["state"] for row in agents(machine).values()] == ["running"]
    other = (
        Terminal(machine)
        .ready()
        .enter("/agents")
        .sees("[agent] long job")
        .press(ENTER)
        .sees("● shell")
    )
    (machine.work / "go").touch()
    other.sees("You said: long job").quit()
    assert [row["state"] for row in agents(machine).values()] == ["done"]


@pytest.mark.slow
def test_a_turn_that_waits_for_permission_is_blocked_in_the_background(machine, model):
    model.script(shell("true"))
    assert Terminal(machine).ready().enter("job").sees("Allow").enter("/bg").ends() == 0
    (agent,) = agents(machine)
    machine.moorage("agents", "wait", agent, status=3)
    Terminal(machine, "agents", "attach", agent).sees("Allow").enter("y").sees("You said").quit()


def test_one_shot_asks_on_a_terminal(machine, model):
    model.script(shell("touch made"))
    assert Terminal(machine, "-p", "go").sees("[y]es").enter("y").sees("You said: go").ends() == 0
    assert (machine.work / "made").exists()


@given(st.lists(st.integers(1, 9), min_size=1))
def test_markdown_blocks_never_split_a_fence(sizes):
    blocks = ["# A\n\n", "````\na\n\n```\n\nb\n````\n\n", "- c\n\n  d\n\n", "e"]
    rest, splitter, found = "".join(blocks), Blocks(), []
    while rest:
        size = sizes[len(rest) % len(sizes)]
        found += splitter.add(rest[:size])
        rest = rest[size:]
    assert [*found, splitter.finish()] == blocks
