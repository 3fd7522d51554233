"""The real `llm` on a Debian that has no Python, from each kind of host."""

import json
import re
import shutil

import pytest

from support.bare import Bare
from support.nginx import nginx
from support.wheels import CHECKOUT

pytestmark = [pytest.mark.system, pytest.mark.registry, pytest.mark.on_disk]

OLD, NEW = "0.35", "0.36"
HOME = ".local/share/moorage"
# llm runs this before it reads a line, and again afterwards with modules that it has yet to load.
WAITING = """
import llm, sys
def tell():
    from importlib.metadata import version
    print(version("llm"), "%d.%d" % sys.version_info[:2], flush=True)
tell(), input()
import subprocess, wave, llm.default_plugins.default_tools
tell(), subprocess.run([sys.executable, "-m", "llm", "--version"])
"""


def one_line(url):
    guide = (CHECKOUT / "docs/publishing.md").read_text()
    return f"URL={url}; " + re.search(r'(?m)^curl .*install.sh" \| sh$', guide)[0]


@pytest.mark.parametrize("host", ["nginx", "github", "bundle"])
def test_install_update_with_its_python_roll_back_yank_and_uninstall(
    machine, publisher, mirror, github, host
):
    mirror.offer("3.12"), mirror.offer("3.14")
    publisher.machine.env |= mirror.env | {"UV_EXCLUDE_NEWER": "2026-12-29"}  # llm has loose ranges
    if host == "nginx":
        url = machine.servers.enter_context(nginx(machine, publisher.folder))
        publisher.start_anew("--url", url)
        bare = Bare(machine, authority=machine.env["SSL_CERT_FILE"])
    elif host == "github":
        publisher.start_anew(at=(url := github.address))
        bare = Bare(machine, authority=github.trust)
    else:
        publisher.start_anew()
        bare = Bare(machine, has_network=False)

    def deliver(command):
        if host != "bundle":
            return bare.run(command or one_line(url))
        publisher.release("bundle", bundle := bare.home / "llm.pyz")
        said = bare.run("sh llm.pyz")
        bundle.unlink()
        return said

    def active():
        rows = json.loads(bare.run("moorage versions llm --json"))
        (row,) = (row for row in rows if row["active"])
        assert bare.run("llm --version") == f"llm, version {row['version']}\n"
        return row["version"], row["python"]

    def pythons():
        found = (bare.home / HOME).glob("signed-pythons/*/cpython-3.*.*/bin/python3.*")
        return sorted(path.name for path in found)

    bare.run("! command -v python3 python")
    publisher.release("publish", f"llm=={OLD}", "--python", "3.12")
    assert f"Installed llm {OLD}" in deliver("")
    assert (active(), pythons()) == ((OLD, "3.12"), ["python3.12"])
    assert "It came with llm" in bare.run("moorage")

    (bare.home / "waiting.py").write_text(WAITING)
    running = bare.start("exec llm tools list --functions waiting.py")
    assert running.stdout.readline() == f"{OLD} 3.12\n"
    publisher.release("publish", f"llm=={NEW}", "--python", "3.14")
    said = deliver("moorage update llm")
    assert f"Updated llm {OLD} -> {NEW}" in said and f"Still running on {OLD}" in said
    assert (active(), pythons()) == ((NEW, "3.14"), ["python3.12", "python3.14"])
    assert "llm is running" in bare.run("moorage uninstall llm", status=1)
    assert running.communicate("\n")[0].startswith(f"{OLD} 3.12\npython -m llm, version {OLD}\n")

    bare.run("moorage rollback llm")
    assert active() == (OLD, "3.12")
    bare.run(f"moorage use {NEW} --app llm; moorage prune --app llm --keep 0")
    assert (active(), pythons()) == ((NEW, "3.14"), ["python3.14"])

    publisher.release("yank", NEW, "--reason", "It is only a test")
    assert f"Downgraded llm {NEW} -> {OLD}" in deliver("moorage update llm")
    assert active() == (OLD, "3.12")
    assert "Nothing is wrong" in bare.run("moorage doctor")

    assert "Uninstalled Moorage too" in bare.run("moorage uninstall llm")
    shutil.rmtree(bare.home / ".config/io.datasette.llm", ignore_errors=True)  # its own data
    assert bare.files() == ["waiting.py"] and not (bare.home / HOME).exists()
