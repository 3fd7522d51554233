"""The real `uv tool` and pipx on a scratch machine, with their commands in Moorage's bin folder."""

import os
import shutil
import sys

from support import places, system
from support.machine import BASE_PYTHON

# As for a user with no privileges. Wine would claim to have made the link.
_PIPX_WITHOUT_LINKS = """
import os, runpy
def refuse(*_, **__): raise OSError(22, "no privilege", None, 1314)
os.symlink = refuse
runpy.run_module("pipx", run_name="__main__")
"""


class OtherTools:
    def __init__(self, machine):
        self.machine = machine
        (programs := machine.root / "programs").mkdir()
        if places.IS_WINDOWS:
            shutil.copy(system.UV, programs)
            (programs / "without_links.py").write_text(_PIPX_WITHOUT_LINKS)
            (programs / "pipx.cmd").write_text(f'@"{sys.executable}" "%~dp0without_links.py" %*')
        else:
            (programs / "pipx").symlink_to(places.script(sys.prefix, "pipx"))
            (programs / "uv").symlink_to(system.UV)
        machine.env["PATH"] += f"{os.pathsep}{programs}"
        machine.env |= dict.fromkeys(["UV_TOOL_BIN_DIR", "PIPX_BIN_DIR"], str(machine.bin))
        machine.env |= {"UV_SYSTEM_CERTS": "1", "UV_LINK_MODE": "copy"}

    def install(self, tool, *arguments, **options):
        start = ["uv", "tool"] if tool == "uv" else ["pipx"]
        self.machine.run(*start, "install", "--python", BASE_PYTHON, *arguments, **options)

    def environment(self, tool, name):
        if places.IS_WINDOWS:
            folder = "Roaming/uv/tools" if tool == "uv" else "Local/pipx/pipx/venvs"
            return self.machine.root / folder / name
        folder = "uv/tools" if tool == "uv" else "pipx/venvs"
        return self.machine.user / ".local/share" / folder / name

    def has(self, tool, name):
        return self.environment(tool, name).exists()
