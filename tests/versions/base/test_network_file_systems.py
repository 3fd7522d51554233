"""A home whose file system has NFS's rule for locks, or refuses them."""

import signal
import subprocess
import sys

import pytest

from support import advice, flock_faults, wheels
from support.conversations import AUTO, model, shell, until
from support.machine import wait_for
from support.model_server import Reply

__all__ = ["model"]
pytestmark = pytest.mark.system

# Its trial says that it has begun, and waits to be let go.
SLOW = """
if os.path.exists({gate!r}):
    open({gate!r} + ".reached", "a").close()
    while os.path.exists({gate!r}):
        time.sleep(0.02)
"""


@pytest.fixture
def no_locks(machine):
    machine.env |= flock_faults.environment(machine, flock_faults.ENOLCK)


def held_update(machine, toy, version):
    (gate := machine.root / "gate").touch()
    wheel = toy.wheel(version, at_import=SLOW.format(gate=str(gate)))
    update = machine.start("moorage", "update", "toy", "--from", wheel)
    wait_for(gate.with_suffix(".reached").exists)
    return update, gate


@pytest.mark.parametrize("fault", [flock_faults.NFS, *flock_faults.REFUSALS])
def test_install_update_rollback_repair_and_uninstall(machine, toy, index, fault):
    (temporary := machine.root / "tmp").mkdir()
    machine.env |= flock_faults.environment(machine, fault) | {"TMPDIR": str(temporary)}
    wheels.write(toy.wheels, "shared", "1.0", {"shared.py": ""})
    toy.install("1.0", "2.0", requires=["shared"], at_import="import shared")
    assert toy.version() == "2.0"
    machine.moorage("rollback", "toy")
    toy.file("toy/lazy.py").unlink()
    said = machine.moorage("doctor", "--fix", status=int(fault != flock_faults.NFS)).stdout
    assert machine.run("toy", "all").stdout == "1.0 1.0 1.0 1.0\n"
    assert list(temporary.iterdir()) == []

    if fault == flock_faults.NFS:
        machine.moorage("uninstall", "toy")
    else:
        assert said.startswith("locks do not work")
        assert (said.count("\n"), "so it removes nothing" in said) == (3, True)
        running = toy.hold()
        assert "toy is running" in machine.moorage("uninstall", "toy", "--yes", status=1).stderr
        running.communicate("\n")
        advice.follow(machine, machine.moorage("uninstall", "toy", status=1).stderr, "--yes")
    assert (toy.installed, list(machine.bin.iterdir())) == ([], [])


@pytest.mark.parametrize("second_has_locks", [False, True])
def test_two_updates_take_turns(machine, toy, no_locks, second_has_locks):
    toy.install("1.0")
    first, gate = held_update(machine, toy, "2.0")
    env = {"FLOCK_FAULT": None} if second_has_locks else {}
    second = machine.start("moorage", "update", "toy", "--from", toy.wheel("3.0"), env=env)
    assert "Waiting for another command" in second.stderr.readline()
    gate.unlink()
    assert "1.0 -> 2.0" in first.communicate()[0]
    assert "2.0 -> 3.0" in second.communicate()[0]


def test_a_killed_update_holds_nothing_unless_it_ran_on_another_machine(machine, toy, no_locks):
    toy.install("1.0")
    update, gate = held_update(machine, toy, "2.0")
    update.send_signal(signal.SIGKILL)
    gate.unlink()
    [claim] = machine.home.glob("locks/.claims/toy,*")
    assert "Waiting" not in toy.install("3.0").stderr
    assert list(claim.parent.iterdir()) == []

    parts = claim.name.split(",")
    claim.with_name(",".join([*parts[:3], "node7", *parts[4:]])).touch()
    assert f"process {update.pid} on node7" in machine.moorage("doctor", status=1).stdout
    rollback = machine.start("moorage", "rollback", "toy")
    said = "".join(rollback.stderr.readline() for _ in range(3))
    assert toy.version() == "3.0"
    advice.follow(machine, said, "rm ")
    assert (rollback.wait(), toy.version()) == (0, "1.0")


def test_many_processes_never_hold_one_lock_together(machine, no_locks):
    code = """
import pathlib, sys
from moorage_versions.base.locks import locked
home = pathlib.Path(sys.argv[1])
for _ in range(40):
    with locked(home / "lock"):
        (home / "inside").touch(exist_ok=False)
        with open(home / "count", "a") as count:
            count.write(".")
        (home / "inside").unlink()
"""
    workers = [machine.start(sys.executable, "-c", code, machine.home) for _ in range(4)]
    assert [worker.wait() for worker in workers] == [0] * 4
    assert (machine.home / "count").read_text() == "." * 160
    assert (machine.home / ".claims").is_dir()


def test_where_no_folder_has_locks_an_update_says_so_and_a_rollback_works(machine, toy):
    toy.install("1.0", "2.0")
    machine.env |= flock_faults.environment(machine, flock_faults.ENOSYS, "/")
    assert "uv needs file locks" in machine.moorage("update", "toy", status=1).stderr
    machine.moorage("rollback", "toy")
    assert toy.version() == "1.0"


@pytest.mark.parametrize("fault", [flock_faults.NFS, flock_faults.ENOLCK])
def test_the_agent_works_and_a_session_has_one_writer(machine, model, fault):
    machine.env |= flock_faults.environment(machine, fault)
    model.script(shell(until("a")), Reply("done"), Reply("again"))
    first = machine.start("moorage", *AUTO, "-p", "one", stdin=subprocess.DEVNULL)
    wait_for((machine.work / "a.reached").exists)
    [session] = (lock.stem for lock in machine.home.glob("live/*.lock"))
    machine.moorage("-r", session, "-p", "two", status=1)
    (machine.work / "a").touch()
    assert first.communicate()[0] == "done\n"
    assert machine.moorage("-r", session, "-p", "two").stdout == "again\n"
