"""Permissions that last, and instructions that apply everywhere."""

import threading

import pytest

from moorage_runtime.tools.action import Action
from moorage_runtime.tools.permissions import rule_to_save
from support.conversations import AUTO, Peer, agents, configure, shell
from support.machine import wait_for
from support.model_server import Reply
from support.terminal import Terminal


@pytest.mark.slow
def test_a_saved_rule_holds_in_this_project_alone_until_it_is_removed(machine, model):
    configure(machine, "# my comment\n")
    model.script(shell("shellcheck -V"))
    agent = machine.moorage("--bg", "-p", "go").stdout.strip()
    machine.moorage("agents", "wait", agent, status=3)
    machine.moorage("agents", "reply", agent, "save")
    machine.moorage("agents", "wait", agent)
    assert (machine.home / "config.toml").read_text().startswith("# my comment\n")
    assert not list(machine.work.iterdir())

    def run(status, **options):
        model.script(shell("shellcheck --help"))
        machine.moorage("-p", "again", status=status, **options)

    run(0)
    run(3, cwd=machine.user)
    assert "in this project: shell(shellcheck *)" in machine.moorage("-p", "/permissions").stdout
    machine.moorage("-p", "/permissions remove shell(shellcheck *)")
    run(3)


@pytest.mark.parametrize(
    ("command", "rule"),
    [
        ("pytest -x tests", "shell(pytest *)"),
        ("uv run pytest -q", "shell(uv run pytest *)"),
        ("pytest -k 'a or (b)' 2>&1", "shell(pytest *)"),
        ("pytest; rm x", "shell(pytest; rm x)"),
        ("pytest-watch", "shell(pytest-watch)"),
        ("git checkout -b fix", "shell(git checkout -b fix)"),
        ("aws s3 ls", "shell(aws s3 ls)"),
        ("moorage config get", "shell(moorage config get)"),
        ("python -c pass", "shell(python -c pass)"),
        ("rm -r build", "shell(rm -r build)"),
        ("rm *.o", ""),
    ],
)
def test_the_rule_on_offer_is_no_wider_than_expected(command, rule):
    assert rule_to_save("shell", Action(command, print)) == rule


def test_instructions_come_from_the_home_the_profile_and_claude_md(machine, model):
    (profile := machine.home / "profiles" / "job").mkdir(parents=True)
    (machine.home / "AGENTS.md").write_text("From the home.")
    (profile / "AGENTS.md").write_text("From the profile.")
    (machine.work / "CLAUDE.md").write_text("From Claude's file.")
    machine.moorage("--profile", "job", "-p", "one")
    system = model.requests[-1].system
    assert system.index("From the profile.") < system.index("From Claude's file.")
    (machine.work / "AGENTS.md").write_text("From the folder.")
    machine.moorage("-p", "two")
    system = model.requests[-1].system
    assert "From the home." in system and "From the folder." in system
    assert "Claude's" not in system and "From the profile." not in system


@pytest.mark.slow
@pytest.mark.parametrize("taken_back", ["ask", "remove shell(touch made)", "moved"])
def test_an_agent_that_is_continued_does_not_get_back_what_was_taken(machine, model, taken_back):
    flags = AUTO if taken_back == "ask" else ["--allow", "shell(touch made)"]
    model.script(Reply("a b", hold=threading.Event()), shell("touch made"))
    agent = machine.moorage("--bg", *flags, "-p", "go").stdout.strip()
    wait_for(lambda: model.requests)
    if taken_back != "moved":
        peer = Peer.on_socket(agents(machine)[agent]["socket"])
        change = {"mode": "ask"} if taken_back == "ask" else {"remove": "shell(touch made)"}
        peer.call("session.permissions", **change)
        peer.leave()
    machine.moorage("agents", "stop", agent)
    if taken_back == "moved":
        machine.moorage("sessions", "move", agent, machine.user)
    machine.moorage("agents", "continue", agent)
    machine.moorage("agents", "wait", agent, status=3)


@pytest.mark.slow
def test_always_in_a_terminal_ends_with_that_terminal(machine, model):
    model.script(shell("touch made"), Reply("Done."), shell("touch made"))
    Terminal(machine, "do it").sees("save: ").enter("always").sees("Done.").quit()
    peer = Peer.on_stdio(machine)
    options = {"between_requests": True}
    session = peer.call("session.create", session="last", options=options, last=0)["session"]
    peer.skip_events()
    peer.call("session.prompt", session=session, text="again")
    assert peer.next_event("question", "end")["type"] == "question"


@pytest.mark.slow
def test_deny_beats_auto_a_flag_and_a_search(machine, model):
    configure(machine, "[permissions]\ndeny = ['shell(rm *)', 'read(private)']\n")
    (machine.work / "private").mkdir()
    (kept := machine.work / "private" / "a").write_text("hidden words")
    reading = [("read", {"path": "private/a"}), ("search", {"pattern": "words"})]
    model.script(shell("ls && rm -r private"), Reply(calls=reading))
    said = machine.moorage(*AUTO, "--allow", "shell", "-p", "see @private/a").stderr
    assert "deny shell(rm *)" in said and "not attached: your settings deny" in said
    assert kept.exists() and b"hidden words" not in model.requests[-1].raw
    configure(machine, "[permissions]\ndeny = ['Bash(rm *)']\n")
    assert "'Bash(rm *)' is not a pattern" in machine.moorage("-p", "go", status=2).stderr
