"""`/update` moves an open conversation to the version that is ready."""

import threading

import pytest

from support import editions
from support.conversations import shell
from support.model_server import Reply
from support.terminal import Terminal

pytestmark = pytest.mark.registry


def test_it_keeps_the_prefix_the_permissions_and_what_was_typed(machine, model):
    editions.install(machine, "1.0")
    model.script(shell("echo *"), Reply("First done."))
    terminal = Terminal(machine, "--allow", "shell(pwd)").ready()
    terminal.enter("/update").sees("1.0 is the active version already")
    terminal.enter("first").sees("y/n/a").enter("a").sees("First done.").ready()
    editions.update(machine, "2.0")
    terminal.sees("2.0 is ready: /update")
    terminal.enter("/pin").sees("pinned to 1.0").enter("/update").sees("stays, since it is pinned")

    hold = threading.Event()
    model.script(
        Reply(["Second", " done."], hold=hold),
        *(shell("echo *"), shell("pwd"), Reply(calls=[editions.WHICH]), Reply("Third done.")),
        *(shell("echo other"), Reply("Fourth done.")),
    )
    terminal.enter("/unpin").enter("second").sees("Second").enter("/update").enter("third")
    terminal.sees("after this turn").press("four").sees("> four")
    before = model.requests[-1]
    hold.set()
    terminal.sees("moorage 2.0 in").sees("Third done.")
    assert (
        model.requests[-1].extends(before) and model.requests[-1].results[-1].strip() == "code 2.0"
    )
    terminal.enter("th").sees("Allow shell(echo other)").enter("n").sees("Fourth done.").ready()
    assert model.requests[-1].prompt == "fourth"
    assert terminal.text.count("First done.") == 1
    editions.prune(machine)
    assert machine.versions() == ["2.0"]
    terminal.quit()


def test_a_folders_pin_stays_and_an_empty_conversation_moves(machine, model):
    editions.install(machine, "1.0")
    machine.moorage("pin")
    terminal = Terminal(machine).ready()
    editions.update(machine, "2.0")
    terminal.enter("/update").sees("it stays on 1.0, since")
    machine.moorage("unpin")
    terminal.enter("/update").sees("moorage 2.0 in").quit()
