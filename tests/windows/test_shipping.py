"""A signed release reaches a Windows that has no Python."""

import json
import os

import pytest

from support import advice
from support.machine import SYSTEM_PATH, wait_for
from support.toy import whole

pytestmark = [pytest.mark.system, pytest.mark.registry]


def test_install_ps1_brings_python_and_the_last_uninstall_leaves_nothing(
    machine, toy, publisher, served, mirror
):
    mirror.offer("3.12")
    publisher.machine.env |= mirror.env
    publisher.start_anew("--url", served.url)
    said = publisher.release("publish", toy.wheel("1.0"), "--python", "3.12", "--no-trial").stdout
    machine.env["PATH"] = os.pathsep.join([str(machine.bin), SYSTEM_PATH])

    (line,) = advice.commands(said)
    done = advice.powershell(machine, "-Command", f"{line}; echo 'still here'")
    assert "Installed toy 1.0" in done.stdout and done.stdout.endswith("still here\n")
    facts = json.loads(machine.run("toy", "facts").stdout)
    assert any("signed-pythons" in path for path in facts["path"])

    running = toy.hold()
    publisher.release("publish", toy.wheel("2.0"), "--no-trial")
    assert "Updated toy 1.0 -> 2.0" in machine.moorage("update", "toy").stdout
    assert running.communicate("\n")[0] == whole("1.0")

    done = toy.run("sys.exit(moorage.manage(['uninstall', '--yes']))")
    assert "Uninstalled Moorage too" in done.stdout
    wait_for(lambda: not machine.home.exists() and not any(machine.bin.iterdir()))

    # Nothing runs before its hash is checked, and the script of a bundle needs no server.
    publisher.release("bundle", machine.work / "toy.pyz")
    next(publisher.folder.glob("files/*/uv-*")).write_bytes(b"changed")
    refused = advice.powershell(machine, "-File", publisher.folder / "install.ps1", status=1)
    assert "does not have the expected hash" in refused.stderr
    served.requests.clear()
    advice.powershell(machine, "-File", "toy.ps1")
    assert (toy.version(), served.requests) == ("2.0", [])
