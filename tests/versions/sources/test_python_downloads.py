"""A missing Python is fetched through uv, here from a local mirror."""

import hashlib
import json
import platform
import subprocess
import tarfile

import pytest

from support import system
from support.servers import Files

pytestmark = pytest.mark.system

RELEASES = "https://github.com/astral-sh/python-build-standalone/releases/download"


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """A Python that is not on the machine's PATH, packed as uv's downloads are."""
    python = system.newer_python()
    prefix = python.resolve().parents[1]
    path = tmp_path_factory.mktemp("mirror") / "1/python.tar.gz"
    path.parent.mkdir()
    with tarfile.open(path, "w:gz", compresslevel=1) as tar:
        for part in [
            *prefix.glob("bin/python3*"),
            prefix / "lib" / python.name,
            *prefix.glob("lib/*.so*"),
        ]:
            if not part.name.startswith(("libicu", "libstdc", "libtk", "libtcl")):
                tar.add(part, f"python/{part.relative_to(prefix)}")
    return path, subprocess.check_output([python, "-V"], text=True).split()[1]


@pytest.fixture
def mirror(machine, archive):
    path, release = archive
    major, minor, patch = map(int, release.split("."))
    download = {"name": "cpython", "os": "linux", "libc": "gnu", "prerelease": "", "variant": None}
    download |= {"arch": {"family": platform.machine(), "variant": None}}
    download |= {"major": major, "minor": minor, "patch": patch, "url": f"{RELEASES}/1/{path.name}"}
    download["sha256"] = hashlib.sha256(path.read_bytes()).hexdigest()
    (listed := machine.root / "downloads.json").write_text(json.dumps({"only": download}))
    with Files(path.parents[1]) as server:
        del machine.env["UV_PYTHON_DOWNLOADS"]
        machine.env["UV_PYTHON_INSTALL_MIRROR"] = server.url
        machine.env["UV_PYTHON_DOWNLOADS_JSON_URL"] = str(listed)
        server.minor, server.version = minor, f"3.{minor}"
        yield server


def facts(machine):
    return json.loads(machine.run("toy", "facts").stdout)


def test_a_python_is_fetched_once_and_into_the_home(machine, toy, mirror):
    machine.moorage("install", toy.wheel("1.0"), "--python", mirror.version)
    assert facts(machine)["python"] == [3, mirror.minor]
    assert (machine.active("toy") / "bin/python").resolve().is_relative_to(machine.home / "pythons")
    assert [path.name for path in machine.bin.iterdir()] == ["toy"]
    assert not (machine.user / ".local").exists()
    machine.moorage(
        "install", toy.library("tool", "1.0", command="tool"), "--python", mirror.version
    )
    assert mirror.requests == ["/1/python.tar.gz"]


def test_an_apps_own_need_fetches_one(machine, toy, mirror):
    machine.moorage("install", toy.wheel("1.0", metadata=f"Requires-Python: >={mirror.version}\n"))
    assert facts(machine)["python"] == [3, mirror.minor]


def test_uvs_settings_can_forbid_it_and_a_failure_is_explained(machine, toy, mirror):
    command = "install", toy.wheel("1.0"), "--python", mirror.version
    said = machine.moorage(*command, env={"UV_PYTHON_DOWNLOADS": "never"}, status=1).stderr
    assert "UV_PYTHON_DOWNLOADS=never forbids" in said
    machine.moorage(*command, env={"UV_OFFLINE": "1"}, status=1)
    (config := machine.root / "uv.toml").write_text('python-downloads = "manual"')
    assert "forbids" in machine.moorage(*command, env={"UV_CONFIG_FILE": config}, status=1).stderr
    assert not mirror.requests
    said = machine.moorage(*command, env={"UV_PYTHON_INSTALL_MIRROR": mirror.url + "/no"}, status=1)
    assert "could not be fetched" in said.stderr
