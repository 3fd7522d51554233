"""A launch repeats Moorage's choice only while all that it came from is as it was."""

import json
import os
import re

import pytest

from moorage_versions.store import leases
from support import strace, wheels
from support.machine import wait_for

SCRIPT = '#!/bin/sh\n[ "$1" = wait ] && echo ready && read _\necho {version} "$@"\n'


def install_binary(machine, *versions):
    for version in versions:
        files = {f"bin-{version}.data/scripts/bin": SCRIPT.format(version=version)}
        machine.moorage("install", wheels.write(machine.root, "bin", version, files))


def learn(machine, app, *arguments, **options):
    machine.run(app, *arguments, **options)
    assert any((machine.home / "apps" / app / "answers").iterdir())


def pythons_started(machine, *command):
    trace = strace.run(machine, ["-f", "-e", "execve"], *command)[1]
    return len(re.findall(r'execve\("[^"]*/python"', trace))


def pin(folder, text):
    (folder / ".moorage.toml").write_text(f"[versions]\n{text}\n")


@pytest.mark.system
def test_once_it_is_answered_a_pin_starts_python_once(machine, toy):
    toy.install("1.0", "2.0"), install_binary(machine, "1.0", "2.0")
    assert pythons_started(machine, "bin") == 1
    pin(machine.work, 'toy = "1.0"\nbin = "1.0"')
    for arguments in [], ["+1.0"]:
        learn(machine, "toy", *arguments), learn(machine, "bin", *arguments)
        assert pythons_started(machine, "toy", *arguments) == 1
        assert pythons_started(machine, "bin", *arguments) == 1
        assert machine.run("bin", *arguments, "a b", "").stdout == "1.0 a b \n"


@pytest.mark.slow
def test_each_change_to_what_a_choice_came_from_is_seen_at_once(machine, toy):
    toy.install("1.0", "2.0", "3.0")
    (below := machine.work / "below").mkdir()

    def after_learning(change, **options):
        learn(machine, "toy", cwd=below)
        change()
        return toy.version(cwd=below, **options)

    def same_size_and_time():
        before = (machine.work / ".moorage.toml").stat()
        pin(machine.work, 'toy = "2.0"')
        os.utime(machine.work / ".moorage.toml", ns=(before.st_atime_ns, before.st_mtime_ns))

    pin(machine.work, 'toy = "1.0"')
    assert after_learning(same_size_and_time) == "2.0"
    assert after_learning(lambda: None, env={"MOORAGE_VERSION": "1.0"}) == "1.0"
    assert after_learning(lambda: pin(below, 'other = "1"')) == "2.0"
    assert after_learning(lambda: pin(machine.work, 'toy = "<3"')) == "2.0"
    added = toy.wheel("2.5")
    assert after_learning(lambda: machine.moorage("install", "--no-switch", added)) == "2.5"
    assert after_learning(lambda: machine.moorage("use", "1.0", "--app", "toy")) == "1.0"
    machine.moorage("use", "3.0", "--app", "toy")
    assert after_learning((machine.work / ".moorage.toml").unlink) == "3.0"

    pin(below, 'toy = "1.0"')
    learn(machine, "toy", cwd=below)
    (below / "pylock.moorage-toy.toml").write_text("")
    assert "moorage sync" in machine.run("toy", cwd=below, status=1).stderr


@pytest.mark.slow
def test_a_pruned_build_is_never_replaced_by_another(machine, toy):
    toy.install("1.0", "2.0"), install_binary(machine, "1.0", "2.0")
    for app in "toy", "bin":
        learn(machine, app, "+1.0")
        answers = machine.home / "apps" / app / "answers"
        machine.run("cp", "-a", answers, machine.user / app)
        machine.moorage("prune", "--app", app, "--keep", 0)
        (machine.user / app).rename(answers)  # as a backup would bring them back
        assert "is not installed" in machine.run(app, "+1.0", status=1).stderr


def test_a_kept_answer_changes_nothing_that_the_program_sees(machine, toy):
    toy.install("1.0", "2.0")
    (folder := machine.work / "a $(b) 'c' é").mkdir()
    (link := machine.user / "link").symlink_to(folder)
    pin(folder, 'toy = "1.0"  # é')
    options = {"cwd": link, "env": {"PWD": link, "OLDPWD": "/", "LC_ALL": "C.UTF-8", "CDPATH": "/"}}

    def facts():
        return json.loads(machine.run("toy", "facts", **options).stdout) | {"pid": 0}

    first = facts()
    learn(machine, "toy", **options)
    assert facts() == first


@pytest.mark.slow
def test_a_binary_holds_its_build(machine):
    install_binary(machine, "1.0")
    running = machine.start("bin", "wait")
    assert running.stdout.readline() == "ready\n"
    assert leases.is_held(machine.active("bin"))
    install_binary(machine, "2.0")
    assert "Kept bin 1.0" in machine.moorage("prune", "--app", "bin", "--keep", 0).stdout
    assert running.communicate("\n") == ("1.0 wait\n", "")


@pytest.mark.registry
def test_a_binary_still_starts_the_check_that_is_due(machine):
    machine.install_moorage("1.0"), install_binary(machine, "1.0")
    os.utime(machine.home / "apps/bin/next-check", (1, 1))
    assert machine.run("bin", env={"MOORAGE_UPDATES": None}).stdout == "1.0\n"
    wait_for((machine.home / "apps/bin/last-check").exists)


@pytest.mark.registry
def test_an_earlier_moorage_answers_if_the_active_one_cannot(machine, toy):
    machine.install_moorage("1.0"), machine.install_moorage("2.0")
    toy.install("1.0", "2.0")
    (machine.home / "installer").unlink()
    earlier, active = (next(b.glob("lib/*/*/moorage_versions/store")) for b in machine.builds())
    (active / "choice.py").unlink()
    assert toy.version("+1.0") == "1.0"
    (earlier / "choice.py").unlink()
    assert toy.version() == "2.0"
    assert "repair.sh" in machine.run("toy", "+2.0", status=1).stderr
