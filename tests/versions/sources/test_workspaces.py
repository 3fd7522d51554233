"""What `[tool.uv.sources]` names is never taken from an index, where a stranger has its name."""

import contextlib
import shutil

import pytest

from support.machine import Machine
from support.other_tools import OtherTools
from support.toy import damage

pytestmark = pytest.mark.slow

OURS = ["app 1.0 ours", "core 1.0 ours"]


@pytest.fixture(params=[True, False], ids=["static", "dynamic"])
def workspace(request, machine, shop, public):
    root = machine.root / "work space"
    shop.folder(root / "app", "app", "1.0", "ours", ["core"], static=request.param)
    shop.folder(root / "core", "core", "1.0", "ours", ["lib"], static=request.param)
    (root / "pyproject.toml").write_text(
        '[tool.uv.workspace]\nmembers = ["app", "core"]\n[tool.uv.sources]\ncore.workspace = true'
    )
    shop.sdist(public.folder, "core", "9.0", "a stranger's", static=False)
    yield root
    assert not [label for label in shop.builds() if "stranger" in label]


@pytest.mark.parametrize("kind", ["folder", "git"])
def test_an_update_follows_the_sibling(machine, shop, git, workspace, kind):
    source = f"{shop.commit(workspace)}#subdirectory=app" if kind == "git" else workspace / "app"
    machine.moorage("install", source)
    assert shop.installed(machine.active("app")) == OURS
    assert "up to date" in machine.moorage("update", "app", "--check").stdout
    assert "up to date" in machine.moorage("update", "app").stdout
    shop.folder(workspace / "core", "core", "2.0", "ours")
    shop.commit(workspace), shop.builds()
    assert "has changed" in machine.moorage("update", "app", "--check").stdout
    assert not shop.builds()
    machine.moorage("update", "app")
    assert "core 2.0 ours" in shop.installed(machine.active("app"))


@pytest.mark.parametrize("python", ["the same", "another"])
def test_a_repair_needs_no_workspace(machine, shop, workspace, python):
    machine.moorage("install", workspace / "app")
    shutil.rmtree(workspace), shutil.rmtree(machine.home / "cache")
    damage(next(machine.active("app").glob("lib/*/*/core.py")))
    if python == "another":
        damage(machine.active("app") / "manifest")
    machine.moorage("doctor", "--fix")
    assert shop.installed(machine.active("app")) == OURS


def test_its_wheel_alone_does_not_get_the_namesake(machine, shop, workspace):
    machine.moorage("install", workspace / "app")
    said = machine.moorage("install", next(workspace.glob("app/*.whl")), status=1).stderr
    assert "core came from a folder beside the app" in said


def test_a_lock_has_the_sibling(machine, shop, public, workspace):
    machine.moorage("install", workspace / "app")
    machine.moorage("pin", "--lock", "--app", "app")
    with contextlib.closing(Machine(machine.root / "other")) as other:
        other.env |= {key: machine.env[key] for key in machine.env if key.startswith("UV_")}
        other.moorage("sync", "--yes", cwd=machine.work)
        other.moorage("update", "app", status=None)
        assert shop.installed(other.active("app")) == OURS


def test_a_release_has_the_sibling(machine, shop, public, workspace, publisher):
    publisher.machine.env |= {"UV_DEFAULT_INDEX": public.simple}
    publisher.publish(workspace / "app")
    machine.moorage("install", publisher.folder)
    assert shop.installed(machine.active("app")) == OURS


@pytest.mark.parametrize("workspace", [True], indirect=True)
def test_adopt_keeps_the_sibling(machine, shop, git, workspace):
    url = f"{shop.commit(workspace)}#subdirectory=app"
    OtherTools(machine).install("uv", url)
    machine.moorage("adopt", "app", "--yes")
    assert shop.installed(machine.active("app")) == OURS
