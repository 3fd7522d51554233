"""Permissions that last, and instructions that apply everywhere."""

import pytest

from moorage_runtime.tools.action import Action
from moorage_runtime.tools.permissions import rule_to_save
from support.conversations import configure, shell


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
