"""A file that is open or running cannot be replaced or deleted here, and that stops nothing."""

import contextlib
import os
import threading
import time

import pytest

from support import advice, wheels
from support.machine import wait_for
from support.toy import damage, whole


@contextlib.contextmanager
def virus_scanner(*folders, seconds=0.3):
    """It opens each new file, in a way that lets nobody delete or replace it meanwhile."""
    seen, held, done = set(), [], threading.Event()

    def look():
        for folder in folders:
            for parent, inner, names in os.walk(folder):
                inner[:] = set(inner) - {"cache", "Lib"}  # uv writes these, and has its own retries
                for path in (os.path.join(parent, name) for name in names):
                    with contextlib.suppress(OSError):
                        if (file := (path, os.stat(path).st_ino)) not in seen:
                            held.append((time.monotonic() + seconds, open(path, "rb")))  # noqa: SIM115
                            seen.add(file)

    def scan():
        while not done.wait(0.01):
            look()
            while held and held[0][0] < time.monotonic():
                held.pop(0)[1].close()

    (thread := threading.Thread(target=scan)).start()
    try:
        yield seen
    finally:
        done.set()
        thread.join()
        for _, file in held:
            file.close()


def test_a_virus_scanner_fails_no_install_update_rollback_or_uninstall(machine, toy):
    with virus_scanner(machine.home, machine.bin) as seen:
        toy.install("1.0", "2.0")
        machine.moorage("rollback", "toy")
        assert machine.run("toy", "all").stdout == whole("1.0")
        machine.moorage("uninstall", "toy")
    assert len(seen) > 40
    wait_for(lambda: not any(machine.bin.iterdir()) and not any(machine.home.glob("apps/*")))


def test_an_update_waits_for_a_reader_and_leaves_what_is_open_to_a_later_prune(machine, toy):
    toy.install("1.0", "2.0")
    machine.moorage("config", "set", "updates.keep", 0)
    first, second = machine.builds("toy")
    with open(first / "manifest"), open(toy.file("toy/data.txt", second)):
        with open(machine.home / "apps/toy/current"):
            update = machine.start("moorage", "update", "toy", "--from", toy.wheel("3.0"))
            wait_for(lambda: "3.0-" in (machine.home / "apps/toy/state.json").read_text())
            time.sleep(1)
            assert (update.poll(), toy.version()) == (None, "2.0")
        assert "Updated toy 2.0 -> 3.0" in update.communicate()[0] and not update.returncode
        assert toy.installed == ["1.0", "3.0"]
    toy.prune()
    assert toy.installed == ["3.0"] and len([*machine.home.glob("apps/toy/versions/*/Lib")]) == 1
    assert not machine.home.joinpath("kept").exists()


def test_an_update_that_is_killed_at_its_switch_is_finished_by_the_next(machine, toy):
    toy.install("1.0")
    with open(machine.home / "apps/toy/current"):
        update = machine.start("moorage", "update", "toy", "--from", wheel := toy.wheel("2.0"))
        wait_for(lambda: (machine.home / "apps/toy/switched-from").exists())
        update.kill()
        update.communicate()
    assert machine.run("toy", "all").stdout == whole("1.0")
    assert "Updated toy 1.0 -> 2.0" in machine.moorage("update", "toy", "--from", wheel).stdout
    assert "Nothing is wrong" in machine.moorage("doctor").stdout


def test_an_app_updates_and_uninstalls_itself_while_it_runs(machine, toy):
    toy.install("1.0")
    code = (
        "import _ctypes; assert moorage.manage(['update', '--from', sys.argv[3]]) == 0;"
        "print(everything()); sys.exit(moorage.manage(['uninstall', '--yes']))"
    )
    said = machine.run("toy", "run", code, toy.wheel("2.0")).stdout
    assert "Still running" not in said
    assert "Updated toy 1.0 -> 2.0" in said and said.endswith(whole("1.0") + "Uninstalled toy\n")
    wait_for(lambda: not any(machine.bin.iterdir()) and not any(machine.home.glob("apps/*")))


@pytest.mark.registry
def test_moorage_updates_repairs_and_uninstalls_itself(machine):
    machine.moorage("setup", "--no-start", "--from", wheels.core(machine.root / "wheels", "1.0"))
    done = machine.moorage("update", "--from", wheels.core(machine.root / "wheels", "2.0"))
    assert "Updated moorage 1.0 -> 2.0" in done.stdout
    machine.moorage("prune", "--keep", 0)
    assert machine.versions() == ["2.0"]

    damage(machine.active() / "Lib/site-packages/typer/main.py")
    advice.follow(machine, machine.moorage("list", status=1, traceback="raw"), "repair.cmd")
    assert "Nothing is wrong" in machine.moorage("doctor").stdout

    machine.moorage("uninstall", "moorage", "--yes")
    wait_for(lambda: not any(machine.bin.iterdir()) and not any(machine.home.glob("apps/*")))
