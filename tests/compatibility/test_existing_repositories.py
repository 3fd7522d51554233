"""A repository that the latest release made, with a machine that its script set up."""

import contextlib

import pytest

from support.machine import BASE_PYTHON, Machine
from support.releases import install_by_script
from support.servers import Files

pytestmark = [pytest.mark.registry, pytest.mark.system]


def test_its_clients_go_on_whatever_the_checkout_publishes(machine, toy, neighbours, mirror):
    old, new = neighbours
    author = machine.servers.enter_context(contextlib.closing(Machine(machine.root / "author")))
    served = machine.servers.enter_context(Files(machine.root / "served"))

    def release(code, verb, *arguments, **options):
        return author.run(code.copy, "release", verb, served.folder, *arguments, **options)

    def updated():
        machine.moorage("update", "--all")
        assert machine.moorage("--version").stdout == f"moorage {old.version}\n"
        return toy.packages()

    release(old, "init"), release(old, "publish", toy.wheel("1.0"))
    machine.run(BASE_PYTHON, served.folder / "install.py", served.url)

    mirror.offer("3.12")
    author.env |= mirror.env
    assert "with Python" not in release(new, "publish", toy.wheel("1.1")).stdout
    assert updated() == ["toy==1.1"]

    shipping = toy.wheel("1.2"), "--ship-python", "--python=3.12"
    assert "would drop" in release(new, "publish", *shipping, status=1).stderr
    release(new, "publish", *shipping, f"--python={BASE_PYTHON.resolve().name[6:]}")
    release(new, "rotate"), release(new, "prune", "--keep", 2)
    assert updated() == ["toy==1.2"]
    with contextlib.closing(Machine(machine.root / "newcomer")) as newcomer:
        install_by_script(newcomer, served.url)
        assert "Python 3.12" in newcomer.moorage("versions", "toy").stdout

        release(old, "yank", "1.2")  # a colleague has yet to update
        assert updated() == ["toy==1.1"]
        release(new, "publish", toy.wheel("1.3"), "--installer", new.wheel)
        assert "-> 1.3" in newcomer.moorage("update", "toy").stdout
        assert "sessions" not in newcomer.moorage("--help").stdout
    assert f"-> {new.version}" in machine.moorage("update").stdout
    assert "-> 1.3" in machine.moorage("update", "toy").stdout
    assert "sessions" in machine.moorage("--help").stdout
