"""A home belongs to one user. Root and others change nothing in it, and the owner can recover."""

import os
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from support import advice, system, wheels

pytestmark = [pytest.mark.system, pytest.mark.registry]

OWNER, STRANGER = ({"user": n, "group": n, "extra_groups": []} for n in (54321, 54322))


def give_away(*paths):
    subprocess.run(["chown", "-hR", "54321:54321", *paths], check=True)


@pytest.fixture
def scratch_folder():
    """Not in pytest's own folder, which no other user can enter."""
    with tempfile.TemporaryDirectory(dir=os.environ.get("PYTEST_DEBUG_TEMPROOT")) as folder:
        yield Path(folder)


@pytest.fixture(autouse=True)
def owned(machine, toy):
    """Moorage and toy, on a Python that every user can run, in a home that is not root's."""
    if os.geteuid():
        system.missing("root, to act as other users")
    python = shutil.which("python3", path=os.defpath)
    check = [python or "false", "-c", "import tomllib"]
    if subprocess.run(check, capture_output=True, **OWNER).returncode:
        system.missing("Python 3.11 or later in /usr/bin")
    machine.warm_cache()
    wheel = wheels.moorage(toy.wheels, "1.0")
    machine.moorage("setup", "--no-start", "--from", wheel, "--python", python)
    toy.install("1.0", "2.0")
    machine.root.chmod(0o755)
    give_away(machine.root)


def everything_in(*folders):
    paths = (path for folder in folders for path in [folder, *folder.rglob("*")])
    return {path: (path.lstat().st_uid, path.lstat().st_mtime_ns) for path in paths}


def with_sudo(said, program):
    [command] = {line for line in advice.commands(said) if line.startswith(f"sudo {program} ")}
    return command


def paste_as_root(machine, program, said):
    """The tests run as root already, and the machine may have no sudo."""
    advice.paste(machine, with_sudo(said, program).removeprefix("sudo "))


def test_no_command_of_another_user_changes_the_home(machine, toy):
    (machine.work / ".moorage.toml").write_text('[versions]\ntoy = "1.0"')
    (machine.home / "config.toml").write_text("updates.keep = 1")
    machine.stub("toy").unlink()
    before = everything_in(machine.home, machine.bin)
    changing = [
        *(f"{verb} toy" for verb in ["update", "uninstall", "rollback"]),
        *(f"{verb} --app toy" for verb in ["use 1.0", "use --command toy", "pin", "prune"]),
        f"install {toy.wheel('3.0')}",
        "update --scheduled toy",
        "setup --no-start",
        "config set updates.keep 5",
        "doctor --fix",
        "sessions",
        "pin --lock --app toy",
        "sync",
        "-p hello",
    ]
    for words in changing:
        refusal = machine.moorage(*words.split(), status=1).stderr
        assert "belongs to the user #54321" in refusal, words
    assert "* 2.0" in machine.moorage("versions", "toy").stdout
    assert "/toy is missing" in machine.moorage("doctor", status=1).stdout
    assert machine.moorage("config", "get", "updates.keep").stdout == "1\n"
    for words in "versions toy", "doctor", "rollback toy":
        refusal = machine.moorage(*words.split(), status=1, **STRANGER).stderr
        assert "belongs to the user #54321" in refusal, words
    assert everything_in(machine.home, machine.bin) == before

    sudo, command = with_sudo(refusal, "-H").split(" env ", 1)
    assert shlex.split(sudo) == ["sudo", "-H", "-u", "#54321"]
    machine.run("sh", "-c", f"env {command}", env={"MOORAGE_HOME": None}, **OWNER)
    assert machine.active("toy").name.startswith("1.0-")

    (machine.root / "root").mkdir()
    env = {"HOME": str(machine.root / "root"), "MOORAGE_HOME": None, "MOORAGE_BIN_DIR": None}
    refusal = machine.moorage("rollback", "toy", status=1, env=env).stderr
    advice.follow(machine, refusal, " setup", env=env)
    assert machine.run(machine.root / "root/.local/bin/moorage", "--version").stdout
    assert {uid for uid, _ in everything_in(machine.bin, machine.home / "apps").values()} == {54321}
