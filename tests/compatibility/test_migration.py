"""A home that a release left is converted by the first command, and loses nothing."""

import json
import stat

import pytest

from support import released
from support.machine import wait_for
from support.toy import whole

pytestmark = pytest.mark.slow


@pytest.fixture(params=released.EACH)
def old(request, machine):
    return released.runner(request.param, machine)


def test_apps_pins_and_running_programs_carry_on(machine, toy, old):
    for version in "1.0", "2.0", "3.0":
        files = {f"toy-{version}.data/scripts/toy-binary": f"#!/bin/sh\necho {version}\n"}
        old("install", toy.wheel(version, files=files))
    old("pin", "1.0", "--app", "toy", cwd=machine.user)
    running, history = toy.hold("+2.0"), old("versions", "toy", "--history", "--json").stdout

    assert machine.moorage("versions", "toy", "--history", "--json").stdout == history
    assert (machine.home / "format").read_text() == "2\n"
    assert len((machine.bin / "toy").read_text().splitlines()) == 2
    toy.prune()
    assert toy.installed == ["1.0", "2.0", "3.0"]
    assert running.communicate("\n") == (whole("2.0"), "")
    for folder, version in (machine.work, "3.0"), (machine.user, "1.0"):
        assert machine.run("toy", "all", cwd=folder).stdout == whole(version)
        assert machine.run("toy-binary", cwd=folder).stdout == f"{version}\n"
    assert toy.file("toy/data.txt").stat().st_mode & stat.S_IWUSR
    assert "Nothing is wrong" in machine.moorage("doctor").stdout
    machine.moorage("uninstall", "toy")
    assert list(machine.bin.iterdir()) == []


def test_a_build_that_it_made_is_held_by_its_children(machine, toy, old):
    old("install", toy.wheel("1.0"))
    machine.moorage("list")
    code = "import sys, toy; print('ready', flush=True); input(); print(toy.everything())"
    child = machine.start(machine.active("toy") / "bin/python", "-c", code)
    assert child.stdout.readline() == "ready\n"
    toy.install("2.0")
    toy.prune()
    assert child.communicate("\n") == (whole("1.0"), "")
    toy.prune()
    assert toy.installed == ["2.0"]


@pytest.mark.system
def test_plugins_a_lock_and_a_programs_own_pin_carry_on(machine, toy, index):
    old = released.runner(released.LATEST, machine)
    toy.wheel("1.0"), toy.library("one", "1.0")
    old("install", "toy", "--with", "one")
    old("pin", "--lock", "--app", "toy", cwd=machine.user)
    toy.library("one", "2.0")
    old("update", "toy")
    (machine.work / "session").touch()
    toy.run("moorage.pin('session')")

    toy.wheel("2.0")
    machine.moorage("update", "toy")
    toy.prune()
    assert toy.packages() == ["one==2.0", "toy==2.0"]
    assert toy.packages(cwd=machine.user) == ["one==1.0", "toy==1.0"]
    machine.moorage("sync", "--check", cwd=machine.user)
    assert toy.run("moorage.resume('session'); print(VERSION)").stdout == "1.0\n"
    rows = json.loads(machine.moorage("versions", "toy", "--json").stdout)
    assert [len(row["pins"]) for row in rows] == [0, 1, 1]


def test_it_waits_for_an_update_that_the_release_is_making(machine, toy, old):
    old("install", toy.wheel("1.0"))
    began, go = machine.root / "began", machine.root / "go"
    waits = f"Path({str(began)!r}).touch()\nwhile not os.path.exists({str(go)!r}): time.sleep(0.02)"
    update = machine.start(*old.args, "install", toy.wheel("2.0", at_import=waits))
    wait_for(began.exists)
    ours = machine.start("moorage", "list")
    assert "Waiting for another command" in ours.stderr.readline()
    go.touch()
    assert (update.wait(), ours.wait()) == (0, 0)
    assert machine.run("toy", "all").stdout == whole("2.0")
    assert "Nothing is wrong" in machine.moorage("doctor").stdout


def test_the_release_changes_nothing_afterwards(machine, toy, old):
    old("install", toy.wheel("1.0"))
    machine.moorage("list")
    assert "the store has format 2" in old("install", toy.wheel("2.0"), status=1).stderr
    assert toy.installed == ["1.0"]


def test_its_builds_no_longer_share_what_a_program_may_write(machine, toy, index, old):
    toy.library("lib", "1.0")
    for version in "1.0", "2.0":
        old("install", toy.wheel(version, requires=["lib"]))
    old("pin", "1.0", "--app", "toy", cwd=machine.user)
    (machine.user / ".moorage.toml").unlink()  # as on another branch
    first, second = (toy.file("lib.py", build) for build in machine.builds("toy"))
    assert first.samefile(second)
    assert "Nothing is wrong" in machine.moorage("doctor").stdout
    assert first.stat().st_nlink == second.stat().st_nlink == 1
    toy.install("3.0", "4.0", "5.0", requires=["lib"])
    assert toy.installed == ["1.0", "3.0", "4.0", "5.0"]
    machine.moorage("uninstall", "toy")
    assert not (machine.home / "kept").exists()
