"""Two apps have a command's name in common."""

import pytest

from support import advice, terminal, wheels


@pytest.fixture
def wheel(machine):
    def write(app, version="1.0", names=("both",)):
        files = {"app.py": f"def main(): print('{app} {version}')"}
        commands = dict.fromkeys([app, *names], "app:main")
        return wheels.write(machine.root / "wheels", app, version, files, commands=commands)

    return write


def who(machine):
    return machine.run("both").stdout.strip()


@pytest.mark.slow
def test_both_install_and_the_users_choice_outlasts_updates_and_repairs(machine, wheel):
    machine.moorage("install", wheel("alpha"))
    said = machine.moorage("install", wheel("beta")).stderr
    assert (who(machine), machine.run("beta").stdout) == ("alpha 1.0", "beta 1.0\n")
    given = advice.follow(machine, said, "--app beta").stdout
    assert who(machine) == "beta 1.0"

    for app in "beta", "alpha":
        said = machine.moorage("update", app, "--force", "--from", wheel(app, "2.0")).stderr
        assert (who(machine), "both" in said) == ("beta 2.0", False)
    machine.moorage("doctor")
    machine.stub("both").unlink()
    machine.moorage("doctor", "--fix")
    assert who(machine) == "beta 2.0"
    advice.follow(machine, given, "--app alpha")
    assert who(machine) == "alpha 2.0"
    refusal = machine.moorage("use", "--command", "../alpha", "--app", "beta", status=1).stderr
    assert "it has beta, both" in refusal


@pytest.mark.parametrize(("reply", "winner"), [("y", "beta"), ("n", "alpha")])
def test_a_terminal_is_asked(machine, wheel, reply, winner):
    machine.moorage("install", wheel("alpha"))
    status, said = terminal.answer(machine, ["install", wheel("beta")], reply)
    assert "both is a command of alpha too" in said
    assert (status, who(machine)) == (0, f"{winner} 1.0")


@pytest.mark.slow
def test_the_name_passes_on_and_at_last_goes_back_to_the_users_file(machine, wheel):
    machine.stub("both").write_text("mine")
    for app in "alpha", "beta", "gamma":
        machine.moorage("install", "--force", wheel(app))
    assert who(machine) == "gamma 1.0"
    machine.moorage("uninstall", "beta")
    assert who(machine) == "gamma 1.0"
    assert "both now starts alpha" in machine.moorage("uninstall", "gamma").stderr
    assert who(machine) == "alpha 1.0"
    machine.moorage("uninstall", "alpha")
    assert {file.name: file.read_text() for file in machine.bin.iterdir()} == {"both": "mine"}


@pytest.mark.slow
def test_a_name_that_comes_or_goes_with_an_update(machine, wheel):
    machine.moorage("install", wheel("alpha"))
    machine.moorage("install", wheel("beta", names=()))
    assert "give it to beta" in machine.moorage("install", wheel("beta", "2.0")).stderr
    machine.moorage("install", wheel("alpha", "2.0", names=()))
    machine.moorage("prune", "--app", "alpha", "--keep", 0)
    assert who(machine) == "beta 2.0"


def test_force_does_not_take_moorages_own_name(machine, wheel):
    own = wheel("moorage", names=())
    command = machine.command("moorage")
    machine.run(command, "setup", "--no-start", "--from", own)
    machine.run(command, "install", "--force", wheel("thief", names=["moorage"]))
    assert machine.moorage().stdout == "moorage 1.0\n"
