"""A colleague gets the same build from a pin file and its lock."""

import contextlib
import shutil
import tomllib

import pytest
from packaging import markers, tags
from packaging.pylock import Pylock

from support import advice, networks, system
from support.machine import BASE_PYTHON, Machine
from support.toy import Toy, damage

pytestmark = pytest.mark.slow

LOCK = "pylock.moorage-toy.toml"


@pytest.fixture
def colleague(machine):
    """Gives a second, empty home, with the first one's settings and a copy of its folder."""

    def clone(**env):
        other = machine.servers.enter_context(contextlib.closing(Machine(machine.root / "other")))
        other.env |= {key: machine.env[key] for key in machine.env if key.startswith("UV_")} | env
        shutil.copytree(machine.work, other.work, dirs_exist_ok=True)
        return other, Toy(other)

    return clone


@pytest.fixture
def locked(machine, toy, index):
    toy.wheel("1.0", requires=["lib"]), toy.library("lib", "1.0"), toy.library("one", "1.0")
    machine.moorage("install", "toy", "--with", "one")
    machine.moorage("pin", "--lock", "--app", "toy")
    toy.wheel("2.0", requires=["lib"]), toy.library("lib", "2.0"), toy.library("one", "2.0")
    return ["lib==1.0", "one==1.0", "toy==1.0"]


@pytest.mark.everywhere
def test_an_empty_home_gets_the_same_wheels_after_newer_ones_came(machine, locked, colleague):
    other, theirs = colleague()
    assert "moorage sync" in other.moorage("sync", "--check", status=1).stderr
    assert not other.home.exists()
    other.moorage("sync")
    assert theirs.packages() == theirs.packages(cwd=other.user) == locked
    other.moorage("sync", "--check")
    other.moorage("update", "toy")
    theirs.prune(cwd=other.user)
    assert theirs.packages(cwd=other.user) == ["lib==2.0", "one==2.0", "toy==2.0"]
    assert theirs.packages() == locked
    other.moorage("doctor")


def test_the_locked_build_runs_there_and_nowhere_else(machine, index, locked, colleague):
    other, theirs = colleague()
    other.moorage("install", "toy==1.0", cwd=other.user)
    own, index.requests[:] = theirs.packages(cwd=other.user), []
    refused = other.run("toy", status=1)
    assert not index.requests
    advice.follow(other, refused, "moorage sync")
    assert theirs.packages() == locked != own
    assert theirs.packages(cwd=other.user) == theirs.packages("+1.0") == own
    assert LOCK in other.moorage("which", "toy").stdout

    damage(theirs.file("one.py", next(b for b in other.builds("toy") if b != other.active("toy"))))
    other.moorage("doctor", "--fix")
    assert theirs.packages() == locked and theirs.packages("+1.0") == own
    other.moorage("unpin", "--app", "toy")
    theirs.prune()
    assert not any(other.work.iterdir()) and len(other.builds("toy")) == 1


def test_with_no_version_it_locks_what_applies_here_and_a_lock_follows_its_pin(
    machine, toy, locked
):
    machine.moorage("update", "toy")
    text = (machine.work / LOCK).read_text()
    (below := machine.work / "below").mkdir()
    machine.moorage("pin", "--lock", cwd=below)
    assert (machine.work / LOCK).read_text() == text and not any(below.iterdir())

    (machine.work / LOCK).write_text(
        "# saved elsewhere\r\n" + text.replace("\n", "\r\n"), "utf-8-sig"
    )
    assert toy.packages() == locked
    (machine.work / ".moorage.toml").write_text('[versions]\ntoy = "2.0"\n')
    machine.moorage("sync", status=1)
    advice.follow(machine, machine.run("toy", status=1), "pin --lock")
    assert toy.version() == "2.0"
    machine.moorage("pin", "1.0", "--app", "toy")
    assert (machine.work / LOCK).read_text() == text
    machine.moorage("pin", "1.0", "--app", "toy", "--no-lock")
    assert not (machine.work / LOCK).exists()


def test_a_lock_is_standard_and_suits_other_platforms(machine, toy, index):
    toy.wheel("1.0", requires=["fast", "winlib; sys_platform == 'win32'"])
    toy.library("winlib", "1.0")
    here = next(tags.platform_tags())
    for platform in here, "macosx_11_0_arm64", "win_amd64":
        toy.library("fast", "1.0", tag=f"py3-none-{platform}")
    machine.moorage("install", "toy")
    toy.library("fast", "2.0")
    machine.moorage("pin", "--lock", "--app", "toy")
    lock = Pylock.from_dict(tomllib.loads((machine.work / LOCK).read_text()))

    def files(system, platform):
        facts = markers.default_environment() | {"sys_platform": system}
        chosen = lock.select(
            environment=facts, tags=list(tags.compatible_tags(platforms=[platform]))
        )
        return sorted(file.filename.removesuffix("-py3-none-any.whl") for _, file in chosen)

    assert files("win32", "win_amd64") == [
        "fast-1.0-py3-none-win_amd64.whl",
        "toy-1.0",
        "winlib-1.0",
    ]
    assert files("darwin", "macosx_11_0_arm64")[0] == "fast-1.0-py3-none-macosx_11_0_arm64.whl"
    machine.run(system.UV, "venv", "--python", BASE_PYTHON)
    machine.run(system.UV, "pip", "install", "-r", LOCK)
    assert machine.run(".venv/bin/toy").stdout == "toy 1.0\n"


def test_it_holds_no_password_and_a_colleague_uses_their_own(machine, colleague):
    with networks.Index(machine.root / "private", password=networks.PASSWORD) as private:
        private.toy("1.0")
        machine.moorage("install", "toy", "--default-index", private.with_login)
        machine.moorage("pin", "--lock", "--app", "toy")
        text = (machine.work / LOCK).read_text()
        assert (
            networks.PASSWORD not in text and "user" not in text and str(machine.root) not in text
        )
        other, theirs = colleague(UV_DEFAULT_INDEX=private.with_login)
        other.moorage("sync")
    assert theirs.version() == "1.0"


def test_a_mirror_of_ones_own_stands_in_for_the_address_in_the_lock(toy, index, locked, colleague):
    with networks.Index(toy.wheels) as mirror:
        other, theirs = colleague(UV_DEFAULT_INDEX=mirror.simple)
        index.requests.clear()
        other.moorage("sync")
    assert theirs.packages() == locked and not index.requests


def test_a_foreign_source_is_shown_and_not_contacted_until_the_user_agrees(
    machine, index, locked, colleague
):
    with networks.Index(machine.root / "own") as own:
        own.toy("1.0"), own.toy("9.0")  # a namesake
        other, theirs = colleague(UV_DEFAULT_INDEX=own.simple)
        index.requests.clear()
        refused = other.moorage("sync", status=1)
        assert f"{index.url}: lib 1.0, one 1.0, toy 1.0" in refused.stderr
        assert not index.requests and not other.builds("toy")
        advice.follow(other, refused, "--yes")
        assert theirs.packages() == locked
        other.moorage("update", "toy", status=None)
    assert theirs.version(cwd=other.user) == "1.0"


@pytest.mark.everywhere
def test_wheels_that_no_server_has_travel_with_the_lock(machine, toy, index, colleague):
    plugin = toy.library("one", "1.0", folder=machine.user, command="one")
    wheel = toy.wheel("1.0").rename(machine.user / "toy-1.0-py3-none-any.whl")
    machine.moorage("install", wheel, "--with-executables-from", plugin)
    shutil.rmtree(machine.home / "cache")
    assert ".moorage-wheels" in machine.moorage("pin", "--lock", "--app", "toy").stdout
    assert str(machine.root) not in (machine.work / LOCK).read_text()
    other, theirs = colleague()
    copy = other.work / ".moorage-wheels/toy" / plugin.name
    copy.write_bytes(plugin.read_bytes() + b" ")
    assert "does not have the hash" in other.moorage("sync", "--yes", status=1).stderr
    shutil.copy(plugin, copy)
    other.moorage("sync", "--yes")
    assert theirs.packages() == ["one==1.0", "toy==1.0"] and other.run("one").stdout == "one 1.0\n"


def test_a_release_repository_is_foreign_only_to_those_who_do_not_follow_it(
    machine, toy, publisher, served, subscribed, index, colleague
):
    machine.moorage("pin", "--lock", "--app", "toy")
    publisher.publish(toy.wheel("2.0"))
    for wheel in toy.wheels.iterdir():
        wheel.unlink()
    other, theirs = colleague()
    refused = other.moorage("sync", status=1)
    assert publisher.fingerprint in refused.stderr
    other.moorage("sync", "--yes")
    other.moorage("update", "toy")
    assert (theirs.version(), theirs.version(cwd=other.user)) == ("1.0", "2.0")
    other.moorage("uninstall", "toy")
    other.moorage("install", served.url, cwd=other.user)
    other.moorage("sync")
    assert (theirs.version(), theirs.version(cwd=other.user)) == ("1.0", "2.0")


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("lock-version", "<<<<<<< ours\nlock-version", "cannot read"),
        ("sha256", "md5", "no SHA-256 hash"),
        (
            'requirement = "one"',
            'requirement = "one @ http://127.0.0.1:1/x"',
            "not a plain requirement",
        ),
        ('app = "toy"', 'app = "moorage"', "it locks moorage"),
        ("[tool.moorage]", "[tool.other]", "no usable lock"),
    ],
)
def test_a_bad_lock_is_explained(machine, locked, colleague, old, new, said):
    other, _ = colleague()
    (other.work / LOCK).write_text((other.work / LOCK).read_text().replace(old, new))
    assert said in other.moorage("sync", "--yes", status=1).stderr and not other.builds("toy")


def test_a_file_that_was_replaced_on_the_index_is_refused(machine, toy, locked, colleague):
    toy.library("lib", "1.0", command="other")
    other, _ = colleague()
    assert "ash mismatch" in other.moorage("sync", "--yes", status=1).stderr


def test_without_a_lock_it_installs_each_version_and_moves_no_link(machine, toy, index):
    toy.wheel("1.0"), toy.wheel("1.5"), toy.wheel("2.0")
    toy.library("tool", "1.0", command="tool"), toy.library("tool", "2.0", command="tool")
    machine.moorage("install", "toy")
    (machine.work / ".moorage.toml").write_text(
        '[versions]\nabsent = "1"\ntoy = ">=1,<2"\nTool = 1.0'
    )
    assert machine.moorage("sync", status=1).stdout.endswith(
        "Installed: toy, tool. Failed: absent.\n"
    )
    machine.moorage("update", "--all", cwd=machine.user)
    machine.moorage("prune", "--all", "--keep", 0, cwd=machine.user)
    assert (toy.version(), toy.version(cwd=machine.user)) == ("1.5", "2.0")
    assert [machine.run("tool", cwd=at).stdout for at in (machine.work, machine.user)] == [
        "tool 1.0\n",
        "tool 2.0\n",
    ]


def test_the_advice_reaches_a_pin_file_that_is_not_the_nearest(machine, toy, index):
    toy.wheel("1.0"), toy.wheel("2.0")
    machine.moorage("install", "toy")
    (machine.work / ".moorage.toml").write_text('[versions]\ntoy = "1.0"')
    (below := machine.work / "below").mkdir()
    (below / ".moorage.toml").write_text("[versions]")
    advice.follow(machine, machine.run("toy", cwd=below, status=1), "moorage sync", cwd=below)
    assert toy.version(cwd=below) == "1.0"


@pytest.mark.registry
def test_a_real_program_with_compiled_wheels(machine, colleague):
    machine.moorage("install", "black[d]==24.1.0", "--exclude-newer", "2024-03-01")
    machine.moorage("pin", "--lock", "--app", "black")
    text = (machine.work / "pylock.moorage-black.toml").read_text()
    assert "macosx" in text and "win_amd64" in text and "colorama" in text
    other, _ = colleague()
    other.moorage("sync")

    def wheels(one):
        return sorted(info.name for info in one.active("black").glob("lib/*/*/*.dist-info"))

    assert wheels(other) == wheels(machine) and "24.1.0" in other.run("black", "--version").stdout


@pytest.mark.parametrize("with_lock", [False, True])
def test_sync_asks_before_a_command_hides_a_program(machine, toy, index, colleague, with_lock):
    ran = machine.root / "ran"
    commands = {"toy": "toy:main", "tac": "toy:main"}
    toy.wheel("1.0", commands=commands, at_import=f"open({str(ran)!r}, 'w')")
    machine.moorage("install", "toy")
    machine.moorage("pin", "--app", "toy", *["--lock"] * with_lock)
    ran.unlink()
    other, theirs = colleague()
    refused = other.moorage("sync", status=1)
    assert shutil.which("tac", path="/bin:/usr/bin") in refused.stderr
    assert not (list(other.bin.iterdir()) or other.builds("toy") or ran.exists())
    advice.follow(other, refused, "--yes")
    assert theirs.version() == other.run("tac").stdout.split()[1] == "1.0"
