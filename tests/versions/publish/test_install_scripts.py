"""install.sh and install.py, on machines with the wrong Python, odd tools or a bad connection."""

import json
import os
import shutil

import pexpect
import pytest

from support import system
from support.releases import install_by_script

pytestmark = pytest.mark.system


def is_untouched(machine):
    return not (machine.home.exists() or [*machine.user.iterdir(), *machine.bin.iterdir()])


def python_of(machine):
    return json.loads(machine.run("toy", "facts").stdout)["python"]


@pytest.fixture
def shipping(publisher, mirror, served):
    mirror.offer("3.12")
    publisher.machine.env |= mirror.env
    publisher.start_anew("--url", served.url)


def test_a_script_that_is_cut_short_does_nothing(machine, toy, publisher, served, shipping):
    publisher.publish(toy.wheel("1.0"), "--python", "3.12")
    script = (publisher.folder / "install.sh").read_text().rstrip()
    machine.run(system.program("shellcheck"), "--severity=warning", publisher.folder / "install.sh")
    ends = [at for at, character in enumerate(script) if character == "\n"]
    for end in [*ends, *range(0, len(script), 97), len(script) - 1]:
        assert machine.run("sh", input=script[:end], status=None).stdout == ""
    assert is_untouched(machine) and not served.requests


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("cpython-*", b"other bytes", "does not have the expected hash"),
        ("moorage_core-*", b"other bytes", "does not have the expected hash"),
        ("moorage_core-*", b"<!DOCTYPE html>", "answered with a web page"),
    ],
)
def test_nothing_runs_before_every_hash_is_checked(
    machine, toy, publisher, served, shipping, name, content, said
):
    publisher.publish(toy.wheel("1.0"), "--python", "3.12")
    next(publisher.folder.glob(f"files/*/{name}")).write_bytes(content)
    (tools := machine.root / "tools").mkdir()
    (tools / "tar").write_text(f"#!/bin/sh\ntouch '{machine.user}/unpacked'")
    (tools / "tar").chmod(0o755)
    path = f"{tools}:{machine.env['PATH']}"
    assert said in install_by_script(machine, served.url, env={"PATH": path}, status=1).stderr
    assert is_untouched(machine)


@pytest.mark.registry
def test_busybox_alone_will_do_and_each_file_is_fetched_once(
    machine, toy, publisher, served, shipping
):
    publisher.release("publish", toy.wheel("1.0"), "--python", "3.12")
    (tools := machine.root / "tools").mkdir()
    machine.run(system.program("busybox"), "--install", "-s", tools)
    line = f"wget -qO- {served.url}/install.sh | sh"
    path = {"PATH": str(tools), "SHELL": "/bin/zsh"}
    wrong = machine.run(
        tools / "sh", "-c", f"{line} -s -- --fingerprint {'0' * 64}", env=path, status=1
    )
    assert "not the expected one" in wrong.stderr and is_untouched(machine)

    served.requests.clear()
    said = machine.run(tools / "sh", "-c", line, env=path).stderr
    assert said.count("is not on PATH") == 1 and "~/.zshrc" in said
    assert python_of(machine) == [3, 12] and not list(machine.user.iterdir())
    large = [path for path in served.requests if path.endswith((".whl", ".gz"))]
    assert len(large) == len(set(large)) > 20

    shutil.rmtree(machine.home / "signed-pythons")  # so that nothing here can start
    machine.run(tools / "sh", "-c", line, env=path)
    assert python_of(machine) == [3, 12] and "Nothing is wrong" in machine.moorage("doctor").stdout


@pytest.mark.registry
def test_it_offers_to_put_the_folder_on_the_path(machine, toy, publisher, served):
    publisher.release("publish", toy.wheel("1.0"), "--url", served.url)
    env = machine.env | {"PATH": machine.env["PATH"].partition(":")[2], "SHELL": "/bin/bash"}
    line = f"curl -fsSL {served.url}/install.sh | sh"
    with pexpect.spawn("sh", ["-c", line], env=env, timeout=120) as terminal:
        terminal.expect_exact("Add it in ~/.bashrc for you?")
        terminal.sendline("y")
        terminal.expect(pexpect.EOF)
    assert machine.run("bash", "-c", ". ~/.bashrc; toy", env=env).stdout == "toy 1.0\n"


@pytest.mark.registry
def test_an_app_that_cannot_be_installed_leaves_no_core(machine, toy, publisher, served):
    publisher.release("publish", toy.wheel("1.0", at_import="import absent"), "--no-trial")
    assert (
        "failed its trial"
        in install_by_script(machine, served.url, status=1, traceback="quoted").stderr
    )
    assert is_untouched(machine)


@pytest.mark.registry
@pytest.mark.parametrize(
    ("has", "release", "fetches"),
    [("3.14", "3.11", 0), ("3.14", "3.12", 1), ("3.9", "3.9", 1)],
)
def test_install_py_finds_or_fetches_a_python(
    machine, toy, publisher, served, mirror, has, release, fetches
):
    mirror.offer("3.12"), mirror.offer("3.14")
    publisher.release("publish", toy.wheel("1.0"), "--python", release, "--no-trial")
    machine.env |= mirror.env
    if fetches:
        (tools := machine.root / "tools").mkdir()  # all that the system has, but for its Pythons
        for name in (name for name in os.listdir("/usr/bin") if not name.startswith("python")):
            (tools / name).symlink_to(f"/usr/bin/{name}")
        machine.env["PATH"] = f"{machine.bin}:{tools}"
    python = system.prepared(f"python{has}/bin/python")
    machine.run(python, publisher.folder / "install.py", served.url)
    assert python_of(machine) == [3, int(release[2:])] and len(mirror.requests) == fetches
    assert "up to date" in machine.moorage("update", "toy").stdout
    assert not list(machine.user.glob(".moorage-*"))
