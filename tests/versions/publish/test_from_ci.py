"""Publishing as a CI job does: from a lock, with keys in variables, and perhaps twice."""

import base64
import json
import shutil
import time

import pytest

from support import networks, system
from support.machine import BASE_PYTHON

pytestmark = pytest.mark.slow

PROJECT = """
[project]
name = "toy"
version = "1.0"
requires-python = ">=3.11"
dependencies = ["lib", "maclib; sys_platform == 'darwin'"]
[dependency-groups]
dev = ["tester"]
"""
NEEDS = ["lib", "maclib; sys_platform == 'darwin'"]


@pytest.fixture
def author(publisher, machine, index):
    publisher.machine.env["UV_DEFAULT_INDEX"] = machine.env["UV_DEFAULT_INDEX"]
    return publisher.machine


def files_in(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


def stored(publisher):
    return sorted(
        "-".join(path.name.split("-")[:2]) for path in publisher.folder.glob("files/*/*.whl")
    )


def lock_of(author, toy, kind):
    for name in "lib", "maclib", "tester":
        toy.library(name, "1.0")
    (author.work / "pyproject.toml").write_text(PROJECT)
    author.run(system.UV, "lock", "--python", BASE_PYTHON)
    if kind == "pylock.toml":
        author.run(system.UV, "export", "--no-dev", "--python", BASE_PYTHON, "-o", kind)
    toy.library("lib", "2.0"), toy.library("maclib", "2.0")
    return author.work / kind


@pytest.mark.parametrize("kind", ["uv.lock", "pylock.toml"])
def test_a_lock_is_shipped_exactly_and_a_second_run_changes_nothing(
    machine, toy, publisher, author, kind
):
    lock, wheel = lock_of(author, toy, kind), toy.wheel("1.0", requires=NEEDS)
    publisher.publish(wheel, "--lock", lock)
    assert stored(publisher) == ["lib-1.0", "moorage_core-0", "toy-1.0"]
    before = files_in(publisher.folder)
    (author.work / "pyproject.toml").unlink()
    assert "nothing has changed" in publisher.publish(wheel, "--lock", lock).stdout
    assert files_in(publisher.folder) == before

    publisher.publish(wheel, "--lock", lock, "--platform", "macos-arm64")
    assert stored(publisher) == ["lib-1.0", "maclib-1.0", "moorage_core-0", "toy-1.0"]
    machine.moorage("install", publisher.folder)
    assert toy.packages() == ["lib==1.0", "toy==1.0"]


def test_a_lock_that_does_not_fit_is_refused(toy, publisher, author):
    lock = lock_of(author, toy, "uv.lock")
    (author.work / "other.toml").write_text("[tool]")
    for version, needs, file, said in [
        ("1.0", ["lib>1"], lock, "does not meet the needs of toy"),
        ("1.1", NEEDS, lock, "is the lock of toy 1.0, not of 1.1"),
        ("1.0", NEEDS, "absent.lock", "does not exist"),
        ("1.0", NEEDS, "other.toml", "neither a pylock.toml nor a uv.lock"),
    ]:
        assert (
            said
            in publisher.publish(
                toy.wheel(version, requires=needs), "--lock", file, status=1
            ).stderr
        )
    assert not stored(publisher)


def test_without_a_lock_a_rerun_keeps_what_was_published(toy, publisher, author):
    wheel = toy.wheel("1.0", requires=["lib"])
    toy.library("lib", "1.0")
    publisher.publish(wheel, "--rollout", 10), publisher.release("promote", "1.0")
    toy.library("lib", "2.0")
    assert "at 100% already" in publisher.publish(wheel, "--rollout", 10).stdout
    assert (
        "Not tried here: linux-x86_64-3.99"
        in publisher.publish(wheel, "--platform=linux-x86_64", "--python=3.99").stdout
    )
    assert stored(publisher) == ["lib-1.0", "moorage_core-0", "toy-1.0"]
    other = toy.wheel("1.0", requires=["lib"], at_start="pass")
    assert "never changes" in publisher.publish(other, "--python=3.98", status=1).stderr


def test_a_release_that_cannot_start_is_not_signed(toy, publisher, author):
    before = files_in(publisher.folder)
    broken = toy.wheel("1.0", at_import="import absent")
    said = publisher.publish(broken, "--trial", status=1, traceback="quoted").stderr
    assert "nothing was published" in said and "No module named 'absent'" in said
    assert files_in(publisher.folder) == before and not (author.home / "apps").exists()
    assert "Not tried" not in publisher.publish(toy.wheel("1.0"), "--trial").stdout


@pytest.mark.parametrize(
    "as_ci_gives_it",
    [
        lambda pem: pem.strip().replace("\n", "\r\n"),
        lambda pem: pem.replace("\n", " "),
        lambda pem: pem.replace("\n", "\\n"),
        lambda pem: base64.encodebytes(pem.encode()).decode(),
    ],
)
def test_keys_come_from_variables_and_reach_no_child(
    machine, toy, publisher, author, as_ci_gives_it
):
    pems = {path.name.partition("-")[0]: path.read_text() for path in publisher.keys.iterdir()}
    env = {
        f"MOORAGE_RELEASE_KEY_{n.upper()}": as_ci_gives_it(pems[n]) for n in ("targets", "online")
    }
    shutil.rmtree(publisher.keys)
    look = (
        f"import os, glob; open({str(machine.root / 'seen')!r}, 'a').write(str(os.environ) + "
        "open(f'/proc/{os.getppid()}/environ').read())"
    )
    project = networks.project_of(toy.wheel("1.0", at_import=look), author.work / "project")
    with open(project / "backend.py", "a") as backend:
        backend.write(look)
    done = publisher.publish(project, "--trial", env=env)
    seen = (machine.root / "seen").read_text() + done.stdout + done.stderr
    assert "PATH" in seen and not any(value[30:60] in seen for value in env.values())

    for value, said in ("", "is empty"), ("x" * 9, "no unencrypted"), (pems["root"], "another key"):
        refused = publisher.release("refresh", env={"MOORAGE_RELEASE_KEY_ONLINE": value}, status=1)
        assert said in refused.stderr and "PRIVATE" not in refused.stderr


def test_a_dependency_on_a_private_index(machine, toy, publisher):
    with networks.Index(machine.root / "private", password=networks.PASSWORD) as private:
        private.library("1.0")
        login = {"UV_INDEX_OURS_USERNAME": "user", "UV_INDEX_OURS_PASSWORD": networks.PASSWORD}
        env = login | {"UV_INDEX": f"ours={private.simple}"}
        publisher.publish(toy.wheel("1.0", requires=["lib"]), env=env)
    assert "lib-1.0" in stored(publisher)


def test_status_shows_what_is_offered_and_alerts(machine, toy, publisher, served):
    for version, options in ("1.0", []), ("1.1", ["--rollout", 10]), ("2.0b1", ["--channel=lts"]):
        publisher.publish(toy.wheel(version), *options)
    said = machine.moorage("release", "status", served.url).stdout
    assert "stable: 1.1 at 10%, 1.0 at 100%" in said and not (machine.home / "trust").exists()
    machine.moorage("release", "status", served.url, "--days", 8, status=1)
    machine.moorage("release", "status", served.url, "--fingerprint", "0" * 64, status=1)

    publisher.release("yank", "2.0b1", "--reason", "bad")
    assert "2.0b1 is yanked: bad" in publisher.release("bundle", "b.pyz", "--version=2.0b1").stderr
    publisher.release("refresh", "--days", 1e-5), time.sleep(2)
    found = json.loads(publisher.release("status", "--json", status=1).stdout)
    assert found["yanked"] == {"2.0b1": "bad"} and list(found["targets"]) == ["2.0b1", "1.1", "1.0"]
    assert [problem.split(" on ")[0] for problem in found["problems"]] == [
        "the channel lts offers nothing",
        "the timestamp expired",
    ]
