"""What a monitor reads."""

import json

import pytest

pytestmark = pytest.mark.slow


def fields(machine, *words, status=0):
    [one] = json.loads(machine.moorage(*words, "--json", status=status).stdout)
    return one


def test_waiting_updates_and_old_processes(machine, toy, index):
    toy.wheel("1.0"), machine.moorage("install", "toy"), toy.wheel("2.0")
    old, build = toy.hold(), machine.active("toy").name
    checked = fields(machine, "update", "toy", "--check")
    assert [checked[key] for key in ("status", "version", "offered")] == ["available", "1.0", "2.0"]
    assert checked["changes"] == [{"name": "toy", "old": "1.0", "new": "2.0", "changelog": None}]
    listed = fields(machine, "list")
    assert (listed["update"], listed["old_processes"]) == ("2.0", []) and listed["last_check"]
    assert fields(machine, "update", "--all")["status"] == "switched"
    listed = fields(machine, "list")
    assert listed["old_processes"] == [{"version": "1.0", "build": build, "pids": [old.pid]}]
    assert listed["update"] is None


def test_a_failure_shows_until_it_is_mended(machine, toy, index):
    toy.wheel("1.0"), machine.moorage("install", "toy")
    broken = toy.wheel("2.0", at_import="import absent")
    machine.moorage("update", "toy", status=1, traceback="quoted")
    index.intercept = lambda handler, body: handler.answer(503, b"") or True
    checked = fields(machine, "update", "toy", "--check", status=1)
    assert checked["status"] == "failed" and "cannot be reached" in checked["error"]
    index.intercept = lambda handler, body: False
    failure = fields(machine, "update", "toy", "--check")["last_failure"]
    assert [failure[key] for key in ("step", "kind", "version")] == ["build", "broken", "2.0"]
    broken.unlink()
    assert fields(machine, "update", "toy", "--check")["last_failure"] is None


def test_a_yank(machine, publisher, subscribed):
    publisher.release("yank", "1.0", "--reason", "it loses data")
    assert fields(machine, "update", "toy", "--check", status=1)["yanked"] == {
        "1.0": "it loses data"
    }
