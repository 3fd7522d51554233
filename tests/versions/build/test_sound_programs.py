"""The trial takes what runs from a plain environment, and harms nothing."""

import marshal
import signal
import sys
import zipfile
from importlib.util import MAGIC_NUMBER

import psutil
import pytest

from support import advice, places
from support.machine import wait_for
from support.toy import damage, whole

READS_A_KEY = "import tty; tty.setcbreak(0); open('/dev/tty').close(); sys.stdin.read(1)"


@pytest.mark.slow
@pytest.mark.parametrize(
    "habit",
    [
        {"at_start": "sys.argv[1:] == ['go'] or sys.exit(251)"},
        {"at_import": "import termios; 'go' in sys.argv or termios.tcgetattr(0)"},
        {"at_start": f"if 'go' not in sys.argv: {READS_A_KEY}"},
        {"at_start": "'go' in sys.argv or input()"},
        {"at_start": "'go' in sys.argv or int(sys.argv[1])"},
        {"at_import": "open(Path.home() / 'rc').close()"},
        {"at_import": "'go' in sys.argv or os.environ['NOBODY_HAS_THIS']"},
    ],
    ids=["status", "terminal", "game", "prompt", "argument", "config", "variable"],
)
def test_a_sound_program_is_installed_and_updated(machine, toy, habit):
    (machine.user / "rc").touch()
    for version in "1.0", "2.0":
        machine.moorage("install", toy.wheel(version, **habit), traceback="quoted")
    assert machine.run("toy", "go").stdout == "toy 2.0\n"
    broken = toy.wheel("3.0", **habit | {"at_import": "import gone"})
    machine.moorage("install", broken, status=1, traceback="quoted")


def test_a_first_install_that_cannot_be_judged_shows_what_the_program_printed(machine, toy):
    script = "#!/bin/sh\necho 'cannot find java' >&2\nexit 127\n"
    wheel = toy.wheel("1.0", commands=None, files={"toy-1.0.data/scripts/toy": script})
    done = machine.moorage("install", wheel)
    assert "Installed toy 1.0" in done.stdout
    assert "cannot tell whether toy works" in done.stderr and "| cannot find java" in done.stderr


@pytest.mark.slow
def test_the_trial_never_has_the_users_variables_unless_they_say_so(machine, toy):
    (table := machine.root / "table").touch()
    env = {"DATABASE_URL": table}
    migrates = "os.unlink(os.environ['DATABASE_URL']); 1 / 0"
    toy.install("1.0")
    options = {"env": env, "traceback": "quoted"}
    machine.moorage("install", toy.wheel("2.0", at_start=migrates), status=1, **options)
    assert table.exists()

    needs_it = toy.wheel("3.0", at_import="os.environ['DATABASE_URL']")
    advice.follow(machine, machine.moorage("install", needs_it, status=1, **options), "config set")
    machine.moorage("install", needs_it, env=env)
    assert toy.version(env=env) == "3.0"


@pytest.mark.slow
def test_stale_bytecode_in_a_wheel_is_neither_run_nor_taken_for_damage(machine, toy):
    code = marshal.dumps(compile("VERSION = 'stale'", "lazy.py", "exec"))
    for version, flags in ("1.0", 0), ("2.0", 1):  # checked by a time, and never checked
        stale = MAGIC_NUMBER + bytes([flags]) + bytes(11) + code
        name = f"toy/__pycache__/lazy.{sys.implementation.cache_tag}.pyc"
        machine.moorage("install", toy.wheel(version, files={name: stale}))
        assert machine.run("toy", "all").stdout == whole(version)
        assert "Nothing is wrong" in machine.moorage("doctor").stdout


def test_a_variable_of_the_one_who_updates_does_not_fail_the_trial(machine, toy):
    wheel = toy.wheel("1.0", at_import="int(os.environ.get('PORT', 80))")
    machine.moorage("install", wheel, env={"PORT": "abc"})
    assert toy.version() == "1.0"


@pytest.mark.slow
def test_a_version_that_fails_its_trial_has_not_touched_the_users_files(machine, toy):
    places = {"XDG_CONFIG_HOME": machine.root / "xdg", "TOY_DATA": machine.user / "data"}
    for folder in places.values():
        folder.mkdir()
    migrates = (
        "for folder in Path.home(), '.', *map(os.environ.get, ['XDG_CONFIG_HOME', 'TOY_DATA']):\n"
        "    folder and Path(folder, 'migrated').touch()\n1 / 0"
    )
    toy.install("1.0")
    wheel = toy.wheel("2.0", at_import=migrates)
    machine.moorage("install", wheel, env=places, status=1, traceback="quoted")
    assert list(machine.root.rglob("migrated")) == []


def test_a_chosen_trial_has_the_real_home(machine, toy):
    (machine.user / "rc").touch()
    machine.moorage("config", "set", "apps.toy.trial", '["check"]')
    toy.install("1.0", at_start="assert (Path.home() / 'rc').exists()")
    assert toy.version() == "1.0"


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGKILL])
def test_a_trial_that_hangs_ends_with_the_update(machine, toy, number):
    pids = machine.root / "pids"
    hangs = (
        "child = subprocess.Popen(['sleep', '600']); "
        f"Path({str(pids)!r}).write_text(f'{{os.getpid()}} {{child.pid}}'); time.sleep(600)"
    )
    toy.install("1.0")
    update = machine.start(
        *("moorage", "install", toy.wheel("2.0", at_start=hangs)),
        preexec_fn=lambda: number == signal.SIGKILL or signal.signal(number, signal.SIG_DFL),
    )
    words = wait_for(lambda: pids.exists() and pids.read_text().split())
    processes = [psutil.Process(int(word)) for word in words]
    update.send_signal(number)
    update.wait()
    # Sooner than the trial's own limit could do it.
    wait_for(lambda: all(map(has_ended, processes)), 20)
    assert toy.version() == "1.0"


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.slow
def test_a_stale_record_is_accepted_and_doctor_compares_with_what_was_installed(machine, toy):
    honest, stale = toy.wheel("1.0"), machine.work / "toy-1.0-py3-none-any.whl"
    with zipfile.ZipFile(honest) as source, zipfile.ZipFile(stale, "w") as target:
        for name in source.namelist():
            extra = {
                "toy/data.txt": b"\n",
                "toy-1.0.dist-info/RECORD": b"toy/gone.py,sha256=AA,1\n",
            }
            target.writestr(name, source.read(name) + extra.get(name, b""))
    machine.moorage("install", stale)
    assert "Nothing is wrong" in machine.moorage("doctor").stdout
    damage(toy.file("toy/data.txt"), b"1.0")  # what the wheel's RECORD describes
    assert "data.txt" in machine.moorage("doctor", status=1).stdout
    damage(toy.file("toy/data.txt"))
    machine.moorage("doctor", "--fix")
    assert toy.file("toy/data.txt").read_text() == "1.0\n"


def test_a_script_keeps_its_docstring_in_a_home_with_a_space(machine, toy):
    script = '#!python\n# coding: utf-8\n# A licence\n"""Its help."""\n'
    script += "from __future__ import division\nprint(__doc__)"
    files = {"toy-1.0.data/scripts/toy": script}
    machine.moorage("install", toy.wheel("1.0", commands=None, files=files))
    for command in "toy", places.script(machine.active("toy"), "toy"):
        done = machine.run(command)
        assert (done.stdout, done.stderr) == ("Its help.\n", "")
    assert " " in machine.home.name and "Nothing is wrong" in machine.moorage("doctor").stdout


@pytest.mark.slow
def test_a_command_that_needs_an_extra_is_not_taken_for_the_main_one(machine, toy):
    def wheel(version, **options):
        commands = {"a": "an_extra:main", "runner": "toy:main"}
        return toy.wheel(version, commands=commands, **options)

    assert "a of toy cannot load" in machine.moorage("install", wheel("1.0")).stderr
    machine.moorage("install", wheel("2.0"))
    machine.moorage("install", wheel("3.0", at_start="1 / 0"), status=1, traceback="quoted")
    machine.moorage("install", wheel("4.0", at_import="import gone"), status=1, traceback="quoted")
    assert machine.run("runner", "--version").stdout == "toy 2.0\n"


def test_a_script_for_both_python_and_the_shell_is_run_or_sourced(machine, toy):
    script = '#!python\n"""":\ncd "$1"\nreturn 3\n"""\nprint("Python")'
    machine.moorage(
        "install", toy.wheel("1.0", commands=None, files={"toy-1.0.data/scripts/toy": script})
    )
    said = machine.run("/bin/bash", "-c", 'toy; . toy /; echo "$? $PWD"').stdout
    assert said == "Python\n3 /\n"
