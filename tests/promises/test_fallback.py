"""Promise 5, second half: a version that stops starting does not stay active, and is repaired."""

import json
import shutil

import pytest

from support import advice, places, system, wheels
from support.releases import check_now
from support.toy import damage


def repair_command(stderr):
    return stderr.rpartition("repair it:  ")[2].strip()


@pytest.mark.slow
@pytest.mark.parametrize(
    "broken", ["module", "bytecode", "package", "manifest", "python", "folder"]
)
def test_the_same_launch_falls_back_says_so_and_repoints_the_link(machine, toy, broken):
    toy.install("1.0", "2.0")
    bad = machine.active("toy")
    bytecode = toy.file("toy/__pycache__/__init__.*.pyc")
    {
        "module": lambda: damage(toy.file("toy/__init__.py"), b"import not_there"),
        "bytecode": lambda: damage(bytecode, bytecode.read_bytes()[:40]),
        "package": lambda: shutil.rmtree(toy.file("toy")),
        "manifest": lambda: damage(bad / "manifest"),
        "python": (places.script(bad)).unlink,
        "folder": lambda: shutil.rmtree(bad),
    }[broken]()
    launch = machine.run("toy", "copy", 5, input="still unread", status=5)
    assert launch.stdout == "still unread"
    assert f"warning: toy {bad.name} cannot start" in launch.stderr
    assert machine.active("toy").name.startswith("1.0-")
    assert machine.run("toy").stderr == ""
    assert "fallback  1.0-" in machine.moorage("versions", "toy", "--history").stdout

    machine.moorage("update", "toy")
    assert (toy.version(), machine.active("toy") != bad) == ("2.0", True)


def test_a_log_on_a_full_disk_stops_neither_an_update_nor_a_fallback(machine, toy):
    def logged(*command):
        return machine.run("sh", "-c", '"$@" 2>/dev/full', "sh", *command, status=None)

    toy.install("1.0")
    logged(machine.command("moorage"), "update", "toy", "--from", toy.wheel("2.0"))
    assert toy.version() == "2.0"
    damage(toy.file("toy/__init__.py"), b"import not_there")
    assert logged(machine.command("toy")).stdout == "toy 1.0\n"


@pytest.mark.slow
@pytest.mark.everywhere
def test_it_goes_back_as_far_as_it_must_and_all_launches_agree(machine, toy):
    toy.install("1.0", "2.0", "3.0")
    for build in machine.builds("toy")[1:]:
        damage(toy.file("toy/__init__.py", build))
    launches = [machine.start("toy") for _ in range(6)]
    assert {launch.communicate()[0] for launch in launches} == {"toy 1.0\n"}
    assert machine.moorage("versions", "toy", "--history").stdout.count("fallback") == 1


@pytest.mark.slow
def test_the_bad_build_is_not_activated_again_by_itself(machine, toy, publisher, subscribed):
    publisher.publish(toy.wheel("1.1"))
    check_now(machine, "toy")
    damage(toy.file("toy/__init__.py"))
    assert toy.version() == "1.0"
    assert "not tried again" in check_now(machine, "toy").stdout
    machine.moorage("doctor", "--fix")
    check_now(machine, "toy")
    assert toy.version() == "1.1"


def test_a_programs_own_errors_never_cause_a_rollback(machine, toy):
    toy.install("1.0")
    toy.install("2.0", at_import="assert 'bad' not in sys.argv, 'at import'")
    errors = {"raise": "ImportError: its own error", "bad": "AssertionError: at import"}
    for verb, error in errors.items():
        assert error in machine.run("toy", verb, status=1, traceback="raw").stderr
    machine.run("toy", "copy", 3, status=3)
    assert toy.version() == "2.0"


@pytest.mark.slow
@pytest.mark.everywhere
def test_a_pinned_version_gets_no_substitute_and_its_pin_follows_the_repair(machine, toy):
    toy.install("1.0", "2.0")
    bad = machine.active("toy")
    machine.moorage("pin", bad.name, "--app", "toy")
    damage(toy.file("toy/__init__.py"))
    for choice in [], ["+2.0"]:
        launch = machine.run("toy", *choice, status=1, traceback="raw")
        assert (launch.stdout, machine.active("toy")) == ("", bad)
    advice.paste(machine, repair_command(launch.stderr))
    assert (toy.version(), bad in machine.builds("toy")) == ("2.0", False)


@pytest.mark.slow
def test_doctor_rebuilds_every_version_that_is_damaged(machine, toy, index):
    wheels.write(toy.wheels, "shared", "1.0", {"shared.py": "VALUE = 1"})
    toy.install("1.0", "2.0", requires=["shared"], at_import="import shared")
    assert "Nothing is wrong" in machine.moorage("doctor").stdout
    running = toy.hold("+1.0")
    for build in machine.builds("toy"):
        damage(toy.file("shared.py", build))
    assert "repair it:  sh " in machine.run("toy", status=1, traceback="raw").stderr
    assert machine.moorage("doctor", status=1).stdout.count("1 file missing or changed") == 2
    assert "Nothing is wrong" in machine.moorage("doctor", "--fix").stdout
    assert (toy.version(), toy.installed, running.poll()) == ("2.0", ["1.0", "1.0", "2.0"], None)
    machine.moorage("rollback", "toy")
    assert toy.version() == "1.0"


@pytest.mark.system
def test_doctor_repairs_offline_what_the_cache_still_has(machine, toy, index):
    toy.wheel("1.0")
    machine.moorage("install", "toy")
    toy.file("toy/lazy.py").unlink()
    machine.run(*system.in_namespaces("--net"), machine.command("moorage"), "doctor", "--fix")
    assert machine.run("toy", "all").stdout == "1.0 1.0 1.0 1.0\n"


@pytest.mark.slow
def test_doctor_finds_and_mends_the_rest(machine, toy):
    def checks(*arguments, **options):
        done = machine.moorage("doctor", "--json", *arguments, status=None, **options)
        return sorted(finding["check"] for finding in json.loads(done.stdout))

    toy.install("1.0")
    machine.stub("toy").unlink()
    damage(next(machine.home.glob("launcher_r*/launch.py")))
    (machine.home / "apps/toy/versions/2.0-00000000").mkdir()
    assert checks() == ["commands", "launcher", "leftovers"]
    assert checks("--fix") == []
    (machine.home / "apps/toy/current").unlink()
    assert checks() == ["state"]
    assert checks("--fix") == []
    (machine.home / "apps/toy/state.json").write_text("[")
    assert "moorage doctor --fix" in machine.moorage("update", "toy", status=1).stderr
    assert checks("--fix") == []
    assert toy.version() == "1.0"

    machine.moorage("pin", "--app", "toy")
    (machine.work / ".moorage.toml").write_text('[versions]\ntoy = "7"')
    assert checks(env={"PATH": "/usr/bin"}) == ["path", "pins"]


@pytest.mark.system
def test_doctor_notices_a_file_system_whose_locks_do_nothing(machine, toy):
    toy.install("1.0")
    strace = [system.program("strace"), "-o", "/dev/null", "-e", "inject=flock:retval=0"]
    done = machine.run(*strace, machine.command("moorage"), "doctor", status=1)
    assert "locks do not work" in done.stdout


@pytest.mark.system
@pytest.mark.registry
@pytest.mark.parametrize("fate", ["is gone", "has changed from"])
def test_one_command_repairs_everything_after_the_base_python_goes(machine, toy, fate):
    python = system.removable_python(machine.root / "python")
    wheel = wheels.moorage(toy.wheels, "1.0")
    machine.warm_cache()
    machine.moorage("setup", "--no-start", "--from", wheel, "--python", python)
    toy.install("1.0")
    python.unlink()
    if fate != "is gone":
        python.symlink_to(system.newer_python())
        (python.parents[1] / "lib").unlink()
        (python.parents[1] / "lib").symlink_to(system.newer_python().resolve().parents[1] / "lib")
    if fate == "is gone":  # then nothing of ours runs, and the system names the missing file
        assert "toy/start/bin/python" in machine.run("sh", "-c", "toy", status=127).stderr
    for command in ["moorage"] if fate == "is gone" else ["toy", "moorage"]:
        stderr = machine.run(command, "--version", status=1).stderr
        assert "base Python" in stderr
        assert fate in stderr
    machine.run("sh", "-c", repair_command(stderr), env={"MOORAGE_HOME": None})
    assert (toy.version(), machine.moorage("--version").stdout) == ("1.0", "moorage 1.0\n")


@pytest.mark.registry
def test_moorage_falls_back_although_it_loads_itself_late_and_can_mend_its_only_version(machine):
    def module(name):
        return next(machine.active().glob(f"{places.SITE}/{name}"))

    machine.install_moorage("1.0")
    machine.install_moorage("2.0")
    damage(module("moorage_versions/store/listing.py"), b"import not_there")
    done = machine.moorage("versions")
    assert ("going back to 1.0-" in done.stderr, "* 1.0" in done.stdout) == (True, True)

    for path in machine.home.glob(f"apps/moorage/versions/*/{places.SITE}/typer/main.py"):
        damage(path)
    stderr = machine.moorage("doctor", "--fix", status=1, traceback="raw").stderr
    machine.run("sh", "-c", repair_command(stderr))
    assert "Nothing is wrong" in machine.moorage("doctor").stdout
