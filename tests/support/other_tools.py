"""The real `uv tool` and pipx on a scratch machine, with their commands in Moorage's bin folder."""

import os
import sys
from pathlib import Path

from support import system
from support.machine import BASE_PYTHON


class OtherTools:
    def __init__(self, machine):
        self.machine = machine
        (programs := machine.root / "programs").mkdir()
        (programs / "pipx").symlink_to(Path(sys.prefix, "bin", "pipx"))
        (programs / "uv").symlink_to(system.UV)
        machine.env["PATH"] += f"{os.pathsep}{programs}"
        machine.env |= dict.fromkeys(["UV_TOOL_BIN_DIR", "PIPX_BIN_DIR"], str(machine.bin))
        machine.env |= {"UV_SYSTEM_CERTS": "1", "UV_LINK_MODE": "copy"}

    def install(self, tool, *arguments, **options):
        start = ["uv", "tool"] if tool == "uv" else ["pipx"]
        self.machine.run(*start, "install", "--python", BASE_PYTHON, *arguments, **options)

    def environment(self, tool, name):
        folder = "uv/tools" if tool == "uv" else "pipx/venvs"
        return self.machine.user / ".local/share" / folder / name

    def has(self, tool, name):
        return self.environment(tool, name).exists()
