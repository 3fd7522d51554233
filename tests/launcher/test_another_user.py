"""Root may run a user's app, and must leave nothing in that user's home."""

import os
import shutil

import pexpect
import pytest

from support import system
from support.releases import make_due
from support.toy import damage

pytestmark = [pytest.mark.system, pytest.mark.registry]


def test_another_users_launch_never_changes_the_store(machine, toy):
    if os.geteuid():
        system.missing("root, to give the home to another user")
    machine.install_moorage("1.0")
    toy.install("1.0", "2.0", "3.0")
    make_due(machine, "toy")
    (machine.home / "apps/toy/news").write_text("for the owner\n")
    (machine.work / ".moorage.toml").write_text('[versions]\ntoy = "1.0"\n')
    shutil.rmtree(toy.file("toy/__pycache__", machine.builds("toy")[0]))
    damage(toy.file("toy/__init__.py"), b"import not_there")
    machine.run("chown", "-hR", "4321:4321", machine.home)

    def snapshot():
        return {path: path.lstat().st_ctime_ns for path in machine.home.rglob("*")}

    before = snapshot()
    env = {"MOORAGE_UPDATES": "auto", "PYTHONOPTIMIZE": "1"}
    assert machine.run("toy", "all", env=env).stdout == "1.0 1.0 1.0 1.0\n"
    assert toy.version(env=env, cwd=machine.root) == "2.0"  # it falls back, for this launch only
    assert pexpect.run(str(machine.stub("toy")), env=machine.env | env) == b"toy 1.0\r\n"
    assert snapshot() == before
