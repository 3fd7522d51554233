"""Promises 1 and 4: a process finishes on its version, and only the unneeded ones go."""

import json
import os

import pytest

from support import places, system
from support.machine import wait_for
from support.toy import whole


@pytest.mark.slow
@pytest.mark.everywhere
def test_lazy_imports_data_and_children_stay_on_the_first_version(toy):
    toy.install("1.0")
    running = toy.hold()
    summary = toy.install("2.0", "3.0", "4.0", "5.0").stdout
    assert "Updated toy 4.0 -> 5.0\n" in summary
    assert f"Still running on 1.0: pid {places.pid_of(running)} (toy)\n" in summary
    assert toy.installed == ["1.0", "3.0", "4.0", "5.0"]
    toy.prune()
    assert toy.installed == ["1.0", "5.0"]
    assert toy.version() == "5.0"
    assert running.communicate("\n") == (whole("1.0"), "")


@pytest.mark.slow
@pytest.mark.everywhere
def test_a_version_stays_until_its_last_holder_ends_and_a_killed_one_frees_it_at_once(toy):
    toy.install("1.0")
    first, second = toy.hold(), toy.hold()
    toy.install("2.0")
    first.communicate("\n")
    assert f"running: pid {places.pid_of(second)} (toy)" in toy.prune().stdout
    assert toy.installed == ["1.0", "2.0"]
    second.kill()
    second.wait()
    toy.prune()
    assert toy.installed == ["2.0"]


@pytest.mark.system
def test_a_holder_that_no_process_list_shows_keeps_its_version(machine, toy):
    toy.install("1.0")
    running = toy.hold()
    toy.install("2.0")
    elsewhere = system.in_namespaces("--pid", "--fork", "--mount-proc")
    done = machine.run(*elsewhere, machine.command("moorage"), "prune", "--app=toy", "--keep=0")
    assert "a process that cannot be seen from here" in done.stdout
    assert running.communicate("\n")[0] == whole("1.0")


@pytest.mark.system
def test_a_child_of_the_interpreter_takes_the_lease_itself(machine, toy):
    toy.install("1.0")
    child = machine.start(places.script(machine.active("toy")), "-c", "print(flush=True); input()")
    child.stdout.readline()
    toy.install("2.0")
    elsewhere = system.in_namespaces("--pid", "--fork", "--mount-proc")
    machine.run(*elsewhere, machine.command("moorage"), "prune", "--app=toy", "--keep=0")
    assert toy.installed == ["1.0", "2.0"]


def test_a_process_that_closed_its_lease_is_found_by_its_command_line(machine, toy):
    toy.install("1.0")
    code = "import os; os.closerange(3, 100); print(flush=True); input()"
    machine.start(places.script(machine.active("toy")), "-c", code).stdout.readline()
    toy.install("2.0")
    toy.prune()
    assert toy.installed == ["1.0", "2.0"]


@pytest.mark.everywhere
@pytest.mark.slow
def test_workers_started_after_an_update_run_their_parents_version(toy):
    toy.install("1.0")
    running = toy.hold(verb="workers")
    toy.install("2.0")
    toy.prune()
    assert running.communicate("\n")[0] == whole("1.0") * (1 if places.IS_WINDOWS else 3)


def test_a_detached_child_keeps_the_version_after_its_parent_is_gone(machine, toy):
    toy.install("1.0")
    os.mkfifo(gate := machine.root / "gate")
    parent = toy.hold(verb="detach", rest=[gate])
    toy.install("2.0")
    parent.stdin.close()
    parent.wait()
    toy.prune()
    assert toy.installed == ["1.0", "2.0"]
    gate.write_text("go")
    assert parent.stdout.read() == whole("1.0")
    wait_for(lambda: toy.prune() and toy.installed == ["2.0"])


@pytest.mark.slow
def test_versions_says_why_each_is_still_here(machine, toy):
    toy.install("1.0")
    running = toy.hold()
    toy.install("2.0")
    machine.moorage("pin", "--app", "toy")
    toy.install("3.0", "4.0", "5.0")
    machine.moorage("install", "--no-switch", toy.wheel("0.5"))
    rows = json.loads(machine.moorage("versions", "toy", "--json").stdout)
    pin = str(machine.work / ".moorage.toml")
    assert {
        row["version"]: (row["active"], row["pids"], row["pins"], row["why"]) for row in rows
    } == {
        "0.5": (False, [], [], ["not needed: the next prune removes it"]),
        "1.0": (False, [running.pid], [], [f"running: pid {places.pid_of(running)} (toy)"]),
        "2.0": (False, [], [pin], [f"pinned by {pin}"]),
        "3.0": (False, [], [], ["recently active, kept for a rollback"]),
        "4.0": (False, [], [], ["recently active, kept for a rollback"]),
        "5.0": (True, [], [], ["active"]),
    }
    assert {row["path"] for row in rows} == set(map(str, machine.builds("toy")))
    assert f"starts: {pin} asks for 2.0" in machine.moorage("versions", "toy").stdout

    assert toy.prune("--dry-run").stdout.count("Would remove") == 3
    assert len(toy.installed) == 6


@pytest.mark.slow
@pytest.mark.on_disk
@pytest.mark.parametrize("source", ["index", "wheel"])
def test_twelve_updates_leave_disk_use_level_cache_included(machine, toy, index, source):
    sizes = []
    for number in range(1, 13):
        filler = {"toy/filler.py": f"DATA = {os.urandom(300_000).hex()!r}"}
        wheel = toy.wheel(f"{number}.0", files=filler)
        machine.moorage("install", "toy" if source == "index" else wheel)
        sizes.append(system.disk_use(machine.home))
    assert toy.installed == ["10.0", "11.0", "12.0"]
    assert sizes[0] > 900_000  # the filler and its bytecode
    assert sizes[-1] - sizes[2] < 300_000


def test_what_prune_leaves_for_launches_in_flight_goes_a_minute_later(machine, toy):
    toy.install("1.0", "2.0")
    old = machine.builds("toy")[0]
    toy.prune()
    late = machine.run(places.script(old), "-I", machine.home / "launcher.py", "toy", "toy")
    assert (late.stdout, late.stderr) == ("toy 2.0\n", "")

    state = machine.home / "apps/toy/state.json"
    state.write_text(state.read_text().replace('"time": "2', '"time": "1'))
    toy.prune()
    assert old.is_symlink()


@pytest.mark.everywhere
def test_uninstall_refuses_while_the_app_runs_and_leaves_sessions(machine, toy):
    toy.install("1.0", "2.0")
    (machine.home / "sessions").mkdir()
    (machine.home / "sessions/kept.jsonl").write_text("{}\n")
    running = toy.hold("+1.0")
    assert (
        f"pid {places.pid_of(running)} (toy)"
        in machine.moorage("uninstall", "toy", status=1).stderr
    )
    assert toy.version() == "2.0"
    running.communicate("\n")
    machine.moorage("uninstall", "toy")
    assert list(machine.bin.iterdir()) == list((machine.home / "apps").iterdir()) == []
    assert list((machine.home / "cache").rglob("*.py*")) == []
    assert (machine.home / "sessions/kept.jsonl").read_text() == "{}\n"
