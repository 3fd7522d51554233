"""Manual pages and shell completions follow the active build."""

import shutil

import pytest

from support import system, wheels

pytestmark = pytest.mark.slow

PAGE, COMPLETION = "man/man1/toy.1", "bash-completion/completions/toy"


def install(machine, toy, version, *names, **options):
    files = {f"toy-{version}.data/data/share/{name}": f"of {version}\n" for name in names}
    return machine.moorage("install", toy.wheel(version, files=files, **options))


def linked(machine):
    share = machine.root / "share"
    paths = (path for path in share.rglob("*") if not path.is_dir())
    return {str(path.relative_to(share)): path.read_text().split()[-1] for path in paths}


def test_they_follow_each_switch_and_go_with_the_app(machine, toy, index):
    wheels.write(toy.wheels, "dep", "1", {"dep-1.data/data/share/man/man1/dep.1": "not the app's"})
    install(machine, toy, "1.0", PAGE, "man/man5/old.5", "doc/README", requires=["dep"])
    install(machine, toy, "2.0", PAGE, COMPLETION)
    assert linked(machine) == {PAGE: "2.0", COMPLETION: "2.0"}
    machine.moorage("rollback", "toy")
    assert linked(machine) == {PAGE: "1.0", "man/man5/old.5": "1.0"}
    machine.moorage("uninstall", "toy")
    assert linked(machine) == {}


def test_a_file_that_is_there_stays_and_a_folder_that_cannot_be_made_fails_nothing(machine, toy):
    (page := machine.root / "share" / PAGE).parent.mkdir(parents=True)
    page.write_text("mine")
    assert "stays as it is" in install(machine, toy, "1.0", PAGE).stderr
    (machine.root / "share/bash-completion").write_text("a file")
    assert "not all linked" in install(machine, toy, "2.0", PAGE, COMPLETION).stderr
    machine.moorage("uninstall", "toy")
    assert page.read_text() == "mine"


def test_they_follow_a_home_that_has_moved(machine, toy):
    install(machine, toy, "1.0", PAGE)
    machine.env["MOORAGE_HOME"] = shutil.move(machine.home, str(machine.root / "moved"))
    machine.moorage("doctor", "--fix")
    assert linked(machine) == {PAGE: "1.0"}


@pytest.mark.system
def test_man_finds_them_by_the_path(machine, toy):
    install(machine, toy, "1.0", PAGE)
    assert "of 1.0" in machine.run(system.program("man"), "toy", env={"MANPATH": None}).stdout
