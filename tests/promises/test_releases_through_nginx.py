"""A fleet's day: Moorage is published, bootstrapped, and updates itself beside a working agent."""

import contextlib
import json
import socket
import subprocess

import pytest

from support import servers, system, wheels
from support.conversations import AUTO, shell, until
from support.machine import wait_for
from support.releases import make_due, wait_for_the_updater

BOOTSTRAP = 'import sys, urllib.request as u; exec(u.urlopen(sys.argv[1] + "/install.py").read())'


@contextlib.contextmanager
def nginx(machine, folder):
    """Serves `folder` over TLS. Yields its URL, with the machine set to trust it."""
    authority, trust = servers.private_authority(machine.root)
    certificate = authority.issue_cert("127.0.0.1")
    certificate.private_key_and_cert_chain_pem.write_to_path(machine.root / "server.pem")
    port = int(servers.closed_port_url().rpartition(":")[2])
    kinds = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"
    (machine.root / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid nginx.pid; events {{}}
        http {{
            access_log access.log; {"".join(f"{kind}_temp_path temporary; " for kind in kinds)}
            server {{
                listen 127.0.0.1:{port} ssl; root "{folder}";
                ssl_certificate server.pem; ssl_certificate_key server.pem;
            }}
        }}
    """)
    arguments = ["-p", machine.root, "-c", "nginx.conf", "-e", "error.log"]
    server = machine.start(system.program("nginx"), *arguments, stderr=subprocess.STDOUT)

    def is_listening():
        assert server.poll() is None, server.stdout.read()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    wait_for(is_listening)
    machine.env["SSL_CERT_FILE"] = str(trust)
    yield f"https://127.0.0.1:{port}"
    server.terminate()


@pytest.mark.registry
def test_bootstrap_update_a_bad_release_and_new_keys(machine, model, publisher):
    def publish(version, edits=None):
        marked = {
            "moorage_runtime/agent/prompt.py": ("You are Moorage", f"You are Moorage {version}")
        }
        publisher.release("publish", wheels.moorage(machine.work, version, marked | (edits or {})))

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
