"""What real projects have: sdists, patch levels, extras, urgent fixes and changing targets."""

import contextlib
import json
import platform
import sys

import pytest

from support import advice, networks, system
from support.machine import BASE_PYTHON, Machine
from support.releases import check_now

pytestmark = pytest.mark.slow

MINOR, PATCH = "{}.{}".format(*sys.version_info), sys.version_info.micro
NATIVE = f"py3-none-manylinux_2_17_{platform.machine()}"


@pytest.fixture
def author(publisher, machine, index):
    index.listed = "*.[wt][ha][lr]*"  # wheels and sdists
    publisher.machine.env["UV_DEFAULT_INDEX"] = machine.env["UV_DEFAULT_INDEX"]
    return publisher.machine


def stored(publisher):
    names = (path.name.split("-")[:2] for path in publisher.folder.glob("files/*/*.whl"))
    return sorted("-".join(name) for name in names if name[0] != "moorage_core")


def sdist(toy, name, version, **options):
    return networks.source_archive(toy.library(name, version, **options), f"{name}-{version}")


def uv_lock(author, needs, python):
    project = f'name = "toy"\nversion = "1.0"\nrequires-python = "{python}"\ndependencies = {needs}'
    (author.work / "pyproject.toml").write_text(f"[project]\n{project}")
    author.run(system.UV, "lock", "--refresh", "--system-certs", "--python", BASE_PYTHON)
    return "--lock", author.work / "uv.lock"


@pytest.mark.registry
@pytest.mark.parametrize("is_locked", [False, True])
def test_jsmin_and_redis(machine, toy, publisher, is_locked):
    needs = ["jsmin", "redis"]
    lock = uv_lock(publisher.machine, needs, ">=3.11") if is_locked else []
    wheel = toy.wheel("1.0", requires=needs, at_import="import jsmin, redis.asyncio")
    publisher.publish(wheel, *lock, "--trial", "--python=3.11", "--python=3.12")
    assert "nothing has changed" in publisher.publish(wheel, *lock).stdout
    assert [name.split("-")[0] for name in stored(publisher)] == [
        "async_timeout",
        "jsmin",
        "redis",
        "toy",
    ]
    machine.moorage("install", publisher.folder)


def test_an_sdist_is_built_once_and_holds_nothing_back(toy, publisher, author):
    toy.library("lib", "1.0"), toy.library("lib", "2.0", requires=["pure"])
    toy.library("pure", "0.1"), sdist(toy, "pure", "1.0")
    toy.library("native", "1.0", tag=NATIVE), sdist(toy, "native", "2.0", tag=NATIVE)
    publisher.publish(toy.wheel("1.0", requires=["lib", "native"]))
    said = publisher.publish(toy.wheel("1.1", requires=["lib", "native"])).stderr
    assert stored(publisher) == ["lib-2.0", "native-1.0", "pure-1.0", "toy-1.0", "toy-1.1"]
    assert "Making a wheel" not in said


def test_an_sdist_that_cannot_be_fetched_now_does_not_bring_an_older_version(
    toy, publisher, author, index
):
    toy.library("pure", "0.1"), sdist(toy, "pure", "1.0")
    index.intercept = lambda handler, body: handler.path.endswith(".tar.gz")
    done = publisher.publish(
        toy.wheel("1.0", requires=["pure"]), status=1, env={"UV_HTTP_RETRIES": 0}
    )
    assert "cannot be reached" in done.stderr and not stored(publisher)


def test_an_sdist_that_gives_no_pure_wheel_is_named(toy, publisher, author):
    sdist(toy, "native", "1.0", tag=NATIVE)
    said = publisher.publish(toy.wheel("1.0", requires=["native"]), status=1).stderr
    assert "native 1.0 has no wheel for" in said and "not pure Python" in said
    (toy.wheels / "torn-1.0.tar.gz").write_bytes(b"no archive")
    said = publisher.publish(toy.wheel("1.0", requires=["torn"]), status=1).stderr
    assert "torn" in said and "no such version" not in said


def test_a_dependency_is_fixed_with_no_new_version(machine, toy, publisher, author):
    wheel = toy.wheel("1.0", requires=["lib"])
    toy.library("lib", "1.0")
    publisher.publish(wheel, *uv_lock(author, ["lib"], ">=3.11"))
    machine.moorage("install", publisher.folder)
    toy.library("lib", "1.0.1")
    lock = uv_lock(author, ["lib>1.0"], ">=3.11")
    assert "add --revise" in publisher.publish(wheel, *lock, status=1).stderr
    assert "revision 1" in publisher.publish(wheel, *lock, "--revise", "--notes", "A fix").stdout
    assert "nothing has changed" in publisher.publish(wheel, *lock, "--revise").stdout
    assert "changes in lib" in check_now(machine, "toy").stdout
    assert toy.packages() == ["lib==1.0.1", "toy==1.0"]
    machine.moorage("rollback", "toy")
    assert toy.packages() == ["lib==1.0", "toy==1.0"]
    other = toy.wheel("1.0", requires=["lib"], at_start="pass")
    assert "never changes" in publisher.publish(other, "--revise", status=1).stderr


@pytest.mark.parametrize("is_locked", [False, True])
def test_a_target_serves_every_patch_level_that_the_app_accepts(
    machine, toy, publisher, author, is_locked
):
    limit = f">={MINOR}.{PATCH}"
    needs = [
        f"{n}; python_full_version {sign} '{MINOR}.{PATCH}'"
        for n, sign in [("old", "<="), ("new", ">")]
    ]
    toy.library("old", "1.0"), toy.library("new", "1.0")
    wheel = toy.wheel("1.0", requires=needs, metadata=f"Requires-Python: {limit}\n")
    publisher.publish(wheel, "--trial", *(uv_lock(author, needs, limit) if is_locked else []))
    assert stored(publisher) == ["new-1.0", "old-1.0", "toy-1.0"]
    machine.moorage("install", publisher.folder)

    publisher.publish(toy.wheel("1.1", metadata=f"Requires-Python: >{MINOR}.{PATCH}\n"))
    said = machine.moorage("update", "toy").stdout
    assert f"toy 1.1 needs Python >={MINOR}.{PATCH + 1}" in said and toy.version() == "1.0"


def test_patch_levels_that_need_different_versions_are_named(toy, publisher, author):
    toy.library("lib", "1.0"), toy.library("lib", "2.0")
    needs = [
        f"lib=={v}; python_full_version {sign} '{MINOR}.3'" for v, sign in [(1, "<"), (2, ">=")]
    ]
    said = publisher.publish(toy.wheel("1.0", requires=needs), status=1).stderr
    assert "do not suit its later patch levels" in said
    publisher.publish(toy.wheel("1.0", requires=needs), "--python", f"{MINOR}.3")
    assert stored(publisher) == ["lib-2.0", "toy-1.0"]


def test_a_folder_of_wheels_for_this_platform_does_not_upset_another(toy, publisher, author):
    for version in "1.0", "2.0":
        toy.library("lib", version, tag="py3-none-macosx_11_0_arm64")
    toy.library("lib", "2.0", tag="py3-none-linux_x86_64", folder=author.work / "links")
    env = {"UV_FIND_LINKS": author.work / "links"}
    publisher.publish(toy.wheel("1.0", requires=["lib"]), "--platform=macos-arm64", env=env)
    assert stored(publisher) == ["lib-2.0", "toy-1.0"]


def test_an_app_that_needs_a_patch_level_can_be_locked(machine, toy, index):
    toy.library("lib", "1.0", metadata=f"Requires-Python: >={MINOR}.{PATCH}\n")
    toy.wheel("1.0", requires=["lib"], metadata=f"Requires-Python: >={MINOR}.{PATCH}\n")
    machine.moorage("install", "toy"), machine.moorage("pin", "--lock", "--app", "toy")
    with contextlib.closing(Machine(machine.root / "colleague", env=machine.env)) as colleague:
        colleague.moorage("sync", cwd=machine.work)
        assert colleague.run("toy").stdout == "toy 1.0\n"


def test_a_pylock_gives_the_extras_that_are_asked_for(toy, publisher, author):
    text = 'lock-version = "1.0"\ncreated-by = "pdm"\nextras = ["fast", "gui"]\n'
    for name in "fast", "gui":
        path = toy.library(name, "1.0")
        text += f'[[packages]]\nname = "{name}"\nversion = "1.0"\nmarker = "\'{name}\' in extras"\n'
        text += f'wheels = [{{path = "{path}", hashes = {{}}}}]\n'
    (author.work / "pylock.toml").write_text(text)
    needs = [f"{name}; extra == '{name}'" for name in ("fast", "gui")]
    wheel = toy.wheel("1.0", requires=needs, metadata="Provides-Extra: fast\nProvides-Extra: gui\n")
    publisher.publish(f"{wheel}[fast]", "--lock", "pylock.toml")
    assert stored(publisher) == ["fast-1.0", "toy-1.0"]


def test_a_lock_with_no_markers_serves_the_patch_levels_that_it_is_whole_for(
    toy, publisher, author
):
    (author.work / "pylock.toml").write_text(
        'lock-version = "1.0"\ncreated-by = "pip"\npackages = []'
    )
    needs = [f"backport; python_full_version < '{MINOR}.3'"]
    about = f"Provides-Extra: x\nRequires-Python: >={MINOR}.2\n"
    publisher.publish(
        f"{toy.wheel('1.0', requires=needs, metadata=about)}[x]", "--lock", "pylock.toml"
    )
    releases = [json.loads(path.read_text()) for path in publisher.folder.rglob("release.json")]
    assert [list(r["oldest_patch"].values()) for r in releases if r["app"] == "toy"] == [[3]]


def test_a_target_is_dropped_only_when_told_and_its_machines_get_what_suits(
    machine, toy, publisher, subscribed
):
    publisher.publish(toy.wheel("1.1")), publisher.publish(toy.wheel("1.2"))
    machine.moorage("update", "toy")
    elsewhere = toy.wheel("2.0"), "--platform", "macos-arm64"
    assert "would drop linux-" in publisher.publish(*elsewhere, status=1).stderr
    publisher.publish(*elsewhere, "--channel", "lts")
    assert "would drop linux-" in publisher.release("promote", "2.0", status=1).stderr
    publisher.release("promote", "2.0", "--drop-targets")
    said = machine.moorage("update", "toy").stdout
    assert "toy 1.2 stays" in said and "toy 2.0 was not published for linux-" in said
    publisher.release("yank", "1.2")
    check_now(machine, "toy")
    assert toy.version() == "1.1"


@pytest.mark.system
def test_a_release_for_another_python_says_how_to_take_it(machine, toy, publisher, subscribed):
    python = system.newer_python()
    machine.env["PATH"] += f":{python.parent}"
    publisher.publish(toy.wheel("1.1"), "--python", python.name[6:], "--drop-targets")
    advice.follow(machine, machine.moorage("update", "toy"))
    assert toy.version() == "1.1"
