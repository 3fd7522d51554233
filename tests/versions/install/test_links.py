"""A file that another shell must source is a link in the bin folder, and ours like a stub."""

import pytest


def wheel(toy, version):
    return toy.wheel(version, files={f"toy-{version}.data/scripts/toy.fish": f"set toy {version}"})


@pytest.mark.slow
def test_it_follows_the_active_build_and_is_checked_mended_and_removed(machine, toy):
    link = machine.bin / "toy.fish"
    link.write_text("mine")
    for version in "1.0", "2.0":
        machine.moorage("install", "--force", wheel(toy, version))
    assert (link.is_symlink(), link.read_text()) == (True, "set toy 2.0")
    machine.moorage("rollback", "toy")
    assert link.read_text() == "set toy 1.0"

    link.unlink()
    assert f"{link} is missing" in machine.moorage("doctor", status=1).stdout
    machine.home = machine.home.rename(machine.root / "moved")
    machine.env["MOORAGE_HOME"] = str(machine.home)
    machine.moorage("doctor", "--fix")
    assert link.read_text() == "set toy 1.0"
    machine.moorage("uninstall", "toy")
    assert (list(machine.bin.iterdir()), link.read_text()) == ([link], "mine")
