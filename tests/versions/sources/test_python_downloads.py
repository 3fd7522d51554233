"""A missing Python is fetched through uv, here from a local mirror."""

import json

import pytest

from support import places

pytestmark = pytest.mark.system


@pytest.fixture
def mirror(machine, mirror):
    mirror.offer("3.14")
    machine.env |= mirror.env
    del machine.env["UV_PYTHON_DOWNLOADS"]
    mirror.minor, mirror.version = 14, "3.14"
    return mirror


def facts(machine):
    return json.loads(machine.run("toy", "facts").stdout)


def test_a_python_is_fetched_once_and_into_the_home(machine, toy, mirror):
    machine.moorage("install", toy.wheel("1.0"), "--python", mirror.version)
    assert facts(machine)["python"] == [3, mirror.minor]
    assert (places.script(machine.active("toy"))).resolve().is_relative_to(machine.home / "pythons")
    assert [path.name for path in machine.bin.iterdir()] == ["toy"]
    assert not (machine.user / ".local").exists()
    machine.moorage(
        "install", toy.library("tool", "1.0", command="tool"), "--python", mirror.version
    )
    assert len(mirror.requests) == 1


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
