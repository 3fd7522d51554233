"""list, which, and update --all."""

import json

import pytest

from support import advice, places
from support.toy import damage


def listed(machine):
    return {row["app"]: row for row in json.loads(machine.moorage("list", "--json").stdout)}


@pytest.mark.slow
def test_list_says_what_each_app_has_runs_and_could_get(machine, toy, index):
    assert listed(machine) == {}
    toy.wheel("1.0"), toy.library("one", "1.0")
    machine.moorage("install", "toy", "--with", "one")
    running = toy.hold()
    toy.wheel("2.0")
    assert listed(machine)["toy"]["update"] is None
    machine.moorage("update", "toy", "--check")
    index.requests.clear()
    assert machine.moorage("list").stdout == (
        f"toy  1.0  update: 2.0; running: 1.0 (pid {places.pid_of(running)}); commands: toy; "
        "plugins: one; from the index (toy)\n"
    )
    assert not index.requests

    old = machine.active("toy").name
    machine.moorage("update", "toy")
    row = listed(machine)["toy"]
    assert (row["version"], row["update"], row["running"]) == ("2.0", None, {old: [running.pid]})
    machine.moorage("rollback", "toy")
    row = listed(machine)["toy"]
    assert (row["version"], row["update"], row["held"]) == ("1.0", "2.0", True)


@pytest.mark.slow
def test_update_all_and_list_go_on_past_a_broken_app(machine, toy, index):
    for name in "a", "b", "c", "d":
        toy.library(name, "1.0", command=name)
        machine.moorage("install", name)
    toy.library("a", "2.0", command="a", requires=["absent"]), toy.library("c", "2.0", command="c")
    damage(machine.home / "apps/b/state.json")
    done = machine.moorage("update", "--all", status=1)
    assert done.stdout.endswith("Held back: a. Updated: c. Up to date: d. Failed: b.\n")
    assert machine.run("c").stdout == "c 2.0\n"
    assert "cannot read" in listed(machine)["b"]["problem"]
    assert machine.moorage("upgrade", "c", "d").stdout.endswith("Up to date: c, d.\n")
    machine.moorage("update", "--all", "--with", "x", status=2)


@pytest.mark.slow
def test_which_names_the_build_that_starts_and_the_rule(machine, toy):
    toy.install("1.0", "2.0")

    def rule(*arguments, **options):
        start = json.loads(machine.moorage("which", "toy", *arguments, "--json", **options).stdout)
        facts = json.loads(machine.run("toy", *arguments, "facts", **options).stdout)
        assert start["path"] == facts["argv"][0]
        return start["version"], start["rule"]

    assert rule() == ("2.0", "active")
    assert rule("+1.0") == ("1.0", "argument")
    machine.moorage("pin", "1.0", "--app", "toy")
    assert rule() == ("1.0", "folder") and rule("+current") == ("2.0", "active")
    assert rule(env={"MOORAGE_VERSION": "toy@2.0"}) == ("2.0", "variable")
    assert f"{machine.work}/.moorage.toml asks for 1.0" in machine.moorage("which", "toy").stdout

    (machine.work / ".moorage.toml").write_text('[versions]\ntoy = "3.0"')
    assert "moorage sync" in machine.moorage("which", "toy", status=1).stderr
    advice.follow(machine, machine.moorage("which", "../ls", status=1), "moorage list")
