"""The installer alone: what it is, how it follows the apps, and how it leaves."""

import contextlib
import json
import re
import zipfile

import pytest

from moorage_versions import __version__
from support import places, system, wheels
from support.releases import Publisher, check_now, install_by_script
from support.servers import Files

MANAGE = "sys.exit(moorage.manage({!r}, prog='toy'))".format


def test_the_installer_never_names_what_is_built_on_it():
    words = re.compile(
        r"(?i)moorage_runtime|(?<!user-)\bagents?\b|conversation|(?<!\.)\bprofiles?\b"
    )
    files = [f for f in wheels.CHECKOUT.glob("versions/**/*.*") if "__pycache__" not in f.parts]
    assert len(files) > 100
    assert [
        (f.name, *words.findall(f.read_text())) for f in files if words.search(f.read_text())
    ] == []


@pytest.mark.registry
@pytest.mark.system
def test_both_wheels_install_on_an_intel_mac_and_the_core_works_alone(machine, toy):
    machine.run(wheels.CHECKOUT / "scripts/wheels", machine.work)
    whole, core = (next(machine.work.glob(f"{name}-*.whl")) for name in ("moorage", "moorage_core"))
    tops = {name.partition("/")[0] for name in zipfile.ZipFile(core).namelist()}
    info = f"moorage_core-{__version__}.dist-info"
    assert tops == {"moorage", "moorage_launcher", "moorage_versions", info}

    def on_an_intel_mac(requirement):
        words = "pip", "compile", "-", "--system-certs", "--python-platform=x86_64-apple-darwin"
        return machine.run(system.UV, *words, "--format=pylock.toml", input=requirement).stdout

    for requirement in str(whole), f"{core}[publish]":
        assert re.search(
            r"cryptography-\S+macosx\S+(x86_64|universal2).whl", on_an_intel_mac(requirement)
        )
    assert not re.search(
        '"(cryptography|mcp|starlette|prompt-toolkit)"', on_an_intel_mac(str(core))
    )

    machine.moorage("setup", "--no-start", "--from", core)
    toy.install("1.0")
    machine.moorage("config", "set", "updates.keep", "3")
    assert machine.moorage("config", "get", "updates.keep").stdout == "3\n"
    assert "sessions" not in machine.moorage("--help").stdout
    assert "no setting" in machine.moorage("config", "set", "model.name", "x", status=1).stderr
    assert "AI agent" in machine.moorage().stdout

    assert "--with cryptography" in machine.moorage("release", "init", "site", status=1).stderr
    machine.moorage("update", "--with", "cryptography")
    machine.moorage("release", "init", "site")
    machine.moorage("release", "publish", "site", toy.wheel("1.0"))
    assert next(machine.work.glob(f"site/files/*/{core.name}")).read_bytes() == core.read_bytes()

    machine.moorage("setup", "--no-start", "--from", whole)
    assert "sessions" in machine.moorage("--help").stdout and toy.version() == "1.0"


@pytest.mark.registry
@pytest.mark.system
@pytest.mark.on_disk
def test_a_tiny_app_is_small_and_leaves_nothing(machine, toy, publisher, served):
    publisher.release("publish", toy.wheel("1.0"))
    publisher.release("bundle", bundle := machine.work / "toy.pyz")
    assert bundle.stat().st_size <= 25e6
    said = install_by_script(machine, served.url)
    assert "Installed toy 1.0" in said.stdout and "warning" not in said.stderr
    assert "It came with toy" in machine.moorage().stdout
    machine.moorage("update", "toy"), machine.moorage("doctor")
    assert system.disk_use(machine.home) <= 80e6
    assert not list(machine.home.rglob("cryptography*/"))

    assert "toy uninstall --yes" in toy.run(MANAGE(["uninstall"]), status=1).stderr
    other = toy.hold()
    assert f"pid {places.pid_of(other)}" in toy.run(MANAGE(["uninstall", "--yes"]), status=1).stderr
    other.communicate("\n")
    assert "Uninstalled Moorage too" in toy.run(MANAGE(["uninstall", "--yes"])).stdout
    assert not [*machine.bin.iterdir(), *machine.user.iterdir()] and not machine.home.exists()


@pytest.mark.registry
@pytest.mark.system
def test_it_follows_the_installed_apps_and_only_forward(machine, toy, publisher, served):
    def publish(by, app, core, edits=None):
        by.release(
            "publish", app, "--no-trial", "--installer", wheels.core(machine.work, core, edits)
        )

    def core():
        return machine.moorage("--version").stdout.split()[1]

    publish(publisher, toy.wheel("1.0"), "1.0")
    install_by_script(machine, served.url)
    served.requests.clear()
    toy.run(MANAGE(["update"]))
    assert served.requests == ["/metadata/2.root.json", "/metadata/timestamp.json"]

    publish(publisher, toy.wheel("1.1"), "2.0")
    assert "Updated moorage 1.0 -> 2.0" in toy.run(MANAGE(["update"])).stderr
    publisher.release("yank", "1.1")
    machine.moorage("update", "--all")
    assert (toy.version(), core()) == ("1.0", "2.0")

    broken = {"moorage_versions/cli/use.py": ("import typer", "import absent")}
    publish(publisher, toy.wheel("1.2"), "2.1", broken)
    assert "stays as it is" in toy.run(MANAGE(["update"])).stderr
    assert (toy.version(), core()) == ("1.2", "2.0")

    second = Publisher(machine.root / "second")
    machine.servers.enter_context(contextlib.closing(second.machine))
    tool = toy.library("tool", "1.0", command="tool")
    publish(second, tool, "1.5")
    with Files(second.folder) as theirs:
        machine.moorage("install", theirs.url)
        machine.moorage("uninstall", "toy")
        served.requests.clear()
        assert "moorage 2.0 stays" in machine.moorage("update").stdout
        publish(second, tool, "3.0")
        check_now(machine, "tool")
    assert core() == "3.0" and not served.requests

    toy.install("1.0")
    machine.moorage("uninstall", "tool")
    assert "moorage 3.0 stays" in machine.moorage("update").stdout
    machine.moorage("uninstall", "toy")
    assert not machine.home.exists()


@pytest.mark.registry
@pytest.mark.system
def test_the_whole_moorage_stays_whoever_installed_it(machine, toy, publisher, served):
    publisher.release("publish", toy.wheel("1.0"), "--installer", wheels.core(machine.work, "9"))
    machine.stub("moorage").symlink_to(copy := machine.command("moorage"))  # as uv or pipx would
    install_by_script(machine, served.url, "--force")
    assert machine.stub("moorage").samefile(copy) and not machine.builds()
    machine.moorage("uninstall", "toy")

    machine.stub("moorage").unlink()
    machine.install_moorage("1.0")
    install_by_script(machine, served.url)
    machine.moorage("update", "toy")
    refused = machine.moorage("update", "--from", f"{served.url}#installer", status=1)
    assert "does not carry moorage" in refused.stderr
    machine.moorage("uninstall", "toy")
    assert [row["version"] for row in json.loads(machine.moorage("list", "--json").stdout)] == [
        "1.0"
    ]
    assert "sessions" in machine.moorage("--help").stdout
