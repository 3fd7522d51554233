"""Promise 2: a launch at any instant gets one whole version."""

import contextlib
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import system
from support.toy import whole


@contextlib.contextmanager
def launching(machine, threads=2):
    """Launch without pause. Yields the list of what each launch printed."""
    printed, done = [], threading.Event()

    def loop():
        while not done.is_set():
            launch = machine.run("toy", "all", status=None)
            printed.append(launch.stdout + launch.stderr)

    with ThreadPoolExecutor(threads) as pool:
        loops = [pool.submit(loop) for _ in range(threads)]
        try:
            yield printed
        finally:
            done.set()
    for finished in loops:
        finished.result()


@pytest.mark.slow
def test_eight_updates_at_once_make_one_build_and_fail_no_launch(machine, toy, index):
    toy.wheel("1.0")
    machine.moorage("install", "toy")
    toy.wheel("2.0")
    with launching(machine) as printed:
        updates = [machine.start("moorage", "update", "toy") for _ in range(8)]
        said = sorted(update.communicate()[0].splitlines()[0] for update in updates)
    assert said == ["Updated toy 1.0 -> 2.0"] + ["toy 2.0 is up to date"] * 7
    assert len(list((machine.home / "apps/toy/versions").iterdir())) == 2
    assert set(printed) == {whole("1.0"), whole("2.0")}


@pytest.mark.slow
@pytest.mark.everywhere
def test_launches_beside_updates_that_prune_at_once(machine, toy):
    (machine.home).mkdir()
    (machine.home / "config.toml").write_text("updates.keep = 0")
    versions = [f"{number}.0" for number in range(1, 9)]
    toy.install(versions[0])
    with launching(machine) as printed:
        toy.install(*versions[1:])
    assert set(printed) <= set(map(whole, versions))
    assert len(set(printed)) > 4


@pytest.mark.slow
def test_prune_leaves_a_download_in_progress_alone(machine, toy, index):
    machine.moorage("install", toy.wheel("1.0", name="other"))
    toy.install("1.0")
    toy.wheel("2.0", files={"toy/filler": os.urandom(2_000_000)})
    halfway, go_on = threading.Event(), threading.Event()

    def stall(handler, body):
        if not any((machine.home / "apps/toy/versions").glob("2.0-*")):
            return False
        handler.answer(200, body, only=1_000_000)
        halfway.set()
        go_on.wait(120)
        handler.wfile.write(body[1_000_000:])
        return True

    index.intercept = stall
    update = machine.start(
        "moorage", "update", "toy", "--from", "toy", env={"UV_HTTP_TIMEOUT": 120}
    )
    assert halfway.wait(120)
    machine.moorage("prune", "--app", "other")
    waiting = machine.start("moorage", "prune", "--app", "toy", "--keep", 0)
    assert waiting.stderr.readline().startswith("Waiting for another command")
    go_on.set()
    assert (update.wait(), waiting.wait()) == (0, 0)
    assert toy.installed == ["2.0"]
    assert machine.run("toy", "all").stdout == whole("2.0")


@pytest.mark.system
def test_a_full_disk_keeps_the_old_version_names_the_cause_and_leaves_no_rubbish(machine, toy):
    small, large = toy.wheel("1.0"), toy.wheel("2.0", files={"toy/filler": bytes(20_000_000)})
    script = """
        mount -t tmpfs -o size=8m tmpfs "$MOORAGE_HOME" && "$0" install "$1" >/dev/null 2>&1
        "$0" install "$2"; echo status $?
        toy; ls "$MOORAGE_HOME"/apps/toy/versions | wc -l; du -sm "$MOORAGE_HOME" | cut -f1
    """
    machine.home.mkdir()
    shell = [*system.in_namespaces("--mount"), "sh", "-c", script]
    done = machine.run(*shell, machine.command("moorage"), small, large)
    assert done.stdout == "status 1\ntoy 1.0\n1\n1\n"
    assert "the disk is full" in done.stderr


@pytest.mark.slow
def test_a_launch_that_began_on_the_python_before_moves_to_its_builds_own(machine, toy):
    """As if the update had come between the exec and the launcher's first line."""
    old, new = (system.removable_python(machine.root / name) for name in ("old", "new"))
    machine.moorage("install", toy.wheel("1.0"), "--python", old)
    machine.moorage("install", toy.wheel("2.0"), "--python", new)
    words = machine.home / "apps/toy/start/bin/python", machine.bin / "toy", "run"
    code = "print(VERSION, os.readlink('/proc/self/exe'))"
    assert machine.run(*words, code, executable=old).stdout == f"2.0 {new}\n"
