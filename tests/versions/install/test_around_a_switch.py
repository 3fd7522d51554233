"""The user's commands before and after a switch."""

import time

import pytest

from support import advice
from support.machine import wait_for
from support.releases import check_now
from support.toy import damage


def configure(machine, command, more=""):
    (machine.home / "config.toml").write_text(f"[apps.toy]\nafter_switch = {command!r}\n{more}")


@pytest.fixture
def log(machine):
    machine.home.mkdir(exist_ok=True)
    note = "echo $MOORAGE_APP $MOORAGE_OLD_VERSION $MOORAGE_NEW_VERSION $(toy --version)"
    configure(machine, f"{note} >>{machine.root}/log")
    (path := machine.root / "log").touch()
    return lambda: path.read_text().splitlines()


@pytest.mark.slow
def test_it_runs_once_for_each_move_of_the_link(machine, toy, log):
    toy.install("1.0", "2.0", "2.0")
    machine.moorage("rollback", "toy"), machine.moorage("use", "1.0", "--app", "toy")
    machine.moorage("install", "--no-switch", toy.wheel("3.0"))
    damage(toy.file("toy/data.txt"))
    machine.moorage("doctor", "--fix")
    assert log() == ["toy 1.0 2.0 toy 2.0", "toy 2.0 1.0 toy 1.0", "toy 1.0 1.0 toy 1.0"]


@pytest.mark.registry
def test_a_fallback_runs_it_too(machine, toy, request):
    machine.install_moorage("1.0"), toy.install("1.0", "2.0")
    log = request.getfixturevalue("log")
    toy.file("toy/__init__.py").unlink()
    assert toy.version() == "1.0"
    assert wait_for(log) == ["toy 2.0 1.0 toy 1.0"]


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("echo why; exit 3", "ended with status 3\n  | why"),
        ("sleep 100 & sleep 100", "was stopped after 0.5 s"),
        (["absent", "$HOME"], "could not be run (No such file or directory: absent)"),
    ],
)
def test_its_failure_is_reported_and_undoes_nothing(machine, toy, command, said):
    toy.install("1.0")
    configure(machine, command, "after_switch_timeout = 0.5")
    began = time.monotonic()
    assert said in machine.moorage("install", toy.wheel("2.0"), status=1).stderr
    assert toy.version() == "2.0" and time.monotonic() - began < 90


@pytest.mark.slow
def test_after_an_automatic_update_a_failure_is_news(machine, toy, publisher, subscribed):
    configure(machine, "false")
    publisher.publish(toy.wheel("1.1"))
    check_now(machine, "toy")
    news = (machine.home / "apps/toy/news").read_text()
    assert "Updated toy 1.0 -> 1.1" in news and "after_switch command of toy ended" in news


@pytest.mark.slow
def test_doctor_reports_that_failure_until_the_command_has_succeeded(machine, toy):
    toy.install("1.0")
    configure(machine, f"echo $MOORAGE_OLD_VERSION >{machine.root}/later/log")
    failed = machine.moorage("install", toy.wheel("2.0"), status=1)
    machine.moorage("update", "toy")
    assert "after_switch command of toy ended" in machine.moorage("doctor", status=1).stdout
    (machine.root / "later").mkdir()
    advice.follow(machine, failed)
    assert (machine.root / "later/log").read_text() == "1.0\n"
    machine.moorage("doctor")


@pytest.mark.slow
def test_before_switch_stops_an_update_but_no_way_back(machine, toy):
    toy.install("1.0", "2.0")
    note = f"echo $(toy --version) $MOORAGE_NEW_VERSION >>{machine.root}/log; echo full; false"
    configure(machine, "true", f"before_switch = {note!r}")
    without_the_commands = {"PATH": "/usr/bin:/bin"}
    said = machine.moorage("install", toy.wheel("3.0"), status=1, env=without_the_commands).stderr
    assert "ended with status 1, so 2.0 stays active\n  | full" in said
    machine.moorage("use", "3.0", "--app", "toy", status=1)
    assert toy.version() == "2.0"
    machine.moorage("rollback", "toy")
    assert toy.version() == "1.0"
    assert (machine.root / "log").read_text() == "toy 2.0 3.0\n" * 2
