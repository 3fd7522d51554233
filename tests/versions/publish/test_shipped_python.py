"""The Python that a release brings is part of its version."""

import json
import os
import shutil

import pytest

from support.releases import check_now

pytestmark = pytest.mark.system


@pytest.fixture(autouse=True)
def shipping(machine, toy, publisher, served, mirror):
    mirror.offer("3.12"), mirror.offer("3.14")
    publisher.machine.env |= mirror.env
    publisher.start_anew()
    publisher.publish(toy.wheel("1.0"), "--python", "3.12", "--trial")
    machine.moorage("install", served.url)
    served.requests.clear()


def minor(machine, *arguments):
    return json.loads(machine.run("toy", *arguments, "facts").stdout)["python"][1]


def pythons(machine):
    return len(list(machine.home.glob("signed-pythons/*")))


def archives(server):
    return [path for path in server.requests if path.endswith(".tar.gz")]


def test_one_that_is_unchanged_is_fetched_by_nobody(machine, toy, publisher, served, mirror):
    mirror.requests.clear()
    publisher.publish(toy.wheel("1.1"), "--trial", env={"UV_PYTHON_DOWNLOADS": "never"})
    publisher.publish(toy.wheel("1.2"), "--python", "3.12")
    shutil.rmtree(machine.home / "cache")
    assert "not on 3.11" in machine.moorage("update", "toy", "--python", "3.11").stdout
    assert (toy.version(), minor(machine)) == ("1.2", 12)
    assert not archives(served) and not mirror.requests


def test_a_new_one_comes_in_an_update_and_the_old_one_goes_in_a_prune(
    machine, toy, publisher, served
):
    running = toy.hold()
    said = publisher.publish(toy.wheel("1.0"), "--python", "3.14", status=1).stderr
    assert "with other Pythons" in said and "--revise" in said
    publisher.publish(toy.wheel("1.0"), "--python", "3.14", "--revise")
    assert "changes in Python" in machine.moorage("update", "toy", "--check").stdout
    assert not archives(served)
    check_now(machine, "toy")
    toy.prune()
    assert (minor(machine), pythons(machine)) == (14, 2)
    assert running.communicate("\n")[0] == "1.0 1.0 1.0 1.0\n"
    machine.moorage("rollback", "toy")
    assert minor(machine) == 12
    machine.moorage("update", "toy"), toy.prune()
    assert (minor(machine), pythons(machine), len(archives(served))) == (14, 1, 1)
    machine.moorage("uninstall", "toy")
    assert not pythons(machine)


def test_a_fix_to_an_older_line_keeps_that_lines_python(machine, toy, publisher):
    publisher.publish(toy.wheel("2.0b1"), "--python", "3.14", "--channel", "beta")
    assert "with Python 3.12" in publisher.publish(toy.wheel("1.1")).stdout
    assert "with Python 3.14" in publisher.publish(toy.wheel("2.0")).stdout


def test_a_changed_archive_is_refused(machine, toy, publisher):
    publisher.publish(toy.wheel("1.1"), "--python", "3.14")
    os.truncate(next(publisher.folder.glob("files/*/cpython-3.14*")), 1000)
    assert "does not have the hash" in machine.moorage("update", "toy", status=1).stderr
    assert (toy.version(), pythons(machine)) == ("1.0", 1)


def test_a_lost_one_comes_back_and_a_moved_home_keeps_it(machine, toy, served):
    shutil.rmtree(machine.home / "signed-pythons")
    machine.moorage("doctor", "--fix")
    assert (minor(machine), len(archives(served))) == (12, 1)
    machine.home = machine.home.rename(machine.root / "moved")
    machine.env["MOORAGE_HOME"] = str(machine.home)
    machine.moorage("doctor", "--fix")
    assert (minor(machine), pythons(machine), len(archives(served))) == (12, 1, 1)


def test_plugins_and_locks_are_made_on_it(machine, toy, index):
    toy.library("plugin", "1.0")
    machine.moorage("update", "toy", "--with", "plugin")
    assert "plugin==1.0" in toy.packages() and minor(machine) == 12
    assert "up to date" in machine.moorage("update", "toy").stdout
    machine.moorage("pin", "--lock", "--app", "toy")
    builds = machine.builds("toy")
    shutil.rmtree(machine.home / "apps/toy/locked")
    machine.moorage("sync")
    assert machine.builds("toy") == builds and minor(machine) == 12


def test_each_platform_gets_its_own_and_a_missing_one_is_named(toy, publisher, mirror):
    both = toy.wheel("1.1"), "--platform=linux-x86_64", "--platform=macos-arm64"
    assert "uv has no Python 3.12" in publisher.publish(*both, status=1).stderr
    release = mirror.offer("3.12", ("darwin", "aarch64", "none"))
    said = publisher.publish(*both).stdout
    assert f"linux-x86_64-3.12, macos-arm64-3.12, with Python {release}" in said
