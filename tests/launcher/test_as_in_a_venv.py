"""Promise 9: a program sees the same under Moorage as in a plain virtual environment."""

import json
import sys

import pytest

from moorage_versions.base.home import Home
from moorage_versions.install import stubs
from moorage_versions.store.apps import App
from support import places, system, wheels
from support.machine import BASE_PYTHON
from support.toy import whole

PROBE = """
import json, locale, os, pickle, signal, sys, warnings

def main():
    import __main__
    try:
        import extra
    except ImportError:
        extra = None
    facts = dict(
        argv=sys.argv, orig_argv=sys.orig_argv, path=sys.path, flags=repr(sys.flags),
        prefix=sys.prefix, executable=sys.executable, warnings=sys.warnoptions,
        main=[__main__.__file__, __main__.__spec__, __main__.main is main],
        stdout=[sys.stdout.encoding, sys.stdout.write_through],
        locale=locale.setlocale(locale.LC_CTYPE), extra=extra and extra.__file__,
        customized=getattr(sys, "customized", False), first_descriptor=os.open("/", 0),
        signals=[str(signal.getsignal(number)) for number in range(1, 32)],
        environ={k: v for k, v in os.environ.items() if k not in ("_", "PWD", "OLDPWD", "SHLVL")},
    )
    print(json.dumps(facts).replace(sys.prefix, "VENV"))
"""


@pytest.mark.slow
def test_a_program_sees_what_it_would_in_a_plain_environment(machine):
    files = {"probe.py": PROBE}
    wheel = wheels.write(machine.root, "probe", "1", files, commands={"probe": "probe:main"})
    machine.moorage("install", wheel)
    machine.moorage(
        "install", wheels.write(machine.root, "probe", "2", files, commands={"probe": "probe:main"})
    )
    plain = machine.root / "plain"
    machine.run(system.UV, "venv", "--no-project", "--python", BASE_PYTHON, plain)
    machine.run(system.UV, "pip", "install", "--no-index", "--python", plain, wheel)
    (machine.work / "extra.py").write_text("")
    (machine.work / "sitecustomize.py").write_text("import sys; sys.customized = True")
    for env in [
        {},
        {"PYTHONUNBUFFERED": 1, "PYTHONOPTIMIZE": 2, "PYTHONIOENCODING": "latin-1"},
        {"PYTHONWARNINGS": "error", "PYTHONDEVMODE": 1, "PYTHONHASHSEED": 0, "PYTHONSAFEPATH": 1},
        {"LC_ALL": "xx_YY.UTF-8"},
        {"LC_ALL": "C"},
        {"LC_ALL": None, "LC_CTYPE": "UTF-8", "LANG": "xx_YY"},
        {"A.B": "dotted", "INPUT_A-B": "1", "BASH_FUNC_f%%": "() {  true\n}", "CDPATH": "/"},
        {"PYTHONPATH": machine.work},
    ]:
        expected = json.loads(machine.run(places.script(plain, "probe"), "a b", env=env).stdout)
        if "PYTHONPATH" in env:  # the one difference in what Python sees
            expected["path"].append(expected["path"].pop(1))
            assert expected["extra"] and expected["customized"]
        for choice in [], ["+1"]:
            done = machine.run("probe", *choice, "a b", env=env)
            assert (json.loads(done.stdout), done.stderr) == (expected, ""), env


def test_pythonpath_cannot_change_the_version_of_the_program_or_its_children(machine, toy):
    child = "subprocess.call([sys.executable, '-c', 'import toy; print(toy.VERSION)'])"
    toy.install("1.0", at_start=child)
    (machine.root / "toy.py").write_text("VERSION = 'another'")
    assert machine.run("toy", env={"PYTHONPATH": machine.root}).stdout == "1.0\ntoy 1.0\n"


def test_a_sitecustomize_on_pythonpath_beats_the_systems(machine, toy):
    toy.install("1.0", files={"sitecustomize.py": "print('the usual one')"})
    (machine.root / "sitecustomize.py").write_text("print('the one of pip')")
    assert (
        machine.run("toy", env={"PYTHONPATH": machine.root}).stdout == "the one of pip\ntoy 1.0\n"
    )
    assert machine.run("toy", env={"PYTHONPATH": machine.work}).stdout == "the usual one\ntoy 1.0\n"


@pytest.mark.registry
def test_moorage_itself_stays_isolated(machine):
    machine.install_moorage("1.0")
    (machine.root / "sitecustomize.py").write_text("print('customized')")
    env = {"PYTHONPATH": machine.root, "PYTHONVERBOSE": 1, "LC_ALL": "xx_YY"}
    done = machine.moorage("--version", env=env)
    assert (done.stdout, done.stderr) == ("moorage 1.0\n", "")


def test_entry_points_and_scripts_of_every_form(machine):
    scripts = "forms-1.data/scripts"
    files = {
        "pkg/__init__.py": "class App:\n    run = staticmethod(lambda: print('method'))",
        "pkg/cli.py": "def main(): print('submodule')",
        f"{scripts}/legacy": "#!python\nimport __main__ as m, beside\nX = 1\nprint(m.X, beside.Y)",
        f"{scripts}/beside.py": "Y = 2",
        f"{scripts}/bare": 'echo no first line "$@"',
    }
    commands = {"forms": "pkg:cli.main", "method": "pkg:App.run [extra]"}
    machine.moorage("install", wheels.write(machine.root, "forms", "1", files, commands=commands))
    printed = [machine.run(name, "a").stdout for name in ["forms", "method", "legacy", "bare"]]
    assert printed == ["submodule\n", "method\n", "1 2\n", "no first line a\n"]


def test_a_binary_gets_no_locale_of_pythons_making(machine):
    files = {"show-1.data/scripts/show": '#!/bin/sh\necho "${LC_CTYPE-none}"'}
    machine.moorage("install", wheels.write(machine.root, "show", "1", files))
    assert (
        machine.run("show", env={"LANG": "C", "LC_ALL": None, "LC_CTYPE": None}).stdout == "none\n"
    )


def test_files_have_ordinary_modes(machine, toy, index):
    toy.wheel("1.0")
    machine.moorage("install", "toy")
    files = [toy.file("toy/data.txt"), machine.active("toy") / "pyvenv.cfg"]
    assert all(file.stat().st_mode & 0o200 for file in files)


@pytest.mark.parametrize("shell", ["bash", "sh", pytest.param("zsh", marks=pytest.mark.system)])
@pytest.mark.slow
def test_a_sourced_script_changes_the_shell_and_does_not_end_it(machine, shell):
    for version in "1", "2":
        script = f'#!/bin/sh\nSEEN="{version} $1"\n[ "$1" != fail ]\n'
        files = {f"env-{version}.data/scripts/env-set": script, "e.py": "def main(): pass"}
        wheel = wheels.write(machine.root, "env", version, files, commands={"env-py": "e:main"})
        machine.moorage("install", wheel)
    program = system.program(shell) if shell == "zsh" else shell

    def after(command, argument="a"):
        script = f'set -u; . {command}; echo "$? ${{SEEN-}}"; env | grep -i _moorage; true'
        return machine.run(program, "-c", script, "name", argument)

    assert after("env-set").stdout == "0 2 a\n"
    assert after("env-set", "fail").stdout == "1 2 fail\n"
    machine.moorage("pin", "1", "--app", "env")
    assert after("env-set").stdout == "0 1 a\n"


def test_a_command_runs_under_another_name(machine, toy):
    toy.install("1.0")
    (alias := machine.root / "alias").symlink_to(machine.stub("toy"))
    for command in [alias], ["sh", "-c", alias]:
        assert machine.run(*command).stdout == "toy 1.0\n"


@pytest.mark.slow
@pytest.mark.parametrize("name", ["plain", 'it\'s \\ "$odd" é\t#', "long" * 60])
def test_a_home_may_have_any_path(machine, toy, name):
    machine.env["MOORAGE_HOME"] = str(machine.root / name)
    toy.install("1.0", "2.0")
    extra = {"A.B": "dotted", "LC_ALL": "C.UTF-8"}
    for choice, version in ([], "2.0"), (["+1.0"], "1.0"):
        assert machine.run("toy", *choice, "all").stdout == whole(version)
        seen = json.loads(machine.run("toy", *choice, "facts", env=extra).stdout)["environ"]
        assert extra.items() <= seen.items()
    assert "Nothing is wrong" in machine.moorage("doctor").stdout


def test_a_command_is_two_lines_that_no_update_rewrites(machine, toy):
    toy.install("1.0")
    before = machine.stub("toy").stat()
    toy.install("2.0")
    machine.moorage("rollback", "toy")
    assert machine.stub("toy").stat().st_ino == before.st_ino
    assert len(machine.stub("toy").read_text().splitlines()) == 2


def test_on_macos_no_program_stands_between_the_caller_and_python(machine, toy, monkeypatch):
    """One of the system's own would lose DYLD_* there. Only the files can be checked here."""
    toy.install("1.0")
    app = App(Home(machine.home), "toy")
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "darwin")
        stubs.renew(app)
    first = machine.stub("toy").read_text().splitlines()[0]
    assert " " in str(machine.home) and " " not in first and first.endswith("/start/bin/python")
    assert machine.run("toy", "all").stdout == whole("1.0")


def test_the_launcher_adds_no_module_that_a_program_could_mistake_for_its_own(machine):
    program = {"bare.py": "import sys\ndef main(): print(*sys.modules)"}
    wheel = wheels.write(machine.root, "bare", "1", program, commands={"bare": "bare:main"})
    machine.moorage("install", wheel)
    loaded = {name.partition(".")[0] for name in machine.run("bare").stdout.split()}
    foreign = loaded - set(sys.stdlib_module_names) - {"__main__", "bare"}
    assert all(name.startswith(("_moorage", "launcher_r")) for name in foreign), foreign
