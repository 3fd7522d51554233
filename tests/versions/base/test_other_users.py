"""A home belongs to one user. Others may run, look and pin, and change nothing else in it."""

import json
import os
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from support import advice, shop, system, wheels
from support.machine import wait_for
from support.servers import Files, free_port

pytestmark = [pytest.mark.system, pytest.mark.registry]

OWNER, STRANGER = ({"user": n, "group": n, "extra_groups": []} for n in (54321, 54322))


def give_away(*paths):
    subprocess.run(["chown", "-hR", "54321:54321", *paths], check=True)


@pytest.fixture
def scratch_folder():
    """Not in pytest's own folder, which no other user can enter."""
    with tempfile.TemporaryDirectory(dir=os.environ.get("PYTEST_DEBUG_TEMPROOT")) as folder:
        yield Path(folder)


@pytest.fixture
def python(machine):
    """One that every user can run."""
    if os.geteuid():
        system.missing("root, to act as other users")
    python = shutil.which("python3", path=os.defpath)
    check = [python or "false", "-c", "import tomllib"]
    if subprocess.run(check, capture_output=True, **OWNER).returncode:
        system.missing("Python 3.11 or later in /usr/bin")
    machine.root.chmod(0o755)
    return python


@pytest.fixture
def owned(machine, toy, python):
    """Moorage and toy, in a home that is not root's."""
    machine.warm_cache()
    wheel = wheels.moorage(toy.wheels, "1.0")
    machine.moorage("setup", "--no-start", "--from", wheel, "--python", python)
    toy.install("1.0", "2.0")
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


def test_no_command_of_another_user_changes_the_home(machine, toy, owned):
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
    refusal = machine.moorage("rollback", "toy", status=1, **STRANGER).stderr
    assert "belongs to the user #54321" in refusal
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


def test_others_can_look_whatever_the_owners_umask_and_see_no_password(machine, toy, python):
    closed = {"umask": 0o077}
    machine.moorage(
        "setup",
        "--no-start",
        "--from",
        wheels.moorage(toy.wheels, "1.0"),
        "--python",
        python,
        **closed,
    )
    machine.moorage(
        "config", "set", "apps.toy.after_switch", f"touch {machine.user}/made", **closed
    )
    with Files(toy.wheels, password="hunter2") as server:
        index = server.url.replace("//", "//user:hunter2@") + "/simple"
        toy.wheel("1.0")
        installed = machine.moorage("install", "toy", "--default-index", index, **closed)
        assert "Permission denied" in machine.run("sh", "-c", "toy", status=126, **STRANGER).stderr
        advice.follow(machine, installed, "chmod")
        toy.wheel("2.0"), machine.moorage("update", "toy", **closed)
    machine.moorage("pin", "1.0", "--app", "toy", cwd=machine.user, **closed)
    for own in "made", ".moorage.toml":
        assert (machine.user / own).stat().st_mode & 0o777 == 0o600
    machine.user.chmod(0o700)

    before, env = everything_in(machine.home, machine.bin), {"HOME": "/nonexistent"}
    assert machine.run("toy", "+1.0", "all", env=env, **STRANGER).stdout == "1.0 1.0 1.0 1.0\n"
    looking = "list --json", "which toy", "versions toy", "versions --all --history", "export"
    looking += "doctor", "prune --all --dry-run"
    seen = {words: machine.moorage(*words.split(), env=env, **STRANGER) for words in looking}
    assert everything_in(machine.home, machine.bin) == before
    for words, theirs in seen.items():
        assert (theirs.stdout, theirs.stderr) == (machine.moorage(*words.split()).stdout, ""), words
    assert not machine.run("grep", "-rls", "hunter2", machine.home, status=None, **STRANGER).stdout


@pytest.mark.parametrize("can_be_seen", [True, False])
def test_another_users_pin_keeps_its_build(machine, toy, owned, can_be_seen):
    (theirs := machine.root / "theirs").mkdir(0o755 if can_be_seen else 0o700)
    (session := theirs / "session").touch()
    for path in theirs, session:
        os.chown(path, 54322, 54322)
    toy.run(f"moorage.pin({str(session)!r})", "+1.0", umask=0o077, **STRANGER)
    guests = machine.home / "apps/toy/guest-pins"
    litter = "mkfifo a.54322; ln -s /dev/zero b.54322; mkdir c.54322; echo [ >d.54322"
    machine.run("sh", "-ec", litter, cwd=guests, **STRANGER)
    toy.prune(**OWNER), machine.moorage("doctor", **OWNER)
    assert (
        f"pinned by {session}, of user #54322" in machine.moorage("versions", "toy", **OWNER).stdout
    )
    resume = f"moorage.resume({str(session)!r}); print(VERSION)"
    assert toy.run(resume, **STRANGER).stdout == "1.0\n"
    assert toy.run(resume, **OWNER).stdout == "2.0\n"

    session.unlink()
    if not can_be_seen:
        toy.run(f"moorage.unpin({str(session)!r})", **STRANGER)
    toy.prune(**OWNER)
    assert toy.installed == ["2.0"]


def in_scratch(machine, text):
    for folder in "/opt/moorage", "/usr/local/bin", "/tmp/setup":
        text = text.replace(folder, f"{machine.root}{folder}")
    return text


def test_the_guides_install_for_several_users(machine, toy, owned):
    shop.release(machine, "1.0")
    for folder in "opt", "usr/local/bin":
        (machine.root / folder).mkdir(parents=True)
    script = in_scratch(machine, shop.section("One install for several users"))
    machine.run("sh", "-ec", script, umask=0o077)
    commands, env = machine.root / "usr/local/bin", {"MOORAGE_HOME": None}
    assert machine.run(commands / "shop", env=env, **STRANGER).stdout == "shop 1.0\n"
    listed = machine.run(commands / "moorage", "list", "--json", env=env, **STRANGER).stdout
    assert [one["app"] for one in json.loads(listed)] == ["moorage", "shop"]


def test_the_guides_read_only_image(machine, python):
    shop.release(machine, "1.0")
    machine.moorage("install", "shop", "--with-executables-from", "gunicorn", "--python", python)
    (copied := machine.root / "tmp/setup").mkdir(parents=True)
    (copied / "apps.toml").write_text(machine.moorage("export").stdout)
    wheels.core(copied, "1.0")
    text = in_scratch(machine, shop.section("A read-only image", "dockerfile"))
    lines = dict(line.split(" ", 1) for line in text.replace("\\\n", "").splitlines())
    env = dict(word.split("=") for word in lines["ENV"].split()) | {"PATH": os.defpath}
    machine.run("sh", "-ec", lines["RUN"], env=env)

    port, user = free_port(), lines["USER"]
    command = json.loads(lines["CMD"].replace("0.0.0.0:8000", f"127.0.0.1:{port}"))
    read_only = 'mount --bind -o ro "$0" "$0"; exec "$@"'
    as_the_user = "setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups"
    env["PATH"] = f"{env['MOORAGE_BIN_DIR']}:{os.defpath}"
    words = "--mount", "sh", "-ec", read_only, machine.root, *as_the_user, *command
    container = machine.start(system.program("unshare"), *words, env=env)
    wait_for(lambda: shop.answer(port) == "200 1.0" or container.poll() is not None)
    container.terminate()
    assert container.wait() == 0, container.stderr.read()
