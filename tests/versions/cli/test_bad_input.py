"""Each mistake gets its cause and a next step, and the active version stays."""

import shutil
import zipfile

import pytest

from support import servers, wheels


@pytest.fixture
def refused(machine, toy, index):
    toy.install("1.0")
    active = machine.active("toy")

    def check(*arguments, says, status=1, **options):
        stderr = machine.moorage(*arguments, status=status, **options).stderr
        message = stderr[stderr.index("error: ") :]
        assert says in message
        assert status == 2 or "\n  " in message, "no next step"
        assert list((machine.home / "apps").glob("*/versions/*")) == [active]
        assert [app.name for app in (machine.home / "apps").iterdir()] == ["toy"]
        assert toy.version() == "1.0"

    return check


@pytest.mark.slow
def test_unknown_apps_and_versions(refused):
    for command in "update", "versions", "rollback", "uninstall":
        refused(command, "nothing", says="nothing is not installed")
    refused("install", "nothing", says="there is no such package")
    refused("use", "9", "--app", "toy", says="install it:  moorage install")
    refused("update", "toy", "--from", "toy", "--to", "9", says="there is no such version")
    refused("update", "toy", "--to", "9", says="holds toy 1.0, not 9")
    refused("update", "toy", "--to", "../x", says="is not a version")
    refused("update", "toy", "--all", says="name one app", status=2)
    refused("install", "moorage", says="not looked up on an index")


@pytest.mark.parametrize("name", ["..", "../../bin", "/etc", "toy/..", "", "a" * 300, "toy\n/x"])
def test_no_app_name_leads_outside_the_store(refused, name):
    refused("uninstall", name, says="is not the name of an app")


@pytest.mark.slow
def test_text_that_is_no_source(refused, machine):
    refused("install", "two words", says="cannot read the source")
    refused("install", "ftp://127.0.0.1/x", says="cannot read the source")
    refused("install", "./absent", says="does not exist")
    refused("install", machine.work, says="is not a Python project")
    refused("install", "x" * 5000, says="too long")


@pytest.mark.slow
def test_broken_wheels(refused, toy):
    wheel = toy.wheel("2.0")
    refused("install", wheel.rename(wheel.with_name("toy (1).whl")), says="a wheel's name")
    wheel.write_bytes(toy.wheel("2.0").read_bytes()[:400])
    refused("install", wheel, says="cannot resolve")
    with zipfile.ZipFile(toy.wheel("2.0")) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(wheel, "w") as archive:
        for name, content in (members | {"toy/data.txt": b"as built"}).items():
            archive.writestr(name, content)
    wheel.write_bytes(wheel.read_bytes().replace(b"as built", b"a bad cd"))
    refused("install", wheel, says="CRC")


def test_a_package_with_no_command(refused, toy):
    library = wheels.write(toy.wheels, "library", "1.0", {"library.py": ""})
    refused("install", library, says="library has no command")


def test_a_source_that_holds_another_app(refused, toy):
    refused("update", "toy", "--from", toy.wheel("2.0", name="other"), says="holds other, not toy")


@pytest.mark.slow
def test_a_config_file_that_does_not_parse(refused, machine, toy):
    (machine.home / "config.toml").write_text("# mine\n[updates\n")
    refused("install", toy.wheel("2.0"), says="line 2")
    (machine.home / "config.toml").write_text("updates.keep = -1")
    refused("prune", "--app", "toy", says="updates.keep")
    (machine.home / "config.toml").write_text("updates.kepe = 1")
    assert "warning: unknown key updates.kepe" in toy.prune().stderr + toy.install("1.0").stderr


def test_an_unreachable_index(refused):
    nowhere = {"UV_DEFAULT_INDEX": servers.closed_port_url()}
    refused("update", "toy", "--from", "toy", says="cannot be reached", env=nowhere)


@pytest.mark.slow
def test_no_python_that_fits(refused, toy):
    future = toy.wheel("2.0", metadata="Requires-Python: >=3.99\n")
    refused("install", future, says="does not fit this Python")
    refused("update", "toy", "--from", "toy==2.0", says="does not fit this Python")
    refused("update", "toy", "--python", "3.99", says="no Python 3.99 was found")
    refused("update", "toy", "--python", shutil.which("false"), says="not a working Python")
