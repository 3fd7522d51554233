"""What an update changed, and moving one package or only the Python."""

import json

import pytest

from support import system
from support.projects import Workshop

pytestmark = pytest.mark.slow


@pytest.fixture
def behind(machine, toy, index):
    """toy 1.0 with two dependencies, where all three have a 2.0."""
    toy.library("one", "1.0"), toy.library("two", "1.0"), toy.wheel("1.0", requires=["one", "two"])
    machine.moorage("install", "toy")
    links = (
        "Project-URL: Source, https://one.invalid\nProject-URL: What's New, https://one.invalid/n\n"
    )
    toy.library("one", "1.5"), toy.library("one", "2.0", metadata=links), toy.library("two", "2.0")
    toy.library("new", "1.0")
    toy.wheel("2.0", requires=["one", "new"], metadata="Project-URL: Changelog, javascript:x\n")


def test_an_update_says_which_packages_changed(machine, behind):
    assert machine.moorage("update", "toy").stdout.splitlines() == [
        "Updated toy 1.0 -> 2.0",
        "  new 1.0 added",
        "  one 1.0 -> 2.0  https://one.invalid/n",
        "  two 1.0 removed",
    ]


def test_one_package_moves_alone_and_a_hold_stays(machine, toy, behind):
    machine.moorage("use", "1.0", "--app", "toy")
    machine.moorage("update", "toy", "--upgrade-package", "ONE<2")
    assert toy.packages() == ["one==1.5", "toy==1.0", "two==1.0"]
    assert json.loads(machine.moorage("list", "--json").stdout)[0]["held"]
    assert "it has one, toy, two" in machine.moorage("update", "toy", "-P", "new", status=1).stderr
    machine.moorage("update", "toy", "-P", "toy")
    assert toy.packages() == ["new==1.0", "one==1.5", "toy==2.0"]
    machine.moorage("update", "toy")
    assert "one==2.0" in toy.packages()


@pytest.mark.system
def test_only_the_python_changes(machine, toy, behind):
    machine.moorage("update", "toy", "--python", system.newer_python(), "--no-upgrade")
    assert toy.packages() == ["one==1.0", "toy==1.0", "two==1.0"]
    assert json.loads(machine.run("toy", "facts").stdout)["python"] > [3, 11]


def test_a_folder_and_a_plugins_folder_are_not_built_again(machine, toy, index):
    workshop = Workshop(machine)
    toy.library("one", "1.0")

    def folders(version):
        app = workshop.folder(machine.work / "app", "app", version, "ours", ["one"])
        return app, "--with", workshop.folder(machine.work / "plugin", "plugin", version, "ours")

    machine.moorage("install", *folders("1.0"))
    folders("2.0"), toy.library("one", "2.0"), workshop.builds()
    assert "  one 1.0 -> 2.0" in machine.moorage("update", "app", "-P", "one").stdout
    assert not workshop.builds()
    assert workshop.installed(machine.active("app")) == ["app 1.0 ours", "plugin 1.0 ours"]
    machine.moorage("update", "app")
    assert workshop.installed(machine.active("app")) == ["app 2.0 ours", "plugin 2.0 ours"]


def test_a_releases_plugin_moves_alone(machine, toy, publisher, subscribed, index):
    toy.library("plugin", "1.0"), machine.moorage("update", "toy", "--with", "plugin")
    toy.library("plugin", "2.0"), publisher.publish(toy.wheel("2.0"))
    machine.moorage("update", "toy", "-P", "plugin")
    assert toy.packages() == ["plugin==2.0", "toy==1.0"]
