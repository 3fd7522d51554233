"""Uninstall asks before Moorage itself goes, and leaves the bin folder as it found it."""

import pytest

from support import advice, released, terminal


@pytest.mark.registry
def test_with_no_name_a_terminal_is_asked_and_told_of_the_apps(machine, toy):
    machine.install_moorage("1.0")
    toy.install("1.0")
    status, said = terminal.answer(machine, ["uninstall"], "")
    assert "no updates or new pins: toy." in said
    assert (status, machine.versions()) == (1, ["1.0"])
    advice.follow(machine, said.replace("\r", ""), "uninstall")
    assert toy.installed == []
    assert terminal.answer(machine, ["uninstall"], "y")[0] == 0
    assert (machine.versions(), list(machine.bin.iterdir())) == ([], [])


@pytest.mark.registry
def test_a_script_is_not_asked(machine, toy):
    machine.install_moorage("1.0")
    toy.install("1.0")
    done = machine.moorage("uninstall")
    assert (done.stdout, "no updates or new pins: toy." in done.stderr) == (
        "Uninstalled moorage\n",
        True,
    )
    assert (machine.versions(), toy.version()) == ([], "1.0")


@pytest.mark.parametrize("by", ["this", *released.EACH])
def test_the_file_that_gave_way_last_is_put_back(machine, toy, by):
    command = ["moorage"] if by == "this" else released.command_of(by, machine)
    machine.stub("toy").write_text("first")
    machine.run(*command, "install", "--force", toy.wheel("1.0"))
    machine.stub("toy").unlink()
    machine.stub("toy").symlink_to("second")
    machine.run(*command, "update", "toy", "--force")
    assert "Put toy.before-moorage1 back" in machine.moorage("uninstall", "toy").stderr
    assert str(machine.stub("toy").readlink()) == "second"
    assert (machine.bin / "toy.before-moorage").read_text() == "first"


def test_a_file_is_not_put_back_over_a_newer_one(machine, toy):
    machine.stub("toy").write_text("old")
    machine.moorage("install", "--force", toy.wheel("1.0"))
    machine.stub("toy").write_text("new")
    machine.moorage("uninstall", "toy")
    assert sorted(file.read_text() for file in machine.bin.iterdir()) == ["new", "old"]


def test_links_among_the_builds_are_removed_and_not_followed(machine, toy):
    toy.install("1.0", "2.0")
    toy.prune()
    (machine.work / "kept").touch()
    (machine.home / "apps/toy/versions/0.9-00000000").symlink_to(machine.work)
    machine.moorage("uninstall", "toy")
    assert ((machine.work / "kept").exists(), list(machine.home.glob("apps/*"))) == (True, [])
