"""A password is in no file that others can read, on no command line and in no output."""

import hashlib
import shutil

import pytest

from support import networks, released, system
from support.networks import PASSWORD, readable_with
from support.toy import damage


def url_of(file, server):
    return f"{server.with_login.removesuffix('/simple')}/{file.name}"


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "sdist", "token", "index"])
def test_a_new_build(machine, toy, private, public, source):
    arguments = {
        "wheel": lambda: [url_of(private.toy("1.0"), private)],
        "sdist": lambda: [url_of(private.sdist("1.0"), private)],
        "token": lambda: [f"{public.url}/{public.toy('1.0').name}?token={PASSWORD}"],
        "index": lambda: ["toy", "--index", private.with_login],
    }[source]()
    if source == "token":  # the server takes the query for a part of the name
        name = "toy-1.0-py3-none-any.whl"
        (public.folder / name).rename(public.folder / f"{name}?token={PASSWORD}")
    runs = [machine.moorage("install", *arguments), machine.moorage("update", "toy")]
    assert "toy 1.0 is up to date" in runs[1].stdout
    assert not any(PASSWORD in done.stdout + done.stderr for done in runs)
    assert not readable_with(PASSWORD, machine.home)
    assert PASSWORD not in (machine.active("toy") / "pylock.toml").read_text()


def test_a_hash_in_the_url_is_checked(machine, toy, private):
    wheel = private.toy("1.0")
    url = f"{url_of(wheel, private)}#sha256="
    assert "was refused" in machine.moorage("install", url + "0" * 64, status=1).stderr
    machine.moorage("install", url + hashlib.sha256(wheel.read_bytes()).hexdigest())


def test_a_dependency_that_is_named_by_such_a_url(machine, toy, private):
    url = url_of(private.library("1.0"), private)
    toy.install("1.0", requires=[f"lib @ {url}"])
    # The app's own wheel says it, for all to see.
    assert [path.name for path in readable_with(PASSWORD, machine.home / "apps")] == ["METADATA"]


@pytest.mark.slow
def test_what_the_first_release_left_open_is_closed_and_can_still_be_repaired(
    machine, toy, private, git
):
    released.runner(released.FIRST, machine)("install", url_of(private.toy("1.0"), private))
    assert readable_with(PASSWORD, machine.home)
    assert "toy 1.0-" not in machine.moorage("doctor", status=None).stdout
    assert not readable_with(PASSWORD, machine.home)
    damage(toy.file("toy/lazy.py"))
    shutil.rmtree(machine.home / "cache")
    assert "Rebuilt toy" in machine.moorage("doctor", "--fix", status=None).stderr
    assert not readable_with(PASSWORD, machine.home)
    assert machine.run("toy", "all").stdout == "1.0 1.0 1.0 1.0\n"


def test_git_gets_it_by_another_way_than_its_command_line(machine, toy, public, git):
    work = networks.project_of(toy.wheel("1.0"), machine.root / "project")
    identity = "git -c user.name=Test -c user.email=test@example.invalid"
    script = f"git init -q; git add -A; {identity} commit -qm one; git update-server-info"
    machine.run("sh", "-ec", script, cwd=work)
    # The server takes the query for a part of the name.
    shutil.copy(work / ".git/info/refs", work / ".git/info/refs?service=git-upload-pack")
    log = machine.root / "git.log"
    machine.stub("git").write_text(
        f'#!/bin/sh\necho "$@" >>{log}\nexec {system.program("git")} "$@"\n'
    )
    machine.stub("git").chmod(0o755)
    with networks.Index(work, password=PASSWORD) as server:
        machine.moorage("install", server.url.replace("://", f"://user:{PASSWORD}@") + "/.git")
    assert toy.version() == "1.0"
    assert "clone" in log.read_text() and PASSWORD not in log.read_text()
