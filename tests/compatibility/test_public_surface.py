"""All that a release's reference names is in this checkout's reference too.

Other tests hold the checkout's reference to its code.
"""

import contextlib

import pytest

from support import released
from support.machine import Machine
from support.release_reference import Reference
from support.servers import Files
from support.wheels import CHECKOUT

pytestmark = pytest.mark.system


@pytest.fixture(params=released.RELEASES, ids=lambda commit: commit[:7])
def promised(request, tmp_path):
    return Reference(released.tree_of(request.param, tmp_path / "tree"))


def lost(before, after):
    """Each name that is gone, or that has lost a part, with those parts."""
    assert before, "the release's reference could not be read"
    return {
        name: set(parts) - set(after.get(name, ()))
        for name, parts in before.items()
        if name not in after or set(parts) - set(after[name])
    }


def test_no_command_flag_route_method_or_field_is_lost(promised):
    today = Reference(CHECKOUT)
    for part in "flags", "routes", "methods", "objects", "events":
        assert lost(getattr(promised, part), getattr(today, part)) == {}, part
    assert promised.variables and promised.variables <= today.variables


def test_each_setting_keeps_its_default_and_its_choices(promised):
    today = Reference(CHECKOUT).settings
    assert promised.settings
    for key, setting in promised.settings.items():
        assert today[key].default == setting.default, key
        assert set(setting.choices) <= set(today[key].choices), key


@pytest.mark.registry
@pytest.mark.parametrize("publishes", ["the release", "the checkout"])
def test_each_is_bootstrapped_from_a_repository_that_the_other_published(machine, both, publishes):
    publisher, code = both if publishes == "the release" else reversed(both)
    folder = machine.root / "repository"
    with contextlib.closing(Machine(machine.root / "publisher")) as theirs:
        made = theirs.run(publisher.copy, "release", "init", folder).stdout
        theirs.run(publisher.copy, "release", "publish", folder, code.wheel)
    fingerprint = made.partition("Fingerprint: ")[2].split()[0]
    with Files(folder) as served:
        machine.run("python3", folder / "install.py", served.url, "--fingerprint", fingerprint)
        assert "is up to date" in machine.moorage("update").stdout
    assert machine.run(machine.bin / "moorage", "--version").stdout == f"moorage {code.version}\n"
