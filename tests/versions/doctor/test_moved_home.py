"""A home that has been moved, copied or restored works again after `setup` or `doctor --fix`."""

import json
import shutil

import pytest

from support import advice, places, released, system, wheels
from support.conversations import model, sessions
from support.model_server import Reply
from support.toy import whole

__all__ = ["model"]


def move(machine, how="mv"):
    old, new = machine.home, machine.root / "it's new"
    old.rename(new) if how == "mv" else shutil.copytree(old, new, symlinks=True)
    machine.home, machine.env["MOORAGE_HOME"] = new, str(new)
    return old


def assert_works(machine, toy, active, other):
    assert "Nothing is wrong" in machine.moorage("doctor").stdout
    for choice, version in ("+current", active), (f"+{other}", other):
        done = machine.run("toy", choice, "all")
        assert (done.stdout, done.stderr) == (whole(version), "")
    assert machine.run(places.script(machine.active("toy"), "toy")).stdout == f"toy {active}\n"


@pytest.mark.slow
@pytest.mark.parametrize("by", ["this", *([] if places.IS_WINDOWS else released.EACH)])
@pytest.mark.parametrize(
    "how", [pytest.param("moved", marks=pytest.mark.everywhere), "restored", "linked", "copied"]
)
def test_doctor_mends_it_with_no_index_and_keeps_pins_and_holds(machine, toy, index, how, by):
    command = ["moorage"] if by == "this" else released.command_of(by, machine)
    wheels.write(toy.wheels, "shared", "1.0", {"shared.py": ""})
    for version in "1.0", "2.0":
        machine.run(*command, "install", toy.wheel(version, requires=["shared"]))
    machine.run(*command, "rollback", "toy")
    machine.run(*command, "pin", machine.builds("toy")[1].name, "--app", "toy")
    shutil.rmtree(toy.wheels)

    old = move(machine, "mv" if how in ("moved", "linked") else "copy")  # which loses hard links
    if how == "restored":
        shutil.rmtree(old)
    elif how == "linked":
        old.symlink_to(machine.home)
    toy.prune()
    said = machine.moorage("doctor", status=1).stdout
    assert f"toy was installed when the home was {old}" in said
    index.requests.clear()
    if how == "copied" and by != "this":  # the original has not been converted, and keeps its own
        machine.stub("toy").unlink()
    advice.follow(machine, said, "doctor --fix")
    assert index.requests == []
    old.rename(machine.root / "gone") if how in ("linked", "copied") else None

    toy.prune(cwd=machine.root)
    assert (toy.version(), toy.installed) == ("2.0", ["1.0", "2.0"])
    assert_works(machine, toy, "1.0", "2.0")
    assert "held until" in machine.moorage("versions", "toy").stdout


@pytest.mark.slow
def test_a_copy_with_a_bin_folder_of_its_own_leaves_the_original_alone(machine, toy):
    toy.install("1.0")
    stub = machine.stub("toy").read_bytes()
    move(machine, "cp -a")
    machine.env["MOORAGE_BIN_DIR"] = str(other := machine.root / "other bin")
    machine.moorage("doctor", "--fix", env={"PATH": f"{other}:/usr/bin:/bin"})
    toy.install("2.0")
    assert (toy.version(), machine.run(other / "toy").stdout) == ("1.0", "toy 2.0\n")
    machine.moorage("uninstall", "toy")
    assert (machine.stub("toy").read_bytes(), list(other.iterdir())) == (stub, [])


@pytest.mark.slow
def test_a_user_who_is_renamed_with_their_python_source_and_project(machine, toy):
    del machine.env["MOORAGE_HOME"], machine.env["MOORAGE_BIN_DIR"]
    python = system.removable_python(machine.user / "python")
    (machine.user / "project").mkdir()
    toy.wheels = machine.user / "wheels"
    for version in "1.0", "2.0":
        machine.moorage("install", toy.wheel(version), "--python", python)
    machine.moorage("pin", "1.0", "--app", "toy", cwd=machine.user / "project")

    user = machine.user = machine.user.rename(machine.root / "renamed")
    machine.home = next(user.glob("**/moorage/apps")).parent
    machine.env |= {"HOME": str(user), "PATH": f"{user}/.local/bin:{machine.env['PATH']}"}
    machine.moorage("doctor", "--fix")
    toy.prune()
    assert_works(machine, toy, "2.0", "1.0")
    assert (places.script(machine.active("toy"))).resolve() == user / "python/bin/python3"
    assert "up to date" in machine.moorage("update", "toy").stdout
    assert not (machine.root / "user").exists()


def test_an_update_in_a_moved_home_leaves_the_app_working(machine, toy):
    toy.install("1.0")
    move(machine)
    machine.moorage("update", "toy")
    assert machine.run("toy", "all").stdout == whole("1.0")


@pytest.mark.registry
@pytest.mark.slow
@pytest.mark.parametrize("by", ["setup", "repair.sh"])
def test_moorage_its_apps_and_a_pinned_session_come_along(machine, toy, model, by):
    model.respond = lambda request: Reply("answered")
    machine.install_moorage("1.0")
    machine.moorage("--pin", "-p", "pinned")
    machine.install_moorage("2.0")
    toy.install("1.0", "2.0")
    move(machine)
    if by == "setup":
        wheel = wheels.moorage(toy.wheels, "2.0")
        machine.run(system.UV.with_name("moorage"), "setup", "--no-start", "--from", wheel)
    else:
        machine.run("sh", machine.home / "repair.sh")
    assert_works(machine, toy, "2.0", "1.0")
    machine.moorage("prune", "--keep", 0)
    assert machine.versions() == ["1.0", "2.0"]
    [session] = sessions(machine)
    assert machine.moorage("-r", session["id"], "-p", "more").stdout == "answered\n"
    assert sessions(machine)[0]["version"] == "1.0"
    [record] = machine.home.glob("apps/moorage/pins/*")
    assert json.loads(record.read_text())["owner"].startswith(str(machine.home))
