"""All that a release's reference names works on this checkout, and answers in the same shape.

The tour runs on both. So whatever it expects, the release really did.
"""

import contextlib

import pytest

from support import released
from support.machine import Machine
from support.servers import Files
from support.tour import commands, protocol, settings, web
from support.tour.recorder import Recorder
from support.tour.reference import Reference

pytestmark = [pytest.mark.registry, pytest.mark.system, pytest.mark.slow]

NEVER_MET = {
    "message": {"content"},  # read, but never written
    "torn": set(),  # in the file, but never shown
    "thinking": {"redacted"},  # the scripted model sends neither of these
    "usage": {"cache_written"},
}


def test_the_checkout_does_all_that_the_release_promised(both, tmp_path):
    release, checkout = both
    reference = Reference(release.tree)
    on_release = take_tour(tmp_path / "release", release, checkout, reference)
    assert_nothing_is_left_out(on_release, reference)
    on_checkout = take_tour(tmp_path / "checkout", checkout, release, reference)
    lost = sorted(on_release.shapes - on_checkout.shapes)
    assert not lost, "\n".join(["only the release gives these:", *lost])


def take_tour(root, code, publisher, reference):
    """Install `code` from a repository that the other version published, and use all of it."""
    folder = root / "repository"
    with contextlib.closing(Machine(root / "publisher")) as theirs:
        made = theirs.run(publisher.copy, "release", "init", folder).stdout
        theirs.run(publisher.copy, "release", "publish", folder, code.wheel)
    fingerprint = made.partition("Fingerprint: ")[2].split()[0]

    with Files(folder) as served, released.machine_with_model(root / "user") as (machine, model):
        machine.run("python3", folder / "install.py", served.url, "--fingerprint", fingerprint)
        installed = machine.run(machine.bin / "moorage", "--version").stdout
        assert installed == f"moorage {code.version}\n"
        tour = Recorder(machine, model, code, reference)
        commands.set_up(tour, served.url, fingerprint)
        commands.publish_and_manage_an_app(tour)
        settings.configure(tour)
        commands.converse(tour)
        commands.steer_an_agent(tour)
        protocol.drive_a_conversation(tour)
        protocol.drive_an_editor(tour)
        web.browse(tour)
    return tour


def assert_nothing_is_left_out(tour, reference):
    """A failure here is the tour's: extend it to what the release's reference names."""
    assert left_out(reference.flags, tour.flags) == {}
    assert reference.variables - tour.variables == set()
    assert left_out(reference.routes, tour.routes) == {}
    assert reference.methods.keys() - tour.methods.keys() == set()

    met = {"Options": reference.objects["Options"]}  # it is sent, and never given
    for found in tour.objects:
        met.setdefault(str(found.get("type")), set()).update(found)
        met |= {name: x for name, x in reference.objects.items() if x.keys() <= found.keys()}
    assert left_out(reference.objects | reference.events, met) == NEVER_MET


def left_out(promised, used):
    assert promised, "the release's reference could not be read"
    return {
        name: set(parts) - set(used.get(name, ()))
        for name, parts in promised.items()
        if name not in used or set(parts) - set(used[name])
    }
