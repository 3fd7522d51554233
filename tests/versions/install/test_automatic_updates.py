"""Updates that a launch starts by itself."""

import os
import select
import time

import pexpect
import pytest

from support.machine import wait_for
from support.releases import check_now, make_due, wait_for_the_updater


def on_a_terminal(machine, command):
    return pexpect.run(str(machine.bin / command), env=machine.env, timeout=60).decode()


@pytest.mark.slow
def test_an_update_is_told_once_on_a_terminal_and_never_to_a_script(
    machine, toy, publisher, subscribed
):
    publisher.publish(toy.wheel("1.1"), "--notes", "Faster.\nMuch more text.")
    check_now(machine, "toy")
    launch = machine.run("toy")
    assert (launch.stdout, launch.stderr) == ("toy 1.1\n", "")
    assert on_a_terminal(machine, "toy") == "Updated toy 1.0 -> 1.1: Faster.\r\ntoy 1.1\r\n"
    assert on_a_terminal(machine, "toy") == "toy 1.1\r\n"
    assert " automatic 1.1-" in machine.moorage("versions", "toy", "--history").stdout


@pytest.mark.slow
def test_other_sources_only_notify(machine, toy, index):
    toy.wheel("1.0")
    machine.moorage("install", "toy")
    toy.wheel("2.0")
    check_now(machine, "toy")
    assert on_a_terminal(machine, "toy").startswith("An update is available: toy 1.0 -> 2.0. Get")
    check_now(machine, "toy", MOORAGE_UPDATES="auto")
    assert toy.version() == "2.0"


@pytest.mark.parametrize(
    ("config", "env"),
    [
        ('updates.mode = "off"', {}),
        ('updates.mode = "auto"\napps.toy.updates = "off"', {}),
        ('updates.mode = "auto"', {"MOORAGE_UPDATES": "off"}),
        ('updates.mode = "auto"', {"CI": "true"}),
        ("", {"MOORAGE_UPDATES": "never"}),
    ],
)
def test_off_means_no_request(machine, served, subscribed, config, env):
    (machine.home / "config.toml").write_text(config)
    assert check_now(machine, "toy", **env).returncode == 0
    assert served.requests == []


@pytest.mark.slow
def test_a_rollback_is_not_undone(machine, toy, publisher, subscribed):
    publisher.publish(toy.wheel("1.1"))
    machine.moorage("update", "toy")
    machine.moorage("rollback", "toy")
    publisher.publish(toy.wheel("1.2"))
    assert "is held" in check_now(machine, "toy").stdout
    assert toy.version() == "1.0"


@pytest.mark.slow
def test_a_release_that_failed_its_trial_is_not_tried_again_by_itself(
    machine, toy, publisher, subscribed
):
    count = machine.root / "count"
    publisher.publish(toy.wheel("1.1", at_start=f"print(file=open({str(count)!r}, 'a')); 1 / 0"))
    assert "ZeroDivisionError" in check_now(machine, "toy", traceback="quoted").stderr
    count.unlink()
    assert "not tried again" in check_now(machine, "toy").stdout
    assert not count.exists()
    assert "failed its trial start" in on_a_terminal(machine, "toy")
    publisher.publish(toy.wheel("1.2"))
    check_now(machine, "toy")
    assert toy.version() == "1.2"


@pytest.mark.slow
def test_checks_keep_their_interval_with_jitter(machine, served, subscribed):
    waits = set()
    for _ in range(3):
        check_now(machine, "toy")
        waits.add(round((machine.home / "apps/toy/next-check").stat().st_mtime - time.time()))
    assert len(waits) > 1
    assert all(6 * 3600 - 120 < wait <= 7.5 * 3600 for wait in waits)
    served.requests.clear()
    machine.moorage("update", "--scheduled", "toy", env={"MOORAGE_UPDATES": None})
    assert served.requests == []


@pytest.mark.registry
def test_launches_start_one_detached_check_and_never_wait_for_it(
    machine, toy, publisher, served, subscribed
):
    machine.install_moorage("1.0")
    publisher.publish(toy.wheel("1.1"))
    make_due(machine, "toy")
    machine.run("toy")
    machine.run("toy", env={"MOORAGE_UPDATES": None, "CI": "1"})
    assert not (machine.home / "apps/toy/update.log").exists()

    gate, opener = os.pipe()
    served.intercept = lambda *_: not select.select([gate], [], [], 120)
    reading, inherited = os.pipe()
    options = {"env": {"MOORAGE_UPDATES": None}, "pass_fds": [inherited]}
    launches = [machine.start("toy", **options) for _ in range(8)]
    os.close(inherited)
    assert {launch.communicate() for launch in launches} == {("toy 1.0\n", "")}
    wait_for(lambda: served.requests)
    assert os.read(reading, 1) == b"", "the updater holds nothing of the caller's"
    os.close(opener)
    wait_for_the_updater(machine, "toy", "Updated toy 1.0 -> 1.1")
    assert served.requests.count("/metadata/timestamp.json") == 1
