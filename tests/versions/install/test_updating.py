"""install, update, use and rollback, as a user types them."""

import hashlib
import json
import shutil
import tomllib

import pytest
from packaging.pylock import Pylock

from support import advice, places, wheels


def publish(toy, *versions, **options):
    for version in versions:
        toy.wheel(version, **options)


@pytest.mark.slow
def test_an_exact_version_picks_only_the_first(machine, toy, index):
    publish(toy, "1.0", "2.0")
    assert machine.moorage("install", "Toy==1.0").stdout.startswith("Installed toy 1.0\n")
    checked = machine.moorage("update", "toy", "--check").stdout
    assert checked == "An update is available: toy 1.0 -> 2.0\n"
    assert toy.installed == ["1.0"]
    done = machine.moorage("update", "toy")
    assert done.stdout == "Updated toy 1.0 -> 2.0\n"
    assert done.stderr == "Resolving toy\nBuilding toy 2.0 from 1 wheel\nTrying toy 2.0\n"
    assert machine.moorage("update", "--app", "toy").stdout == "toy 2.0 is up to date\n"
    publish(toy, "2.1")  # the index's pages may be cached for ten minutes
    assert machine.moorage("update", "toy").stdout == "Updated toy 2.0 -> 2.1\n"


@pytest.mark.slow
def test_a_range_stays_in_force_and_says_what_it_holds_back(machine, toy, index):
    publish(toy, "1.0")
    machine.moorage("install", "toy<2")
    publish(toy, "1.1", "2.0")
    said = machine.moorage("update", "toy").stdout
    assert "1.0 -> 1.1\ntoy 2.0 is held back by the range <2" in said
    machine.moorage(*said.rpartition("moorage ")[2].split())
    assert toy.version() == "2.0"


@pytest.mark.slow
def test_installing_a_version_of_a_managed_app_adds_it_without_switching(machine, toy, index):
    publish(toy, "1.0", "2.0")
    machine.moorage("install", "toy")
    assert "Added toy 1.0; 2.0 stays active" in machine.moorage("install", "toy==1.0").stdout
    assert (toy.version(), toy.version("+1.0")) == ("2.0", "1.0")


@pytest.mark.slow
def test_rollbacks_go_further_back_offline_and_hold_until_an_update(machine, toy, index):
    for version in "1.0", "2.0", "3.0":
        publish(toy, version)
        machine.moorage("install", "toy")
    newest = machine.active("toy")
    index.requests.clear()
    assert machine.moorage("rollback", "toy").stdout.startswith("Rolled back toy 3.0 -> 2.0\n")
    machine.moorage("rollback", "toy")
    assert (
        "no version of toy that was active" in machine.moorage("rollback", "toy", status=1).stderr
    )
    assert (toy.version(), index.requests) == ("1.0", [])
    assert "active, held until the next update" in machine.moorage("versions", "toy").stdout

    machine.moorage("update", "toy")
    assert machine.active("toy") == newest
    assert "held" not in machine.moorage("versions", "toy").stdout
    entries = json.loads(machine.moorage("versions", "toy", "--history", "--json").stdout)
    reasons = ["install", "update", "update", "rollback", "rollback", "update"]
    assert [entry["reason"] for entry in entries] == reasons


@pytest.mark.slow
def test_a_source_that_is_behind_causes_no_silent_downgrade(machine, toy, index):
    publish(toy, "1.0", "2.0")
    machine.moorage("install", "toy")
    toy.wheel("2.0").unlink()
    assert "2.0 is ahead of its source" in machine.moorage("update", "toy").stdout
    assert toy.version() == "2.0"
    assert machine.moorage("update", "toy", "--to", "1").stdout == "Downgraded toy 2.0 -> 1.0\n"
    assert "held" in machine.moorage("versions", "toy").stdout


@pytest.mark.slow
def test_update_all_goes_on_past_an_app_that_fails(machine, toy, index):
    machine.moorage("install", toy.wheel("1.0", name="gone"))
    toy.wheel("1.0", name="gone").unlink()
    publish(toy, "1.0")
    machine.moorage("install", "toy")
    publish(toy, "2.0")
    assert "does not exist" in machine.moorage("update", "--all", status=1).stderr
    assert toy.version() == "2.0"


@pytest.mark.slow
def test_extras_are_remembered_and_a_changed_dependency_is_a_new_build(machine, toy, index):
    wheels.write(toy.wheels, "plugin", "1.0", {"plugin.py": ""}, commands={"plug": "plugin:x"})
    publish(toy, "1.0", requires=["plugin; extra == 'more'"], metadata="Provides-Extra: more\n")
    machine.moorage("install", "toy[more]")
    wheels.write(toy.wheels, "plugin", "1.1", {"plugin.py": "NEW = 1"})
    assert "a new build with changes in plugin" in machine.moorage("update", "toy").stdout
    assert toy.file("plugin.py").read_text() == "NEW = 1"
    assert toy.installed == ["1.0", "1.0"]
    assert [path.name for path in machine.bin.iterdir()] == ["toy"]


def test_a_build_records_its_wheels_and_links_the_bytecode_that_did_not_change(machine, toy, index):
    shared = wheels.write(toy.wheels, "shared", "1.0", {"shared.py": "", "template.py": "{% x %}"})
    for version in "1.0", "2.0":
        publish(toy, version, requires=["shared"])
        machine.moorage("install", "toy")
    old, new = machine.builds("toy")
    lock = Pylock.from_dict(tomllib.loads((new / "pylock.toml").read_text()))
    recorded = {wheel.filename: wheel.hashes["sha256"] for _, wheel in lock.select()}
    files = [shared, toy.wheels / "toy-2.0-py3-none-any.whl"]
    assert recorded == {file.name: hashlib.sha256(file.read_bytes()).hexdigest() for file in files}
    assert toy.file("__pycache__/shared.*.pyc", old).samefile(toy.file("__pycache__/shared.*", new))


def test_a_committed_build_never_changes_even_after_the_cache_is_deleted(machine, toy):
    def snapshot():
        paths = machine.active("toy").rglob("*")
        return {path: (path.lstat().st_mtime_ns, path.lstat().st_ino) for path in paths}

    toy.install("1.0")
    before = snapshot()
    shutil.rmtree(machine.home / "cache")
    verbose = machine.run(
        places.script(machine.active("toy")), "-v", "-c", "import toy.lazy"
    ).stderr
    assert f"{toy.file('toy/__pycache__/lazy.*.pyc')} matches" in verbose
    machine.run("toy", "all")
    assert snapshot() == before
    toy.install("2.0")


@pytest.mark.slow
def test_commands_come_and_go_with_the_versions_that_have_them(machine, toy):
    toy.install("1.0", commands={"toy": "toy:main", "old": "toy:main"})
    toy.install("2.0", commands={"toy": "toy:main", "new": "toy:main"})
    assert machine.run("new").stdout == "toy 2.0\n"
    assert "has no command old" in machine.run("old", status=1).stderr
    assert machine.run("old", "+1.0").stdout == "toy 1.0\n"
    toy.prune()
    assert sorted(path.name for path in machine.bin.iterdir()) == ["new", "toy"]


@pytest.mark.slow
def test_older_code_runs_in_a_newer_store_but_does_not_change_it(machine, toy):
    toy.install("1.0", "2.0")
    (machine.home / "format").write_text("99\n")
    for command in "rollback", "update", "uninstall", "prune", "pin":
        assert "has format 99" in machine.moorage(command, "--app", "toy", status=1).stderr
    assert toy.version() == "2.0"
    assert "1.0" in machine.moorage("versions", "toy").stdout


def test_fields_of_the_state_that_a_newer_version_wrote_are_kept(machine, toy):
    toy.install("1.0")
    state = machine.home / "apps/toy/state.json"
    state.write_text(json.dumps(json.loads(state.read_text()) | {"future": [1]}))
    toy.install("2.0")
    assert json.loads(state.read_text())["future"] == [1]


@pytest.mark.slow
def test_help_and_completion(machine, toy):
    toy.install("1.0", "2.0")
    assert "rollback" in machine.moorage("--help").stdout
    assert "--check" in machine.moorage("update", "--help").stdout

    def complete(line):
        words = {"COMP_WORDS": line, "COMP_CWORD": line.count(" ")}
        return machine.moorage(env={"_MOORAGE_COMPLETE": "complete_bash", **words}).stdout.split()

    assert complete("moorage rol") == ["rollback"]
    assert complete("moorage update t") == ["toy"]
    assert complete("moorage use --app toy ") == ["1.0", "2.0"]


@pytest.mark.parametrize("hold", [["rollback", "toy"], ["use", "1.0", "--app", "toy"]])
@pytest.mark.slow
def test_updating_all_leaves_a_held_app_alone(machine, toy, index, hold):
    toy.wheel("1.0"), toy.library("other", "1.0", command="other")
    machine.moorage("install", "toy"), machine.moorage("install", "other")
    toy.wheel("2.0")
    machine.moorage("update", "toy")
    machine.moorage(*hold)
    toy.wheel("3.0"), toy.library("other", "2.0", command="other")
    nightly = machine.moorage("update", "--all")
    assert (toy.version(), machine.run("other").stdout) == ("1.0", "other 2.0\n")
    assert "toy 1.0 is held" in nightly.stdout
    advice.follow(machine, nightly, "update toy")
    assert toy.version() == "3.0"
