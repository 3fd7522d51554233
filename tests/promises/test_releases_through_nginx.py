"""A fleet's day: Moorage is published, bootstrapped, and updates itself beside a working agent."""

import json

import pytest

from support import wheels
from support.conversations import AUTO, shell, until
from support.machine import wait_for
from support.nginx import nginx
from support.releases import make_due, wait_for_the_updater

BOOTSTRAP = 'import sys, urllib.request as u; exec(u.urlopen(sys.argv[1] + "/install.py").read())'


@pytest.mark.system
@pytest.mark.registry
def test_bootstrap_update_a_bad_release_and_new_keys(machine, model, publisher):
    def publish(version, edits=None):
        marked = {
            "moorage_runtime/agent/prompt.py": ("You are Moorage", f"You are Moorage {version}")
        }
        wheel = wheels.moorage(machine.work, version, marked | (edits or {}))
        publisher.release("publish", wheel, *["--no-trial"] * bool(edits))

    def launch_when_due(expecting):
        make_due(machine, "moorage")
        machine.moorage("--version")
        wait_for_the_updater(machine, "moorage", expecting)
        return machine.moorage("--version").stdout.split()[1]

    del machine.env["MOORAGE_UPDATES"]
    publish("1.0")
    with nginx(machine, publisher.folder) as url:
        machine.run("python3", "-c", BOOTSTRAP, url, "--fingerprint", publisher.fingerprint)
        assert machine.run(machine.bin / "moorage", "--version").stdout == "moorage 1.0\n"
        assert list(machine.user.glob(".moorage-*")) == []
        model.script(shell(until("go")))
        agent = machine.moorage("--bg", *AUTO, "-p", "work").stdout.strip()
        wait_for((machine.work / "go.reached").exists)

        publish("1.1")
        assert launch_when_due("Updated moorage 1.0 -> 1.1") == "1.1"
        (machine.work / "go").touch()
        machine.moorage("agents", "wait", agent)
        (row,) = json.loads(machine.moorage("agents", "--json").stdout)
        assert (row["state"], row["version"]) == ("done", "1.0")
        machine.moorage("-p", "next")
        assert [request.system[16:19] for request in model.requests] == ["1.0", "1.0", "1.1"]

        publish("1.2", {"moorage_runtime/agent/prompt.py": ("import sys", "import not_there")})
        assert launch_when_due("No module named 'not_there'") == "1.1"

        publisher.release("rotate")
        publish("1.3")
        assert launch_when_due("Updated moorage 1.1 -> 1.3") == "1.3"
    served = (machine.root / "access.log").read_text()
    assert '/metadata/2.root.json HTTP/1.1" 200' in served
    assert served.count("/uv-") == 1
