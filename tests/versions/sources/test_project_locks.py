"""`--locked`, with the locks that uv writes."""

import pytest

from support import system
from support.projects import Workshop

pytestmark = pytest.mark.slow


@pytest.fixture
def workshop(machine, index):
    return Workshop(machine)


def locked_project(machine, toy, workshop, python=">=3.9"):
    """Its lock has dep 1.0 and a tool for its developers. The index has dep 2.0 by now."""
    (
        workshop.wheel(toy.wheels, "dep", "1.0", "index"),
        workshop.wheel(toy.wheels, "lint", "1", "dev"),
    )
    groups = "[dependency-groups]\ndev = ['lint']"
    folder = workshop.folder(
        machine.work / "app", "app", "1.0", "ours", ["dep"], python, more=groups
    )
    machine.run(system.UV, "lock", cwd=folder)
    workshop.wheel(toy.wheels, "dep", "2.0", "index")
    return folder


def installed(machine, workshop):
    return workshop.installed(machine.active("app"))


@pytest.mark.parametrize("kind", ["uv.lock", "pylock.toml"])
def test_the_lock_applies_to_updates_too_until_it_is_lifted(machine, toy, workshop, kind):
    folder = locked_project(machine, toy, workshop)
    if kind == "pylock.toml":
        machine.run(system.UV, "export", "--frozen", "-o", kind, cwd=folder)
        (folder / "uv.lock").unlink()
    machine.moorage("install", "--locked", folder)
    assert "up to date" in machine.moorage("update", "app", "--check").stdout
    machine.moorage("install", folder)
    workshop.wheel(toy.wheels, "plugin", "1.0", "index", ["dep"])
    machine.moorage("update", "app", "--with", "plugin")
    assert installed(machine, workshop) == ["app 1.0 ours", "dep 1.0 index", "plugin 1.0 index"]
    assert "locked = true" in machine.moorage("export").stdout
    machine.moorage("update", "app", "--no-locked")
    assert "dep 2.0 index" in installed(machine, workshop)


def test_a_member_of_a_workspace_in_git(machine, toy, workshop, git):
    (
        workshop.wheel(toy.wheels, "dep", "1.0", "index"),
        workshop.wheel(toy.wheels, "lib", "9", "stranger"),
    )
    root, sources = machine.work / "repo", "[tool.uv.sources]\nlib = { workspace = true }"
    workshop.folder(root / "lib", "lib", "1.0", "ours", ["dep"])
    workshop.folder(root / "app", "app", "1.0", "ours", ["lib"], more=sources)
    (root / "pyproject.toml").write_text("[tool.uv.workspace]\nmembers = ['app', 'lib']")
    machine.run(system.UV, "lock", cwd=root)
    workshop.wheel(toy.wheels, "dep", "2.0", "index")
    machine.moorage("install", "--locked", workshop.commit(root) + "#subdirectory=app")
    assert installed(machine, workshop) == ["app 1.0 ours", "dep 1.0 index", "lib 1.0 ours"]
    assert "up to date" in machine.moorage("update", "app", "--check").stdout


@pytest.mark.parametrize("fault", ["no lock", "lacks lint", "other file", "other version"])
def test_a_lock_that_does_not_fit_installs_nothing(machine, toy, workshop, fault):
    folder = locked_project(machine, toy, workshop)
    said = {
        "no lock": "has no uv.lock",
        "other file": "Hash mismatch",
        "other version": "not of 2.0",
    }
    if fault == "no lock":
        (folder / "uv.lock").unlink()
    elif fault == "other file":
        workshop.wheel(toy.wheels, "dep", "1.0", "tampered")
    else:
        workshop.folder(folder, "app", "1.0" if "lint" in fault else "2.0", "ours", ["dep", "lint"])
    assert said.get(fault, fault) in machine.moorage("install", "--locked", folder, status=1).stderr
    assert not machine.builds("app")


def test_only_a_project_has_one(machine):
    assert "only a folder" in machine.moorage("install", "--locked", "toy", status=2).stderr
