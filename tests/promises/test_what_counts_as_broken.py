"""Promise 5 cuts both ways: a version that can start is never taken for broken."""

import pytest

from support.toy import damage, whole


def active(machine):
    return machine.active("toy").name.rpartition("-")[0]


@pytest.mark.slow
def test_what_one_caller_does_fails_that_call_and_nothing_else(machine, toy):
    import resource

    reads = (
        "int(os.environ.get('PORT', 80)); assert os.environ.get('PATH') != '/nowhere'\n"
        "for rc in Path.home() / 'rc', Path('local.rc'): rc.exists() and int(rc.read_text())\n"
        "import importlib; importlib.import_module(os.environ.get('PLUGIN', 'os'))\n"
        "memory = bytearray(200 << 20)"
    )
    toy.install("1.0")
    toy.install("2.0", at_import=reads)

    def fails(error, **options):
        stderr = machine.run(machine.bin / "toy", status=1, traceback="raw", **options).stderr
        assert (error in stderr, "repair" in stderr, active(machine)) == (True, False, "2.0")

    fails("ValueError", env={"PORT": "abc"})
    fails("AssertionError", env={"PATH": "/nowhere"})
    fails("ModuleNotFoundError", env={"PLUGIN": "absent"})
    fails("MemoryError", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, [150 << 20] * 2))
    for file in machine.user / "rc", machine.work / "local.rc":
        file.write_text("bad")
        fails("ValueError")
        file.unlink()
    assert "rejected" not in (machine.home / "apps/toy/state.json").read_text()


@pytest.mark.everywhere
def test_a_version_that_needs_a_variable_is_not_given_up_for_a_caller_without_it(machine, toy):
    toy.install("1.0")
    machine.moorage("config", "set", "apps.toy.trial", "import")
    machine.moorage("install", toy.wheel("2.0", at_import="os.environ['TOKEN']"), env={"TOKEN": 1})
    machine.run("toy", status=1, traceback="raw")
    assert toy.version(env={"TOKEN": 1}) == "2.0"


def test_a_command_that_never_loaded_fails_by_itself(machine, toy):
    toy.install("1.0")
    toy.install(
        "2.0", commands={"toy": "toy:main", "toyd": "d:main"}, files={"d.py": "import extra"}
    )
    stderr = machine.run("toyd", status=1, traceback="raw").stderr
    assert stderr.endswith("No module named 'extra'\n")
    assert active(machine) == "2.0"


def test_a_version_that_stops_starting_for_everyone_is_given_up_though_its_files_are_whole(
    machine, toy
):
    (library := machine.root / "a library of the system").touch()
    toy.install("1.0")
    toy.install("2.0", at_import=f"os.path.exists({str(library)!r}) or __import__('its_library')")
    library.unlink()
    assert (toy.version(), active(machine)) == ("1.0", "1.0")


@pytest.mark.slow
@pytest.mark.parametrize("trouble", ["its lock is taken", "its service is down"])
def test_trouble_outside_the_build_fails_that_launch_and_nothing_else(machine, toy, trouble):
    (shared := machine.root / "shared").touch()
    takes = f"from fcntl import *; flock(held := open({str(shared)!r}), LOCK_EX | LOCK_NB)"
    toy.install("1.0")
    toy.install("2.0", at_import=takes)
    toy.hold() if trouble == "its lock is taken" else shared.unlink()
    stderr = machine.run("toy", status=1, traceback="raw").stderr
    assert ("repair" in stderr, active(machine)) == (False, "2.0")
    assert "rejected" not in (machine.home / "apps/toy/state.json").read_text()


CAUGHT = "\n    try: 'all' in sys.argv and everything()\n    except ImportError: sys.exit('oh no')"


@pytest.mark.parametrize(
    ("file", "harm", "handler"),
    [
        ("toy/lazy.py", lambda path: path.unlink(), ""),
        ("toy/lazy.py", lambda path: path.unlink(), CAUGHT),
        ("toy/lazy.py", lambda path: damage(path, b""), ""),
        ("toy/lazy.py", lambda path: damage(path, b"def ("), ""),
        ("toy/__pycache__/lazy.*.pyc", lambda path: damage(path, path.read_bytes()[:30]), ""),
        ("toy/data.txt", lambda path: path.unlink(), ""),
    ],
    ids=["missing", "caught", "emptied", "garbled", "bytecode", "data"],
)
def test_damage_that_shows_after_the_work_began_sends_the_next_launch_back(
    machine, toy, file, harm, handler
):
    toy.install("1.0")
    toy.install("2.0", at_start="'all' in sys.argv and print('work')" + handler)
    harm(toy.file(file))
    done = machine.run("toy", "all", status=1, traceback="raw")
    assert done.stdout == "work\n"
    assert "the next launch goes back to 1.0-" in done.stderr
    assert machine.run("toy", "all").stdout == whole("1.0")


def test_damage_that_the_error_has_nothing_to_do_with_is_left_to_doctor(machine, toy):
    toy.install("1.0", "2.0")
    toy.file("toy/data.txt").unlink()
    machine.run("toy", "raise", status=1, traceback="raw")
    assert active(machine) == "2.0"


def test_damage_that_the_version_before_shares_is_reported_and_changes_nothing(machine, toy):
    toy.install("1.0", "2.0")
    for build in machine.builds("toy"):
        toy.file("toy/lazy.py", build).unlink()
    assert "repair it:" in machine.run("toy", "all", status=1, traceback="raw").stderr
    assert active(machine) == "2.0"
