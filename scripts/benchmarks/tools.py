"""Moorage and its peers behind one face. Each has a machine, and so a cache, of its own."""

import sys
from pathlib import Path

from support import system
from support.machine import BASE_PYTHON, Machine


class Tool:
    def __init__(self, root, moorage):
        self.machine, self.moorage = Machine(root), moorage
        self.machine.env |= {"UV_TOOL_BIN_DIR": self.machine.bin, "PIPX_BIN_DIR": self.machine.bin}
        # All use the same index, in the same way.
        self.machine.env |= {"PIP_CONFIG_FILE": "/dev/null", "PIP_FIND_LINKS": ""}

    def install(self, source):
        self.machine.run(*self.installing(source))

    def update(self, app, source):
        self.machine.run(*self.updating(app, source))

    def updating(self, app, source):
        return self.installing(source)

    def starting(self, app, source):
        return [self.machine.bin / app]


class Moorage(Tool):
    name = "Moorage"

    def installing(self, source):
        return [self.moorage, "install", source]

    def updating(self, app, source):
        return [self.moorage, "update", app, "--from", source]


class UvTool(Tool):
    name = "uv tool"

    def installing(self, source):
        return [system.UV, "tool", "install", "--python", BASE_PYTHON, source]


class Uvx(Tool):
    name = "uvx"

    def installing(self, source):
        return [*self.starting("toy", source), "--version"]

    def starting(self, app, source):
        return [system.UV, "tool", "run", "-q", "--python", BASE_PYTHON, "--from", source, app]


class Pipx(Tool):
    name = "pipx"

    def installing(self, source):
        pipx = Path(sys.prefix, "bin", "pipx")
        return [pipx, "install", "--force", "--python", BASE_PYTHON, source]
