"""What each channel offers as releases come and go."""

import pytest

from moorage_versions.releases import documents
from moorage_versions.releases.documents import Blob, Catalog
from support import advice
from support.releases import check_now

pytestmark = pytest.mark.slow

WARNING = "warning: toy 1.0 was yanked by its publisher: loses data\n"


def test_a_channels_only_release_is_yanked(machine, toy, publisher, subscribed):
    yanked = publisher.release("yank", "1.0", "--reason", "loses data")
    assert "stable now offers nothing" in yanked.stderr
    check_now(machine, "toy")
    launch = machine.run("toy")
    assert (launch.stdout, launch.stderr) == ("toy 1.0\n", WARNING)
    assert not (machine.home / "apps/toy/news").exists()

    publisher.publish(toy.wheel("1.1"), "--channel", "lts")
    refused = machine.moorage("update", "toy", status=1)
    assert WARNING in refused.stderr
    assert "all of its releases are yanked" in refused.stderr
    advice.follow(machine, refused, "--channel")
    assert machine.run("toy").stdout + machine.run("toy").stderr == "toy 1.1\n"


def test_a_ranges_only_release_is_yanked(machine, toy, publisher, subscribed):
    machine.moorage("install", "toy<2")
    publisher.publish(toy.wheel("2.0"))
    publisher.release("yank", "1.0", "--reason", "loses data")
    refused = machine.moorage("update", "toy", status=1)
    assert machine.run("toy").stderr == WARNING
    advice.follow(machine, refused)
    assert toy.version() == "2.0"


def test_a_yank_is_told_though_the_next_release_is_for_other_machines(
    machine, toy, publisher, subscribed
):
    publisher.publish(toy.wheel("1.1"), "--platform", "linux-musl-aarch64", "--drop-targets")
    publisher.release("yank", "1.0", "--reason", "loses data")
    assert "was not published for" in check_now(machine, "toy").stderr
    assert machine.run("toy").stderr == WARNING


def test_beta_gets_what_is_newer_on_stable_and_lts_does_not(machine, toy, publisher, subscribed):
    publisher.release("promote", "1.0", "--channel", "lts")
    publisher.publish(toy.wheel("1.1"), "--channel", "beta")
    machine.moorage("update", "toy", "--channel", "beta")
    overtaken = publisher.publish(toy.wheel("1.2"))
    assert "1.1 -> 1.2" in machine.moorage("update", "toy").stdout

    publisher.publish(toy.wheel("2.0b1"), "--channel", "beta")
    held_back = machine.moorage("install", "toy<2")
    assert toy.version() == "1.2"
    advice.follow(machine, held_back)
    assert toy.version() == "2.0b1"
    publisher.release("yank", "2.0b1"), publisher.release("yank", "1.1")
    check_now(machine, "toy")
    assert toy.version() == "1.2"

    assert "which has 1.0" in machine.moorage("update", "toy", "--channel", "lts").stdout
    advice.follow(publisher.machine, overtaken, "--channel lts")
    assert "up to date" in machine.moorage("update", "toy").stdout


@pytest.mark.parametrize(
    ("beta", "stable", "yanked", "offered"),
    [
        ({"1.1": 100}, {"1.0": 100, "1.2": 100}, [], "1.2:100"),
        ({"1.1": 100}, {"1.0": 100, "1.2": 10}, [], "1.2:10 1.1:100"),
        ({"1.1": 10}, {"1.0": 100}, [], "1.1:10 1.0:100"),
        ({"1.1": 10}, {"1.0": 100, "1.1": 50}, [], "1.1:50 1.0:100"),
        ({"1.1": 100}, {"1.0": 100, "1.1": 50}, [], "1.1:100"),
        ({"1.1": 100}, {"1.0": 100}, ["1.1"], "1.0:100"),
        ({"1.1": 100}, {"1.2": 100}, ["1.2"], "1.1:100"),
        ({"1.1": 100}, {"1.0": 100}, ["1.0", "1.1"], ""),
    ],
)
def test_publisher_and_client_each_give_beta_the_same(beta, stable, yanked, offered):
    """A repository may list each channel by itself, or with the stable releases joined in."""
    releases = dict.fromkeys(beta | stable, Blob("release.json", "0" * 64, 0))
    yanked = dict.fromkeys(yanked, "")
    published = documents.offers(Catalog(releases, {"beta": beta, "stable": stable}), yanked)
    apart = {
        **documents.offers(Catalog(releases, {"beta": beta}), yanked),
        **documents.offers(Catalog(releases, {"stable": stable}), yanked),
    }
    read = documents.steps_on(apart, "beta"), documents.steps_on(published, "beta")
    for steps in published["beta"], *read:
        assert " ".join(f"{step.version}:{step.rollout}" for step in steps) == offered


def test_advice_on_a_first_install_and_on_a_rollout(machine, toy, publisher, served):
    publisher.publish(toy.wheel("1.0"), "--channel", "beta")
    refused = machine.moorage(
        "install", served.url, "--fingerprint", publisher.fingerprint, status=1
    )
    assert "first use" not in advice.follow(machine, refused).stderr
    publisher.publish(toy.wheel("1.1"), "--rollout", 0)
    advice.follow(machine, machine.moorage("update", "toy"))
    assert toy.version() == "1.1"
