"""Every way to Moorage's first version, and its updates of itself."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from moorage_launcher import LAUNCHER_REVISION
from moorage_runtime import __version__
from support import places, system, wheels
from support.machine import BASE_PYTHON

pytestmark = pytest.mark.registry
PIPX = Path(sys.prefix, "bin", "pipx")
pythons = pytest.mark.parametrize(
    "python", [lambda: BASE_PYTHON, system.newer_python], ids=["base", "newer"]
)


@pytest.fixture
def checkout(machine, git):
    """A git repository that holds the files of this one as they are now."""
    copy = machine.root / "checkout"
    listed = subprocess.check_output(
        ["git", "ls-files", "-coz", "--exclude-standard"], cwd=wheels.CHECKOUT
    )
    for name in filter(None, os.fsdecode(listed).split("\0")):
        if (wheels.CHECKOUT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(wheels.CHECKOUT / name, copy / name)
    script = (
        "git init -q; git add -A; git -c user.name=T -c user.email=t@example.invalid commit -qm all"
    )
    machine.run("sh", "-ec", script, cwd=copy)
    return copy


def assert_managed(machine, python):
    assert machine.run(machine.bin / "moorage", "--version").stdout == f"moorage {__version__}\n"
    assert (places.script(machine.active())).samefile(python)
    assert "up to date" in machine.moorage("update").stdout


@pythons
def test_the_install_script_installs_starts_and_updates(machine, checkout, python):
    env = {"PYTHON": python()}
    first = machine.run(checkout / "scripts/install", "--version", env=env)
    assert first.stdout == f"moorage {__version__}\n"
    assert_managed(machine, python())
    main = checkout / "versions/moorage_versions/cli/entry.py"
    main.write_text(main.read_text().replace('f"moorage {', 'f"moorage edited {'))
    assert "Updated" in machine.run(checkout / "scripts/install", "--no-start", env=env).stdout
    assert "edited" in machine.moorage("--version").stdout


@pytest.mark.parametrize(
    ("tool", "source", "python"),
    [
        ("pip", "git", lambda: BASE_PYTHON),
        ("pip", "wheel", system.newer_python),
        ("pipx", "wheel", lambda: BASE_PYTHON),
        ("pipx", "git", system.newer_python),
        ("uv", "wheel", lambda: BASE_PYTHON),
        ("uv", "git", system.newer_python),
    ],
)
def test_setup_from_a_copy_that_another_tool_installed(machine, checkout, tool, source, python):
    origin = f"git+{checkout.as_uri()}"
    if source == "wheel":
        machine.run(system.UV, "build", "--wheel", "--out-dir", machine.work, checkout)
        origin = next(machine.work.glob("*.whl"))
        shutil.rmtree(checkout)
    copy = machine.bin / "moorage"
    if tool == "pip":
        if machine.run(python(), "-m", "ensurepip", "--version", status=None).returncode:
            system.missing(f"ensurepip in {python()}, which Debian has in python3-venv")
        machine.run(python(), "-m", "venv", machine.work / "venv")
        machine.run(machine.work / "venv/bin/pip", "install", "--no-compile", origin)
        copy = machine.work / "venv/bin/moorage"
    elif tool == "pipx":
        machine.stub("pipx").symlink_to(PIPX)
        machine.run(
            "pipx", "install", "--python", python(), origin, env={"PIPX_BIN_DIR": machine.bin}
        )
    else:
        env = {"UV_TOOL_BIN_DIR": machine.bin}
        machine.run(system.UV, "tool", "install", "--python", python(), origin, env=env)

    environment = copy.resolve().parent.parent
    if (tool, source) == ("uv", "wheel"):
        assert "have uv uninstall that copy" in machine.run(copy, "setup", status=1).stderr
        assert environment.exists()
    done = machine.run(copy, "setup", *["--force"] * (tool != "pip"), "--version")
    assert done.stdout == f"moorage {__version__}\n"
    assert environment.exists() == (tool == "pip")
    assert_managed(machine, python())
    assert not list(machine.bin.glob("*.before-moorage"))


def test_the_launcher_moves_forward_after_a_trial_and_never_back(machine, toy):
    def revision(number):
        return {
            "moorage_launcher/__init__.py": (
                f"REVISION = {LAUNCHER_REVISION}",
                f"REVISION = {number}",
            )
        }

    def revisions():
        """After a change by the active Moorage, which is when it offers its launcher."""
        said = machine.moorage("update", "toy").stderr
        number = int(re.search(r"revision (\d+)", (machine.home / "launcher.py").read_text())[1])
        return number, "the old one stays" in said

    machine.install_moorage("1.0")
    toy.install("1.0")
    running = toy.hold()
    broken = {"moorage_launcher/launch.py": ("self.call()", "self.fall()")}
    machine.install_moorage("1.1", revision(901) | broken)
    assert revisions() == (LAUNCHER_REVISION, True)
    machine.install_moorage("1.2", revision(902))
    assert revisions() == (902, False)
    machine.moorage("use", "1.0")
    toy.install("2.0")
    machine.moorage("update", "--from", machine.root / "wheels/moorage-1.0-py3-none-any.whl")
    assert revisions() == (902, False)
    assert (toy.version(), running.communicate("\n")[0][:3]) == ("2.0", "1.0")


def test_moorage_manages_versions_on_the_active_one_and_can_uninstall_itself(machine):
    machine.install_moorage("1.0")
    marked = {
        "moorage_versions/cli/versions.py": ("Nothing to remove", "Newer code removes nothing")
    }
    machine.install_moorage("2.0", marked)
    machine.moorage("pin", "1.0")
    assert machine.moorage("--version").stdout == "moorage 1.0\n"
    assert "Newer code" in machine.moorage("prune").stdout
    assert "Nothing to remove" in machine.moorage("+1.0", "prune").stdout
    (machine.work / ".moorage.toml").write_text('[versions]\nmoorage = "0.9"\n')
    assert "install it:  moorage install" in machine.moorage("--version", status=1).stderr
    machine.moorage("unpin")

    broken = {"moorage_versions/store/prune.py": ("import contextlib", "import not_there")}
    wheel = wheels.moorage(machine.root / "wheels", "3.0", broken)
    done = machine.moorage("update", "--from", wheel, status=1, traceback="quoted")
    assert "not_there" in done.stderr

    # The stub knows the home, so the variables may go.
    machine.moorage("uninstall", env={"MOORAGE_HOME": None, "MOORAGE_BIN_DIR": None})
    assert list(machine.bin.iterdir()) == list((machine.home / "apps").iterdir()) == []


@pytest.mark.system
def test_a_folder_pin_applies_to_an_app_whose_python_has_no_tomllib(machine, toy):
    machine.install_moorage("1.0")
    machine.moorage("install", toy.wheel("1.0"), "--python", system.older_python())
    machine.moorage("pin", "--app", "toy")
    toy.install("2.0")
    assert (toy.version(), toy.version(cwd=machine.root)) == ("1.0", "2.0")
    (machine.work / ".moorage.toml").write_text('[versions]\nother = "1"\n')
    assert toy.version() == "2.0"
