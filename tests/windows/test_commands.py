"""Promise 9 on Windows: a command is an .exe, and a program cannot tell that it was launched."""

import json
import socket
import subprocess

import psutil
import pytest

from support import advice, places, system, wheels
from support.machine import BASE_PYTHON, wait_for
from support.releases import make_due
from support.servers import free_port
from support.toy import whole

PROBE = """
import json, os, sys, sysconfig

def main():
    import __main__
    facts = dict(
        argv=sys.argv, orig_argv=sys.orig_argv[1:], path=sys.path, flags=repr(sys.flags),
        executable=sys.executable, base=sys._base_executable, paths=sysconfig.get_paths(),
        main=[__main__.__file__, __main__.__spec__.name], environ=dict(os.environ),
    )
    print(json.dumps(facts).replace(json.dumps(sys.prefix)[1:-1], "VENV"))
"""
CTRL_C = """
import ctypes, sys
kernel = ctypes.WinDLL("kernel32")
kernel.FreeConsole()
assert kernel.AttachConsole(int(sys.argv[1])) and kernel.SetConsoleCtrlHandler(None, True)
assert kernel.GenerateConsoleCtrlEvent(0, 0)
"""
ODD = ["", "two words", "*", "%PATH%", 'a"b', "c\\", 'd\\"', "&|^", "new\nline", "é漢😀", "+2.0"]


def test_a_program_sees_what_it_would_in_a_plain_environment(machine):
    def wheel(version):
        commands = {"probe": "probe:main"}
        return wheels.write(machine.root, "probe", version, {"probe.py": PROBE}, commands=commands)

    machine.moorage("install", wheel("1"))
    command = machine.stub("probe").stat()
    machine.moorage("install", wheel("2"))
    assert (now := machine.stub("probe").stat()).st_ino == command.st_ino
    assert now.st_mtime_ns == command.st_mtime_ns
    machine.run(
        system.UV, "venv", "--no-project", "--python", BASE_PYTHON, plain := machine.root / "v"
    )
    machine.run(system.UV, "pip", "install", "--no-index", "--python", plain, wheel("1"))
    expected = json.loads(machine.run(places.script(plain, "probe"), *ODD).stdout)
    assert expected["argv"][1:] == ODD
    # The first +1 asks Moorage and moves to a new interpreter. The second has its answer.
    for choice in [], ["+1"], ["+1"]:
        assert json.loads(machine.run("probe", *choice, *ODD).stdout) == expected


def test_pipes_statuses_and_ctrl_c_pass_through_also_after_a_restart(machine, toy):
    toy.install("1.0")
    restart = "moorage.restart(sys.argv[3:])"
    catch = (
        "try: print('ready', flush=True); time.sleep(60)\n"
        "except KeyboardInterrupt: time.sleep(1); sys.exit(5)"
    )
    for before in [], ["run", restart]:
        done = machine.run("toy", *before, "copy", 7, input=b"\0\x1a\xff\r\n", text=False, status=7)
        assert (done.stdout, done.stderr) == (b"\0\x1a\xff\r\n", b"aside")
        running = toy.hold(
            *before, verb="run", rest=[catch], creationflags=subprocess.CREATE_NO_WINDOW
        )
        machine.run(BASE_PYTHON, "-c", CTRL_C, running.pid)
        assert running.wait(30) == 5


def test_a_restart_ends_the_threads_and_frees_the_ports_and_a_kill_ends_all(machine, toy):
    toy.install("1.0")
    port = free_port()
    old = (
        f"import socket, threading; kept = socket.create_server(('127.0.0.1', {port}))\n"
        "def tick():\n while True: Path('tick').write_text(str(time.time())); time.sleep(0.01)\n"
        "threading.Thread(target=tick).start(); time.sleep(0.2); moorage.restart(['wait'])"
    )
    running = toy.hold(verb="run", rest=[old])
    last = (machine.work / "tick").stat().st_mtime_ns
    socket.create_server(("127.0.0.1", port)).close()
    toy.version()
    assert (machine.work / "tick").stat().st_mtime_ns == last
    family = psutil.Process(running.pid).children(recursive=True)
    running.kill()
    wait_for(lambda: not any(process.is_running() for process in family))


def test_commands_of_every_form(machine, toy):
    def release(version):
        scripts = f"forms-{version}.data/scripts"
        files = {
            "forms.py": "import sys\ndef main(): open('said', 'w').write(sys.executable)",
            f"{scripts}/legacy.py": f"#!python\nimport sys; print({version!r}, sys.argv[1:])",
            f"{scripts}/native.exe": system.UV.with_name("uvx.exe").read_bytes(),
            f"{scripts}/setter.cmd": f"@set FORMS={version}\r\n",
            f"{scripts}/for-bash": "#!/bin/sh\n",
        }
        wheel = wheels.write(
            toy.wheels,
            "forms",
            version,
            files,
            commands={"forms": "forms:main"},
            windowed={"Forms-Gui": "forms:main"},
        )
        machine.moorage("install", wheel)

    release("1.0"), release("2.0")
    names = ["forms-gui.exe", "forms.exe", "legacy.py.exe", "native.exe", "setter.cmd"]
    assert sorted(path.name for path in machine.bin.iterdir()) == names
    for name, python, subsystem in ("forms", "python", 3), ("forms-gui", "pythonw", 2):
        machine.run(name)
        assert (machine.work / "said").read_text() == str(
            places.script(machine.active("forms"), python)
        )
        for program in machine.stub(name), places.script(machine.home / "apps/forms/start", python):
            content = program.read_bytes()
            assert content[int.from_bytes(content[60:64], "little") + 92] == subsystem
    assert machine.run("legacy.py", "+1.0", "a b").stdout == "1.0 ['a b']\n"
    assert "uv" in machine.run("native", status=2).stderr  # it misses its neighbour, and says so
    assert "FORMS=2.0" in machine.run("cmd", "/c", "call setter & set FORMS").stdout
    assert "Nothing is wrong" in machine.moorage("doctor").stdout
    machine.moorage("uninstall", "forms")
    assert not any(machine.bin.iterdir())


def test_saved_paths_of_a_pruned_build_lead_to_the_active_one(machine, toy):
    toy.install("1.0")
    saved = machine.active("toy")
    toy.install("2.0"), toy.prune()
    code = "import sys, toy; print(toy.everything()); print(sys.argv[1:]); sys.exit(3)"
    done = machine.run(places.script(saved), "-c", code, "a b", status=3)
    assert done.stdout == f"{whole('2.0')}['a b']\n"
    assert machine.run(places.script(saved, "toy")).stdout == "toy 2.0\n"
    assert "Nothing is wrong" in machine.moorage("doctor").stdout
    machine.moorage("uninstall", "toy")
    assert not any((machine.home / "apps").iterdir())


@pytest.mark.system
def test_an_app_changes_its_python_under_a_running_process_and_under_launches(machine, toy):
    machine.moorage("install", toy.wheel("1.0"), "--python", system.older_python())
    running = toy.hold()
    machine.moorage("install", toy.wheel("2.0"), "--python", system.newer_python())
    for choice, minor in ([], 14), (["+1.0"], 9):
        assert json.loads(machine.run("toy", *choice, "facts").stdout)["python"] == [3, minor]
    assert running.communicate("\n") == (whole("1.0"), "")

    # As if `start/` had changed between the start of its Python and that Python's first look.
    start = {"__PYVENV_LAUNCHER__": places.script(machine.home / "apps/toy/start")}
    assert machine.run(BASE_PYTHON, machine.stub("toy"), "all", env=start).stdout == whole("2.0")


def test_a_home_with_an_odd_name_works_however_it_is_spelled_and_advice_can_be_pasted(machine, toy):
    machine.home = machine.root / "Zoë\u2019s & 'Co' $漢"
    machine.env["MOORAGE_HOME"] = str(machine.home)
    toy.install("1.0", "2.0")
    (pinned := machine.work / "Session").touch()
    toy.run("moorage.pin('SESSION')", "+1.0")
    toy.prune(env={"MOORAGE_HOME": str(machine.home).upper()})
    assert toy.run(f"moorage.resume({str(pinned).lower()!r}); print(VERSION)").stdout == "1.0\n"

    next(machine.home.glob("apps/toy/pins/*")).write_text("damaged")
    advice.follow(machine, machine.moorage("doctor", status=1), "Remove-Item")
    assert not any(machine.home.glob("apps/toy/pins/*"))
    refused = machine.moorage("install", "aux", status=1, stdin=subprocess.DEVNULL)
    assert "for a device" in refused.stderr


def test_a_launch_starts_the_check_and_its_output_ends_without_it(machine, toy, index):
    toy.wheel("1.0")
    machine.moorage("install", "toy")
    machine.moorage(
        "config", "set", "apps.toy.after_switch", f'echo %MOORAGE_NEW_VERSION%>"{machine.work}/new"'
    )
    toy.wheel("2.0")
    make_due(machine, "toy")
    assert toy.version(env={"MOORAGE_UPDATES": "auto"}) == "1.0" and toy.installed == ["1.0"]
    wait_for(lambda: (new := machine.work / "new").exists() and new.read_text() == "2.0\n")
    assert machine.moorage("which", "Toy.EXE").stdout.startswith(
        f"{machine.active('toy')}\\Scripts\\toy.exe"
    )
