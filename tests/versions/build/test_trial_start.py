"""Promise 5, first half: a release that cannot start is never activated."""

import psutil
import pytest

from support import places, wheels
from support.machine import wait_for
from support.toy import damage


@pytest.mark.parametrize(
    ("fault", "shown"),
    [
        ({"at_import": "import not_there"}, "No module named 'not_there'"),
        ({"at_import": "def ("}, "SyntaxError"),
        ({"at_start": "raise KeyError('at start')"}, "KeyError: 'at start'"),
        ({"at_start": "sys.exit('fatal: \\x1b[2Jno')"}, "| fatal: \\x1b[2Jno"),
        ({"at_start": "os.abort()"}, "killed by signal 6"),
        ({"commands": {"toy": "toy:absent"}}, "absent"),
    ],
)
def test_a_release_that_crashes_is_not_activated_and_its_output_is_shown(
    machine, toy, fault, shown
):
    toy.install("1.0")
    broken = toy.wheel("2.0", **fault)
    done = machine.moorage("update", "toy", "--from", broken, status=1, traceback="quoted")
    assert "toy 2.0 failed its trial start" in done.stderr
    assert shown in done.stderr
    assert toy.version() == "1.0"
    assert len(list((machine.home / "apps/toy/versions").iterdir())) == 1
    assert "up to date" in machine.moorage("update", "toy").stdout


@pytest.mark.slow
@pytest.mark.everywhere
def test_a_release_that_hangs_is_stopped_with_its_children(machine, toy):
    toy.install("1.0")
    (machine.home / "config.toml").write_text("updates.trial_timeout = 5")
    child = "subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(600)'])"
    hang = f"print('child', {child}.pid, flush=True); time.sleep(600)"
    done = machine.moorage("install", toy.wheel("2.0", at_start=hang), status=1)
    assert "had not ended after 5 s" in done.stderr
    child = int(done.stderr.partition("| child ")[2].split()[0])
    wait_for(lambda: not psutil.pid_exists(child) or psutil.Process(child).status() == "zombie")
    assert toy.version() == "1.0"


@pytest.mark.slow
def test_a_program_that_knows_neither_flag_is_still_managed(machine, toy):
    usage = "sys.argv[1:] == ['go'] or sys.exit('usage: toy go')"
    toy.install("1.0", "2.0", at_start=usage)
    assert machine.run("toy", "go").stdout == "toy 2.0\n"


@pytest.mark.slow
def test_the_trial_can_be_chosen_for_a_program_that_no_flag_suits(machine, toy):
    toy.install("0.9")
    wheel = toy.wheel("1.0", at_start="sys.argv[2]")
    done = machine.moorage("install", wheel, status=1, traceback="quoted")
    assert "config set apps.toy.trial import" in done.stderr
    (machine.home / "config.toml").write_text('apps.toy.trial = "import"')
    machine.moorage("install", wheel)
    machine.moorage("install", toy.wheel("2.0", at_import="1 / 0"), status=1, traceback="quoted")


@pytest.mark.slow
def test_a_second_command_that_used_to_load_must_still_load(machine, toy):
    commands = {"toy": "toy:main", "toy-two": "two:main", "toy-optional": "optional:main"}
    files = {"two.py": "main = print", "optional.py": "import an_extra"}
    toy.install("1.0", commands=commands, files=files)
    broken = toy.wheel("2.0", commands=commands, files=files | {"two.py": "1 / 0"})
    done = machine.moorage("install", broken, status=1, traceback="quoted")
    assert "loading toy-two" in done.stderr


def test_a_first_install_that_cannot_be_loaded_leaves_nothing(machine, toy):
    wheel = toy.wheel("1.0", at_import="import not_there")
    machine.moorage("install", wheel, status=1, traceback="quoted")
    assert not (machine.home / "apps/toy").exists()


def test_use_and_rollback_repeat_the_trial(machine, toy):
    toy.install("1.0", "2.0")
    damage(toy.file("toy/__init__.py", machine.builds("toy")[0]))
    for command in ["rollback", "toy"], ["use", "1.0", "--app", "toy"]:
        done = machine.moorage(*command, status=1, traceback="quoted")
        assert "failed its trial start" in done.stderr
    assert toy.version() == "2.0"


@pytest.mark.slow
def test_damage_in_the_cache_does_not_reach_a_new_build(machine, toy, index):
    wheels.write(toy.wheels, "shared", "1.0", {"shared.py": "VALUE = 1", "spare.py": "VALUE = 2"})
    toy.install("1.0", requires=["shared"])
    damage(next(machine.home.glob("cache/uv/**/shared.py")))
    damage(toy.file("__pycache__/spare.*.pyc"))
    toy.install("2.0", requires=["shared"])
    code = "import shared, spare; print(shared.VALUE, spare.VALUE)"
    assert machine.run(places.script(machine.active("toy")), "-c", code).stdout == "1 2\n"
    assert b"damaged" not in toy.file("__pycache__/spare.*.pyc").read_bytes()
