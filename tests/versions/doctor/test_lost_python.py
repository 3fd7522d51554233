"""An app whose own Python is removed gets another that fits."""

import json
import os
import shutil
import subprocess

import pytest

from support import advice, system

pytestmark = pytest.mark.system


@pytest.fixture
def older(machine):
    for place_of_the_real_users in "PYENV_ROOT", "UV_PYTHON_INSTALL_DIR":
        machine.env.pop(place_of_the_real_users, None)
    return system.older_python().resolve()


def install_then_lose_its_python(machine, toy, python, requires):
    (folder := machine.root / "a/b/lost/bin").mkdir(parents=True)
    (folder.parent / "lib").symlink_to(python.parents[1] / "lib")
    copy = shutil.copy(python, folder / "python3")
    wheel = toy.wheel("1.0", metadata=f"Requires-Python: {requires}\n")
    machine.moorage("install", wheel, "--python", copy)
    before = python_of(machine)
    shutil.rmtree(folder.parent)
    return before


def python_of(machine):
    return json.loads(machine.run("toy", "facts").stdout)["python"]


def put(python, folder):
    folder.mkdir(parents=True)
    (folder / python.name).symlink_to(python)


@pytest.mark.parametrize("place", ["on path", "user/.pyenv/versions/3/bin", "a/b/newer patch/bin"])
def test_the_same_minor_version_is_preferred_wherever_it_is(machine, toy, older, place):
    before = install_then_lose_its_python(machine, toy, older, ">=3.9")
    put(older, machine.root / place)
    machine.env["PATH"] += f"{os.pathsep}{machine.root / 'on path'}"
    assert "start/bin/python" in machine.run("sh", "-c", "toy", status=127).stderr
    advice.follow(machine, machine.moorage("doctor", status=1), "doctor --fix")
    assert python_of(machine) == before


def test_one_that_fits_is_found_where_moorages_own_does_not(machine, toy, older):
    newer = system.newer_python().resolve()
    ours = subprocess.check_output(["python3", "-V"], text=True).split()[1].rpartition(".")[0]
    install_then_lose_its_python(machine, toy, older, f"!={ours}.*")
    put(newer, machine.user / ".local/share/uv/python/cpython/bin")
    assert "on Python 3." in machine.moorage("doctor", "--fix").stderr
    assert ".".join(map(str, python_of(machine))) != ours


def test_an_update_finds_one_too(machine, toy, older):
    before = install_then_lose_its_python(machine, toy, older, "<3.11")
    put(older, machine.user / ".pyenv/versions/3/bin")
    machine.moorage("update", "toy")
    assert python_of(machine) == before


def test_where_none_fits_the_advice_works(machine, toy, older):
    before = install_then_lose_its_python(machine, toy, older, "<3.11")
    said = machine.moorage("doctor", "--fix", status=1).stderr
    assert "it needs Python <3.11, and none was found" in said
    advice.follow(machine, said, "--python", fill={"PATH": older})
    assert python_of(machine) == before
