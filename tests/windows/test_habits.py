"""The places of Windows, and the copies that uv and pipx make there."""

import contextlib
import winreg
from pathlib import Path

import pytest

from support import advice, system
from support.other_tools import OtherTools
from support.terminal import Terminal


@contextlib.contextmanager
def value_of(key, name, value):
    """The registry has no scratch copy, so what was there is put back."""
    with winreg.CreateKey(winreg.HKEY_CURRENT_USER, key) as opened:
        try:
            before = winreg.QueryValueEx(opened, name)
        except FileNotFoundError:
            before = None
        winreg.SetValueEx(opened, name, 0, value[1], value[0])
        try:
            yield lambda: winreg.QueryValueEx(opened, name)
        finally:
            if before:
                winreg.SetValueEx(opened, name, 0, before[1], before[0])
            else:
                winreg.DeleteValue(opened, name)


def test_the_default_places_pip_ini_and_the_path_in_the_registry(machine, toy, index):
    for name in "MOORAGE_HOME", "MOORAGE_BIN_DIR":
        del machine.env[name]
    (ini := Path(machine.env["APPDATA"], "pip/pip.ini")).parent.mkdir()
    ini.write_text(f"[global]\nindex-url = {machine.env.pop('UV_DEFAULT_INDEX')}\n", "utf-8-sig")
    toy.wheel("1.0"), toy.library("other", "1.0", command="other")
    folder, known = machine.user / ".local/bin", (r"%USERPROFILE%\tools", winreg.REG_EXPAND_SZ)
    added = f"{folder};{known[0]}", known[1]

    with value_of("Environment", "Path", known) as path:
        done = machine.moorage("install", "toy")
        assert path() == known
        assert Path(machine.env["LOCALAPPDATA"], "moorage/apps/toy").is_dir()
        (line,) = advice.commands(done)
        assert advice.paste(machine, f"{line}; toy").stdout == "toy 1.0\n" and path() == added

    machine.env["_MOORAGE_OFFER_PATH"] = "1"
    with value_of("Environment", "Path", known) as path:
        terminal = Terminal(machine, "install", "other").sees("[y/N]")
        assert path() == known
        assert terminal.enter("y").ends() == 0 and path() == added


@pytest.mark.system
def test_a_python_that_the_py_launcher_lists_is_found(machine, toy):
    key, python = r"Software\Python\MoorageTest\3.9\InstallPath", system.older_python()
    with value_of(key, "ExecutablePath", (str(python), winreg.REG_SZ)):
        machine.moorage("install", toy.wheel("1.0"), "--python", "3.9")
    while "MoorageTest" in key:
        winreg.DeleteKey(winreg.HKEY_CURRENT_USER, key)
        key = key.rpartition("\\")[0]
    assert toy.run("print(sys.version_info[:2])").stdout == "(3, 9)\n"


@pytest.mark.parametrize("tool", ["uv", "pipx"])
def test_a_copy_is_adopted_once_it_has_stopped_running(machine, toy, index, tool):
    toy.wheel("1.0")
    (others := OtherTools(machine)).install(tool, "toy")
    running = toy.hold()
    assert "it is running" in machine.moorage("adopt", "toy", "--yes", status=1).stderr
    running.communicate("\n")
    machine.moorage("adopt", "toy", "--yes")
    assert toy.run("print(moorage.version)").stdout == "1.0\n" and not others.has(tool, "toy")
    assert [path.name for path in machine.bin.iterdir()] == ["toy.exe"]


def test_uvs_copy_gives_way_to_force(machine, toy, index):
    toy.wheel("1.0")
    (others := OtherTools(machine)).install("uv", "toy")
    assert "that uv installed" in machine.moorage("install", "toy", status=1).stderr
    machine.moorage("install", "toy", "--force")
    assert toy.run("print(moorage.version)").stdout == "1.0\n" and not others.has("uv", "toy")
