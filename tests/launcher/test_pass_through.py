"""A launched program cannot tell that it was not started directly."""

import json
import os
import signal
import subprocess

import pytest

from support import places, system, wheels


def facts(machine, *arguments, **options):
    return json.loads(machine.run("toy", *arguments, **options).stdout)


def test_arguments_streams_and_status_pass_through(machine, toy):
    toy.install("1.0")
    odd = ["", "two words", "*", "$HOME", "'\"", "+2.0", "-I", "new\nline", "\udcff", "--chosen"]
    assert facts(machine, "facts", *odd)["argv"][1:] == ["facts", *odd]
    done = machine.run("toy", "copy", 7, input=b"\0\xff\r\n", text=False, status=7)
    assert (done.stdout, done.stderr) == (b"\0\xff\r\n", b"aside")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_the_process_is_the_program_so_signals_reach_it(toy, number):
    toy.install("1.0")
    process = toy.hold(preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
    process.send_signal(number)
    assert process.wait() == -number


@pytest.mark.parametrize("choice", [[], ["+1.0"]])
def test_the_environment_is_the_callers_and_no_path_leads_through_current(machine, toy, choice):
    toy.install("1.0", "2.0")
    extra = {"A.B": "dotted", "BASH_FUNC_f%%": "() {  true\n}", "BASH_ENV": "/nowhere", "E": ""}
    seen = facts(machine, *choice, "facts", env=extra)
    environ = seen.pop("environ")
    changed = {key for key, _ in set(environ.items()) ^ set((machine.env | extra).items())}
    assert changed <= {"PWD", "OLDPWD", "SHLVL", "LC_CTYPE", "_"}
    assert "current" not in json.dumps(seen).replace(str(machine.root), "")
    assert str(machine.home) not in seen["path"]
    assert ("/1.0-" if choice else "/2.0-") in seen["executable"]


def test_a_json_module_in_the_folder_or_on_pythonpath_does_no_harm(machine, toy):
    (machine.work / "json.py").write_text("raise SystemExit('the wrong json')")
    (machine.work / "fcntl.py").write_text("raise SystemExit('the wrong fcntl')")
    toy.install("1.0")
    broken = {"PYTHONPATH": str(machine.work)}
    assert broken.items() <= facts(machine, "facts", env=broken)["environ"].items()


def test_a_closed_standard_input_and_a_deleted_working_folder(machine, toy):
    toy.install("1.0")
    script = "mkdir gone; cd gone; rmdir ../gone; exec toy <&-"
    assert machine.run("sh", "-c", script).stdout == "toy 1.0\n"


@pytest.mark.slow
def test_bundled_programs_run_with_their_lease_and_default_signals(machine, toy):
    def release(version):
        scripts = f"tool-{version}.data/scripts"
        files = {
            f"{scripts}/tool": f'#!/bin/sh\necho {version} "$@"; [ "$1" != wait ] || exec cat\n',
            f"{scripts}/tool-pipe": "#!/bin/sh\nkill -PIPE $$; echo ignored\n",
            f"{scripts}/tool-py": f"#!python\nimport json, sys; print({version!r}, sys.argv[1:])\n",
        }
        return wheels.write(toy.wheels, "tool", version, files)

    machine.moorage("install", release("1.0"))
    machine.run("tool-pipe", status=-signal.SIGPIPE)
    (machine.work / "json.py").write_text("raise SystemExit('the wrong json')")
    assert machine.run("tool-py", "a", env={"PYTHONPATH": machine.work}).stdout == "1.0 ['a']\n"

    running = machine.start("tool", "wait")
    assert running.stdout.readline() == "1.0 wait\n"
    machine.moorage("install", release("2.0"))
    machine.moorage("prune", "--app", "tool", "--keep", 0)
    assert machine.versions("tool") == ["1.0", "2.0"]
    running.communicate()
    machine.moorage("prune", "--app", "tool", "--keep", 0)
    assert machine.versions("tool") == ["2.0"]


def test_a_usual_start_imports_next_to_nothing(machine, toy):
    program = {"bare.py": "import sys\ndef main(): print(*sys.modules)"}
    machine.moorage(
        "install", wheels.write(toy.wheels, "bare", "1", program, commands={"bare": "bare:main"})
    )
    python = places.script(machine.active("bare"))
    anyway = machine.run(python, "-I", "-c", "import bare; bare.main()").stdout.split()
    added = set(machine.run("bare").stdout.split()) - set(anyway)
    assert {name.partition(".")[2] for name in added} == {"", "launch", "unix"}


@pytest.mark.system
def test_a_read_only_home_launches_and_takes_its_lease(machine, toy):
    toy.install("1.0", "2.0")
    (machine.work / ".moorage.toml").write_text('[versions]\ntoy = "1.0"\n')
    script = 'mount --bind "$0" "$0" && mount -o remount,bind,ro "$0" && exec toy wait'
    running = machine.start(*system.in_namespaces("--mount"), "sh", "-c", script, machine.home)
    assert running.stdout.readline() == "ready\n"
    lease = machine.builds("toy")[0] / "lease"
    assert subprocess.run([system.program("flock"), "-n", lease, "true"]).returncode == 1
    assert running.communicate("\n") == ("1.0 1.0 1.0 1.0\n", "")


@pytest.mark.system
@pytest.mark.parametrize("python", [system.older_python, system.newer_python])
def test_the_launcher_runs_on_each_apps_own_python(machine, toy, python):
    for version in "1.0", "2.0":
        options = ["--python", python()] * (version == "1.0")
        machine.moorage("install", toy.wheel(version), *options)
    for choice in [], ["+1.0"]:
        major, minor = facts(machine, *choice, "facts")["python"]
        assert f"python{major}.{minor}" == os.path.basename(python())
